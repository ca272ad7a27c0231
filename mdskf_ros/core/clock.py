"""The tracker's present, told from stamps alone, of which any may be wrong."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

_PROBATION = 1.0  # Seconds that stamps must run on unopposed before they are surely the present.
_WARINESS = 30.0  # Seconds after a wrong stamp in which a leap is not believed at once.
_FAR = 60.0  # No delay is this long.


class Step(Enum):
    """What a stamp is. The last three move the present."""

    USUAL = auto()
    LATE = auto()
    FUTURE = auto()
    LEAP = auto()  # Past a gap, or wrong: only later stamps can tell.
    RETURN = auto()  # The last leap was wrong.
    RESTART = auto()  # Every stamp so far was wrong, or the clock was set back.


@dataclass(slots=True)
class _Dissent:
    """Stamps in a row that agree with each other, and not with the present."""

    first: float
    count: int = 1


class Clock:
    """`now` is the present. `before` is what it was before the last leap, for as long as that may be taken back."""

    def __init__(self) -> None:
        self.now = -math.inf
        self.before: float | None = None
        self._trusted_from = self._wary_until = -math.inf
        self._witnesses = 0
        self._dissent: _Dissent | None = None

    def advance(self, stamp: float, max_lateness: float) -> Step:
        step = stamp - self.now
        if step < -max_lateness:
            return self._behind(stamp)
        if step > max(max_lateness, _PROBATION) and self._witnesses:
            return self._ahead(stamp)
        self._witnesses += 1
        self._dissent = None
        if step > 0:
            self.now = stamp
            if stamp > self._trusted_from:
                self.before = None
        return Step.USUAL

    def _ahead(self, stamp: float) -> Step:
        if self.now < self._wary_until and stamp - self._oppose(stamp).first < _PROBATION:
            self._wary_until = self.now + _WARINESS
            return Step.FUTURE
        self.before, self._trusted_from = self.now, stamp + _PROBATION
        self.now, self._wary_until, self._dissent = stamp, -math.inf, None
        self._witnesses += 1
        return Step.LEAP

    def _behind(self, stamp: float) -> Step:
        dissent, before = self._oppose(stamp), self.before
        if before is not None and stamp >= before and (stamp - before <= _PROBATION or dissent.count > 1):
            step = Step.RETURN
        elif dissent.count > self._witnesses or (self.now - stamp > _FAR and stamp - dissent.first >= _PROBATION):
            step, self._witnesses = Step.RESTART, dissent.count
        else:
            return Step.LATE
        self.now, self.before, self._wary_until, self._dissent = stamp, None, stamp + _WARINESS, None
        return step

    def _oppose(self, stamp: float) -> _Dissent:
        if self._dissent and abs(stamp - self._dissent.first) < _FAR:
            self._dissent.count += 1
        else:
            self._dissent = _Dissent(stamp)
        return self._dissent
