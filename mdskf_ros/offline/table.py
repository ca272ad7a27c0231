"""A CSV file's columns as numbers and ids. Every error names its line."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_NODES, check_id
from mdskf_ros.offline.csv_file import NO_VALUE, TEXT_COLUMNS, read_cells

_LABELS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*")


class Table:
    """The rows below the first line that names every `required` column. Empty rows are left out."""

    def __init__(self, path: Path | str, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        header, cells = read_cells(path, required, optional)
        self.header = header
        self.lines: Indices = np.arange(1, len(cells) + 1)
        advice = ", or a decimal comma splitting a number" * (header.separator == ",")
        surplus = f"more cells than the header has names: is a name missing{advice}?"
        self.require(cells[header.width].isna().to_numpy(), surplus)
        # A column of ids is held as indices into its distinct texts, with -1 for an empty cell.
        self._distinct: dict[str, list[str]] = {}
        columns, used = {}, np.zeros(len(cells), bool)
        for name, place in header.places.items():
            if name in TEXT_COLUMNS:
                columns[name], distinct = cells[place].factorize()
                self._distinct[name] = [text.strip() for text in distinct]
                used |= columns[name] >= 0
            else:
                columns[name] = cells[place].to_numpy()
                used |= cells[place].notna().to_numpy()
        self.lines = self.lines[used]
        self._columns = {name: column[used] for name, column in columns.items()}
        self._check_decimal_marks(header.separator)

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
        values = self._columns[name]
        if values.dtype != float:
            values = self._parse_numbers(name)
        if not blanks:
            self.require(values == values, f"{name} has no value")
        if limit is not None and (beyond := np.abs(values) >= limit).any():
            row, unit = int(beyond.argmax()), "seconds" if name == "time" else "metres"
            raise self.error(row, f"{name} {values[row]:g} is beyond the limit of {limit:g}: it must be in {unit}")
        return values

    def labels(self, *names: str) -> tuple[tuple[str, ...], list[Indices]]:
        """The distinct texts of these columns, sorted and fit to be ids, and each column as indices into them."""
        for name in names:
            self.require(self._columns[name] >= 0, f"{name} is empty")
        every = {text for name in names for text in self._distinct[name]}
        if len(every) > MAX_NODES:
            raise InputError(f"{self.path}: {len(every)} different ids; the limit is {MAX_NODES} nodes")
        index = {text: place for place, text in enumerate(sorted(every))}
        indices = [np.array([index[t] for t in self._distinct[name]], np.intp)[self._columns[name]] for name in names]
        seen: dict[str, str] = {}
        for text, place in index.items():
            try:
                _check_label(text, seen)
            except InputError as error:
                raise self.error(int(np.any(np.equal(indices, place), axis=0).argmax()), error) from None
        return tuple(index), indices

    def _parse_numbers(self, name: str) -> Floats:
        """A column that holds more than plain numbers: decimal commas, words, or a mistake."""
        texts = list(map(str, self._columns[name]))
        # Python would read 1_0 as ten.
        plain = "\0".join(texts).replace(",", ".").replace("−", "-").replace("_", "?").split("\0")
        words = dict.fromkeys(map(str.lower, NO_VALUE), "nan") | (_LABELS if name == "nlos" else {})
        values = np.empty(len(texts))
        for row in range(len(texts)):
            try:
                values[row] = float(plain[row])
            except ValueError:
                if (word := texts[row].strip().lower()) not in words:
                    raise self.error(row, f"{name} {texts[row][:40]!r} is not a plain number") from None
                values[row] = float(words[word])
        return values

    def _check_decimal_marks(self, separator: str) -> None:
        """Refuse numbers whose comma or point could be a thousands mark."""
        numeric = {name: column for name, column in self._columns.items() if name not in TEXT_COLUMNS}
        texts = {name: list(map(str, column)) for name, column in numeric.items() if column.dtype != float}
        joined = {name: " ".join(column) for name, column in texts.items()}
        commas = [name for name, text in joined.items() if "," in text]
        if not commas:
            return
        row, first = next((row, text) for row, text in enumerate(texts[commas[0]]) if "," in text)
        cell = f"{commas[0]} {first[:40]!r}"
        points = {name: self.numbers(name) for name in numeric if name not in commas}
        points = {name: values[np.modf(values)[0] ** 2 > 0] for name, values in points.items()}
        if any("." in joined[name] for name in commas) or any(map(_could_be_thousands, points.values())):
            raise self.error(row, f"{cell} has a comma, but the file has points too: use one decimal mark and no other")
        usual = separator == ";" and not any(map(len, points.values()))
        if not usual and all(_THOUSANDS.fullmatch(text) for name in commas for text in texts[name] if "," in text):
            raise self.error(row, f"{cell} could be a decimal or thousands: write it with a decimal point")


def _could_be_thousands(fractional: Floats) -> bool:
    """Whether a column's numbers with a point all look like 1.234."""
    sizes = np.abs(fractional)
    return bool(len(sizes) and ((sizes >= 1) & (sizes < 1000) & (sizes.round(3) == sizes)).all())


def _check_label(text: str, seen: dict[str, str]) -> None:
    if "\ufffd" in text:
        raise InputError(f"{text!r} is not UTF-8 text: save the file as CSV in UTF-8")
    check_id(text)
    if seen.setdefault(unicodedata.normalize("NFC", text), text) != text:
        raise InputError(f"id '{text}' is written in two ways that look alike, with joined and with separate accents")
