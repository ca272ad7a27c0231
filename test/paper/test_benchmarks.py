"""The benchmarks' own logic. They need the `benchmarks` extra."""

import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from benchmarks.markdown import goal
from mdskf_ros.sim import Simulator, load_scenario
from mdskf_ros.sim.record import write_recording


@pytest.fixture
def extra():
    for name in ("gtsam", "filterpy", "threadpoolctl"):
        pytest.importorskip(name, reason="needs pip install '.[benchmarks]'")


def table(benchmark, *arguments):
    """The rows that a benchmark prints, by their first cell."""
    command = [sys.executable, "-m", f"benchmarks.{benchmark}", *map(str, arguments)]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines() if line.startswith("| "))
    return {name: rest for name, *rest in rows}


@pytest.mark.parametrize(("value", "met"), [(0.95, True), (0.89, False), (0.995, False), (np.nan, False)])
def test_a_goal_is_met_only_within_its_limits(value, met):
    assert goal("coverage", value, 0.9, 0.99, share=True)[2:] == ["90% to 99%", "yes" if met else "**no**"]


def test_accuracy_runs_both_peers_on_a_folder(extra, tmp_path):
    simulator = Simulator(load_scenario("room", 2, radio={"delay": 0, "delay_spread": 0}))
    write_recording(simulator, simulator.rounds(6), tmp_path / "lab")
    (tmp_path / "baselines.csv").write_text("recording,best\nlab,0.5\n")
    rows = table("accuracy", tmp_path, "--no-simulations", "--method", "mds", "--jobs", 1)
    ours, gtsam, filterpy, baseline, ratio = map(float, rows["lab"][:5])
    assert max(ours, gtsam, filterpy) < 0.15
    assert (baseline, ratio) == pytest.approx((0.5, 0.5 / ours), rel=0.01)


@pytest.mark.parametrize(("row", "peer"), [("20", "GTSAM"), ("single", "GTSAM fixed-lag"), ("single", "FilterPy EKF")])
def test_each_timed_peer_really_tracks(extra, row, peer):
    from benchmarks.workloads import NOISE, WORKLOADS

    runner = WORKLOADS[row].tuned_peer(peer, seed=1)
    runner.run(islice(WORKLOADS[row].simulator(seed=1), 200))
    assert runner.figures(0).error < 1.5 * NOISE


def test_the_soak_brings_nodes_back_under_old_and_new_ids(extra):
    from benchmarks.soak import Turnover

    turnover, heard = Turnover(Simulator(load_scenario("room", 4, rate=0.1))), {}
    for ranges, _ in islice(turnover, 600):
        for end in {*ranges.sources, *ranges.targets}:
            heard.setdefault(ranges.ids[end], []).append(ranges.time)
    assert len(heard) > 20
    assert max(np.diff(times).max() for times in heard.values()) > 120
