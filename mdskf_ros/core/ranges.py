"""The tracker's input: a timestamped list of links."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_LINKS, MAX_NODES, MAX_TIME

_SMALL_MATRIX = 256
_INDEX = np.dtype(np.intp)


class Ranges:
    """Ranges in metres from `ids[sources[k]]` to `ids[targets[k]]`, measured at `time` seconds.

    The optional arrays have one entry a link, NaN where unknown: `variances` (m²), `rss` and `first_path` (dBm),
    and `time_offsets` (seconds from `time`).
    """

    __slots__ = ("distances", "first_path", "ids", "rss", "sources", "targets", "time", "time_offsets", "variances")

    def __init__(
        self,
        time: float,
        ids: Sequence[str],
        sources: Any,
        targets: Any,
        distances: Any,
        variances: Any = None,
        rss: Any = None,
        first_path: Any = None,
        time_offsets: Any = None,
    ) -> None:
        try:
            self.time = float(time)
            self.ids = tuple(ids)
            self.distances: Floats = np.asarray(distances, float)
            self.sources: Indices = _indices("sources", sources)
            self.targets: Indices = _indices("targets", targets)
            self.variances = None if variances is None else self._per_link("variances", variances)
            self.rss = None if rss is None else self._per_link("rss", rss)
            self.first_path = None if first_path is None else self._per_link("first_path", first_path)
            self.time_offsets = None if time_offsets is None else self._per_link("time_offsets", time_offsets)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"malformed ranges: {error}") from None
        if not -MAX_TIME < self.time < MAX_TIME:
            raise InputError(f"time {self.time:g} is not a time in seconds (the limit is {MAX_TIME:g})")
        if not self.sources.shape == self.targets.shape == self.distances.shape or self.distances.ndim != 1:
            raise InputError(
                "sources, targets and ranges must be flat lists of one length, not of shapes "
                f"{self.sources.shape}, {self.targets.shape} and {self.distances.shape}"
            )
        if len(self.distances) > MAX_LINKS or len(self.ids) > MAX_NODES:
            raise InputError(
                f"{len(self.distances)} links among {len(self.ids)} ids: "
                f"the limits are {MAX_LINKS} links and {MAX_NODES} nodes"
            )

    def __len__(self) -> int:
        return len(self.distances)

    def __repr__(self) -> str:
        return f"Ranges(time={self.time}, {len(self)} links among {len(self.ids)} ids)"

    def _per_link(self, name: str, values: Any) -> Floats | None:
        array = np.asarray(values, float)
        if not array.size:
            return None
        if array.shape != self.distances.shape:
            raise ValueError(f"{array.size} {name} for {self.distances.size} ranges")
        return array

    @classmethod
    def from_matrix(
        cls,
        time: float,
        ids: Sequence[str],
        matrix: Any,
        variances: Any = None,
        rss: Any = None,
        first_path: Any = None,
    ) -> Ranges:
        """The links of an N×N matrix, square or flat, with NaN where not measured and the diagonal ignored.

        Equal values at (i, j) and (j, i) are one measurement; different values are two.
        """
        size = len(ids)
        square = _square("ranges", matrix, size)
        measured = square == square
        if size <= _SMALL_MATRIX:
            own = square != square.T
            own |= _upper_triangle(size)
            own &= measured
            cells, sources, targets = _cells(own.tobytes(), size)
        else:  # A large matrix is mostly empty, and transposing it would cost more than all the rest.
            cells = np.flatnonzero(measured)
            sources, targets = np.divmod(cells, size)
            own = (sources < targets) | (square[sources, targets] != square[targets, sources])
            cells, sources, targets = cells[own], sources[own], targets[own]
        if variances is None and rss is None and first_path is None:
            return cls(time, ids, sources, targets, square.take(cells))
        extras = [
            None if values is None or not len(values) else _square(name, values, size).take(cells)
            for name, values in (("variances", variances), ("rss", rss), ("first_path", first_path))
        ]
        return cls(time, ids, sources, targets, square.take(cells), *extras)

    @classmethod
    def merge(cls, parts: Sequence[Ranges]) -> Ranges:
        """One list holding every link of `parts`, each at its own time, stamped with the newest."""
        if len(parts) == 1:
            return parts[0]
        time = max(part.time for part in parts)
        index: dict[str, int] = {}
        sources, targets = [], []
        for part in parts:
            part.check_indices()
            places = np.array([index.setdefault(name, len(index)) for name in part.ids], np.intp)
            sources.append(places[part.sources])
            targets.append(places[part.targets])

        def joined(name: str, missing: float) -> Floats:
            arrays = ((getattr(part, name), len(part)) for part in parts)
            return np.concatenate([np.full(size, missing) if array is None else array for array, size in arrays])

        distances, variances, rss, first_path = (
            joined(name, np.nan) if any(getattr(part, name) is not None for part in parts) else None
            for name in ("distances", "variances", "rss", "first_path")
        )
        stamps = np.repeat([part.time - time for part in parts], [len(part) for part in parts])
        offsets, ends = joined("time_offsets", 0.0) + stamps, (np.concatenate(sources), np.concatenate(targets))
        return cls(time, list(index), *ends, distances, variances, rss, first_path, offsets)

    def select(self, links: Mask) -> Ranges:
        """Only these links."""
        columns = self.variances, self.rss, self.first_path, self.time_offsets
        extras = [None if column is None else column[links] for column in columns]
        return Ranges(self.time, self.ids, self.sources[links], self.targets[links], self.distances[links], *extras)

    def check_indices(self) -> None:
        """Raise if an id stands twice, or a link points outside `ids`."""
        self.check_ids_differ()
        self.check_bounds()

    def check_ids_differ(self) -> None:
        if len(set(self.ids)) < len(self.ids):
            raise InputError(f"id '{Counter(self.ids).most_common(1)[0][0]}' is listed twice")

    def check_bounds(self) -> Indices:
        """The sources followed by the targets. Raise if one points outside `ids`."""
        ends = np.concatenate((self.sources, self.targets))
        # Read as unsigned, a negative index is huge, so the largest checks both ends of the interval.
        if len(ends) and not 0 <= (largest := ends[ends.view(np.uintp).argmax()]) < len(self.ids):
            raise InputError(f"a link points at index {largest}, but there are {len(self.ids)} ids")
        return ends


def _indices(name: str, values: Any) -> Indices:
    array = np.asarray(values)
    if array.dtype is _INDEX:
        return array
    if array.dtype.kind not in "iu" and array.size:
        raise ValueError(f"{name} must be whole-number indices into ids")
    return array.astype(np.intp)


def _square(name: str, values: Any, size: int) -> Floats:
    try:
        array = values if isinstance(values, np.ndarray) and values.dtype.kind == "f" else np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"malformed {name}: {error}") from None
    if array.shape not in ((size, size), (size * size,)):
        shape = "×".join(map(str, array.shape))
        raise InputError(f"{size} ids need {size}×{size} = {size * size} {name}, not {shape}")
    return array.reshape(size, size)


@lru_cache(maxsize=8)
def _upper_triangle(size: int) -> Mask:
    return np.triu(np.ones((size, size), bool), 1)


@lru_cache(maxsize=8)
def _cells(mask: bytes, size: int) -> tuple[Indices, Indices, Indices]:
    """The flat places, rows and columns of a square mask. Messages share them, so they are read-only."""
    cells = np.frombuffer(mask, bool).nonzero()[0]
    sources = cells // max(size, 1)
    targets = cells - sources * size
    sources.setflags(write=False)
    targets.setflags(write=False)
    return cells, sources, targets
