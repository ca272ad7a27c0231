"""A survey laid over rough positions, such as points picked off a map, which turn and shift it but do not bend it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdskf_ros.core import InputError
from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.mds import register
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.survey import checks
from mdskf_ros.offline.survey.frame import leftness
from mdskf_ros.offline.survey.result import Survey
from mdskf_ros.offline.survey.surveyor import survey

_ROUGH = 1.0  # m. A position that is further off than this, beyond the survey's own error, is a mistake.


def aligned_survey(
    ranges: RangeTable, rough: Mapping[str, Sequence[float]], counterclockwise: Sequence[str] = ()
) -> Survey:
    """As `survey`, but the x and y in `rough`, of three beacons or more, only set the frame. Heights are exact."""
    points = checks.known_coordinates(list(rough), rough)
    marks = {name: point[:2] for name, point in zip(rough, points, strict=True) if not np.isnan(point[0])}
    for name in marks:
        if name not in ranges.ids:
            raise checks.unknown_beacon(name, ranges.ids)
    corners = _wide_triangle(marks)
    heights = {name: (np.nan, np.nan, *point[2:]) for name, point in zip(rough, points, strict=True)}
    found = survey(ranges, heights, counterclockwise or corners)
    for name in marks:
        if name in found.left_out:
            raise InputError(f"{name} {found.left_out[name]}, so its position cannot set the frame")

    rows, targets = [found.ids.index(name) for name in marks], np.array(list(marks.values()))
    motion = register(found.positions[rows, :2], targets)
    flat = motion(found.positions[:, :2])
    misses = np.linalg.norm(flat[rows] - targets, axis=1)
    if (misses > _ROUGH + 3 * np.linalg.norm(found.deviations[rows, :2], axis=1)).any():
        worst = list(marks)[misses.argmax()]
        raise InputError(f"the ranges put {worst} {misses.max():.2f} m from its position: check the ids and the unit")
    if np.linalg.det(motion.rotation) < 0:
        raise checks.mirrored_error(counterclockwise or corners)

    turn = np.eye(found.positions.shape[1])
    turn[:2, :2] = motion.rotation
    spreads = turn @ found.covariances @ turn.T
    spreads[:, :2, :2] += _frame_covariances(flat, flat[rows], misses)
    positions, misfits = np.hstack((flat, found.positions[:, 2:])), dict(zip(marks, misses.tolist(), strict=True))
    return replace(found, positions=positions, covariances=spreads, misfits=misfits)


def _wide_triangle(marks: Mapping[str, Floats]) -> list[str]:
    """Three of the marks that run counterclockwise, and would still do so if each were a little off."""
    names, points = list(marks), np.array(list(marks.values()))
    if len(names) >= 3:
        a = int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())
        b = int(np.linalg.norm(points - points[a], axis=1).argmax())
        heights = np.array([leftness(points, (a, b, c)) for c in range(len(names))])
        c = int(np.abs(heights).argmax())
        if abs(heights[c]) > _ROUGH:
            return [names[k] for k in ((a, b, c) if heights[c] > 0 else (b, a, c))]
    raise InputError("--align needs --beacons with three positions or more that make a wide triangle")


def _frame_covariances(points: Floats, marked: Floats, misses: Floats) -> Floats:
    """What the error of a turn and shift that were fitted to `marked` adds to each point (n, 2, 2)."""
    variance, centre = misses @ misses / (2 * len(marked) - 3), marked.mean(axis=0)
    swings = (points - centre)[:, ::-1] * (-1, 1) / np.linalg.norm(marked - centre)
    return variance * (np.eye(2) / len(marked) + swings[:, :, None] * swings[:, None])
