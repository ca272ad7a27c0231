"""Turns ranges as they arrive into links that a method can trust."""

from collections import Counter

import numpy as np

from mdskf_ros.core.limits import MAX_RANGE
from mdskf_ros.core.links import Links
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.roster import Roster


class Screen:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.accepted = 0
        self.rejected: Counter[str] = Counter()

    def admit(self, ranges: Ranges, now: float, max_lateness: float) -> Links | None:
        ranges.check_indices()
        roster, distances = self.roster, ranges.distances
        times = ranges.time + (np.zeros(len(ranges)) if ranges.time_offsets is None else ranges.time_offsets)
        good = (distances > 0) & (distances < MAX_RANGE) & (ranges.sources != ranges.targets)
        good &= times >= now - max_lateness
        self.rejected["invalid"] += int((~good).sum())
        if not good.any():
            return None
        used, ends = np.unique(np.r_[ranges.sources[good], ranges.targets[good]], return_inverse=True)
        sources, targets = roster.enrol([ranges.ids[k] for k in used])[ends].reshape(2, -1)
        rows, times = roster.rows(sources, targets), times[good]
        now = max(now, times.max())
        roster.pair_time[rows], roster.pair_range[rows] = times, distances[good]
        np.maximum.at(roster.last_ranged, sources, times)
        np.maximum.at(roster.last_ranged, targets, times)
        self.accepted += len(rows)
        extras = [None if a is None else a[good] for a in (ranges.variances, ranges.rss, ranges.first_path)]
        ages = now - times
        return Links(now, sources, targets, rows, distances[good], *extras, ages=ages if ages.any() else None)
