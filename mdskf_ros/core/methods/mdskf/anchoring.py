"""Which nodes the links tie to the beacons with no mirror image left over.

The test is trilateration, so it errs towards calling a node ambiguous.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.knowledge import Knowledge
from mdskf_ros.core.methods.mdskf.stacks import diagonal, dot, inverse, outer, totals

# Points are off their plane if they spread from it by this share of their extent, within these many range errors.
THICK_SHARE, THIN_DEVIATIONS, THICK_DEVIATIONS = 0.15, 1.0, 4.0
LEVEL = 0.9  # The least squared z of a level plane's normal.
MOST_BODIES = 3


class Planes:
    """The best plane (in 2D, line) through each of n sets of points p, from sums (d + 1, d + 1, n) of (p, 1)(p, 1)ᵀ."""

    def __init__(self, sums: Floats, deviation: float) -> None:
        self.counts = sums[-1, -1]
        self.centres = sums[-1, :-1] / np.maximum(self.counts, 1)
        scatter = sums[:-1, :-1] - outer(self.centres, sums[-1, :-1])
        extent = np.maximum(np.trace(scatter), 0.0)
        self._least = np.clip(
            THICK_SHARE**2 * extent, (THIN_DEVIATIONS * deviation) ** 2, (THICK_DEVIATIONS * deviation) ** 2
        )
        diagonal(scatter)[:] += 1e-9 * extent + 1e-6
        self._scatter, self._inverse, self._extent = scatter, inverse(scatter), extent
        self._thinness = np.trace(self._inverse)
        self.thick: Mask = self._thinness * self._least < 1

    @property
    def wide(self) -> Mask:
        """The points span a line in 2D, or a plane in 3D, so that only one mirror image is left."""
        if len(self.centres) == 2:
            return self._extent > self._least
        second = 0.5 * (self._extent**2 - (self._scatter**2).sum(axis=(0, 1))) / (self._extent + 1e-12)
        return second > self._least

    @property
    def level(self) -> Mask:
        return (len(self.centres) == 3) & self.wide & (self._inverse[-1, -1] > LEVEL * self._thinness)

    @property
    def spread_on_floor(self) -> Mask:
        return np.trace(inverse(self._scatter[:2, :2])) * self._least < 1

    @property
    def mirrors(self) -> Floats:
        """The unit normals and the centres (2, d, n)."""
        normals = np.take_along_axis(self._inverse, diagonal(self._inverse).argmax(axis=0)[None, None], 0)[0]
        return np.array([normals / np.sqrt(dot(normals, normals)), self.centres])


def to_image(mirrors: Floats, points: Floats) -> Floats:
    """The vectors from `points` (d, n) to their images in `mirrors`."""
    normals, centres = mirrors
    return -2 * normals * dot(normals, points - centres)


@dataclass(frozen=True)
class Anchoring:
    """For each slot: whether x and y are unique, and whether z is. Where one other solution is left, `mirrors`
    (2, d, slots) holds the plane between the two. `direct` says that every node was fixed by beacons alone."""

    anchored: Mask
    upright: Mask
    mirrors: Floats
    direct: bool


class Trilateration:
    """`arrows` (2, k) lead from a slot to one that has lately had a range to it."""

    def __init__(self, points: Floats, arrows: Indices, deviation: float, knowledge: Knowledge) -> None:
        self._points, self._arrows, self._deviation, self._knowledge = points, arrows, deviation, knowledge
        self._lifted = np.vstack((points, np.ones(points.shape[1])))
        self._rounds = 0

    def anchoring(self, beacon_count: int) -> Anchoring:
        d, size = self._points.shape
        beacons = np.arange(size) < beacon_count
        anchored = self._close(beacons, self._fixes_floor)
        direct = self._rounds <= 1 and bool(anchored.all())
        mirrors = np.zeros((2, d, size))
        if len(loose := np.flatnonzero(~anchored)):
            near = Planes(self._sums(np.ones(size, bool), ~anchored)[..., loose], self._deviation)
            mirrors[..., loose] = near.mirrors * (near.wide & ~near.thick)
        if d == 2:
            return Anchoring(anchored, np.ones(size, bool), mirrors, direct)
        upright = self._close(beacons, self._fixes_all) if anchored[beacon_count:].any() else beacons
        if len(open_slots := np.flatnonzero(anchored & ~upright)):
            near = Planes(self._sums(upright, ~upright)[..., open_slots], self._deviation)
            mirrors[..., open_slots] = np.where(near.level, near.mirrors, self._through(beacons).mirrors)
        return Anchoring(anchored, upright | ~anchored, mirrors, False)

    def _fixes_floor(self, planes: Planes, slots: Indices) -> Mask:
        fixed = planes.thick | (planes.wide & self._knowledge.hinted[slots])
        if len(self._points) == 2:
            return fixed
        return fixed | planes.level | (planes.spread_on_floor & self._knowledge.fixed_height[slots])

    def _fixes_all(self, planes: Planes, slots: Indices) -> Mask:
        knowledge, points = self._knowledge, self._points[:, slots]
        low, high = knowledge.limits[:, slots]
        image = points[2] + to_image(planes.mirrors, points)[2]
        settled = (image < low) | (image > high) | ~np.isnan(knowledge.hints[2, slots])
        return planes.thick | (planes.wide & settled) | knowledge.fixed_height[slots]

    def _close(self, known: Mask, fixes: Callable[[Planes, Indices], Mask]) -> Mask:
        """Where no node hears enough known points, a rigid body of nodes can still hold enough of them."""
        beacons, known = known, self._spread(known, fixes)
        untried = ~known
        for _ in range(MOST_BODIES):
            if not untried.any() or np.count_nonzero(beacons) < 2:
                break
            seed = self._clique(untried)
            body = self._spread(seed, lambda planes, _: planes.thick | planes.level)
            untried &= ~body
            holding = np.flatnonzero(body & ~known)
            if np.count_nonzero(seed) > 2 and self._holds(body & known, holding, fixes):
                known = self._spread(known | body, fixes)
                untried &= ~known
        return known

    def _holds(self, shared: Mask, members: Indices, fixes: Callable[[Planes, Indices], Mask]) -> bool:
        planes = self._through(shared, len(members))
        return bool((planes.wide & fixes(planes, members)).any())

    def _through(self, members: Mask, copies: int = 1) -> Planes:
        lifted = self._lifted[:, members]
        return Planes(np.repeat((lifted @ lifted.T)[:, :, None], copies, axis=2), self._deviation)

    def _spread(self, known: Mask, fixes: Callable[[Planes, Indices], Mask]) -> Mask:
        known, new, sums = known.copy(), known, 0.0
        while not known.all():
            self._rounds += 1
            added = self._sums(new, ~known)
            sums = sums + added
            slots = np.flatnonzero(added[-1, -1])
            new = np.zeros(len(known), bool)
            new[slots] = fixes(Planes(np.take(sums, slots, axis=2), self._deviation), slots)
            if not new.any():
                break
            known |= new
        return known

    def _sums(self, sources: Mask, targets: Mask) -> Floats:
        starts, ends = self._arrows[:, sources[self._arrows[0]] & targets[self._arrows[1]]]
        lifted = self._lifted.take(starts, axis=1)
        return totals(ends, outer(lifted, lifted), len(targets))

    def _clique(self, candidates: Mask) -> Mask:
        """Up to d + 1 slots that are all linked to each other: the best-linked candidate, then far-flung ones."""
        starts, ends = self._arrows
        degrees = np.bincount(ends, minlength=len(candidates))
        chosen = [int(np.where(candidates, degrees, -1).argmax())]
        common, offsets = np.ones(len(candidates), bool), self._points - self._points[:, chosen]
        for _ in range(len(self._points)):
            common &= np.bincount(starts[ends == chosen[-1]], minlength=len(common)) > 0
            if not common.any():
                break
            chosen.append(int(np.where(common, degrees**2 * np.sqrt(dot(offsets, offsets)), -1).argmax()))
            axis = offsets[:, chosen[-1:]]
            offsets = offsets - axis * dot(axis, offsets) / (dot(axis, axis) + 1e-12)
        return np.isin(np.arange(len(candidates)), chosen)
