"""Every setting of the tracker, declared once. ROS parameters, --config files and the reference page come from here."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from mdskf_ros.core.errors import InputError, unknown_name

METHODS = ("mdskf", "gram_kf", "mds", "ekf", "grid", "least_squares")
AUTO = "auto"


@dataclass(frozen=True)
class Setting:
    """A setting's description and what it allows. One whose default is None also takes "auto" for None."""

    name: str
    default: Any
    kind: type
    description: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[Any, ...] = ()
    live: bool = True

    def parse(self, value: Any) -> Any:
        """The value in this setting's type, or an InputError that says what is allowed."""
        if self.default is None and (value is None or (isinstance(value, str) and value == AUTO)):
            return None
        if self.kind is str:
            if not isinstance(value, str) or value not in self.choices:
                raise unknown_name(self.name, value, self.choices)
            return value
        if isinstance(value, str):  # YAML reads 1e-3 as text.
            with contextlib.suppress(ValueError):
                value = float(value)
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputError(f"{self.name} must be a number, not {value!r}")
        if self.choices and value not in self.choices:
            raise InputError(f"{self.name} must be {' or '.join(map(str, self.choices))}, not {value}")
        if self.limits and not self.limits[0] <= float(value) <= self.limits[1]:
            allowed = f"{self.limits[0]:g} to {self.limits[1]:g} {self.unit}".strip()
            raise InputError(f"{self.name} must be from {allowed}, not {value}")
        return self.kind(value)


def _setting(default: Any, description: str, unit: str = "", *limits: float, kind: type = float, **more: Any) -> Any:
    metadata = {"kind": kind, "description": description, "unit": unit, "limits": limits or None, **more}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class TrackerConfig:
    """The defaults suit any radio. None means that the tracker finds the value out for itself."""

    method: str = _setting("mdskf", "The estimator.", kind=str, choices=METHODS, live=False)
    dimensions: int | None = _setting(
        None, "2 or 3. By default that of the beacons, or 2 without any.", kind=int, choices=(2, 3), live=False
    )

    coast_after: float = _setting(1.5, "A node is coasting after this long without a range.", "s", 0.001, 1e6)
    lost_after: float = _setting(5.0, "A node is lost after this long without a range.", "s", 0.001, 1e6)
    forget_after: float = _setting(120.0, "A node is forgotten after this long without a range.", "s", 0.001, 1e7)
    max_lateness: float = _setting(1.0, "A range older than the newest by more than this is rejected.", "s", 0, 60)

    range_noise: float | None = _setting(None, "mdskf: standard deviation of a short range.", "m", 1e-6, 1e3)
    range_noise_growth: float | None = _setting(
        None, "mdskf: standard deviation for each metre of range, added to range_noise.", "m/m", 0, 10
    )
    range_offset: float | None = _setting(None, "mdskf: how much too long every range is.", "m", -1e3, 1e3)
    range_scale: float | None = _setting(None, "mdskf: metres of range for each true metre.", "m/m", 0.1, 10)
    antenna_delay: float | None = _setting(
        None, "mdskf: what each radio adds to its ranges. The nodes file sets it for one radio.", "m", -1e3, 1e3
    )
    agility: float | None = _setting(
        None,
        "mdskf: standard deviation of a node's change of velocity in one second, on each axis. "
        "The nodes file sets it for one node.",
        "m/s",
        0,
        1e3,
    )

    link_window: float = _setting(
        1.0, "mds, gram_kf, ekf, least_squares: a link's newest range stands in for this long.", "s", 0, 1e6
    )
    gamma: float = _setting(
        30.0, "mds, gram_kf, ekf: the paper's γ; a range's standard deviation is d / γ.", "", 0.01, 1e9
    )
    sigma_w: float | None = _setting(
        None,
        "gram_kf, ekf: the paper's σ_w, the random walk of the state in one second: m² for gram_kf, m for ekf. "
        "By default max_speed for ekf, and that times the network's RMS diameter for gram_kf.",
        "",
        1e-9,
        1e9,
    )
    max_speed: float = _setting(2.0, "All methods but mdskf: the fastest that a node moves.", "m/s", 0, 1e3)
    grid_cell: float | None = _setting(
        None, "grid: the side of a cell. By default half a clear range's error.", "m", 0.001, 1e3, live=False
    )
    grid_margin: float | None = _setting(
        None,
        "grid: how far it reaches beyond the beacons. By default it has no edge.",
        "m",
        0,
        1e5,
        live=False,
    )

    def __post_init__(self) -> None:
        for setting in SETTINGS:
            object.__setattr__(self, setting.name, setting.parse(getattr(self, setting.name)))
        if not self.coast_after <= self.lost_after <= self.forget_after:
            raise InputError(
                f"coast_after ({self.coast_after:g}), lost_after ({self.lost_after:g}) "
                f"and forget_after ({self.forget_after:g}) must be in rising order"
            )


SETTINGS = tuple(Setting(item.name, item.default, **item.metadata) for item in fields(TrackerConfig))
