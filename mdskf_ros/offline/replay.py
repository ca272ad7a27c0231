"""Runs a tracker over recorded ranges, and gathers its estimates as track rows."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from mdskf_ros.core import Estimate, Ranges, Status, Tracker
from mdskf_ros.core.lazy_estimate import RangedRows
from mdskf_ros.offline.track_file import Track

# Estimates are held and then sifted together, since sifting each alone would cost a good part of an update.
_BATCH_UPDATES = 1_000
_BATCH_NODES = 20_000


def run_tracker(tracker: Tracker, ranges: Iterable[Ranges]) -> Track:
    """One row for each node that has a position and was ranged, at each time."""
    return Track.join(list(track_in_parts(tracker, ranges)))


def track_in_parts(tracker: Tracker, ranges: Iterable[Ranges]) -> Iterator[Track]:
    """`run_tracker` in at least one part, so that memory stays flat. Each part's `ids` extend those before."""
    index: dict[str, int] = {}
    estimates: list[Estimate] = []
    starts: list[float] = []
    held = 0
    for message in ranges:
        estimate = tracker.update(message)
        estimates.append(estimate)
        starts.append(message.time if message.time_offsets is None else message.time + message.time_offsets.min())
        held += len(estimate.ids)
        if held >= _BATCH_NODES or len(starts) >= _BATCH_UPDATES:
            yield _ranged_rows(estimates, starts, index, tracker.site.dimensions)
            estimates, starts, held = [], [], 0
    yield _ranged_rows(estimates, starts, index, tracker.site.dimensions)


def _ranged_rows(estimates: list[Estimate], starts: list[float], index: dict[str, int], size: int) -> Track:
    parts, done = [_no_rows(tuple(index), size)], 0
    for _, run in groupby(estimates, RangedRows.alike):
        alike = list(run)
        rows = RangedRows(alike, starts[done : done + len(alike)])
        done += len(alike)
        nodes = np.array([index.setdefault(name, len(index)) for name in rows.ids], np.intp)[rows.places]
        part = Track(tuple(index), rows.time, nodes, rows.positions, rows.status_codes, rows.covariances)
        parts.append(part.select(rows.status_codes != Status.LOST))
    return Track.join(parts)


def _no_rows(ids: tuple[str, ...], size: int) -> Track:
    return Track(
        ids, np.empty(0), np.empty(0, np.intp), np.empty((0, size)), np.empty(0, int), np.empty((0, size, size))
    )
