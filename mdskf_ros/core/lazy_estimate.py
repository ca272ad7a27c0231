"""An estimate that works out each array when it is first read, since most callers read few."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.estimate import Estimate, Status
from mdskf_ros.core.methods.method import Solution
from mdskf_ros.core.roster import Roster

_HEARD_OR_COASTING = np.array((Status.TRACKED, Status.COASTING))
_AMBIGUOUS, _LOST = int(Status.AMBIGUOUS), int(Status.LOST)


class _OnFirstRead:
    """`functools.cached_property` without the lock that it takes before Python 3.12."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


def _on_first_read(compute: Callable[[Any], Any]) -> Any:
    return _OnFirstRead(compute)


class LazyEstimate(Estimate):
    """`solution` must never change. The roster's times are `shift` seconds ahead of `time`."""

    def __init__(
        self, time: float, shift: float, solution: Solution, roster: Roster, origin: Floats, config: TrackerConfig
    ) -> None:
        self.time, self.ids = time, roster.sorted_ids
        self._solution, self._order, self._origin, self._config = solution, roster.sorted_order, origin, config
        ranged = roster.last_ranged[roster.beacon_count :]
        self._ranged = ranged - shift if shift else ranged.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain estimate."""
        return Estimate, tuple(getattr(self, item.name) for item in fields(self))

    @_on_first_read
    def positions(self) -> Floats:
        positions = self._solution.positions.take(self._order, axis=0)
        positions += self._origin
        ranged = self._ranged
        if len(ranged) and self.time - ranged[ranged.argmin()] > self._config.lost_after:
            positions[self._lost] = np.nan
        return positions

    @_on_first_read
    def velocities(self) -> Floats:
        return self._unless_lost(self._solution.velocities, np.nan)

    @_on_first_read
    def covariances(self) -> Floats:
        return self._unless_lost(self._solution.covariances, np.nan)

    @_on_first_read
    def velocity_covariances(self) -> Floats:
        return self._unless_lost(self._solution.velocity_covariances, np.nan)

    @_on_first_read
    def height_ambiguous(self) -> Mask:
        return self._unless_lost(self._solution.height_ambiguous, False)

    @_on_first_read
    def last_ranged(self) -> Floats:
        return self._ranged.take(self._order)

    @_on_first_read
    def status_codes(self) -> Indices:
        codes = _HEARD_OR_COASTING.take(self._silence > self._config.coast_after)
        codes[self._solution.ambiguous.take(self._order)] = _AMBIGUOUS
        codes[self._lost] = _LOST
        return codes

    @_on_first_read
    def _silence(self) -> Floats:
        return self.time - self._ranged.take(self._order)

    @_on_first_read
    def _lost(self) -> Indices:
        unplaced = np.isnan(self._solution.positions[:, 0].take(self._order))
        return (unplaced | (self._silence > self._config.lost_after)).nonzero()[0]

    def _unless_lost(self, values: Floats, blank: float) -> Floats:
        values = values.take(self._order, axis=0)
        if len(self._lost):
            values[self._lost] = blank
        return values


class RangedRows(LazyEstimate):
    """Of several estimates with the same `ids`, the nodes ranged since each one's start, all worked out at once.

    Row k is node `ids[places[k]]` at `time[k]`. Reading each estimate alone would cost half as much as its update.
    """

    time: Any

    def __init__(self, estimates: Sequence[Any], starts: Sequence[float]) -> None:
        first = estimates[0]
        ranged = np.array([one._ranged for one in estimates]).take(first._order, axis=1)
        updates, self.places = (ranged >= np.array(starts)[:, None]).nonzero()
        self.time, self.ids = np.array([one.time for one in estimates])[updates], first.ids
        solutions = [one._solution for one in estimates]
        self._solution = solutions[0].gather(solutions, updates, first._order[self.places])
        self._order, self._origin, self._config = np.arange(len(updates)), first._origin, first._config
        self._ranged = ranged[updates, self.places]

    @_on_first_read
    def positions(self) -> Floats:
        return self._unless_lost(self._solution.positions, np.nan) + self._origin

    @staticmethod
    def alike(estimate: Any) -> tuple[int, type]:
        """Estimates can be taken together if this is equal."""
        return id(estimate._order), type(estimate._solution)
