"""The filter's mean."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.stacks import Selection, resized

NOTHING, OFFSET, STRETCH, DELAYS = range(4)


class State:
    """One vector: a constant zero, the radios' offset and stretch, each slot's delay, positions, then velocities.

    Positions are in the radios' own metres, 1 + stretch times the true ones, and so the beacons move with the stretch.
    Ranges between nodes then say nothing of it. With true positions in the state it would run away.
    A beacon's position and velocity are the column `NOTHING`. Node i is slot i + `beacon_count`.
    """

    def __init__(self, beacons: Floats) -> None:
        self.beacons = np.ascontiguousarray(beacons.T)
        self.dimensions, self.beacon_count = self.beacons.shape
        self._view(np.zeros(DELAYS + self.beacon_count), 0)

    @property
    def scale(self) -> float:
        return 1.0 + self.vector[STRETCH]

    def points(self) -> Floats:
        """Where every slot is (d, slots), in the radios' metres."""
        return np.concatenate((self.beacons * self.scale, self.positions), axis=1)

    def position_columns(self, nodes: Indices) -> Indices:
        """The columns (d, n) of these nodes' positions. Their velocities are `motion_size` further on."""
        return self.bias_size + self.node_count * np.arange(self.dimensions)[:, None] + nodes

    def resize(self, kept: Selection, count: int) -> Indices:
        """Keep some nodes and add new ones, to make `count`. Returns each column's old number, or `NOTHING`."""
        columns = np.arange(len(self.vector))
        fixed = DELAYS + self.beacon_count
        by_node = columns[fixed:].reshape(1 + 2 * self.dimensions, self.node_count)
        sources = np.concatenate((columns[:fixed], resized(by_node, kept, count, NOTHING).ravel()))
        self._view(self.vector[sources], count)
        return sources

    def _view(self, vector: Floats, count: int) -> None:
        self.vector, self.node_count = vector, count
        self.bias_size = DELAYS + self.beacon_count + count
        self.motion_size = self.dimensions * count
        self.biases, self.delays = vector[: self.bias_size], vector[DELAYS : self.bias_size]
        self.kinematics = vector[self.bias_size :].reshape(2, self.dimensions, count)
        self.positions, self.velocities = self.kinematics
