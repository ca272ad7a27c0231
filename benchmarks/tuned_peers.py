"""The peers on a recording, each with the settings that do best against its truth."""

import math
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from benchmarks.peers import FilterPyEkf, GtsamSmoother, Peer, Start
from mdskf_ros.core import Status
from mdskf_ros.offline.evaluation import score
from mdskf_ros.offline.recording import Recording
from mdskf_ros.offline.track_file import Track

GRIDS: dict[str, tuple[Callable[[Start, float, float], Peer], list[tuple[float, float]]]] = {
    "GTSAM": (GtsamSmoother, list(product((0.01, 0.15, 0.6, 2.0), (0.2, 1.0)))),
    "FilterPy EKF": (FilterPyEkf, list(product((0.003, 0.1, 0.5, 2.0), (0.1, 0.3, 1.0)))),
}


def best_errors(recording: Recording) -> list[float]:
    """Each peer's lowest mean error over its grid of (motion noise, range noise)."""
    return [_lowest(_mean_error(recording, peer, *setting) for setting in grid) for peer, grid in GRIDS.values()]


def _lowest(errors: Iterable[float]) -> float:
    return min((error for error in errors if not math.isnan(error)), default=math.nan)


def _mean_error(
    recording: Recording, kind: Callable[[Start, float, float], Peer], motion: float, sigma: float
) -> float:
    ranges, truth, beacons = recording.ranges, recording.truth, recording.beacons
    assert truth is not None
    first = {name: truth.at(name, ranges.times[:1])[0] for name in ranges.ids if name not in beacons}
    start = Start.of(ranges.ids, beacons, first)
    peer = kind(start, motion, sigma)
    try:
        positions = np.concatenate([peer.update(message).copy() for message in ranges])
    except (RuntimeError, np.linalg.LinAlgError):  # The peer refuses an ill-conditioned system.
        return math.nan
    times, nodes = ranges.stamps.repeat(len(start.nodes)), np.tile(start.nodes, len(ranges.stamps))
    track = Track(ranges.ids, times, nodes, positions, np.full(len(times), Status.TRACKED.value))
    return score(track, truth, ranges, beacons).mean
