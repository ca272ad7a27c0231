"""Tells two runs in one file, each timed from its own start, from one run whose rows are out of order."""

from itertools import pairwise

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices

_LEAST_JUMP = 5.0
_MOST_JUMPS = 100
_LINKS_COMPARED = 8
_LEAST_SAMPLES = 10
_DISAGREEMENT = 1.0


def restart_row(times: Floats, links: Indices, distances: Floats) -> int | None:
    """The first row where time goes back and a link then reads otherwise than it did at the same times before."""
    jumps = (np.flatnonzero(np.diff(times) < -_LEAST_JUMP) + 1).tolist()
    if not 0 < len(jumps) <= _MOST_JUMPS:
        return None
    usable = np.isfinite(distances) & (distances > 0)
    for (start, jump), (_, end) in pairwise(pairwise([0, *jumps, len(times)])):
        for link in np.unique(links[jump : min(jump + _LINKS_COMPARED, end)]):
            rows = start + np.flatnonzero((links[start:end] == link) & usable[start:end])
            before, after = rows[rows < jump], rows[rows >= jump]
            if len(before) < _LEAST_SAMPLES:
                continue
            before = before[times[before].argsort()]
            earlier = np.interp(times[after], times[before], distances[before], np.nan, np.nan)
            misses = np.abs(distances[after] - earlier)[np.isfinite(earlier)]
            if len(misses) >= _LEAST_SAMPLES and np.median(misses) > _DISAGREEMENT:
                return jump
    return None
