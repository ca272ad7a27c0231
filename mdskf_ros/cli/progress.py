"""The progress bar."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

_DELAY = 0.5


def progress(items: Iterable[Item], total: int | None, label: str, unit: str = "step") -> Iterable[Item]:
    """`items`, with a bar on a terminal once the work has proved long."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(iter(items), label, total, leave=False, unit=f" {unit}s", delay=_DELAY, dynamic_ncols=True)
