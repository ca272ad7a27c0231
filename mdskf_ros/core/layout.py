"""Which radios a message links. Radios repeat themselves, so each layout is checked and looked up only once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Indices
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import check_id
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.roster import Repeats, Roster

_SPARE_LAYOUTS = 256
_SPARE_ENTRIES = 4096


@dataclass(slots=True, eq=False)
class _Names:
    """A list of ids, and their slots in one numbering of a roster: -1 for those not looked up yet."""

    ids: tuple[str, ...]
    slots: Indices
    numbering: object = None

    def slots_of(self, ends: Indices, roster: Roster) -> Indices:
        if self.numbering is not roster.numbering:
            self.slots[:], self.numbering = -1, roster.numbering
        slots = self.slots.take(ends)
        if slots[slots.argmin()] < 0:
            unknown = np.unique(ends[slots < 0])
            self.slots[unknown] = roster.enrol([self.ids[place] for place in unknown.tolist()])
            slots = self.slots.take(ends)
        return slots


class Layout:
    """The links of a well-formed message. `place` finds their `sources`, `targets`, `rows`, `ways` and `repeats`."""

    __slots__ = ("_ends", "_names", "has_loops", "numbering", "repeats", "rows", "sources", "targets", "ways")

    def __init__(self, names: _Names, ranges: Ranges) -> None:
        self._names, self._ends = names, ranges.check_bounds()
        self.has_loops = bool(np.count_nonzero(ranges.sources == ranges.targets))
        self.numbering: object = None

    def place(self, roster: Roster) -> None:
        known = len(roster.ids)
        slots = self._names.slots_of(self._ends, roster)
        slots.setflags(write=False)
        self.sources, self.targets = slots[: len(slots) // 2], slots[len(slots) // 2 :]
        try:
            self.rows = roster.rows(self.sources, self.targets)
        except InputError:
            roster.keep(np.arange(len(roster.ids)) < known, np.ones(len(roster.pair_time), bool))
            raise
        self.ways = 2 * self.rows + (self.sources > self.targets)
        self.repeats = Repeats.among(self.rows)
        self.numbering = roster.numbering


class Layouts:
    """Remembers the layouts seen lately, in memory that follows the size of the network."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], _Names] = {}
        self._layouts: dict[tuple[_Names, bytes, bytes], Layout] = {}
        self._entries = 0
        self._last_names = _Names((), np.empty(0, np.intp))
        self._last_key: object = None

    def find(self, ranges: Ranges, roster: Roster) -> Layout:
        """Raise if the message is malformed."""
        names = self._last_names
        if ranges.ids is not names.ids and ranges.ids != names.ids:
            names = self._last_names = self._find_names(ranges, roster)
        key = names, ranges.sources.tobytes(), ranges.targets.tobytes()
        if key != self._last_key:  # Comparing is quicker than hashing.
            layout = self._layouts.get(key)
            if layout is None:
                self._make_room(len(ranges), roster)
                layout = self._layouts[key] = Layout(names, ranges)
            self._last_key, self._last_layout = key, layout
        return self._last_layout

    def _find_names(self, ranges: Ranges, roster: Roster) -> _Names:
        try:
            names = self._names.get(ranges.ids)
        except TypeError:
            raise InputError("ids must be a flat list of text") from None
        if names is None:
            for name in ranges.ids:
                if roster.slot(name) is None:
                    check_id(name)
            ranges.check_ids_differ()
            self._make_room(len(ranges.ids), roster)
            names = self._names[ranges.ids] = _Names(ranges.ids, np.empty(len(ranges.ids), np.intp))
        return names

    def _make_room(self, size: int, roster: Roster) -> None:
        """There is room for every pair to come alone, each way round, under its own list of ids."""
        pairs = len(roster.pair_time)
        if len(self._layouts) > _SPARE_LAYOUTS + 2 * pairs or self._entries > _SPARE_ENTRIES + 6 * pairs:
            self._names, self._layouts, self._entries = {}, {}, 0
        self._entries += size
