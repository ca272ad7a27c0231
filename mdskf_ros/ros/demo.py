"""What demo.sh runs: the simulator and the tracker as two processes, and a third that compares their topics."""

import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import click
import numpy as np
import rclpy
from ament_index_python import get_package_prefix
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions

from mdskf_ros.core import InputError
from mdskf_ros.core.config import METHODS
from mdskf_ros.core.estimate import STATUS_NAMES
from mdskf_ros.msg import RangeList, RangeMatrix, TrackArray
from mdskf_ros.offline.evaluation import compare, summarise
from mdskf_ros.offline.figures import check_figure_path, save_figure
from mdskf_ros.offline.track_file import Track
from mdskf_ros.offline.track_plot import plot_track
from mdskf_ros.offline.truth import Truth
from mdskf_ros.ros.conversions import from_track_array, to_seconds
from mdskf_ros.ros.parameter_file import write_parameters
from mdskf_ros.ros.playback import open_playback

_START_TIMEOUT = 60.0


class Observer(Node):
    """Keeps the estimates and the truth, and prints the error once a second."""

    def __init__(self, dimensions: int) -> None:
        # The namespace keeps this run apart from whatever else runs on the machine.
        super().__init__("observer", namespace=f"demo_{os.getpid()}")
        self._dimensions = dimensions
        self._ids: dict[str, int] = {}
        self._tracks: list[list[Any]] = []
        self._truth: list[list[Any]] = []
        self._status = np.zeros(0, int)
        self._printed = (0, 0)
        self.elapsed = 0.0
        self.create_subscription(TrackArray, "tracks", self._take_tracks, 100)
        self.create_subscription(TrackArray, "truth", lambda message: self._truth.append(self._rows(message)), 100)
        self.create_timer(1.0, self._print_error)
        self._discovery = self.create_timer(0.05, self._join_when_ready)

    def result(self, first_track: int = 0, first_truth: int = 0) -> tuple[Track, Truth] | None:
        """The positions that fall within the truth's time, counted from its start; None if there are none."""
        if not self._tracks[first_track:] or not self._truth:
            return None
        start, ids = self._truth[0][0][0], tuple(self._ids)
        times, *columns = map(np.concatenate, zip(*self._truth[first_truth:], strict=True))
        truth = Truth(ids, times - start, *columns[:2])
        times, *columns = map(np.concatenate, zip(*self._tracks[first_track:], strict=True))
        track = Track(ids, times - start, *columns)
        covered = (track.times >= truth.times[0]) & (track.times <= truth.times[-1]) & np.isin(track.nodes, truth.nodes)
        return (track.select(covered), truth) if covered.any() else None

    def _join_when_ready(self) -> None:
        """The simulator waits for a second subscriber to its ranges, so that no part of the run goes unseen."""
        if self.count_publishers("tracks") and self.count_publishers("truth"):
            self._discovery.cancel()
            for kind, topic in ((RangeMatrix, "ranges"), (RangeList, "range_list")):
                self.create_subscription(kind, topic, lambda _: None, qos_profile_sensor_data, raw=True)

    def _rows(self, message: TrackArray) -> list[Any]:
        """The columns of a Track, for the nodes that have a position."""
        estimate, size = from_track_array(message), self._dimensions
        nodes = np.array([self._ids.setdefault(name, len(self._ids)) for name in estimate.ids], int)
        times, positions = np.full(len(nodes), estimate.time), estimate.positions[:, :size]
        columns = times, nodes, positions, estimate.status_codes, estimate.covariances[:, :size, :size]
        return [column[np.isfinite(positions[:, 0])] for column in columns]

    def _take_tracks(self, message: TrackArray) -> None:
        self._tracks.append(self._rows(message))
        self._status = np.array([track.status for track in message.tracks], int)
        if self._truth:
            self.elapsed = to_seconds(message.header.stamp) - self._truth[0][0][0]

    def _print_error(self) -> None:
        result, self._printed = self.result(*self._printed), (len(self._tracks), max(len(self._truth) - 2, 0))
        counts = ", ".join(
            f"{count} {STATUS_NAMES[code]}" for code, count in enumerate(np.bincount(self._status)) if count
        )
        if result:
            errors = compare(*result, warm_up=0).errors
            click.echo(
                f"{result[0].times[-1]:6.1f} s  mean error {errors.mean():.3f} m  worst {errors.max():.3f} m  {counts}"
            )
        elif self.elapsed and not self._status.any():
            click.echo(f"no positions  {counts}")


def _start(stack: ExitStack, executable: str, namespace: str, file: Path, values: dict[str, Any]) -> subprocess.Popen:
    remaps = [f"__ns:={namespace}", *(f"/{topic}:={topic}" for topic in ("tf", "tf_static", "diagnostics"))]
    command = [f"{get_package_prefix('mdskf_ros')}/lib/mdskf_ros/{executable}", "--ros-args"]
    command += ["--params-file", write_parameters(file, values), *(word for rule in remaps for word in ("-r", rule))]
    process = stack.enter_context(subprocess.Popen(command))
    stack.callback(process.terminate)
    return process


def _watch(scenario: str, method: str, duration: float, speed: float) -> tuple[tuple[Track, Truth] | None, Any]:
    playback = open_playback(scenario)
    # Python's own handler lets Ctrl-C end the run early and still draw it.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    observer = Observer(playback.beacons.dimensions or 2)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.callback(rclpy.try_shutdown)
        folder, namespace = Path(stack.enter_context(TemporaryDirectory())), observer.get_namespace()
        values = {"scenario": scenario, "duration": duration, "speed": speed, "subscribers": 2}
        simulator = _start(stack, "range_simulator", namespace, folder / "simulator.yaml", values)
        values = {"method": method, **playback.tracker_files(folder)}
        tracker = _start(stack, "tracker_node", namespace, folder / "tracker.yaml", values)
        deadline = monotonic() + _START_TIMEOUT + duration / speed
        while (
            simulator.poll() is None
            and tracker.poll() is None
            and monotonic() < deadline
            and observer.elapsed < duration
        ):
            rclpy.spin_once(observer, timeout_sec=0.1)
        if simulator.returncode or tracker.returncode:
            raise click.ClickException("a node failed: see its message above")
    return observer.result(), playback.beacons


@click.command(context_settings={"show_default": True})
@click.option("--duration", type=click.FloatRange(0.1, 1e6), default=20.0, help="Simulated seconds.")
@click.option("--scenario", default="room", help="A scenario's name or file, or the folder of a recording with truth.")
@click.option("--method", type=click.Choice(METHODS), default=METHODS[0])
@click.option("--speed", type=click.FloatRange(0.01, 1e4), default=1.0, help="Simulated seconds for each real one.")
@click.option(
    "--picture", type=click.Path(dir_okay=False, path_type=Path), default="demo.png", help="Where to draw the run."
)
def main(duration: float, scenario: str, method: str, speed: float, picture: Path) -> None:
    """Track simulated radios through real ROS 2 nodes, and print the error against the truth."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        check_figure_path(picture)
        result, beacons = _watch(scenario, method, duration, speed)
        if result is None:
            raise click.ClickException("no positions arrived to compare with the truth")
        samples = compare(*result, beacons=beacons, warm_up=0)
        save_figure(plot_track(samples, beacons, f"{method} on {scenario}, through ROS 2"), picture)
    except (InputError, OSError) as error:
        raise click.ClickException(str(error)) from None
    score = summarise(samples)
    click.echo(f"{score.samples} positions: mean error {score.mean:.3f} m, 95% within {score.p95:.3f} m. See {picture}")


if __name__ == "__main__":
    main(prog_name="demo.sh")
