"""What a scenario holds. docs/simulator.md describes each value."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from mdskf_ros.core.limits import MAX_NODES

Point = tuple[float, ...]


def _number(default: float | None, low: float, high: float, kind: type = float) -> Any:
    return field(default=default, metadata={"kind": kind, "limits": (low, high)})


def _choice(*choices: str) -> Any:
    return field(default=choices[0], metadata={"kind": str, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Group:
    """Nodes that move alike."""

    count: int = _number(1, 0, MAX_NODES, int)
    motion: str = _choice("wander", "route", "outward", "still")
    speed: float = _number(1.0, 0, 100)
    acceleration: float = _number(1.0, 0.001, 100)
    pause: float = _number(2.0, 0, 1e6)
    roam: float | None = _number(None, 0.1, 1e6)
    height: Point = (0.0, 0.0)
    route: tuple[Point, ...] = ()
    antenna_offset: Point = (0.0, 0.0)
    odometry_drift: float | None = _number(None, 0, 0.5)


@dataclass(frozen=True, kw_only=True)
class Radio:
    """What the radios do to a distance."""

    noise: float = _number(0.05, 0, 1e3)
    noise_growth: float = _number(0.0, 0, 10)
    offset: float = _number(0.0, -1e3, 1e3)
    scale: float = _number(1.0, 0.1, 10)
    delay: float = _number(0.0, -1e3, 1e3)
    delay_spread: float = _number(0.0, 0, 1e3)
    max_range: float | None = _number(None, 0.001, 1e6)
    loss: float = _number(0.0, 0, 1)
    blocked_share: float = _number(0.0, 0, 1)
    blocked_time: float = _number(4.0, 0.001, 1e9)
    blocked_excess: float = _number(1.0, 0, 1e3)
    wall_excess: float = _number(0.2, 0, 1e3)
    power: float | None = _number(None, -200, 100)
    path_loss_exponent: float = _number(2.0, 0, 10)
    attenuation: float = _number(5.0, 0, 100)
    fading: float = _number(2.0, 0, 100)
    sensitivity: float = _number(-200.0, -200, 100)


@dataclass(frozen=True, kw_only=True)
class Outage:
    """No ranges for `length` seconds from `start`, and again `every` so many seconds."""

    start: float = _number(0.0, 0, 1e9)
    length: float = _number(0.0, 0, 1e9)
    every: float | None = _number(None, 0.001, 1e9)

    def covers(self, times: Any) -> Any:
        since = times - self.start
        return (since >= 0) & ((since if self.every is None else since % self.every) < self.length)


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """`source` is the whole of it as plain YAML values, which load to the same scenario again."""

    seed: int = _number(0, 0, 2**53, int)
    rate: float = _number(10.0, 0.001, 1e4)
    duration: float = _number(60.0, 0.001, 1e8)
    area: Point = (10.0, 10.0)
    spacing: float | None = _number(None, 0.01, 1e4)
    beacons: dict[str, Point] = field(default_factory=dict)
    beacon_share: float = _number(0.0, 0, 0.9)
    walls: tuple[Point, ...] = ()
    groups: dict[str, Group] = field(default_factory=dict)
    links: str = _choice("all", "beacons", "nearest")
    neighbours: int = _number(12, 1, 1000, int)
    messages: str = _choice("round", "node", "link")
    radio: Radio = field(default_factory=Radio)
    outage: Outage = field(default_factory=Outage)
    nodes_file: dict[str, Any] = field(default_factory=dict)
    source: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def node_count(self) -> int:
        """The nodes to be tracked, which leaves out the beacons."""
        return sum(group.count for group in self.groups.values())

    @property
    def scattered_count(self) -> int:
        """The beacons that `beacon_share` adds at random places."""
        return round(self.node_count * self.beacon_share / (1 - self.beacon_share))

    @property
    def beacon_count(self) -> int:
        return len(self.beacons) + self.scattered_count

    @property
    def dimensions(self) -> int:
        raised = any(any(group.height) for group in self.groups.values())
        return next(map(len, self.beacons.values()), 3 if raised else 2)

    @property
    def size(self) -> Point:
        """The floor's width and depth: `area`, or the square that gives each radio `spacing`² of it."""
        if self.spacing is None:
            return self.area
        return (self.spacing * math.sqrt(self.node_count + self.beacon_count),) * 2
