"""The links heard lately, as a graph to solve or to judge without the filter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.stacks import Selection, dot


@dataclass(frozen=True)
class Network:
    """`pairs` (2, k) index `points` (d, n). `ranges` are free of known bias, and good to `deviations`."""

    points: Floats
    pairs: Indices
    ranges: Floats
    deviations: Floats

    @property
    def size(self) -> int:
        return self.points.shape[1]

    def links(self, chosen: Selection) -> Network:
        return Network(self.points, self.pairs[:, chosen], self.ranges[chosen], self.deviations[chosen])

    def around(self, members: Mask) -> tuple[Network, Indices]:
        """The links with an end among `members`, on their own points only, and which points those are."""
        part = self.links(members[self.pairs].any(axis=0))
        used, pairs = np.unique(part.pairs, return_inverse=True)
        return Network(self.points[:, used], pairs.reshape(2, -1), part.ranges, part.deviations), used

    def between(self, points: Floats | None = None) -> tuple[Floats, Floats]:
        """Each link's unit vector (d, k) from its second end to its first, and its length."""
        points = self.points if points is None else points
        vectors = points.take(self.pairs[0], axis=1) - points.take(self.pairs[1], axis=1)
        lengths = np.sqrt(dot(vectors, vectors) + 1e-12)
        return vectors / lengths, lengths

    def at_ends(self, values: Floats) -> Floats:
        """For each point, the sum of `values` (k,) over its links."""
        return np.bincount(self.pairs[0], values, self.size) + np.bincount(self.pairs[1], values, self.size)

    def with_neighbours(self, members: Mask) -> Mask:
        grown = members.copy()
        grown[self.pairs[:, members[self.pairs].any(axis=0)]] = True
        return grown


def components(pairs: Indices, members: Mask) -> Indices:
    """A label for each point, shared by those `members` that links between members connect."""
    inner = pairs[:, members[pairs].all(axis=0)]
    if not inner.size:
        return np.arange(len(members))
    from scipy.sparse import coo_matrix, csgraph

    graph = coo_matrix((np.ones(inner.shape[1]), tuple(inner)), shape=(len(members),) * 2)
    return csgraph.connected_components(graph, directed=False)[1].astype(np.intp)
