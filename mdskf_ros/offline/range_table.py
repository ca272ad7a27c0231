"""ranges.csv, and a whole recording's ranges as columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from mdskf_ros.core import InputError, Ranges
from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.limits import MAX_TIME
from mdskf_ros.offline.output import id_cells, time_cells, write_rows
from mdskf_ros.offline.restarts import restart_row
from mdskf_ros.offline.table import Table

if TYPE_CHECKING:
    from mdskf_ros.offline.bags import Watch

# Each optional column's field, and how it is written.
_OPTIONAL = {
    "variance": ("variances", "%.6g"),
    "rss": ("rss", "%.2f"),
    "first_path": ("first_path", "%.2f"),
    "nlos": ("nlos", "%g"),
}


@dataclass(frozen=True, eq=False)
class RangeTable:
    """One entry a range, in order of time. Iterating gives one `Ranges` for each distinct time; `len` counts rows.

    `sources` and `targets` index `ids`. An optional column is None if absent, and NaN where a row has no value.
    `nlos` is a label, 1 or 0, which the tracker never sees.
    """

    ids: tuple[str, ...]
    times: Floats
    sources: Indices
    targets: Indices
    distances: Floats
    variances: Floats | None = None
    rss: Floats | None = None
    first_path: Floats | None = None
    nlos: Floats | None = None

    def __post_init__(self) -> None:
        if (self.times[1:] < self.times[:-1]).any():
            order = self.times.argsort(kind="stable")
            for name, column in self._columns().items():
                object.__setattr__(self, name, column[order])

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Ranges]:
        ids, sources, targets, distances = self.ids, self.sources, self.targets, self.distances
        extras = (self.variances, self.rss, self.first_path)
        plain = all(column is None for column in extras)
        for time, (start, end) in zip(self.stamps.tolist(), pairwise(self._edges.tolist()), strict=True):
            more = () if plain else [None if column is None else column[start:end] for column in extras]
            yield Ranges(time, ids, sources[start:end], targets[start:end], distances[start:end], *more)

    @property
    def stamps(self) -> Floats:
        """The distinct times."""
        return self.times[self._edges[:-1]]

    def select(self, rows: Mask | Indices | slice) -> RangeTable:
        """Only these rows, with the same `ids`."""
        return replace(self, ids=self.ids, **{name: column[rows] for name, column in self._columns().items()})

    def write(self, file: TextIO, header: bool = True) -> None:
        """Write ranges.csv, or with no `header` more rows of it."""
        present = {name: entry for name, entry in _OPTIONAL.items() if getattr(self, entry[0]) is not None}
        if header:
            file.write(",".join(["time", "source", "target", "range", *present]) + "\n")
        ids = id_cells(self.ids)
        columns = [time_cells(self.times), ids[self.sources], ids[self.targets], self.distances]
        columns += [getattr(self, name) for name, _ in present.values()]
        write_rows(file, ",".join(["%s,%s,%s,%.6f", *(form for _, form in present.values())]) + "\n", columns)

    @cached_property
    def _edges(self) -> Indices:
        return np.flatnonzero(np.diff(self.times, prepend=-np.inf, append=np.inf)) if len(self) else np.zeros(1, int)

    def _columns(self) -> dict[str, np.ndarray]:
        names = ("times", "sources", "targets", "distances", *(name for name, _ in _OPTIONAL.values()))
        return {name: column for name in names if (column := getattr(self, name)) is not None}


def read_ranges(path: Path | str) -> RangeTable:
    """A ranges.csv. Ranges that are empty, zero or absurd are kept, for the tracker to reject and count."""
    table = Table(path, ("time", "source", "target", "range"), tuple(_OPTIONAL))
    if not len(table):
        raise InputError(f"{path}: there are no ranges below the header")
    times = table.numbers("time", MAX_TIME, blanks=False)
    ids, (sources, targets) = table.labels("source", "target")
    distances = table.numbers("range")
    if row := restart_row(times, sources * len(ids) + targets, distances):
        jump = f"time goes back by {times[row - 1] - times[row]:,.0f} s and the ranges differ from those before"
        raise table.error(row, f"{jump}: split the file if it holds two runs, or else sort it by time")
    extras = {field: table.numbers(name) for name, (field, _) in _OPTIONAL.items() if name in table}
    extras = {field: column for field, column in extras.items() if not np.isnan(column).all()}
    if "nlos" in extras:
        table.require(np.isin(np.nan_to_num(extras["nlos"]), (0, 1)), "nlos must be 0, 1 or empty")
    return _in_link_order(RangeTable(ids, times, sources, targets, distances, **extras))


def _in_link_order(table: RangeTable) -> RangeTable:
    """Each time's rows sorted by their links, so that the order of a file's rows can change no result."""
    size = len(table.ids)
    keys = ((np.diff(table.times, prepend=-np.inf) > 0).cumsum() * size + table.sources) * size + table.targets
    order = keys.argsort(kind="stable")
    return table.select(order if np.diff(keys[order]).all() else np.lexsort((table.distances, keys)))


def open_ranges(path: Path | str, driver: str | None = None, watch: Watch | None = None) -> RangeTable:
    """The ranges in a CSV file, or in a ROS 1 or ROS 2 bag of our messages or those of `driver`."""
    Path(path).stat()  # A missing file is reported as that, and not as the wrong kind.
    if Path(path).is_dir() or Path(path).suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        if (Path(path) / "ranges.csv").is_file():
            raise InputError(f"{path} is a folder: name the file, {Path(path) / 'ranges.csv'}")
        from mdskf_ros.offline import bags

        if Path(path).is_dir() or bags.is_bag(Path(path)):
            return bags.read_bag(Path(path), driver, watch)
    if driver is not None:
        raise InputError(f"--driver is for bags, and {path} is not one")
    return read_ranges(path)
