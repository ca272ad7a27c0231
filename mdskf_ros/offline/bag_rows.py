"""Gathers a bag's messages into one table of ranges: on one clock, and each measurement once."""

from __future__ import annotations

import logging
from array import array
from typing import Any

import numpy as np

from mdskf_ros.core import Ranges
from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.limits import DUPLICATE_WINDOW, MAX_NODES, check_id
from mdskf_ros.core.stamps import StampCorrector
from mdskf_ros.drivers.links import Link
from mdskf_ros.drivers.rule import TopicReader
from mdskf_ros.offline.bag_types import RANGE_LIST
from mdskf_ros.offline.range_table import RangeTable

_log = logging.getLogger(__name__)


class BagRows:
    """The table in the making, packed so that a long bag takes a few dozen bytes a range."""

    def __init__(self) -> None:
        self.sizes = array("q")
        self._stamps, self._times = array("d"), array("d")
        self._ends = array("q"), array("q")
        self._distances = array("d")
        self._extras = [array("d") for _ in range(4)]  # Variance, RSS, first path, time offset: as far as last given.
        self._index: dict[str, int] = {}
        self._last_ids: tuple[str, ...] = ()
        self._last_numbers = np.empty(0, np.int64)
        self._clock = StampCorrector()

    def add(self, connection: Any, message: Any, reader: TopicReader | None, nanoseconds: int) -> None:
        before = len(self._distances)
        if reader:
            stamp, radio = reader.stamp(message), self._add_links(reader.links(message))
        else:
            ranges = _our_ranges(message, connection.msgtype == RANGE_LIST)
            stamp, radio = ranges.time, self._add_ranges(ranges)
        if radio:
            self.sizes.append(len(self._distances) - before)
            self._stamps.append(stamp)
            self._times.append(self._clock.correct(f"{radio} on {connection.topic}", stamp, nanoseconds / 1e9))

    def table(self) -> RangeTable:
        count = len(self._distances)
        *extras, offsets = (
            np.r_[column, np.full(count - len(column), np.nan)] if column else None for column in self._extras
        )
        times = np.repeat(_on_common_clock(np.array(self._stamps), np.array(self._times)), self.sizes)
        if offsets is not None:
            times += np.nan_to_num(offsets, posinf=0.0, neginf=0.0)
        # As in a CSV file, the ids are those that occur, sorted.
        ends, names = np.array(self._ends), np.array(list(self._index), object)
        used = sorted(np.flatnonzero(np.bincount(ends.ravel())), key=names.__getitem__)
        numbers = np.zeros(len(names), np.intp)
        numbers[used] = range(len(used))
        sources, targets = numbers[ends]
        table = RangeTable(tuple(names[used]), times, sources, targets, np.array(self._distances), *extras)
        return table.select(~_echoes(table))

    def _add_links(self, links: list[Link]) -> str | None:
        for source, target, distance, *extras in links:
            ends = self._number(source), self._number(target)
            for column, value in zip(self._extras, extras, strict=False):
                if value == value:
                    self._pad(column).append(value)
            self._ends[0].append(ends[0])
            self._ends[1].append(ends[1])
            self._distances.append(distance)
        return links[0].source if links else None

    def _add_ranges(self, ranges: Ranges) -> str | None:
        if not len(ranges):
            return None
        if ranges.ids != self._last_ids:
            ranges.check_indices()
            self._last_numbers = np.array([self._number(name) for name in ranges.ids], np.int64)
            self._last_ids = ranges.ids
        ranges.check_bounds()
        extras = (ranges.variances, ranges.rss, ranges.first_path, ranges.time_offsets)
        for column, values in zip(self._extras, extras, strict=True):
            if values is not None:
                self._pad(column).frombytes(values.tobytes())
        self._ends[0].frombytes(self._last_numbers[ranges.sources].tobytes())
        self._ends[1].frombytes(self._last_numbers[ranges.targets].tobytes())
        self._distances.frombytes(ranges.distances.tobytes())
        return ranges.ids[ranges.sources[0]]

    def _pad(self, column: array) -> array:
        if missing := len(self._distances) - len(column):
            column.extend(array("d", [np.nan]) * missing)
        return column

    def _number(self, name: str) -> int:
        if name not in self._index:
            check_id(name)
            if len(self._index) >= MAX_NODES:
                raise OverflowError(f"it has more than {MAX_NODES} ids, which is the limit")
            self._index[name] = len(self._index)
        return self._index[name]


def _our_ranges(message: Any, listed: bool) -> Ranges:
    time = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
    arrays = message.ranges, message.variances, message.rss, message.first_path
    if listed:
        return Ranges(time, message.node_ids, message.sources, message.targets, *arrays, message.time_offsets)
    return Ranges.from_matrix(time, message.node_ids, *arrays)


def _on_common_clock(stamps: Floats, times: Floats) -> Floats:
    """Times on the recorder's clock, moved as one so that most messages keep their stamps."""
    shifts = times - stamps
    if not stamps.any():
        return times
    shifts -= np.sort(shifts[stamps != 0])[(np.count_nonzero(stamps) - 1) // 2]
    moved = np.abs(shifts) > 1e-5
    if moved.any():
        _log.warning("%d of %d messages had no stamp or a wrong one, and were given one", moved.sum(), len(moved))
    return stamps + shifts * moved


def _echoes(table: RangeTable) -> Mask:
    """The rows that repeat their pair's last range from the other end."""
    pairs = np.minimum(table.sources, table.targets) * len(table.ids) + np.maximum(table.sources, table.targets)
    order = pairs.argsort(kind="stable")
    later, earlier = order[1:], order[:-1]
    alike = np.flatnonzero(table.distances[later] == table.distances[earlier])
    later, earlier = later[alike], earlier[alike]
    repeats = (table.sources[later] == table.targets[earlier]) & (table.targets[later] == table.sources[earlier])
    repeats &= table.times[later] - table.times[earlier] <= DUPLICATE_WINDOW
    # In a run of equal values from alternate ends, every second one is a new measurement.
    places = alike[repeats]
    starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
    echoes = np.zeros(len(table), bool)
    echoes[later[repeats][(places - starts) % 2 == 0]] = True
    return echoes
