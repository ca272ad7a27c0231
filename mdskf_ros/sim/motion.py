"""How a group of nodes moves. Points on the floor are complex numbers, x + iy."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.sim.scenario import Group, Point

_MARGIN = 0.5
_ARRIVAL = 0.3
_MAX_TURN_RATE = 1.5
_MAX_CLIMB_RATE = 0.5
_PAUSE_SHARE = 0.3


class Still:
    """Nodes that stand at random places. `headings` are never wrapped, so that they can be interpolated."""

    def __init__(self, group: Group, size: Point, period: float, random: np.random.Generator) -> None:
        self.group, self.size, self.period, self.random = group, np.array(size), period, random
        self.places = self._anywhere(group.count)
        self.headings = random.uniform(-np.pi, np.pi, group.count)
        self.heights = self._any_height(group.count)

    def step(self) -> None:
        """Move on by one period. Arrays are replaced, never changed, since earlier rounds hold them."""

    def _anywhere(self, count: int) -> Floats:
        margin = np.minimum(_MARGIN, self.size / 4)
        return self.random.uniform(margin, self.size - margin, (count, 2)).view(complex)[:, 0]

    def _any_height(self, count: int) -> Floats:
        return self.random.uniform(self.group.height[0], self.group.height[1], count)


class Outward(Still):
    """The MDS-Kalman paper's motion: on each axis a uniform step away from the centre, of mean `speed` × period."""

    def _anywhere(self, count: int) -> Floats:
        return self.random.uniform(0, self.size, (count, 2)).view(complex)[:, 0]

    def step(self) -> None:
        away = np.sign(self.places.view(float).reshape(-1, 2) - self.size / 2)
        steps = away * self.random.uniform(0, 2 * self.group.speed * self.period, away.shape)
        self.places = self.places + steps.view(complex)[:, 0]


class Wander(Still):
    """Wheeled robots, or drones if they have a span of heights: each steers to a goal, may rest, and picks another."""

    def __init__(self, group: Group, size: Point, period: float, random: np.random.Generator) -> None:
        super().__init__(group, size, period, random)
        self.time = 0.0
        self.speeds, self.climbs, self.cruise, self.rest_until, self.goal_heights = np.zeros((5, group.count))
        self.goals = np.zeros(group.count, complex)
        self._take_places()
        self._choose_goals(np.arange(group.count))
        self.rest_until[:] = 0

    def step(self) -> None:
        period, change = self.period, self.group.acceleration * self.period
        gain = min(2.0, 1 / period)
        ahead = self.goals - self.places
        distances = np.abs(ahead)
        arrived = distances < max(_ARRIVAL, self.group.speed * period)
        if np.count_nonzero(arrived):
            self._choose_goals(np.flatnonzero(arrived))
        ahead *= np.exp(-1j * self.headings)
        awake = self.rest_until <= self.time
        turns = _limited(np.arctan2(ahead.imag, ahead.real) * gain, _MAX_TURN_RATE) * awake * period
        # A robot slows for its goal, and turns on the spot while the goal is behind it.
        wanted = np.minimum(self.cruise, distances + _ARRIVAL) * np.maximum(ahead.real, 0) / (distances + 1e-9) * awake
        self.speeds = self.speeds + _limited(wanted - self.speeds, change)
        self.places = self.places + self.speeds * period * np.exp(1j * (self.headings + turns / 2))
        self.headings = self.headings + turns
        if self.group.height[0] < self.group.height[1]:
            wanted = _limited((self.goal_heights - self.heights) * gain / 4, _MAX_CLIMB_RATE)
            self.climbs = self.climbs + _limited(wanted - self.climbs, change)
            self.heights = self.heights + self.climbs * period
        self.time += period

    def _take_places(self) -> None:
        self.homes = self.places

    def _choose_goals(self, nodes: Indices) -> None:
        count, random = len(nodes), self.random
        self.goals[nodes] = self._next_goals(nodes)
        self.goal_heights[nodes] = self._any_height(count)
        self.cruise[nodes] = self.group.speed * random.uniform(0.5, 1, count)
        rests = random.exponential(self.group.pause, count) * (random.random(count) < _PAUSE_SHARE)
        self.rest_until[nodes] = self.time + rests

    def _next_goals(self, nodes: Indices) -> Floats:
        if self.group.roam is None:
            return self._anywhere(len(nodes))
        homes = self.homes[nodes].view(float).reshape(-1, 2)
        low, high = np.maximum(homes - self.group.roam, 0), np.minimum(homes + self.group.roam, self.size)
        return self.random.uniform(low, high).view(complex)[:, 0]


class Route(Wander):
    """Robots that drive round a closed route, spread out along it."""

    def _take_places(self) -> None:
        self.corners = np.array(self.group.route).view(complex)[:, 0]
        along = (np.arange(self.group.count) + self.random.random()) * len(self.corners) / max(self.group.count, 1)
        self.legs = along.astype(int)
        spans = np.roll(self.corners, -1)[self.legs] - self.corners[self.legs]
        self.places = self.corners[self.legs] + along % 1 * spans
        self.headings = np.angle(spans)

    def _next_goals(self, nodes: Indices) -> Floats:
        self.legs[nodes] = (self.legs[nodes] + 1) % len(self.corners)
        return self.corners[self.legs[nodes]]


MOTIONS = {"still": Still, "outward": Outward, "wander": Wander, "route": Route}


def _limited(values: Floats, limit: float) -> Floats:
    return np.minimum(np.maximum(values, -limit), limit)
