"""The links of one driver message, before they become `Ranges`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from mdskf_ros.core.ranges import Ranges


class Link(NamedTuple):
    """One range in metres, with NaN for what the driver does not say."""

    source: str
    target: str
    range: float
    variance: float = math.nan
    rss: float = math.nan
    first_path: float = math.nan


def to_ranges(time: float, links: Sequence[Link]) -> Ranges:
    """At least one link as `Ranges`. An optional array that no link fills is left out."""
    index: dict[str, int] = {}
    sources, targets, distances, *extras = zip(*links, strict=True)
    ends = [[index.setdefault(name, len(index)) for name in names] for names in (sources, targets)]
    filled = [None if all(map(math.isnan, values)) else values for values in extras]
    return Ranges(time, list(index), ends[0], ends[1], distances, *filled)
