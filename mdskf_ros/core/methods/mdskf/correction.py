"""Takes ranges into the filter: one Gauss-Newton step on their weighted stress, and more where one is not enough."""

from dataclasses import replace

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.bends import BentRanges, is_far_off
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.jolts import Jolts, find_jolts
from mdskf_ros.core.methods.mdskf.measurement import Fit
from mdskf_ros.core.roster import Roster

JOLT_EVERY, JOLT_WINDOW = 0.09, 0.3  # s: between looks for a jolt, and the age of the oldest range that one uses.
LEAP_DOUBT = 9.0  # Times the variance of the fit that found the leap.
MOST_REUSES = 3


class Correction:
    def __init__(self, filter: Filter, roster: Roster) -> None:
        self._filter, self._roster = filter, roster
        self.bent = BentRanges(roster)
        self.jolted, self._next_jolt, self._torn = -np.inf, -np.inf, False

    def apply(self, links: Links) -> bool:
        """Returns whether some node's ranges have all gone wild, with no move to explain it."""
        filter, errors, covariance = self._filter, self._filter.errors, self._filter.covariance
        self._torn, bent = False, None
        fit, predicted, variances = self._weigh(links)
        unsure = filter.unsure or filter.is_wide(predicted.item(predicted.argmax()))
        far = unsure and is_far_off(fit, errors.deviations(filter.noise.mean_distance))
        if (far or (errors.startled and links.time >= self._next_jolt)) and self._follow_jolts(far):
            fit, predicted, variances = self._weigh(links)
            unsure = True
        if unsure:
            bends = self.bent.variances(fit, predicted, covariance.across(fit))
            bent = self.bent.add(fit, bends, variances)
            variances += bends
        errors.note(fit, *covariance.correct(fit, variances), bent)
        if len(self.bent.rows):
            self._reuse_bent_ranges()
        return self._torn

    def _weigh(self, links: Links) -> tuple[Fit, Floats, Floats]:
        """The ranges against the prediction, the prediction's variances, and their own."""
        filter = self._filter
        layout = filter.measurement.layout(links.rows)
        filter.covariance.advance(layout, links.time, filter.motion)
        fit = filter.measurement.fit(layout, filter.errors.corrected(links), links.ages)
        predicted = filter.covariance.along(fit)
        return fit, predicted, filter.errors.variances(links, fit, predicted)

    def _reuse_bent_ranges(self) -> None:
        filter = self._filter
        for _ in range(MOST_REUSES):
            if (links := self.bent.links(filter.time)) is None:
                return
            fit, predicted, own = self._weigh(links)
            variances = self.bent.settle(self.bent.variances(fit, predicted, filter.covariance.across(fit)), own)
            if variances is None:
                return
            filter.errors.residuals[links.rows] = filter.covariance.correct(fit, variances)[0]

    def _follow_jolts(self, far: bool) -> bool:
        filter, errors = self._filter, self._filter.errors
        errors.startled, self._next_jolt = False, filter.time + JOLT_EVERY
        rows = np.flatnonzero((self._roster.pair_time > filter.time - JOLT_WINDOW) & ~errors.muted)
        network = filter.network(rows, errors.usual(rows))
        news = replace(network, ranges=network.ranges - errors.lasting.take(rows))
        if (jolts := find_jolts(news, filter.state.beacon_count, far)) is None:
            return False
        self._torn = jolts.torn
        if len(jolts.slots):
            self.jolted = filter.time
            self._let_go(jolts)
        return len(jolts.slots) > 0

    def _let_go(self, jolts: Jolts) -> None:
        """Widen the covariance of nodes that have moved, and put those that have leapt where they now are."""
        filter, covariance, leaps = self._filter, self._filter.covariance, jolts.leaps
        nodes = jolts.slots - filter.state.beacon_count
        covariance.loosen(nodes, filter.motion.hurry(nodes, jolts.moves, filter.time))
        if leaps.any():
            variances = filter.first_variances(nodes)
            variances[0] = np.minimum(variances[0], LEAP_DOUBT * jolts.variances)
            variances[1] = covariance.variances()[1][:, nodes]
            filter.state.positions[:, nodes[leaps]] += jolts.moves[:, leaps]
            covariance.restart(nodes[leaps], variances[..., leaps])
