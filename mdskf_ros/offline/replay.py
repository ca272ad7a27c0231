"""Runs a tracker over recorded ranges, and gathers its estimates as track rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from mdskf_ros.core import Estimate, Ranges, Status, Tracker
from mdskf_ros.core.arrays import Indices
from mdskf_ros.offline.track_file import Track

# Estimates are held and then sifted together, since sifting each alone would cost a good part of an update.
_BATCH_UPDATES = 2_000
_BATCH_NODES = 100_000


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
            yield _ranged_rows(estimates, starts, index)
            estimates, starts, held = [], [], 0
    yield _ranged_rows(estimates, starts, index) if estimates else _no_rows(tuple(index), tracker.site.dimensions)


def _ranged_rows(estimates: list[Estimate], starts: list[float], index: dict[str, int]) -> Track:
    sizes = [len(estimate.ids) for estimate in estimates]
    nodes = []
    ids: tuple[str, ...] | None = None
    for estimate in estimates:
        if estimate.ids is not ids:
            ids = estimate.ids
            places: Indices = np.array([index.setdefault(name, len(index)) for name in ids], np.intp)
        nodes.append(places)
    status = np.concatenate([estimate.status_codes for estimate in estimates])
    ranged = np.concatenate([estimate.last_ranged for estimate in estimates]) >= np.repeat(starts, sizes)
    rows = np.flatnonzero(ranged & (status != Status.LOST))
    return Track(
        tuple(index),
        np.repeat([estimate.time for estimate in estimates], sizes)[rows],
        np.concatenate(nodes)[rows],
        np.concatenate([estimate.positions for estimate in estimates])[rows],
        status[rows],
        np.concatenate([estimate.covariances for estimate in estimates])[rows],
    )


def _no_rows(ids: tuple[str, ...], size: int) -> Track:
    return Track(
        ids, np.empty(0), np.empty(0, np.intp), np.empty((0, size)), np.empty(0, int), np.empty((0, size, size))
    )
