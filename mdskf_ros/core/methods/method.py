"""The interface between the tracker and an estimator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.report import Calibration, Density, Finding
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site


@dataclass(slots=True)
class Solution:
    """One entry for each slot after the beacons, relative to the site's origin. No position is NaN.

    The tracker copies these arrays, so they may be views of a method's state.
    """

    positions: Floats
    velocities: Floats
    covariances: Floats
    velocity_covariances: Floats
    ambiguous: Mask
    height_ambiguous: Mask

    @classmethod
    def gather(cls, solutions: Sequence["Solution"], updates: Indices, nodes: Indices) -> "Solution":
        """One solution whose entry k is `nodes[k]` of `solutions[updates[k]]`. All are of the same nodes."""
        return cls(*(np.array([getattr(one, item.name) for one in solutions])[updates, nodes] for item in fields(cls)))


class Method(ABC):
    """An estimator. The tracker keeps `roster` and `config` current, and a method only reads them."""

    max_nodes: int | None = None
    lazy = False  # True if `solution` gives a snapshot that never changes, which the tracker then need not copy.

    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        self.site = site
        self.roster = roster
        self.config = config

    @abstractmethod
    def update(self, links: Links) -> None:
        """Take in ranges. The roster already holds them, and may have grown since the last call."""

    @abstractmethod
    def solution(self, time: float) -> Solution:
        """Every node of the roster at `time`, which is not before the last update. Changes no state."""

    @abstractmethod
    def keep(self, slots: Mask, rows: Mask) -> None:
        """The roster has dropped the slots and rows that are False here, and closed the gaps."""

    def reconfigure(self, config: TrackerConfig) -> None:
        self.config = config

    def calibration(self) -> Calibration | None:
        return None

    def findings(self, time: float) -> list[Finding]:
        return []

    def nlos_probability(self) -> Floats:
        """For each row of the roster, the probability that the link is blocked; NaN if unknown."""
        return np.full(len(self.roster.pair_time), np.nan)

    def density(self, slot: int) -> Density | None:
        """A node's whole distribution, relative to the site's origin, if the method holds one."""
        return None
