"""Faults to put into a `Hall`, and what a tracker makes of them."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from hall import CORNERS, Hall, one_by_one, ticks

from mdskf_ros.core import Ranges


def raised(beacons):
    return {name: (*point, 3.0) for name, point in beacons.items()}


SIX = {**CORNERS, "E": (10.0, -2.0), "F": (9.0, 17.0)}
SITES = {
    "mesh": {"nodes": 4},
    "tags": {"beacons": SIX, "links": "beacons"},
    "ceiling": {"beacons": raised(SIX), "links": "beacons"},
    "one tag": {"nodes": 1, "links": "beacons"},
    "standing": {"nodes": 4, "speed": 0},
}


def site(name):
    return Hall(**SITES[name], offset=0.15)


@cache
def healthy_error(name):
    return track(site(name)).error


@dataclass
class Outcome:
    """One entry a sample after the first 3 s. `distances` are squared Mahalanobis distances in x and y."""

    errors: list = field(default_factory=list)
    distances: list = field(default_factory=list)
    status: list = field(default_factory=list)
    ever_found: set = field(default_factory=set)
    findings: tuple = ()

    @property
    def error(self):
        return np.mean(self.errors)

    @property
    def found(self):
        return [(finding.kind, *finding.subjects) for finding in self.findings]

    @property
    def honest(self):
        """The share of samples that are inside their 95% ellipse."""
        return np.mean(np.array(self.distances) < 5.99)


def track(hall, fault=None, typed=None, duration=16, singly=False, start=0):
    """`fault(hall, ranges)` changes or replaces each message from `start` on. `typed` is the tracker's beacons."""
    tracker, outcome = hall.tracker(beacons=typed), Outcome()
    for step, time in enumerate(ticks(0, duration)):
        ranges = hall.ranges(time)
        if fault and time >= start:
            ranges = fault(hall, ranges) or ranges
        for message in one_by_one(ranges) if singly else [ranges]:
            estimate = tracker.update(message)
        if time >= 3:
            rows = [estimate.ids.index(name) for name in hall.nodes]
            misses = estimate.positions[rows, :2] - hall.truth(time)[:, :2]
            outcome.errors += np.linalg.norm(misses, axis=1).tolist()
            scaled = np.linalg.solve(estimate.covariances[rows, :2, :2], misses[:, :, None])[:, :, 0]
            outcome.distances += (misses * scaled).sum(axis=1).tolist()
            outcome.status += estimate.status.tolist()
        if not step % 10:
            outcome.findings = tracker.report().findings
            outcome.ever_found.update(outcome.found)
    return outcome


def frozen(first, second):
    held = []

    def fault(hall, ranges):
        link = hall.link(first, second)
        held.append(ranges.distances[link])
        ranges.distances[link] = held[0]

    return fault


def too_long(first, second, excess):
    def fault(hall, ranges):
        ranges.distances[hall.link(first, second)] += excess

    return fault


def one_way_long(first, second, excess):
    """Every link is ranged both ways."""

    def fault(hall, ranges):
        back = hall.ranges(ranges.time).distances + excess * hall.link(first, second)
        ends = np.stack((ranges.sources, ranges.targets))
        return Ranges(ranges.time, ranges.ids, *np.hstack((ends, ends[::-1])), np.hstack((ranges.distances, back)))

    return fault


def knocked(name, shift):
    def fault(hall, ranges):
        beacons = hall.beacons
        hall.beacons = mistyped(beacons, name, shift)
        ranges, hall.beacons = hall.ranges(ranges.time), beacons
        return ranges

    return fault


def mistyped(beacons, name, shift):
    return beacons | {name: (*np.add(beacons[name][:2], shift), *beacons[name][2:])}


def swapped(beacons, first, second):
    return beacons | {first: beacons[second], second: beacons[first]}
