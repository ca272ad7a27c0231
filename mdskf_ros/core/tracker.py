"""The tracker: ranges in, positions out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mdskf_ros.core.config import SETTINGS, TrackerConfig
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.estimate import Estimate, Status
from mdskf_ros.core.methods import method_class
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.report import Density, LinkStates, Report
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.screen import Screen
from mdskf_ros.core.site import NodePrior, Site

if TYPE_CHECKING:
    from mdskf_ros.core.error_model import ErrorModel


class Tracker:
    """Tracks every node that ranges to the `beacons` (id to position) or to other nodes.

    `nodes` holds what is known of a node by id, with "*" for every node. Bad input raises `InputError`.
    """

    def __init__(
        self,
        beacons: Mapping[str, Sequence[float]],
        config: TrackerConfig | None = None,
        nodes: Mapping[str, NodePrior] | None = None,
        error_model: ErrorModel | None = None,
    ) -> None:
        self.config = config or TrackerConfig()
        self.site = Site(beacons, self.config.dimensions, nodes, error_model)
        self.reset()

    def reset(self) -> None:
        """Forget every node and all that was learned."""
        self.time = -math.inf
        self._roster = Roster(self.site.beacon_ids)
        self._screen = Screen(self._roster)
        self._method = method_class(self.config.method)(self.site, self._roster, self.config)

    def update(self, ranges: Ranges) -> Estimate:
        """Take in ranges, and return the estimate at the newest time seen so far."""
        self._forget(ranges.time)
        links = self._screen.admit(ranges, self.time, self.config.max_lateness)
        if links is not None:
            self.time = links.time
            self._method.update(links)
        return self.predict(ranges.time)

    def predict(self, time: float) -> Estimate:
        """The estimate at `time`, or at the newest range if that is later. Changes no state."""
        time, roster = max(time, self.time), self._roster
        order, solution = roster.sorted_order, self._method.solution(time)
        last_ranged = roster.last_ranged[roster.beacon_count :][order]
        positions = solution.positions[order] + self.site.origin
        status = np.where(time - last_ranged > self.config.coast_after, Status.COASTING, Status.TRACKED)
        status[solution.ambiguous[order]] = Status.AMBIGUOUS
        lost = (time - last_ranged > self.config.lost_after) | np.isnan(positions[:, 0])
        status[lost] = Status.LOST
        numbers = [solution.velocities[order], solution.covariances[order], solution.velocity_covariances[order]]
        for array in (positions, *numbers):
            array[lost] = np.nan
        mirrored = solution.height_ambiguous[order] & ~lost
        return Estimate(time, roster.sorted_ids, positions, *numbers, status, mirrored, last_ranged)

    def reconfigure(self, config: TrackerConfig) -> None:
        """Change settings while running. One that is not `live`, such as the method, restarts the tracker."""
        if config.dimensions not in (None, self.site.dimensions):
            raise InputError(f"dimensions cannot change from {self.site.dimensions} while running")
        old, self.config = self.config, config
        if any(getattr(old, item.name) != getattr(config, item.name) for item in SETTINGS if not item.live):
            self.reset()
        else:
            self._method.reconfigure(config)

    def report(self) -> Report:
        """Learned values, rejected ranges and faults of the site. Meant for about once a second, not every update."""
        findings = tuple(self._method.findings(self.time))
        return Report(self._screen.accepted, dict(+self._screen.rejected), {}, findings, self._method.calibration())

    def links(self, time: float) -> LinkStates:
        """The links heard within `coast_after` of `time`."""
        roster = self._roster
        rows = np.flatnonzero(roster.pair_time >= time - self.config.coast_after)
        blocked = self._method.nlos_probability()[rows]
        return LinkStates(
            tuple(roster.ids), roster.pairs[0, rows], roster.pairs[1, rows], roster.pair_range[rows], blocked
        )

    def density(self, node: str) -> Density | None:
        """A node's whole distribution, if the method holds one."""
        slot = self._roster.slot(node)
        density = None if slot is None or slot < self._roster.beacon_count else self._method.density(slot)
        return density and replace(density, corner=density.corner + self.site.origin[:2])

    def _forget(self, time: float) -> None:
        roster = self._roster
        slots = roster.last_ranged >= time - self.config.forget_after
        slots[: roster.beacon_count] = True
        if not slots.all():
            rows = slots[roster.pairs].all(axis=0)
            roster.keep(slots, rows)
            self._method.keep(slots, rows)
