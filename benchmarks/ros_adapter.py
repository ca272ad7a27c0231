"""range_adapter's delay and load, across processes: tools/with_ros python -m benchmarks.ros_adapter"""

import time
from itertools import cycle, islice, permutations

import numpy as np
from sensor_msgs.msg import Range

from benchmarks.markdown import Row, percent, print_machine, print_table
from benchmarks.ros_session import open_session, processor_seconds
from mdskf_ros.msg import RangeList
from mdskf_ros.ros.conversions import to_header, to_seconds

SECONDS = 5
# Radios with a topic for each direction of each pair, and messages a second in all.
LOADS = ((2, 100), (8, 500), (8, 2000), (20, 2000))


def measure(radios: int, rate: int) -> Row:
    with open_session() as session:
        adapter = session.start("range_adapter", driver="tiers")
        delays = session.listen(RangeList, "range_list", lambda message: time.time() - to_seconds(message.header.stamp))
        topics = [f"tof/n_{a}/n_{b}/distance" for a, b in permutations(range(radios), 2)]
        publishers = [session.node.create_publisher(Range, topic, 100) for topic in topics]
        session.wait_until(lambda: all(one.get_subscription_count() for one in publishers), "the adapter")
        session.spin_until(time.monotonic() + 2)
        used, began = processor_seconds(adapter), time.monotonic()
        for number, publisher in enumerate(islice(cycle(publishers), SECONDS * rate)):
            publisher.publish(Range(header=to_header(time.time()), range=1 + number / 1000))
            session.spin_until(max(began + (number + 1) / rate, time.monotonic() + 1e-5))
        share = (processor_seconds(adapter) - used) / (time.monotonic() - began)
        session.spin_until(time.monotonic() + 2)
    median, worst = 1e3 * np.percentile(delays, (50, 99))
    return [len(topics), rate, SECONDS * rate - len(delays), median, worst, percent(share)]


def main() -> None:
    print_machine()
    header = ["topics", "messages a second", "lost", "median delay (ms)", "99th percentile (ms)", "share of a core"]
    print_table(header, (measure(*load) for load in LOADS))


if __name__ == "__main__":
    main()
