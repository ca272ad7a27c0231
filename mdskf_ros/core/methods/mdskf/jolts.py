"""Spots a node that has set off, swerved or slept for longer than its motion model allows.

The filter would take the residuals for outliers. But outliers disagree, whereas a move explains all of a node's links.
"""

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.stacks import apply, diagonal, dot, inverse, outer_totals, totals

JOLT, TORN = 2.5, 10.0  # Deviations: that two links of a node must be off, and that most are if it is torn away.
EXPLAINED = 0.8  # The share of the squared errors that the move must account for.
WIDEST = 10.0  # Deviations. A direction that the links hold more loosely than this shows no move.
SURE_FIT, SURE_SIZE = 9.0, 15.0  # The most squared error left on a spare link; the least move in its own deviations.
STEPS = 3


@dataclass(frozen=True)
class Jolts:
    """The `slots` that have moved, and the `moves` (d, n) with their `variances`.

    `leaps` are too long for one linear step, and beyond doubt. `torn` says that no move explains some wild node.
    """

    slots: Indices
    moves: Floats
    variances: Floats
    leaps: Mask
    torn: bool


@dataclass(frozen=True)
class _Stars:
    """Each candidate's links: `arms` (d, k) lead to their owner from the other end, which is taken to have stayed."""

    owners: Indices
    arms: Floats
    ranges: Floats
    weights: Floats

    def sums(self, values: Floats) -> Floats:
        return totals(self.owners, values, self.owners.max() + 1)

    def misfits(self, moves: Floats) -> Floats:
        vectors = self.arms + moves.take(self.owners, axis=1)
        return self.sums(self.weights * (self.ranges - np.sqrt(dot(vectors, vectors))) ** 2)

    def solve(self, slopes: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """The moves that fit these linear equations, and their covariances."""
        information = outer_totals(self.owners, slopes, self.weights, self.owners.max() + 1)
        diagonal(information)[:] += self.weights.mean() / WIDEST**2
        covariances = inverse(information)
        return apply(covariances, self.sums(slopes * (self.weights * residuals))), covariances

    def fit(self, far: bool) -> tuple[Floats, Floats]:
        """Gauss-Newton from no move or, if that is `far` off, from the differences of the squared ranges."""
        moves = np.zeros((len(self.arms), self.owners.max() + 1))
        if far:
            centred = self.arms - (self.sums(self.arms * self.weights) / self.sums(self.weights))[:, self.owners]
            guess = self.solve(centred, 0.5 * (self.ranges**2 - dot(self.arms, self.arms)))[0]
            moves = guess * (self.misfits(guess) < self.misfits(moves))
        for _ in range(STEPS if far else 1):
            vectors = self.arms + moves.take(self.owners, axis=1)
            lengths = np.sqrt(dot(vectors, vectors) + 1e-12)
            step, covariances = self.solve(vectors / lengths, self.ranges - lengths)
            moves = moves + step
        return moves, diagonal(covariances)


def find_jolts(network: Network, beacon_count: int, far: bool) -> Jolts | None:
    """Fit each node with two surprising links to its fresh ranges. If some are `far` off, one will do."""
    errors = np.abs(network.ranges - network.between()[1]) / network.deviations
    surprises = network.at_ends(errors > JOLT)
    candidates = surprises >= (1 if far else 2)
    candidates[:beacon_count] = False
    if not candidates.any():
        return None
    slots, (sides, links) = np.flatnonzero(candidates), candidates[network.pairs].nonzero()
    owners, others = slots.searchsorted(network.pairs[sides, links]), network.pairs[1 - sides, links]
    arms = network.points[:, slots[owners]] - network.points[:, others]
    stars = _Stars(owners, arms, network.ranges[links], network.deviations[links] ** -2.0)
    moves, variances = stars.fit(far)
    before, after, degrees = stars.sums(errors[links] ** 2), stars.misfits(moves), np.bincount(owners)

    sizes = dot(moves[:2], moves[:2])
    long = sizes > stars.sums(stars.ranges * network.deviations[links]) / degrees
    leaps = long & (after < SURE_FIT * (degrees - 2)) & (sizes > SURE_SIZE**2 * variances[:2].sum(axis=0))
    moved = (after < (1 - EXPLAINED) * before) & (leaps | (~long & (surprises[slots] >= 2)))
    torn = ~moved & (stars.sums(errors[links] > TORN) > np.maximum(0.5 * degrees, 1))
    # A node that has moved makes its neighbours' links misfit too, though less.
    blame = np.bincount(slots, before, network.size)
    moved &= stars.sums(blame[others] > 2 * before[owners]) == 0
    return Jolts(slots[moved], moves[:, moved], variances[:, moved], leaps[moved], bool(torn.any()))
