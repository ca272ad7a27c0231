"""One robot's pose in the map, from its odometry and its antenna's tracked position."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.odometry.filter import ANTENNA, ROTOR, Belief, pair
from mdskf_ros.core.odometry.path import Odometry, Path, Waypoint, check_position

DEFAULT_DRIFT = 0.03

# Standard deviations at which a heading is first trusted, and at which a heading or a position is given up.
_HEADING_FOUND, _HEADING_LOST, _POSITION_LOST = math.radians(5), math.radians(30), 2.0
# Seconds: the least between two positions that are used, and how late one may come.
_FIX_INTERVAL, _MAX_LATENESS = 0.04, 1.0
# Seconds. The first positions after an outage are a tracker's worst, and would count the most, so they are left out.
_OUTAGE, _SETTLING = 1.0, 0.2
# A position beyond the gate is ignored. If all are for _PATIENCE seconds, the robot is where the tracker says.
_GATE, _PATIENCE = 16.0, 1.0
# Metres. A robot that turns up this far from where it should be was carried, and may face any way.
_CARRIED = 1.0
# What slipping wheels add to the heading's standard deviation, each time that they are overruled.
_SLIP = math.radians(5)
_UNPLACED = 1e4 * np.eye(2)


@dataclass(frozen=True)
class RobotPose:
    """The robot's base in the map, and the motion of the plane that takes odometry coordinates to the map's.

    `covariance` is of (x, y, yaw).
    """

    time: float
    position: tuple[float, float]
    yaw: float
    covariance: Floats
    odom_origin: tuple[float, float]
    odom_yaw: float


class _Fix(NamedTuple):
    time: float
    antenna: complex
    covariance: Floats


class OdometryFusion:
    """Takes odometry and positions in any interleaving. `antenna_offset` is (x, y[, z]) in the robot's base frame.

    `drift` is the odometry's relative error. `relocations` counts the times that ranges overruled the odometry,
    and `relocated` is the last of them.
    """

    def __init__(self, antenna_offset: Sequence[float] = (0.0, 0.0), drift: float = DEFAULT_DRIFT) -> None:
        self.drift = drift
        self.relocations, self.relocated = 0, -math.inf
        self._path = Path(antenna_offset)
        self._fixes: deque[_Fix] = deque(maxlen=100)
        self._last_fix, self._last_gap, self._settled = -math.inf, math.inf, -math.inf
        self._belief: Belief | None = None
        self._placed = False
        self._has_heading = False
        self._has_scale = False
        self._given: tuple[complex, float, Floats] | None = None
        self._doubted: tuple[_Fix, Waypoint] | None = None

    @property
    def newest(self) -> Waypoint | None:
        """The last odometry taken."""
        return self._path.waypoints[-1] if self._path.waypoints else None

    def add_position(self, time: float, position: Sequence[float], covariance: Floats) -> None:
        """Take the antenna's position from a tracker's estimate. Give only those that are tracked and just ranged."""
        gap = time - self._last_fix
        if gap < _FIX_INTERVAL:
            return
        if gap > max(_OUTAGE, 5 * self._last_gap):
            self._settled = time + _SETTLING
        self._last_fix, self._last_gap = time, gap
        if time >= self._settled:
            plane = np.asarray(covariance)[:2, :2] + 1e-8 * np.eye(2)
            self._fixes.append(_Fix(time, complex(position[0], position[1]), plane))
            self._catch_up()

    def add_odometry(self, odometry: Odometry) -> bool:
        """Take a pose in the odometry frame. Returns False for one that is no newer than the last, and ignores it."""
        new, last = self._path.locate(odometry), self.newest
        if last is not None and new.time <= last.time:
            return False
        if last is not None and self._path.jumps_to(new):
            self._restart_path(last, new)
        self._path.waypoints.append(new)
        if self._given is not None:
            self._take_given_pose(new, *self._given)
        self._catch_up()
        return True

    def set_pose(self, position: Sequence[float], yaw: float, covariance: Floats) -> None:
        """Say where the base is, with the covariance of (x, y, yaw). The position counts only until ranges give one."""
        check_position(position)
        self._given = complex(position[0], position[1]), yaw, covariance
        if self.newest is not None:
            self._take_given_pose(self.newest, *self._given)

    def pose(self) -> RobotPose | None:
        """The pose at the newest odometry, or None while the heading or the position is unknown."""
        now = self.newest
        if self._belief is None or now is None or not self._has_heading:
            return None
        belief = self._belief.moved(now)
        turn = belief.rotor / abs(belief.rotor)
        lever = turn * (now.antenna - now.base)
        jacobian = np.eye(3, 4)
        jacobian[:, ROTOR] = np.outer([lever.imag, -lever.real, 1], pair(1j * turn / abs(belief.rotor)))
        covariance = jacobian @ belief.covariance[:4, :4] @ jacobian.T
        if max(covariance[0, 0], covariance[1, 1]) > _POSITION_LOST**2 or covariance[2, 2] > _HEADING_LOST**2:
            return None
        base = belief.antenna - lever
        origin, odom_yaw = base - turn * now.base, cmath.phase(turn)
        yaw = math.remainder(odom_yaw + now.yaw, math.tau)
        return RobotPose(now.time, (base.real, base.imag), yaw, covariance, (origin.real, origin.imag), odom_yaw)

    def _catch_up(self) -> None:
        """Use the positions that odometry has reached, and move on through time for which none can come any more."""
        if (now := self.newest) is None:
            return
        while self._fixes and self._fixes[0].time <= now.time:
            fix = self._fixes.popleft()
            if fix.time >= self._path.waypoints[0].time:
                self._take_fix(fix)
        horizon = now.time - _MAX_LATENESS
        if self._belief is not None and self._belief.at.time < horizon - 0.1:
            self._belief = self._belief.moved(self._path.at(horizon))
        self._path.forget_before(horizon)

    def _take_fix(self, fix: _Fix) -> None:
        at = self._path.at(fix.time)
        before = self._belief or Belief.start(at, fix.antenna, _UNPLACED, self.drift)
        before = replace(before, drift=self.drift).moved(at)
        if not self._placed:
            before, self._placed = before.replaced(ANTENNA, fix.antenna, _UNPLACED), True
        belief, distance = before.corrected(fix.antenna, fix.covariance)
        if distance < _GATE:
            self._doubted = None
        elif self._doubted is None or fix.time - self._doubted[0].time < _PATIENCE:
            belief, self._doubted = before, self._doubted or (fix, at)
        else:
            belief = self._relocated(before, fix, *self._doubted)
        if belief.heading_variance > _HEADING_LOST**2:
            self._has_heading = self._has_scale = False
        elif not self._has_scale and belief.heading_variance < _HEADING_FOUND**2 and 0.7 < abs(belief.rotor) < 1.4:
            belief, self._has_heading, self._has_scale = belief.with_true_scale(), True, True
        self._belief = belief

    def _relocated(self, belief: Belief, fix: _Fix, first_doubted: _Fix, then: Waypoint) -> Belief:
        self.relocations, self.relocated, self._doubted = self.relocations + 1, fix.time, None
        moved, counted = abs(fix.antenna - first_doubted.antenna), abs(belief.at.antenna - then.antenna)
        if self._has_scale and counted > 1.5 * moved:
            # The wheels spin while the robot is stuck, which no heading would explain.
            return belief.replaced(ANTENNA, fix.antenna, _UNPLACED).widened(_SLIP).corrected(*fix[1:])[0]
        self._has_scale = False
        fresh = Belief.start(belief.at, fix.antenna, _UNPLACED, self.drift)
        self._has_heading &= abs(fix.antenna - belief.antenna) < _CARRIED + 3 * _radius(belief, fix)
        if self._has_heading:
            # A push or a wrong heading: keep the robot driving, and let its motion decide.
            fresh = fresh.replaced(ROTOR, belief.rotor / abs(belief.rotor), (_HEADING_LOST * 0.8) ** 2 * np.eye(2))
        return fresh.corrected(fix.antenna, fix.covariance)[0]

    def _take_given_pose(self, now: Waypoint, base: complex, yaw: float, covariance: Floats) -> None:
        rotor = cmath.rect(1, yaw - now.yaw)
        if self._belief is None or not self._placed or now.time - self._last_fix > 5 * _MAX_LATENESS:
            antenna = base + rotor * (now.antenna - now.base)
            self._belief, self._placed = Belief.start(now, antenna, covariance[:2, :2], self.drift), False
        # The same variance along the rotor as across it lets motion overturn a heading that is far out.
        variance = min(max(covariance[2, 2], math.radians(1) ** 2), (_HEADING_LOST * 0.8) ** 2)
        self._belief = self._belief.moved(now).replaced(ROTOR, rotor, variance * np.eye(2))
        self._has_heading, self._has_scale, self._given = True, False, None

    def _restart_path(self, last: Waypoint, new: Waypoint) -> None:
        """Carry the pose over to the odometry's new frame."""
        if self._belief is not None:
            self._belief = self._belief.moved(last).in_turned_frame(new)
        self._path.waypoints.clear()


def _radius(belief: Belief, fix: _Fix) -> float:
    return math.sqrt(np.trace(belief.covariance[ANTENNA, ANTENNA] + fix.covariance) / 2)
