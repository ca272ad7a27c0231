"""Limits on how often something is done, by the wall clock."""

import math
from time import monotonic
from typing import Any

_BURST = 3
_LOG_PERIOD = 5.0


class RateLimit:
    """A token bucket. Its small reserve lets a jittery input at exactly the limit through untouched."""

    def __init__(self) -> None:
        self._tokens = float(_BURST)
        self._filled = monotonic()

    def allows(self, rate: float, spare: int = 0) -> bool:
        """Take a turn if that leaves `spare` more. A rate of 0 is no limit."""
        if not rate:
            return True
        now = monotonic()
        self._tokens, self._filled = min(self._tokens + (now - self._filled) * rate, _BURST), now
        allowed = self._tokens >= 1 + spare
        self._tokens -= allowed
        return allowed

    def wait(self, rate: float) -> float:
        """Seconds from the last refusal to the next turn."""
        return (1 - self._tokens) / rate


class Complaints:
    """Counts a recurring fault, and logs it every few seconds. rclpy's own throttle reads the stack on every call."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._logged = self._made = -math.inf
        self._last = ""
        self.count = 0

    def add(self, text: str) -> None:
        self.count += 1
        self._last, self._made = text, monotonic()
        if self._made > self._logged + _LOG_PERIOD:
            self._logged = self._made
            self._logger.warning(text)

    def recent(self) -> list[str]:
        """The last complaint, if it is only a few seconds old."""
        return [self._last] if monotonic() < self._made + _LOG_PERIOD else []
