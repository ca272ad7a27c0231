import numpy as np
import pytest

from mdskf_ros.core import mds


def distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("size", [1, 2, 3, 12, mds.FIXED_POINT_FROM])
def test_exact_distances_give_back_the_points(size, dimensions):
    points = np.random.default_rng(size).uniform(0, 50, (size, dimensions))
    shape = mds.classical_mds(distances(points), dimensions)
    np.testing.assert_allclose(mds.register(shape, points)(shape), points, atol=1e-5)


def test_double_centring_is_equation_3():
    squared = distances(np.random.default_rng(0).normal(size=(6, 2))) ** 2
    centring = np.eye(6) - 1 / 6
    np.testing.assert_allclose(mds.double_centre(squared), -0.5 * centring @ squared @ centring, atol=1e-12)


def test_completion_keeps_ranges_and_fills_gaps_with_shortest_paths():
    known = np.full((6, 6), np.nan)
    for i, j, value in [(0, 1, 1.0), (1, 2, 2.0), (0, 2, 9.0), (2, 3, 4.0), (3, 4, 0.0)]:
        known[i, j] = known[j, i] = value
    assert mds.complete(known)[0].tolist() == [0, 1, 9, 7, 7, np.inf]


def test_fixed_point_skips_a_larger_negative_eigenvalue():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 30)))[0]
    matrix = basis * np.r_[9.0, 4.0, -20.0, np.linspace(-0.5, 0.5, 27)] @ basis.T
    values, vectors = mds.fixed_point_eigenpairs(matrix, 2)
    np.testing.assert_allclose(values, [9, 4])
    np.testing.assert_allclose(np.abs(vectors.T @ basis[:, :2]), np.eye(2), atol=1e-8)


def test_embedding_falls_back_on_lapack_when_the_fixed_point_does_not_settle():
    gram = np.diag(np.linspace(1, 2, mds.FIXED_POINT_FROM))
    assert mds.fixed_point_eigenpairs(gram, 2) is None
    np.testing.assert_allclose((mds.embed(gram, 2) ** 2).sum(axis=0), gram.diagonal()[:-3:-1])


@pytest.mark.parametrize("side", [1, -1])
def test_a_light_point_chooses_the_side_of_two_heavy_ones(side):
    points = np.array([[0.0, 0], [4, 0], [1, 3]])
    targets = np.array([[10.0, 10], [14, 10], [12, 10 + side]])
    moved = mds.register(points, targets, np.array([1, 1, 1e-9]))(points)
    np.testing.assert_allclose(moved, [[10, 10], [14, 10], [11, 10 + 3 * side]], atol=1e-6)
