"""Finds our columns in a CSV file, however it was saved, and names the line of whatever is wrong."""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_NODES, check_id

MAX_TITLE_LINES = 100

_SEPARATORS = ",;\t|"
_TEXT_COLUMNS = ("id", "source", "target", "status")
_NO_VALUE = ["", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
_LABELS = dict.fromkeys(("true", "True", "TRUE"), "1") | dict.fromkeys(("false", "False", "FALSE"), "0")
_HEADING = re.compile(r"(.*?)(?:[(\[]([^(\[]*)[)\]])?")
_METRES = ("m", "metres", "meters")
_UNITS = {"time": ("s", "sec", "seconds"), "rss": ("dbm",), "first_path": ("dbm",), "variance": ("m2", "m^2")}
_UNITS |= dict.fromkeys(("range", "x", "y", "z"), _METRES)
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
_NOT_UTF8 = "save the file as CSV in UTF-8"


class Table:
    """The rows below the first line that names every `required` column. Empty rows are left out."""

    def __init__(self, path: Path | str, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            self._header_line, self._separator, headings = self._find_header(file, required)
            places = self._find_columns(headings, (*required, *optional))
            cells = self._read_cells(file, len(headings), places)
        filled = cells.notna().to_numpy()
        self.lines: Indices = np.arange(len(cells)) + self._header_line + 1
        self.require(~filled[:, -1], self._too_many_cells)
        if not (used := filled.any(axis=1)).all():
            cells, self.lines = cells[used], self.lines[used]
        self._columns = {name: cells[place] for name, place in places.items()}
        self._check_decimal_marks()

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def error(self, row: int, cause: object) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def require(self, good: Mask, cause: str) -> None:
        """Raise, naming the first row that is not `good`."""
        if not good.all():
            raise self.error(int(good.argmin()), cause)

    def numbers(self, name: str, limit: float | None = None, blanks: bool = True) -> Floats:
        """A column as floats, each within ±`limit`. An empty cell is NaN if `blanks` are allowed."""
        column = self._columns[name]
        values = column.to_numpy(float) if column.dtype.kind in "fiu" else self._parse_numbers(name)
        if not blanks:
            self.require(values == values, f"{name} has no value")
        if limit is not None and (beyond := np.abs(values) >= limit).any():
            row, unit = int(beyond.argmax()), "seconds" if name == "time" else "metres"
            raise self.error(row, f"{name} {values[row]:g} is beyond the limit of {limit:g}: it must be in {unit}")
        return values

    def labels(self, *names: str) -> tuple[tuple[str, ...], list[Indices]]:
        """The distinct texts of these columns, sorted and fit to be ids, and each column as indices into them."""
        columns = []
        index: dict[str, int] = {}
        for name in names:
            column = self._columns[name].astype("category").cat
            self.require(column.codes.to_numpy() >= 0, f"{name} is empty")
            texts = [text.strip() for text in column.categories]
            columns.append((texts, column.codes.to_numpy()))
            index |= dict.fromkeys(texts, 0)
        if len(index) > MAX_NODES:
            raise InputError(f"{self.path}: {len(index)} different ids; the limit is {MAX_NODES} nodes")
        index = {text: place for place, text in enumerate(sorted(index))}
        indices = [np.array([index[text] for text in texts], np.intp)[codes] for texts, codes in columns]
        seen: dict[str, str] = {}
        for text, place in index.items():
            try:
                _check_label(text, seen)
            except InputError as error:
                raise self.error(int(np.any(np.equal(indices, place), axis=0).argmax()), error) from None
        return tuple(index), indices

    @property
    def _too_many_cells(self) -> str:
        advice = ": is a decimal comma splitting a number?" if self._separator == "," else ""
        return f"more cells than the header has names{advice}"

    def _find_header(self, file: Iterable[str], required: Sequence[str]) -> tuple[int, str, list[tuple[str, str]]]:
        most, nearest, missing = 0, 0, list(required)
        for number, line in enumerate(islice(file, MAX_TITLE_LINES), 1):
            if number == 1 and "\0" in line:
                raise InputError(f"{self.path}, line 1: this is not UTF-8 text: {_NOT_UTF8}")
            for separator in _SEPARATORS:
                headings = [_heading(cell) for cell in _cells(line, separator)]
                found = {name for name, _ in headings}.intersection(required)
                if len(found) == len(required):
                    return number, separator, headings
                if len(found) > most:
                    most, nearest, missing = len(found), number, [name for name in required if name not in found]
        needed = f"the columns must include {', '.join(required)}"
        if most:
            raise InputError(f"{self.path}, line {nearest}: no column named {' or '.join(missing)}; {needed}")
        raise InputError(f"{self.path}, line 1: no header in the first {MAX_TITLE_LINES} lines; {needed}")

    def _find_columns(self, headings: list[tuple[str, str]], wanted: Sequence[str]) -> dict[str, int]:
        places: dict[str, int] = {}
        where = f"{self.path}, line {self._header_line}"
        for place, (name, unit) in enumerate(headings):
            if name not in wanted:
                continue
            if name in places:
                raise InputError(f"{where}: two columns are named {name}")
            if unit and name in _UNITS and unit not in _UNITS[name]:
                raise InputError(f"{where}: {name} is in {unit}, but must be in {_UNITS[name][0]}")
            places[name] = place
        return places

    def _read_cells(self, file: Any, width: int, places: dict[str, int]) -> Any:
        import pandas as pd

        texts = [place for name, place in places.items() if name in _TEXT_COLUMNS]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.ParserWarning)
                return pd.read_csv(
                    file,
                    sep=self._separator,
                    names=range(width + 1),  # The spare column catches a row that is too long.
                    index_col=False,
                    dtype=dict.fromkeys(texts, object),
                    na_values={place: [""] if place in texts else _NO_VALUE for place in range(width + 1)},
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                )
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                line, cause = int(found[1]), self._too_many_cells
            elif found := re.search(r"starting at row (\d+)", str(error)):
                line, cause = int(found[1]) + 1, "a quotation mark is never closed"
            else:
                line, cause = 1, str(error).strip()
            raise InputError(f"{self.path}, line {self._header_line + line}: {cause}") from None

    def _texts(self, name: str) -> Any:
        column = self._columns[name]
        return column.astype(str).where(column.notna(), "").str.strip()

    def _parse_numbers(self, name: str) -> Floats:
        texts = self._texts(name).tolist()
        values = np.empty(len(texts))
        words = dict.fromkeys(_NO_VALUE, "nan") | (_LABELS if name == "nlos" else {})
        for row, text in enumerate(texts):
            try:
                values[row] = float(words.get(text) or text.replace(",", ".").replace("−", "-").replace("_", " "))
            except ValueError:
                raise self.error(row, f"{name} {text[:40]!r} is not a plain number") from None
        return values

    def _check_decimal_marks(self) -> None:
        """Refuse numbers whose comma or point could be a thousands mark."""
        numeric = {name: column for name, column in self._columns.items() if name not in _TEXT_COLUMNS}
        texts = {name: self._texts(name) for name, column in numeric.items() if column.dtype.kind == "O"}
        commas = {name: column[column.str.contains(",", regex=False)] for name, column in texts.items()}
        commas = {name: column for name, column in commas.items() if len(column)}
        if not commas:
            return
        name, column = next(iter(commas.items()))
        where = f"{self.path}, line {column.index[0] + self._header_line + 1}: {name} {column.iloc[0][:40]!r}"
        if any(column.str.contains(".", regex=False).any() for column in texts.values()) or any(
            column.dtype.kind == "f" and (column % 1 > 0).any() for column in numeric.values()
        ):
            raise InputError(f"{where} has a comma, but the file has points too: use one decimal mark and no other")
        if self._separator != ";" and all(column.str.fullmatch(_THOUSANDS).all() for column in commas.values()):
            raise InputError(f"{where} could be a decimal or thousands: write it with a decimal point")


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _heading(cell: str) -> tuple[str, str]:
    """A column's name and its unit, if one follows in brackets: `First path (dBm)` is first_path in dbm."""
    text = unicodedata.normalize("NFKC", cell[:80]).lstrip("# ").strip().casefold()
    match = _HEADING.fullmatch(text)
    return ("_".join(match[1].replace("-", " ").split()), (match[2] or "").strip()) if match else (text, "")


def _check_label(text: str, seen: dict[str, str]) -> None:
    if "\ufffd" in text:
        raise InputError(f"{text!r} is not UTF-8 text: {_NOT_UTF8}")
    check_id(text)
    if seen.setdefault(unicodedata.normalize("NFC", text), text) != text:
        raise InputError(f"id '{text}' is written in two ways that look alike, with joined and with separate accents")
