"""Range messages in: checked, put on the node's clock, and fed to the tracker without ever falling behind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter, thread_time
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node

from mdskf_ros.core import Estimate, InputError, Ranges, Tracker
from mdskf_ros.core.limits import MAX_ID_LENGTH, MAX_TIME_OFFSET, check_id
from mdskf_ros.msg import RangeList, RangeMatrix
from mdskf_ros.ros.conversions import from_range_list, from_range_matrix, to_seconds
from mdskf_ros.ros.pacing import Complaints
from mdskf_ros.ros.subscription import MatchingSubscription
from mdskf_ros.ros.timeline import Timeline

# Processor seconds. A backlog that would take longer one message at a time is merged.
_BUDGET = 0.03
# The first updates of a backlog are slow, so its cost is judged as if at least this many were done.
_SAMPLE = 4
# Of a merged backlog, the newest messages that hold this many links are kept; fewer while overload lasts.
_MERGED_LINKS = 250_000


@dataclass
class Load:
    """Counts since the start. `merged` and `skipped` are messages; `longest` is since it was last cleared."""

    messages: int = 0
    merged: int = 0
    skipped: int = 0
    updates: int = 0
    seconds: float = 0.0
    longest: float = 0.0

    def add_update(self, seconds: float) -> None:
        self.updates += 1
        self.seconds += seconds
        self.longest = max(self.longest, seconds)


class _Timed(NamedTuple):
    """Ranges on the node's clock, and the stamp that they came with."""

    ranges: Ranges
    stamp: Time


class Intake:
    """Calls `on_estimate(estimate, stamp, more)` after each update.

    `stamp` is the message's own, to the nanosecond, if the estimate is for that time. `more` says that newer follow.
    """

    def __init__(
        self,
        node: Node,
        tracker: Tracker,
        timeline: Timeline,
        on_estimate: Callable[[Estimate, Time | None, bool], None],
    ) -> None:
        self._tracker, self._timeline, self._on_estimate = tracker, timeline, on_estimate
        self.load = Load()
        self._room = _MERGED_LINKS
        self.refusals = Complaints(node.get_logger())
        self.subscriptions = (
            MatchingSubscription(node, RangeMatrix, "ranges", partial(self._take, from_range_matrix), depth=100),
            MatchingSubscription(node, RangeList, "range_list", partial(self._take, from_range_list), depth=2000),
        )

    def _take(self, convert: Callable[[Any], Ranges], messages: list[Any]) -> None:
        self.load.messages += len(messages)
        arrival, backlog = self._timeline.read_clock(), []
        for message in messages:
            try:
                backlog.append(self._timed(convert(message), message.header.stamp, arrival))
            except InputError as error:
                self._refuse(error)
        started, self._room = thread_time(), min(2 * self._room, _MERGED_LINKS)
        for done, timed in enumerate(backlog):
            more = done + 1 < len(backlog)
            if more and (thread_time() - started) * len(backlog) / max(done, _SAMPLE) > _BUDGET:
                return self._merge(self._newest_sound(backlog[done:]))
            self._update([timed], more)

    def _merge(self, backlog: list[_Timed]) -> None:
        """In as few updates as leave no range too late for the tracker."""
        span, first = self._tracker.config.max_lateness / 2, 0
        for place, timed in enumerate(backlog):
            if abs(timed.ranges.time - backlog[first].ranges.time) > span:
                self._update(backlog[first:place], more=True)
                first = place
        self._update(backlog[first:], more=False)

    def _timed(self, ranges: Ranges, stamp: Time, arrival: float) -> _Timed:
        """Restamped with the time of the newest link, which is what should be about as old as its arrival."""
        if (offsets := ranges.time_offsets) is not None:
            sane = np.abs(offsets) < MAX_TIME_OFFSET  # The tracker rejects the others.
            latest = float(offsets[sane].max()) if sane.any() else 0.0
            ranges.time, ranges.time_offsets = ranges.time and ranges.time + latest, offsets - latest * sane
        ranges.time = self._timeline.correct(_source(ranges), ranges.time, arrival)
        return _Timed(ranges, stamp)

    def _newest_sound(self, backlog: list[_Timed]) -> list[_Timed]:
        """As much of a backlog's end as there is time for, less any message that would spoil the others."""
        kept: list[_Timed] = []
        links, good_ids = 0, set[str]()
        while backlog and (not kept or links + len(backlog[-1].ranges) <= self._room):
            timed = backlog.pop()
            try:
                timed.ranges.check_indices()
                for name in set(timed.ranges.ids) - good_ids:
                    check_id(name)
                    good_ids.add(name)
            except InputError as error:
                self._refuse(error)
            else:
                kept.append(timed)
                links += len(timed.ranges)
        self.load.merged += len(kept)
        self.load.skipped += len(backlog)
        if backlog:
            self._room = max(links // 4, 1)
        return kept[::-1]

    def _update(self, parts: list[_Timed], more: bool) -> None:
        if not parts:
            return
        started = perf_counter()
        try:
            estimate = self._tracker.update(Ranges.merge([part.ranges for part in parts]))
        except InputError as error:
            return self._refuse(error)
        self.load.add_update(perf_counter() - started)
        stamp = parts[-1].stamp
        self._on_estimate(estimate, stamp if to_seconds(stamp) == estimate.time else None, more)

    def _refuse(self, error: InputError) -> None:
        self.refusals.add(f"dropped a range message: {error}")


def _source(ranges: Ranges) -> str:
    """Messages do not say who sent them, but two that start with the same link come from the same clock."""
    try:
        return f"{ranges.ids[ranges.sources[0]][:MAX_ID_LENGTH]} to {ranges.ids[ranges.targets[0]][:MAX_ID_LENGTH]}"
    except IndexError:
        return "empty messages"
