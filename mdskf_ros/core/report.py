"""What a tracker has learned and noticed, for diagnostics and display."""

from dataclasses import dataclass, field

from mdskf_ros.core.arrays import Floats, Indices


@dataclass(frozen=True)
class Calibration:
    """Learned values, named as the settings that would pin them."""

    range_noise: float
    range_noise_growth: float
    range_offset: float
    range_scale: float
    antenna_delays: dict[str, float]
    agility: dict[str, float]


@dataclass(frozen=True)
class Finding:
    """A fault of the site or its radios. `message` is one line that names the `subjects` (ids) and what to do."""

    kind: str
    subjects: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Report:
    """Counts of ranges since the start, and the present state of the site.

    `beacon_residuals` is each heard beacon's typical range minus the distance to the estimate, in metres.
    """

    accepted: int
    rejected: dict[str, int]
    beacon_residuals: dict[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    calibration: Calibration | None = None


@dataclass(frozen=True)
class LinkStates:
    """The links heard lately, as indices into `ids`, which holds the beacons too. NaN where a method cannot tell."""

    ids: tuple[str, ...]
    sources: Indices
    targets: Indices
    distances: Floats
    nlos_probability: Floats


@dataclass(frozen=True)
class Density:
    """A node's probability on a grid: `mass[i, j]` is for the cell centred at `corner + cell * (i, j)`."""

    corner: Floats
    cell: float
    mass: Floats
