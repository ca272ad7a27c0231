"""How much bias to expect of the radios. The filter itself estimates the offset, the stretch and the delays."""

import math

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.methods.mdskf.noise import WhiteNoise
from mdskf_ros.core.methods.mdskf.stacks import Selection, resized
from mdskf_ros.core.methods.mdskf.state import DELAYS, OFFSET, STRETCH, State

OPEN_AFTER_SAMPLES, OPEN_AFTER_TIME = 20, 1.0  # Until the noise is known, a start-up error would pass for a bias.
OFFSET_PER_NOISE, LEAST_OFFSET = 7.0, 0.35
STRETCH_PER_NOISE, LEAST_STRETCH, MOST_STRETCH = 0.7, 0.0012, 0.1
DELAY_PER_NOISE, LEAST_DELAY = 0.15, 0.007
# A lasting misfit hints at delays, once the offset has settled. Only a mesh can tell them from position.
DELAY_PER_MISFIT, MISFIT_TIME, MESHED_FROM = 0.45, 20.0, 5
WHITE_MISFIT = 0.4  # The share of white noise that smoothing leaves, which is no sign of delays.
DRIFT_TIME = 400.0  # s
STRETCH_DRIFT, DELAY_PULL = 0.025, 0.5
STRETCH_LIMITS = (-0.5, 1.0)


class BiasPriors:
    """Noisy radios are also biased ones, so the priors widen with the noise that has been learned."""

    def __init__(self, state: State, noise: WhiteNoise) -> None:
        self._state, self._noise = state, noise
        self._granted = np.zeros(state.bias_size)
        self._free = np.ones(state.bias_size)
        self._start, self._time = math.inf, math.inf

    def resize(self, kept: Selection, count: int) -> None:
        """Must be followed by `pin`."""
        fixed = DELAYS + self._state.beacon_count
        self._granted = np.concatenate((self._granted[:fixed], resized(self._granted[fixed:], kept, count, 0.0)))

    def count_links(self, pairs: Indices) -> None:
        self._meshed = np.bincount(pairs.ravel(), minlength=len(self._state.delays)) >= MESHED_FROM
        self._meshed &= pairs[0].max(initial=-1) >= self._state.beacon_count

    def pin(self, config: TrackerConfig, delays: Floats) -> Indices:
        """Set what the user knows, and return those columns. `delays` has one entry a slot, NaN if unknown."""
        stretch = None if config.range_scale is None else config.range_scale - 1
        if stretch is None and self._state.beacon_count < 2:
            stretch = 0.0
        known = np.concatenate((np.array([0.0, config.range_offset, stretch], float), delays))
        self._free = np.isnan(known).astype(float)
        np.copyto(self._state.biases, known, where=self._free == 0)
        self._granted *= self._free
        return np.flatnonzero(self._free == 0)

    def reopen(self) -> None:
        """Grant the whole of each prior again."""
        self._granted[:] = 0.0

    def widen(self, time: float, variances: Floats, shares: tuple[float, float], misfit: float) -> bool:
        """Raise the biases' `variances` to their priors as these grow, and by the drift since the last call.

        `misfit` is the usual size of a link's lasting residual. Returns True when the offset is first let go.
        """
        noise, state = self._noise, self._state
        self._start = min(self._start, time)
        elapsed, self._time = max(time - self._time, 0.0), time
        if noise.samples < OPEN_AFTER_SAMPLES and time - self._start < OPEN_AFTER_TIME:
            return False
        delay = (DELAY_PER_NOISE * noise.typical) ** 2 + LEAST_DELAY**2
        stretch = STRETCH_PER_NOISE * noise.typical / (noise.mean_distance + 1e-9) + LEAST_STRETCH
        priors = np.full(len(variances), delay)
        age, misfit = time - self._start, max(misfit - WHITE_MISFIT * noise.typical, 0.0)
        priors[DELAYS:] += (DELAY_PER_MISFIT * misfit * age / (age + MISFIT_TIME)) ** 2 * self._meshed
        priors[OFFSET] = (OFFSET_PER_NOISE * noise.typical) ** 2 + LEAST_OFFSET**2
        priors[STRETCH] = min(stretch, MOST_STRETCH) ** 2
        priors[: DELAYS + state.beacon_count] *= shares[0]
        priors[DELAYS + state.beacon_count :] *= shares[1]
        priors *= self._free
        opened = bool(priors[OFFSET] and not self._granted[OFFSET])
        variances += np.maximum(priors - self._granted, 0.0)
        np.maximum(priors, self._granted, out=self._granted)

        drift = min(elapsed / DRIFT_TIME, 1.0)
        room = np.maximum(priors - variances, 0.0)
        room[OFFSET] = min(room[OFFSET], delay)
        room[STRETCH] *= STRETCH_DRIFT
        variances += drift * room
        state.delays *= 1 - DELAY_PULL * drift * self._free[DELAYS:]
        if self._free[STRETCH]:
            state.vector[STRETCH] = min(max(state.vector[STRETCH], STRETCH_LIMITS[0]), STRETCH_LIMITS[1])
        return opened
