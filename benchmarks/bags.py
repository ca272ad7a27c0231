"""How fast bags are read, beside rosbags decoding the same messages and no more: python -m benchmarks.bags"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from benchmarks.markdown import Row, print_machine, print_table
from mdskf_ros.offline.bag_types import OUR_DEFINITIONS, RANGE_LIST, RANGE_MATRIX, define
from mdskf_ros.offline.bags import read_bag

RANGE = "sensor_msgs/msg/Range"
# The type, the number of radios, and the number of messages.
BAGS = (
    (RANGE, 8, 1000),
    (RANGE, 8, 200_000),
    (RANGE_LIST, 8, 1000),
    (RANGE_LIST, 8, 100_000),
    (RANGE_MATRIX, 100, 500),
)


def write_bag(path: Path, message_type: str, radios: int, count: int) -> None:
    """Standing radios: a `Range` holds one link as the tiers preset reads it, and our messages hold every link."""
    store, random = get_typestore(Stores.ROS2_HUMBLE), np.random.default_rng(0)
    define(store, message_type, OUR_DEFINITIONS)
    make, ids, empty = store.types[message_type], [f"n{k}" for k in range(radios)], np.empty(0, np.float32)
    points = random.uniform(0, 20, (radios, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    a, b = np.array(list(combinations(range(radios), 2)), np.uint32).T.copy()
    connections: dict[str, Any] = {}
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as bag:
        for number in range(count):
            nanoseconds = 1_700_000_000 * 10**9 + number * 10**7
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
            header, topic = store.types["std_msgs/msg/Header"](stamp, ""), "/ranges"
            noisy = (distances + random.normal(0, 0.05, distances.shape)).astype(np.float32)
            if message_type == RANGE:
                first, second = a[number % len(a)], b[number % len(a)]
                topic, message = f"/tof/n_{first}/n_{second}/distance", make(header, 0, 0, 0, 0, noisy[first, second])
            elif message_type == RANGE_LIST:
                message = make(header, ids, a, b, noisy[a, b], *[empty] * 4)
            else:
                message = make(header, ids, noisy.ravel(), *[empty] * 3)
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, message_type, typestore=store)
            bag.write(connections[topic], nanoseconds, store.serialize_cdr(message, message_type))


def decode(path: Path) -> None:
    with AnyReader([path]) as bag:
        for connection, _, data in bag.messages():
            bag.deserialize(data, connection.msgtype)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start, result = time.process_time(), work()
    return time.process_time() - start, result


def rows() -> Iterator[Row]:
    for message_type, radios, count in BAGS:
        with TemporaryDirectory() as folder:
            path = Path(folder, "bag")
            write_bag(path, message_type, radios, count)
            floor, _ = timed(partial(decode, path))
            seconds, table = timed(partial(read_bag, path, "tiers" if message_type == RANGE else None))
        yield [f"`{message_type.replace('/msg', '')}`", f"{count:,}", f"{len(table):,}", seconds, floor]


def main() -> None:
    print_machine()
    print_table(["type", "messages", "ranges", "CPU time (s)", "decoding alone (s)"], rows())


if __name__ == "__main__":
    main()
