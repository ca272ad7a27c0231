"""Moves the stamps of sources with a wrong clock onto the receiver's clock."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass

# Seconds. A stamp no earlier or later than this on arrival is on the receiver's clock.
_EARLY, _LATE = 0.25, 0.75
# How far one message may step ahead of the last: at first, and once a replay is plainly faster than the clock.
_STEP, _LEAP = 1.5, 60.0
# An error is steady when it stays within _STEADY for _PATIENCE and _WITNESSES messages.
_STEADY, _PATIENCE, _WITNESSES = 0.2, 0.5, 3
_MAX_SOURCES = 100_000


@dataclass(slots=True)
class _Doubt:
    """A run of messages that are off the clock in the same way."""

    since: float
    error: float
    follows: bool
    count: int = 1


@dataclass(slots=True)
class _Clock:
    """Sources whose stamps agree share one, which keeps their order when its offset changes."""

    offset: float


_OURS = _Clock(0.0)


@dataclass(slots=True)
class _Source:
    clock: _Clock
    stamp: float
    stamp_arrived: float
    heard: float = -math.inf
    fault: str = ""
    doubt: _Doubt | None = None


class StampCorrector:
    """Gives each message a time, from its stamp and when it arrived.

    A source that is steadily off gets one constant offset, which keeps its intervals. One whose error keeps changing
    is a replay at another speed, and is left alone: the ranges then keep a timeline of their own, which `now` reads.
    Where arrival times are simulated, give a `wall_clock` to judge steadiness by.
    """

    def __init__(self, wall_clock: Callable[[], float] | None = None) -> None:
        self._wall_clock = wall_clock
        self._sources: dict[str, _Source] = {}
        self._clocks: deque[_Clock] = deque(maxlen=8)
        self._newest = -math.inf
        self.lead = 0.0

    def now(self, clock: float) -> float:
        """The time on the ranges' timeline: that of the newest, plus what `clock` has run since it arrived."""
        return clock + self.lead

    def correct(self, source: str, stamp: float, arrival: float) -> float:
        """The time of a message. A stray late one keeps its own, so that the tracker can reject it."""
        state = self._sources.get(source) or self._enrol(source, stamp, arrival)
        state.heard = arrival
        if stamp != state.stamp:
            if state.fault:
                state.clock, state.fault = self._fit(stamp, arrival), ""
            state.stamp, state.stamp_arrived = stamp, arrival
        elif arrival - state.stamp_arrived > _PATIENCE:
            state.fault = "repeated"
        if not stamp:
            state.fault = "zero"
        time = self._present(arrival) if state.fault else self._judge(state, stamp, arrival)
        if time > self._newest:
            self._newest, self.lead = time, time - arrival
        return time

    def notes(self, since: float = -math.inf) -> list[str]:
        """One line for each way in which stamps are corrected, of the sources heard `since` that time."""
        groups = defaultdict(list)
        for name, state in self._sources.items():
            if state.heard < since:
                continue
            if state.fault:
                groups[f"are {state.fault}, so the time of arrival is used"].append(name)
            elif offset := state.clock.offset:
                way = "behind" if offset > 0 else "ahead of"
                groups[f"are {abs(offset):.0f} s {way} this clock, and were moved onto it"].append(name)
        return [f"stamps of {_some(names)} {fault}" for fault, names in groups.items()]

    def _enrol(self, source: str, stamp: float, arrival: float) -> _Source:
        if len(self._sources) >= _MAX_SOURCES:
            self._sources.clear()
        # Among ranges that are on time, a stranger that is a few seconds behind may be just late.
        if self._newest > -math.inf and _LATE < self._present(arrival) - stamp < _LEAP:
            clock = self._known_clock(stamp, arrival) or _OURS
        else:
            clock = self._fit(stamp, arrival) if stamp else _OURS
        state = self._sources[source] = _Source(clock, stamp, arrival)
        return state

    def _judge(self, state: _Source, stamp: float, arrival: float) -> float:
        if state.clock is not _OURS:
            state.clock = self._rejoined(state.clock, stamp - arrival)
        error = stamp + state.clock.offset - arrival
        follows = -_LATE <= error - self.lead <= (_LEAP if self.lead > _STEP else _STEP)
        if -_LATE <= error <= _EARLY and error - self.lead >= -_STEP:
            state.doubt = None
        elif self._convinced(state, error, follows, arrival) or (not follows and self._fits(stamp, arrival)):
            state.clock = self._catch_up(state.clock, stamp, arrival) if follows else self._fit(stamp, arrival)
            state.doubt = None
        elif not follows and error > self.lead:
            return self._present(arrival)
        return stamp + state.clock.offset

    def _rejoined(self, clock: _Clock, error: float) -> _Clock:
        """A first message that had waited in a queue leaves too large an offset. `error` is stamp less arrival."""
        if 0 < clock.offset < 2 * _EARLY and -_LATE <= error <= _EARLY:
            return _OURS
        if error + clock.offset > _EARLY:
            earliest = max(self.lead, 0.0) - 1.5 * _EARLY
            return next(
                (other for other in (_OURS, *self._clocks) if earliest <= error + other.offset <= _EARLY), clock
            )
        return clock

    def _convinced(self, state: _Source, error: float, follows: bool, arrival: float) -> bool:
        now, doubt = self._wall_clock() if self._wall_clock else arrival, state.doubt
        if doubt is None or doubt.follows != follows or (follows and abs(error - doubt.error) > _STEADY):
            state.doubt = _Doubt(now, error, follows)
            return False
        doubt.count += 1
        no_delay_is_that_long = not follows and min(abs(error - self.lead), abs(doubt.error - self.lead)) > _LEAP
        return no_delay_is_that_long or (doubt.count >= _WITNESSES and now - doubt.since >= _PATIENCE)

    def _fit(self, stamp: float, arrival: float) -> _Clock:
        """A clock by which `stamp` is the present."""
        return self._known_clock(stamp, arrival) or self._new_clock(self._present(arrival) - stamp)

    def _catch_up(self, clock: _Clock, stamp: float, arrival: float) -> _Clock:
        """Bring the timeline back to the receiver's clock. Time cannot go back, so a lead goes in small steps."""
        offset = max(arrival, self.now(arrival) - _EARLY) - stamp
        if clock is not _OURS and offset < clock.offset + _STEADY:
            clock.offset = min(clock.offset, offset)
            return clock
        alike = (other for other in self._clocks if other is not clock and abs(other.offset - offset) < _STEADY)
        return next(alike, None) or self._new_clock(offset)

    def _known_clock(self, stamp: float, arrival: float) -> _Clock | None:
        if self._fits(stamp, arrival):
            return _OURS
        return next((clock for clock in self._clocks if self._fits(stamp + clock.offset, arrival, _EARLY)), None)

    def _new_clock(self, offset: float) -> _Clock:
        self._clocks.appendleft(_Clock(offset))
        return self._clocks[0]

    def _fits(self, time: float, arrival: float, late: float = _LATE) -> bool:
        """Whether `time` is the present on the timeline, or on the clock unless the timeline has run ahead of it."""
        error = time - arrival
        if self.lead > _STEP:
            return -_LATE <= error - self.lead <= _LEAP
        return -late <= error <= _EARLY or -late <= error - self.lead <= _EARLY

    def _present(self, arrival: float) -> float:
        return max(arrival, self.now(arrival))


def _some(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
