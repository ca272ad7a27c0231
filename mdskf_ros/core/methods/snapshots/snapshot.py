"""The network at one moment, as the distance matrix that the paper starts from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.mds import complete
from mdskf_ros.core.roster import Roster


@dataclass(frozen=True)
class Snapshot:
    """The connected radios, by rising slot, so that the `beacons` (k, d) among them come first.

    `ranges` (n, n) is symmetric, and holds a node's range only where it is `linked`.
    """

    slots: Indices
    beacons: Floats
    ranges: Floats
    linked: Mask

    @classmethod
    def since(cls, time: float, roster: Roster, beacons: Floats) -> Snapshot | None:
        """Each link's newest range from `time` on, or None if no node has one.

        A beacon that no node hears is left out, since only a guessed path would tie it to the nodes. So are nodes
        with no path to a beacon or, if none is heard, to the best-linked node.
        """
        rows = np.flatnonzero((roster.pair_time >= time) & (roster.pairs[1] >= len(beacons)))
        if not len(rows):
            return None
        size = len(roster.ids)
        ranges = np.full((size, size), np.nan)
        low, high = roster.pairs[:, rows]
        ranges[low, high] = ranges[high, low] = roster.pair_range[rows]
        linked = ranges == ranges
        degrees = linked.sum(axis=1)
        heard = np.flatnonzero(degrees[: len(beacons)])
        slots = _reachable(linked, heard if len(heard) else np.array([degrees.argmax()]))
        if len(slots) < size:
            ranges, linked = ranges[np.ix_(slots, slots)], linked[np.ix_(slots, slots)]
        return cls(slots, beacons[heard], ranges, linked)

    @property
    def nodes(self) -> Indices:
        """The slots that are not beacons."""
        return self.slots[len(self.beacons) :]

    def distances(self) -> Floats:
        """The full matrix (n, n): ranges, the beacons' known distances, and shortest paths for the rest."""
        known, count = self.ranges.copy(), len(self.beacons)
        known[:count, :count] = np.linalg.norm(self.beacons[:, None] - self.beacons, axis=2)
        return complete(known)


def _reachable(linked: Mask, start: Indices) -> Indices:
    reached = np.zeros(len(linked), bool)
    while len(start):
        reached[start] = True
        start = np.flatnonzero(linked[start].any(axis=0) & ~reached)
    return np.flatnonzero(reached)
