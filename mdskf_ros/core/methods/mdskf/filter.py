"""The Kalman filter: the state, its covariance, and the models of motion and of range errors that drive them."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.config import TrackerConfig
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
from mdskf_ros.core.methods.mdskf.state import OFFSET, STRETCH, State
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

JOINT_UP_TO, JOINT_AGAIN_FROM = 190, 160  # States. The gap keeps one node's coming and going from switching.
FIRST_DEVIATION, FIRST_PER_NOISE = 1.0, 5.0  # m, or this many times the noise if that is more.
SPARE_LINKS = 2.0  # For each coordinate.
BEND_MATTERS_FROM = 1.0  # m: a position's variance over the white noise.


class Filter:
    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        self._site, self._roster, self.config = site, roster, config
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
        self.unsure = True
        self.resize_nodes(ALL)

    def is_wide(self, variance: float) -> bool:
        """Whether a position with this variance is unsure enough for ranges to it to bend."""
        return variance > BEND_MATTERS_FROM * self.noise.base

    def learn_errors(self) -> None:
        self.errors.learn(self.time, self.state.motion_size)
        opened = self.priors.widen(
            self.time, self.covariance.bias_variances(), self.errors.bias_shares(), self.errors.common
        )
        if opened:
            self._free_positions()

    def learn_motion(self) -> None:
        last_ranged = self._roster.last_ranged[self.state.beacon_count :]
        variances = self.covariance.variances()
        self.motion.learn(self.time, last_ranged, self.state.kinematics, variances, bool(self.errors.hidden < 1))
        self.unsure = self.is_wide(variances[0].max(initial=0.0))

    def restart(self, nodes: Indices, points: Floats) -> None:
        """Start these nodes afresh, standing at `points` (d, n)."""
        state, slots = self.state, nodes + self.state.beacon_count
        self.covariance.advance(None, self.time, self.motion)
        state.positions[:, nodes], state.velocities[:, nodes] = points, 0.0
        variances = self.first_variances(nodes)
        variances[1] = self.motion.restart(nodes, points, self.time)
        self.covariance.restart(nodes, variances)
        self.errors.forget(np.flatnonzero(np.isin(self._roster.pairs, slots).any(axis=0)))
        self.unsure = True

    def first_variances(self, nodes: Indices) -> Floats:
        """The variances (2, d, n) of newly placed nodes, with those of velocity left at zero."""
        variances = np.zeros((2, self.state.dimensions, len(nodes)))
        variances[0] = max(FIRST_DEVIATION, FIRST_PER_NOISE * self.noise.deviations(self.noise.mean_distance)) ** 2
        variances[0, -1, self.knowledge.fixed_height[nodes + self.state.beacon_count]] = 1e-8
        return variances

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

    def network(self, rows: Indices, deviations: Floats | None = None) -> Network:
        """These rows' newest ranges, less the biases learned so far, and less sure the older they are."""
        state, roster = self.state, self._roster
        pairs = roster.pairs.take(rows, axis=1)
        ranges = self.errors.newest(roster, rows) - state.vector[OFFSET] - state.delays.take(pairs).sum(axis=0)
        if self.measurement.lift:
            ranges = np.sqrt(np.maximum(ranges * ranges - self.measurement.lifts(rows), 0.0))
        if deviations is None:
            deviations = self.errors.deviations(np.maximum(ranges, 0.0))
        speeds = np.concatenate((np.zeros(state.beacon_count), self.motion.speeds[0]))
        moved = speeds.take(pairs).sum(axis=0) * (self.time - roster.pair_time.take(rows))
        return Network(state.points(), pairs, ranges, np.hypot(deviations, moved))

    def reconfigure(self, config: TrackerConfig) -> None:
        self.config = config
        self.noise.reconfigure(config)
        self.errors.refresh()
        self._apply_pins()

    def resize_nodes(self, kept: Selection) -> None:
        """Match the roster's slots, of which the `kept` ones are known. Must be followed by `resize_rows`."""
        state, ids = self.state, self._roster.ids
        nodes, count = kept if isinstance(kept, slice) else kept[state.beacon_count :], len(ids) - state.beacon_count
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
        self.priors.count_links(self._roster.pairs)
        self.errors.resize(kept, self._roster.pair_range)

    def _free_positions(self) -> None:
        """The positions so far took the radios to be unbiased, and must not vouch for that.

        Where the ranges could not tell an offset from a move anyway, letting go would only add error.
        """
        nodes = np.arange(self.state.node_count)
        variances = self.first_variances(nodes)
        variances[0, :2] *= len(self._roster.pair_time) > SPARE_LINKS * self.state.motion_size
        variances[0, 2:] *= self._site.is_level
        self.covariance.loosen(nodes, variances)

    def _switch(self, kind: type[JointCovariance | BlockCovariance]) -> None:
        old = self.covariance
        if isinstance(old, BlockCovariance):
            old.advance(None, self.time, self.motion)
        self.covariance = kind(self.state, float(old.node_times()), old.bias_variances(), old.marginals()())

    def _apply_pins(self) -> None:
        knowledge, nodes = self.knowledge, slice(self.state.beacon_count, None)
        self.motion.constrain(knowledge.agility(self.config)[nodes], knowledge.fixed_height[nodes])
        self.covariance.forget_biases(self.priors.pin(self.config, knowledge.delays(self.config)))
