"""Tables as the docs hold them."""

import math
import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import SupportsFloat

import numpy as np
import scipy

Row = list[object]
GOAL_HEADER = ("measure", "value", "target", "met")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as `rows` yields it. Floats get three significant digits, and NaN is left empty."""
    print(_line(header), "|" + "---|" * len(header), sep="\n", flush=True)
    for row in rows:
        print(_line(row), flush=True)
    print()


def cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".rstrip(".")


def percent(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.1%}"


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def goal(name: str, value: SupportsFloat, low: float = -math.inf, high: float = math.inf, share: bool = False) -> Row:
    """A row under `GOAL_HEADER`. A value that is NaN misses its target."""
    least, most = (f"{limit:{'.0%' if share else 'g'}}" for limit in (low, high))
    target = (
        f"at least {least}" if high == math.inf else f"at most {most}" if low == -math.inf else f"{least} to {most}"
    )
    return [*noted(name, value, share)[:2], target, verdict(low <= float(value) <= high)]


def noted(name: str, value: SupportsFloat, share: bool = False) -> Row:
    """A row under `GOAL_HEADER` that has no target."""
    return [name, percent(float(value)) if share else float(value), "", ""]


def print_machine() -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    versions = f"Python {platform.python_version()}, numpy {np.__version__}, scipy {scipy.__version__}"
    print(f"{processor}, {os.cpu_count()} cores, {versions}.\n")


def _line(values: Sequence[object]) -> str:
    return "| " + " | ".join(map(cell, values)) + " |"
