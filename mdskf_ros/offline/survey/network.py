"""A recording of standing radios, boiled down to one range for each link and direction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.limits import MAX_RANGE

MAX_BEACONS = 2000

_MAD_TO_DEVIATION = 1.4826
_MEDIAN_VARIANCE = np.pi / 2  # Of the median of normal samples, over that of their mean.
_LEAST_NOISE = 0.05  # m. What averaging leaves of a link's error, even on steady radios.
_LEAST_MOTION = 0.25  # m


@dataclass(frozen=True)
class Network:
    """Link k runs from `ids[sources[k]]` to `ids[targets[k]]`, and its median range is `ranges[k]`.

    `variances` is what a link's own unsteadiness adds to the error that all have, of which `noise` is a first guess.
    The two directions of a pair err alike, so each has a `share` of a half. `known` (n, d) is NaN where unknown.
    """

    ids: tuple[str, ...]
    sources: Indices
    targets: Indices
    ranges: Floats
    variances: Floats
    shares: Floats
    noise: float
    known: Floats

    @cached_property
    def pinned(self) -> Mask:
        """The beacons whose x and y are known."""
        return ~np.isnan(self.known[:, 0])

    @property
    def free_motions(self) -> int:
        """How many ways the known positions let the whole site move: it may turn, and slide in x and y."""
        return {0: 3, 1: 1}.get(int(self.pinned.sum()), 0)

    @cached_property
    def neighbours(self) -> list[tuple[Indices, Indices]]:
        """For each beacon, its links and the beacons at their other ends."""
        ends, others = np.r_[self.sources, self.targets], np.r_[self.targets, self.sources]
        groups = np.split(ends.argsort(kind="stable"), np.bincount(ends, minlength=len(self.ids)).cumsum()[:-1])
        return [(group % len(self.ranges), others[group]) for group in groups]

    def with_links(self, kept: Mask) -> Network:
        names = ("sources", "targets", "ranges", "variances", "shares")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def with_beacons(self, kept: Mask) -> Network:
        part, numbers = self.with_links(kept[self.sources] & kept[self.targets]), kept.cumsum() - 1
        ids = tuple(name for name, keep in zip(self.ids, kept, strict=True) if keep)
        return replace(
            part, ids=ids, sources=numbers[part.sources], targets=numbers[part.targets], known=self.known[kept]
        )


def summarise(
    ids: list[str], sources: Indices, targets: Indices, ranges: Floats, known: Floats
) -> tuple[Network, Mask]:
    """The network of ranges given in order of time, and which radios moved meanwhile. Their links are left out."""
    usable = (ranges > 0) & (ranges < MAX_RANGE) & (sources != targets)
    if not usable.any():
        raise InputError("there is no usable range between two radios")
    if len(ids) > MAX_BEACONS:
        raise InputError(f"{len(ids)} radios: a survey takes up to {MAX_BEACONS}, so survey the site in parts")
    values = pd.Series(ranges[usable])
    _check_unit(values)
    keys = sources[usable].astype(np.int64) * len(ids) + targets[usable]
    groups = values.groupby(keys)
    medians, counts = groups.median(), groups.size().to_numpy()
    spreads = _MAD_TO_DEVIATION * (values - groups.transform("median")).abs().groupby(keys).median().to_numpy()
    jitters = _MAD_TO_DEVIATION / np.sqrt(2) * groups.diff().abs().groupby(keys).median().to_numpy()
    sources, targets = np.divmod(medians.index.to_numpy(), len(ids))

    # A range that wanders far more than it jitters from one reading to the next is between radios that move.
    moved = _culprits(len(ids), sources, targets, (spreads > _LEAST_MOTION) & (spreads > 4 * jitters))
    standing = ~moved[sources] & ~moved[targets]
    repeated = standing & (counts > 2)
    usual = float(np.median(spreads[repeated])) if repeated.any() else 0.0
    spreads = np.maximum(spreads, usual)
    variances = spreads**2 - usual**2 + _MEDIAN_VARIANCE * spreads**2 / counts
    shares = np.where(np.isin(targets * len(ids) + sources, medians.index), 0.5, 1.0)
    noise = max(_LEAST_NOISE, 2 * usual)
    network = Network(tuple(ids), sources, targets, medians.to_numpy(), variances, shares, noise, known)
    return network.with_links(standing), moved


def _culprits(count: int, sources: Indices, targets: Indices, wandering: Mask) -> Mask:
    """The radios most of whose links wander, worst first, so that one's motion is not blamed on its partners."""
    moved = np.zeros(count, bool)
    ends, wandering = np.r_[sources, targets], np.tile(wandering, 2)
    while True:
        left = np.tile(~moved[sources] & ~moved[targets], 2)
        bad, total = np.bincount(ends[left & wandering], minlength=count), np.bincount(ends[left], minlength=count)
        guilt = bad / (total + 1)
        if guilt.max() <= 0.5:
            return moved
        moved[guilt.argmax()] = True


def _check_unit(ranges: pd.Series) -> None:
    typical = ranges.median()
    if typical >= 1000 or (typical >= 100 and (ranges % 1 == 0).all()):
        unit = "millimetres" if typical >= 2000 else "centimetres or millimetres"
        raise InputError(f"a typical range is {typical:g}: they seem to be in {unit}, but must be in metres")
