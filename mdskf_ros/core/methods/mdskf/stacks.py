"""Arrays whose last axis runs over nodes or links, so that one numpy call serves them all."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask

Selection = Indices | Mask | slice
ALL = slice(None)
_CHEQUER = np.array([[1.0, -1.0], [-1.0, 1.0]])[:, :, None]


def resized(array: np.ndarray, kept: Selection, count: int, fill: float | Floats) -> np.ndarray:
    """The `kept` entries of the last axis, then as many `fill` as make `count`."""
    old = array[..., kept]
    new = np.empty((*array.shape[:-1], count), array.dtype)
    new[..., : old.shape[-1]] = old
    new[..., old.shape[-1] :] = fill
    return new


def dot(left: Floats, right: Floats) -> Floats:
    """The dot products (n,) of vectors (d, n)."""
    products = left * right
    return products[0] + products[1] if len(products) == 2 else np.add.reduce(products)


def outer(left: Floats, right: Floats) -> Floats:
    """The outer products (d, d, n) of vectors (d, n)."""
    return left[:, None] * right


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Matrices (d, d, n) times vectors (d, n)."""
    return np.add.reduce(matrices * vectors, axis=1)


def product(left: Floats, right: Floats) -> Floats:
    """Matrices (d, d, n) times matrices (d, d, n)."""
    return np.einsum("ijn,jkn->ikn", left, right)


def diagonal(matrices: Floats) -> Floats:
    """A writable view (..., d, n) of the diagonals of matrices (..., d, d, n)."""
    return np.einsum("...iin->...in", matrices)


def inverse(matrices: Floats) -> Floats:
    """The inverses of symmetric positive definite matrices (d, d, n): in closed form, or by Gauss-Jordan sweeps."""
    if len(matrices) == 2:
        adjugates = matrices[::-1, ::-1] * _CHEQUER
        return adjugates / dot(matrices[0], adjugates[0])
    result = matrices.copy()
    for axis in range(len(result)):
        pivot = 1 / result[axis, axis]
        column = result[:, axis] * -pivot
        row = result[axis].copy()
        result += outer(column, row)
        result[axis] = row * pivot
        result[:, axis] = column
        result[axis, axis] = pivot
    return result


def totals(groups: Indices, values: Floats, count: int) -> Floats:
    """The sums (..., count) of values (..., n) by group."""
    flat = values.reshape(-1, values.shape[-1]) if len(groups) else np.empty((int(np.prod(values.shape[:-1])), 0))
    sums = np.array([np.bincount(groups, row, count) for row in flat], float)
    return sums.reshape(*values.shape[:-1], count)


def outer_totals(groups: Indices, vectors: Floats, weights: Floats, count: int) -> Floats:
    """The weighted sums (d, d, count) of each vector's (d, n) outer product with itself, by group."""
    sums = np.empty((len(vectors), len(vectors), count))
    for row, weighted in enumerate(vectors * weights):
        for column in range(row + 1):
            sums[row, column] = sums[column, row] = np.bincount(groups, weighted * vectors[column], count)
    return sums
