"""What the layout of the links cannot tell: mirror images, and the error that lasts however long one averages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.anchoring import Anchoring, Trilateration, to_image
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stacks import apply, diagonal, dot, inverse, outer, outer_totals
from mdskf_ros.core.methods.mdskf.state import OFFSET, STRETCH
from mdskf_ros.core.roster import Roster

RECHECK_AFTER, RECHECK_DIRECT_AFTER = 1.5, 5.0  # s, while the links stay the same.
WATCH_UP_TO = 2000  # Rows. A larger network waits for its next review.
MISFIT, MOST_OFF = 6.0, 0.5  # Deviations, and a share of a node's links.
WIDEST_FLOOR = 1.5  # m, or three times the noise: beyond this the motion model knows better than the geometry.
BIAS_SHARE, MOST_BIAS = 0.22, 0.4  # Radios with a large bias (m) differ in it from link to link.
NEIGHBOUR_SHARE = 1.0
LOOSE_MIRROR_SHARE = 0.17  # Just enough for the 95% ellipse to reach an image that the track speaks against.
DOUBT_IS_AMBIGUITY = 0.1  # m²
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
        self._lasting: Floats | None = None
        self._checked = -np.inf

    def review(self, placed: Mask, doubted: Floats, config: TrackerConfig) -> None:
        """`doubted` is each node's variance from a fault of the beacons that cannot be singled out."""
        filter, beacons = self._filter, self._filter.state.beacon_count
        points = filter.state.points()
        rows, arrows = self._recent(placed, config)
        sound = self._sound(rows, arrows)
        if self._is_due(sound):
            deviation = float(filter.errors.deviations(filter.noise.mean_distance))
            self.anchoring: Anchoring = Trilateration(points, sound, deviation, filter.knowledge).anchoring(beacons)
            self._arrows, self._checked = sound, filter.time
        anchoring, self.arrows = self.anchoring, arrows
        self._watch(rows, arrows, config)
        jumps = to_image(anchoring.mirrors, points)
        floor = outer(jumps, jumps * np.where(anchoring.anchored, 0.5, LOOSE_MIRROR_SHARE))
        if not filter.noise.pinned:
            floor += self._lasting_error(points, arrows, filter.errors.floor().take(rows))
        diagonal(floor)[:2, beacons:] += doubted
        self.doubts = Doubts(
            ~anchoring.anchored[beacons:] | (doubted > DOUBT_IS_AMBIGUITY),
            ~anchoring.upright[beacons:],
            floor[..., beacons:],
        )

    def is_outdated_by(self, links: Links) -> bool:
        """Whether these links bring a node back from silence, or give an ambiguous one a link that it lacked."""
        return self._watched is not None and bool(self._watched.take(links.rows, mode="clip").any())

    def _watch(self, rows: Indices, arrows: Indices, config: TrackerConfig) -> None:
        roster, loose = self._roster, ~self.anchoring.anchored
        silent = roster.last_ranged < self._filter.time - config.coast_after
        silent[: roster.beacon_count] = False
        self._watched: Mask | None = None
        self.settled = np.count_nonzero(loose | silent) <= len(loose) // 100
        if len(roster.pair_time) <= WATCH_UP_TO and (loose | silent).any():
            lacking = loose.take(roster.pairs).any(axis=0) & ~self._filter.errors.muted
            lacking[rows[loose.take(arrows[1])]] = False
            self._watched = np.append(lacking | silent.take(roster.pairs).any(axis=0), True)  # The last is any new row.

    def _sound(self, rows: Indices, arrows: Indices) -> Indices:
        """The arrows that vouch for a position: none if most misfit.

        A node that is already anchored keeps those that walls could explain, unless one stays far too short.
        """
        errors = self._filter.errors
        if not errors.any_off(MISFIT):
            return arrows
        sizes, lasting = (np.array([errors.residuals, errors.lasting]) / errors.deviations(errors.distances))[:, rows]
        off, size = np.abs(sizes) > MISFIT, len(self._roster.ids)
        right = np.bincount(arrows[1], off, size) <= MOST_OFF * np.bincount(arrows[1], minlength=size)
        blocked = np.bincount(arrows[1], np.maximum(sizes, 2 * lasting) < -MISFIT, size) == 0
        if self._arrows is not None:
            blocked &= self.anchoring.anchored
        return arrows[:, right.take(arrows[1]) & (~off | blocked.take(arrows[1]))]

    def _is_due(self, arrows: Indices) -> bool:
        if self._arrows is None or not np.array_equal(arrows, self._arrows):
            return True
        return self._filter.time - self._checked > (RECHECK_DIRECT_AFTER if self.anchoring.direct else RECHECK_AFTER)

    def _recent(self, placed: Mask, config: TrackerConfig) -> tuple[Indices, Indices]:
        """The rows that each slot had in use when it was last ranged, and arrows (2, k) to it from the other ends."""
        roster = self._roster
        window = np.minimum(np.maximum(3 * self._filter.errors.gaps, config.coast_after), config.lost_after)
        recent = roster.pair_time + window >= roster.last_ranged.take(roster.pairs)
        recent &= placed.take(roster.pairs).all(axis=0) & ~self._filter.errors.muted
        to_first, to_second = np.flatnonzero(recent[0]), np.flatnonzero(recent[1])
        arrows = np.hstack((roster.pairs.take(to_first, axis=1)[::-1], roster.pairs.take(to_second, axis=1)))
        return np.concatenate((to_first, to_second)), arrows

    def _lasting_error(self, points: Floats, arrows: Indices, variances: Floats) -> Floats:
        """The error of a fit to the links' lasting errors, and to neighbours that had theirs at the last review."""
        filter = self._filter
        between = points.take(arrows[0], axis=1) - points.take(arrows[1], axis=1)
        bias = filter.state.vector[OFFSET] + filter.state.vector[STRETCH] * filter.noise.mean_distance
        variances = variances + (BIAS_SHARE * min(abs(bias), MOST_BIAS)) ** 2
        variances *= dot(between, between) + 1e-12
        if self._lasting is not None:
            variances += NEIGHBOUR_SHARE * dot(between, apply(self._lasting.take(arrows[0], axis=2), between))
        information = outer_totals(arrows[1], between, 1 / variances, points.shape[1])
        diagonal(information)[:] += max(WIDEST_FLOOR, 3 * filter.noise.typical) ** -2
        information[-1, -1, filter.knowledge.fixed_height] += 1e8
        floor = self._lasting = inverse(information)
        floor[..., : filter.state.beacon_count] = 0.0
        diagonal(floor)[:2] += ROUNDNESS * (floor[0, 0] + floor[1, 1])
        return floor
