"""The filter at one moment. Taking it is a few copies; each output is worked out only when it is read."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.geometry import Doubts
from mdskf_ros.core.methods.mdskf.motion import Dynamics
from mdskf_ros.core.methods.mdskf.stacks import diagonal

_LEAST_VARIANCE = 1e-10
_LEAST_SHARE = 1e-9  # Of a covariance's trace, so that rounding cannot make it indefinite.


class Snapshot:
    """Has the attributes of a `Solution`."""

    __slots__ = (
        "_doubts",
        "_dynamics",
        "_kinematics",
        "_limits",
        "_marginals",
        "_placed",
        "_scale",
        "_since",
        "_still",
        "_time",
    )

    def __init__(self, filter: Filter, doubts: Doubts, placed: Mask | None, time: float) -> None:
        """`placed` says which nodes have a position, and is None if all do."""
        state, covariance = filter.state, filter.covariance
        self._kinematics, self._scale = state.kinematics.copy(), state.scale
        self._marginals, self._since = covariance.marginals(), covariance.node_times()
        self._still = isinstance(self._since, float) and self._since == time
        self._dynamics, self._doubts, self._placed, self._time = filter.motion.dynamics, doubts, placed, time
        self._limits = filter.knowledge.limits[:, state.beacon_count :] if filter.knowledge.any_limits else None

    @classmethod
    def gather(cls, snapshots: Sequence["Snapshot"], updates: Indices, nodes: Indices) -> "Snapshot":
        """One snapshot whose node k is `nodes[k]` of `snapshots[updates[k]]`, at that one's time."""

        def picked(arrays: list[np.ndarray]) -> np.ndarray:
            return np.ascontiguousarray(np.moveaxis(np.array(arrays)[updates, ..., nodes], 0, -1))

        rows, count = cls.__new__(cls), snapshots[0]._kinematics.shape[-1]
        rows._kinematics = picked([one._kinematics for one in snapshots])
        rows._scale = np.array([one._scale for one in snapshots])[updates]
        rows._time = np.array([one._time for one in snapshots])[updates]
        since, zeros, everyone = [one._since for one in snapshots], np.zeros(count), np.ones(count, bool)
        rows._since = picked([zeros + one if isinstance(one, float) else one for one in since])
        rows._still, rows._dynamics = bool((rows._since == rows._time).all()), snapshots[0]._dynamics
        if not rows._still:
            noise = picked([one._dynamics.noise for one in snapshots])
            rows._dynamics = Dynamics(noise, picked([one._dynamics.held_until for one in snapshots]))
        names = ("ambiguous", "height_ambiguous", "floor")
        rows._doubts = Doubts(*(picked([getattr(one._doubts, name) for one in snapshots]) for name in names))
        rows._placed = picked([everyone if one._placed is None else one._placed for one in snapshots])
        rows._limits = None if snapshots[-1]._limits is None else snapshots[-1]._limits[:, nodes]
        rows._marginals = partial(np.asarray, _at_once([one._marginals for one in snapshots])[..., nodes, updates])
        return rows

    @property
    def ambiguous(self) -> Mask:
        return self._doubts.ambiguous

    @property
    def height_ambiguous(self) -> Mask:
        return self._doubts.height_ambiguous

    @property
    def positions(self) -> Floats:
        positions = self._kinematics[0]
        if not self._still:
            positions = positions + self._dynamics.travel(self._since, self._time)[0] * self._kinematics[1]
        positions = positions / self._scale
        if self._limits is not None:
            positions[-1] = np.minimum(np.maximum(positions[-1], self._limits[0]), self._limits[1])
        if self._placed is not None:
            positions[:, ~self._placed] = np.nan
        return positions.T

    @property
    def velocities(self) -> Floats:
        decay = 1.0 if self._still else self._dynamics.travel(self._since, self._time)[1]
        return (self._kinematics[1] * (decay / self._scale)).T

    @property
    def covariances(self) -> Floats:
        blocks = self._marginals()
        matrices = blocks[0, 0] + self._doubts.floor
        if not self._still:
            travel, decay = self._dynamics.travel(self._since, self._time)
            matrices += travel * (blocks[0, 1] + blocks[1, 0] + travel * blocks[1, 1])
            diagonal(matrices)[:] += self._dynamics.added_noise(self._time - self._since, travel, decay)[0, 0]
        if self._limits is not None:
            free = self._limits[0] < self._limits[1]
            matrices[-1] *= free
            matrices[:, -1] *= free
        return self._finished(matrices)

    @property
    def velocity_covariances(self) -> Floats:
        matrices = self._marginals()[1, 1]
        if not self._still:
            travel, decay = self._dynamics.travel(self._since, self._time)
            matrices = matrices * (decay * decay)
            diagonal(matrices)[:] += self._dynamics.added_noise(self._time - self._since, travel, decay)[1, 1]
        return self._finished(matrices)

    def _finished(self, matrices: Floats) -> Floats:
        matrices = (matrices + matrices.swapaxes(0, 1)) * (0.5 / self._scale**2)
        variances = diagonal(matrices)
        variances += _LEAST_SHARE * np.add.reduce(variances) + _LEAST_VARIANCE
        return matrices.T


def _at_once(calls: list["partial[Floats]"]) -> Floats:
    """The results of these calls along a new last axis, by one call for each run of the same function."""
    results = []
    for _, run in groupby(calls, lambda call: call.func):
        alike = list(run)
        arrays = (np.moveaxis(np.array(same), 0, -1) for same in zip(*[call.args for call in alike], strict=True))
        results.append(alike[0].func(*arrays, **alike[0].keywords))
    return results[0] if len(results) == 1 else np.concatenate(results, axis=-1)
