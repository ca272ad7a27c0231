"""A long run with nodes coming and going: memory, update time and the learned biases must stay flat."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import combinations, islice
from time import process_time

import numpy as np

from benchmarks.markdown import GOAL_HEADER, Row, goal, print_machine, print_table
from benchmarks.race import one_thread, resident_megabytes
from mdskf_ros.core import Estimate, Ranges, Tracker, TrackerConfig
from mdskf_ros.core.config import METHODS
from mdskf_ros.core.report import Calibration
from mdskf_ros.sim import Frame, Simulator, load_scenario

STRETCHES = 10
RADIO = {"noise": 0.05, "offset": 0.2, "scale": 1.01, "delay": 0, "delay_spread": 0.03, "blocked_share": 0.05}
_NODES = 10
_PRESENT, _AWAY = (60, 400), (2, 200)  # Seconds. The longer absences outlast forget_after.
_SAMPLES = 200  # Of the error and the biases, in each stretch.
_TYPICAL_RANGE = 8.0


class Turnover:
    """Switches the simulator's nodes off and on. Half of them come back under an id never seen before."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.names = {radio: radio for radio in simulator.ids}
        self.absent: set[str] = set()
        self.new_ids = 0
        self._random = np.random.default_rng(simulator.scenario.seed)
        self._changes = {node: self._random.uniform(*_PRESENT) for node in simulator.node_ids}

    def __iter__(self) -> Iterator[tuple[Ranges, Frame]]:
        for frame in self.simulator:
            self._switch(frame.time)
            ranges, here = frame.ranges, np.array([radio not in self.absent for radio in frame.ranges.ids])
            heard = here[ranges.sources] & here[ranges.targets]
            if heard.any():
                ids = tuple(self.names[radio] for radio in ranges.ids)
                links = ranges.sources[heard], ranges.targets[heard], ranges.distances[heard]
                yield Ranges(ranges.time, ids, *links), frame

    def present(self) -> dict[str, str]:
        """The simulator's name for each id that is on the air."""
        return {name: radio for radio, name in self.names.items() if radio not in self.absent}

    def _switch(self, time: float) -> None:
        for node in [node for node, due in self._changes.items() if due <= time]:
            self.absent ^= {node}
            self._changes[node] = time + self._random.uniform(*(_AWAY if node in self.absent else _PRESENT))
            if node in self.absent and self._random.random() < 0.5:
                self.new_ids += 1
                self.names[node] = f"{node}-{self.new_ids}"


@dataclass(frozen=True)
class Stretch:
    """Means over a tenth of the run. The learned values are NaN for a method that learns none."""

    hours: float
    new_ids: int
    megabytes: float
    milliseconds: float
    error: float
    noise: float
    offset: float
    scale: float
    bias_error: float


def position_errors(estimate: Estimate, frame: Frame, turnover: Turnover) -> list[float]:
    """Of the nodes that are on the air and tracked."""
    present, truth = turnover.present(), dict(zip(turnover.simulator.node_ids, frame.positions, strict=True))
    rows = zip(estimate.ids, estimate.positions, estimate.status, strict=True)
    tracked = [(name, position) for name, position, status in rows if name in present and status == "tracked"]
    return [float(np.linalg.norm(position - truth[present[name]])) for name, position in tracked]


def learned_values(learned: Calibration | None, turnover: Turnover, delays: dict[str, float]) -> list[float]:
    """Noise, offset, scale, and the RMS error over all pairs of what these and the delays add to a typical range."""
    if learned is None:
        return [np.nan] * 4
    common = learned.range_offset - RADIO["offset"] + (learned.range_scale - RADIO["scale"]) * _TYPICAL_RANGE
    own = [learned.antenna_delays.get(name, 0.0) - delays[radio] for name, radio in turnover.present().items()]
    bias_error = np.sqrt(np.mean([(common + first + second) ** 2 for first, second in combinations(own, 2)]))
    return [learned.range_noise, learned.range_offset, learned.range_scale, bias_error]


def soak(config: TrackerConfig, updates: int, seed: int) -> Iterator[Stretch]:
    simulator = Simulator(load_scenario("room", _NODES, seed=seed, radio=RADIO, messages="node"))
    turnover, tracker, delays = Turnover(simulator), Tracker(simulator.beacons, config), simulator.antenna_delays
    messages, length = iter(turnover), updates // STRETCHES
    for _ in range(STRETCHES):
        seconds, errors, learned = 0.0, [], []
        for number, (ranges, frame) in enumerate(islice(messages, length), 1):
            start = process_time()
            estimate = tracker.update(ranges)
            seconds += process_time() - start
            if number % max(length // _SAMPLES, 1) == 0:
                errors += position_errors(estimate, frame, turnover)
                learned.append(learned_values(tracker.report().calibration, turnover, delays))
        costs = resident_megabytes(), 1e3 * seconds / length
        yield Stretch(tracker.time / 3600, turnover.new_ids, *costs, float(np.mean(errors)), *np.mean(learned, axis=0))


def flatness_rows(stretches: Sequence[Stretch]) -> Iterator[Row]:
    """The last three stretches against the second to fourth, since the first holds the start-up."""
    early, late = (Stretch(*np.mean(list(map(astuple, part)), axis=0)) for part in (stretches[1:4], stretches[-3:]))
    yield goal("growth of memory (MB)", late.megabytes - early.megabytes, high=1)
    yield goal("update time, late / early", late.milliseconds / early.milliseconds, high=1.1)
    yield goal("mean error, late / early", late.error / early.error, high=1.1)
    if not np.isnan(late.bias_error):
        yield goal("growth of the learned biases' error (m)", late.bias_error - early.bias_error, high=0.005)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=1_000_000)
    parser.add_argument("--method", choices=METHODS, default="mdskf")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.updates < 100 * STRETCHES:
        parser.error(f"--updates must be at least {100 * STRETCHES}")
    one_thread()
    print_machine()
    stretches: list[Stretch] = []

    def rows() -> Iterator[Row]:
        for stretch in soak(TrackerConfig(method=args.method), args.updates, args.seed):
            stretches.append(stretch)
            *first, scale, bias_error = astuple(stretch)
            done = f"{len(stretches) * (args.updates // STRETCHES):,}"
            yield [done, *first, "" if np.isnan(scale) else f"{scale:.4f}", bias_error]

    learned = [f"{name} (true: {RADIO[name]:g})" for name in ("noise", "offset", "scale")]
    print_table(["updates", "hours", "new ids", "MB", "ms", "error (m)", *learned, "bias error (m)"], rows())
    print_table(GOAL_HEADER, flatness_rows(stretches))


if __name__ == "__main__":
    main()
