"""What a user would run instead: GTSAM and FilterPy, each given the true starting positions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import gtsam
import numpy as np
from filterpy.kalman import ExtendedKalmanFilter

from mdskf_ros.core import Ranges
from mdskf_ros.core.arrays import Floats, Indices

_BEACON_SIGMA = 1e-3
_VERTICAL = 0.3  # Robots climb more slowly than they travel.


@dataclass(frozen=True)
class Start:
    """Where each radio is at first (n, d), in the order of the ids that every `Ranges` holds."""

    points: Floats
    nodes: Indices
    beacons: Indices

    @classmethod
    def of(cls, ids: Sequence[str], beacons: Mapping[str, Sequence[float]], nodes: Mapping[str, Floats]) -> Start:
        is_beacon = np.array([name in beacons for name in ids])
        points = np.array([beacons[name] if name in beacons else nodes[name] for name in ids], float)
        return cls(points, np.flatnonzero(~is_beacon), np.flatnonzero(is_beacon))

    @property
    def axis_scales(self) -> Floats:
        return np.array([1, 1, _VERTICAL])[: self.points.shape[1]]


class Peer(Protocol):
    def update(self, ranges: Ranges) -> Floats:
        """The positions (m, d) of the start's `nodes`."""


class _Gtsam:
    """Nodes walk at random by `walk` metres in a second, and ranges have the standard deviation `sigma`."""

    def __init__(self, start: Start, walk: float, sigma: float) -> None:
        size = start.points.shape[1]
        self.prior, self.between, self.range = (
            getattr(gtsam, f"{name}{size}") for name in ("PriorFactorPoint", "BetweenFactorPoint", "RangeFactor")
        )
        self.extract = getattr(gtsam.utilities, f"extractPoint{size}")
        self.start, self.positions = start, start.points[start.nodes]
        self.time: float | None = None
        self.walk = walk * start.axis_scales
        self.range_noise: gtsam.noiseModel.Base = gtsam.noiseModel.Isotropic.Sigma(1, sigma)
        self.start_noise = gtsam.noiseModel.Isotropic.Sigma(size, 1.0)
        self.beacon_noise = gtsam.noiseModel.Isotropic.Sigma(size, _BEACON_SIGMA)

    def motion_noise(self, time: float) -> gtsam.noiseModel.Base:
        last, self.time = self.time, time
        if last is None:
            return self.start_noise
        return gtsam.noiseModel.Diagonal.Sigmas(self.walk * (time - last) ** 0.5 + 1e-4)

    def add_ranges(self, graph: gtsam.NonlinearFactorGraph, sources: Indices, targets: Indices, ranges: Floats) -> None:
        add, factor, noise = graph.add, self.range, self.range_noise
        for source, target, distance in zip(sources.tolist(), targets.tolist(), ranges.tolist(), strict=True):
            add(factor(source, target, distance, noise))


class GtsamSnapshot(_Gtsam):
    """GTSAM at its cheapest: two warm-started Gauss-Newton steps a snapshot, with a prior at the last position.

    It takes the steps without an optimizer object, which would also evaluate the error three times.
    """

    def __init__(self, start: Start, walk: float, sigma: float) -> None:
        super().__init__(start, walk, sigma)
        self.beacon_priors, self.values = gtsam.NonlinearFactorGraph(), gtsam.Values()
        for key, point in enumerate(start.points):
            self.values.insert(key, point)
        for key in start.beacons.tolist():
            self.beacon_priors.add(self.prior(key, start.points[key], self.beacon_noise))

    def update(self, ranges: Ranges) -> Floats:
        graph, noise = gtsam.NonlinearFactorGraph(self.beacon_priors), self.motion_noise(ranges.time)
        for key, position in zip(self.start.nodes.tolist(), self.positions, strict=True):
            graph.add(self.prior(key, position, noise))
        self.add_ranges(graph, ranges.sources, ranges.targets, ranges.distances)
        ordering = gtsam.Ordering.ColamdNonlinearFactorGraph(graph)
        for _ in range(2):
            self.values = self.values.retract(graph.linearize(self.values).optimize(ordering))
        self.positions = self.extract(self.values)[self.start.nodes]
        return self.positions


class GtsamSmoother(_Gtsam):
    """GTSAM's incremental fixed-lag smoother over the last `lag` updates, with Huber range factors if `robust`."""

    def __init__(self, start: Start, walk: float, sigma: float, lag: float = 5, robust: bool = True) -> None:
        super().__init__(start, walk, sigma)
        if robust:
            huber = gtsam.noiseModel.mEstimator.Huber.Create(1.345)
            self.range_noise = gtsam.noiseModel.Robust.Create(huber, self.range_noise)
        parameters = gtsam.ISAM2Params()
        parameters.relinearizeSkip = 1
        self.smoother = gtsam.IncrementalFixedLagSmoother(lag, parameters)
        self.steps = 0
        self.is_beacon = set(start.beacons.tolist())
        self.places = np.arange(len(start.points))
        self.places[start.nodes] += len(start.points)  # The newest nodes then have the highest keys.

    def update(self, ranges: Ranges) -> Floats:
        graph, values, stride = gtsam.NonlinearFactorGraph(), gtsam.Values(), len(self.start.points)
        noise, still, base = self.motion_noise(ranges.time), np.zeros_like(self.walk), 2 * self.steps * stride
        # Each update has its own copy of the beacons that it hears. A lasting one would tie all updates together.
        heard = self.is_beacon.intersection(ranges.sources.tolist() + ranges.targets.tolist())
        for beacon in heard:
            values.insert(base + beacon, self.start.points[beacon])
            graph.add(self.prior(base + beacon, self.start.points[beacon], self.beacon_noise))
        keys = (base + self.places[self.start.nodes]).tolist()
        for key, position in zip(keys, self.positions, strict=True):
            values.insert(key, position)
            graph.add(self.between(key - 2 * stride, key, still, noise) if base else self.prior(key, position, noise))
        self.add_ranges(graph, base + self.places[ranges.sources], base + self.places[ranges.targets], ranges.distances)
        self.steps += 1
        self.smoother.update(graph, values, dict.fromkeys([*keys, *(base + k for k in heard)], float(self.steps)))
        self.positions = self.extract(self.smoother.calculateEstimate())[-len(keys) :]
        return self.positions


class FilterPyEkf:
    """One constant-velocity filter for all nodes, with Cauchy weights and a gate for wild ranges if `robust`."""

    def __init__(self, start: Start, acceleration: float, sigma: float, robust: bool = True) -> None:
        self.points, self.nodes, self.variance, self.robust = start.points.copy(), start.nodes, sigma**2, robust
        self.size = size = start.points[start.nodes].size
        self.filter = ExtendedKalmanFilter(2 * size, 1)
        self.filter.x = np.concatenate((start.points[start.nodes].ravel(), np.zeros(size)))
        self.time: float | None = None
        density = np.diag(np.tile((acceleration * start.axis_scales) ** 2, len(start.nodes)))
        self.noise_terms = np.array(
            [np.kron(term, density) for term in ([[0, 0], [0, 1]], [[0, 1 / 2], [1 / 2, 0]], [[1 / 3, 0], [0, 0]])]
        ).transpose(1, 2, 0)

    def update(self, ranges: Ranges) -> Floats:
        ekf, size = self.filter, self.size
        elapsed, self.time = 0.0 if self.time is None else ranges.time - self.time, ranges.time
        np.fill_diagonal(ekf.F[:size, size:], elapsed)
        ekf.Q = self.noise_terms @ (elapsed, elapsed**2, elapsed**3)
        ekf.predict()

        self.points[self.nodes] = ekf.x[:size].reshape(len(self.nodes), -1)
        offsets = self.points[ranges.sources] - self.points[ranges.targets]
        predicted = np.sqrt((offsets**2).sum(axis=1)) + 1e-9
        links, directions = np.arange(len(ranges)), offsets / predicted[:, None]
        slopes = np.zeros((len(ranges), *self.points.shape))
        slopes[links, ranges.sources], slopes[links, ranges.targets] = directions, -directions
        jacobian = np.zeros((len(ranges), 2 * size))
        jacobian[:, :size] = slopes[:, self.nodes].reshape(len(ranges), -1)
        variances = np.full(len(ranges), self.variance)
        if self.robust:
            surprise = (ranges.distances - predicted) ** 2 / ((jacobian @ ekf.P * jacobian).sum(axis=1) + variances)
            variances *= 1 + surprise / 4
            jacobian[surprise > 400] = 0.0
        ekf.update(ranges.distances, lambda _: jacobian, lambda _: predicted, np.diag(variances))
        return ekf.x[:size].reshape(len(self.nodes), -1)
