"""Classical multidimensional scaling, and registration of its map on known points.

Equation numbers are those of "Sequential Multidimensional Scaling with Kalman Filtering for Location Tracking".
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from mdskf_ros.core.arrays import Floats

FIXED_POINT_FROM = 120  # Points. LAPACK is faster on fewer.
_FIXED_POINT_STEPS = 40
_FIXED_POINT_TOLERANCE = 1e-10
_SPARE_VECTORS = 4


@dataclass(frozen=True)
class RigidMotion:
    """A rotation or a reflection (d, d), followed by a translation (d,)."""

    rotation: Floats
    translation: Floats

    def __call__(self, points: Floats) -> Floats:
        """The points (n, d), moved."""
        return points @ self.rotation.T + self.translation


def complete(distances: Floats) -> Floats:
    """A symmetric (n, n) matrix with each NaN replaced by the shortest path, or by infinity if there is none."""
    missing = np.isnan(distances)
    np.fill_diagonal(missing, False)
    filled = distances.copy()
    if missing.any():
        from scipy.sparse import csgraph, csr_matrix

        ends = np.nonzero(~np.isnan(distances))
        # A stored zero is a link of no length; in a dense graph it would be no link.
        paths = csgraph.shortest_path(csr_matrix((distances[ends], ends), shape=distances.shape))
        filled[missing] = paths[missing]
    np.fill_diagonal(filled, 0.0)
    return filled


def double_centre(squared: Floats) -> Floats:
    """The Gram matrix B (n, n) of centred points, from their symmetric squared distances (n, n). Eq. 3."""
    means = squared.mean(axis=0)
    means -= means.mean() / 2
    return -0.5 * (squared - means - means[:, None])


def embed(gram: Floats, dimensions: int) -> Floats:
    """Centred points (n, d) whose dot products come closest to `gram` (n, n). Axes that it lacks are zero."""
    count = min(dimensions, len(gram))
    found = fixed_point_eigenpairs(gram, count) if len(gram) >= FIXED_POINT_FROM else None
    values, vectors = found or lapack_eigenpairs(gram, count)
    points = np.zeros((len(gram), dimensions))
    points[:, :count] = vectors * np.sqrt(np.maximum(values, 0.0))  # Eq. 5
    return points


def classical_mds(distances: Floats, dimensions: int) -> Floats:
    """Centred points (n, d) from finite symmetric distances (n, n), up to rotation and reflection."""
    return embed(double_centre(distances**2), dimensions)


def lapack_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of a symmetric matrix, largest first, and their vectors (n, count)."""
    size = len(matrix)
    values, vectors, found, _, failed = lapack.dsyevr(matrix, range="I", il=size - count + 1, iu=size)
    if failed or found < count:  # Asked for a subset, LAPACK can miss some of a cluster of equal eigenvalues.
        values, vectors = np.linalg.eigh(matrix)
        found = size
    return values[:found][::-1][:count], vectors[:, :found][:, ::-1][:, :count]


def fixed_point_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats] | None:
    """As `lapack_eigenpairs`, by the iteration of eq. 6 to 9 in O(n²) a step. None if it does not settle.

    The iteration finds the eigenvalues of largest magnitude, and noise makes some of those negative. Spare vectors
    take them up, which converges faster than shifting the matrix.
    """
    product = matrix @ np.random.default_rng(0).standard_normal((len(matrix), count + _SPARE_VECTORS))
    for _ in range(_FIXED_POINT_STEPS):
        basis = np.linalg.qr(product)[0]  # Eq. 8
        product = matrix @ basis  # Eq. 7
        values, mixes = np.linalg.eigh(basis.T @ product)  # Eq. 9, keeping the sign
        values, mixes = values[::-1][:count], mixes[:, ::-1][:, :count]
        vectors = basis @ mixes
        if np.abs(product @ mixes - vectors * values).max() <= _FIXED_POINT_TOLERANCE * values[0]:
            return (values, vectors) if values[-1] > 0 else None
    return None


def register(points: Floats, targets: Floats, weights: Floats | None = None) -> RigidMotion:
    """The motion, reflection allowed, that brings `points` (k, d) closest to `targets` (k, d). Eq. 23 to 25.

    Too few or collinear points leave several best motions, and this is one of them. Small `weights` (k,) on
    further, roughly known points choose among those.
    """
    shares = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
    centre, target_centre = shares @ points, shares @ targets
    left, _, right = np.linalg.svd(((targets - target_centre).T * shares) @ (points - centre))
    rotation = left @ right  # Eq. 24
    return RigidMotion(rotation, target_centre - rotation @ centre)
