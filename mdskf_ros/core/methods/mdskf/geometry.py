"""What the layout of the links cannot tell: mirror images, and the error that lasts however long one averages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.methods.mdskf.anchoring import Anchoring, Trilateration, to_image
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stacks import diagonal, dot, inverse, outer, outer_totals
from mdskf_ros.core.roster import Roster

RECHECK_AFTER, RECHECK_DIRECT_AFTER = 1.5, 5.0  # s, while the links stay the same.
WIDEST_FLOOR = 1.5  # m, or three times the noise: beyond this the motion model knows better than the geometry.
ROUNDNESS = 0.05  # The share of the floor's size that is added in every direction.


@dataclass(frozen=True)
class Doubts:
    """For each node: the two flags, and the covariance (d, d, n) to add to the filter's."""

    ambiguous: Mask
    height_ambiguous: Mask
    floor: Floats


class Geometry:
    def __init__(self, filter: Filter, roster: Roster) -> None:
        self._filter, self._roster = filter, roster
        self.forget()

    def forget(self) -> None:
        """The slots or their positions have changed, so the next review starts afresh."""
        self._arrows: Indices | None = None
        self._checked = -np.inf

    def review(self, placed: Mask, config: TrackerConfig) -> None:
        filter, beacons = self._filter, self._filter.state.beacon_count
        points = filter.state.points()
        rows, arrows = self._recent(placed, config)
        if self._is_due(arrows):
            deviation = float(filter.errors.deviations(filter.noise.mean_distance))
            self.anchoring: Anchoring = Trilateration(points, arrows, deviation, filter.knowledge).anchoring(beacons)
            self._arrows, self._checked = arrows, filter.time
        anchoring = self.anchoring
        jumps = to_image(anchoring.mirrors, points)
        floor = 0.5 * outer(jumps, jumps)
        if not filter.noise.pinned:
            floor += self._lasting_error(points, arrows, filter.errors.floor().take(rows))
        self.doubts = Doubts(~anchoring.anchored[beacons:], ~anchoring.upright[beacons:], floor[..., beacons:])

    def _is_due(self, arrows: Indices) -> bool:
        if self._arrows is None or not np.array_equal(arrows, self._arrows):
            return True
        return self._filter.time - self._checked > (RECHECK_DIRECT_AFTER if self.anchoring.direct else RECHECK_AFTER)

    def _recent(self, placed: Mask, config: TrackerConfig) -> tuple[Indices, Indices]:
        """The rows that each slot had in use when it was last ranged, and arrows (2, k) to it from the other ends."""
        roster = self._roster
        window = np.minimum(np.maximum(3 * self._filter.errors.gaps, config.coast_after), config.lost_after)
        recent = roster.pair_time + window >= roster.last_ranged.take(roster.pairs)
        recent &= placed.take(roster.pairs).all(axis=0)
        to_first, to_second = np.flatnonzero(recent[0]), np.flatnonzero(recent[1])
        arrows = np.hstack((roster.pairs.take(to_first, axis=1)[::-1], roster.pairs.take(to_second, axis=1)))
        return np.concatenate((to_first, to_second)), arrows

    def _lasting_error(self, points: Floats, arrows: Indices, variances: Floats) -> Floats:
        filter = self._filter
        between = points.take(arrows[0], axis=1) - points.take(arrows[1], axis=1)
        information = outer_totals(
            arrows[1], between, 1 / (variances * (dot(between, between) + 1e-12)), points.shape[1]
        )
        diagonal(information)[:] += max(WIDEST_FLOOR, 3 * filter.noise.typical) ** -2
        information[-1, -1, filter.knowledge.fixed_height] += 1e8
        floor = inverse(information)
        diagonal(floor)[:2] += ROUNDNESS * (floor[0, 0] + floor[1, 1])
        return floor
