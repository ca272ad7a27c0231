"""How each node moves: a constant-velocity model whose process noise is learned from the track itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection, resized

FIRST_SPEED = 0.45  # m/s, until the ranges show better.
VERTICAL_SHARE = 0.15  # Of the first speed: most nodes stay on their floor.
# Agility follows the smoothed speed. Times are in seconds.
SPEED_RISE_TIME, SPEED_FALL_TIME = 0.4, 10.0
AGILITY_PER_SPEED, LEAST_AGILITY = 0.4, 0.01
CLIMB_SHARE = 0.09  # Of the horizontal agility, which floors that are not level turn into vertical.
# The trend is the smoothed correction of velocity. A strong one surges the agility, and a lasting one boosts its log.
TREND_TIME, TREND_LEAST_MEMORY = 0.8, 0.64
SURGE_FROM, SURGE_GAIN = 2.0, 0.7
BOOST_GAIN, BOOST_BALANCE, BOOST_LEAK = 0.75, 0.14, 0.08
WELL_SEEN_LEAK = 0.03  # With links to spare, a turn cannot pass unnoticed, so the agility may fall further.
MOST_CALM, MOST_BOOST = 3.0, 1.3
# Positions also wander by themselves, in metres a root second.
WALK_PER_SPEED, LEAST_WALK, VERTICAL_WALK = 0.45, 0.03, 0.1
JOLT_TIME, MOST_JOLT, MOST_CLIMB = 0.3, 3.0, 0.15  # s, m/s, m
SELDOM = 1.2  # s
OFTEN, USUAL_INTERVAL = 0.85, 0.1  # s. A shorter interval between ranges than the first cannot be seen from here.
# A silent node keeps its velocity for a while, then slows, and may set off again.
LEAST_HOLD, COAST_TIME, SILENT_AGILITY = 0.8, 1.5, 0.06

_SPEED, _TREND, _BOOST, _POSITION, _VELOCITY, _VARIANCE = range(6)


@dataclass(frozen=True, slots=True)
class Dynamics:
    """The model in force. A node keeps its velocity until `held_until` (n,), and then slows to a stop.

    `noise` (2, d, n) is the variance that a second adds to velocity, and straight to position.
    """

    noise: Floats
    held_until: Floats

    def travel(self, since: Floats | float, time: float, nodes: Selection = ALL) -> tuple[Floats, Floats]:
        """For each node, how many seconds' worth of its velocity it moves, and the share of velocity left."""
        slowing = np.maximum(time - np.maximum(self.held_until[nodes], since), 0.0)
        decay = np.exp(slowing * (-1 / COAST_TIME))
        return time - since - slowing + COAST_TIME * (1 - decay), decay

    def added_noise(self, elapsed: Floats | float, travel: Floats, decay: Floats, nodes: Selection = ALL) -> Floats:
        """The variances (2, 2, d, n) that position and velocity gain."""
        driving, walk = self.noise[:, :, nodes]
        driving = np.where((decay < 1) & (driving > 0), np.maximum(driving, SILENT_AGILITY**2), driving) * travel
        mixed = 0.5 * travel * driving
        return np.array([[elapsed * (travel / 3 * driving + walk), mixed], [mixed, driving]])


class Motion:
    def __init__(self, dimensions: int) -> None:
        self._vertical = (np.arange(dimensions) == 2)[:, None]
        self._same_kind = 1.0 * (self._vertical == self._vertical.T)
        self._pool = self._same_kind / self._same_kind.sum(axis=1)  # Averages over the two horizontal axes.
        self._first = np.zeros((6, dimensions, 1))
        self._first[_SPEED] = FIRST_SPEED * np.where(self._vertical, VERTICAL_SHARE, 1.0)
        self._least_walk = np.where(self._vertical, VERTICAL_WALK, LEAST_WALK) ** 2
        self._learned = np.empty((6, dimensions, 0))
        self._seen, self._noticed, self._interval, self._pinned = np.empty((4, 0))
        self._weights = np.zeros((4, 2))
        self._free = np.empty((dimensions, 0), bool)
        self._set_dynamics()

    @property
    def speeds(self) -> Floats:
        """Each node's usual speed (d, n), horizontal on the first two axes."""
        return self._learned[_SPEED]

    @property
    def agility(self) -> Floats:
        return np.sqrt(self.dynamics.noise[0, 0])

    def resize(self, kept: Selection, count: int) -> None:
        """Must be followed by `constrain`."""
        self._learned = resized(self._learned, kept, count, self._first)
        self._seen = resized(self._seen, kept, count, np.inf)
        self._noticed = resized(self._noticed, kept, count, np.inf)
        self._interval = resized(self._interval, kept, count, 0.0)

    def constrain(self, agility: Floats, fixed_height: Mask) -> None:
        """What the user knows: each node's agility or NaN, and whether it keeps its height."""
        self._pinned, self._free = agility, np.ones((len(self._pool), len(agility)), bool)
        self._free[-1] = ~fixed_height
        self._set_dynamics()

    def restart(self, nodes: Indices, points: Floats, time: float) -> Floats:
        """Forget how these nodes move. Returns the variances (d, n) that their velocities start with."""
        self._learned[:, :, nodes] = self._first
        variances = (2 * self._first[_SPEED]) ** 2 * self._free[:, nodes] + 1e-12
        self._learned[_VARIANCE][:, nodes] = variances
        self._learned[_POSITION][:, nodes], self._seen[nodes], self._noticed[nodes] = points, time, time
        self._set_dynamics()
        return variances

    def hurry(self, nodes: Indices, moves: Floats, time: float) -> Floats:
        """These nodes are this far (d, n) from their predictions. Returns the variances (2, d, n) to add for it."""
        squares = self._pool.dot(moves * moves) * self._free[:, nodes] * np.isnan(self._pinned[nodes])
        squares[2:] = np.minimum(squares[2:], MOST_CLIMB**2)  # Heights are seldom measured well enough to tell.
        variances = np.minimum(squares / np.maximum(time - self._seen[nodes], JOLT_TIME) ** 2, MOST_JOLT**2)
        self._learned[_SPEED][:, nodes] = np.maximum(
            self.speeds[:, nodes], np.sqrt(np.minimum(variances, FIRST_SPEED**2))
        )
        self._learned[_VARIANCE][:, nodes] += variances
        self._set_dynamics()
        return np.array([squares, variances])

    def transition(
        self, since: Floats | float, time: float, nodes: Selection = ALL
    ) -> tuple[Floats, Floats | None, Floats]:
        """`Dynamics.travel` and `added_noise`. While no node is slowing, travel is a number and the decay None."""
        elapsed = time - since
        if time <= self._all_held_until and isinstance(elapsed, float) and nodes is ALL:
            weights, half_square = self._weights, elapsed * elapsed / 2
            weights[0, 0], weights[1, 0], weights[2, 0] = half_square * elapsed / 1.5, half_square, half_square
            weights[0, 1] = weights[3, 0] = elapsed
            return elapsed, None, weights.dot(self._flat_noise)  # type: ignore[return-value]
        travel, decay = self.dynamics.travel(since, time, nodes)
        return travel, decay, self.dynamics.added_noise(elapsed, travel, decay, nodes)

    def learn(self, time: float, last_ranged: Floats, kinematics: Floats, spreads: Floats, well_seen: bool) -> None:
        """Adapt to how the ranges have corrected the `kinematics` (2, d, n), whose variances are `spreads`."""
        elapsed = last_ranged - self._seen
        heard = elapsed > 0
        nodes = ALL if heard.all() else heard.nonzero()[0]
        elapsed, (positions, velocities), variances = elapsed[nodes], kinematics[..., nodes], spreads[1][:, nodes]
        speed, trend, boost, old_positions, old_velocities, old_variances = self._learned[:, :, nodes]
        pool = self._pool.dot

        squares = self._same_kind.dot(velocities * velocities)
        if (seldom := elapsed > SELDOM).any():
            # A node can turn between ranges so far apart, and then only its steps show its speed.
            steps = self._same_kind.dot((positions - old_positions) ** 2 - 2 * spreads[0][:, nodes])
            squares = np.maximum(squares, steps * (seldom / elapsed) ** 2)
        change = np.sqrt(np.maximum(squares, 0.0)) - speed
        speed = speed - change * np.expm1(elapsed / np.where(change > 0, -SPEED_RISE_TIME, -SPEED_FALL_TIME))

        # The corrections of a filter with the right noise are independent. If they agree, it lags.
        expected = old_variances + self.dynamics.noise[0][:, nodes] * elapsed - variances
        surprise = (velocities - old_velocities) / np.sqrt(np.maximum(expected, 1e-3 * variances + 1e-18))
        surprise = np.minimum(np.maximum(surprise, -4.0), 4.0) * (self.dynamics.held_until[nodes] >= last_ranged[nodes])
        agreement = pool(surprise * trend) / np.sqrt(0.5 * pool(surprise * surprise + trend * trend) + 1e-9)
        leak = WELL_SEEN_LEAK if well_seen else BOOST_LEAK
        boost = boost + np.minimum(elapsed, 0.3) * (BOOST_GAIN * (agreement - BOOST_BALANCE) - leak * boost)
        boost = np.minimum(np.maximum(boost, -MOST_CALM), MOST_BOOST)
        memory = np.maximum(np.exp(elapsed * (-1 / TREND_TIME)), TREND_LEAST_MEMORY)
        trend = memory * trend + np.sqrt(1 - memory * memory) * surprise

        self._learned[:, :, nodes] = speed, trend, boost, positions, velocities, variances
        interval, elapsed = self._interval[nodes], np.where(elapsed > OFTEN, elapsed, USUAL_INTERVAL)
        smoothed = interval + 0.3 * (np.minimum(elapsed, 2 * interval + 1.0) - interval)
        self._interval[nodes] = np.where(interval > 0, smoothed, elapsed)
        self._seen[nodes], self._noticed[nodes] = last_ranged[nodes], time
        self._set_dynamics()

    def _set_dynamics(self) -> None:
        speed, trend, boost = self._learned[:_POSITION]
        surge = np.maximum(self._pool.dot(trend * trend) - SURGE_FROM, 0.0)
        noise = np.empty((2, *speed.shape))
        noise[0] = ((AGILITY_PER_SPEED * speed + LEAST_AGILITY) * np.exp(boost)) ** 2 * (1 + SURGE_GAIN * surge * surge)
        noise[0, 2:] += CLIMB_SHARE**2 * noise[0, 0]
        noise[1] = (WALK_PER_SPEED * speed) ** 2 * self._interval + self._least_walk
        pinned = self._pinned >= 0
        noise[0][:, pinned], noise[1][:, pinned] = self._pinned[pinned] ** 2, 1e-12
        noise *= self._free
        self.dynamics = Dynamics(noise, self._noticed + np.maximum(2.5 * self._interval, LEAST_HOLD))
        self._flat_noise = noise.reshape(2, -1)
        self._all_held_until = self.dynamics.held_until.min(initial=np.inf)
