"""tracker_node's latency and loads, across processes: tools/with_ros python -m benchmarks.ros_speed"""

import argparse
import struct
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import MarkerArray

from benchmarks import ros_relay
from benchmarks.markdown import percent, print_machine, print_table
from benchmarks.ros_session import Session, open_session, processor_seconds
from mdskf_ros.msg import RangeMatrix, Track, TrackArray
from mdskf_ros.ros.conversions import to_range_list, to_range_matrix, to_seconds, to_stamp
from mdskf_ros.ros.playback import SimulatedPlayback
from mdskf_ros.sim import Simulator, load_scenario

NO_LOSS = {"radio": {"loss": 0}}
# Name: (scenario, changes, sent as a matrix). Eight radios have 28 links.
LOADS: dict[str, tuple[str, dict[str, Any], bool]] = {
    "100 nodes, full matrix, 50 Hz": ("room", {"nodes": 96, "rate": 50, **NO_LOSS}, True),
    "1,000 sparse nodes, 10 Hz": ("network", {}, False),
    "1,000 single ranges a second": ("room", {"nodes": 4, "rate": 1000 / 28, "messages": "link", **NO_LOSS}, False),
    "1,000-node matrix (4 MB), 2 Hz": ("network", {"rate": 2}, True),
}
# More than a core can take. Each is held for a tenth of the time.
OVERLOADS: dict[str, tuple[str, dict[str, Any], bool]] = {
    "10,000 single ranges a second": ("room", {"nodes": 4, "rate": 1e4 / 28, "messages": "link", **NO_LOSS}, False),
    "1,000 sparse nodes, 250 Hz": ("network", {"rate": 250}, False),
}
# Seconds at the start that are left out of the delays, but not out of what is counted as lost.
WARM_UP = 2.0


def start_tracker(session: Session, method: str, scenario: str, **changes: Any) -> tuple[Simulator, Any]:
    simulator = Simulator(load_scenario(scenario, **changes))
    files = SimulatedPlayback(simulator).tracker_files(session.folder)
    return simulator, session.start("tracker_node", method=method, **files)


def latency(method: str, seconds: float, watched: bool) -> Iterator[list[Any]]:
    """Each message goes to the tracker and to the relay in turn, so both meet the same machine.

    A tracker that is `watched` has a subscriber to its tracks and markers too.
    """
    rate = 40
    with open_session() as session:
        simulator, tracker = start_tracker(session, method, "room", nodes=16, rate=rate, **NO_LOSS)
        relay = session.start(ros_relay.__file__, prefix="relay/", poses=len(simulator.node_ids))
        messages = [to_range_matrix(frame.ranges) for frame in simulator.frames(WARM_UP + seconds)]
        answers = [session.listen(PoseArray, f"{prefix}poses", _stamp_and_arrival) for prefix in ("relay/", "")]
        publishers = [session.publisher(RangeMatrix, f"{prefix}ranges") for prefix in ("relay/", "")]
        if watched:
            session.listen(TrackArray, "tracks", len, raw=True)
            session.listen(MarkerArray, "markers", len, raw=True)
        sent: dict[float, float] = {}
        used, began = np.zeros(2), time.monotonic()
        for number, message in enumerate(messages):
            if number == WARM_UP * rate:
                sent, used = {}, np.array([processor_seconds(relay), processor_seconds(tracker)])
            for turn, publisher in enumerate(publishers):
                message.header.stamp = to_stamp(time.time())
                sent[to_seconds(message.header.stamp)] = time.perf_counter()
                publisher.publish(message)
                session.spin_until(began + (number + (turn + 1) / 2) / rate)
        used = ([processor_seconds(relay), processor_seconds(tracker)] - used) / (seconds * rate)
    delays = [1e3 * np.array([came - sent[stamp] for stamp, came in heard if stamp in sent]) for heard in answers]
    names = "bare relay", "tracker_node" + ", with tracks and markers" * watched
    for name, own, processor in zip(names, delays, used, strict=True):
        ratio = np.median(own) / np.median(delays[0])
        yield [name, len(own), *np.quantile(own, (0.5, 0.99)), 1e3 * processor, ratio]


def load(name: str, method: str, seconds: float) -> list[Any]:
    """With a subscriber to `poses` and to `tracks`. A pose's delay is its arrival less its stamp."""
    scenario, changes, as_matrix = (LOADS | OVERLOADS)[name]
    with open_session() as session:
        simulator, tracker = start_tracker(session, method, scenario, **changes)
        convert = to_range_matrix if as_matrix else to_range_list
        messages = [(frame.time, convert(frame.ranges)) for frame in simulator.frames(WARM_UP + seconds)]
        # Decoding them would take more time than the tracker has.
        poses = session.listen(PoseArray, "poses", _raw_stamp_and_arrival, raw=True)
        newest: dict[str, bytes] = {}
        session.listen(TrackArray, "tracks", lambda data: newest.update(tracks=data), raw=True)
        reports = session.listen(DiagnosticArray, "diagnostics", _input_values)
        publisher = session.publisher(type(messages[0][1]), "ranges" if as_matrix else "range_list")
        session.wait_until(lambda: reports, "diagnostics")
        began, first_stamp, used = time.monotonic(), time.time(), processor_seconds(tracker)
        for due, message in messages:
            session.spin_until(began + due)
            message.header.stamp = to_stamp(first_stamp + due)
            publisher.publish(message)
        ended, used = time.time(), processor_seconds(tracker) - used
        tracks = deserialize_message(newest["tracks"], TrackArray).tracks if newest else []
        reports.clear()
        session.wait_until(lambda: len(reports) > 1, "the last diagnostics")
    counts = {key: int(reports[-1][f"{key} messages"]) for key in ("received", "dropped", "skipped", "merged")}
    lost = len(messages) - counts["received"] + counts["dropped"] + counts["skipped"]
    delays = [1e3 * (came - stamp) for stamp, came in poses if first_stamp + WARM_UP < came < ended] or [np.nan]
    tracked = sum(track.status == Track.TRACKED for track in tracks) / len(simulator.node_ids)
    figures = [len(delays) / seconds, *np.quantile(delays, (0.5, 0.99)), percent(used / (ended - first_stamp))]
    late = int(reports[-1].get("rejected: late", 0))
    return [name, len(messages), counts["merged"], lost, late, *figures, percent(tracked)]


def _stamp_and_arrival(message: PoseArray) -> tuple[float, float]:
    return to_seconds(message.header.stamp), time.perf_counter()


def _raw_stamp_and_arrival(data: bytes) -> tuple[float, float]:
    sec, nanosec = struct.unpack_from("<iI", data, 4)
    return sec + nanosec / 1e9, time.time()


def _input_values(message: DiagnosticArray) -> dict[str, str]:
    return {item.key: item.value for item in message.status[0].values}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60.0, help="how long each load is held")
    parser.add_argument("--method", default="mdskf")
    parser.add_argument("--only", choices=("latency", "loads"))
    parser.add_argument("--load", default="", help="run only the loads whose name holds this text")
    options = parser.parse_args()
    print_machine()
    if options.only in (None, "latency"):
        header = ["20 nodes", "answers", "median (ms)", "99% (ms)", "processor (ms)", "× relay"]
        print_table(
            header, (row for watched in (False, True) for row in latency(options.method, options.seconds, watched))
        )
    if options.only in (None, "loads"):
        header = ["load", "messages", "merged", "lost", "ranges too late", "poses a second", "median delay (ms)"]
        held = dict.fromkeys(LOADS, options.seconds) | dict.fromkeys(OVERLOADS, options.seconds / 10)
        rows = (load(name, options.method, seconds) for name, seconds in held.items() if options.load in name)
        print_table([*header, "99% (ms)", "share of a core", "tracked"], rows)


if __name__ == "__main__":
    main()
