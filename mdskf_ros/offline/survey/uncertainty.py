"""How well the ranges fix each beacon: its covariance, its other possible places, and whether it is fixed at all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.mds import register
from mdskf_ros.offline.survey import fit
from mdskf_ros.offline.survey.fit import Layout
from mdskf_ros.offline.survey.network import Network
from mdskf_ros.offline.survey.search import places


def covariances(network: Network, layout: Layout) -> tuple[Floats, float]:
    """Each beacon's covariance (n, d, d) about this minimum, and the offset's standard deviation.

    Where known positions do not pin the frame, it is relative to the site as a whole.
    """
    count, dimensions = layout.positions.shape
    of_ranges, of_priors, _ = fit.normal_equations(network, layout)
    information = of_ranges.toarray()
    motions = _free_motions(network, layout.positions)
    information[: len(motions), : len(motions)] += motions @ motions.T * (1e4 / layout.noise**2)
    information[np.diag_indices(len(information))] += of_priors + 1e-10 / layout.noise**2
    root = linalg.cholesky(information, lower=True, overwrite_a=True, check_finite=False)
    inverse = linalg.lapack.dtrtri(root, lower=True, overwrite_c=True)[0].T
    rows = inverse[: count * dimensions].reshape(count, dimensions, -1)
    spreads = rows @ rows.transpose(0, 2, 1)
    if network.free_motions:
        # A bias that grows with range only stretches the site, so no range shows it. Allow one noise a usual link.
        stretch = _arms(network, layout.positions) * layout.noise / np.median(network.ranges)
        spreads[:, :2, :2] += stretch[:, :, None] * stretch[:, None]
    free = np.isnan(network.known)
    return spreads * free[:, None] * free[:, :, None], float(np.linalg.norm(inverse[-1]))


def doubts(network: Network, best: Layout, rivals: list[Layout]) -> Floats:
    """For each beacon (n, d), the step to the other place that matters most, times the root of that place's chance."""
    steps = np.zeros_like(best.positions)
    lowest = fit.cost(network, best)
    for rival in rivals:
        other = rival.positions.copy()
        if network.free_motions:
            other[:, :2] = _aligned(other[:, :2], best.positions[:, :2])
        step = (other - best.positions) * _root_chance(fit.cost(network, rival) - lowest)
        steps = np.where((step**2).sum(axis=1, keepdims=True) > (steps**2).sum(axis=1, keepdims=True), step, steps)
    for beacon in np.flatnonzero(np.isnan(network.known).any(axis=1)).tolist():
        # With three beacons, moving one to its other place only mirrors the site.
        if (len(network.ids) > 3 or network.pinned.sum() > 2) and len(network.neighbours[beacon][0]):
            points, costs = places(network, best, beacon)
            options = np.vstack((steps[beacon], (points - points[0]) * _root_chance(costs - costs[0])[:, None]))
            steps[beacon] = options[(options**2).sum(axis=1).argmax()]
    return steps


def unfixed(network: Network, base: Indices) -> Mask:
    """The beacons that can swing or flip, seen from above, relative to the three `base` beacons.

    This is the stress test of global rigidity (Gortler, Healy and Thurston), on points in general position: the
    kernel of an equilibrium stress holds only affine functions over beacons that form one rigid body.
    """
    count, random = len(network.ids), np.random.default_rng(0)
    pinned = np.flatnonzero(network.pinned)
    # Known positions are as good as links among them.
    sources = np.r_[network.sources, np.repeat(pinned, len(pinned[:3]))]
    targets = np.r_[network.targets, np.tile(pinned[:3], len(pinned))]
    a, b = np.unique(np.sort([sources, targets], axis=0)[:, sources != targets], axis=1)
    points = random.standard_normal((count, 2))
    bars = replace(network, sources=a, targets=b, known=np.full((count, 2), np.nan))
    rigidity = fit.jacobian(bars, points)[:, : 2 * count]
    stiffness = rigidity.T @ rigidity
    forces = random.standard_normal(len(a))
    for _ in range(3):
        forces -= rigidity @ fit.solve_positive(stiffness, np.full(2 * count, 1e-9), rigidity.T @ forces)
    stress = np.zeros((count, count))
    stress[a, b] = stress[b, a] = forces / np.linalg.norm(points[a] - points[b], axis=1)
    stress[np.diag_indices(count)] = -stress.sum(axis=1)
    vectors = linalg.eigh(stress, subset_by_value=(-1e-9, 1e-9))[1]
    affine = np.column_stack((points, np.ones(count)))
    rest = vectors - affine @ np.linalg.solve(affine[base], vectors[base])
    return np.linalg.norm(rest, axis=1) > 1e-5


def _free_motions(network: Network, positions: Floats) -> Floats:
    """Orthonormal columns (n·d, k): the slides and the turn of the whole site that nothing known prevents."""
    motions, arms = np.zeros((3, *positions.shape)), _arms(network, positions)
    motions[0, :, 0], motions[0, :, 1] = -arms[:, 1], arms[:, 0]
    motions[1, :, 0] = motions[2, :, 1] = 1.0
    columns = motions.reshape(3, -1)[: network.free_motions].T
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-9)


def _arms(network: Network, positions: Floats) -> Floats:
    """Each beacon's x and y from the known ones, or with none from the middle of the site."""
    return positions[:, :2] - positions[network.pinned if network.pinned.any() else slice(None), :2].mean(axis=0)


def _aligned(points: Floats, targets: Floats) -> Floats:
    """The points moved onto the targets, so that most agree and the few that differ keep their whole difference."""
    weights = np.ones(len(points))
    for _ in range(20):
        points = register(points, targets, weights)(points)
        weights = 1 / (np.linalg.norm(points - targets, axis=1) + 0.01)
    return points


def _root_chance(extra_cost: Floats | float) -> Floats:
    return np.sqrt(1 / (1 + np.exp(np.clip(extra_cost, -50, 50))))
