"""/diagnostics, once a second: what is wrong, and what to do about it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import nlargest
from itertools import islice
from time import monotonic
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from mdskf_ros.core import Calibration, Estimate, Report, Status
from mdskf_ros.ros.conversions import row_of, to_header
from mdskf_ros.ros.intake import Intake
from mdskf_ros.ros.robot import Robot
from mdskf_ros.ros.subscription import STEADY
from mdskf_ros.ros.timeline import Timeline
from mdskf_ros.ros.tracker_parameters import TrackerParameters
from mdskf_ros.ros.wiring import Wiring

# Of a list with an entry for each node or beacon.
_MOST_ENTRIES = 100
# Seconds to allow for discovery before a fault is logged.
_GRACE = 5.0


class Diagnostics:
    """Faults of the set-up are also logged when they begin, since few people watch /diagnostics."""

    def __init__(
        self, node: Node, parameters: TrackerParameters, timeline: Timeline, intake: Intake, wiring: Wiring
    ) -> None:
        self._parameters, self._tracker, self._timeline = parameters, parameters.tracker, timeline
        self._intake, self._wiring, self._logger = intake, wiring, node.get_logger()
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._started = self._checked = self._heard = monotonic()
        self._load, self._report = replace(intake.load), Report(0, {})
        self._logged: set[Any] = set()
        self._faults: dict[Any, str] = {}
        node.create_timer(1.0, self._publish, clock=STEADY)

    def _publish(self) -> None:
        now, report, self._faults = self._timeline.now(), self._tracker.report(), {}
        statuses = [self._input(report), self._nodes(self._tracker.predict(now)), self._site(report)]
        if report.calibration is not None:
            statuses.append(self._calibration(report.calibration))
        statuses += [self._robot(name, robot, now) for name, robot in self._wiring.robots.items()]
        self._publisher.publish(DiagnosticArray(header=to_header(self._timeline.read_clock()), status=statuses))
        if self._checked > self._started + _GRACE:
            for key in islice((key for key in self._faults if key not in self._logged), 10):
                self._logger.warning(self._faults[key])
            self._logged = set(self._faults)

    def _input(self, report: Report) -> DiagnosticStatus:
        before, load, now = self._load, self._intake.load, monotonic()
        seconds, updates = now - self._checked, load.updates - before.updates
        accepted = max(report.accepted - self._report.accepted, 0)
        reasons = [reason for reason, count in report.rejected.items() if count > self._report.rejected.get(reason, 0)]
        values = {
            "messages a second": (load.messages - before.messages) / seconds,
            "ranges a second": accepted / seconds,
            "accepted ranges": report.accepted,
            **{f"rejected: {reason}": count for reason, count in report.rejected.items()},
            "received messages": load.messages,
            "dropped messages": self._intake.refusals.count,
            "merged messages": load.merged,
            "skipped messages": load.skipped,
            "mean update time (ms)": 1e3 * (load.seconds - before.seconds) / max(updates, 1),
            "longest update time (ms)": 1e3 * load.longest,
        }
        if load.messages > before.messages:
            self._heard = now
        faults = self._timeline.notes()
        self._faults |= {("stamps", place): note for place, note in enumerate(faults)}
        silent = not load.messages or now - self._heard > self._tracker.config.coast_after
        if silent:
            causes = "; ".join(subscription.why_silent() for subscription in self._silent_subscriptions())
            faults.insert(0, f"no ranges for {now - self._heard:.0f} s: {causes}")
            self._faults["silence"] = faults[0]
        if reasons and not accepted:
            faults.append(f"every range is rejected ({', '.join(reasons)})")
        if load.merged > before.merged:
            faults.append("overloaded: waiting messages are merged into one update")
        refusals = self._intake.refusals.recent()
        self._load, self._report, self._checked, load.longest = replace(load), report, now, 0.0
        failed = silent or bool(refusals and not updates)
        return self._status("input", refusals + faults, "receiving ranges", values, failed)

    def _silent_subscriptions(self) -> list[Any]:
        subscriptions = self._intake.subscriptions
        return [subscription for subscription in subscriptions if subscription.has_publisher()] or list(subscriptions)

    def _nodes(self, estimate: Estimate) -> DiagnosticStatus:
        values: dict[str, Any] = {}
        faults = []
        for status in Status:
            names, word = (
                [estimate.ids[row] for row in np.flatnonzero(estimate.status_codes == status)],
                status.name.lower(),
            )
            values[word] = len(names)
            if names and status != Status.TRACKED:
                values[f"{word} ids"] = ", ".join(names[:_MOST_ENTRIES])
                faults.append(f"{len(names)} {word}: {', '.join(names[:5])}{', ...' * (len(names) > 5)}")
        values["height ambiguous"] = int(np.count_nonzero(estimate.height_ambiguous))
        if unheard := list(islice(self._unheard(estimate), 5)):
            faults.append(f"named in the parameters or the nodes file, but not heard: {', '.join(unheard)}")
        if self._parameters["density_node"] and self._tracker.config.method != "grid":
            faults.append("density_node needs method grid")
        faults += list(islice(self._wiring.refused.values(), 1)) or self._wiring.complaints.recent()
        return self._status("nodes", faults, f"{values['tracked']} tracked", values)

    def _unheard(self, estimate: Estimate) -> Iterator[str]:
        parameters = self._parameters
        named = {*parameters["pose_ids"], parameters["density_node"], *self._wiring.named} - {""}
        return (name for name in sorted(named) if row_of(estimate.ids, name) is None)

    def _site(self, report: Report) -> DiagnosticStatus:
        self._faults |= {(finding.kind, finding.subjects): finding.message for finding in report.findings}
        findings = report.findings[:_MOST_ENTRIES]
        values: dict[str, Any] = {f"{item.kind}: {', '.join(item.subjects[:5])}": item.message for item in findings}
        values |= _largest("residual of beacon {} (m)", report.beacon_residuals)
        return self._status("site", [finding.message for finding in findings[:3]], "no faults found", values)

    def _calibration(self, learned: Calibration) -> DiagnosticStatus:
        values = {name: value for name, value in vars(learned).items() if not isinstance(value, dict)}
        values |= _largest("antenna_delay of {}", learned.antenna_delays) | _largest("agility of {}", learned.agility)
        return self._status("calibration", [], "values in use, named as the settings that would pin them", values)

    def _robot(self, name: str, robot: Robot, now: float) -> DiagnosticStatus:
        values: dict[str, Any] = {"relocations": robot.fusion.relocations}
        if robot.pose is not None:
            deviations = np.sqrt(robot.pose.covariance.diagonal())
            values["position sd (m)"], values["heading sd (deg)"] = np.hypot(*deviations[:2]), np.degrees(deviations[2])
        faults = robot.advice(now)
        self._faults |= {
            (name, fault): f"'{name}': {fault}" for fault in faults if fault not in robot.complaints.recent()
        }
        return self._status(f"robot {name}", faults, "localized", values)

    def _status(
        self, part: str, faults: list[str], all_well: str, values: Mapping[str, Any], failed: bool = False
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            name=f"{self._name}: {part}",
            hardware_id=self._name,
            level=DiagnosticStatus.ERROR if failed else DiagnosticStatus.WARN if faults else DiagnosticStatus.OK,
            message="; ".join(faults) or all_well,
            values=[KeyValue(key=key, value=_text(value)) for key, value in values.items()],
        )


def _largest(key: str, values: Mapping[str, float]) -> dict[str, float]:
    names = nlargest(_MOST_ENTRIES, values, key=lambda name: abs(values[name]))
    return {key.format(name): values[name] for name in sorted(names)}


def _text(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)
