"""Writes files whole or not at all, and never over an input."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np

from mdskf_ros.core.errors import InputError

Inputs = Iterable[Path | str | None]

_ROWS_AT_ONCE = 20_000


def check_output(path: Path | str, inputs: Inputs = ()) -> None:
    """Raise if writing `path` would replace one of `inputs`, or a file inside one that is a folder, such as a bag."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder: name a file to write")
    if blocking := [parent for parent in target.parents if parent.is_file()]:
        raise InputError(f"cannot write {path}: {blocking[0]} is a file, not a folder")
    if not target.is_file():
        return
    for source in map(Path, filter(None, inputs)):
        if source.exists() and (target.samefile(source) or source.resolve() in target.parents):
            raise InputError(f"writing {path} would overwrite the input {source}: choose another name")
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextmanager
def atomic_path(path: Path | str, inputs: Inputs = ()) -> Iterator[Path]:
    """A path to write to, with the same suffix, which becomes `path` only if the block succeeds."""
    check_output(path, inputs)
    if _is_stream(path):
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.stem[:50]}.{os.getpid()}.part{Path(path).suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: Path | str, inputs: Inputs = ()) -> Iterator[TextIO]:
    """`atomic_path`, opened for UTF-8 text."""
    mode: Literal["a", "w"] = "a" if _is_stream(path) else "w"
    with atomic_path(path, inputs) as draft, open(draft, mode, encoding="utf-8", newline="") as file:
        yield file


def _is_stream(path: Path | str) -> bool:
    """Whether this is a pipe, a device or standard output, which must be written to and not replaced."""
    return Path(path).parent == Path("/dev") or (Path(path).exists() and not Path(path).is_file())


def id_cells(ids: Iterable[str]) -> np.ndarray:
    """Ids as CSV cells, in quotes where they hold what a reader could take for a separator."""
    special = set(',;"')
    cells = [name if special.isdisjoint(name) else '"' + name.replace('"', '""') + '"' for name in ids]
    return np.array(cells, object)


def time_cells(times: np.ndarray) -> np.ndarray:
    """Times as the shortest text that reads back exactly. Each distinct time is formatted once."""
    distinct, places = np.unique(times, return_inverse=True)
    return np.array(list(map(repr, distinct.tolist())), object)[places]


def write_rows(file: TextIO, row_format: str, columns: Sequence[Any]) -> None:
    """Write `row_format % row` for each row of equally long `columns`."""
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        parts = [column[start : start + _ROWS_AT_ONCE].tolist() for column in columns]
        cells: list[Any] = [None] * (len(parts) * len(parts[0]))
        for place, part in enumerate(parts):
            cells[place :: len(parts)] = part
        file.write((row_format * len(parts[0])) % tuple(cells))
