"""Turns a CSV file into cells."""

import io
import json
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from mdskf_ros.core.errors import InputError
from mdskf_ros.offline.header import MAX_TITLE_LINES, Header, find_header

TEXT_COLUMNS = ("id", "source", "target", "status")
NO_VALUE = ["", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]


def read_cells(path: Path | str, required: Sequence[str], optional: Sequence[str]) -> tuple[Header, Any]:
    """A row for each line of the file, holding our columns and, last, whatever stands beyond the header's."""
    import pandas as pd

    with open(path, "rb") as raw:
        file = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), errors="replace")
        head = list(islice(file, MAX_TITLE_LINES))
        _check_is_text(path, "".join(head))
        header = find_header(path, head, required, optional)
        # Empty rows stand in for the title and the header, which keeps the line numbers and fixes the width.
        head[: header.line] = [header.separator * header.width + "\n"] * header.line
        text = "".join([*head, file.read()])
    _check_is_text(path, text)
    ids = [place for name, place in header.places.items() if name in TEXT_COLUMNS]
    places = [*header.places.values(), header.width]
    try:
        return header, pd.read_csv(
            io.BytesIO(text.encode()),
            sep=header.separator,
            decimal="," if header.separator == ";" and "." not in text else ".",
            header=None,
            usecols=places,
            dtype=dict.fromkeys(ids, object),
            na_values={place: [""] if place in ids else NO_VALUE for place in places},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            raise InputError(f"{path}, line {int(found[1]) + 1}: a quotation mark is never closed") from None
        raise InputError(f"{path} cannot be read as CSV: {str(error).strip()}") from None


def _check_is_text(path: Path | str, text: str) -> None:
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{path}, line {line}: a zero byte, so the file is damaged, compressed or not CSV")
