"""The tracker's update time beside GTSAM's and FilterPy's, on the same simulated ranges and one thread."""

from __future__ import annotations

import argparse
import multiprocessing
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from time import process_time

import numpy as np

from benchmarks.experiment import Experiment
from benchmarks.literal import LiteralFilter
from benchmarks.markdown import Row, cell, print_machine, print_table, verdict
from benchmarks.race import Figures, Runner, one_thread, our_runner, race, resident_megabytes
from benchmarks.workloads import NOISE, WORKLOADS, Workload
from mdskf_ros.core import InputError, Ranges, Tracker, TrackerConfig
from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.config import METHODS
from mdskf_ros.sim import Frame, Simulator, load_scenario

START_UP = 3.0  # Seconds of ranges that are not timed.
FOLD = 20 * NOISE  # A node this far from the truth, or with no position, counts as folded.
MAX_TAIL = 5
COLD_START_UPDATES = 50
MAX_MEGABYTES = 1000
TAG_COUNTS = (10, 200, 2000)
ROWS = (*WORKLOADS, "gram_kf", "tags", "methods")

_PATIENCE = 4.0  # Processor seconds for one method on one workload.
_NO_FIGURES = Figures(np.nan, np.nan, np.nan)


def start_up_updates(frames: Sequence[Frame]) -> int:
    return sum(frame.time < START_UP for frame in frames)


def comparison(title: str, ours: Figures, peer: str, theirs: Figures, target: float | None) -> Row:
    """A target is met only at an error no worse than the peer's, and with no long tail."""
    ratio = theirs.milliseconds / ours.milliseconds
    met = ratio >= (target or 0) and ours.error <= theirs.error and ours.tail <= MAX_TAIL
    goal = "" if target is None else f"{target}×: {verdict(met)}"
    return [title, ours.milliseconds, ours.error, ours.tail, peer, theirs.milliseconds, theirs.error, ratio, goal]


def cold_start(workload: Workload, ours: Runner, count: int, peer: Figures, args: argparse.Namespace) -> Row:
    """The time of all updates up to the first with every node in its place, or else of the whole start-up."""
    folds = [int(np.count_nonzero(errors > FOLD)) for errors in ours.errors]
    updates = folds.index(0) + 1 if 0 in folds[:count] else count
    seconds, later = sum(ours.seconds[:updates]), max(folds[updates:])
    in_peer_updates = 1e3 * seconds / peer.milliseconds
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        memory = pool.apply(peak_memory, (workload, args.method, args.seed))
    met = in_peer_updates <= COLD_START_UPDATES and not later and memory < MAX_MEGABYTES
    figures = [seconds, updates, in_peer_updates, folds[updates - 1], later, memory]
    return [workload.title, *figures, "" if args.no_peers else verdict(met)]


def peak_memory(workload: Workload, method: str, seed: int) -> float:
    """For a fresh process, which then holds only Python, the simulator and the tracker."""
    one_thread()
    simulator = workload.simulator(seed)
    our_runner(simulator, TrackerConfig(method=method)).run(simulator.frames(2 * START_UP), scored=False)
    return resident_megabytes("VmHWM")


def update_rows(args: argparse.Namespace, cold_starts: list[Row]) -> Iterator[Row]:
    for workload in (WORKLOADS[row] for row in args.rows if row in WORKLOADS):
        simulator = workload.simulator(args.seed)
        frames = list(simulator.frames(START_UP + (args.seconds or workload.seconds)))
        ours, skipped = our_runner(simulator, TrackerConfig(method=args.method)), start_up_updates(frames)
        peers = {} if args.no_peers else {peer: workload.tuned_peer(peer, args.seed) for peer in workload.targets}
        race([ours, *peers.values()], frames)
        results = {peer: runner.figures(skipped) for peer, runner in peers.items()} or {"": _NO_FIGURES}
        for peer, theirs in results.items():
            yield comparison(workload.title, ours.figures(skipped), peer, theirs, workload.targets.get(peer))
        if workload.scenario == "network":
            cold_starts.append(cold_start(workload, ours, skipped, results.get("GTSAM", _NO_FIGURES), args))
    if "gram_kf" in args.rows:
        yield gram_row(args)


def gram_row(args: argparse.Namespace, gamma: float = 100, sigma_w: float = 1600) -> Row:
    simulator = Experiment(gamma, args.seed).simulator()
    beacons, size = np.array(list(simulator.beacons.values())), len(simulator.ids)
    literal, count = LiteralFilter(beacons, size, gamma, sigma_w), len(beacons)

    def beacons_first(ranges: Ranges) -> Floats:
        matrix = np.zeros((size, size))
        matrix[ranges.sources, ranges.targets] = ranges.distances
        matrix = np.roll(matrix + matrix.T, count, axis=(0, 1))
        matrix[:count, :count] = np.linalg.norm(beacons[:, None] - beacons, axis=2)
        return matrix

    runners = [
        our_runner(simulator, TrackerConfig(method="gram_kf", gamma=gamma, sigma_w=sigma_w)),
        Runner(literal.update, beacons_first, lambda points: points[count:]),
    ]
    frames = list(simulator.frames(START_UP + (args.seconds or 200)))
    race(runners, frames)
    figures = (runner.figures(start_up_updates(frames)) for runner in runners)
    # The two agree to a micrometre, so rounding must not decide whose error is lower.
    ours, theirs = (replace(each, error=round(each.error, 6)) for each in figures)
    return comparison("`gram_kf`, 20 nodes", ours, "literal equations", theirs, 4)


def tag_rows(args: argparse.Namespace) -> Iterator[Row]:
    config, first = TrackerConfig(method=args.method), None
    for tags in args.tags:
        simulator = Simulator(load_scenario("tags", seed=args.seed, nodes=tags))
        frames = list(simulator.frames(START_UP + (args.seconds or 4000 / (tags * simulator.scenario.rate))))
        runners = [Runner(Tracker(simulator.beacons, config).update), our_runner(simulator, config)]
        race(runners, frames, scored=False)
        alone, reading = (runner.figures(start_up_updates(frames)) for runner in runners)
        first = first or alone
        growth = f"{cell(alone.milliseconds / first.milliseconds)}×"
        yield [f"{tags:,}", alone.milliseconds, growth, alone.tail, reading.milliseconds]


def method_rows(args: argparse.Namespace) -> Iterator[Row]:
    """Every method's time an update, over the second half of a short run."""
    for workload in (WORKLOADS[row] for row in ("single", "20", "100", "1000")):
        simulator = workload.simulator(args.seed)
        frames = list(simulator.frames(args.seconds or 2 * START_UP))
        yield [workload.title, *(_update_time(simulator, frames, method) for method in METHODS)]


def _update_time(simulator: Simulator, frames: Sequence[Frame], method: str) -> object:
    try:
        runner, deadline = our_runner(simulator, TrackerConfig(method=method)), process_time() + _PATIENCE
        runner.run(takewhile(lambda _: process_time() < deadline, frames), scored=False)
    except InputError:
        return "refused"
    return runner.figures(len(runner.seconds) // 2).milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="only these rows")
    parser.add_argument("--no-peers", action="store_true", help="time only the tracker")
    parser.add_argument("--method", choices=METHODS, default="mdskf")
    parser.add_argument("--seconds", type=float, help="seconds of ranges to time after start-up, in every row")
    parser.add_argument("--tags", nargs="+", type=int, default=TAG_COUNTS, help="the numbers of tags to time")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    one_thread()
    print_machine()

    cold_starts: list[Row] = []
    if set(args.rows) - {"tags", "methods"}:
        ours = ["workload", "ms", "error (m)", "p99 / median"]
        print_table([*ours, "peer", "its ms", "its error (m)", "speed-up", "target"], update_rows(args, cold_starts))
    if cold_starts:
        header = ["cold start", "s", "updates", "in GTSAM updates", "folds left", "most folds later", "peak MB"]
        print_table([*header, f"within {COLD_START_UPDATES}, no folds, under 1 GB"], cold_starts)
    if "tags" in args.rows:
        header = ["tags", "ms", f"against {args.tags[0]} tags", "p99 / median", "ms with all positions read"]
        print_table(header, tag_rows(args))
    if "methods" in args.rows:
        print_table(["ms an update", *(f"`{method}`" for method in METHODS)], method_rows(args))


if __name__ == "__main__":
    main()
