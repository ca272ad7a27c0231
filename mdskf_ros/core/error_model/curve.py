"""The checks that every number and table of an error model passes."""

from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.errors import InputError

MAX_ROWS = 2_000
_LARGEST = 1e9


def curve(name: str, rows: Any) -> Floats:
    """Rows of (x, y) with x rising, as a (2, rows) array."""
    try:
        array = np.array(rows, float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.ndim != 2 or array.shape[1] != 2 or not 2 <= len(array) <= MAX_ROWS:
        raise InputError(f"{name} must be 2 to {MAX_ROWS} rows of two numbers each")
    if not (np.abs(array) <= _LARGEST).all():
        raise InputError(f"{name} must hold finite numbers within ±{_LARGEST:g}")
    falls = np.flatnonzero(np.diff(array[:, 0]) < 1 / _LARGEST)
    if len(falls):
        raise InputError(f"the first column of {name} must rise, but does not at row {falls[0] + 2}")
    return np.ascontiguousarray(array.T)


def number(name: str, value: Any, low: float, high: float) -> float:
    try:
        if not isinstance(value, bool) and low <= float(value) <= high:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
