"""Scores a track against the truth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core import Status
from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.samples import Samples, take_samples
from mdskf_ros.offline.track_file import Track
from mdskf_ros.offline.truth import Truth

# The 95th percentile of χ² with two degrees of freedom.
ELLIPSE_95 = -2 * math.log(0.05)


@dataclass(frozen=True)
class Score:
    """Errors in metres, horizontal unless named otherwise, and shares from 0 to 1. NaN where there is nothing to say.

    `inside95` is the share of positions whose 95% ellipse holds the truth, and `claimed_rmse` is the RMSE that the
    covariances promise. `height_inside` is the share whose true z is within two standard deviations.
    """

    samples: int
    available: float
    tracked: float
    mean: float
    rmse: float
    p95: float
    inside95: float = math.nan
    claimed_rmse: float = math.nan
    mean_3d: float = math.nan
    height_rmse: float = math.nan
    height_inside: float = math.nan


def score(
    track: Track,
    truth: Truth,
    ranges: RangeTable | None = None,
    beacons: Mapping[str, Sequence[float]] | None = None,
    alignment: str | None = None,
    warm_up: float | None = None,
) -> Score:
    """`summarise` of `compare`."""
    return summarise(compare(track, truth, ranges, beacons, alignment, warm_up))


def compare(
    track: Track,
    truth: Truth,
    ranges: RangeTable | None = None,
    beacons: Mapping[str, Sequence[float]] | None = None,
    alignment: str | None = None,
    warm_up: float | None = None,
) -> Samples:
    """`take_samples`, aligned over the "run" or each "snapshot" if asked, or up to a mirror with two beacons."""
    beacons = beacons or {}
    samples = take_samples(track, truth, ranges, beacons, warm_up)
    if alignment is None and len(beacons) != 2:
        return samples
    from mdskf_ros.offline.alignment import align, nearer_mirror_image

    return align(samples, alignment) if alignment else nearer_mirror_image(samples, *np.array(list(beacons.values())))


def summarise(samples: Samples) -> Score:
    offsets, covariances = samples.offsets, samples.estimates.covariances
    found = ~np.isnan(offsets[:, 0])
    available = (
        _mean(found) if samples.available is None else _mean(samples.available) * np.nan_to_num(_mean(found), nan=1)
    )
    if not found.all():
        offsets, covariances = offsets[found], None if covariances is None else covariances[found]
    errors = np.hypot(offsets[:, 0], offsets[:, 1])
    figures = {}
    if covariances is not None:
        figures["inside95"] = _mean(inside_ellipse(offsets, covariances))
        figures["claimed_rmse"] = _root_mean(covariances[:, 0, 0] + covariances[:, 1, 1])
    if offsets.shape[1] == 3:
        heights = offsets[:, 2]
        figures |= {"mean_3d": _mean(np.hypot(errors, heights)), "height_rmse": _root_mean(heights**2)}
        if covariances is not None:
            figures["height_inside"] = _mean(heights**2 <= 4 * covariances[:, 2, 2])
    tracked = _mean(samples.estimates.status_codes == Status.TRACKED)
    p95 = float(np.quantile(errors, 0.95)) if len(errors) else math.nan
    return Score(len(samples), float(available), tracked, _mean(errors), _root_mean(errors**2), p95, **figures)


def inside_ellipse(offsets: Floats, covariances: Floats) -> Mask:
    """Whether each of `offsets` (n, d) is in the horizontal 95% ellipse. None is, unless that is positive definite."""
    xx, xy, yy, dx, dy = covariances[:, 0, 0], covariances[:, 0, 1], covariances[:, 1, 1], offsets[:, 0], offsets[:, 1]
    determinants = xx * yy - xy**2
    return (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2 < ELLIPSE_95 * determinants) & (determinants > 0) & (xx > 0)


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else math.nan


def _root_mean(squares: Floats) -> float:
    mean = _mean(squares)
    return math.sqrt(mean) if mean >= 0 else math.nan
