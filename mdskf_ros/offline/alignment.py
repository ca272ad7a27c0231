"""Moves estimates onto the truth, where the beacons leave the frame open."""

from dataclasses import replace

import numpy as np

from mdskf_ros.core import InputError, Status
from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.mds import register
from mdskf_ros.offline.samples import Samples


def align(samples: Samples, over: str = "run") -> Samples:
    """Shift, turn and if need be mirror the estimates: once for the whole "run", or anew at each "snapshot".

    A snapshot of too few nodes would fit whatever its errors, so its estimates count as missing.
    """
    estimates, size = samples.estimates, samples.offsets.shape[1]
    rows = np.flatnonzero(~np.isnan(estimates.positions[:, 0]))
    rows = rows[estimates.times[rows].argsort(kind="stable")]
    groups = [rows] if over == "run" else np.split(rows, np.flatnonzero(np.diff(estimates.times[rows])) + 1)
    groups = [group for group in groups if len(group) > size]
    if not groups:
        raise InputError(f"aligning a {over} in {size}D needs at least {size + 1} positions in it")
    positions, turns = np.full((len(samples), size), np.nan), np.full((len(samples), size, size), np.nan)
    for group in groups:
        points = estimates.positions[group, :size]
        motion = register(points, samples.true[group, :size])
        positions[group], turns[group] = motion(points), motion.rotation
    return _moved(samples, positions, turns)


def nearer_mirror_image(samples: Samples, first: Floats, second: Floats) -> Samples:
    """The samples or their mirror image about the line through two beacons, whichever is nearer the truth."""
    along, size = (second - first)[:2], samples.estimates.dimensions
    if not along.any() or np.isnan(samples.errors).all():
        return samples
    flip = np.eye(size)
    flip[:2, :2] = 2 * np.outer(along, along) / (along @ along) - np.eye(2)
    pivot = np.append(first[:2], 0)[:size]
    mirrored = _moved(samples, (samples.estimates.positions - pivot) @ flip + pivot, flip)
    return min(samples, mirrored, key=lambda candidate: np.nanmean(candidate.errors))


def _moved(samples: Samples, positions: Floats, turns: Floats) -> Samples:
    estimates, size = samples.estimates, positions.shape[1]
    covariances = estimates.covariances
    if covariances is not None:
        covariances = turns @ covariances[:, :size, :size] @ turns.swapaxes(-1, -2)
    status = np.where(np.isnan(positions[:, 0]), Status.LOST.value, estimates.status_codes)
    return replace(
        samples, estimates=replace(estimates, positions=positions, covariances=covariances, status_codes=status)
    )
