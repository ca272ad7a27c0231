"""A recording's unbroken stretches of time. Sorting by time puts wrong stamps in stretches of their own."""

from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from mdskf_ros.offline.range_table import RangeTable

_YEAR = 3e7
_LEAST_MILLISECONDS = 20
_UNIX_TIME = 1e9


def split_at_gaps(ranges: RangeTable, gap: float) -> list[slice]:
    """The rows between silences longer than `gap` seconds, the longest stretch first."""
    edges = [0, *(np.flatnonzero(np.diff(ranges.times) > gap) + 1).tolist(), len(ranges)]
    return sorted((slice(*ends) for ends in pairwise(edges)), key=lambda rows: rows.start - rows.stop)


def stamp_faults(ranges: RangeTable, stretches: list[slice], beacons: Collection[str]) -> Iterator[str]:
    """A line for each stretch that looks like stray stamps, or like another clock, beside the first."""
    if len(stretches) == 1:
        return
    main = ranges.select(stretches[0])
    senders = set(np.unique(main.sources).tolist())
    nodes = {place for place in np.union1d(main.sources, main.targets).tolist() if ranges.ids[place] not in beacons}
    for rows in stretches[1:]:
        times, own = ranges.times[rows], set(ranges.sources[rows].tolist())
        error = times[0] - main.times[0]
        stray = abs(error) > _YEAR or (times[0] == times[-1] and main.times[0] < main.times[-1])
        shares_nodes = not nodes.isdisjoint([*own, *ranges.targets[rows].tolist()])
        if stray or (senders.isdisjoint(own) and shares_nodes):
            names = ", ".join(f"'{ranges.ids[place]}'" for place in sorted(own)[:3]) + ", ..." * (len(own) > 3)
            count = f"{len(times):,} ranges from {names} are" if len(times) > 1 else f"a range from {names} is"
            way = "after" if error > 0 else "before"
            yield f"{count} stamped {abs(error):,.0f} s {way} the others, and so tracked apart: check the clock"


def resolution_fault(ranges: RangeTable) -> str | None:
    """A line if the times look like milliseconds, or have lost their fractions."""
    times, links = ranges.times, ranges.sources * len(ranges.ids) + ranges.targets
    if (times % 1).any():
        return None
    order = links.argsort(kind="stable")
    steps = np.diff(times[order])[np.diff(links[order]) == 0]
    if len(steps) <= len(times) / 2:
        return None
    step = np.median(steps)
    if step == 0:
        return "times are whole numbers that repeat on a link: if they were rounded, as spreadsheets do, restore them"
    if step >= _LEAST_MILLISECONDS and times[-1] < _UNIX_TIME:
        return f"times are whole numbers, {step:,.0f} s apart on a link: if they are milliseconds, give them in seconds"
    return None
