"""Which nodes the links tie to the beacons with no mirror image left over."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask

_LEVEL = 0.95  # The least z of a level plane's normal.


@dataclass(frozen=True)
class Planes:
    """The best plane (in 2D, line) through each of m sets of points, and whether ranges can tell its sides apart."""

    centres: Floats
    normals: Floats
    thick: Mask
    level: Mask

    @classmethod
    def through(cls, members: Mask, points: Floats, tolerance: Floats | float) -> Planes:
        """`members` (m, n) picks each set from `points` (n, d). One thinner than its `tolerance` is flat."""
        dimensions = points.shape[1]
        weights = members.astype(float)
        counts = weights.sum(axis=1)
        sums = weights @ points
        centres = sums / np.maximum(counts, 1)[:, None]
        squares = weights @ (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)
        spreads, axes = np.linalg.eigh(
            squares.reshape(-1, dimensions, dimensions) - sums[:, :, None] * centres[:, None]
        )
        normals = axes[:, :, 0]
        thick = (counts > dimensions) & (spreads[:, 0] > tolerance**2)
        level = (dimensions == 3) & ~thick & (counts >= 3) & (spreads[:, 1] > tolerance**2)
        return cls(centres, normals, thick, level & (np.abs(normals[:, -1]) > _LEVEL))

    @property
    def fix_x_and_y(self) -> Mask:
        return self.thick | self.level


def anchoring(linked: Mask, points: Floats, beacons: int, tolerances: Floats) -> tuple[Mask, Planes]:
    """Which points have a unique x and y, and for each point the plane that could mirror it.

    The first `beacons` points are known. The test is trilateration, so it errs towards calling a node ambiguous.
    """
    is_beacon = np.arange(len(points)) < beacons
    typical = float(tolerances[beacons:].mean())
    site = Planes.through(is_beacon[None], points, typical)
    anchored = is_beacon
    if site.fix_x_and_y[0]:
        anchored = _trilaterate(is_beacon, linked, points, tolerances)
    if site.fix_x_and_y[0] and not anchored.all():
        # Where no node hears enough beacons, a rigid body of nodes can still hold enough of them.
        body = _trilaterate(_clique(linked, ~anchored, points.shape[1] + 1), linked, points, tolerances)
        if Planes.through((body & is_beacon)[None], points, typical).fix_x_and_y[0]:
            anchored = _trilaterate(anchored | body, linked, points, tolerances)
    # Level beacons mirror the whole network, however thick a node's own neighbours are.
    mirrors = np.broadcast_to(is_beacon, linked.shape) if site.level[0] else linked & anchored
    return anchored, Planes.through(mirrors, points, typical if site.level[0] else tolerances)


def _trilaterate(known: Mask, linked: Mask, points: Floats, tolerances: Floats) -> Mask:
    known = known.copy()
    while len(rest := np.flatnonzero(~known)):
        fixed = Planes.through(linked[rest] & known, points, tolerances[rest]).fix_x_and_y
        if not fixed.any():
            break
        known[rest[fixed]] = True
    return known


def _clique(linked: Mask, candidates: Mask, size: int) -> Mask:
    """Up to `size` candidates that are all linked to each other, the best-linked first."""
    chosen = np.zeros(len(linked), bool)
    degrees = linked.sum(axis=1)
    for _ in range(size):
        if candidates.any():
            best = np.where(candidates, degrees, -1).argmax()
            chosen[best] = True
            candidates = candidates & linked[best]
    return chosen
