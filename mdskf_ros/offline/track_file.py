"""track.csv, and a whole run's estimates as columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import unknown_name
from mdskf_ros.core.estimate import STATUS_NAMES, Status
from mdskf_ros.core.limits import MAX_TIME
from mdskf_ros.offline.output import id_cells, time_cells, write_rows
from mdskf_ros.offline.table import Table
from mdskf_ros.offline.truth import read_positions

_COVARIANCES = {
    "cov_xx": (0, 0),
    "cov_xy": (0, 1),
    "cov_yy": (1, 1),
    "cov_xz": (0, 2),
    "cov_yz": (1, 2),
    "cov_zz": (2, 2),
}
_STATUS_CELLS = STATUS_NAMES.astype(object)
# Six digits keep a covariance positive definite if its correlation matrix has at least this determinant.
_ROUND_DETERMINANT = 1e-4


@dataclass(frozen=True, eq=False)
class Track:
    """Node `ids[nodes[k]]` was estimated at `positions[k]` at `times[k]`.

    `positions` is (n, d) and `covariances` (n, d, d). Another program's track may have no covariances.
    """

    ids: tuple[str, ...]
    times: Floats
    nodes: Indices
    positions: Floats
    status_codes: Indices
    covariances: Floats | None = None

    @classmethod
    def join(cls, parts: Sequence[Track]) -> Track:
        """The rows of `parts`, of which each has covariances, and `ids` that extend those before."""
        names = ("times", "nodes", "positions", "status_codes", "covariances")
        return cls(parts[-1].ids, *(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.times)

    @property
    def dimensions(self) -> int:
        return self.positions.shape[1]

    def select(self, rows: Mask | Indices | slice) -> Track:
        """Only these rows, with the same `ids`."""
        columns = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, ids=self.ids, **columns)

    def write(self, file: TextIO, header: bool = True) -> None:
        """Write track.csv, or with no `header` more rows of it."""
        assert self.covariances is not None
        if header:
            file.write(",".join(["time,id,x,y,z,status", *_COVARIANCES]) + "\n")
        flat = self.dimensions == 2
        entries = [self.covariances[:, i, j] for i, j in _COVARIANCES.values() if j < self.dimensions]
        entry = ",%.6g" if _survives_rounding(self.covariances) else ",%r"
        row = "%s,%s,%.6f,%.6f," + ("0,%s" + entry * 3 + ",0,0,0\n" if flat else "%.6f,%s" + entry * 6 + "\n")
        labels = [time_cells(self.times), id_cells(self.ids)[self.nodes]]
        write_rows(file, row, [*labels, *self.positions.T, _STATUS_CELLS[self.status_codes], *entries])


def read_track(path: Path | str) -> Track:
    """A track.csv. Only time, id, x and y are needed, so that other programs' tracks can be scored too."""
    table = Table(path, ("time", "id", "x", "y"), ("z", "status", *_COVARIANCES))
    times = table.numbers("time", MAX_TIME, blanks=False)
    ids, (nodes,) = table.labels("id")
    positions, seen = read_positions(table)
    covariances = None
    if all(name in table for name in ("cov_xx", "cov_xy", "cov_yy")):
        covariances = np.zeros((len(table), 3, 3))
        for name, (i, j) in _COVARIANCES.items():
            if name in table:
                covariances[:, i, j] = covariances[:, j, i] = table.numbers(name)
    if not positions[seen, 2:].any() and (covariances is None or not covariances[seen, 2, 2].any()):
        positions = positions[:, :2]
    size = positions.shape[1]
    track = Track(
        ids, times, nodes, positions, _read_status(table), None if covariances is None else covariances[:, :size, :size]
    )
    return track if seen.all() else track.select(seen)


def _read_status(table: Table) -> Indices:
    if "status" not in table:
        return np.full(len(table), Status.TRACKED.value)
    words, (places,) = table.labels("status")
    for place, word in enumerate(words):
        if word.upper() not in Status.__members__:
            raise table.error(int((places == place).argmax()), unknown_name("status", word, STATUS_NAMES))
    return np.array([Status[word.upper()] for word in words], int)[places]


def _survives_rounding(covariances: Floats) -> bool:
    variances = np.einsum("nii->ni", covariances)
    xy = covariances[:, 0, 1]
    determinants = variances.prod(axis=1) - xy * xy if variances.shape[1] == 2 else np.linalg.det(covariances)
    return bool((determinants > _ROUND_DETERMINANT * variances.prod(axis=1)).all())
