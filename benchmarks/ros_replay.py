"""Recordings replayed through tracker_node, beside the same tracker run offline.

tools/with_ros python -m benchmarks.ros_replay FOLDER... [--speed 10]
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import percent, print_table
from benchmarks.ros_session import open_session
from mdskf_ros.core import Estimate, Status, Tracker, TrackerConfig
from mdskf_ros.msg import RangeList, TrackArray
from mdskf_ros.offline.evaluation import Score, score
from mdskf_ros.offline.recording import read_recording
from mdskf_ros.offline.replay import run_tracker
from mdskf_ros.offline.track_file import Track
from mdskf_ros.ros.conversions import from_track_array, to_seconds

# Seconds. A stamp near the epoch holds a time no better than this.
ROUNDING = 1e-6


class Replay(NamedTuple):
    live: Score
    offline: Score


def replay(folder: Path, method: str = "mdskf", speed: float = 1.0) -> Replay:
    """The node's defaults, but with no rate limit at another speed than the recording's."""
    recording = read_recording(folder)
    assert recording.truth is not None, f"{folder} has no truth.csv"
    with open_session() as session:
        stamps = session.listen(RangeList, "range_list", lambda message: to_seconds(message.header.stamp))
        estimates = session.listen(TrackArray, "tracks", from_track_array)
        beacons_file = str(folder / "beacons.csv")
        session.start("tracker_node", beacons_file=beacons_file, method=method, max_publish_rate=50.0 * (speed == 1))
        session.play(scenario=str(folder), speed=speed)
        session.spin_until(time.monotonic() + 0.5)
    shift = recording.ranges.stamps[0] - stamps[0] - ROUNDING
    live = as_track(estimates, shift, recording.truth.dimensions)
    tracker = Tracker(recording.beacons, recording.beacons.configure(TrackerConfig(method=method)))
    tracks = live, run_tracker(tracker, recording.ranges)
    return Replay(*(score(track, recording.truth, recording.ranges, recording.beacons) for track in tracks))


def as_track(estimates: list[Estimate], shift: float, size: int) -> Track:
    ids = tuple(sorted({name for estimate in estimates for name in estimate.ids}))
    parts = [
        Track(
            ids,
            np.full(len(estimate.ids), estimate.time + shift),
            np.searchsorted(ids, estimate.ids),
            estimate.positions[:, :size],
            estimate.status_codes,
            estimate.covariances[:, :size, :size],
        )
        for estimate in estimates
    ]
    track = Track.join(parts)
    return track.select(track.status_codes != Status.LOST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each holds ranges.csv, beacons.csv and truth.csv")
    parser.add_argument("--method", default="mdskf")
    parser.add_argument("--speed", type=float, default=1.0, help="recorded seconds for each real one")
    options = parser.parse_args()
    results = ((folder.name, replay(folder, options.method, options.speed)) for folder in options.folders)
    print_table(
        ["recording", "mean error through tracker_node (m)", "available", "mean error offline (m)"],
        ([name, live.mean, percent(live.available), offline.mean] for name, (live, offline) in results),
    )


if __name__ == "__main__":
    main()
