"""Spots a node that has set off or swerved faster than its motion model allows.

The filter would take the residuals for outliers. But outliers disagree, whereas a move explains all of a node's links.
"""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.stacks import apply, diagonal, dot, inverse, outer_totals, totals

JOLT = 2.5  # Deviations that at least two links must be off.
EXPLAINED = 0.8  # The share of the squared errors that the move must account for.
FURTHEST = 0.7  # m, beyond the noise. A node that seems to have gone further is left for the rescue.
TORN = 10.0  # Deviations.
WIDEST = 10.0  # Deviations. A direction that the links hold more loosely than this shows no move.


def jolts(network: Network, beacon_count: int) -> tuple[Indices, Floats]:
    """The slots that have moved, and by how much (d, n). The network's `ranges` are fresh residuals."""
    errors, ends = np.tile(network.ranges / network.deviations, 2), network.pairs.ravel()
    candidates = np.bincount(ends, np.abs(errors) > JOLT, network.size) >= 2
    candidates[:beacon_count] = False
    slots, links = np.flatnonzero(candidates), np.flatnonzero(candidates.take(ends))
    if not len(slots):
        return slots, network.points[:, slots]
    owners, errors, rows = slots.searchsorted(ends.take(links)), errors.take(links), links % len(network.ranges)
    slopes = network.links(rows).between()[0] * (np.where(links == rows, 1.0, -1.0) / network.deviations.take(rows))
    information = outer_totals(owners, slopes, np.ones(len(links)), len(slots))
    diagonal(information)[:] += (WIDEST * network.deviations.mean()) ** -2
    pulls = totals(owners, slopes * errors, len(slots))
    moves = apply(inverse(information), pulls)
    moved = dot(moves, pulls) > EXPLAINED * np.bincount(owners, errors * errors)
    moved &= dot(moves[:2], moves[:2]) < (FURTHEST + WIDEST * network.deviations.min()) ** 2
    return slots[moved], moves[:, moved]


def is_any_torn_away(network: Network, beacon_count: int) -> bool:
    """Whether most links of some node are wildly off at once."""
    wild = np.abs(network.ranges) > TORN * network.deviations
    return np.count_nonzero(wild) > 1 and bool((network.at_ends(wild - 0.5)[beacon_count:] > 0).any())
