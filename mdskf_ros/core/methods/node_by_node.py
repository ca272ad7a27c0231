"""What `grid` and `least_squares` share: each places every node by itself, and neither estimates velocity."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.methods.method import Method, Solution
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

_LEVEL = 0.3  # Beacons within this many metres of one height cannot tell above from below.
_THINNEST = 0.01  # Anchors are in line if their spread across it is under this share of their spread along it.
_MAX_CONDITION = 1e12


class Heights:
    """The heights that a node may have, from the site's origin."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.level = site.dimensions == 3 and len(site.beacons) > 0 and np.ptp(site.beacons[:, 2].round(6)) <= _LEVEL

    def given(self, node: str) -> tuple[float, float]:
        low, high = self._site.prior(node).height_limits
        origin = float(self._site.origin[-1])
        return round(low - origin, 6), round(high - origin, 6)

    def searched(self, node: str) -> tuple[float, float]:
        """With level beacons that is one side of them, if both are allowed."""
        low, high = self.given(node)
        if self.level and low < 0 < high:
            side = self._site.usual_side if low == -high else low + high
            return (0.0, high) if side > 0 else (low, 0.0)
        return low, high


class NodeByNode(Method):
    """Holds each slot's newest fix. A beacon's is its position, with no uncertainty."""

    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        super().__init__(site, roster, config)
        size = site.dimensions
        self._unplaced = np.array(
            (np.nan, 0, -np.inf, True, False),
            [
                ("position", float, (size,)),
                ("covariance", float, (size, size)),
                ("time", float),
                ("ambiguous", bool),
                ("height_ambiguous", bool),
            ],
        )
        self.fixes = np.full(len(site.beacons), self._unplaced)
        # Rounded, so that the choice between equally good answers does not hang on the last bit of the origin.
        self.fixes["position"] = site.beacons.round(6)
        self.heights = Heights(site)

    def grow(self) -> None:
        self.fixes = padded(self.fixes, len(self.roster.ids), self._unplaced)

    def keep(self, slots: Mask, rows: Mask) -> None:
        self.fixes = padded(self.fixes, len(slots), self._unplaced)[slots]

    def solution(self, time: float) -> Solution:
        fixes = padded(self.fixes, len(self.roster.ids), self._unplaced)[self.roster.beacon_count :]
        pace = np.eye(self.site.dimensions) * max(self.config.max_speed / 2, 1e-3) ** 2
        silence = np.minimum(time - fixes["time"], self.config.forget_after)
        covariances = fixes["covariance"] + silence[:, None, None] ** 2 * pace
        still, paces = np.zeros(fixes["position"].shape), np.zeros(covariances.shape) + pace
        return Solution(fixes["position"], still, covariances, paces, fixes["ambiguous"], fixes["height_ambiguous"])

    def hint(self, slot: int) -> Floats | None:
        """The rough x and y that the user gave, from the origin."""
        position = self.site.prior(self.roster.ids[slot]).position
        return None if position is None else (np.array(position[:2]) - self.site.origin[:2]).round(6)

    def record(
        self, slots: Indices, time: float, positions: Floats, covariances: Floats, ambiguous: Mask, two_heights: Mask
    ) -> None:
        """Store fixes, widened to cover the mirror image in level beacons where the height limits allow that."""
        if self.heights.level:
            low, high = np.array([self.heights.given(self.roster.ids[slot]) for slot in slots]).T
            mirrored = (low <= -positions[:, 2]) & (-positions[:, 2] <= high) & (low < 0) & (high > 0)
            covariances[:, 2, 2] += mirrored * (2 * positions[:, 2]) ** 2
            two_heights = two_heights | mirrored
        floor = np.einsum("nii->n", covariances) / _MAX_CONDITION + 1e-12
        fixes = np.empty(len(slots), self.fixes.dtype)
        fixes["covariance"] = (covariances + covariances.swapaxes(1, 2)) / 2
        fixes["covariance"] += floor[:, None, None] * np.eye(self.site.dimensions)
        fixes["position"], fixes["time"] = positions, time
        fixes["ambiguous"], fixes["height_ambiguous"] = ambiguous, two_heights
        self.fixes[slots] = fixes


def padded(array: np.ndarray, length: int, value: np.ndarray) -> np.ndarray:
    return array if len(array) == length else np.concatenate((array, np.full(length - len(array), value)))


def leaves_a_mirror(scatter: Floats, hinted: Mask | bool) -> Mask:
    """Whether anchors with this scatter matrix (..., d, d) are in line, seen from above; given a hint, on one spot."""
    xx, xy, yy = scatter[..., 0, 0], scatter[..., 0, 1], scatter[..., 1, 1]
    return (xx + yy < 1e-6) | ((xx * yy - xy * xy <= (_THINNEST * (xx + yy)) ** 2) & np.logical_not(hinted))
