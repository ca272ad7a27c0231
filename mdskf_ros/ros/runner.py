"""The life of a node's process."""

import gc
import signal
from collections.abc import Callable

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from mdskf_ros.core import InputError
from mdskf_ros.ros.parameters import check_spelling


def run(make_node: Callable[[], Node]) -> int:
    """Spin a node until Ctrl-C or `rclpy.shutdown()`, and return the exit code. An InputError ends it with one line."""
    node = None
    try:
        _start_ros()
        node = make_node()
        if unused := check_spelling(node):
            node.get_logger().warning(f"ignoring parameters that this node does not have: {', '.join(unused)}")
        # Without this, each full collection walks every imported module, and holds up an output for tens of ms.
        gc.freeze()
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except InputError as error:
        rclpy.logging.get_logger("mdskf_ros").fatal(str(error))
        return 2
    except RuntimeError:
        # A signal shuts the context down at once, which fails whatever a callback was publishing.
        if node is None or rclpy.ok():
            raise
    finally:
        # Under ros2 launch, Ctrl-C arrives twice: from the terminal and from launch.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    return 0


def _start_ros() -> None:
    try:
        rclpy.init()
    except RuntimeError as error:
        # rcl refuses a bad parameter file or argument here, and follows its reason with places in its own source.
        raise InputError(f"ROS cannot start: {str(error).partition(', at /')[0]}") from None
