"""A small site whose nodes circle at walking pace, with ranges that a test can bend."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mdskf_ros.core import Ranges, Tracker, TrackerConfig

CORNERS = {"A": (0, 0), "B": (20, 0), "C": (20, 15), "D": (0, 15)}
CEILING = {name: (*place, 3) for name, place in CORNERS.items()}


@dataclass
class Run:
    """One row for each update and one column for each node; NaN and "" where a node is unknown."""

    times: np.ndarray
    truth: np.ndarray
    positions: np.ndarray
    covariances: np.ndarray
    status: np.ndarray
    height_ambiguous: np.ndarray

    @property
    def errors(self):
        return np.linalg.norm((self.positions - self.truth)[..., :2], axis=-1)

    @property
    def inside95(self):
        offsets = (self.positions - self.truth)[..., :2, None]
        return (offsets * np.linalg.solve(self.covariances[..., :2, :2], offsets)).sum(axis=(-1, -2)) < 5.991

    def since(self, start, end=np.inf):
        return Run(*(array[(self.times >= start) & (self.times < end)] for array in vars(self).values()))


class World:
    """`linked(time, a, b, distance)` says who hears whom, and `excess` with the same arguments is added to a range."""

    def __init__(self, nodes=4, beacons=CORNERS, seed=0, noise=0.05, rate=10, speed=0.8, centres=None, heights=None):
        self.rng = np.random.default_rng(seed)
        self.beacons, self.noise, self.rate, self.time = dict(beacons), noise, rate, 0.0
        self.centres = self.rng.uniform((3, 3), (17, 12), (nodes, 2)) if centres is None else np.array(centres, float)
        self.heights = heights
        self.names = [f"n{k:03}" for k in range(len(self.centres))]
        self.ids = (*self.beacons, *self.names)
        self._phases = self.rng.uniform(0, 2 * np.pi, len(self.names))
        self.turns = speed / 2 * self.rng.choice((-1, 1), len(self.names))
        self.linked = lambda time, a, b, distance: True
        self.excess = lambda time, a, b, distance: 0.0

    def tracker(self, nodes=None, **settings):
        return Tracker(self.beacons, TrackerConfig(**settings), nodes)

    def truth(self, time):
        angles = self._phases + self.turns * time
        places = self.centres + 2 * np.c_[np.cos(angles), np.sin(angles)]
        return places if self.heights is None else np.c_[places, self.heights]

    def ranges(self, time):
        points = np.array([*self.beacons.values(), *self.truth(time)], float)
        distances = np.linalg.norm(points[:, None] - points, axis=2).tolist()
        pairs = [(a, b) for a, b in combinations(range(len(points)), 2) if b >= len(self.beacons)]
        links = [(a, b, (time, self.ids[a], self.ids[b], distances[a][b])) for a, b in pairs]
        links = [(a, b, link[3] + self.excess(*link)) for a, b, link in links if self.linked(*link)]
        sources, targets, values = np.array(links).reshape(-1, 3).T
        values = np.abs(values + self.noise * self.rng.standard_normal(len(values)))
        return Ranges(time, self.ids, sources.astype(int), targets.astype(int), values)

    def run(self, tracker, seconds, messages=None):
        """`messages(time)` may give the ranges of a round in place of `ranges`."""
        rows = []
        for _ in range(round(seconds * self.rate)):
            for message in messages(self.time) if messages else [self.ranges(self.time)]:
                estimate = tracker.update(message)
            rows.append(self._row(estimate))
            self.time = round(self.time + 1 / self.rate, 6)
        return Run(*map(np.array, zip(*rows, strict=True)))

    def _row(self, estimate):
        truth = self.truth(estimate.time)
        count, size = truth.shape
        arrays = np.full((count, size), np.nan), np.full((count, size, size), np.nan)
        arrays += np.full(count, "", "U9"), np.zeros(count, bool)
        known = [self.names.index(name) for name in estimate.ids]
        values = estimate.positions, estimate.covariances, estimate.status, estimate.height_ambiguous
        for array, value in zip(arrays, values, strict=True):
            array[known] = value
        return self.time, truth, *arrays


def tags_only(time, a, b, distance):
    return not a.startswith("n")


def one_at_a_time(world):
    def messages(time):
        whole = world.ranges(time)
        for k, link in enumerate(zip(whole.sources, whole.targets, whole.distances, strict=True)):
            yield Ranges(time + k / len(whole) / world.rate, whole.ids, *([value] for value in link))

    return messages
