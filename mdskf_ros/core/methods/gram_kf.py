"""The published MDS-Kalman filter: a linear filter on the double-centred matrix B, eq. 13 to 22 of the paper.

As written, the state is vec(B), with N² entries. But B never leaves the centred symmetric matrices, which match
the N(N−1)/2 squared distances one to one: d²ᵢⱼ = Bᵢᵢ + Bⱼⱼ − 2Bᵢⱼ. This is the same filter in those coordinates,
where R is diagonal and a step is one Cholesky inverse of half the size.
"""

import numpy as np
from scipy.linalg import blas, lapack

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.methods import mds
from mdskf_ros.core.methods.snapshots.misfit import range_variances
from mdskf_ros.core.methods.snapshots.snapshot import Snapshot


class GramFilter:
    """Starts at the first `distances` (n, n), with their noise as its covariance."""

    def __init__(self, distances: Floats, gamma: float) -> None:
        self._size = len(distances)
        self._pairs = np.triu_indices(self._size, 1)
        self._state, noise = self._measure(distances, gamma)
        self._covariance = np.asfortranarray(np.diag(noise))
        # Q = σ_w² I on vec(B) is, between pairs (i, j) and (k, l), σ_w² ((eᵢ − eⱼ)·(eₖ − eₗ))².
        differences = np.eye(self._size)[self._pairs[0]] - np.eye(self._size)[self._pairs[1]]
        self._walk = np.asfortranarray((differences @ differences.T) ** 2)

    def step(self, distances: Floats, gamma: float, walk_variance: float) -> bool:
        """Eq. 11 and 12 with F = H = I. False, and the filter is spent, if rounding has broken its covariance."""
        measured, noise = self._measure(distances, gamma)
        diagonal = np.diag_indices(len(noise))
        spread = self._covariance
        spread += walk_variance * self._walk
        spread[diagonal] += noise  # S = P + Q + R
        root, failed = lapack.dpotrf(spread, lower=True, overwrite_a=True)  # Only lower triangles are kept.
        if failed:
            return False
        inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
        # With K = I − R S⁻¹, the state is Z − R S⁻¹ δZ and its covariance R − R S⁻¹ R.
        self._state = measured - noise * blas.dsymv(1.0, inverse, measured - self._state, lower=True)
        inverse *= noise
        inverse *= -noise[:, None]
        inverse[diagonal] += noise
        self._covariance = inverse
        return bool(inverse.diagonal().min() >= 0)

    def squared_distances(self) -> Floats:
        squared = np.zeros((self._size, self._size))
        squared[self._pairs] = self._state
        return squared + squared.T

    def _measure(self, distances: Floats, gamma: float) -> tuple[Floats, Floats]:
        ranges = distances[self._pairs]
        variances = range_variances(ranges, gamma)
        # Eq. 17 gives 4d²σ², with d = γσ, to (i, j) and to (j, i) independently. Their mean has half of that.
        return ranges**2, 2 * (gamma * variances) ** 2


class Estimator(mds.Estimator):
    max_nodes = 70

    _filter: GramFilter | None = None
    _slots = np.empty(0, np.intp)
    _time = 0.0

    def squared_distances(self, snapshot: Snapshot, time: float) -> Floats:
        distances, gamma = snapshot.distances(), self.config.gamma
        walk_variance = self._sigma_w(distances) ** 2 * (time - self._time)
        same_nodes = np.array_equal(snapshot.slots, self._slots)
        if not (self._filter and same_nodes and self._filter.step(distances, gamma, walk_variance)):
            self._filter = GramFilter(distances, gamma)
        self._slots, self._time = snapshot.slots, time
        return self._filter.squared_distances()

    def keep(self, slots: Mask, rows: Mask) -> None:
        super().keep(slots, rows)
        if slots[self._slots].all():
            self._slots = (np.cumsum(slots) - 1)[self._slots]
        else:
            self._slots = self._slots[:0]

    def _sigma_w(self, distances: Floats) -> float:
        if self.config.sigma_w is not None:
            return self.config.sigma_w
        # An entry of B is the dot product of two positions, so it changes at up to twice the radius times the speed.
        radius = np.sqrt(np.mean(distances**2) / 2)
        return 2 * radius * self.config.max_speed
