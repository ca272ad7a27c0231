"""The grid filter beside one that evaluates every cell: one node, 8 ranges, 50 m × 50 m, 0.1 m cells."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.markdown import print_machine, print_table, verdict
from mdskf_ros.core import InputError, Ranges, Tracker, TrackerConfig
from mdskf_ros.core.error_model import builtin_model
from mdskf_ros.core.methods.grid.evidence import Evidence

SIDE, CELL, PERIOD = 50.0, 0.1, 0.2
ANCHORS = SIDE / 2 * np.array([[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [1, 2], [0, 2], [0, 1]])
BEACONS = {f"b{k}": tuple(anchor) for k, anchor in enumerate(ANCHORS)}
CONFIG = TrackerConfig(method="grid", grid_cell=CELL, grid_margin=0)
MODEL = builtin_model()


class EveryCell:
    """The textbook filter. It shares the grid's tabulated likelihood, so only the choice of cells differs."""

    def __init__(self) -> None:
        self._axis = np.arange(CELL / 2, SIDE, CELL)
        self._mass = np.ones((len(self._axis),) * 2)
        self.seconds = 0.0  # Of the likelihood and Bayes' rule. The convolution is not charged.

    def update(self, ranges: np.ndarray) -> np.ndarray:
        prior = gaussian_filter(self._mass, CONFIG.max_speed / 2 * PERIOD / CELL, mode="constant", truncate=8)
        start = time.process_time()
        evidence = Evidence(MODEL, ANCHORS, ranges, MODEL.nlos_prior(ranges), np.zeros(len(ranges)))
        logs = evidence.log_likelihood([self._axis] * 2, CELL)
        self._mass = prior * np.exp(logs - logs.max())
        self._mass /= self._mass.sum()
        position = np.array([self._mass.sum(axis=1) @ self._axis, self._mass.sum(axis=0) @ self._axis])
        self.seconds += time.process_time() - start
        return position


def walk(updates: int, seed: int) -> Iterator[np.ndarray]:
    """Ranges of a node that circles at 0.5 m/s. Two links are blocked."""
    random = np.random.default_rng(seed)
    centre, excess = random.uniform(15, 35, 2), random.permutation(np.r_[random.exponential(1, 2), np.zeros(6)])
    for angle in np.arange(updates) * PERIOD * 0.5 / 10:
        place = centre + 10 * np.array([np.cos(angle), np.sin(angle)])
        yield np.linalg.norm(ANCHORS - place, axis=1) + excess + random.normal(0, 0.1, len(ANCHORS))


def race(updates: int, seeds: int) -> tuple[float, float, float]:
    """Seconds an update for `Tracker.update` and for every cell, and the largest gap between their estimates."""
    ids, targets = ("node", *BEACONS), np.arange(1, len(BEACONS) + 1)
    ours = theirs = gap = 0.0
    for seed in range(seeds):
        rounds = list(walk(updates, seed))
        tracker, dense = Tracker(BEACONS, CONFIG, error_model=MODEL), EveryCell()
        messages = [Ranges(k * PERIOD, ids, 0 * targets, targets, ranges) for k, ranges in enumerate(rounds)]
        start = time.process_time()
        positions = [tracker.update(message).positions[0] for message in messages]
        ours += time.process_time() - start
        gap = max(gap, np.abs(np.array([dense.update(ranges) for ranges in rounds]) - positions).max())
        theirs += dense.seconds
    return ours / (updates * seeds), theirs / (updates * seeds), float(gap)


def main() -> None:
    race(3, 1)
    ours, theirs, gap = race(100, 3)
    print_machine()
    header = ["grid (ms)", "every cell (ms)", "ratio", "largest gap (cells)", "a tenth, to one cell"]
    print_table(
        header, [[ours * 1e3, theirs * 1e3, ours / theirs, gap / CELL, verdict(ours <= theirs / 10 and gap <= CELL)]]
    )
    try:
        Tracker(BEACONS, TrackerConfig(method="grid", grid_cell=0.001))
    except InputError as error:
        print(f"With 1 mm cells: {error}")


if __name__ == "__main__":
    main()
