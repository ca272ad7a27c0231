"""A simulation as a recording, in memory or in a folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mdskf_ros.core import InputError
from mdskf_ros.offline.beacons import write_beacons
from mdskf_ros.offline.output import Inputs, atomic_text
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.recording import Recording
from mdskf_ros.offline.truth import Truth
from mdskf_ros.sim.frame import Round
from mdskf_ros.sim.simulator import Simulator

# The scenario as it was run. It also marks a folder as simulated, and so safe to write again.
SCENARIO_FILE = "simulated.yaml"
_FILES = (SCENARIO_FILE, "beacons.csv", "nodes.yaml", "truth.csv", "ranges.csv")
_ROWS_AT_ONCE = 50_000


def record(simulator: Simulator, duration: float | None = None) -> Recording:
    """The first `duration` seconds, by default the scenario's own."""
    rounds = list(simulator.rounds(duration or simulator.scenario.duration))
    return Recording(_ranges(simulator, rounds), simulator.beacons, _truth(simulator, rounds, last=True))


def write_site(simulator: Simulator, folder: Path) -> tuple[Path, Path]:
    """Write the two files that a tracker needs, beacons.csv and nodes.yaml, and return their paths."""
    paths = folder / "beacons.csv", folder / "nodes.yaml"
    with atomic_text(paths[0]) as beacons, atomic_text(paths[1]) as nodes:
        _write_site(simulator, beacons, nodes)
    return paths


def write_recording(simulator: Simulator, rounds: Iterable[Round], folder: Path, inputs: Inputs = ()) -> int:
    """Write `rounds` as a recording, in flat memory, and return the number of ranges."""
    present = [name for name in _FILES if (folder / name).exists()]
    if present and SCENARIO_FILE not in present:
        raise InputError(f"{folder / present[-1]} is not from a simulation, and would be lost: choose another folder")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: name a folder to write")
    inputs, total = list(inputs), 0
    with ExitStack() as stack:
        scenario, beacons, nodes, truth, ranges = (stack.enter_context(atomic_text(folder / n, inputs)) for n in _FILES)
        _dump(simulator.scenario.source, scenario)
        _write_site(simulator, beacons, nodes)
        for number, (batch, last) in enumerate(_batches(rounds)):
            table = _ranges(simulator, batch)
            table.write(ranges, header=not number)
            _truth(simulator, batch, last).write(truth, header=not number)
            total += len(table)
    return total


def _write_site(simulator: Simulator, beacons: Any, nodes: Any) -> None:
    write_beacons(beacons, simulator.beacons, simulator.scenario.dimensions)
    _dump(simulator.nodes_file, nodes)


def _dump(values: dict[str, Any], file: Any) -> None:
    yaml.safe_dump(values, file, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _batches(rounds: Iterable[Round]) -> Iterator[tuple[list[Round], bool]]:
    """Rounds in batches, each with whether it is the last."""
    batch: list[Round] = []
    rows = 0
    for cycle in rounds:
        if rows >= _ROWS_AT_ONCE:
            yield batch, False
            batch, rows = [], 0
        batch.append(cycle)
        rows += len(cycle.times) + len(cycle.start.positions)
    yield batch, True


def _ranges(simulator: Simulator, rounds: Sequence[Round]) -> RangeTable:
    names = ("times", "sources", "targets", "distances", "rss", "first_path", "nlos")
    present = [name for name in names if getattr(rounds[0], name) is not None]
    columns = {name: np.concatenate([getattr(cycle, name) for cycle in rounds]) for name in present}
    if "nlos" in columns:
        columns["nlos"] = columns["nlos"].astype(float)
    return RangeTable(simulator.ids, **columns)


def _truth(simulator: Simulator, rounds: Sequence[Round], last: bool) -> Truth:
    """The nodes at the start of each round, and at the end of the `last`, since ranges can fall within a round."""
    times, states = [cycle.time for cycle in rounds], [cycle.start for cycle in rounds]
    if last:
        times.append(round(rounds[-1].time + rounds[-1].period, 9))
        states.append(rounds[-1].end)
    size = len(simulator.node_ids)
    positions = np.concatenate([state.positions for state in states])
    return Truth(simulator.node_ids, np.repeat(times, size), np.tile(np.arange(size), len(times)), positions)
