"""Everything that a tracker holds about one unbroken stretch of ranges."""

import math
from dataclasses import fields

import numpy as np

from mdskf_ros.core.beacon_health import beacon_residuals, doubled_beacons, missing_beacons
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.limits import MAX_NODES
from mdskf_ros.core.methods import method_class
from mdskf_ros.core.methods.method import Solution
from mdskf_ros.core.report import Calibration, Finding
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site
from mdskf_ros.core.units import UnitCheck

# Renumbering takes time, so it waits for more to fall due: these shares of forget_after.
_NODE_GRACE, _LINK_GRACE = 0.01, 0.25
_ARRAYS = tuple(item.name for item in fields(Solution))


class Network:
    """The roster and the method, kept in step.

    Their time, `now`, never goes back: once a wrong stamp has reached them, it stays `shift` ahead of the stamps.
    """

    def __init__(self, site: Site, config: TrackerConfig) -> None:
        estimator = method_class(config.method)
        self.roster = Roster(site.beacon_ids, estimator.max_nodes or MAX_NODES, f"method {config.method}")
        self.method = estimator(site, self.roster, config)
        self.units = UnitCheck(site.beacons, self.roster)
        self.started, self.now, self.shift = math.inf, -math.inf, 0.0
        self._sweep_due = -math.inf
        self._size = site.dimensions

    def advance(self, stamp: float) -> None:
        """Move to the present, and forget the nodes and links that have been silent for too long."""
        now = stamp + self.shift
        if now > self.now:
            self.now = now
        if now > self._sweep_due:
            self.started = min(self.started, now)
            self._sweep(now)

    def reconfigure(self, config: TrackerConfig) -> None:
        self.method.reconfigure(config)
        self._sweep_due = -math.inf

    def solution(self, time: float) -> Solution:
        """The method's solution at a stamp's `time`, which later updates leave as it is."""
        if self.units.doubtful:
            count = len(self.roster.sorted_ids)
            vectors, matrices = np.full((count, self._size), np.nan), np.full((count, self._size, self._size), np.nan)
            return Solution(vectors, vectors, matrices, matrices, np.zeros(count, bool), np.zeros(count, bool))
        solution = self.method.solution(max(time + self.shift, self.now) if self.shift else time)
        return solution if self.method.lazy else Solution(*[getattr(solution, name).copy() for name in _ARRAYS])

    def examine(self, time: float) -> tuple[dict[str, float], list[Finding], Calibration | None]:
        """The beacons' residuals, the faults and the learned values, at the stamp of the present."""
        if self.units.refused:
            return {}, [Finding("wrong_unit", (), self.units.complaint())], None
        roster, method, now = self.roster, self.method, self.now
        if not len(roster.pair_time):
            return {}, [], method.calibration()
        points = np.concatenate((method.site.beacons, self.solution(time).positions))
        lost = roster.last_ranged < now - method.config.lost_after
        points[roster.beacon_count :][lost[roster.beacon_count :]] = np.nan
        findings = [*method.findings(now), *missing_beacons(roster, points, now, now - self.started)]
        findings += doubled_beacons(method.site.beacon_ids, method.site.beacons)
        return beacon_residuals(roster, points, now - method.config.coast_after), findings, method.calibration()

    def _sweep(self, now: float) -> None:
        roster, config = self.roster, self.method.config
        link_memory = max(config.forget_after, config.link_window)
        slots = roster.last_ranged >= now - config.forget_after
        slots[: roster.beacon_count] = True
        rows = slots[roster.pairs].all(axis=0) & (roster.pair_time >= now - link_memory)
        if not (slots.all() and rows.all()):
            roster.keep(slots, rows)
            if not self.units.refused:  # The method has not seen refused links, and is replaced before it runs again.
                self.method.keep(slots, rows)
        oldest = now - config.max_lateness  # Of what is yet to come.
        node_due = roster.last_ranged[roster.beacon_count :].min(initial=oldest) + config.forget_after
        link_due = roster.pair_time.min(initial=oldest) + link_memory * (1 + _LINK_GRACE)
        self._sweep_due = max(float(min(node_due, link_due)), now + config.forget_after * _NODE_GRACE)
