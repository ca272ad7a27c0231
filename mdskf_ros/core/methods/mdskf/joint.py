"""One dense covariance over the whole state: exact, and the fastest for up to some tens of nodes."""

from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.covariance import Covariance
from mdskf_ros.core.methods.mdskf.measurement import Fit, Layout, velocity_columns
from mdskf_ros.core.methods.mdskf.motion import Motion
from mdskf_ros.core.methods.mdskf.stacks import Selection, dot, outer
from mdskf_ros.core.methods.mdskf.state import STRETCH, State

_SYMMETRISE_EVERY = 16  # Updates. Rounding makes the two triangles drift apart.
_BY_RANGES_UP_TO = 0.9  # Ranges for each state that they depend on.
_EXCESSES = (1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 1e3, 0.0)


class JointCovariance(Covariance):
    def __init__(self, state: State, time: float, biases: Floats, marginals: Floats) -> None:
        super().__init__(state)
        self._time, self._updates = time, 0
        self._adopt(np.zeros((len(state.vector),) * 2))
        self._flat[self._blocks] = marginals
        self.bias_variances()[:] = biases

    def advance(self, layout: Layout | None, time: float, motion: Motion) -> None:
        if time == self._time or self._time == -np.inf:
            self._time = time
            return
        state, (position_rows, velocity_rows, position_columns, velocity_columns) = self.state, self._bands
        travel, decay, noise = motion.transition(self._time, time)
        self._time = time
        state.positions += travel * state.velocities
        if decay is None:
            position_rows += travel * velocity_rows
            position_columns += travel * velocity_columns
        else:
            state.velocities *= decay
            travels, decays = np.tile(travel, state.dimensions), np.tile(decay, state.dimensions)
            position_rows += travels[:, None] * velocity_rows
            position_columns += travels * velocity_columns
            velocity_rows *= decays[:, None]
            velocity_columns *= decays
        self._flat[self._block_diagonals] += noise.ravel()

    def along(self, fit: Fit) -> Floats:
        layout, state = fit.layout, self.state
        count, width = len(layout.rows), self._measured if fit.ages is None else len(state.vector)
        jacobian = self._jacobian = np.zeros((count, width))
        if fit.ages is None:
            if layout.memo is None:
                layout.memo = (layout.columns + width * np.arange(count)).ravel()
            jacobian.ravel()[layout.memo] = layout.slopes.ravel()
        else:
            starts = width * np.arange(count)
            jacobian.put(layout.columns + starts, layout.slopes)
            jacobian.put(velocity_columns(layout, state) + starts, layout.slopes[:-4] * -fit.ages)
        if count > _BY_RANGES_UP_TO * width:
            self._root = _cholesky(self.matrix)
            whitened = blas.dtrmm(1.0, self._root[:width, :width], jacobian.T, lower=1, trans_a=1, overwrite_b=1).T
            self._whitened = whitened
            return (whitened * whitened).dot(self._ones[:width])
        self._crossed = jacobian.dot(self.matrix[:width])
        self._predicted = self._crossed[:, :width].dot(jacobian.T)
        return self._predicted.diagonal()

    def across(self, fit: Fit) -> Floats:
        d = self.state.dimensions
        first, second, directions = fit.layout.columns[:d], fit.layout.columns[d:-4], fit.layout.slopes[:d]
        matrix = self.matrix
        relative = matrix[first[:, None], first] + matrix[second[:, None], second] - 2 * matrix[first[:, None], second]
        return np.trace(relative) - dot(directions, (relative * directions).sum(axis=1))

    def correct(self, fit: Fit, variances: Floats) -> tuple[Floats, float]:
        count, width = self._jacobian.shape
        if count > _BY_RANGES_UP_TO * width:
            return self._solve_by_states(fit.residuals, variances)
        return self._solve_by_ranges(self._predicted, self._crossed, fit.residuals, variances)

    def pin(self, kind: int, axis: int, nodes: Indices, values: Floats | float, variances: Floats | float) -> None:
        state = self.state
        columns = state.position_columns(nodes)[axis] + kind * state.motion_size
        crossed = self.matrix[columns]
        self._solve_by_ranges(crossed.take(columns, axis=1), crossed, values - state.vector[columns], variances)

    def restart(self, nodes: Indices, variances: Floats) -> None:
        columns = self._columns[:, :, nodes].ravel()
        self.matrix[columns] = self.matrix[:, columns] = 0.0
        self.matrix[columns, columns] = variances.ravel()

    def loosen(self, nodes: Indices, variances: Floats) -> None:
        columns = self._columns[:, :, nodes]
        self.matrix[columns, columns] += variances

    def flip(self, nodes: Indices) -> None:
        columns = self._columns[:, -1, nodes].ravel()
        self.matrix[columns] *= -1
        self.matrix[:, columns] *= -1

    def bias_variances(self) -> Floats:
        return self._flat[:: len(self.matrix) + 1][: self.state.bias_size]

    def forget_biases(self, columns: Indices) -> None:
        self.matrix[columns] = self.matrix[:, columns] = 0.0

    def node_times(self) -> float:
        return self._time

    def variances(self) -> Floats:
        return self.matrix.diagonal().take(self._columns)

    def marginals(self) -> "partial[Floats]":
        state, with_stretch = self.state, self.matrix[STRETCH].copy()
        return partial(
            _true_marginals, self._flat.take(self._blocks), with_stretch, state.vector.copy(), columns=self._columns
        )

    def resize(self, kept: Selection, sources: Indices) -> None:
        self._adopt(self.matrix[np.ix_(sources, sources)])

    def _solve_by_ranges(
        self, predicted: Floats, crossed: Floats, residuals: Floats, variances: Floats | float
    ) -> tuple[Floats, float]:
        """The usual form, given J P Jᵀ and J P. It solves for as many unknowns as there are ranges."""
        count = len(residuals)
        if count == 1:
            whitener = (predicted + variances) ** -0.5
        else:
            predicted.ravel()[:: count + 1] += variances
            whitener = lapack.dtrtri(_cholesky(predicted), lower=True, overwrite_c=True)[0]
        gains, surprises = whitener.dot(crossed), whitener.dot(residuals)
        self.state.vector += surprises.dot(gains)
        blas.dgemm(-1.0, gains.T, gains.T, 1.0, self.matrix.T, trans_b=True, overwrite_c=True)
        self._updates += 1
        if self._updates % _SYMMETRISE_EVERY == 0:
            self.matrix[:] = 0.5 * (self.matrix + self.matrix.T)
        return surprises.dot(whitener) * variances, 1 - np.vdot(whitener * variances, whitener) / count

    def _solve_by_states(self, residuals: Floats, variances: Floats) -> tuple[Floats, float]:
        """The same update on a square root of the covariance. Its cost follows the states, and not the ranges."""
        root, (count, width) = self._root, self._whitened.shape
        precisions = variances**-0.5
        weighted = self._whitened.T * precisions
        system = blas.dsyrk(1.0, weighted, lower=True)
        system.T.ravel()[:: width + 1] += 1.0
        factor = lapack.dpotrf(system, lower=True, clean=False, overwrite_a=True)[0]
        pulls = lapack.dpotrs(factor, weighted.dot(residuals * precisions), lower=True)[0]
        measured = root[:, :width]
        self.state.vector += measured.dot(pulls)
        blas.dtrsm(1.0, factor, measured, side=1, lower=True, trans_a=True, overwrite_b=True)
        blas.dgemm(1.0, root, root, c=self.matrix.T, trans_b=True, overwrite_c=True)
        unlearned = 1 / factor.diagonal()  # Nearly all of the inverse factor, whose squares give the leverage.
        return residuals - self._whitened.dot(pulls), (width - unlearned.dot(unlearned)) / count

    def _adopt(self, matrix: Floats) -> None:
        state, size = self.state, len(matrix)
        self.matrix = np.ascontiguousarray(matrix)
        self._flat, self._ones = self.matrix.ravel(), np.ones(size)
        self._measured = state.bias_size + state.motion_size
        positions, velocities = slice(state.bias_size, self._measured), slice(self._measured, None)
        self._bands = (
            self.matrix[positions],
            self.matrix[velocities],
            self.matrix[:, positions],
            self.matrix[:, velocities],
        )
        columns = self._columns = np.arange(state.bias_size, size).reshape(state.kinematics.shape)
        self._blocks = columns[:, None, :, None] * size + columns[None, :, None, :]
        self._block_diagonals = (columns[:, None] * size + columns).ravel()


def _cholesky(matrix: Floats) -> Floats:
    """The lower factor, from the upper triangle. Straight from LAPACK, whose wrappers would take as long as the work.

    States that are known exactly, and rounding, can leave a covariance a hair short of positive definite, so
    its diagonal is raised as little as it takes.
    """
    variances = matrix.ravel()[:: len(matrix) + 1]
    variances += 1e-30
    for excess in _EXCESSES:
        root, failed = lapack.dpotrf(matrix.T, lower=True)
        if not failed:
            break
        variances += excess * np.abs(variances).max() * (variances > 1e-20) - 2 * np.minimum(variances, 0.0)
    return root


def _true_marginals(blocks: Floats, with_stretch: Floats, vector: Floats, columns: Indices) -> Floats:
    """A true position is the state's over 1 + stretch, so it shares the stretch's error."""
    levers = vector[columns[0]] / (1 + vector[STRETCH])
    mixed = outer(levers, with_stretch[columns[0]] - 0.5 * with_stretch[STRETCH] * levers)
    with_velocity = outer(levers, with_stretch[columns[1]])
    result = blocks.copy()
    result[0, 0] -= mixed + mixed.swapaxes(0, 1)
    result[0, 1] -= with_velocity
    result[1, 0] -= with_velocity.swapaxes(0, 1)
    return result
