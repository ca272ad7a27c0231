"""Real node processes for the ROS benchmarks, and a node of the benchmark's own to talk to them."""

import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import rclpy
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from mdskf_ros.ros.parameter_file import write_parameters

_PATIENCE = 60.0
_DEPTH = 2000
_numbers = count()


class Session:
    """Everything lives in a namespace of its own, /tf and /diagnostics too, so nothing else on the machine hears it."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._processes: list[subprocess.Popen] = []
        self.folder = Path(stack.enter_context(TemporaryDirectory()))
        context = rclpy.Context()
        context.init(args=[])
        stack.callback(context.shutdown)
        self.node = rclpy.create_node("benchmark", namespace=f"run_{os.getpid()}_{next(_numbers)}", context=context)
        stack.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        stack.callback(self._executor.shutdown)

    def start(self, program: str, **parameters: Any) -> subprocess.Popen:
        """`program` is one of the package's executables, or a Python file."""
        installed = f"{get_package_prefix('mdskf_ros')}/lib/mdskf_ros/{program}"
        command = [sys.executable, program] if program.endswith(".py") else [installed]
        file = write_parameters(self.folder / f"parameters_{next(_numbers)}.yaml", {"use_sim_time": False} | parameters)
        command += ["--ros-args", "--log-level", "error", "--params-file", file]
        for rule in (f"__ns:={self.node.get_namespace()}", *(f"/{t}:={t}" for t in ("tf", "tf_static", "diagnostics"))):
            command += ["-r", rule]
        process = self._stack.enter_context(subprocess.Popen(command))
        # A bare rclpy node that is idle can miss SIGTERM.
        self._stack.callback(process.kill if program.endswith(".py") else process.terminate)
        self._processes.append(process)
        return process

    def play(self, **parameters: Any) -> None:
        """Run range_simulator to its end. It begins once the tracker and this node both listen to its ranges."""
        reports = self.listen(DiagnosticArray, "diagnostics")
        self.wait_until(lambda: reports, "word from the tracker")
        simulator = self.start("range_simulator", subscribers=2, **parameters)
        self.wait_until(lambda: simulator.poll() is not None, "the simulator to end", math.inf)

    def listen(self, message_type: type, topic: str, keep: Callable[[Any], Any] | None = None, **options: Any) -> list:
        """A list that fills with the topic's messages, or with what `keep` makes of them."""
        heard: list[Any] = []
        self.node.create_subscription(
            message_type, topic, lambda message: heard.append(keep(message) if keep else message), _DEPTH, **options
        )
        return heard

    def publisher(self, message_type: type, topic: str) -> Any:
        """A reliable publisher that has found a subscriber."""
        publisher = self.node.create_publisher(message_type, topic, _DEPTH)
        self.wait_until(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def spin_until(self, deadline: float) -> None:
        """`deadline` is on the monotonic clock."""
        while (left := deadline - monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def wait_until(self, condition: Callable[[], Any], what: str, timeout: float = _PATIENCE) -> None:
        deadline = monotonic() + timeout
        while not condition():
            if failed := [process.args for process in self._processes if (process.poll() or 0) > 0]:
                raise ChildProcessError(f"{failed[0]} failed before {what}")
            if monotonic() > deadline:
                raise TimeoutError(f"waited {timeout:g} s for {what}")
            self._executor.spin_once(timeout_sec=0.02)


@contextmanager
def open_session() -> Iterator[Session]:
    with ExitStack() as stack:
        yield Session(stack)


def processor_seconds(process: subprocess.Popen) -> float:
    """What a running process has used so far, in all its threads."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
