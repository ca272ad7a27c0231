"""Ranges whose true distance is known, and how many independent errors they hold."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import ndtri

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_RANGE
from mdskf_ros.offline.beacons import Beacons
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.truth import Truth, rows_by_id

_FEWEST_PAIRS = 30
_LONGEST_OVERHANG = 0.5
_ANOTHER_PLACE = 0.5


@dataclass(frozen=True)
class Samples:
    """One entry a range; `sources` and `targets` index `ids`. Signals and `nlos` labels are NaN where unknown."""

    ids: tuple[str, ...]
    beacon_ids: tuple[str, ...]
    times: Floats
    sources: Indices
    targets: Indices
    ranges: Floats
    distances: Floats
    rss: Floats
    first_path: Floats
    nlos: Floats

    def __len__(self) -> int:
        return len(self.ranges)

    def take(self, rows: Indices | Mask) -> Samples:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        return replace(self, **{name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)})

    def links(self) -> Indices:
        """A number from 0 up for each range's pair of radios."""
        keys = np.minimum(self.sources, self.targets) * len(self.ids) + np.maximum(self.sources, self.targets)
        return np.unique(keys, return_inverse=True)[1]


def gather(table: RangeTable, beacons: Beacons, truth: Truth) -> Samples:
    """The valid ranges between two radios whose positions are known at the time."""
    ends = [true_positions(table.ids, nodes, table.times, beacons, truth) for nodes in (table.sources, table.targets)]
    distances = np.linalg.norm(ends[0] - ends[1], axis=1)
    if np.isnan(distances).all():
        unknown = [name for name in table.ids if name not in beacons and name not in truth]
        cause = f"'{unknown[0]}' is in neither the beacons nor the truth" if unknown else "the truth covers other times"
        raise InputError(f"no range is between two known positions: {cause}")
    extras = [np.full(len(table), np.nan) if c is None else c for c in (table.rss, table.first_path, table.nlos)]
    extras[:2] = [np.where(np.abs(signal) < 1e3, signal, np.nan) for signal in extras[:2]]
    samples = Samples(
        table.ids, tuple(beacons), table.times, table.sources, table.targets, table.distances, distances, *extras
    )
    valid = (table.distances > 0) & (table.distances < MAX_RANGE) & (table.sources != table.targets)
    return samples.take(valid & (distances < MAX_RANGE))


def true_positions(ids: tuple[str, ...], nodes: Indices, times: Floats, beacons: Beacons, truth: Truth) -> Floats:
    """Where each `ids[nodes[k]]` was at `times[k]`. NaN if unknown, as a moving node is outside its truth's times."""
    size = (beacons.dimensions if beacons else None) or truth.dimensions
    if truth.dimensions < size:
        raise InputError("the beacons have heights but the truth has none: add a z column to the truth")
    positions = np.full((len(nodes), size), np.nan)
    for name, rows in rows_by_id(ids, nodes, times).items():
        if name in beacons:
            positions[rows] = beacons[name]
        elif name in truth:
            known, path = truth.path(name)
            if np.ptp(path, axis=0).any():
                rows = rows[np.abs(times[rows] - times[rows].clip(known[0], known[-1])) <= _LONGEST_OVERHANG]
            positions[rows] = truth.at(name, times[rows])[:, :size]
    return positions


def persistence(links: Indices, times: Floats, errors: Floats) -> tuple[float, float]:
    """The correlation of a link's successive errors, and the seconds until it has fallen to 1/e of that.

    The arrays are sorted by link, then time. Ranks stand in for the errors, so that a few wild ones decide nothing.
    The time is infinite if the recording never shows the fall.
    """
    ordered = np.sort(errors)
    scores = ndtri((np.searchsorted(ordered, errors) + 0.5) / len(errors))
    scores = (scores - scores.mean()) / max(scores.std(), 1e-9)
    first = None
    for lag in np.unique(np.round(1.5 ** np.arange(35)).astype(int)):
        same = links[lag:] == links[:-lag]
        if np.count_nonzero(same) < _FEWEST_PAIRS:
            break
        correlation = 1 - np.mean((scores[lag:] - scores[:-lag])[same] ** 2) / 2
        first = max(float(correlation), 0.0) if first is None else first
        if correlation <= first / np.e + 0.02:
            return first, max(float(np.median((times[lag:] - times[:-lag])[same])), 1e-3)
    return 0.9 if first is None else first, np.inf


def independent_shares(samples: Samples, links: Indices, lasting_share: float, correlation_time: float) -> Floats:
    """What each range is worth, where 1 is an independent one: a hundred repeats of one lasting error are worth 1.

    A link's error is renewed by time, or by motion, which shows as a change of its distance.
    """
    counts = np.bincount(links)
    ends = counts.cumsum()
    durations = samples.times[ends - 1] - samples.times[ends - counts]
    occasions = np.maximum(1 + durations / (2 * correlation_time), places_seen(links, samples.distances))
    return (1 / (1 + lasting_share * np.maximum(counts / occasions - 1, 0)))[links]


def places_seen(groups: Indices, distances: Floats, count: int = 0) -> Indices:
    """At how many clearly different distances each of at least `count` groups was ranged."""
    count = max(count, groups.max() + 1)
    places = np.unique(groups + count * np.round(distances / _ANOTHER_PLACE).astype(np.int64))
    return np.bincount(places % count, minlength=count)
