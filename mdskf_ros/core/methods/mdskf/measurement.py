"""The measurement model: range = distance + offset + both radios' delays, with its Jacobian."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.stacks import ALL, dot, resized
from mdskf_ros.core.methods.mdskf.state import DELAYS, NOTHING, OFFSET, STRETCH, State

_APART = 1e-12  # m². Gives nodes at one spot a direction of zero, not NaN.


@dataclass(slots=True)
class Layout:
    """What stays the same while the same k pairs keep ranging.

    `columns` (2d + 4, k) are the states that each range depends on: the two ends' positions, their delays, the offset
    and the stretch. `slopes` holds the derivatives by them. `baselines` (d, k) is the first end minus the second,
    counting beacons only, and `lifts` is added to its square. `memo` is for the covariance to use.
    """

    rows: Indices
    columns: Indices
    baselines: Floats
    slopes: Floats
    lifts: Floats | float
    memo: Any = None


@dataclass(slots=True)
class Fit:
    """Ranges against the state. With `ages`, each one also depends on velocity: −age times its slope by position."""

    layout: Layout
    distances: Floats
    residuals: Floats
    ages: Floats | None


class Measurement:
    def __init__(self, state: State) -> None:
        self._state = state
        self.lift = 0.0  # The square of the beacons' height above the nodes, if a 2D site leaves that out.
        self.index(np.empty((2, 0), np.intp))

    def index(self, pairs: Indices) -> None:
        """Learn the roster's pairs (2, rows). Needed whenever they are renumbered, or the state's size changes."""
        self._columns, self._baselines = self._describe(pairs)
        self._layouts: dict[int, Layout] = {}
        self._room, self._count = 0, pairs.shape[1]

    def extend(self, pairs: Indices) -> None:
        """As `index`, when pairs have only been added."""
        known, self._count = self._count, pairs.shape[1]
        if self._count > self._columns.shape[1]:
            room = self._count + self._count // 4
            self._columns, self._baselines = (resized(old, ALL, room, 0) for old in (self._columns, self._baselines))
        new = slice(known, self._count)
        self._columns[:, new], self._baselines[:, new] = self._describe(pairs[:, new])

    def layout(self, rows: Indices) -> Layout:
        """The tracker hands over the very same array when a message repeats an earlier one's links."""
        layout = self._layouts.get(id(rows))
        if layout is None:
            self._room -= len(rows)
            if self._room < 0:
                self._layouts, self._room = {}, 2 * self._count - len(rows)
            columns = self._columns.take(rows, axis=1)
            slopes = np.empty(columns.shape)
            slopes[-4:-1] = 1.0
            layout = Layout(rows, columns, self._baselines.take(rows, axis=1), slopes, self.lifts(rows))
            self._layouts[id(rows)] = layout
        return layout

    def lifts(self, rows: Indices) -> Floats | float:
        if not self.lift:
            return _APART
        is_beacon = self._columns[[[0], [self._state.dimensions]], rows] == NOTHING
        return (is_beacon[0] != is_beacon[1]) * self.lift + _APART

    def fit(self, layout: Layout, ranges: Floats, ages: Floats | None) -> Fit:
        """The residuals of ranges measured `ages` seconds ago. Fills in the layout's slopes."""
        state, slopes = self._state, layout.slopes
        vector, d = state.vector, state.dimensions
        values = vector.take(layout.columns[:-2])
        if ages is not None:
            values[: 2 * d] -= ages * vector.take(velocity_columns(layout, state))
        between = layout.baselines * state.scale
        between += values[:d]
        between -= values[d:-2]
        distances = np.sqrt(dot(between, between) + layout.lifts)
        directions = np.divide(between, distances, out=slopes[:d])
        np.negative(directions, out=slopes[d:-4])
        slopes[-1] = dot(directions, layout.baselines)
        residuals = ranges - distances
        residuals -= values[-2]
        residuals -= values[-1]
        residuals -= vector[OFFSET]
        return Fit(layout, distances, residuals, ages)

    def _describe(self, pairs: Indices) -> tuple[Indices, Floats]:
        state = self._state
        nodes = pairs - state.beacon_count
        ends = [np.where(end >= 0, state.position_columns(end), NOTHING) for end in nodes]
        shared = np.repeat([[OFFSET], [STRETCH]], pairs.shape[1], axis=1)
        known = np.concatenate((state.beacons, np.zeros((state.dimensions, 1))), axis=1)
        first, second = np.minimum(pairs, state.beacon_count)
        return np.concatenate((*ends, DELAYS + pairs, shared)), known.take(first, axis=1) - known.take(second, axis=1)


def velocity_columns(layout: Layout, state: State) -> Indices:
    """The columns (2d, k) of both ends' velocities."""
    positions = layout.columns[:-4]
    return positions + state.motion_size * (positions != NOTHING)
