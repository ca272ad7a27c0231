"""tracker_node: ranges in, positions out."""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_srvs.srv import Trigger

from mdskf_ros.core import Estimate
from mdskf_ros.ros.diagnostics import Diagnostics
from mdskf_ros.ros.intake import Intake
from mdskf_ros.ros.outputs import Outputs
from mdskf_ros.ros.runner import run
from mdskf_ros.ros.subscription import STEADY
from mdskf_ros.ros.timeline import Timeline
from mdskf_ros.ros.tracker_parameters import TrackerParameters
from mdskf_ros.ros.wiring import Wiring


class TrackerNode(Node):
    def __init__(self) -> None:
        super().__init__("tracker_node")
        parameters = TrackerParameters(self)
        self._tracker = parameters.tracker
        self._timeline = Timeline(self, self._on_jump_back)
        self._wiring = Wiring(self, parameters, self._timeline)
        self._outputs = Outputs(self, parameters, also=self._wiring.publish)
        intake = Intake(self, self._tracker, self._timeline, self._on_estimate)
        Diagnostics(self, parameters, self._timeline, intake, self._wiring)
        self.create_timer(0.1, lambda: self._outputs.keep_alive(self._timeline.now()), clock=STEADY)
        self.create_service(Trigger, "~/reset", self._on_reset)

        site, topics = self._tracker.site, " and ".join(subscription.topic for subscription in intake.subscriptions)
        self.get_logger().info(
            f"tracking in {site.dimensions}D with {self._tracker.config.method} "
            f"and {len(site.beacon_ids)} beacons, from {topics}"
        )
        if not site.beacon_ids:
            self.get_logger().warning("no beacons: positions show the network's shape only. Set beacons_file")

    def _on_estimate(self, estimate: Estimate, stamp: Time | None, more: bool) -> None:
        self._outputs.offer(estimate, stamp, more)
        self._wiring.take(estimate)

    def _on_jump_back(self) -> None:
        self.get_logger().info("the clock jumped back: starting afresh")
        self._restart()

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._restart()
        response.success, response.message = True, "forgot every node and all that was learned"
        return response

    def _restart(self) -> None:
        self._tracker.reset()
        self._timeline.restart()
        self._wiring.restart()
        self._outputs.restart(self._timeline.read_clock())


def main() -> int:
    return run(TrackerNode)
