"""Ranges linearised about a map: the EKF's update, and the covariance of a map that came with none."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.methods.snapshots.snapshot import Snapshot

_SHORTEST_RANGE = 0.1  # The paper's noise model would take a range near zero for exact.
_CONDITION = 1e-12


def range_variances(distances: Floats, gamma: float) -> Floats:
    """The paper's noise model, σ = d / γ."""
    return (np.maximum(distances, _SHORTEST_RANGE) / gamma) ** 2


@dataclass(frozen=True)
class Linearised:
    """Symmetric (n, n) `weights` and `residuals`, zero where there is no link, and unit `directions` (n, n, d)."""

    weights: Floats
    residuals: Floats
    directions: Floats

    @classmethod
    def about(cls, points: Floats, ranges: Floats, weights: Floats) -> "Linearised":
        offsets = points[:, None] - points
        distances = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets))
        residuals = np.where(weights > 0, ranges - distances, 0.0)
        return cls(weights, residuals, offsets / np.maximum(distances, 1e-12)[:, :, None])

    def normal_equations(self, fixed: int) -> tuple[Floats, Floats]:
        """HᵀR⁻¹H and HᵀR⁻¹δZ over the coordinates of all but the first `fixed` points."""
        directions = self.directions[fixed:]
        count, _, dimensions = directions.shape
        weighted = directions * self.weights[fixed:, :, None]
        information = np.einsum("ija,ijb->iajb", -weighted[:, fixed:], directions[:, fixed:], order="C")
        own = np.arange(count)
        information[own, :, own] = self.own_information(fixed)
        gradient = np.einsum("ija,ij->ia", weighted, self.residuals[fixed:])
        return information.reshape(count * dimensions, -1), gradient.ravel()

    def own_information(self, fixed: int) -> Floats:
        """The blocks (m, d, d) on the diagonal of HᵀR⁻¹H."""
        directions = self.directions[fixed:]
        return (directions * self.weights[fixed:, :, None]).transpose(0, 2, 1) @ directions

    def misfits(self, residuals: Floats, spare_links: Floats) -> Floats:
        """Each point's mean squared residual over the variance expected, which counts as one more link."""
        return ((self.weights * residuals**2).sum(axis=1) + 1) / (spare_links + 1)


def linearise(snapshot: Snapshot, points: Floats, gamma: float) -> Linearised:
    weights = np.where(snapshot.linked, 1 / range_variances(snapshot.ranges, gamma), 0.0)
    return Linearised.about(points, snapshot.ranges, weights)


def map_errors(snapshot: Snapshot, points: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Each node's covariance (m, d, d) in the map `points` (n, d), and its misfit (m,).

    MDS is not the best fit to the ranges, least of all where shortest paths stand in for them. One Gauss-Newton
    step says how far the best fit is, and the covariance is that fit's own plus the square of the step.
    """
    fixed, dimensions = len(snapshot.beacons), points.shape[1]
    model = linearise(snapshot, points, gamma)
    information, gradient = model.normal_equations(fixed)
    information.flat[:: len(information) + 1] += _least_information(snapshot, information)
    root = lapack.dtrtri(np.linalg.cholesky(information), lower=True)[0]
    steps = np.zeros_like(points)
    steps[fixed:] = (root.T @ (root @ gradient)).reshape(-1, dimensions)

    along = np.einsum("ijk,ik->ij", model.directions, steps)
    spare_links = np.maximum(snapshot.linked.sum(axis=1) - dimensions, 0)
    misfits = model.misfits(model.residuals - along - along.T, spare_links)[fixed:]
    rows = root.T.reshape(len(misfits), dimensions, -1)
    best_fit = rows @ rows.transpose(0, 2, 1) * misfits[:, None, None]
    return best_fit + steps[fixed:, :, None] * steps[fixed:, None, :], misfits


def unexplained_errors(snapshot: Snapshot, points: Floats, gamma: float) -> tuple[Floats, Floats]:
    """What to add to each node's covariance (m, d, d) where its ranges fit worse than γ says, and its misfit (m,)."""
    fixed, model = len(snapshot.beacons), linearise(snapshot, points, gamma)
    misfits = model.misfits(model.residuals, snapshot.linked.sum(axis=1))[fixed:]
    information = model.own_information(fixed)
    alone = np.linalg.inv(information + _least_information(snapshot, information) * np.eye(points.shape[1]))
    return (alone + alone.transpose(0, 2, 1)) * (np.maximum(misfits - 1, 0) / 2)[:, None, None], misfits


def _least_information(snapshot: Snapshot, information: Floats) -> float:
    """Along a direction that no range constrains, a node is still within reach of its links."""
    return max(np.nanmax(snapshot.ranges), _SHORTEST_RANGE) ** -2 + _CONDITION * information.max()
