"""Minimising the MDS stress of many separate groups of points at once, with a loss that expects NLOS."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.linear import Jacobian
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.stacks import apply, diagonal, inverse, outer_totals

LONG_FREEDOM, SHORT_FREEDOM = 1.5, 4.0
_FIRST_DAMPING = 0.05
_SETTLED = 0.02  # Of the loss of one link that is a deviation off.


def loss(errors: Floats) -> Floats:
    """The negative log of a Student t whose long side has the heavier tail. `errors` are in deviations."""
    freedom = np.where(errors > 0, LONG_FREEDOM, SHORT_FREEDOM)
    return 0.5 * (freedom + 1) * np.log1p(errors * errors / freedom)


def loss_weights(errors: Floats) -> Floats:
    """The weights at which least squares has the slope of `loss`."""
    freedom = np.where(errors > 0, LONG_FREEDOM, SHORT_FREEDOM)
    return (freedom + 1) / (freedom + errors * errors)


@dataclass(frozen=True)
class Stress:
    """Only `free` points move, and links between them stay within one of the `groups` (a label for each point).

    Each point's last coordinate is held between `limits` (2, n).
    """

    network: Network
    free: Mask
    groups: Indices
    limits: Floats

    @property
    def link_groups(self) -> Indices:
        first, second = self.network.pairs
        return self.groups[np.where(self.free[first], first, second)]

    def errors(self, points: Floats) -> Floats:
        return (self.network.ranges - self.network.between(points)[1]) / self.network.deviations

    def scales(self, errors: Floats) -> Floats:
        """For each group, how many times larger than their deviations its errors typically are; at least 1."""
        groups, size = self.link_groups, self.network.size
        logs = np.bincount(groups, np.log(0.5 + 1.2 * np.abs(errors)), size)
        return np.maximum(np.exp(logs / np.maximum(np.bincount(groups, minlength=size), 1)), 1.0)

    def minimise(self, starts: list[Floats], rounds: int) -> list[Floats]:
        """The nearest minimum to each of several starts (d, n), all found in one pass."""
        network, count = self.network, len(starts)
        shifts = network.size * np.arange(count)[:, None]
        pairs = (network.pairs[:, None] + shifts).reshape(2, -1)
        copies = Network(np.hstack(starts), pairs, np.tile(network.ranges, count), np.tile(network.deviations, count))
        whole = Stress(copies, np.tile(self.free, count), (self.groups + shifts).ravel(), np.tile(self.limits, count))
        return np.split(whole._descend(rounds), count, axis=1)

    def unfold(self, start: Floats, rounds: int) -> Floats:
        """Let folds open out through an extra dimension, which is then squeezed shut."""
        reach = np.median(self.network.ranges)
        extra = reach * 0.3 * np.sin(np.arange(self.network.size) * 2.4) * self.free
        lifted = replace(self, network=replace(self.network, points=np.vstack((extra, start))))
        return lifted._descend(rounds, squeeze=np.geomspace(0.002, 0.5, rounds))[1:]

    def _descend(self, rounds: int, squeeze: Floats | None = None) -> Floats:
        """Levenberg-Marquardt, with a damping for each group."""
        network, groups, link_groups = self.network, self.groups, self.link_groups
        d, size = network.points.shape
        points, damping = self._within_limits(network.points.copy()), np.full(size, _FIRST_DAMPING)
        jacobian = Jacobian((network.pairs[:, None] + size * np.arange(d)[:, None]).reshape(2 * d, -1), d * size)
        movable = np.tile(self.free, (d, 1))
        movable[-1] &= self.limits[0] < self.limits[1]
        for index in range(rounds):
            directions, lengths = network.between(points)
            residuals = network.ranges - lengths
            deviations = network.deviations * self.scales(residuals / network.deviations)[link_groups]
            errors = residuals / deviations
            weights = loss_weights(errors) / deviations**2
            total = network.at_ends(weights) + 1e-30
            stiffness, pull = np.where(movable, total * damping[groups], total * 1e9), np.zeros((d, size))
            if squeeze is not None:
                stiffness[0] += squeeze[index] * total
                pull[0] = -squeeze[index] * total * points[0]
            blocks = np.add(*(outer_totals(end, directions, weights, size) for end in network.pairs))
            diagonal(blocks)[:] += stiffness
            jacobian.fill(np.concatenate((directions, -directions)))
            step = _solve(jacobian, weights, residuals, stiffness, inverse(blocks), pull)
            trial = self._within_limits(points + step * movable)
            if squeeze is not None:
                points = trial
                continue
            after = (network.ranges - network.between(trial)[1]) / deviations
            gains = np.bincount(link_groups, loss(errors) - loss(after), size)
            np.copyto(points, trial, where=(gains > 0)[groups])
            damping = np.where(gains > 0, np.maximum(damping / 8, 1e-7), np.minimum(damping * 10, 1e3))
            if index >= 2 and np.abs(gains).max() < _SETTLED * max(1, len(errors) / 200):
                break
        return points

    def _within_limits(self, points: Floats) -> Floats:
        np.copyto(points[-1], np.clip(points[-1], *self.limits), where=self.free)
        return points


def _solve(
    jacobian: Jacobian, weights: Floats, residuals: Floats, stiffness: Floats, inverses: Floats, pull: Floats
) -> Floats:
    def precondition(vector: Floats) -> Floats:
        return apply(inverses, vector.reshape(pull.shape)).ravel()

    prior = stiffness.ravel().__mul__
    return jacobian.solve(weights, residuals, prior, precondition, 1e-4, 20, pull.ravel())[0].reshape(pull.shape)
