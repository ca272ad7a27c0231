"""What a user waits for on the command line: each command as a process of its own, start-up included."""

import argparse
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.markdown import Row, percent, print_machine, print_table, verdict
from mdskf_ros.core.config import METHODS
from mdskf_ros.sim import Simulator, load_scenario

MOST_OUTSIDE = 0.2
_FEW_RANGES = 5000
# A scenario, and the changes to it.
WORKLOADS: dict[str, tuple[str, dict[str, Any]]] = {
    "room": ("room", {}),
    "paper": ("paper", {"rate": 10}),
    "warehouse": ("warehouse", {}),
    "tags": ("tags", {}),
    "network": ("network", {}),
    "single": ("room", {"messages": "link"}),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def run(*arguments: object, module: str = "mdskf_ros.cli") -> Run:
    """Processor time and peak memory of one command."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def track(folder: Path, method: str) -> list[object]:
    files = folder / "ranges.csv", "--beacons", folder / "beacons.csv", "-o", folder / "track.csv"
    return ["track", *files, "--method", method]


def evaluate(folder: Path) -> list[object]:
    return ["evaluate", folder / "track.csv", "--truth", folder / "truth.csv"]


def small_rows(folder: Path, method: str) -> Iterator[Row]:
    """The best of three runs, on ten seconds of `room`."""
    commands: dict[str, list[object]] = {
        "--help": ["--help"],
        "simulate": ["simulate", "room", "-o", folder, "--duration", 10],
        f"track --method {method}": track(folder, method),
        "evaluate": evaluate(folder),
        "evaluate --plot": [*evaluate(folder), "--plot", folder / "plot.png"],
    }
    commands |= {f"track --method {other}": track(folder, other) for other in METHODS if other != method}
    for name, arguments in commands.items():
        yield [f"`mdskf {name}`", min(run(*arguments).seconds for _ in range(3))]


def simulate(folder: Path, scenario: str, changes: dict[str, Any], ranges: int) -> tuple[Run, int]:
    """The run that wrote about that many `ranges`, and how many it wrote."""
    per_second = sum(len(cycle.times) for cycle in Simulator(load_scenario(scenario, **changes)).rounds(2)) / 2
    flags = [f"--set={key}={value}" for key, value in changes.items()]
    simulated = run("simulate", scenario, "-o", folder, "--duration", math.ceil(ranges / per_second), *flags)
    with open(folder / "ranges.csv") as file:
        return simulated, sum(1 for _ in file) - 1


def timed_track(arguments: list[object]) -> tuple[Run, float]:
    """The run, and its seconds outside the tracker."""
    tracked = run(*arguments, module="benchmarks.timed_command")
    return tracked, tracked.seconds - float(tracked.output.split()[-1])


def large_row(folder: Path, name: str, method: str, ranges: int) -> Row:
    simulated, rows = simulate(folder, *WORKLOADS[name], ranges)
    tracked, outside = timed_track(track(folder, method))
    share = outside / tracked.seconds
    times = [simulated.seconds, run(*evaluate(folder)).seconds, tracked.seconds, outside]
    return [name, f"{rows:,}", *times, percent(share), verdict(share < MOST_OUTSIDE), tracked.megabytes]


def site_rows(folder: Path, ranges: int) -> Iterator[Row]:
    """The commands that set up a site, each on a small recording and a large one."""
    known = folder / "ranges.csv", "--beacons", folder / "beacons.csv"
    truth, model = ("--truth", folder / "truth.csv"), folder / "model.yaml"
    commands = {
        "survey": ["survey", *known, "-o", folder / "surveyed.csv"],
        "calibrate": ["calibrate", *known, *truth, "-o", model],
        "bounds": ["bounds", *known, *truth, "--error-model", model],
    }
    for name, scenario, changes, size in (
        ("survey", "room", {"groups": {"r": {"motion": "still"}}}, _FEW_RANGES),
        ("survey", "network", {"groups": {"n": {"motion": "still"}}}, ranges),
        ("calibrate", "office", {}, _FEW_RANGES),
        ("calibrate", "office", {}, ranges),
        ("bounds", "office", {}, _FEW_RANGES),
        ("bounds", "office", {}, ranges // 10),
    ):
        rows, done = simulate(folder, scenario, changes, size)[1], run(*commands[name])
        yield [f"`mdskf {name}`", scenario, f"{rows:,}", done.seconds, done.megabytes]


def bag_rows(folder: Path, method: str, ranges: int) -> Iterator[Row]:
    """Eight standing radios and no beacons, with every link in each of our messages, or one in each of a driver's."""
    from benchmarks.bags import RANGE, RANGE_LIST, write_bag

    for kind, links, size, flags in (
        (RANGE_LIST, 28, _FEW_RANGES, []),
        (RANGE_LIST, 28, ranges, []),
        (RANGE, 1, ranges // 10, ["--driver", "tiers"]),
    ):
        with TemporaryDirectory(dir=folder) as own:
            write_bag(Path(own, "bag"), kind, 8, size // links)
            output = "-o", folder / "track.csv"
            tracked, outside = timed_track(["track", Path(own, "bag"), *output, "--method", method, *flags])
        counts = f"`{kind.replace('/msg', '')}`", f"{size // links * links:,}"
        yield [*counts, tracked.seconds, outside, percent(outside / tracked.seconds), tracked.megabytes]


def main() -> None:
    names = ["small", *WORKLOADS, "bags", "site"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=names, default=names, help="only these rows")
    parser.add_argument("--method", choices=METHODS, default=METHODS[0])
    parser.add_argument("--ranges", type=int, default=1_000_000, help="about how many in each large recording")
    args = parser.parse_args()
    print_machine()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if "small" in args.rows:
            print_table(["command", "s"], small_rows(folder, args.method))
        if large := [name for name in args.rows if name in WORKLOADS]:
            header = ["workload", "ranges", "simulate (s)", "evaluate (s)", "track (s)", "outside the tracker (s)"]
            rows = (large_row(folder, name, args.method, args.ranges) for name in large)
            print_table([*header, "share", "under a fifth", "track's peak MB"], rows)
        if "bags" in args.rows:
            header = ["bag of", "ranges", "track (s)", "outside the tracker (s)", "share", "peak MB"]
            print_table(header, bag_rows(folder, args.method, args.ranges))
        if "site" in args.rows:
            print_table(["command", "scenario", "ranges", "s", "peak MB"], site_rows(folder, args.ranges))


if __name__ == "__main__":
    main()
