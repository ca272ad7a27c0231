"""beacons.csv."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from mdskf_ros.core import InputError, TrackerConfig
from mdskf_ros.core.limits import MAX_COORDINATE
from mdskf_ros.offline.output import id_cells, write_rows
from mdskf_ros.offline.table import Table

_SUMMARY_ROWS = ("total", "sum", "average")
_LIKE_Z = re.compile(r"(.*_)?(z|h|height|alt|altitude|elevation)(_.*)?")


class Beacons(dict[str, tuple[float, ...]]):
    """Positions by id, as `Tracker` takes them. `dimensions` is known even with no beacons; None if not given."""

    def __init__(self, positions: Iterable[tuple[str, Sequence[float]]] = (), dimensions: int | None = None) -> None:
        super().__init__((name, tuple(map(float, point))) for name, point in positions)
        self.dimensions = dimensions or next(map(len, self.values()), None)

    def configure(self, config: TrackerConfig | None = None) -> TrackerConfig:
        """`config` with these beacons' dimensions."""
        config = config or TrackerConfig()
        if self and config.dimensions not in (None, self.dimensions):
            column = "a z column" if self.dimensions == 3 else "no z column"
            raise InputError(f"dimensions is set to {config.dimensions}, but the beacons have {column}")
        return replace(config, dimensions=config.dimensions or self.dimensions)


def read_beacons(path: Path | str, blanks: bool = False) -> Beacons:
    """A beacons.csv. With `blanks`, a coordinate may be empty and the columns may be only id and z: those are NaN."""
    table = Table(path, ("id",) if blanks else ("id", "x", "y"), ("x", "y", "z"))
    present = "".join(axis for axis in "xyz" if axis in table)
    if present not in ("xy", "xyz", "z"):
        raise InputError(f"{path}: the columns must include x and y, or z, or all three")
    if "z" not in present and (name := next(filter(_LIKE_Z.fullmatch, table.header.names), None)):
        advice = "name it z, or remove it to track in 2D"
        raise InputError(f"{path}, line {table.header.line}: column '{name}' seems to hold heights: {advice}")
    ids, (places,) = table.labels("id")
    points = np.full((len(table), 3 if "z" in present else 2), np.nan)
    for axis in present:
        points[:, "xyz".index(axis)] = table.numbers(axis, MAX_COORDINATE, blanks)
    first: dict[int, int] = {}
    for row, place in enumerate(places.tolist()):
        if ids[place].casefold() in _SUMMARY_ROWS:
            raise table.error(row, f"'{ids[place]}' looks like a spreadsheet's summary row: remove it, or rename it")
        earlier = first.setdefault(place, row)
        if earlier != row and not np.array_equal(points[earlier], points[row], equal_nan=True):
            raise table.error(row, f"beacon '{ids[place]}' has another position on line {table.lines[earlier]}")
    return Beacons(((ids[place], points[row]) for place, row in sorted(first.items())), points.shape[1])


def write_beacons(
    file: TextIO,
    beacons: Mapping[str, Sequence[float]],
    dimensions: int | None = None,
    extra: Mapping[str, Any] | None = None,
) -> None:
    """Write beacons.csv to the micrometre. `extra` adds columns of numbers by name, which readers ignore."""
    dimensions = dimensions or next(map(len, beacons.values()), 2)
    points = np.array(list(beacons.values()), float).reshape(-1, dimensions)
    extra = extra or {}
    numbers = [np.round(column, 6) + 0.0 for column in (*points.T, *extra.values())]  # Adding zero turns -0 into 0.
    file.write(",".join(["id", *"xyz"[:dimensions], *extra]) + "\n")
    write_rows(file, "%s" + ",%r" * len(numbers) + "\n", [id_cells(beacons), *numbers])
