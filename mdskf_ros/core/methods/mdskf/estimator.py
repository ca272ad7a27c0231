"""The default method: which of its parts runs when."""

from dataclasses import fields, replace
from typing import cast

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf import constraints
from mdskf_ros.core.methods.mdskf.arrange import Arranger
from mdskf_ros.core.methods.mdskf.chores import Chores
from mdskf_ros.core.methods.mdskf.correction import Correction
from mdskf_ros.core.methods.mdskf.faults.watch import LOOK_EVERY, FaultWatch
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.geometry import Geometry
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.placement import MISFIT, Placement, misfits
from mdskf_ros.core.methods.mdskf.snapshot import Snapshot
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection
from mdskf_ros.core.methods.mdskf.state import OFFSET
from mdskf_ros.core.methods.method import Method, Solution
from mdskf_ros.core.report import Calibration, Finding
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

LEARN_EVERY, RESCUE_EVERY, REVIEW_EVERY = 0.25, 0.35, 0.75  # s
CALM_AFTER, CALM_MISFIT = 1.5, 0.7  # s; a share of the noise.
BIAS_PINS = "range_offset", "range_scale", "antenna_delay"


class Estimator(Method):
    lazy = True

    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        super().__init__(site, roster, config)
        self.filter = Filter(site, roster, config)
        self._placement = Placement(Arranger(site, self.filter.knowledge), roster.beacon_count)
        self._correction = Correction(self.filter, roster)
        self._geometry = Geometry(self.filter, roster)
        self._faults = FaultWatch(site, self.filter, roster, self._start_afresh)
        self._chores = Chores(
            [
                (LEARN_EVERY, self.filter.learn_errors),
                (LEARN_EVERY, self._learn_motion),
                (RESCUE_EVERY, self._rescue),
                (REVIEW_EVERY, self._review),
                (LOOK_EVERY, self._faults.look),
            ]
        )
        self._ranges_seen, self._new_links, self._restarted, self._judged = 0, False, False, False
        self._resize(ALL, ALL)
        self._review_afresh()

    def update(self, links: Links) -> None:
        self.filter.time = links.time
        self._ranges_seen += len(links.rows)
        if len(self.roster.pair_time) != self._row_count:
            self._resize(ALL, ALL)
        if self._new_links:
            self._place_newcomers()
        usable = links if self._placement.all_placed else self._between_placed(links)
        torn = usable is not None and self._correction.apply(usable)
        busy = self._chores.run(links.time, self._is_calm)
        if self._faults.inquiry:
            self._faults.work(busy)
        if torn or self._restarted or self._geometry.is_outdated_by(links):
            self._restarted = False
            self._judge_geometry()
        if self._judged:
            self._moor()

    def solution(self, time: float) -> Solution:
        placed = None if self._placement.all_placed else self._placement.placed[self.roster.beacon_count :]
        return cast(Solution, Snapshot(self.filter, self._geometry.doubts, placed, time))

    def keep(self, slots: Mask, rows: Mask) -> None:
        self._correction.bent.clear()
        self._resize(ALL if slots.all() else slots, rows)

    def reconfigure(self, config: TrackerConfig) -> None:
        repinned = any(getattr(config, name) != getattr(self.config, name) for name in BIAS_PINS)
        super().reconfigure(config)
        self.filter.reconfigure(config)
        if repinned:
            # The other biases and the positions were fitted to the old pins.
            self.filter.relearn(0.0, 0.0)
            self._start_afresh()

    def calibration(self) -> Calibration:
        noise, state, ids = self.filter.noise, self.filter.state, self.roster.ids
        delays = dict(zip(ids, state.delays.tolist(), strict=True))
        agility = dict(zip(ids[state.beacon_count :], self.filter.motion.agility.tolist(), strict=True))
        return Calibration(noise.base, noise.growth, float(state.vector[OFFSET]), float(state.scale), delays, agility)

    def findings(self, time: float) -> list[Finding]:
        return self._faults.findings(time, self.config.lost_after)

    def nlos_probability(self) -> Floats:
        return self.filter.errors.nlos_probability()

    def _resize(self, slots: Selection, rows: Selection) -> None:
        new_slots = slots is not ALL or len(self.roster.ids) != len(self._placement.placed)
        if new_slots:
            self.filter.resize_nodes(slots)
            self._placement.resize(slots, len(self.roster.ids))
        self.filter.resize_rows(rows)
        self._faults.resize(slots, rows)
        self._row_count, self._new_links = len(self.roster.pair_time), True
        if new_slots:
            self._review_afresh()

    def _place_newcomers(self) -> None:
        placement, time = self._placement, self.filter.time
        if placement.all_placed and time > placement.young_until:
            self._new_links = False
        elif self._can_work():
            network = self.filter.network(self._recent_rows(self.config.lost_after))
            self._restart(*placement.admit(time, network, self._judge_noise))
            self._new_links = False

    def _start_afresh(self) -> None:
        self._placement = Placement(Arranger(self.site, self.filter.knowledge), self.roster.beacon_count)
        self._placement.resize(ALL, len(self.roster.ids))
        self._place_newcomers()

    def _judge_noise(self, network: Network) -> Network:
        """Take the first solution's residuals as a first measure of the noise, if they are enough to go by."""
        d, noise = len(network.points), self.filter.noise
        spare = len(network.ranges) - d * (len(np.unique(network.pairs)) - self.roster.beacon_count)
        if noise.samples or spare < 30:
            return network
        lengths = network.between()[1]
        before = noise.deviations(lengths.mean())
        noise.seed(np.abs(network.ranges - lengths) * np.sqrt(len(lengths) / spare), lengths)
        self.filter.errors.refresh()
        if noise.deviations(lengths.mean()) < 2 * before:
            return network
        # Errors so large are ratios, as those of signal strength are. Weights by the lengths alone would swell the map.
        return replace(network, deviations=self.filter.errors.deviations(np.sqrt(lengths * np.abs(network.ranges))))

    def _rescue(self) -> None:
        filter, placement = self.filter, self._placement
        self._new_links |= not placement.all_placed
        if not filter.errors.any_off(MISFIT):
            return placement.acquit()
        rows = self._recent_rows(self.config.coast_after)
        rows = rows[~np.isnan(filter.errors.residuals.take(rows))]
        errors = filter.errors.residuals.take(rows) / filter.errors.deviations(filter.errors.distances.take(rows))
        suspects = placement.suspects(
            filter.time, misfits(self.roster.pairs.take(rows, axis=1), errors, len(placement.placed))
        )
        if suspects.any() and self._can_work():
            filter.covariance.advance(None, filter.time, filter.motion)
            self._restart(*placement.rescue(filter.time, filter.network(rows), suspects))

    def _moor(self) -> None:
        filter, placement, self._judged = self.filter, self._placement, False
        adrift = placement.adrift(filter.time, ~self._geometry.anchoring.anchored)
        if adrift is not None and self.roster.beacon_count and self._can_work():
            filter.covariance.advance(None, filter.time, filter.motion)
            network = filter.network(self._recent_rows(self.config.coast_after))
            self._restart(*placement.moor(filter.time, network, adrift))

    def _restart(self, moved: Mask, points: Floats) -> None:
        if moved.any():
            self.filter.restart(np.flatnonzero(moved) - self.roster.beacon_count, points[:, moved])
            self._restarted = True  # The next residuals will show whether the new places fit.
            self._review_afresh()

    def _learn_motion(self) -> None:
        self.filter.learn_motion()
        if self.filter.knowledge.any_limits:
            constraints.keep_heights(self.filter)

    def _review_afresh(self) -> None:
        self._geometry.forget()
        self._judge_geometry()

    def _judge_geometry(self) -> None:
        self._geometry.review(self._placement.placed, self._faults.remedy.doubted, self.config)
        self._judged = True

    def _review(self) -> None:
        filter, geometry, roster = self.filter, self._geometry, self.roster
        self._judge_geometry()
        if geometry.doubts.height_ambiguous.any():
            constraints.keep_side(filter, geometry.anchoring, roster.pairs, self.site.usual_side)
        heard = roster.last_ranged > filter.time - REVIEW_EVERY
        if (loose := heard & ~geometry.anchoring.anchored).any():
            constraints.stop_drift(filter, loose, geometry.arrows)
        if filter.unsure:
            constraints.keep_leashed(filter, loose, heard)

    def _is_calm(self) -> bool:
        """No node has lately been placed or jolted, none is in doubt, and spare links show the errors to be white."""
        filter, errors = self.filter, self.filter.errors
        steady = filter.time > max(self._placement.young_until, self._correction.jolted) + CALM_AFTER
        white = errors.hidden < 1 and errors.common < CALM_MISFIT * filter.noise.typical
        return bool(steady and white and self._geometry.settled)

    def _can_work(self) -> bool:
        seen, self._ranges_seen = self._ranges_seen, 0
        return self._placement.earn(self.filter.time, seen)

    def _recent_rows(self, window: float) -> Indices:
        recent = self.roster.pair_time >= self.filter.time - max(window, self.config.max_lateness)
        return np.flatnonzero(recent & ~self.filter.errors.muted)

    def _between_placed(self, links: Links) -> Links | None:
        usable = self._placement.placed[links.sources] & self._placement.placed[links.targets]
        arrays = {item.name: getattr(links, item.name) for item in fields(links)[1:]}
        chosen = {name: array[usable] for name, array in arrays.items() if array is not None}
        return replace(links, **chosen) if usable.any() else None
