"""The node's sense of time: its ROS clock, and other people's stamps brought onto it."""

import time
from collections.abc import Callable

from rclpy.node import Node

from mdskf_ros.core.stamps import StampCorrector
from mdskf_ros.ros.conversions import LAST_STAMP

# A smaller step back, such as NTP makes, only makes some ranges look late.
_JUMP_BACK = 0.5
_NOTED_FOR = 10.0


class Timeline:
    """Calls `on_jump_back` when the ROS clock jumps back, as it does when a bag loops."""

    def __init__(self, node: Node, on_jump_back: Callable[[], None]) -> None:
        self._clock = node.get_clock()
        self._on_jump_back = on_jump_back
        self._reached = 0.0
        self.restart()

    def restart(self) -> None:
        self._corrector = StampCorrector(time.monotonic)

    def read_clock(self) -> float:
        """The ROS time, which is 0 while simulated time has not begun."""
        reading = self._clock.now().nanoseconds / 1e9
        if reading:
            before, self._reached = self._reached, reading
            if reading < before - _JUMP_BACK:
                self._on_jump_back()
        return reading

    def now(self) -> float:
        """The present as the ranges tell it."""
        clock = self.read_clock()
        return self._corrector.now(clock)

    def correct(self, source: str, stamp: float, arrival: float) -> float:
        if arrival:
            return self._corrector.correct(source, stamp, arrival)
        # Until there is a clock, stamps stand in for it. If it then starts behind them, that is a jump back.
        stamp = min(max(stamp, 0.0), LAST_STAMP)
        self._reached = max(self._reached, stamp)
        return stamp

    def notes(self) -> list[str]:
        """What is amiss with the clock or the stamps, one line each."""
        if not (clock := self.read_clock()):
            return ["use_sim_time is set but nothing publishes /clock: play the bag with --clock"]
        notes = self._corrector.notes(since=clock - _NOTED_FOR)
        if self._corrector.lead > 2:
            notes.append(
                f"stamps have run {self._corrector.lead:.0f} s ahead of this clock: "
                "for a replay, publish /clock and set use_sim_time"
            )
        return notes
