"""The paper's baseline: an extended Kalman filter on positions that walk at random, eq. 26 to 33.

The paper gives it no start and no anchor. Here classical MDS starts each node, and beacons are not in the state.
"""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.limits import MAX_COORDINATE
from mdskf_ros.core.links import Links
from mdskf_ros.core.mds import classical_mds
from mdskf_ros.core.methods.snapshots.misfit import Linearised, map_errors, range_variances, unexplained_errors
from mdskf_ros.core.methods.snapshots.snapshot import Snapshot
from mdskf_ros.core.methods.snapshots.snapshot_method import SnapshotMethod
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

_CONDITION = 1e-10
_START = np.dtype([("last_seen", float), ("doubted_until", float), ("links", int)])


class Estimator(SnapshotMethod):
    max_nodes = 1000

    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        super().__init__(site, roster, config)
        self._points = site.beacons.copy()
        self._covariance: Floats = np.empty((0, 0))
        self._time = -np.inf
        self._starts = np.zeros(len(site.beacons), _START)

    def update(self, links: Links) -> None:
        self._predict(links.time)
        snapshot = self.snapshot(links)
        if snapshot is None:
            return
        self._start_nodes(snapshot, links.time)
        self._correct(links, snapshot)
        if not self._is_sound(snapshot):
            self._starts["last_seen"], self._covariance[:] = -np.inf, 0.0
            self._start_nodes(snapshot, links.time)
        points = self._points[snapshot.slots]
        unexplained, misfits = unexplained_errors(snapshot, points, self.config.gamma)
        self.record(links, snapshot, points, self._node_covariances(snapshot.nodes) + unexplained, misfits)

    def keep(self, slots: Mask, rows: Mask) -> None:
        super().keep(slots, rows)
        kept = np.flatnonzero(slots[: len(self._points)])
        self._points, self._starts = self._points[kept], self._starts[kept]
        coordinates = self._coordinates(kept[self.roster.beacon_count :]).ravel()
        self._covariance = self._covariance[np.ix_(coordinates, coordinates)]

    def _predict(self, time: float) -> None:
        sigma_w = self.config.max_speed if self.config.sigma_w is None else self.config.sigma_w
        if len(self._covariance):
            self._covariance[np.diag_indices_from(self._covariance)] += sigma_w**2 * (time - self._time)  # Eq. 11
        self._time = time
        if joined := len(self.roster.ids) - len(self._points):
            self._points = np.pad(self._points, ((0, joined), (0, 0)))
            self._covariance = np.pad(self._covariance, (0, joined * self.site.dimensions))
            self._starts = np.append(self._starts, np.array([(-np.inf, np.inf, 0)] * joined, _START))

    def _start_nodes(self, snapshot: Snapshot, time: float) -> None:
        """Start the nodes that are new or were lost, and again as links come in while their start is in doubt."""
        nodes, link_count = snapshot.nodes, np.count_nonzero(snapshot.linked)
        starts = self._starts[nodes]
        new = (starts["links"] < link_count) & (time <= starts["doubted_until"])
        new |= starts["last_seen"] < time - self.config.lost_after
        self._starts["last_seen"][nodes] = time
        if not new.any():
            return
        points = self.register(snapshot, classical_mds(snapshot.distances(), self.site.dimensions))
        covariances, misfits = map_errors(snapshot, points, self.config.gamma)
        anchored = self.anchored(snapshot, points, misfits)[new]
        self._starts["doubted_until"][nodes[new]] = np.where(anchored, time + self.config.link_window, np.inf)
        self._starts["links"][nodes[new]] = link_count
        self._points[nodes[new]] = points[len(snapshot.beacons) :][new]
        if self.site.dimensions == 3:
            # In the plane of level beacons no range has a slope in z, and the filter would never leave it.
            flat = new & (np.abs(self._points[nodes, 2]) < 0.1 * np.sqrt(covariances[:, 2, 2]))
            self._points[nodes[flat], 2] = self.site.usual_side * 0.1 * np.sqrt(covariances[flat, 2, 2])
        own = self._coordinates(nodes[new])
        self._covariance[own.ravel()] = self._covariance[:, own.ravel()] = 0.0
        self._covariance[own[:, :, None], own[:, None, :]] = covariances[new]

    def _correct(self, links: Links, snapshot: Snapshot) -> None:
        """Eq. 12, through HᵀR⁻¹H over the nodes ranged, so that the cost does not grow with the square of the links."""
        placed = np.zeros(len(self._points), bool)
        placed[snapshot.slots] = True
        usable = placed[links.sources] & placed[links.targets]
        slots, ends = np.unique(np.stack((links.sources, links.targets))[:, usable].ravel(), return_inverse=True)
        fixed = int(slots.searchsorted(self.roster.beacon_count))
        if fixed == len(slots):
            return
        distances = links.distances[usable]
        precisions = 1 / range_variances(distances, self.config.gamma)  # Eq. 31
        weights = _pair_sums(ends, precisions, len(slots))
        ranges = _pair_sums(ends, precisions * distances, len(slots)) / np.where(weights > 0, weights, 1.0)
        information, gradient = Linearised.about(self._points[slots], ranges, weights).normal_equations(fixed)

        ranged = self._coordinates(slots[fixed:]).ravel()
        cross = self._covariance[ranged]
        system = information @ cross[:, ranged]
        system[np.diag_indices(len(ranged))] += 1 + _CONDITION * np.abs(system).max()
        gain = np.linalg.solve(system.T, cross).T
        self._points[self.roster.beacon_count :] += (gain @ gradient).reshape(-1, self.site.dimensions)
        covariance = self._covariance - gain @ information @ cross
        self._covariance = (covariance + covariance.T) / 2

    def _is_sound(self, snapshot: Snapshot) -> bool:
        """False if absurd ranges have thrown a node off the map, or rounding has broken a covariance."""
        on_map = np.abs(self._points).max() < MAX_COORDINATE
        return bool(on_map and np.linalg.eigvalsh(self._node_covariances(snapshot.nodes)).min() > 0)

    def _node_covariances(self, nodes: Indices) -> Floats:
        own = self._coordinates(nodes)
        return self._covariance[own[:, :, None], own[:, None, :]]

    def _coordinates(self, nodes: Indices) -> Indices:
        """Where each node's coordinates (m, d) are in the state."""
        dimensions = self.site.dimensions
        return (nodes[:, None] - self.roster.beacon_count) * dimensions + np.arange(dimensions)


def _pair_sums(ends: Indices, values: Floats, size: int) -> Floats:
    """A symmetric matrix of the sum of `values` over each pair's links. `ends` is the sources, then the targets."""
    sources, targets = ends.reshape(2, -1)
    sums = np.bincount(sources * size + targets, values, size * size).reshape(size, size)
    return sums + sums.T
