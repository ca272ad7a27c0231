"""A range is not linear in a position that is unsure sideways, as after a silence, and must count for less.

Once other ranges have narrowed that position, it is used again. That makes the update an iterated one where it matters.
"""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.links import Links
from mdskf_ros.core.roster import Roster

MOSTLY_BEND, STRAIGHTER = 3.0, 0.2  # A bend's variance over the range's own, and over what it was.
KEPT_FOR = 0.3  # s
_UNUSED = 1e12


def bend_variances(across: Floats, distances: Floats) -> Floats:
    """From the variance of each link's ends against each other, square to the link."""
    bends = np.minimum(across / (2 * distances), distances)
    return 2 * bends * bends


class BentRanges:
    """The roster's rows whose newest range has hardly counted yet, with the variance that its bend added."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self.clear()

    def clear(self) -> None:
        self.rows: Indices = np.empty(0, np.intp)
        self._bends: Floats = np.empty(0)

    def add(self, rows: Indices, bends: Floats, variances: Floats) -> None:
        bent = bends > MOSTLY_BEND * variances
        if len(self.rows) or bent.any():
            older = ~np.isin(self.rows, rows)
            self.rows = np.concatenate((self.rows[older], rows[bent]))
            self._bends = np.concatenate((self._bends[older], bends[bent]))

    def links(self, time: float) -> Links | None:
        """The ranges to try again. Must be followed by `settle`."""
        roster = self._roster
        recent = roster.pair_time.take(self.rows) > time - KEPT_FOR
        rows = self.rows = self.rows[recent]
        self._bends = self._bends[recent]
        if len(rows) < 2:
            return None
        sources, targets = roster.pairs.take(rows, axis=1)
        return Links(
            time, sources, targets, rows, roster.pair_range.take(rows), ages=time - roster.pair_time.take(rows)
        )

    def settle(self, bends: Floats, variances: Floats) -> Floats | None:
        """The variances with which to use those ranges now, or None if none has become straight enough."""
        ready = bends < STRAIGHTER * self._bends
        left = ~ready | (bends > MOSTLY_BEND * variances)
        self.rows, self._bends = self.rows[left], np.where(ready, bends, self._bends)[left]
        return np.where(ready, variances + bends, _UNUSED) if ready.any() else None
