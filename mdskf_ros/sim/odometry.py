"""Wheel odometry that drifts."""

import numpy as np

from mdskf_ros.core.arrays import Floats


class Odometer:
    """Dead reckoning from (0, 0, 0), wherever the robot starts.

    Each robot counts distance and turns wrongly by the share `drift`, too much or too little. On top of that, distance
    and heading each take a random walk of `drift` metres or radians for each √metre driven.
    """

    def __init__(self, count: int, drift: float, random: np.random.Generator) -> None:
        self.places, self.headings = np.zeros(count, complex), np.zeros(count)
        self._drift, self._random = drift, random
        self._scales = 1 + drift * random.choice((-1, 1), (2, count))

    def step(self, distances: Floats, turns: Floats) -> None:
        """Count the true distances driven and angles turned."""
        slips = self._drift * np.sqrt(distances) * self._random.standard_normal(self._scales.shape)
        distances, turns = self._scales * (distances, turns) + slips
        self.places = self.places + distances * np.exp(1j * (self.headings + turns / 2))
        self.headings = self.headings + turns
