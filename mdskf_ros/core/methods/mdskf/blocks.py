"""A covariance for each node alone, with the mean still solved jointly. Cost follows the links in a message."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.covariance import Covariance
from mdskf_ros.core.methods.mdskf.linear import Jacobian
from mdskf_ros.core.methods.mdskf.measurement import Fit, Layout
from mdskf_ros.core.methods.mdskf.motion import Motion
from mdskf_ros.core.methods.mdskf.stacks import (
    ALL,
    Selection,
    apply,
    diagonal,
    dot,
    inverse,
    outer_totals,
    product,
    resized,
)
from mdskf_ros.core.methods.mdskf.state import DELAYS, OFFSET, STRETCH, State

# Once glibc has freed a block this large, it keeps an update's arrays on the heap and stops faulting them in anew.
_HEAP_HINT = 30_000_000
TOLERANCE, MOST_STEPS = 7e-5, 25
# A node's neighbours share its errors, so what they tell it overlaps. As in covariance intersection, each neighbour's
# variance counts several times over: by this much for each link on an axis, within limits.
OVERLAP, MOST_OVERLAP, MOST_DOUBT = 1.1, 10.0, 30.0
# How much of a link's weight counts as knowledge of the biases. Most of the offset and stretch goes into positions.
# Delays count extra, because a delay that is slow to settle takes up the lag of all nodes together.
DELAY_SHARE, SHARED_BIAS_SHARE = 3.0, 0.5


@dataclass(slots=True)
class _Active:
    """The part of the state that a layout touches. `ends` (2k,) index its `nodes`, with one more for any beacon.

    `overlap` (2, k) is None if no link joins two nodes. `anchoring` is the share of links that end at a beacon.
    """

    nodes: Selection
    biases: Selection
    ends: Indices
    delays: Indices
    overlap: Floats | None
    anchoring: float
    jacobian: Jacobian


class BlockCovariance(Covariance):
    def __init__(self, state: State, time: float, biases: Floats, marginals: Floats) -> None:
        super().__init__(state)
        self._times, self._biases, self._blocks = np.full(state.node_count, time), biases.copy(), marginals.copy()
        self._time, self._in_step = time, True
        np.empty(_HEAP_HINT, np.uint8)

    def advance(self, layout: Layout | None, time: float, motion: Motion) -> None:
        nodes = ALL if layout is None else self._active(layout).nodes
        if self._time == -np.inf:
            self._time = self._times[:] = time
        travel, decay, noise = motion.transition(self._time if self._in_step else self._times[nodes], time, nodes)
        self._times[nodes], self._time, self._in_step = time, time, nodes is ALL
        kinematics, blocks = self.state.kinematics[..., nodes], self._blocks[..., nodes]
        kinematics[0] += travel * kinematics[1]
        blocks[0] += travel * blocks[1]
        blocks[:, 0] += travel * blocks[:, 1]
        if decay is not None:
            kinematics[1] *= decay
            blocks[1] *= decay
            blocks[:, 1] *= decay
        diagonal(blocks)[:] += noise.reshape(2, *kinematics.shape)
        self.state.kinematics[..., nodes], self._blocks[..., nodes] = kinematics, blocks

    def along(self, fit: Fit) -> Floats:
        active, d = self._active(fit.layout), self.state.dimensions
        blocks, slopes = self._blocks[..., active.nodes], fit.layout.slopes
        self._information = inverse(blocks[0, 0])
        self._drag = product(blocks[1, 0], self._information)  # The change of velocity for a change of position.
        directions = np.concatenate((slopes[:d], slopes[d:-4]), axis=1)
        self._unexplained: Floats | float = 0.0
        if fit.ages is not None:
            ages = np.tile(fit.ages, 2)
            own = _at_ends(blocks[1, 1] - product(self._drag, blocks[0, 1]), active)
            # A node's late ranges all share this error. If many could average it away, the node would oscillate.
            squares = ages * ages * np.clip(np.bincount(active.ends) / 4, 1, 4).take(active.ends)
            self._unexplained = (squares * dot(directions, apply(own, directions))).reshape(2, -1).sum(axis=0)
            directions -= ages * apply(_at_ends(self._drag, active).swapaxes(0, 1), directions)
            slopes[:d], slopes[d:-4] = np.split(directions, 2, axis=1)
        self._directions, self._at_ends = directions, _at_ends(blocks[0, 0], active)
        self._along = np.einsum("ijk,ik,jk->k", self._at_ends, directions, directions).reshape(2, -1)
        return self._along[0] + self._along[1] + (self._biases[OFFSET] + self._unexplained)

    def across(self, fit: Fit) -> Floats:
        return (np.trace(self._at_ends).reshape(2, -1) - self._along).sum(axis=0)

    def correct(self, fit: Fit, variances: Floats) -> tuple[Floats, float]:
        state, active, information = self.state, self._active(fit.layout), self._information
        d, count = information.shape[1:]
        weights = 1 / (variances + self._unexplained)
        both, slopes = np.concatenate((weights, weights)), fit.layout.slopes
        stiffness = outer_totals(active.ends, self._directions, both, count + 1)[..., :count]
        posterior = inverses = inverse(information + stiffness)
        if active.overlap is not None:
            worth = both / (1 + np.minimum(active.overlap * self._along[::-1] * weights, MOST_DOUBT).ravel())
            posterior = inverse(
                information + outer_totals(active.ends, self._directions, worth, count + 1)[..., :count]
            )

        precisions = 1 / np.maximum(self._biases[active.biases], 1e-30)
        split = len(precisions)
        bias_gains: Floats = np.bincount(active.delays, both, split)
        bias_gains[OFFSET], bias_gains[STRETCH] = weights.sum(), weights.dot(slopes[-1] * slopes[-1])
        active.jacobian.fill(slopes)
        prior = _block_diagonal(precisions, information)
        precondition = _block_diagonal(1 / (precisions + bias_gains), inverses)
        step, left = active.jacobian.solve(weights, fit.residuals, prior, precondition, TOLERANCE, MOST_STEPS)

        moves = step[split:].reshape(d, count)
        state.biases[active.biases] += step[:split]
        state.kinematics[..., active.nodes] += moves, apply(self._drag, moves)
        bias_gains[:DELAYS] *= SHARED_BIAS_SHARE * active.anchoring
        bias_gains[DELAYS:] *= DELAY_SHARE
        self._biases[active.biases] = 1 / (precisions + bias_gains)
        self._narrow(active.nodes, posterior)
        return left, min(np.vdot(stiffness, inverses) / len(weights), 1.0)

    def pin(self, kind: int, axis: int, nodes: Indices, values: Floats | float, variances: Floats | float) -> None:
        kinematics = self.state.kinematics
        crossed = self._blocks[:, kind, :, axis][..., nodes]
        gains = crossed / (crossed[kind, axis] + variances)
        kinematics[..., nodes] += gains * (values - kinematics[kind, axis, nodes])
        self._blocks[..., nodes] -= gains[:, None, :, None] * crossed[None, :, None, :]

    def restart(self, nodes: Indices, variances: Floats) -> None:
        blocks = np.zeros((*self._blocks.shape[:-1], len(nodes)))
        diagonal(blocks[0, 0])[:], diagonal(blocks[1, 1])[:] = variances
        self._blocks[..., nodes] = blocks

    def loosen(self, nodes: Indices, variances: Floats) -> None:
        self.variances()[..., nodes] += variances

    def flip(self, nodes: Indices) -> None:
        self._blocks[:, :, -1][..., nodes] *= -1
        self._blocks[:, :, :, -1][..., nodes] *= -1

    def bias_variances(self) -> Floats:
        return self._biases

    def forget_biases(self, columns: Indices) -> None:
        self._biases[columns] = 0.0

    def node_times(self) -> Floats | float:
        return self._time if self._in_step else self._times.copy()

    def variances(self) -> Floats:
        return np.einsum("kkiin->kin", self._blocks)

    def marginals(self) -> "partial[Floats]":
        return partial(np.asarray, self._blocks.copy())

    def resize(self, kept: Selection, sources: Indices) -> None:
        state = self.state
        self._biases = self._biases[sources[: state.bias_size]]
        unit = np.einsum("ab,ij->abij", np.eye(2), np.eye(state.dimensions))[..., None]
        self._blocks = resized(self._blocks, kept, state.node_count, unit)
        self._times = resized(self._times, kept, state.node_count, self._time)

    def _narrow(self, nodes: Selection, posterior: Floats) -> None:
        blocks = self._blocks[..., nodes]
        mixed = product(self._drag, posterior)
        blocks[1, 1] += product(mixed - blocks[1, 0], self._drag.swapaxes(0, 1))
        blocks[1, 1] = 0.5 * (blocks[1, 1] + blocks[1, 1].swapaxes(0, 1))
        blocks[0, 0], blocks[1, 0], blocks[0, 1] = posterior, mixed, mixed.swapaxes(0, 1)
        self._blocks[..., nodes] = blocks

    def _active(self, layout: Layout) -> _Active:
        if isinstance(layout.memo, _Active):
            return layout.memo
        state, columns = self.state, layout.columns
        nodes: Selection = ALL
        biases: Selection = ALL
        count, split = state.node_count, state.bias_size
        if 4 * len(layout.rows) < state.node_count:
            used = np.union1d(columns, range(DELAYS))
            biases = used[used < split]
            nodes = biases[biases >= split - count] - (split - count)
            count, split, columns = len(nodes), len(biases), used.searchsorted(columns)
            if count == 1:
                nodes = slice(nodes[0], nodes[0] + 1)  # Views are quicker than copies.
        ends = np.concatenate((columns[0], columns[state.dimensions])) - split
        ends[ends < 0] = count
        at_beacons, overlap = (ends == count).reshape(2, -1), None
        if not at_beacons.any(axis=0).all():
            overlap = np.clip(OVERLAP / state.dimensions * np.bincount(ends), 1, MOST_OVERLAP).take(ends).reshape(2, -1)
        anchoring = np.count_nonzero(at_beacons) / len(layout.rows)
        jacobian = Jacobian(columns, split + state.dimensions * count)
        layout.memo = _Active(nodes, biases, ends, columns[-4:-2].ravel(), overlap, anchoring, jacobian)
        return layout.memo


def _at_ends(matrices: Floats, active: _Active) -> Floats:
    """The matrix (d, d, 2k) of the node at each end of each link; zero for a beacon."""
    return np.concatenate((matrices, np.zeros((*matrices.shape[:2], 1))), axis=2).take(active.ends, axis=2)


def _block_diagonal(scalars: Floats, matrices: Floats) -> Callable[[Floats], Floats]:
    split, shape = len(scalars), matrices.shape[1:]
    return lambda vector: np.concatenate(
        (scalars * vector[:split], apply(matrices, vector[split:].reshape(shape)).ravel())
    )
