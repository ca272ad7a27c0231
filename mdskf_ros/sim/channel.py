"""Turns true distances into what radios report."""

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.sim.scenario import Scenario
from mdskf_ros.sim.walls import count_crossings

# In line of sight the first path holds about half of the power.
_FIRST_PATH_GAP = 3.0
_NEAR_FIELD = 0.1


@dataclass(slots=True)
class Readings:
    """One entry a link. `nlos` is None if nothing can block a link, and the powers if the radios report none."""

    heard: Mask
    distances: Floats
    rss: Floats | None = None
    first_path: Floats | None = None
    nlos: Mask | None = None


class Channel:
    def __init__(self, scenario: Scenario, random: np.random.Generator) -> None:
        self._radio, self._random = scenario.radio, random
        self._walls = np.array(scenario.walls)
        self._radios = scenario.node_count + scenario.beacon_count
        self.delays = random.normal(self._radio.delay, self._radio.delay_spread, self._radios)
        self._renewal = -np.expm1(-1 / (scenario.rate * self._radio.blocked_time))
        # Each link's lasting state. The last key is above every real one, so a search never runs off the end.
        self._keys = np.array([self._radios**2])
        self._blocked, self._excess = np.zeros(1, bool), np.zeros(1)

    def measure(self, sources: Indices, targets: Indices, starts: Floats, ends: Floats) -> Readings:
        """One round of links, sorted by source and target, whose ends are at `starts` and `ends` (n, d)."""
        radio, random, count = self._radio, self._random, len(sources)
        spans = ends - starts
        true = np.sqrt(np.einsum("ij,ij->i", spans, spans))
        noise = np.hypot(radio.noise, radio.noise_growth * true) if radio.noise_growth else radio.noise
        distances = radio.scale * true + radio.offset + self.delays[sources] + self.delays[targets]
        readings = Readings(random.random(count) >= radio.loss, distances + noise * random.standard_normal(count))
        if radio.max_range is not None:
            readings.heard &= true <= radio.max_range
        obstacles: Indices | int = 0
        if radio.blocked_share or len(self._walls):
            blocked, excess = self._lasting_state(sources * self._radios + targets)
            walls = count_crossings(self._walls, starts, ends) if len(self._walls) else 0
            obstacles = blocked.astype(int) + walls
            readings.nlos = obstacles > 0
            readings.distances += excess * readings.nlos + radio.wall_excess * walls
        if radio.power is not None:
            fading = radio.fading * random.standard_normal((2, count))
            spreading = 10 * radio.path_loss_exponent * np.log10(np.maximum(true, _NEAR_FIELD))
            readings.rss = radio.power - spreading - radio.attenuation * obstacles + fading[0]
            # Reflections get round an obstacle, so the first path loses more than the total does.
            gap = _FIRST_PATH_GAP + radio.attenuation * np.sqrt(obstacles) + fading[1]
            readings.first_path = readings.rss - np.maximum(gap, 0)
            readings.heard &= readings.rss >= radio.sensitivity
        return readings

    def _lasting_state(self, keys: Indices) -> tuple[Mask, Floats]:
        """Whether each link is blocked, and its excess when it is. Both are drawn anew about every `blocked_time`."""
        places = self._keys.searchsorted(keys)
        blocked, excess = self._blocked[places], self._excess[places]
        renewed = (self._keys[places] != keys) | (self._random.random(len(keys)) < self._renewal)
        count = np.count_nonzero(renewed)
        blocked[renewed] = self._random.random(count) < self._radio.blocked_share
        excess[renewed] = self._random.exponential(self._radio.blocked_excess, count)
        self._keys = np.concatenate((keys, self._keys[-1:]))
        self._blocked, self._excess = np.concatenate((blocked, [False])), np.concatenate((excess, [0.0]))
        return blocked, excess
