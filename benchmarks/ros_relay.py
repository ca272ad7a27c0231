"""The least that an rclpy node can do: answer each RangeMatrix with a PoseArray that was built beforehand."""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Pose, PoseArray
from rclpy.executors import ExternalShutdownException

from mdskf_ros.msg import RangeMatrix


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("relay")
    prefix = node.declare_parameter("prefix", "").value
    poses = PoseArray(poses=[Pose() for _ in range(node.declare_parameter("poses", 0).value)])
    publisher = node.create_publisher(PoseArray, f"{prefix}poses", 100)

    def answer(message: RangeMatrix) -> None:
        poses.header = message.header
        publisher.publish(poses)

    node.create_subscription(RangeMatrix, f"{prefix}ranges", answer, 100)
    # A signal shuts the context down at once, which may fail whatever the executor is doing.
    with suppress(KeyboardInterrupt, ExternalShutdownException, RuntimeError):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
