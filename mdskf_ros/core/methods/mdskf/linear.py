"""Sparse weighted least squares, without forming or factorising the normal equations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices

_DENSE_UP_TO = 20_000  # Entries. Below this, making a sparse matrix costs more than it saves.


class Jacobian:
    """A matrix (k, width) with a few entries in each row: `slopes` at `columns`, both (entries, k).

    Entries at one place must be in a column whose unknown is held at zero.
    """

    def __init__(self, columns: Indices, width: int) -> None:
        entries, count = columns.shape
        self._matrix: Any
        if count * width <= _DENSE_UP_TO:
            self._places: Indices | None = columns + np.arange(0, count * width, width)
            self._matrix = np.zeros((count, width))
        else:
            from scipy.sparse import csr_matrix

            starts = np.arange(0, columns.size + 1, entries, dtype=np.int32)
            parts = np.empty(columns.size), columns.T.astype(np.int32, order="C").ravel(), starts
            self._places, self._matrix = None, csr_matrix(parts, shape=(count, width))
        self._transposed = self._matrix.T

    def fill(self, slopes: Floats) -> None:
        if self._places is None:
            self._matrix.data.reshape(slopes.shape[::-1])[:] = slopes.T
            self._transposed.data = self._matrix.data
        else:
            self._matrix.put(self._places, slopes)

    def solve(
        self,
        weights: Floats,
        residuals: Floats,
        prior: Callable[[Floats], Floats],
        precondition: Callable[[Floats], Floats],
        tolerance: float,
        most_steps: int,
        pull: Floats | float = 0.0,
    ) -> tuple[Floats, Floats]:
        """The x of (JᵀWJ + prior) x = JᵀW residuals + pull, and the residuals that it leaves.

        Conjugate gradients run until the mean squared error of x, over its variance, seems to be below `tolerance`.
        """
        remainder = self._transposed @ (weights * residuals) + pull
        solution, direction, size = np.zeros(len(remainder)), np.zeros(len(remainder)), 1.0
        for _ in range(most_steps):
            preconditioned = precondition(remainder)
            last_size, size = size, remainder.dot(preconditioned)
            if size <= tolerance * len(remainder):
                break
            direction *= size / last_size
            direction += preconditioned
            change = self._matrix @ direction
            response = self._transposed @ (weights * change)
            response += prior(direction)
            length = size / direction.dot(response)
            solution += length * direction
            remainder -= length * response
            residuals = residuals - length * change
        return solution, residuals
