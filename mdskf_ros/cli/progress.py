"""The progress bar."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from mdskf_ros.offline.range_table import RangeTable, open_ranges

Item = TypeVar("Item")

_DELAY = 0.5


def progress(items: Iterable[Item], total: int | None, label: str, unit: str = "step") -> Iterable[Item]:
    """`items`, with a bar on a terminal once the work has proved long."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(iter(items), label, total, leave=False, unit=f" {unit}s", delay=_DELAY, dynamic_ncols=True)


def load_ranges(path: Path, driver: str | None) -> RangeTable:
    """`open_ranges`, with a bar for a long bag."""
    return open_ranges(path, driver, partial(progress, label="Reading", unit="message"))
