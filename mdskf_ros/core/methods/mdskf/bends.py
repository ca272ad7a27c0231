"""A range is not linear in a position that is unsure sideways, as after a silence, and must count for less.

Once other ranges have narrowed that position, it is used again. That makes the update an iterated one where it matters.
"""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.measurement import Fit
from mdskf_ros.core.roster import Roster

MOSTLY_BEND, STRAIGHTER = 2.0, 0.2  # A bend's variance over the range's own, and over what it was.
RESIDUAL_SHARE, PLAUSIBLE = 6.0, 16.0
HOPE_LEFT = 0.5  # Each time that a range was held back in vain.
KEPT_FOR = 0.3  # s
SHORTEST = 0.7  # m. A link between nodes that are passing each other stays bent, however sure they are.
_UNUSED = 1e12


def is_far_off(fit: Fit, noise: float) -> bool:
    """Whether some residual is so large that a move of that size would bend the range beyond its noise."""
    return bool((fit.residuals * fit.residuals > 2 * noise * (fit.distances + SHORTEST)).any())


class BentRanges:
    """The roster's rows whose newest range has hardly counted yet, with the variance that its bend added."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._hope = roster, 1.0
        self.clear()

    def clear(self) -> None:
        self.rows: Indices = np.empty(0, np.intp)
        self._bends: Floats = np.empty(0)

    def variances(self, fit: Fit, along: Floats, across: Floats) -> Floats:
        """What the bends add, given the variances of each link's ends against each other.

        A large residual that is no outlier hints at a move across too. Holding such a range back only pays while
        others tend to follow soon.
        """
        moves = RESIDUAL_SHARE * self._hope * np.minimum(fit.residuals**2, PLAUSIBLE * along)
        bends = np.minimum((across + moves) / (2 * fit.distances), fit.distances)
        return 2 * bends * bends

    def add(self, fit: Fit, bends: Floats, variances: Floats) -> Mask | None:
        """Returns which of these ranges are bent, or None if none is."""
        rows, bent = fit.layout.rows, (bends > MOSTLY_BEND * variances) & (fit.distances > SHORTEST)
        if len(self.rows) or bent.any():
            older = ~np.isin(self.rows, rows)
            self.rows = np.concatenate((self.rows[older], rows[bent]))
            self._bends = np.concatenate((self._bends[older], bends[bent]))
        return bent if bent.any() else None

    def links(self, time: float) -> Links | None:
        """The ranges to try again. Must be followed by `settle`."""
        roster = self._roster
        recent = roster.pair_time.take(self.rows) > time - KEPT_FOR
        rows = self.rows = self.rows[recent]
        self._bends = self._bends[recent]
        if not recent.all():
            self._hope *= HOPE_LEFT
        if len(rows) < 2:
            return None
        sources, targets = roster.pairs.take(rows, axis=1)
        return Links(
            time, sources, targets, rows, roster.pair_range.take(rows), ages=time - roster.pair_time.take(rows)
        )

    def settle(self, bends: Floats, variances: Floats) -> Floats | None:
        """The variances with which to use those ranges now, or None if none has become straight enough."""
        ready = bends < STRAIGHTER * self._bends
        if ready.any():
            self._hope = 1.0
        left = ~ready | (bends > MOSTLY_BEND * variances)
        self.rows, self._bends = self.rows[left], np.where(ready, bends, self._bends)[left]
        return np.where(ready, variances + bends, _UNUSED) if ready.any() else None
