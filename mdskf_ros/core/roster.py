"""Who is in the network: a slot for each radio, beacons first, and a row for each pair that has ranged."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_LINKS, MAX_NODES
from mdskf_ros.core.links import Links

_MANY_LINKS = 1000  # From here on, counting is quicker than sorting.
_FEW = 8  # Up to this many new nodes are put in order one by one, which is quicker than sorting them all.


@dataclass(slots=True)
class Repeats:
    """How the links of a message share rows: `groups` numbers each link's row from 0.

    Links `earlier[k]` and `later[k]` follow each other on one row. `crowded` says that some row has over two.
    """

    groups: Indices
    earlier: Indices
    later: Indices
    crowded: bool

    @classmethod
    def among(cls, rows: Indices) -> Repeats | None:
        if len(rows) > _MANY_LINKS and np.bincount(rows).max() == 1:
            return None
        order = rows.argsort(kind="stable")
        ranked = rows.take(order)
        same = ranked[1:] == ranked[:-1]
        if not np.count_nonzero(same):
            return None
        groups = np.zeros(len(rows), np.intp)
        groups[order[1:]] = (~same).cumsum()
        return cls(groups, order[:-1][same], order[1:][same], bool(np.count_nonzero(same[1:] & same[:-1])))


class Roster:
    """Slots and rows are appended as they appear, and renumbered only by `keep`.

    `pairs` is (2, rows) with the lower slot first. `pair_range` and `pair_time` are each pair's newest range (the
    mean, if several share that time), and `pair_source` is the slot that measured it. `numbering` is replaced
    whenever slots and rows are renumbered. `way_range` and `way_time` are the range that came last each way round:
    entry 2 · row from the lower slot, and the next from the higher.
    """

    sorted_ids: tuple[str, ...]
    sorted_order: Indices
    _keys: Indices
    _key_rows: Indices

    def __init__(self, beacon_ids: Sequence[str], max_nodes: int = MAX_NODES, limited_by: str = "the tracker") -> None:
        self._max_nodes, self._limited_by = max_nodes, limited_by
        self.numbering = object()
        self.ids = list(beacon_ids)
        self.beacon_count = len(self.ids)
        self.last_ranged: Floats = np.full(len(self.ids), -np.inf)
        self.pairs: Indices = np.empty((2, 0), np.intp)
        self.pair_time: Floats = np.empty(0)
        self.pair_range: Floats = np.empty(0)
        self.pair_source: Indices = np.empty(0, np.intp)
        self.way_time: Floats = np.empty(0)
        self.way_range: Floats = np.empty(0)
        self._slots = {name: slot for slot, name in enumerate(self.ids)}
        self._index_pairs()
        self._sort_nodes()

    def slot(self, name: str) -> int | None:
        return self._slots.get(name)

    def enrol(self, names: Sequence[str]) -> Indices:
        """The slots of `names`, adding those that are new."""
        new = [name for name in names if name not in self._slots]
        if len(self.ids) + len(new) > self._max_nodes:
            raise InputError(
                f"'{new[0] if new else names[0]}' would make {len(self.ids) + len(new)} nodes, beacons included: "
                f"the limit of {self._limited_by} is {self._max_nodes}"
            )
        if new:
            self._add_nodes(sorted(new))
        return np.array([self._slots[name] for name in names], np.intp)

    def rows(self, sources: Indices, targets: Indices) -> Indices:
        """The rows of these pairs of slots, adding those that are new."""
        keys = np.minimum(sources, targets) * MAX_NODES + np.maximum(sources, targets)
        places = self._keys.searchsorted(keys)
        rows, unknown = self._key_rows.take(places), (self._keys.take(places) != keys).nonzero()[0]
        if len(unknown):
            new, ranks = np.unique(keys.take(unknown), return_inverse=True)
            rows[unknown] = len(self.pair_time) + ranks
            self._add_pairs(new)
        return rows

    def record(self, links: Links, ways: Indices, repeats: Repeats | None) -> None:
        """Note the newest range of each pair, and when each radio was last ranged."""
        rows, sources, distances = links.rows, links.sources, links.distances
        groups = repeats.groups if repeats else None
        self.way_range[ways] = distances
        if links.ages is None:
            self.way_time[ways] = links.time
            self.pair_time[rows] = self.last_ranged[sources] = self.last_ranged[links.targets] = links.time
        else:
            times = self.way_time[ways] = links.time - links.ages
            np.maximum.at(self.last_ranged, sources, times)
            np.maximum.at(self.last_ranged, links.targets, times)
            np.maximum.at(self.pair_time, rows, times)
            newest = times == self.pair_time[rows]
            rows, sources, distances = rows[newest], sources[newest], distances[newest]
            groups = None if groups is None else groups[newest]
        if groups is not None:
            distances = np.bincount(groups, distances).take(groups) / np.bincount(groups).take(groups)
        self.pair_range[rows], self.pair_source[rows] = distances, sources

    def keep(self, slots: Mask, rows: Mask) -> None:
        self.numbering = object()
        self.ids = [name for name, kept in zip(self.ids, slots, strict=True) if kept]
        self._slots = {name: slot for slot, name in enumerate(self.ids)}
        self.last_ranged = self.last_ranged[slots]
        renumbered = np.cumsum(slots) - 1
        self.pairs = renumbered[self.pairs[:, rows]]
        self.pair_source = renumbered[self.pair_source[rows]]
        self.pair_time, self.pair_range = self.pair_time[rows], self.pair_range[rows]
        self.way_time, self.way_range = self.way_time[rows.repeat(2)], self.way_range[rows.repeat(2)]
        self._index_pairs()
        self._sort_nodes()

    def _add_nodes(self, names: list[str]) -> None:
        first = len(self.ids)
        self._slots.update({name: slot for slot, name in enumerate(names, first)})
        self.ids += names
        self.last_ranged = np.concatenate((self.last_ranged, np.full(len(names), -np.inf)))
        if len(names) > _FEW:
            return self._sort_nodes()
        for node, name in enumerate(names, first - self.beacon_count):
            ids, order = self.sorted_ids, self.sorted_order
            place = bisect_left(ids, name)
            self.sorted_ids = (*ids[:place], name, *ids[place:])
            self.sorted_order = np.concatenate((order[:place], [node], order[place:]))

    def _add_pairs(self, keys: Indices) -> None:
        count = len(self.pair_time)
        if count + len(keys) > MAX_LINKS:
            raise InputError(f"more than {MAX_LINKS} pairs of nodes are ranging, which is the limit")
        pairs = np.stack(np.divmod(keys, MAX_NODES))
        self.pairs = np.concatenate((self.pairs, pairs), axis=1)
        self.pair_time = np.concatenate((self.pair_time, np.full(len(keys), -np.inf)))
        self.pair_range = np.concatenate((self.pair_range, np.full(len(keys), np.nan)))
        self.pair_source = np.concatenate((self.pair_source, pairs[0]))
        self.way_time = np.concatenate((self.way_time, np.full(2 * len(keys), np.nan)))
        self.way_range = np.concatenate((self.way_range, np.full(2 * len(keys), np.nan)))
        places = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, places, keys)
        self._key_rows = np.insert(self._key_rows, places, count + np.arange(len(keys)))

    def _index_pairs(self) -> None:
        # The last key is above every real one, so a search never runs off the end.
        keys = np.append(self.pairs[0] * MAX_NODES + self.pairs[1], MAX_NODES**2)
        self._key_rows = keys.argsort()
        self._keys = keys[self._key_rows]

    def _sort_nodes(self) -> None:
        nodes = self.ids[self.beacon_count :]
        order = sorted(range(len(nodes)), key=nodes.__getitem__)
        self.sorted_ids = tuple(nodes[place] for place in order)
        self.sorted_order = np.array(order, np.intp)
