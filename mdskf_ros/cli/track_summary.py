"""What `mdskf track` says when it is done."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np

from mdskf_ros.core import Calibration, Finding, InputError, Ranges, Status, Tracker
from mdskf_ros.core.arrays import Indices
from mdskf_ros.core.site import EVERY_NODE
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.stretches import resolution_fault, split_at_gaps, stamp_faults
from mdskf_ros.offline.track_file import Track

_LISTED = 12
# A fault can pass before the run ends, so findings are gathered along the way, but seldom enough to cost nothing.
_LOOKS = 50
_LEAST_UPDATES_BETWEEN_LOOKS = 50
_SHOWN_STATUS = (Status.TRACKED, Status.COASTING, Status.AMBIGUOUS)


class TrackSummary:
    def __init__(self, tracker: Tracker, ranges: RangeTable, described: Iterable[str]) -> None:
        """`described` are the ids in the nodes file."""
        self._unheard = sorted(set(described) - {EVERY_NODE, *ranges.ids})
        self._tracker, self._ranges = tracker, ranges
        self._stretches = split_at_gaps(ranges, tracker.config.forget_after)
        # A long gap makes the tracker start afresh, so what it learned is noted at the end of the longest stretch.
        self._learned = tracker.report()
        self._status_counts = np.zeros(len(Status), int)
        self._placed: Counter[str] = Counter()
        self._ambiguous: Counter[str] = Counter()
        self._earlier: dict[tuple[str, tuple[str, ...]], tuple[float, Finding]] = {}

    def watch(self) -> Iterator[Ranges]:
        """The ranges to track. Now and then, between two of them, the tracker's findings are noted."""
        every = max(len(self._ranges.stamps) // _LOOKS, _LEAST_UPDATES_BETWEEN_LOOKS)
        end = self._ranges.times[self._stretches[0].stop - 1].item()
        for number, message in enumerate(self._ranges, 1):
            yield message
            if not number % every or message.time == end:
                report = self._tracker.report()
                self._earlier |= {(one.kind, one.subjects): (message.time, one) for one in report.findings}
                if message.time == end:
                    self._learned = report

    def count(self, part: Track) -> None:
        self._status_counts += np.bincount(part.status_codes, minlength=len(Status))
        self._placed.update(_rows_by_id(part.ids, part.nodes))
        self._ambiguous.update(_rows_by_id(part.ids, part.nodes[part.status_codes == Status.AMBIGUOUS]))

    def require_positions(self) -> None:
        """Raise, with the likeliest cause, if the track is empty."""
        if self._placed:
            return
        report = self._tracker.report()
        if report.findings:
            cause = "; ".join(finding.message for finding in report.findings[:3])
        elif not report.accepted:
            cause = f"every range was rejected ({_counts(report.rejected)})"
        elif set(self._ranges.ids) <= set(self._tracker.site.beacon_ids):
            cause = "every id in the ranges is a beacon"
        else:
            cause = resolution_fault(self._ranges) or "the ranges are too few, or too far apart in time"
        raise InputError(f"no node could be placed: {cause}")

    def lines(self, output: Path) -> Iterator[str]:
        report, times, rows = self._tracker.report(), self._ranges.times, self._status_counts.sum()
        nodes = f"{len(self._placed):,} node{'s' * (len(self._placed) != 1)}"
        seconds = sum(times[stretch.stop - 1] - times[stretch.start] for stretch in self._stretches)
        gaps = f", in {len(self._stretches):,} stretches" * (len(self._stretches) > 1)
        yield f"Wrote {output}: {rows:,} position{'s' * int(rows != 1)} of {nodes} over {seconds:,.1f} s{gaps}."
        shares = {status.name.lower(): self._status_counts[status] / rows for status in _SHOWN_STATUS}
        yield _line("Status", ", ".join(f"{share:.1%} {name}" for name, share in shares.items() if share))
        rejected = f"{sum(report.rejected.values()):,} rejected ({_counts(report.rejected)})"
        yield _line("Ranges", f"{report.accepted:,} accepted, {rejected if report.rejected else 'none rejected'}")
        if missed := sorted(set(self._ranges.ids) - set(self._placed) - set(self._tracker.site.beacon_ids)):
            yield _line("Never placed", _shortened(missed))
        unsure = sorted(name for name, count in self._ambiguous.items() if 2 * count > self._placed[name])
        if unsure and self._tracker.site.beacon_ids:
            yield _line("Mostly ambiguous", _shortened(unsure))
        if self._learned.calibration:
            yield from _calibration(self._learned.calibration)
        if self._learned.beacon_residuals:
            yield _line("Beacon residuals", _largest(self._learned.beacon_residuals, "+.3f", "m"))
        if not self._tracker.site.beacon_ids:
            yield "With no beacons, the positions show the network's shape in a frame of its own."
        if self._unheard:
            yield f"Warning: the nodes file names ids that are not in the ranges: {_shortened(self._unheard)}"
        if resolution := resolution_fault(self._ranges):
            yield f"Warning: {resolution}"
        for fault in islice(stamp_faults(self._ranges, self._stretches, set(self._tracker.site.beacon_ids)), _LISTED):
            yield f"Warning: {fault}"
        for finding in report.findings:
            yield f"Warning: {finding.message}"
        lasting = {(finding.kind, finding.subjects) for finding in report.findings}
        passed = [entry for key, entry in self._earlier.items() if key not in lasting]
        for time, finding in passed[:_LISTED]:
            yield f"Warning, last seen at time {time:.1f}: {finding.message}"
        if len(passed) > _LISTED:
            yield f"{len(passed) - _LISTED} more warnings passed before the end."


def _rows_by_id(ids: tuple[str, ...], nodes: Indices) -> dict[str, int]:
    return {ids[node]: count for node, count in enumerate(np.bincount(nodes).tolist()) if count}


def _calibration(values: Calibration) -> Iterator[str]:
    yield _line("Range noise", f"{values.range_noise:.3f} m, and {values.range_noise_growth:.2%} of the range")
    yield _line("Range bias", f"offset {values.range_offset:+.3f} m, scale {values.range_scale:.4f}")
    if values.antenna_delays:
        yield _line("Antenna delays", _largest(values.antenna_delays, "+.3f", "m"))
    if values.agility:
        yield _line("Agility", _largest(values.agility, ".2f", "m/s"))


def _line(label: str, text: str) -> str:
    return f"  {label + ':':<18}{text}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in sorted(counts.items(), key=lambda item: -item[1]))


def _largest(values: Mapping[str, float], form: str, unit: str) -> str:
    """All by id if they are few, else the largest first."""
    names = sorted(values, key=None if len(values) <= _LISTED else lambda name: -abs(values[name]))
    return f"{_shortened([f'{name} {values[name]:{form}}' for name in names])} ({unit})"


def _shortened(items: list[str]) -> str:
    return ", ".join(items[:_LISTED]) + (f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else "")
