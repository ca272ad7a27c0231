"""The tracker: ranges in, positions out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mdskf_ros.core.clock import Clock, Step
from mdskf_ros.core.config import SETTINGS, TrackerConfig
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.estimate import Estimate
from mdskf_ros.core.lazy_estimate import LazyEstimate
from mdskf_ros.core.limits import MAX_TIME
from mdskf_ros.core.links import Links
from mdskf_ros.core.network import Network
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.report import Density, Finding, LinkStates, Report
from mdskf_ros.core.screen import Screen
from mdskf_ros.core.site import NodePrior, Site
from mdskf_ros.core.threads import POOL_WAKES_FROM, on_one_thread

if TYPE_CHECKING:
    from mdskf_ros.core.error_model import ErrorModel
    from mdskf_ros.core.methods.method import Method

_USUAL = Step.USUAL
_STAMP_FAULT_SHOWN = 10.0  # Seconds.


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
        self._screen, self._clock, self._network = Screen(), Clock(), Network(self.site, self.config)
        self._set_aside: Network | None = None
        self._stamp_fault: tuple[float, Finding] | None = None

    @property
    def time(self) -> float:
        """The time of the newest range in use."""
        return self._clock.now

    @property
    def method(self) -> Method:
        """The estimator now running, to inspect."""
        return self._network.method

    def update(self, ranges: Ranges) -> Estimate:
        """Take in ranges, and return the estimate at their time, or at that of the newest range if they are late."""
        valid = self._screen.drop_invalid(ranges, self._network.roster)
        if valid is None:
            return self.predict(ranges.time)
        if not self._keep_time(valid):
            return self._estimate(self.time)
        links = self._admit(valid)
        if links is not None:
            self._run_method(links)
        return self._estimate(ranges.time)

    def predict(self, time: float) -> Estimate:
        """The estimate at `time`, or at the newest range if that is later. Changes no state."""
        if not time < MAX_TIME:
            raise InputError(f"time {time:g} is not a time in seconds (the limit is {MAX_TIME:g})")
        return self._estimate(time)

    def reconfigure(self, config: TrackerConfig) -> None:
        """Change settings while running. One that is not `live`, such as the method, restarts the tracker."""
        if config.dimensions not in (None, self.site.dimensions):
            raise InputError(f"dimensions cannot change from {self.site.dimensions} while running")
        old, self.config = self.config, config
        if any(getattr(old, item.name) != getattr(config, item.name) for item in SETTINGS if not item.live):
            return self.reset()
        for network in filter(None, (self._network, self._set_aside)):
            network.reconfigure(config)

    def report(self) -> Report:
        """Learned values, rejected ranges and faults of the site. Meant for about once a second, not every update."""
        residuals, findings, calibration = self._network.examine(self.time)
        if self._stamp_fault and abs(self.time - self._stamp_fault[0]) < _STAMP_FAULT_SHOWN:
            findings.append(self._stamp_fault[1])
        return Report(self._screen.accepted, dict(self._screen.rejected), residuals, tuple(findings), calibration)

    def links(self, time: float) -> LinkStates:
        """The links heard within `coast_after` of `time`."""
        network, roster = self._network, self._network.roster
        since = math.inf if network.units.doubtful else time + network.shift - self.config.coast_after
        rows = np.flatnonzero(roster.pair_time >= since)
        blocked = network.method.nlos_probability()[rows] if len(rows) else np.empty(0)
        sources, targets = roster.pairs[:, rows]
        return LinkStates(tuple(roster.ids), sources, targets, roster.pair_range[rows], blocked)

    def density(self, node: str) -> Density | None:
        """A node's whole distribution, if the method holds one."""
        network = self._network
        slot = network.roster.slot(node)
        if slot is None or slot < network.roster.beacon_count or network.units.doubtful:
            return None
        density = network.method.density(slot)
        return density and replace(density, corner=density.corner + self.site.origin[:2])

    def _keep_time(self, ranges: Ranges) -> bool:
        """Move the present on to the newest of `ranges`. False if they are too far from it to be used."""
        clock, offsets = self._clock, ranges.time_offsets
        stamp = ranges.time if offsets is None else ranges.time + offsets.item(offsets.argmax())
        present, before = clock.now, clock.before
        step = clock.advance(stamp, self.config.max_lateness)
        if step is _USUAL:
            if before is None:
                self._set_aside = None
        elif step in (Step.LATE, Step.FUTURE):
            self._reject_stamp(ranges, step.name.lower(), stamp - present)
            return False
        else:
            self._follow(step, stamp - present, 0.0 if before is None else present - before)
        self._network.advance(clock.now)
        return True

    def _follow(self, step: Step, jump: float, last_leap: float) -> None:
        set_aside, self._set_aside = self._set_aside, None
        if step is Step.LEAP and jump > self.config.forget_after:
            # Every node is forgotten over such a gap, but must be brought back if the stamp proves wrong.
            self._set_aside, self._network = self._network, Network(self.site, self.config)
        elif step is Step.RETURN and set_aside:
            self._network = set_aside
        elif step is Step.RETURN:
            self._network.shift += last_leap
        elif step is Step.RESTART:
            self._network = Network(self.site, self.config)

    def _reject_stamp(self, ranges: Ranges, reason: str, error: float) -> None:
        self._screen.rejected[reason] += len(ranges)
        ends = ranges.ids[ranges.sources[0]], ranges.ids[ranges.targets[0]]
        way = "ahead of" if error > 0 else "behind"
        message = f"a range from '{ends[0]}' to '{ends[1]}' was stamped {abs(error):.1f} s {way} the others"
        self._stamp_fault = self.time, Finding("wrong_stamp", ends, f"{message} and rejected: check its clock")

    def _admit(self, ranges: Ranges) -> Links | None:
        """The links that are new and in time, entered in the roster. Raise if they are not in metres."""
        network, screen, units = self._network, self._screen, self._network.units
        links = screen.admit(ranges, network.roster, self._clock.now, network.now, self.config.max_lateness)
        if links is None:
            return None
        if screen.longest > units.gate:
            was_refused = units.refused
            units.look(network.now, network.now - network.started)
            if units.refused:
                screen.rejected["wrong unit"] += len(links.rows)
                raise InputError(units.complaint())
            if was_refused:
                self._network = Network(self.site, self.config)
                self._network.advance(self.time)
                return self._admit(ranges)
        screen.accepted += len(links.rows)
        return links

    def _run_method(self, links: Links) -> None:
        network = self._network
        if len(network.roster.ids) < POOL_WAKES_FROM:
            return network.method.update(links)
        on_one_thread(network.method.update, links)

    def _estimate(self, time: float) -> Estimate:
        network, time = self._network, max(time, self._clock.now)
        return LazyEstimate(time, network.shift, network.solution(time), network.roster, self.site.origin, self.config)
