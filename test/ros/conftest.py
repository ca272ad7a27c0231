"""Fixtures that start the installed executables as real processes, in a ROS domain of the test's own."""

import fcntl
import itertools
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from mdskf_ros.ros.parameter_file import write_parameters

# Only a failing test waits this long, so it can allow for a busy machine.
PATIENCE = 60.0
DOMAINS = range(60, 101)


class RosModule(pytest.Module):
    def collect(self):
        if find_spec("rclpy") is None:
            pytest.skip("needs ROS 2: run ./test.sh, or tools/with_ros pytest")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return RosModule.from_parent(parent, path=module_path)


class Process:
    """A child in its own process group, with stdout and stderr in `output`."""

    def __init__(self, command, log):
        self._log = log
        self.may_exit = False
        with log.open("w") as stream:
            self.popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                # A background job of a shell inherits an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait(self, timeout=PATIENCE):
        """Wait for the process to end by itself, and return its exit code."""
        self.may_exit = True
        return self.popen.wait(timeout)

    def stop(self, signal_number=signal.SIGINT):
        """Press Ctrl-C, and return the exit code."""
        self.popen.send_signal(signal_number)
        return self.wait()

    def end(self):
        # A killed process leaves its DDS shared memory behind, so ask first.
        self.popen.send_signal(signal.SIGINT)
        try:
            self.popen.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class Ros:
    """The test's own `node`, which spins in the background, and the processes that it talks to."""

    def __init__(self, folder):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self._folder = folder
        self._numbers = itertools.count()
        self.processes = []
        self.context = rclpy.Context()
        self.context.init()
        self.node = rclpy.create_node("test", context=self.context)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(timeout_sec=0.05)

    def run(self, *command):
        """Start any command."""
        self.processes.append(Process(list(map(str, command)), self._folder / f"process-{next(self._numbers)}.log"))
        return self.processes[-1]

    def start(self, executable, *ros_arguments, **parameters):
        """Start one of the package's nodes, as in `start("tracker_node", "-r", "__ns:=/a", method="mds")`."""
        from ament_index_python import get_package_prefix

        if parameters:
            file = write_parameters(self._folder / f"parameters-{next(self._numbers)}.yaml", parameters)
            ros_arguments = ("--params-file", file, *ros_arguments)
        return self.run(
            Path(get_package_prefix("mdskf_ros"), "lib/mdskf_ros", executable), "--ros-args", *ros_arguments
        )

    def wait_until(self, condition, what="the condition", timeout=PATIENCE):
        """Return `condition()` once it is true. Fails at once if a process dies meanwhile."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            for process in self.processes:
                if process.popen.poll() and not process.may_exit and not condition():
                    pytest.fail(f"{process.popen.args[0]} exited with {process.popen.returncode} before {what}")
            if time.monotonic() > deadline:
                pytest.fail(f"waited {timeout:g} s for {what}")
            time.sleep(0.01)
        return result

    def listen(self, message_type, topic, qos=1000, wait=True):
        """A list that fills with the topic's messages. With `wait`, returns once a publisher is matched."""
        messages = []
        subscription = self.node.create_subscription(message_type, topic, messages.append, qos)
        if wait:
            self.wait_for_publisher(subscription)
        return messages

    def wait_for_publisher(self, subscription):
        topic = subscription.topic_name
        # Humble cannot count a subscription's matches.
        count = getattr(subscription, "get_publisher_count", lambda: self.node.count_publishers(topic))
        self.wait_until(count, f"a publisher of {topic}")

    def publisher(self, message_type, topic, qos=1000, wait=True):
        """A publisher. With `wait`, returns once a subscription is matched."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        if wait:
            self.wait_until(publisher.get_subscription_count, f"a subscription to {topic}")
        return publisher

    def call(self, service_type, service, request=None):
        """Call a service and return its response."""
        client = self.node.create_client(service_type, service)
        self.wait_until(client.service_is_ready, f"the service {service}")
        future = client.call_async(request or service_type.Request())
        self.wait_until(future.done, f"a response from {service}")
        return future.result()

    def close(self):
        for process in self.processes:
            process.end()
            print(f"--- {' '.join(process.popen.args)}\n{process.output}")
        self._closing.set()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()


@pytest.fixture
def ros_domain(monkeypatch, tmp_path):
    """A domain that no other test on this machine is using, set for this process and its children."""
    for domain in random.sample(DOMAINS, len(DOMAINS)):
        with Path(tempfile.gettempdir(), f"mdskf_ros-{os.getuid()}-domain-{domain}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
            monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "ros_log"))
            if os.environ.get("ROS_DISTRO") == "humble":
                monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
            yield domain
            return
    pytest.fail("every ROS domain for tests is in use")


@pytest.fixture
def ros(ros_domain, tmp_path):
    session = Ros(tmp_path)
    yield session
    session.close()
