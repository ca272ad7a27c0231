"""A node's probability on the cells where it is not negligible, and the Bayes update of it.

The grid has no edge. A belief holds only some of its rows, columns and layers, so two far-apart modes cost little. It
is found from coarse to fine: blocks of `stride` cells are weighed, the hopeless ones dropped, and the rest split.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import ive

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.grid.evidence import Evidence

FIRST_BLOCKS = 4_096
MOST_BLOCKS = 40_000
NEGLIGIBLE = 1e-6
_KERNEL_REACH = 4.5  # Standard deviations.
_COARSE = 8
_SCOUTS = 1_000
_OFFSETS = np.arange(24)


@dataclass(frozen=True, slots=True)
class Lattice:
    """Cells of side `cell`, with a corner at the origin, from `low` to `high` on each axis (infinite if unlimited).

    An axis whose limits are equal has one layer, exactly there.
    """

    cell: float
    low: tuple[float, ...]
    high: tuple[float, ...]

    def centres(self, axes: list[Indices], stride: int) -> list[Floats]:
        size = self.cell * stride
        limits = zip(axes, self.low, self.high, strict=True)
        return [np.minimum(np.maximum((axis + 0.5) * size, low), high) for axis, low, high in limits]

    def within(self, k: int, blocks: Indices, stride: int) -> Indices:
        """Those of the sorted `blocks` on axis k that the limits allow, or else the nearest that they do."""
        low, high, size = self.low[k], self.high[k], self.cell * stride
        if low <= blocks[0] * size and (blocks[-1] + 1) * size <= high:
            return blocks
        first = blocks[0] if low == -math.inf else math.floor(low / size)
        last = blocks[-1] if high == math.inf else math.ceil(high / size) - 1
        first, last = (min(first, last), last) if low == -math.inf else (first, max(first, last))
        return np.unique(blocks.clip(first, last))

    def first_stride(self, lengths: list[float]) -> int:
        """The smallest power of two at which a box of these sides is few enough blocks to weigh them all."""
        cells = [
            min(side, high - low) / self.cell for side, low, high in zip(lengths, self.low, self.high, strict=True)
        ]
        stride = 1
        while math.prod(side / stride + 1 for side in cells) > FIRST_BLOCKS:
            stride *= 2
        return stride


@dataclass(slots=True)
class Belief:
    """`mass[i, j, ...]` is the probability of block (`axes[0][i]`, `axes[1][j]`, ...), `stride` cells on a side."""

    lattice: Lattice
    axes: list[Indices]
    stride: int
    mass: Floats

    @property
    def size(self) -> float:
        return self.lattice.cell * self.stride

    @property
    def centres(self) -> list[Floats]:
        return self.lattice.centres(self.axes, self.stride)

    @property
    def coarse(self) -> bool:
        """Whether the blocks are so much wider than a range's error that they hide what the ranges tell."""
        return self.stride >= _COARSE

    @classmethod
    def search(cls, lattice: Lattice, evidence: Evidence) -> Belief:
        """The posterior if nothing is known beforehand."""
        nearest = evidence.ranges.argsort(kind="stable")[: 3 + len(evidence.ranges) // 10]  # Some may be wildly short.
        ranges = np.maximum(evidence.ranges[nearest, None], 0)
        error = evidence.model.moments(ranges[:, 0])[1][0] + np.sqrt(evidence.slack[nearest])
        reach = 1.1 * ranges + 4 * error[:, None]
        low, high = (evidence.anchors[nearest] - reach).min(axis=0), (evidence.anchors[nearest] + reach).max(axis=0)
        stride = lattice.first_stride(list(high - low))
        size, axes = lattice.cell * stride, []
        for k in range(len(low)):
            first, last = lattice.within(k, (np.array([low[k], high[k]]) // size).astype(np.int64), stride)[[0, -1]]
            axes.append(np.arange(first, last + 1))
        belief = _weigh(lattice, axes, stride, evidence, None, 0.0)[0]
        if belief.coarse and len(evidence.ranges) >= len(axes):
            belief = _weigh(lattice, *_scout(belief, evidence), evidence, None, 0.0)[0]
        return belief

    def updated(self, evidence: Evidence, variance: float, novelty: float, memory: float) -> Belief:
        """The posterior after a random move of this `variance` on each axis, and then `evidence`.

        Within a mode every range counts in full, since its change shows motion. Between modes it counts for `novelty`
        and the old odds for `memory`, or one lasting error would soon vote a mirror image in or out.
        """
        lattice, reach = self.lattice, _KERNEL_REACH * math.sqrt(variance)
        stride = max(lattice.first_stride([len(axis) * self.size + 2 * reach for axis in self.axes]), self.stride)
        blocks = math.ceil(reach / (lattice.cell * stride))
        axes = []
        for k, axis in enumerate(self.axes):
            near = min(blocks, FIRST_BLOCKS) if lattice.low[k] < lattice.high[k] else 0
            around = (axis * self.stride // stride)[:, None] + np.arange(-near, near + 1)
            axes.append(lattice.within(k, np.unique(around), stride))
        belief, prior = _weigh(lattice, axes, stride, evidence, self, variance)
        labels, count = ndimage.label(belief.mass > NEGLIGIBLE * belief.mass.max(), np.ones((3,) * len(axes)))
        if count > 1:
            before, after = (np.bincount(labels.ravel(), mass.ravel())[1:] for mass in (prior, belief.mass))
            odds = memory * np.log(before) + novelty * np.log(after / before)
            belief.mass *= np.r_[0, np.exp(odds - odds.max()) / after][labels]
            belief.mass /= belief.mass.sum()
        return belief

    def moved(self, axes: list[Indices], stride: int, variance: float) -> Floats:
        """This belief convolved with the speed kernel, on other blocks and up to a factor."""
        coarser, mass = max(stride, self.stride), self.mass
        spread = variance / (self.lattice.cell * coarser) ** 2
        # A sampled Gaussian narrower than a block would not spread at all; the discrete Gaussian does.
        narrow = ive(_OFFSETS, spread) if spread < 4 else None
        for old, new in zip(self.axes, axes, strict=True):
            gaps = np.abs((old * self.stride // coarser)[:, None] - new * stride // coarser)
            kernel = np.exp(-0.5 / spread * gaps * gaps) if narrow is None else narrow.take(gaps, mode="clip")
            mass = mass.reshape(len(old), -1).T @ (kernel + 1e-30)
        return mass.reshape([len(axis) for axis in axes])


def _weigh(
    lattice: Lattice, axes: list[Indices], stride: int, evidence: Evidence, old: Belief | None, variance: float
) -> tuple[Belief, Floats]:
    """The posterior on the finest blocks that stay within `MOST_BLOCKS`, and the prior on the same blocks."""
    while True:
        logs = evidence.log_likelihood(lattice.centres(axes, stride), lattice.cell * stride)
        prior = np.ones(logs.shape) if old is None else old.moved(axes, stride, variance)
        mass = prior * np.exp(np.maximum(logs - logs.max(), -400))
        kept = _occupied(mass > NEGLIGIBLE * mass.max())
        axes = [axis[places] for axis, places in zip(axes, kept, strict=True)]
        if stride > 1:
            halves = [
                lattice.within(k, (2 * axis[:, None] + [0, 1]).ravel(), stride // 2) for k, axis in enumerate(axes)
            ]
            if math.prod(map(len, halves)) <= MOST_BLOCKS:
                axes, stride = halves, stride // 2
                continue
        for k, places in enumerate(kept):
            mass, prior = mass.take(places, k), prior.take(places, k)
        return Belief(lattice, axes, stride, mass / mass.sum()), prior


def _scout(belief: Belief, evidence: Evidence) -> tuple[list[Indices], int]:
    """The axes and stride that hold the posterior, found by splitting a fair sample of the blocks down to cells.

    Far from beacons that stand close together, coarse blocks see a whole shell as likely, and only cells see where.
    """
    lattice, stride, size = belief.lattice, belief.stride, belief.mass.ndim
    blocks = np.stack(np.meshgrid(*belief.axes, indexing="ij")).reshape(size, -1)
    weights = belief.mass.ravel()
    logs = np.log(weights + 1e-300)
    corners = np.indices([1 + (low < high) for low, high in zip(lattice.low, lattice.high, strict=True)])
    corners = corners.reshape(size, 1, -1)
    while True:
        marks = (np.arange(_SCOUTS) + 0.5) / _SCOUTS * weights.sum()
        chosen, counts = np.unique(weights.cumsum().searchsorted(marks), return_counts=True)
        if stride == 1:
            break
        stride //= 2
        blocks = (2 * blocks[:, chosen, None] + corners).reshape(size, -1)
        carried = (np.log(counts) - logs[chosen]).repeat(corners.shape[2])
        logs = evidence.at(lattice.centres(list(blocks), stride), lattice.cell * stride)
        weights = np.exp(carried + logs - (carried + logs).max())
    while True:
        around = (np.unique(axis[:, None] // stride + [-1, 0, 1]) for axis in blocks[:, chosen])
        axes = [lattice.within(k, axis, stride) for k, axis in enumerate(around)]
        if math.prod(map(len, axes)) <= MOST_BLOCKS:
            return axes, stride
        stride *= 2


def _occupied(likely: Mask) -> list[Indices]:
    """On each axis, the places that hold a likely block, and their neighbours, which keep modes apart."""
    kept = []
    for k in range(likely.ndim):
        some: Mask = np.asarray(likely.any(axis=tuple(other for other in range(likely.ndim) if other != k)))
        near = some.copy()
        near[1:] |= some[:-1]
        near[:-1] |= some[1:]
        kept.append(near.nonzero()[0])
    return kept
