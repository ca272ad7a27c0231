"""Turns ranges as they arrive into links that a method can trust, and counts those that it rejects."""

from collections import Counter

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.layout import Layout, Layouts
from mdskf_ros.core.limits import DUPLICATE_WINDOW, MAX_RANGE, MAX_TIME_OFFSET, MIN_RANGE
from mdskf_ros.core.links import Links
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.roster import Repeats, Roster

_VARIANCES = MIN_RANGE**2, MAX_RANGE**2
_POWERS = -1e3, 1e3


class Screen:
    """Each step takes what the one before let through, and gives None if that leaves nothing.

    `longest` is the longest range of the last message that `drop_invalid` let through.
    """

    def __init__(self) -> None:
        self.accepted = 0
        self.rejected: Counter[str] = Counter()
        self.longest = 0.0
        self._layouts = Layouts()

    def drop_invalid(self, ranges: Ranges, roster: Roster) -> Ranges | None:
        """Raise if the message is malformed, and drop the values that no radio can have measured."""
        self._ranges, self._layout = ranges, self._layouts.find(ranges, roster)
        distances, offsets = ranges.distances, ranges.time_offsets
        if not len(distances):
            return None
        # The quickest way to the extremes of a short array, and NaN counts as both.
        self.longest = distances.item(distances.argmax())
        sound = distances.item(distances.argmin()) >= MIN_RANGE and self.longest < MAX_RANGE
        if sound and not self._layout.has_loops and (offsets is None or _within(offsets, -np.inf, MAX_TIME_OFFSET)):
            return ranges
        faults = {
            "not finite": ~np.isfinite(distances),
            "to itself": ranges.sources == ranges.targets,
            "zero": np.abs(distances) < MIN_RANGE,
            "negative": distances < 0,
            "absurd": distances >= MAX_RANGE,
        }
        if offsets is not None:
            faults |= {"no time": ~np.isfinite(offsets), "future": offsets >= MAX_TIME_OFFSET}
        valid = self._drop(ranges, faults)
        self.longest = float(valid.distances.max()) if valid else 0.0
        return valid

    def admit(self, ranges: Ranges, roster: Roster, present: float, now: float, max_lateness: float) -> Links | None:
        """Drop late and duplicate links, and enter the rest in the roster, whose time is `now` at stamp `present`."""
        ages = None
        if ranges.time_offsets is not None:
            ages = present - (ranges.time + ranges.time_offsets)
            oldest = ages.item(ages.argmax())
            if oldest > max_lateness:
                rest = self._drop(ranges, {"late": ages > max_lateness})
                return self.admit(rest, roster, present, now, max_lateness) if rest else None
            ages = ages if oldest else None
        elif ranges.time < present:
            ages = np.full(len(ranges), present - ranges.time)

        layout = self._place(ranges, roster)
        links = Links(now, layout.sources, layout.targets, layout.rows, ranges.distances, ages=ages)
        duplicates = _duplicates(links, layout.repeats, roster)
        if duplicates is not None:
            rest = self._drop(ranges, {"duplicate": duplicates})
            return self.admit(rest, roster, present, now, max_lateness) if rest else None

        if ranges.variances is not None:
            links.variances = _known(ranges.variances, *_VARIANCES)
        if ranges.rss is not None:
            links.rss = _known(ranges.rss, *_POWERS)
        if ranges.first_path is not None:
            links.first_path = _known(ranges.first_path, *_POWERS)
        roster.record(links, layout.ways, layout.repeats)
        return links

    def _place(self, ranges: Ranges, roster: Roster) -> Layout:
        layout = self._layout if ranges is self._ranges else self._layouts.find(ranges, roster)
        if layout.numbering is not roster.numbering:
            layout.place(roster)
        return layout

    def _drop(self, ranges: Ranges, faults: dict[str, Mask]) -> Ranges | None:
        """Each link is counted under its first fault."""
        kept, left = np.ones(len(ranges), bool), len(ranges)
        for reason, faulty in faults.items():
            if count := int(np.count_nonzero(kept & faulty)):
                self.rejected[reason] += count
                kept &= ~faulty
                left -= count
        return ranges.select(kept) if left else None


def _duplicates(links: Links, repeats: Repeats | None, roster: Roster) -> Mask | None:
    """The links that report a measurement again, from an earlier message or from this one. None if none does."""
    rows, sources, distances = links.rows, links.sources, links.distances
    again = roster.pair_range[rows] == distances
    twins = repeats and (repeats.crowded or np.count_nonzero(distances[repeats.earlier] == distances[repeats.later]))
    if not twins and not np.count_nonzero(again):
        return None
    times = np.full(len(rows), links.time) if links.ages is None else links.time - links.ages
    again &= _same_exchange(times - roster.pair_time[rows], sources != roster.pair_source[rows])
    if twins:
        order = np.lexsort((sources, times, distances, rows))
        first, second = order[:-1], order[1:]
        equal = (rows[first] == rows[second]) & (distances[first] == distances[second])
        again[second] |= equal & _same_exchange(times[second] - times[first], sources[first] != sources[second])
    return again if np.count_nonzero(again) else None


def _same_exchange(intervals: Floats, reverse: Mask) -> Mask:
    """A fast radio repeats a quantised value honestly, so the same way round only the same instant counts."""
    return np.abs(intervals) <= DUPLICATE_WINDOW * reverse


def _within(values: Floats, low: float, high: float) -> bool:
    return low < values.item(values.argmin()) and values.item(values.argmax()) < high


def _known(values: Floats, low: float, high: float) -> Floats:
    """Drivers put zero, -1 or infinity where they have no value."""
    return values if _within(values, low, high) else np.where((low < values) & (values < high), values, np.nan)
