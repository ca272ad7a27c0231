"""One node's belief over time: how far it may have moved, and when to give it up and search again."""

import math

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.methods.grid.belief import Belief, Lattice
from mdskf_ros.core.methods.grid.evidence import Evidence
from mdskf_ros.core.methods.grid.summary import Summary, keep_mode_near, summarise

_STRAIGHT_FOR = 0.2  # Seconds that a node keeps its heading, so that the kernel does not vanish at high rates.
_MODE_MEMORY = 5  # In correlation times.
_CHECK_EVERY = 0.5
_VELOCITY_MEMORY = 2.0
_PACE_PER_SPEED = 2.0
_USUAL_PACE, _PACE_LIMITS = 0.5, (0.01, 5.0)  # In units of max_speed.
_USUAL_GAIN, _GREATEST_GAIN, _RESTART_DOUBT = 3.0, 11.0, 12.0  # Log likelihood ratios.


class Track:
    def __init__(self, lattice: Lattice, recent: Evidence, time: float, hint: Floats | None) -> None:
        self.belief = Belief.search(lattice, recent)
        if hint is not None:
            keep_mode_near(self.belief, hint)
        self.summary: Summary = summarise(self.belief, None)
        self.time = self._checked = time
        self.held_by_beacons = False
        self._doubt = 0.0
        self._velocity = np.zeros(len(lattice.low))

    def update(
        self, fresh: Evidence, novelty: float, recent: Evidence, drifts: Floats, time: float, max_speed: float
    ) -> None:
        """`drifts` says how fast each of the `recent` ranges is changing."""
        elapsed, self.time, before = time - self.time, time, self.summary
        pace = self._pace(recent.anchors, drifts, max_speed)
        memory = math.exp(-elapsed / (_MODE_MEMORY * fresh.model.correlation_time))
        self.belief = self.belief.updated(fresh, pace**2 * elapsed * max(elapsed, _STRAIGHT_FOR), novelty, memory)
        restarted = time - self._checked >= _CHECK_EVERY - 1e-3 and self._check(recent)
        self.summary = summarise(self.belief, before.position)
        self._velocity *= math.exp(-elapsed / _VELOCITY_MEMORY)
        if not (restarted or before.several_places or self.summary.several_places):
            self._velocity[:2] += (self.summary.position - before.position)[:2] / (_VELOCITY_MEMORY + elapsed / 2)

    def _pace(self, anchors: Floats, drifts: Floats, max_speed: float) -> float:
        """The speed kernel's deviation. It holds `max_speed` at 2σ, and widens for a node that is seen to be fast.

        It narrows while the ranges are too steady for any such motion, so that a standing node keeps what it has
        learned from links that have since dropped out.
        """
        usual, known = _USUAL_PACE * max_speed, ~np.isnan(drifts)
        spokes = self.summary.position - anchors[known]
        (xx, xy), (_, yy) = (spokes.T / (np.einsum("ij,ij->i", spokes, spokes) + 1e-12) @ spokes)[:2, :2].tolist()
        weakest = (xx + yy - math.hypot(xx - yy, 2 * xy)) / 2  # How much of a speed the ranges show, at the least.
        if weakest > 1e-6:
            usual = min(usual, math.sqrt(drifts[known] @ drifts[known] / weakest))
        seen = _PACE_PER_SPEED * math.sqrt(self._velocity @ self._velocity)
        return min(max(usual, seen, _PACE_LIMITS[0] * max_speed), _PACE_LIMITS[1] * max_speed)

    def _check(self, recent: Evidence) -> bool:
        """Start again if some other place keeps fitting the newest ranges far better, as when a node is carried off.

        Start again too if these ranges together place the node far more sharply than they did one by one.
        """
        belief, self._checked = self.belief, self.time
        here, gain = recent.log_likelihood(belief.centres, belief.size).max(), 0.0
        if belief.coarse or recent.ceiling() - here > _USUAL_GAIN:
            belief = Belief.search(belief.lattice, recent)
            gain = recent.log_likelihood(belief.centres, belief.size).max() - here
        self._doubt = max(self._doubt + min(gain, _GREATEST_GAIN) - _USUAL_GAIN, 0)
        sharper = self.belief.coarse and belief.stride < self.belief.stride / 2
        if self._doubt <= _RESTART_DOUBT and not sharper:
            return False
        self.belief, self._doubt = belief, 0.0
        return True
