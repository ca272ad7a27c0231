"""Trajectories in the TUM format that evo reads: `time x y z qx qy qz qw`, one file a node."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import numpy as np

from mdskf_ros.offline.output import Inputs, atomic_text, check_output, time_cells, write_rows
from mdskf_ros.offline.track_file import Track
from mdskf_ros.offline.truth import rows_by_id

_MAX_NAME_BYTES = 200


def tum_paths(folder: Path, ids: Iterable[str]) -> dict[str, Path]:
    """`ID.tum` for each id. What a file name cannot hold is written as %2F is, and no two names differ only in case."""
    paths: dict[str, Path] = {}
    taken: set[str] = set()
    for name in sorted(ids):
        stem = "".join(c if c.isalnum() or c in "-_" else quote(c, safe="").replace(".", "%2E") for c in name)
        stem = unique = stem.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        while unique.casefold() in taken:
            unique = f"{stem}.{len(taken)}"
        taken.add(unique.casefold())
        paths[name] = folder / f"{unique}.tum"
    return paths


def write_tum(track: Track, folder: Path, inputs: Inputs = ()) -> None:
    """Ranges give no heading, so every orientation is the identity."""
    groups, inputs = rows_by_id(track.ids, track.nodes, track.times), list(inputs)
    paths = tum_paths(folder, groups)
    for path in paths.values():
        check_output(path, inputs)
    row = "%s %.6f %.6f " + ("%.6f" if track.dimensions == 3 else "0") + " 0 0 0 1\n"
    for name, rows in groups.items():
        with atomic_text(paths[name]) as file:
            write_rows(file, row, [time_cells(track.times[rows]), *np.transpose(track.positions[rows])])
