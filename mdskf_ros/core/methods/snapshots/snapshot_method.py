"""The part of the paper's methods that the paper leaves out: which nodes have a position, and how good it is."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.mds import register
from mdskf_ros.core.methods.method import Method, Solution
from mdskf_ros.core.methods.snapshots.anchoring import anchoring
from mdskf_ros.core.methods.snapshots.misfit import range_variances
from mdskf_ros.core.methods.snapshots.snapshot import Snapshot
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

_TIE_BREAK = 1e-10  # The weight in registration of a node's last position, beside a beacon's 1.
_MIRROR_SIGMAS = 2.0
_LEAST_VARIANCE = 1e-10


class SnapshotMethod(Method):
    """Holds each node's last fix, with one entry a slot. A subclass makes the fixes, and passes them to `record`."""

    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        super().__init__(site, roster, config)
        size = site.dimensions
        self._fix = np.dtype(
            [
                ("time", float),
                ("position", float, size),
                ("covariance", float, (size, size)),
                ("ambiguous", bool),
                ("height_ambiguous", bool),
            ],
            align=True,
        )
        self._fixes = np.empty(0, self._fix)

    def solution(self, time: float) -> Solution:
        fixes = self._all_fixes()[self.roster.beacon_count :]
        identity = np.eye(self.site.dimensions)
        speed_variance = self.config.max_speed**2 / 3 + _LEAST_VARIANCE  # Uniform up to max_speed on each axis.
        drift = speed_variance * (time - fixes["time"]) ** 2
        covariances = fixes["covariance"] + drift[:, None, None] * identity
        return Solution(
            fixes["position"],
            np.zeros_like(fixes["position"]),
            covariances,
            np.broadcast_to(speed_variance * identity, covariances.shape),
            fixes["ambiguous"],
            fixes["height_ambiguous"],
        )

    def keep(self, slots: Mask, rows: Mask) -> None:
        self._fixes = self._fixes[slots[: len(self._fixes)]]

    def snapshot(self, links: Links) -> Snapshot | None:
        """The network now. The nodes just ranged are ambiguous until `record` finds otherwise."""
        self._fixes = self._all_fixes()
        self._fixes["ambiguous"][links.sources] = self._fixes["ambiguous"][links.targets] = True
        return Snapshot.since(links.time - self.config.link_window, self.roster, self.site.beacons)

    def register(self, snapshot: Snapshot, shape: Floats) -> Floats:
        """The centred map `shape` (n, d) in the site's frame. Last positions, or hints, settle what beacons do not."""
        count = len(snapshot.beacons)
        targets = np.concatenate((snapshot.beacons, self._fixes["position"][snapshot.nodes]))
        for place in np.flatnonzero(np.isnan(targets[:, 0])):
            if hint := self.site.prior(self.roster.ids[snapshot.slots[place]]).position:
                size = min(len(hint), self.site.dimensions)
                targets[place] = 0.0
                targets[place, :size] = hint[:size] - self.site.origin[:size]
        known = ~np.isnan(targets[:, 0])
        if not known.any():
            return shape
        weights = np.where(np.arange(len(shape)) < count, 1.0, _TIE_BREAK)
        points = register(shape[known], targets[known], weights[known])(shape)
        points[:count] = snapshot.beacons
        return points

    def anchored(self, snapshot: Snapshot, points: Floats, misfits: Floats) -> Mask:
        """For each node of the snapshot, whether its links leave only one x and y."""
        count = len(snapshot.beacons)
        return anchoring(snapshot.linked, points, count, self._tolerances(snapshot, misfits))[0][count:]

    def record(self, links: Links, snapshot: Snapshot, points: Floats, covariances: Floats, misfits: Floats) -> None:
        """Fix the nodes just ranged. The others keep their fix, as theirs would only lose links to the window."""
        count, nodes = len(snapshot.beacons), snapshot.nodes
        anchored, planes = anchoring(snapshot.linked, points, count, self._tolerances(snapshot, misfits))
        fixes = np.zeros(len(nodes), self._fix)
        fixes["time"] = self.roster.last_ranged[nodes]
        fixes["position"], fixes["covariance"] = points[count:], covariances
        fixes["ambiguous"] = ~anchored[count:]

        heights = np.einsum("ij,ij->i", points - planes.centres, planes.normals)
        to_mirror = np.where(planes.thick, 0.0, -2 * heights)[count:, None] * planes.normals[count:]
        if self.site.dimensions == 3:
            self._choose_heights(fixes, nodes, to_mirror, planes.level[count:])
        fixes["covariance"] += to_mirror[:, :, None] * to_mirror[:, None, :] / 2
        floors = _LEAST_VARIANCE * (1 + np.trace(fixes["covariance"], axis1=1, axis2=2))
        fixes["covariance"] += floors[:, None, None] * np.eye(self.site.dimensions)

        ranged = np.zeros(len(self._fixes), bool)
        ranged[links.sources] = ranged[links.targets] = True
        self._fixes[nodes[ranged[nodes]]] = fixes[ranged[nodes]]

    def _choose_heights(self, fixes: Floats, nodes: Indices, to_mirror: Floats, level: Mask) -> None:
        """Move each node to the side of level anchors that its height limits allow, or else to the usual side."""
        limits = [self.site.prior(self.roster.ids[slot]).height_limits for slot in nodes]
        low, high = (np.array(limits) - self.site.origin[2]).T
        both = fixes["position"][:, 2] + np.outer((0, 1), to_mirror[:, 2])
        outside, mirror_outside = np.abs(both - both.clip(low, high))
        settled = level & (outside != mirror_outside)
        unusual = to_mirror[:, 2] * self.site.usual_side > 0
        flip = level & np.where(settled, mirror_outside < outside, unusual)
        fixes["position"][flip] += to_mirror[flip]
        fixes["position"][:, 2] = fixes["position"][:, 2].clip(low, high)
        fixes["height_ambiguous"] = level & ~settled & (low < high)
        to_mirror[settled] = 0.0

    def _tolerances(self, snapshot: Snapshot, misfits: Floats) -> Floats:
        """How thick each point's anchors must be for its ranges to tell it from its mirror image."""
        variances = np.where(snapshot.linked, range_variances(snapshot.ranges, self.config.gamma), 0.0)
        variances = variances.sum(axis=1) / snapshot.linked.sum(axis=1)
        variances[len(snapshot.beacons) :] *= misfits
        return _MIRROR_SIGMAS * np.sqrt(variances)

    def _all_fixes(self) -> Floats:
        missing = len(self.roster.ids) - len(self._fixes)
        if not missing:
            return self._fixes
        blank = np.zeros(missing, self._fix)
        blank["position"] = np.nan
        return np.concatenate((self._fixes, blank))
