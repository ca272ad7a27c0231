"""The Kalman filter: the state, its covariance, and the models of motion and of range errors that drive them."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.blocks import BlockCovariance
from mdskf_ros.core.methods.mdskf.calibration import BiasPriors
from mdskf_ros.core.methods.mdskf.covariance import Covariance
from mdskf_ros.core.methods.mdskf.joint import JointCovariance
from mdskf_ros.core.methods.mdskf.knowledge import Knowledge
from mdskf_ros.core.methods.mdskf.learned import LearnedErrors
from mdskf_ros.core.methods.mdskf.link_errors import LinkErrors
from mdskf_ros.core.methods.mdskf.measurement import Measurement
from mdskf_ros.core.methods.mdskf.motion import Motion
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.noise import WhiteNoise
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection
from mdskf_ros.core.methods.mdskf.state import OFFSET, State
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

JOINT_UP_TO, JOINT_AGAIN_FROM = 190, 160  # States. The gap keeps one node's coming and going from switching.
FIRST_DEVIATION = 1.0  # m, or three times the noise if that is more.
BEND_MATTERS_FROM = 0.5  # m: a position's variance over the white noise.


class Filter:
    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        self._roster, self._config = roster, config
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
        self.time = -np.inf
        self._bends = True
        self.resize_nodes(ALL)

    def update(self, links: Links) -> None:
        """One Gauss-Newton step on the weighted stress of these ranges, under the prediction as a prior."""
        covariance, errors = self.covariance, self.errors
        layout = self.measurement.layout(links.rows)
        covariance.advance(layout, links.time, self.motion)
        fit = self.measurement.fit(layout, errors.corrected(links), links.ages)
        variances = errors.variances(links, fit, covariance.along(fit))
        if self._bends or links.time > self.motion.all_held_until:
            # A range is not linear in a position that is unsure sideways, and must not be trusted as if it were.
            bends = np.minimum(covariance.across(fit) / (2 * fit.distances), fit.distances)
            variances += 2 * bends * bends
        errors.note(fit, *covariance.correct(fit, variances))

    def learn_errors(self) -> None:
        self.errors.learn(self.time)
        self.priors.widen(self.time, self.covariance.bias_variances(), self.errors.bias_share)

    def learn_motion(self) -> None:
        last_ranged = self._roster.last_ranged[self.state.beacon_count :]
        variances = self.covariance.variances()
        self.motion.learn(last_ranged, self.state.velocities, variances[1])
        self._bends = variances[0].max(initial=0.0) > BEND_MATTERS_FROM * self.noise.base

    def restart(self, nodes: Indices, points: Floats) -> None:
        """Start these nodes afresh, standing at `points` (d, n)."""
        state, slots = self.state, nodes + self.state.beacon_count
        self.covariance.advance(None, self.time, self.motion)
        state.positions[:, nodes], state.velocities[:, nodes] = points, 0.0
        variances = np.empty((2, *points.shape))
        variances[0] = max(FIRST_DEVIATION, 3 * self.noise.deviations(self.noise.mean_distance)) ** 2
        variances[0, -1, self.knowledge.fixed_height[slots]] = 1e-8
        variances[1] = self.motion.restart(nodes, self.time)
        self.covariance.restart(nodes, variances)
        self.errors.forget(np.isin(self._roster.pairs, slots).any(axis=0))
        self._bends = True

    def network(self, rows: Indices) -> Network:
        """These rows' newest ranges, less the biases learned so far, and less sure the older they are."""
        state, roster = self.state, self._roster
        pairs = roster.pairs.take(rows, axis=1)
        ranges = self.errors.newest(roster, rows) - state.vector[OFFSET] - state.delays.take(pairs).sum(axis=0)
        speeds = np.concatenate((np.zeros(state.beacon_count), self.motion.speeds[0]))
        moved = speeds.take(pairs).sum(axis=0) * (self.time - roster.pair_time.take(rows))
        return Network(state.points(), pairs, ranges, np.hypot(self.errors.deviations(np.maximum(ranges, 0.0)), moved))

    def reconfigure(self, config: TrackerConfig) -> None:
        self._config = config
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

    def _switch(self, kind: type[JointCovariance | BlockCovariance]) -> None:
        old = self.covariance
        if isinstance(old, BlockCovariance):
            old.advance(None, self.time, self.motion)
        self.covariance = kind(self.state, float(old.node_times()), old.bias_variances(), old.marginals()())

    def _apply_pins(self) -> None:
        knowledge, nodes = self.knowledge, slice(self.state.beacon_count, None)
        self.motion.constrain(knowledge.agility(self._config)[nodes], knowledge.fixed_height[nodes])
        self.covariance.forget_biases(self.priors.pin(self._config, knowledge.delays(self._config)))
