"""Pairs a track's estimates with the truth."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from mdskf_ros.core import InputError, Status
from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.track_file import Track
from mdskf_ros.offline.truth import Truth, rows_by_id

WARM_UP_SHARE = 0.1
WARM_UP_SECONDS = 1.5
# With no ranges to say when a position was due, one counts as available for this long.
FRESH_SECONDS = 1.5
_SAME_TIME = 1e-6


@dataclass(frozen=True, eq=False)
class Samples:
    """Estimates, sorted by node and then by time, and the `true` position of each. A missing estimate is NaN and lost.

    `available` is for each of `estimates.ids`: the share of the time for which the node had a position.
    It is None where the samples show that themselves.
    """

    estimates: Track
    true: Floats
    available: Floats | None = None

    def __len__(self) -> int:
        return len(self.true)

    @property
    def offsets(self) -> Floats:
        """Estimate minus truth, (n, 3) if both have heights and else (n, 2)."""
        size = min(self.estimates.dimensions, self.true.shape[1])
        return self.estimates.positions[:, :size] - self.true[:, :size]

    @property
    def errors(self) -> Floats:
        """Horizontal distances from the truth."""
        return np.hypot(*self.offsets.T[:2])

    def select(self, rows: Mask | Indices | slice) -> Samples:
        return replace(self, estimates=self.estimates.select(rows), true=self.true[rows])

    def of_node(self, place: int) -> Samples:
        """The samples of `estimates.ids[place]`."""
        own = self.select(slice(*self.estimates.nodes.searchsorted((place, place + 1))))
        return own if self.available is None else replace(own, available=self.available[place : place + 1])


def take_samples(
    track: Track,
    truth: Truth,
    ranges: RangeTable | None = None,
    beacons: Collection[str] = (),
    warm_up: float | None = None,
) -> Samples:
    """Each node's newest estimate at every time it was ranged or, with no `ranges`, each row of the track.

    The first `warm_up` seconds are left out: by default the first tenth of the rows, and at least 1.5 s.
    """
    nodes = tuple(name for name in truth.ids if name in truth and name not in beacons)
    estimated = rows_by_id(track.ids, track.nodes, track.times)
    if not len(track if ranges is None else ranges):
        raise InputError("the track has no positions")
    if len(track) and not estimated.keys() & set(nodes):
        raise InputError(f"no id of the track ({_some(estimated)}) is in the truth ({_some(nodes)})")
    if ranges is None:
        scored = np.sort(track.times)
        start = scored[_first_scored(scored, warm_up)]
        due = {name: _within_truth(track.times[rows], start, truth, name) for name, rows in estimated.items()}
    else:
        due = _ranged_times(ranges.select(slice(_first_scored(ranges.times, warm_up), None)))
        nodes = tuple(name for name in nodes if name in due)
    times = [due.get(name, np.empty(0)) for name in nodes]
    if not any(_within_truth(own, -np.inf, truth, name).size for name, own in zip(nodes, times, strict=True)):
        raise InputError(
            f"no estimate after the warm-up falls within the truth's times, {truth.times.min():.3f} "
            f"to {truth.times.max():.3f} s: are both on one clock?"
        )
    rows = [_newest(track, estimated.get(name), own) for name, own in zip(nodes, times, strict=True)]
    estimates = replace(
        _rows_or_lost(track, np.concatenate(rows)),
        ids=nodes,
        times=np.concatenate(times),
        nodes=np.arange(len(nodes)).repeat([len(own) for own in times]),
    )
    true = np.concatenate([truth.at(name, own) for name, own in zip(nodes, times, strict=True)])
    if ranges is not None:
        return Samples(estimates, true)
    own_times = (track.times[estimated.get(name, slice(0))] for name in nodes)
    shares = [
        _fresh_share(own, start, scored[-1], truth.path(name)[0]) for name, own in zip(nodes, own_times, strict=True)
    ]
    return Samples(estimates, true, np.array(shares))


def _first_scored(times: Floats, warm_up: float | None) -> int:
    if warm_up is not None and not times[0] + warm_up <= times[-1]:
        raise InputError(f"a warm-up of {warm_up:g} s leaves nothing of a run of {times[-1] - times[0]:g} s")
    start = min(times[0] + (WARM_UP_SECONDS if warm_up is None else warm_up), times[-1])
    return max(int(times.searchsorted(start)), int(len(times) * WARM_UP_SHARE) if warm_up is None else 0)


def _ranged_times(ranges: RangeTable) -> dict[str, Floats]:
    times = ranges.times.repeat(2)
    groups = rows_by_id(ranges.ids, np.stack((ranges.sources, ranges.targets), axis=1).ravel(), times)
    own = {name: times[rows] for name, rows in groups.items()}
    return {name: times[np.diff(times, prepend=-np.inf) > 0] for name, times in own.items()}


def _within_truth(times: Floats, start: float, truth: Truth, node: str) -> Floats:
    """Those of `times` from `start` at which the truth is known. A node with one row of truth stands still."""
    known = truth.path(node)[0] if node in truth else np.empty(0)
    if len(known) > 1:
        times = times[(times >= known[0] - _SAME_TIME) & (times <= known[-1] + _SAME_TIME)]
    return times[times >= start]


def _newest(track: Track, rows: Indices | None, times: Floats) -> Indices:
    """For each time, the newest so far of one node's `rows`, or -1."""
    if rows is None:
        return np.full(len(times), -1)
    return np.append(-1, rows)[track.times[rows].searchsorted(times + _SAME_TIME, side="right")]


def _rows_or_lost(track: Track, rows: Indices) -> Track:
    def pick(column: np.ndarray, missing: float) -> np.ndarray:
        return np.concatenate((column, np.full((1, *column.shape[1:]), missing))).take(rows, axis=0)

    covariances = None if track.covariances is None else pick(track.covariances, np.nan)
    status = pick(track.status_codes, Status.LOST.value)
    return replace(track, positions=pick(track.positions, np.nan), status_codes=status, covariances=covariances)


def _fresh_share(times: Floats, start: float, end: float, known: Floats) -> float:
    """The share of the run for which one of `times` is fresh. A moving node's run lasts as long as its truth."""
    if len(known) > 1:
        start, end = max(start, known[0]), known[-1]
    if end <= start:
        return float(len(times) > 0)
    stale = np.minimum(times + FRESH_SECONDS, np.append(times[1:], np.inf)[: len(times)])
    return float((stale.clip(start, end) - times.clip(start, end)).sum() / (end - start))


def _some(ids: Collection[str]) -> str:
    return ", ".join(list(ids)[:3]) + (", ..." if len(ids) > 3 else "")
