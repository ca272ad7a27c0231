"""truth.csv: where the nodes really were."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

import numpy as np

from mdskf_ros.core import InputError
from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.limits import MAX_COORDINATE, MAX_TIME
from mdskf_ros.offline.output import id_cells, time_cells, write_rows
from mdskf_ros.offline.table import Table


@dataclass(frozen=True, eq=False)
class Truth:
    """Node `ids[nodes[k]]` was at `positions[k]` at `times[k]`, in any order.

    A node moves in a straight line between its rows, and stands still before the first and after the last.
    """

    ids: tuple[str, ...]
    times: Floats
    nodes: Indices
    positions: Floats

    @property
    def dimensions(self) -> int:
        return self.positions.shape[1]

    def __contains__(self, node: str) -> bool:
        return node in self._rows

    def path(self, node: str) -> tuple[Floats, Floats]:
        """A node's times (n,) and positions (n, d), in order of time."""
        rows = self._rows[node]
        return self.times[rows], self.positions[rows]

    def at(self, node: str, times: Floats) -> Floats:
        """A node's positions (n, d) at `times` (n,)."""
        known, positions = self.path(node)
        return np.stack([np.interp(times, known, axis) for axis in positions.T], axis=-1)

    def locate(self, ids: tuple[str, ...], nodes: Indices, times: Floats) -> Floats:
        """The position (n, d) of each `ids[nodes[k]]` at `times[k]`; NaN for an id with no truth."""
        positions = np.full((len(nodes), self.dimensions), np.nan)
        for name, rows in rows_by_id(ids, nodes, times).items():
            if name in self:
                positions[rows] = self.at(name, times[rows])
        return positions

    def write(self, file: TextIO, header: bool = True) -> None:
        """Write truth.csv, or with no `header` more rows of it."""
        if header:
            file.write(",".join(["time", "id", *"xyz"[: self.dimensions]]) + "\n")
        columns = [time_cells(self.times), id_cells(self.ids)[self.nodes], *self.positions.T]
        write_rows(file, "%s,%s" + ",%.6f" * self.dimensions + "\n", columns)

    @cached_property
    def _rows(self) -> dict[str, Indices]:
        return rows_by_id(self.ids, self.nodes, self.times)


def rows_by_id(ids: tuple[str, ...], nodes: Indices, times: Floats) -> dict[str, Indices]:
    """For each id that occurs in `nodes`, its rows in order of time."""
    order = times.argsort(kind="stable")
    order = order[nodes[order].astype(np.min_scalar_type(len(ids))).argsort(kind="stable")]  # Narrow keys sort fastest.
    groups = np.split(order, np.bincount(nodes, minlength=len(ids)).cumsum()[:-1])
    return {name: rows for name, rows in zip(ids, groups, strict=False) if len(rows)}


def read_truth(path: Path | str) -> Truth:
    """A truth.csv. A row with no x and no y, as motion capture writes when it loses a marker, is left out."""
    table = Table(path, ("time", "id", "x", "y"), ("z",))
    times = table.numbers("time", MAX_TIME, blanks=False)
    ids, (nodes,) = table.labels("id")
    positions, seen = read_positions(table)
    if not seen.any():
        raise InputError(f"{path}: there are no positions below the header")
    return Truth(ids, times[seen], nodes[seen], positions[seen])


def read_positions(table: Table) -> tuple[Floats, Indices]:
    """A table's x, y and any z as (n, d), and which rows have a position."""
    axes = {axis: table.numbers(axis, MAX_COORDINATE) for axis in "xyz" if axis in table}
    if "z" in axes and np.isnan(axes["z"]).all():
        del axes["z"]
    seen = ~(np.isnan(axes["x"]) & np.isnan(axes["y"]))
    for axis, values in axes.items():
        table.require(~(seen & np.isnan(values)), f"{axis} has no value")
    return np.stack(list(axes.values()), axis=1), seen
