"""Work that need not be done on every update."""

import math
from collections.abc import Callable, Sequence

_BUSY = 0.04  # s. Updates closer than this take on one chore at most, which keeps their latency even.
_CALM_FACTOR = 2.7


class Chores:
    def __init__(self, chores: Sequence[tuple[float, Callable[[], None]]]) -> None:
        """Each chore comes with the seconds between its runs."""
        self._chores = chores
        self._due = [-math.inf] * len(chores)
        self._next = self._time = -math.inf

    def run(self, time: float, calm: Callable[[], bool]) -> bool:
        """Whether any was due. While all is `calm` there is little to learn, and they come round less often."""
        last, self._time = self._time, time
        if time < self._next:
            return False
        due = [index for index, when in enumerate(self._due) if when <= time]
        for index in [min(due, key=self._due.__getitem__)] if time - last < _BUSY else due:
            period, chore = self._chores[index]
            self._due[index] = time + period * (_CALM_FACTOR if calm() else 1)
            chore()
        self._next = min(self._due)
        return True
