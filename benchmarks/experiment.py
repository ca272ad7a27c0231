"""The MDS-Kalman paper's experiment, and the lowest error that it allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core import Tracker, TrackerConfig
from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.methods.snapshots.misfit import Linearised, range_variances
from mdskf_ros.sim import Simulator, load_scenario

SNAPSHOTS = 500
FIRST_SCORED = 50
_BEACONS = 4
_STEP_VARIANCE = 2**2 / 12  # Of a step uniform on 0 to 2 m.
_START_VARIANCE = 100**2 / 12


@dataclass(frozen=True)
class Experiment:
    """`size` is the paper's N, which counts the four beacons. A range's standard deviation is d / `gamma`."""

    gamma: float
    seed: int
    size: int = 20
    snapshots: int = SNAPSHOTS

    def simulator(self) -> Simulator:
        radio = {"noise_growth": 1 / self.gamma}
        return Simulator(load_scenario("paper", nodes=self.size - _BEACONS, seed=self.seed, radio=radio))

    def truth(self) -> Floats:
        """The moving nodes' positions (snapshots, n, 2)."""
        return np.array([frame.positions for frame in self.simulator().frames(self.snapshots)])

    def track(self, config: TrackerConfig) -> Floats:
        """As `truth`, but estimated. NaN where a node has no position."""
        simulator = self.simulator()
        tracker = Tracker(simulator.beacons, config)
        positions = np.full((self.snapshots, len(simulator.node_ids), 2), np.nan)
        for snapshot, frame in zip(positions, simulator.frames(self.snapshots), strict=True):
            estimate = tracker.update(frame.ranges)
            snapshot[np.searchsorted(simulator.node_ids, estimate.ids)] = estimate.positions
        return positions

    def errors(self, config: TrackerConfig) -> Floats:
        return self.score(self.track(config))

    def score(self, positions: Floats) -> Floats:
        """The mean error of the moving nodes at each snapshot (eq. 34), infinite if one has no position."""
        errors = np.linalg.norm(positions - self.truth(), axis=2).mean(axis=1)
        return np.where(np.isnan(errors), np.inf, errors)

    def bound(self) -> Floats:
        """The posterior Cramér-Rao bound on the nodes' RMSE at each snapshot, along the true paths.

        It is for a tracker that knows γ and each node's mean step. Steps count as Gaussian, with their true variance.
        """
        beacons, truth = np.array(list(self.simulator().beacons.values())), self.truth()
        identity, bounds = np.eye(truth[0].size), []
        predicted = _START_VARIANCE * identity
        for nodes in truth:
            points = np.concatenate((beacons, nodes))
            distances = np.linalg.norm(points[:, None] - points, axis=2)
            # Since the noise grows with distance, its size tells a little about the distance too.
            weights = (1 + 2 / self.gamma**2) / range_variances(distances, self.gamma)
            information = Linearised.about(points, distances, weights).normal_equations(len(beacons))[0]
            covariance = np.linalg.inv(np.linalg.inv(predicted) + information)
            bounds.append(np.sqrt(np.trace(covariance) / len(nodes)))
            predicted = covariance + _STEP_VARIANCE * identity
        return np.array(bounds)


@dataclass(frozen=True)
class Outcome:
    """One method on several seeds: the first seed's `positions`, and the `errors` (seeds, snapshots)."""

    config: TrackerConfig
    positions: Floats
    errors: Floats

    @classmethod
    def of(cls, experiments: Sequence[Experiment], config: TrackerConfig) -> Outcome:
        tracks = [each.track(config) for each in experiments]
        return cls(config, tracks[0], np.array(list(map(Experiment.score, experiments, tracks))))


def scored_bound(gamma: float, seeds: Sequence[int]) -> float:
    """The bound on the RMSE over the scored snapshots of all `seeds`, with N = 20."""
    bounds = np.array([Experiment(gamma, seed).bound()[FIRST_SCORED:] for seed in seeds])
    return float(np.sqrt(np.mean(bounds**2)))


# By N and γ, and then by method.
Results = Mapping[tuple[int, float], Mapping[str, Outcome]]
