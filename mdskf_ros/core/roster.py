"""Who is in the network: a slot for each radio, beacons first, and a row for each pair that has ranged."""

from collections.abc import Sequence

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_LINKS, MAX_NODES, check_id


class Roster:
    """Slots and rows are appended as they appear, and renumbered only by `keep`.

    `pairs` is (2, rows) with the lower slot first. `pair_range` and `pair_time` are each pair's newest range.
    """

    def __init__(self, beacon_ids: Sequence[str]) -> None:
        self.ids = list(beacon_ids)
        self.beacon_count = len(self.ids)
        self.last_ranged: Floats = np.full(len(self.ids), -np.inf)
        self.pairs: Indices = np.empty((2, 0), np.intp)
        self.pair_time: Floats = np.empty(0)
        self.pair_range: Floats = np.empty(0)
        self.pair_source: Indices = np.empty(0, np.intp)
        self._slots = {name: slot for slot, name in enumerate(self.ids)}
        self._index_pairs()
        self._sort_nodes()

    def slot(self, name: str) -> int | None:
        return self._slots.get(name)

    def enrol(self, names: Sequence[str]) -> Indices:
        """The slots of `names`, adding those that are new."""
        new = [name for name in names if name not in self._slots]
        if new:
            for name in new:
                check_id(name)
            if len(self.ids) + len(new) > MAX_NODES:
                raise InputError(
                    f"'{new[0]}' and {len(new) - 1} more new ids would pass the limit of {MAX_NODES} nodes"
                )
            for name in sorted(new):
                self._slots[name] = len(self.ids)
                self.ids.append(name)
            self.last_ranged = np.concatenate((self.last_ranged, np.full(len(new), -np.inf)))
            self._sort_nodes()
        return np.array([self._slots[name] for name in names], np.intp)

    def rows(self, sources: Indices, targets: Indices) -> Indices:
        """The rows of these pairs of slots, adding those that are new."""
        keys = np.minimum(sources, targets) * MAX_NODES + np.maximum(sources, targets)
        places = self._keys.searchsorted(keys)
        unknown = self._keys[places] != keys
        if np.count_nonzero(unknown):
            self._add_pairs(np.unique(keys[unknown]))
            places = self._keys.searchsorted(keys)
        return self._key_rows[places]

    def keep(self, slots: Mask, rows: Mask) -> None:
        self.ids = [name for name, kept in zip(self.ids, slots, strict=True) if kept]
        self._slots = {name: slot for slot, name in enumerate(self.ids)}
        self.last_ranged = self.last_ranged[slots]
        renumbered = np.cumsum(slots) - 1
        self.pairs = renumbered[self.pairs[:, rows]]
        self.pair_source = renumbered[self.pair_source[rows]]
        self.pair_time, self.pair_range = self.pair_time[rows], self.pair_range[rows]
        self._index_pairs()
        self._sort_nodes()

    def _add_pairs(self, keys: Indices) -> None:
        count = len(self.pair_time)
        if count + len(keys) > MAX_LINKS:
            raise InputError(f"more than {MAX_LINKS} pairs of nodes are ranging, which is the limit")
        pairs = np.stack(np.divmod(keys, MAX_NODES))
        self.pairs = np.concatenate((self.pairs, pairs), axis=1)
        self.pair_time = np.concatenate((self.pair_time, np.full(len(keys), -np.inf)))
        self.pair_range = np.concatenate((self.pair_range, np.full(len(keys), np.nan)))
        self.pair_source = np.concatenate((self.pair_source, pairs[0]))
        places = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, places, keys)
        self._key_rows = np.insert(self._key_rows, places, count + np.arange(len(keys)))

    def _index_pairs(self) -> None:
        # The last key is above every real one, so a search never runs off the end.
        keys = np.append(self.pairs[0] * MAX_NODES + self.pairs[1], MAX_NODES**2)
        self._key_rows: Indices = keys.argsort()
        self._keys: Indices = keys[self._key_rows]

    def _sort_nodes(self) -> None:
        nodes = self.ids[self.beacon_count :]
        order = sorted(range(len(nodes)), key=nodes.__getitem__)
        self.sorted_ids = tuple(nodes[place] for place in order)
        self.sorted_order: Indices = np.array(order, np.intp)
