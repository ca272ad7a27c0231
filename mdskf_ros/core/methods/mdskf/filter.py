"""The Kalman filter: the state, its covariance, and the models of motion and of range errors that drive them."""

from dataclasses import replace

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.bends import BentRanges, bend_variances, is_far_off
from mdskf_ros.core.methods.mdskf.blocks import BlockCovariance
from mdskf_ros.core.methods.mdskf.calibration import BiasPriors
from mdskf_ros.core.methods.mdskf.covariance import Covariance
from mdskf_ros.core.methods.mdskf.joint import JointCovariance
from mdskf_ros.core.methods.mdskf.jolts import find_jolts
from mdskf_ros.core.methods.mdskf.knowledge import Knowledge
from mdskf_ros.core.methods.mdskf.learned import LearnedErrors
from mdskf_ros.core.methods.mdskf.link_errors import LinkErrors
from mdskf_ros.core.methods.mdskf.measurement import Fit, Measurement
from mdskf_ros.core.methods.mdskf.motion import Motion
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.noise import WhiteNoise
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection
from mdskf_ros.core.methods.mdskf.state import OFFSET, STRETCH, State
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

JOINT_UP_TO, JOINT_AGAIN_FROM = 190, 160  # States. The gap keeps one node's coming and going from switching.
FIRST_DEVIATION = 1.0  # m, or this many times the noise if that is more.
FIRST_PER_NOISE = 5.0
LEVEL_SLOPE = 0.15  # Beacons are level if their heights differ by less than this share of their extent.
JOLT_EVERY, JOLT_TIME = 0.09, 0.3  # s: between looks for a jolt, and the age of the oldest range that one uses.
MOST_REUSES = 3
BEND_MATTERS_FROM = 0.5  # m: a position's variance over the white noise.


class Filter:
    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        self._roster, self.config = roster, config
        self.knowledge = Knowledge(site)
        self.state = State(site.beacons)
        self.measurement = Measurement(self.state)
        self.motion = Motion(site.dimensions)
        self.noise = WhiteNoise(config)
        self.errors = (
            LinkErrors(self.noise) if site.error_model is None else LearnedErrors(self.noise, site.error_model, roster)
        )
        self.priors = BiasPriors(self.state, self.noise)
        no_nodes = np.empty((2, 2, site.dimensions, site.dimensions, 0))
        self.covariance: Covariance = JointCovariance(self.state, -np.inf, self.state.biases, no_nodes)
        self._bent = BentRanges(roster)
        self.time = self._next_jolt = -np.inf
        spreads = np.ptp(site.beacons, axis=0) if site.beacon_ids else ()
        self._level = len(spreads) == 3 and spreads[2] < LEVEL_SLOPE * spreads[:2].max()
        self.unsure, self.shaken = True, False
        self.resize_nodes(ALL)

    def update(self, links: Links) -> None:
        """A Gauss-Newton step on the weighted stress of these ranges, with the prediction as a prior."""
        fit, variances = self._weigh(links)
        unsure = self.unsure or self._widest > BEND_MATTERS_FROM * self.noise.base
        far = unsure and is_far_off(fit, self.errors.deviations(self.noise.mean_distance))
        if (far or (self.errors.startled and links.time >= self._next_jolt)) and self._follow_jolts(far):
            fit, variances = self._weigh(links)
        bent = None
        if unsure:
            bends = bend_variances(fit, self.covariance.across(fit))
            bent = self._bent.add(links.rows, bends, variances)
            variances += bends
        self.errors.note(fit, *self.covariance.correct(fit, variances), bent)
        if len(self._bent.rows):
            self._reuse_bent_ranges()

    def learn_errors(self) -> None:
        self.errors.learn(self.time)
        opened = self.priors.widen(self.time, self.covariance.bias_variances(), self.errors.bias_shares())
        if opened and self._level:
            # Under level beacons an offset first passes for height, so the heights so far must not vouch for it.
            nodes = np.arange(self.state.node_count)
            variances = self._first_variances(nodes)
            variances[0, :2] = 0.0
            self.covariance.loosen(nodes, variances)

    def learn_motion(self) -> None:
        last_ranged = self._roster.last_ranged[self.state.beacon_count :]
        variances = self.covariance.variances()
        self.motion.learn(last_ranged, self.state.kinematics, variances)
        self.errors.speed = self.motion.speeds[0].sum() / max(self.state.node_count, 1)
        self.unsure = variances[0].max(initial=0.0) > BEND_MATTERS_FROM * self.noise.base

    def restart(self, nodes: Indices, points: Floats) -> None:
        """Start these nodes afresh, standing at `points` (d, n)."""
        state, slots = self.state, nodes + self.state.beacon_count
        self.covariance.advance(None, self.time, self.motion)
        state.positions[:, nodes], state.velocities[:, nodes] = points, 0.0
        variances = self._first_variances(nodes)
        variances[1] = self.motion.restart(nodes, points, self.time)
        self.covariance.restart(nodes, variances)
        self.errors.forget(np.isin(self._roster.pairs, slots).any(axis=0))
        self.unsure = True

    def move_beacons(self, places: Floats, lift: float) -> None:
        """Take the beacons to be at `places` (beacons, d), and √`lift` above the nodes."""
        self.state.beacons, self.measurement.lift = places.T.copy(), lift
        self.measurement.index(self._roster.pairs)

    def relearn(self, offset: float, stretch: float) -> None:
        """Give up the biases, which were learned from faulty ranges, and start from these."""
        self.state.biases[:] = 0.0
        self.state.vector[[OFFSET, STRETCH]] = offset, stretch
        self.covariance.forget_biases(np.arange(self.state.bias_size))
        self.priors.reopen()
        self.errors.forget_common()
        self._apply_pins()

    def network(self, rows: Indices) -> Network:
        """These rows' newest ranges, less the biases learned so far, and less sure the older they are."""
        state, roster = self.state, self._roster
        pairs = roster.pairs.take(rows, axis=1)
        ranges = self.errors.newest(roster, rows) - state.vector[OFFSET] - state.delays.take(pairs).sum(axis=0)
        if self.measurement.lift:
            ranges = np.sqrt(np.maximum(ranges * ranges - self.measurement.lifts(rows), 0.0))
        deviations = np.hypot(self.errors.deviations(np.maximum(ranges, 0.0)), self._moved(rows))
        return Network(state.points(), pairs, ranges, deviations)

    def reconfigure(self, config: TrackerConfig) -> None:
        self.config = config
        self.noise.reconfigure(config)
        self.errors.refresh()
        self._apply_pins()

    def resize_nodes(self, kept: Selection) -> None:
        """Match the roster's slots, of which the `kept` ones are known. Must be followed by `resize_rows`."""
        state, ids = self.state, self._roster.ids
        nodes, count = kept if kept is ALL else kept[state.beacon_count :], len(ids) - state.beacon_count
        joint = isinstance(self.covariance, JointCovariance)
        size = state.beacon_count + (1 + 2 * state.dimensions) * count
        if joint and size > JOINT_UP_TO:
            self._switch(BlockCovariance)
        self.covariance.resize(nodes, state.resize(nodes, count))
        self.measurement.index(self._roster.pairs)
        self.knowledge.resize(kept, ids)
        self.motion.resize(nodes, count)
        self.priors.resize(nodes, count)
        self._apply_pins()
        if not joint and size <= JOINT_AGAIN_FROM:
            self._switch(JointCovariance)

    def resize_rows(self, kept: Selection) -> None:
        (self.measurement.extend if kept is ALL else self.measurement.index)(self._roster.pairs)
        self.errors.resize(kept, self._roster.pair_range)
        if kept is not ALL:
            self._bent.clear()

    def _weigh(self, links: Links) -> tuple[Fit, Floats]:
        layout = self.measurement.layout(links.rows)
        self.covariance.advance(layout, links.time, self.motion)
        fit = self.measurement.fit(layout, self.errors.corrected(links), links.ages)
        predicted = self.covariance.along(fit)
        self._widest = predicted.item(predicted.argmax())
        return fit, self.errors.variances(links, fit, predicted)

    def _reuse_bent_ranges(self) -> None:
        for _ in range(MOST_REUSES):
            if (links := self._bent.links(self.time)) is None:
                return
            fit, own = self._weigh(links)
            variances = self._bent.settle(bend_variances(fit, self.covariance.across(fit)), own)
            if variances is None:
                return
            self.errors.residuals[links.rows] = self.covariance.correct(fit, variances)[0]

    def _first_variances(self, nodes: Indices) -> Floats:
        variances = np.zeros((2, self.state.dimensions, len(nodes)))
        variances[0] = max(FIRST_DEVIATION, FIRST_PER_NOISE * self.noise.deviations(self.noise.mean_distance)) ** 2
        variances[0, -1, self.knowledge.fixed_height[nodes + self.state.beacon_count]] = 1e-8
        return variances

    def _follow_jolts(self, far: bool) -> bool:
        """Let go of nodes that have moved unexpectedly, and put those that have leapt where they now are."""
        state, errors, covariance = self.state, self.errors, self.covariance
        errors.startled, self._next_jolt = False, self.time + JOLT_EVERY
        rows = np.flatnonzero((self._roster.pair_time > self.time - JOLT_TIME) & ~errors.muted)
        network = self.network(rows)
        jolts = find_jolts(
            replace(
                network,
                ranges=network.ranges - errors.lasting.take(rows),
                deviations=np.hypot(errors.usual(rows), self._moved(rows)),
            ),
            state.beacon_count,
            far,
        )
        self.shaken = jolts is not None and jolts.torn
        if jolts is None or not len(jolts.slots):
            return False
        nodes, leaps = jolts.slots - state.beacon_count, jolts.leaps
        variances = self.motion.hurry(nodes, jolts.moves, self.time)
        covariance.loosen(nodes, variances)
        if leaps.any():
            variances[0], variances[1] = 9 * jolts.variances, covariance.variances()[1][:, nodes]
            variances[0] = np.minimum(variances[0], self._first_variances(nodes)[0])
            state.positions[:, nodes[leaps]] += jolts.moves[:, leaps]
            covariance.restart(nodes[leaps], variances[..., leaps])
        return True

    def _moved(self, rows: Indices) -> Floats:
        """How far each link's length may have changed since its newest range."""
        speeds = np.concatenate((np.zeros(self.state.beacon_count), self.motion.speeds[0]))
        return speeds.take(self._roster.pairs.take(rows, axis=1)).sum(axis=0) * (
            self.time - self._roster.pair_time.take(rows)
        )

    def _switch(self, kind: type[JointCovariance | BlockCovariance]) -> None:
        old = self.covariance
        if isinstance(old, BlockCovariance):
            old.advance(None, self.time, self.motion)
        self.covariance = kind(self.state, float(old.node_times()), old.bias_variances(), old.marginals()())

    def _apply_pins(self) -> None:
        knowledge, nodes = self.knowledge, slice(self.state.beacon_count, None)
        self.motion.constrain(knowledge.agility(self.config)[nodes], knowledge.fixed_height[nodes])
        self.covariance.forget_biases(self.priors.pin(self.config, knowledge.delays(self.config)))
