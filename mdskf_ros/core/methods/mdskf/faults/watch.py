"""Keeps an eye on the ranges, opens an inquiry now and then or when they go wrong, and acts on its verdict."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Generator

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.faults.evidence import Evidence, Frame, Scope
from mdskf_ros.core.methods.mdskf.faults.inquiry import inquire
from mdskf_ros.core.methods.mdskf.faults.link_faults import LinkFaults
from mdskf_ros.core.methods.mdskf.faults.remedy import Remedy
from mdskf_ros.core.methods.mdskf.faults.survey import can_survey, survey
from mdskf_ros.core.methods.mdskf.faults.verdict import Verdict
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection
from mdskf_ros.core.methods.mdskf.state import OFFSET
from mdskf_ros.core.report import Finding
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

LOOK_EVERY = 0.28  # s
FRAMES = 5  # Kept at each of three spacings, which reach back about 1, 10 and 60 s.
SPACINGS = 1, 7, 42
FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0  # s between inquiries, growing while all is well.
WAIT_WHILE_SUSPECT, WAIT_WHILE_AT_FAULT = 1.0, 3.0
WORTH_A_SURVEY = 0.2  # m of lasting error on a beacon's links.
ALARM_RISE, ALARM_EVERY, CALM_RATE = 0.1, 4.0, 0.1  # m above twice the usual error; s; share a look.
LOUDEST_FADE = 0.997
URGENT_FOR = 4.0  # s after the start, an alarm or a new suspicion.
STEP_EVERY, ROUTINE_STEP_EVERY, MOST_STEPS = 0.03, 0.12, 6  # Updates that are far apart take several steps each.
SELF_EVIDENT = 2.5  # Links a coordinate. With so many, a fault cannot hide in the positions.
CALM_OFFSET = 0.3  # m. A larger offset may be hiding a fault.


class FaultWatch:
    """Call `look` every LOOK_EVERY seconds, and `work` on each update while `inquiry` is set."""

    def __init__(self, site: Site, filter: Filter, roster: Roster, start_afresh: Callable[[], None]) -> None:
        """`start_afresh` must place every node anew."""
        self._filter, self._roster = filter, roster
        self.links = LinkFaults(filter, roster)
        self.remedy = Remedy(site, filter, roster, self.links, start_afresh)
        self.inquiry: Generator[None, None, None] | None = None
        self._frames: list[deque[Frame]] = [deque(maxlen=FRAMES) for _ in SPACINGS]
        self._on_trial: Evidence | None = None  # While set, the inquiry needs nothing else of the roster.
        self._looks = 0
        self._usual_errors = np.full(roster.beacon_count, np.inf)
        self._loudest, self._urgent_until = 0.0, -math.inf
        self._due, self._wait, self._alarmed, self._worked = -math.inf, FIRST_WAIT, -math.inf, -math.inf

    def resize(self, slots: Selection, rows: Selection) -> None:
        if rows is not ALL:
            self._renumber(slots, rows)
        self.links.resize(rows)
        self.remedy.resize(slots)

    def look(self) -> None:
        filter, frames = self._filter, self._frames[0]
        if not filter.state.node_count:
            return
        self._keep(Frame.of(filter, self._roster))
        if self._alarmed == -math.inf:
            self._alarmed, self._urgent_until = filter.time, filter.time + URGENT_FOR
        if len(frames) < 2:
            return
        errors = np.abs(filter.errors.lasting)
        largest = errors.item(errors.argmax())
        if self.links.look(frames[0], frames[1], largest):
            self.remedy.distrust()
        if self._roster.beacon_count < 2:
            return
        if largest < ALARM_RISE:
            np.minimum(self._usual_errors, largest / 2, out=self._usual_errors)
        elif not self.remedy.unresolved:
            self._listen_for_alarm(errors)
        if self.inquiry is None and filter.time >= self._due:
            self.inquiry, self._worked = self._inquire(), filter.time

    def work(self, busy: bool) -> None:
        """`busy` says that this update has had other chores."""
        time = self._filter.time
        every = STEP_EVERY if time < self._urgent_until else ROUTINE_STEP_EVERY
        steps = max(int((time - self._worked) / every) - busy, not busy)
        if steps:
            self._worked = self._filter.time
        for _ in range(min(steps, MOST_STEPS)):
            if self.inquiry and next(self.inquiry, self) is self:
                self.inquiry = None

    def findings(self, time: float, window: float) -> list[Finding]:
        """A doubt about the beacons puts every link's error in doubt too."""
        recent = self._roster.pair_time >= time - window
        return self.remedy.findings() + ([] if self.remedy.unresolved else self.links.findings(recent, time))

    def _keep(self, frame: Frame) -> None:
        for frames, spacing in zip(self._frames, SPACINGS, strict=True):
            if self._looks % spacing == 0:
                frames.appendleft(frame)
        self._looks += 1

    def _renumber(self, slots: Selection, rows: Selection) -> None:
        """Where radios come and go all the time, the evidence and the inquiry must outlast them."""
        nodes = slots if isinstance(slots, slice) else slots[self._roster.beacon_count :]
        for index, frames in enumerate(self._frames):
            kept = (frame.kept(nodes, rows) for frame in frames)
            self._frames[index] = deque((each for each in kept if each.times.size and each.kinematics.size), FRAMES)
        if self._on_trial:
            self._on_trial.renumber(slots)
        elif self.inquiry:
            self.inquiry, self._due = None, -math.inf

    def _drop_evidence(self) -> None:
        self._looks, self.inquiry, self._on_trial = 0, None, None
        for frames in self._frames:
            frames.clear()

    def _listen_for_alarm(self, errors: Floats) -> None:
        """A beacon whose links have suddenly gone wrong may have been knocked, so what came before is no evidence."""
        time, errors = self._filter.time, self._beacon_errors(errors, self._usable_rows())
        rise = float((errors - 2 * self._usual_errors).max())
        # Where links go wrong all the time, only a rise beyond those of the last minutes is news.
        if time > self._alarmed + ALARM_EVERY and rise > ALARM_RISE + 1.5 * self._loudest:
            self._alarmed, self._due, self._wait, self._urgent_until = time, time, FIRST_WAIT, time + URGENT_FOR
            self._drop_evidence()
            self._keep(Frame.of(self._filter, self._roster))
        self._loudest = max(self._loudest * LOUDEST_FADE, min(rise, self._loudest + ALARM_RISE / 4))
        self._usual_errors = np.where(self._usual_errors == np.inf, errors, self._usual_errors)
        self._usual_errors += CALM_RATE * (errors - self._usual_errors)

    def _inquire(self) -> Generator[None, None, None]:
        filter, remedy, rows = self._filter, self.remedy, self._usable_rows()
        errors = self._beacon_errors(np.abs(filter.errors.lasting), rows)
        calm = errors.max() < ALARM_RISE and abs(filter.state.vector[OFFSET]) < CALM_OFFSET
        self._due, self._wait = filter.time + self._wait, min((3 if calm else 2) * self._wait, LONGEST_WAIT)
        if calm and not remedy.at_fault and len(rows) > SELF_EVIDENT * filter.state.motion_size:
            return
        errors[remedy.repairs.moved] += 2 * ALARM_RISE * (errors[remedy.repairs.moved] > 0)
        frames = {frame.time: frame for frames in self._frames for frame in frames}
        focus, newest_first = int(errors.argmax()), [frames[time] for time in sorted(frames, reverse=True)]
        focus = focus if remedy.awaited is None else remedy.awaited  # Two faults must not take turns for ever.
        verdict = yield from self._examine(focus, rows, newest_first)
        if not (verdict and verdict.convincing) and errors.max() > WORTH_A_SURVEY:
            rows = self._usable_rows()
            found = can_survey(self._roster, rows, filter.state.dimensions) and (
                yield from survey(filter, self._roster, rows)
            )
            verdict = (found and (yield from self._examine(found[0], rows, [found[1]]))) or verdict
        if not verdict:
            remedy.awaited = None
            return
        was_suspicious, news = remedy.suspicious, remedy.act(verdict)
        if (remedy.suspicious and not was_suspicious) or remedy.misfit_pending or remedy.awaited is not None:
            self._urgent_until = filter.time + URGENT_FOR
        if news:
            self._wait, self._due = FIRST_WAIT, filter.time
        elif remedy.at_fault or remedy.suspicious:
            self._wait = min(self._wait, WAIT_WHILE_AT_FAULT if remedy.at_fault else WAIT_WHILE_SUSPECT)
            self._due = min(self._due, filter.time + self._wait)

    def _examine(self, focus: int, rows: Indices, frames: list[Frame]) -> Generator[None, None, Verdict | None]:
        """None if the ranges around this beacon have none to spare."""
        scope = Scope.around(focus, self._roster, rows)
        if len(scope.beacons) < 2 or not len(scope.nodes):
            return None
        yield
        evidence = Evidence.gather(scope, frames, self._filter)
        if not len(evidence.places) or len(evidence.ranges) <= np.count_nonzero(evidence.leeway > 1):
            return None
        self._on_trial = evidence
        yield
        followed = self.remedy.repairs.followed(scope.beacons)
        verdict = yield from inquire(evidence, self.remedy.belief(scope.beacons), followed)
        yield
        self._on_trial = None
        return verdict

    def _usable_rows(self) -> Indices:
        recent = self._roster.pair_time >= self._filter.time - self._filter.config.coast_after
        return np.flatnonzero(recent & ~self.links.muted)

    def _beacon_errors(self, errors: Floats, rows: Indices) -> Floats:
        """The geometric mean over each beacon's links, which one blocked link moves little. Zero if it is not heard."""
        ends, count = self._roster.pairs.take(rows, axis=1).ravel(), self._roster.beacon_count
        links = np.bincount(ends, minlength=count)[:count]
        logs = np.log(errors.take(rows) + 0.02)
        return np.exp(np.bincount(ends, np.concatenate((logs, logs)), count)[:count] / np.maximum(links, 1)) * (
            links > 0
        )
