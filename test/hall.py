"""A small simulated site whose ranges a test can tamper with."""

from itertools import combinations

import numpy as np

from mdskf_ros.core import Ranges, Tracker, TrackerConfig

CORNERS = {"A": (0.0, 0.0), "B": (20.0, 0.0), "C": (19.0, 14.0), "D": (0.0, 15.0)}


class Hall:
    """Nodes that circle slowly among beacons. `links` is "all", "nodes" (none between beacons) or "beacons"."""

    def __init__(self, beacons=CORNERS, nodes=3, links="all", noise=0.03, speed=0.5, offset=0.0, seed=0):
        self.beacons, self.noise, self.speed, self.offset = dict(beacons), noise, speed, offset
        self.random = np.random.default_rng(seed)
        self.nodes = tuple(f"n{number}" for number in range(nodes))
        self.ids = (*self.nodes, *beacons)
        corners = np.array(list(beacons.values()))
        low, high = corners.min(axis=0), corners.max(axis=0)
        self.centres = low + (high - low) * self.random.uniform(0.25, 0.75, (nodes, len(low)))
        self.centres[:, 2:] = 0.5
        self.phases = self.random.uniform(0, 2 * np.pi, nodes)
        pairs = np.array(list(combinations(range(len(self.ids)), 2)))
        node_ends = (pairs < nodes).sum(axis=1)
        self.sources, self.targets = pairs[
            np.isin(node_ends, {"all": (0, 1, 2), "nodes": (1, 2), "beacons": 1}[links])
        ].T

    def tracker(self, method="mdskf", beacons=None, **settings):
        return Tracker(self.beacons if beacons is None else beacons, TrackerConfig(method=method, **settings))

    def truth(self, time):
        angles, positions = self.phases + self.speed * time / 3, self.centres.copy()
        positions[:, :2] += 3 * np.column_stack((np.cos(angles), np.sin(angles)))
        return positions

    def ranges(self, time, stamp=None):
        points = np.concatenate((self.truth(time), list(self.beacons.values())))
        distances = np.linalg.norm(points[self.sources] - points[self.targets], axis=1)
        distances += self.random.normal(self.offset, self.noise, len(distances))
        return Ranges(time if stamp is None else stamp, self.ids, self.sources, self.targets, distances)

    def link(self, first, second):
        """Where the link between two ids is in every message."""
        return (self.sources == self.ids.index(first)) & (self.targets == self.ids.index(second))

    def touching(self, name):
        return (self.sources == self.ids.index(name)) | (self.targets == self.ids.index(name))

    def run(self, tracker, start, end, epoch=0.0):
        """The last estimate."""
        return [tracker.update(self.ranges(time, epoch + time)) for time in ticks(start, end)][-1]

    def errors(self, estimate, time):
        rows = [estimate.ids.index(name) for name in self.nodes]
        return np.linalg.norm(estimate.positions[rows, :2] - self.truth(time)[:, :2], axis=1)


def ticks(start, end):
    """Ten a second, the end included."""
    return (np.arange(round(start * 10), round(end * 10) + 1) / 10).tolist()


def one_by_one(ranges):
    for link in range(len(ranges)):
        single = ranges.select([link])
        single.time += link * 1e-3
        yield single
