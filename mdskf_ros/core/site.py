"""What is known before any range: the beacons, and whatever the user can say of a node."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_COORDINATE, MAX_NODES, check_id

if TYPE_CHECKING:
    from mdskf_ros.core.error_model import ErrorModel

EVERY_NODE = "*"
LOW_BEACON_HEIGHT = 1.5
LEVEL_SLOPE = 0.15


@dataclass(frozen=True)
class NodePrior:
    """What is known of a node, in metres and seconds. None is unknown.

    `height` fixes z; `min_height` and `max_height` bound it. `position` is a rough place, good enough to choose
    between mirror images. `agility` and `antenna_delay` pin values that would otherwise be learned.
    """

    height: float | None = None
    min_height: float | None = None
    max_height: float | None = None
    position: tuple[float, ...] | None = None
    agility: float | None = None
    antenna_delay: float | None = None

    def __post_init__(self) -> None:
        for name in ("height", "min_height", "max_height", "agility", "antenna_delay"):
            value = getattr(self, name)
            if value is not None and not _is_length(value):
                raise InputError(f"{name} must be a number, not {value!r}")
        if self.position is not None:
            object.__setattr__(self, "position", _point("position", self.position))
        low, high = self.height_limits
        if low > high:
            raise InputError(f"min_height {low} is above max_height {high}")
        if self.agility is not None and self.agility < 0:
            raise InputError(f"agility must not be negative, but is {self.agility}")

    @property
    def height_limits(self) -> tuple[float, float]:
        """The lowest and highest z allowed; a fixed height overrides the limits."""
        if self.height is not None:
            return self.height, self.height
        return (
            -math.inf if self.min_height is None else self.min_height,
            math.inf if self.max_height is None else self.max_height,
        )

    def over(self, defaults: NodePrior) -> NodePrior:
        """This node's values, with `defaults` where it has none."""
        values = {item.name: getattr(defaults, item.name) for item in fields(self)}
        if self.min_height is not None or self.max_height is not None:
            values["height"] = None
        return NodePrior(**values | {name: value for name, value in vars(self).items() if value is not None})


class Site:
    """The beacons and priors. Methods work relative to `origin`, so that map coordinates cost no precision."""

    def __init__(
        self,
        beacons: Mapping[str, Sequence[float]],
        dimensions: int | None = None,
        nodes: Mapping[str, NodePrior] | None = None,
        error_model: ErrorModel | None = None,
    ) -> None:
        if len(beacons) > MAX_NODES:
            raise InputError(f"{len(beacons)} beacons: the limit is {MAX_NODES} nodes")
        for name in (*beacons, *(nodes or ())):
            check_id(name)
        self.beacon_ids = tuple(sorted(beacons))
        points = [_point(f"beacon '{name}'", beacons[name]) for name in self.beacon_ids]
        self.dimensions = dimensions or (len(points[0]) if points else 2)
        for name, point in zip(self.beacon_ids, points, strict=True):
            if len(point) != self.dimensions:
                raise InputError(f"beacon '{name}' has {len(point)} coordinates in a {self.dimensions}D site")
        positions = np.array(points).reshape(-1, self.dimensions)
        self.origin: Floats = positions.mean(axis=0) if points else np.zeros(self.dimensions)
        self.beacons: Floats = positions - self.origin
        self.error_model = error_model
        self._default = (nodes or {}).get(EVERY_NODE, NodePrior())
        self._priors = {name: prior.over(self._default) for name, prior in (nodes or {}).items()}
        if self.dimensions == 2:
            for name, prior in self._priors.items():
                if prior.height_limits != (-math.inf, math.inf):
                    raise InputError(f"node '{name}' is given a height, but the beacons have no z: add a z column")

    def prior(self, name: str) -> NodePrior:
        """What is known of a node, in the user's frame: subtract `origin` from heights and positions."""
        return self._priors.get(name, self._default)

    @property
    def is_level(self) -> bool:
        """Whether this is a 3D site whose beacons are at much the same height."""
        if self.dimensions == 2 or not self.beacon_ids:
            return False
        extents = np.ptp(self.beacons, axis=0)
        return bool(extents[2] < LEVEL_SLOPE * extents[:2].max())

    @property
    def usual_side(self) -> float:
        """Which side of level beacons a node is taken to be on: -1 below, or +1 above if they stand low."""
        return 1.0 if self.origin[-1] < LOW_BEACON_HEIGHT else -1.0


def _is_length(value: Any) -> bool:
    number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    return number and abs(value) <= MAX_COORDINATE


def _point(name: str, values: Any) -> tuple[float, ...]:
    if not isinstance(values, list | tuple | np.ndarray) or len(values) not in (2, 3):
        raise InputError(f"{name} must be (x, y) or (x, y, z), not {values!r}")
    if not all(map(_is_length, values)):
        raise InputError(f"{name} must be finite numbers within ±{MAX_COORDINATE:g} m, not {tuple(values)}")
    return tuple(map(float, values))
