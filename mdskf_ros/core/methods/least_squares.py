"""The NLOS paper's baseline: each node's position minimises Σ (range − distance)² over its newest beacon ranges."""

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.node_by_node import NodeByNode, leaves_a_mirror

_STEPS = 40
_CLOSE_ENOUGH = 1e-4
_ASSUMED_NOISE = 0.1  # Counts as one residual, so that an exact fit to few ranges does not claim to be perfect.
_RIVAL_COST = 9.0  # In units of the residuals' variance.


@dataclass
class _Problems:
    """Ranges to `anchors`, sorted by the problem that `owners` names. Each problem's first is at `starts`."""

    anchors: Floats
    ranges: Floats
    owners: Indices
    starts: Indices
    low: Floats
    high: Floats

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def outer(self, vectors: Floats, weights: Floats | float = 1.0) -> Floats:
        return self.total((vectors.T * weights).T[:, :, None] * vectors[:, None, :])

    def measure(self, positions: Floats) -> tuple[Floats, Floats, Floats]:
        """Each link's distance and direction, and each problem's cost."""
        vectors = positions[self.owners] - self.anchors
        distances = np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-18)
        return distances, vectors / distances[:, None], self.total((self.ranges - distances) ** 2)


class Estimator(NodeByNode):
    def update(self, links: Links) -> None:
        self.grow()
        slots, problems = self._pose_twice(links)
        if problems is None:
            return
        starts, scatter = _mirrored_starts(problems)
        positions = _descend(problems, starts)
        _, directions, costs = problems.measure(positions)
        count, size = len(slots), self.site.dimensions

        free = problems.low < problems.high
        spare = np.maximum(np.bincount(problems.owners) - free.sum(axis=1), 0)[:count]
        variances = (costs.reshape(2, -1).min(axis=0) + _ASSUMED_NOISE**2) / (spare + 1)
        lead = (costs[count:] - costs[:count]) / variances
        rivalled, second = np.abs(lead) < _RIVAL_COST, lead < -1e-3
        hinted = np.zeros(count, bool)
        for place in np.flatnonzero(rivalled):
            if (hint := self.hint(slots[place])) is not None:
                hinted[place] = True
                second[place] = np.argmin(np.linalg.norm(positions[place::count, :2] - hint, axis=1).round(6))
        best = np.arange(count) + count * second

        # Along a direction that no link measures, a node can be off by about its range.
        reach = np.maximum.reduceat(problems.ranges, problems.starts)[best] + _ASSUMED_NOISE
        information = problems.outer(directions * free[problems.owners])[best] / variances[:, None, None]
        information += np.eye(size) * np.where(free[best], reach[:, None] ** -2, 1e6)[:, None, :]
        information += np.eye(size) * 1e-12 * np.einsum("nii->n", information)[:, None, None]
        covariances = np.linalg.inv(information)
        gaps = (positions[count:] - positions[:count]) * (rivalled & ~hinted)[:, None]
        apart = gaps**2 > np.einsum("nii->ni", covariances)
        covariances += gaps[:, :, None] * gaps[:, None, :] / 2
        ambiguous = apart[:, :2].any(axis=1) | leaves_a_mirror(scatter[:count], hinted)
        self.record(slots, links.time, positions[best], covariances, ambiguous, apart[:, 2:].any(axis=1))

    def _pose_twice(self, links: Links) -> tuple[Indices, _Problems | None]:
        """The nodes that a beacon has just ranged, and their problems twice over, for two starts."""
        roster, size = self.roster, self.site.dimensions
        beacons, nodes = roster.pairs
        usable = (beacons < roster.beacon_count) & (nodes >= roster.beacon_count)
        ranged = np.zeros(len(roster.ids), bool)
        ranged[nodes[links.rows[usable[links.rows]]]] = True
        fresh = roster.pair_time >= links.time - self.config.link_window - 1e-6
        fresh[links.rows] = True
        rows = np.flatnonzero(usable & fresh & ranged[nodes])
        rows = rows[np.lexsort((beacons[rows], nodes[rows]))]
        slots, counts = np.unique(nodes[rows], return_counts=True)
        if not len(slots):
            return slots, None
        low, high = np.full((2 * len(slots), size), -np.inf), np.full((2 * len(slots), size), np.inf)
        if size == 3:
            low[:, 2], high[:, 2] = np.transpose(2 * [self.heights.searched(roster.ids[slot]) for slot in slots])
        rows, counts = np.concatenate((rows, rows)), np.concatenate((counts, counts))
        owners, anchors = np.arange(len(counts)).repeat(counts), self.fixes["position"][beacons[rows]]
        return slots, _Problems(anchors, roster.pair_range[rows], owners, counts.cumsum() - counts, low, high)


def _mirrored_starts(problems: _Problems) -> tuple[Floats, Floats]:
    """The linear solution along the anchors' line or plane, moved off it to one side and then to the other.

    Also returns the anchors' scatter matrices.
    """
    owners, size = problems.owners, problems.anchors.shape[1]
    counts, fixed = np.bincount(owners), problems.low == problems.high
    anchors = np.where(fixed[owners], problems.low[owners], problems.anchors)
    centres = problems.total(anchors) / counts[:, None]
    spokes = anchors - centres[owners]
    powers = problems.ranges**2 - ((anchors - problems.anchors) ** 2 + spokes**2).sum(axis=1)
    scatter = problems.outer(spokes)
    width = np.einsum("nii->n", scatter)[:, None] + 1e-3
    # The small unequal terms order the axes when the anchors do not.
    spreads, axes = np.linalg.eigh(scatter + np.eye(size) * (width * (fixed + 1e-6 * np.arange(size, 0, -1)))[:, None])
    along = np.einsum("nij,ni->nj", axes, problems.total(-0.5 * spokes * powers[:, None])) / spreads
    along[:, 0] = 0
    across = np.sqrt(np.maximum(problems.total(powers) / counts - (along**2).sum(axis=1), _ASSUMED_NOISE**2))
    sides = np.copysign(1, np.array([0.13, 0.37, 1])[:size] @ axes)[:, 0]
    along[:, 0] = across * sides * np.repeat([-1, 1], len(counts) // 2)
    return (centres + np.einsum("nij,nj->ni", axes, along)).clip(problems.low, problems.high), scatter


def _descend(problems: _Problems, positions: Floats) -> Floats:
    """Damped Newton steps within the height limits. Gauss-Newton would crawl, since NLOS leaves large residuals."""
    identity, damping = np.eye(positions.shape[1]), np.full(len(positions), 1e-2)
    distances, directions, costs = problems.measure(positions)
    moving = np.ones(len(positions), bool)
    for _ in range(_STEPS):
        ratios = np.minimum(problems.ranges / distances, 1e6)
        pull = problems.total(directions * (problems.ranges - distances)[:, None])
        free = np.where(pull > 0, positions < problems.high, positions > problems.low)
        hessian = problems.outer(directions, ratios) + problems.total(1 - ratios)[:, None, None] * identity
        curvatures, axes = np.linalg.eigh(hessian * free[:, :, None] * free[:, None, :])
        lengths = np.einsum("nij,ni->nj", axes, pull * free) / (np.abs(curvatures) + damping[:, None])
        trials = (positions + np.einsum("nij,nj->ni", axes, lengths)).clip(problems.low, problems.high)
        moving &= np.abs(trials - positions).max(axis=1) > _CLOSE_ENOUGH
        if not moving.any():
            break
        better = moving & (problems.measure(trials)[2] < costs)
        positions = np.where(better[:, None], trials, positions)
        damping = np.where(better, damping / 3, damping * 10)
        distances, directions, costs = problems.measure(positions)
    return positions
