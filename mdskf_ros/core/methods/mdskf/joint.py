"""One dense covariance over the whole state: exact, and the fastest for up to some tens of nodes."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.covariance import Covariance
from mdskf_ros.core.methods.mdskf.measurement import Fit, Layout, velocity_columns
from mdskf_ros.core.methods.mdskf.motion import Motion
from mdskf_ros.core.methods.mdskf.stacks import Selection, dot, outer
from mdskf_ros.core.methods.mdskf.state import STRETCH, State

_SYMMETRISE_EVERY = 32  # Single ranges.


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
        starts = np.arange(0, count * width, width)
        jacobian = self._jacobian = np.zeros((count, width))
        jacobian.put(layout.columns + starts, layout.slopes)
        if fit.ages is not None:
            jacobian.put(velocity_columns(layout, state) + starts, layout.slopes[:-4] * -fit.ages)
        self._crossed = jacobian.dot(self.matrix[:width, : width if count > width else None])
        return np.einsum("ij,ij->i", self._crossed[:, :width], jacobian)

    def across(self, fit: Fit) -> Floats:
        d = self.state.dimensions
        first, second, directions = fit.layout.columns[:d], fit.layout.columns[d:-4], fit.layout.slopes[:d]
        matrix = self.matrix
        relative = matrix[first[:, None], first] + matrix[second[:, None], second] - 2 * matrix[first[:, None], second]
        return np.trace(relative) - dot(directions, (relative * directions).sum(axis=1))

    def correct(self, fit: Fit, variances: Floats) -> tuple[Floats, float]:
        count, width = self._jacobian.shape
        solve = self._solve_by_states if count > width else self._solve_by_ranges
        return solve(self._jacobian, self._crossed, fit.residuals, variances)

    def pin(self, kind: int, axis: int, nodes: Indices, values: Floats, variances: Floats) -> None:
        state = self.state
        columns = state.position_columns(nodes)[axis] + kind * state.motion_size
        jacobian = np.zeros((len(nodes), len(state.vector)))
        jacobian[np.arange(len(nodes)), columns] = 1.0
        self._solve_by_ranges(jacobian, self.matrix[columns], values - state.vector[columns], variances)

    def restart(self, nodes: Indices, variances: Floats) -> None:
        columns = self._columns[:, :, nodes].ravel()
        self.matrix[columns] = self.matrix[:, columns] = 0.0
        self.matrix[columns, columns] = variances.ravel()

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
        state = self.state
        with_stretch = self.matrix[STRETCH].copy()
        return partial(
            _true_marginals, self._flat.take(self._blocks), with_stretch, state.vector.copy(), columns=self._columns
        )

    def resize(self, kept: Selection, sources: Indices) -> None:
        self._adopt(self.matrix[np.ix_(sources, sources)])

    def _solve_by_ranges(
        self, jacobian: Floats, crossed: Floats, residuals: Floats, variances: Floats
    ) -> tuple[Floats, float]:
        """The usual form, which solves for as many unknowns as there are ranges."""
        count, width = jacobian.shape
        innovation = crossed[:, :width].dot(jacobian.T)
        innovation.ravel()[:: count + 1] += variances
        inverse = 1 / innovation if count == 1 else _inverse(innovation)
        pulls = inverse.dot(residuals)
        self.state.vector += pulls.dot(crossed)
        self._subtract(crossed.T.dot(inverse.dot(crossed)), count)
        return pulls * variances, 1 - inverse.diagonal().dot(variances) / count

    def _solve_by_states(
        self, jacobian: Floats, crossed: Floats, residuals: Floats, variances: Floats
    ) -> tuple[Floats, float]:
        """The same update in information form, whose cost follows the number of states and not of ranges."""
        count, width = jacobian.shape
        weighted = jacobian.T / variances
        system = weighted.dot(crossed)
        system.ravel()[:: width + 1] += 1.0
        inverse = _inverse(system)
        measured = self.matrix[:width]
        step = inverse.dot(weighted.dot(residuals)).dot(measured)
        self.state.vector += step
        self._subtract(measured.T.dot(inverse.dot(weighted.dot(jacobian)).dot(measured)), count)
        return residuals - jacobian.dot(step[:width]), (width - inverse.trace()) / count

    def _subtract(self, learned: Floats, ranges: int) -> None:
        """An update of several ranges magnifies any difference between the two triangles, so it must leave none."""
        self._updates += 1
        if ranges == 1 and self._updates % _SYMMETRISE_EVERY:
            self.matrix -= learned
        else:
            np.subtract(self.matrix, learned, out=learned)
            np.add(learned, learned.T, out=self.matrix)
            self.matrix *= 0.5

    def _adopt(self, matrix: Floats) -> None:
        state, size = self.state, len(matrix)
        self.matrix = np.ascontiguousarray(matrix)
        self._flat = self.matrix.ravel()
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


def _inverse(matrix: Floats) -> Floats:
    """Straight from LAPACK, since numpy's checks would take as long as the work."""
    factors, pivots, _ = lapack.dgetrf(matrix.T, overwrite_a=True)
    return lapack.dgetri(factors, pivots, overwrite_lu=True)[0].T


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
