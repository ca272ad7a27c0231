"""A robot's recent path in its odometry frame. Points of the plane are complex numbers."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_COORDINATE

# A step beyond (allowance + rate × seconds) is the odometry being reset, not the robot moving.
_JUMP_METRES, _FASTEST = 0.3, 20.0
_JUMP_RADIANS, _FASTEST_TURN = 0.3, 10.0
# So is a step to the very origin from further off than this, however long it took: a restarted driver counts from 0.
_AT_ORIGIN, _OFF_ORIGIN = 0.02, 0.3


@dataclass(frozen=True)
class Odometry:
    """The pose of the robot's base in the odometry frame: (x, y, z) and a quaternion (x, y, z, w)."""

    time: float
    position: Sequence[float]
    orientation: Sequence[float]


class Waypoint(NamedTuple):
    """`yaw` is unwrapped. `lift` is the antenna's height above the base."""

    time: float
    base: complex
    antenna: complex
    yaw: float
    base_z: float
    lift: float


def check_position(position: Sequence[float]) -> None:
    if not all(abs(value) <= MAX_COORDINATE for value in position):
        raise InputError(f"position {tuple(position)} is not within ±{MAX_COORDINATE:g} m")


def unit_quaternion(orientation: Sequence[float]) -> tuple[float, ...]:
    norm = math.hypot(*orientation)
    if not 0.5 < norm < 2:
        raise InputError(f"orientation {tuple(orientation)} is not a unit quaternion")
    return tuple(part / norm for part in orientation)


def yaw_of(orientation: Sequence[float]) -> float:
    x, y, z, w = unit_quaternion(orientation)
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


class Path:
    def __init__(self, antenna_offset: Sequence[float]) -> None:
        self._offset = (*antenna_offset, 0.0)[:3]
        self.waypoints: list[Waypoint] = []

    def locate(self, odometry: Odometry) -> Waypoint:
        """The waypoint that `odometry` would add."""
        check_position(odometry.position)
        east, north, up = _rotate(unit_quaternion(odometry.orientation), self._offset)
        yaw = yaw_of(odometry.orientation)
        if self.waypoints:
            yaw = self.waypoints[-1].yaw + math.remainder(yaw - self.waypoints[-1].yaw, math.tau)
        base = complex(odometry.position[0], odometry.position[1])
        return Waypoint(odometry.time, base, base + complex(east, north), yaw, odometry.position[2], up)

    def jumps_to(self, new: Waypoint) -> bool:
        last = self.waypoints[-1]
        seconds = new.time - last.time
        if _from_origin(new) < _AT_ORIGIN and _from_origin(last) > _OFF_ORIGIN:
            return True
        too_far = abs(new.base - last.base) > _JUMP_METRES + _FASTEST * seconds
        return too_far or abs(new.yaw - last.yaw) > _JUMP_RADIANS + _FASTEST_TURN * seconds

    def at(self, time: float) -> Waypoint:
        """The path at `time`, held at its ends."""
        place = bisect_left(self.waypoints, (time,))
        if place in (0, len(self.waypoints)):
            return self.waypoints[min(place, len(self.waypoints) - 1)]
        before, after = self.waypoints[place - 1 : place + 1]
        share = (time - before.time) / (after.time - before.time)
        return Waypoint._make(old + share * (new - old) for old, new in zip(before, after, strict=True))

    def forget_before(self, time: float) -> None:
        del self.waypoints[: max(bisect_left(self.waypoints, (time,)) - 1, 0)]


def _from_origin(waypoint: Waypoint) -> float:
    return abs(waypoint.base) + abs(math.remainder(waypoint.yaw, math.tau))


def _rotate(quaternion: Sequence[float], vector: Sequence[float]) -> tuple[float, float, float]:
    (x, y, z, w), (a, b, c) = quaternion, vector
    u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u
