"""Finds our columns in a CSV file: the line that names them, what separates them, and their units."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from mdskf_ros.core.errors import InputError

MAX_TITLE_LINES = 100

_SEPARATORS = ",;\t|"
_HEADING = re.compile(r"(.*?)(?:[(\[]([^(\[]*)[)\]])?", re.DOTALL)
_UNITS = {"time": ("s", "sec", "seconds"), "rss": ("dbm",), "first_path": ("dbm",), "variance": ("m2", "m^2")}
_UNITS |= dict.fromkeys(("range", "x", "y", "z"), ("m", "metres", "meters"))


@dataclass(frozen=True)
class Header:
    """`places` gives each of our columns' place among the `names` on `line`."""

    line: int
    separator: str
    names: list[str]
    places: dict[str, int]

    @property
    def width(self) -> int:
        return len(self.names)


def find_header(path: Path | str, lines: Iterable[str], required: Sequence[str], optional: Sequence[str]) -> Header:
    """The first line that names every `required` column. Whatever is above it is a title."""
    nearest, cause = 1, f"no header in the first {MAX_TITLE_LINES} lines"
    fewest = len(required)
    for (number, line), separator in product(enumerate(lines, 1), _SEPARATORS):
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
        headings = [_heading(cell) for cell in cells]
        missing = [name for name in required if name not in dict(headings)]
        if not missing:
            places = _places(f"{path}, line {number}", headings, (*required, *optional))
            return Header(number, separator, [name for name, _ in headings], places)
        if len(missing) < fewest:
            fewest, nearest, cause = len(missing), number, f"no column named {' or '.join(missing)}"
    example = f"as in the line '{','.join(required)}'"
    raise InputError(f"{path}, line {nearest}: {cause}; the columns must be named {example}")


def _heading(cell: str) -> tuple[str, str]:
    """A column's name and its unit, if one follows in brackets: `First path (dBm)` is first_path in dbm."""
    match = _HEADING.fullmatch(unicodedata.normalize("NFKC", cell[:80]).lstrip("# ").strip().casefold())
    assert match
    return "_".join(match[1].replace("-", " ").split()), (match[2] or "").strip()


def _places(where: str, headings: list[tuple[str, str]], wanted: Sequence[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, (name, unit) in enumerate(headings):
        if name not in wanted:
            continue
        if name in places:
            raise InputError(f"{where}: two columns are named {name}")
        if unit and name in _UNITS and unit not in _UNITS[name]:
            raise InputError(f"{where}: {name} is in {unit}, but must be in {_UNITS[name][0]}")
        places[name] = place
    return places
