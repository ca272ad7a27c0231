"""`mdskf` with an error model."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import nlos
from mdskf_ros.core import Ranges, Tracker
from mdskf_ros.offline.evaluation import score
from mdskf_ros.offline.replay import run_tracker
from mdskf_ros.sim import Simulator, load_scenario
from mdskf_ros.sim.record import record


def error(recording, model):
    tracker = Tracker(recording.beacons, error_model=model)
    return score(run_tracker(tracker, recording.ranges), recording.truth).mean


def test_the_model_lowers_the_error_behind_walls(office_model, office_run):
    assert error(office_run, office_model) < min(0.25, 0.8 * error(office_run, None))


def test_blocked_links_are_named_between_nodes_too(office_model, office_run):
    tracker, table = Tracker(office_run.beacons, error_model=office_model), office_run.ranges
    run_tracker(tracker, table)
    labels = {
        frozenset((table.ids[a], table.ids[b])): label
        for a, b, label in zip(table.sources, table.targets, table.nlos, strict=True)
    }
    links = tracker.links(table.times[-1])
    pairs = [frozenset((links.ids[a], links.ids[b])) for a, b in zip(links.sources, links.targets, strict=True)]
    right = (links.nlos_probability > 0.5) == [labels[pair] for pair in pairs]
    between_nodes = [pair.isdisjoint(office_run.beacons) for pair in pairs]
    assert min(right.mean(), right[between_nodes].mean()) > 0.8


def test_each_radios_delay_is_taken_off_as_nodes_come_and_go(office_model):
    beacons = {"A": (0, 0), "B": (10, 0), "C": (10, 8), "D": (0, 8)}
    model = replace(office_model, offset=0, scale=1, delays={"A": 2.0, "first": 1.0, "second": -0.5})
    tracker, strong = Tracker(beacons, error_model=model), np.full(4, -60.0)
    for start, name in ((0, "first"), (500, "second")):
        ranges = np.linalg.norm(np.array([*beacons.values()]) - (3, 4), axis=1) + model.delays_of(beacons)
        for time in start + np.arange(20) / 10:
            links = np.full(4, 4), np.arange(4), ranges + model.delays[name]
            estimate = tracker.update(Ranges(time, (*beacons, name), *links, rss=strong, first_path=strong))
        assert estimate.ids == (name,)
        assert estimate.positions[0] == pytest.approx((3, 4), abs=0.05)


@pytest.mark.parametrize("change", [0, -0.4, 0.4])
def test_the_bias_is_learned_again_only_once_the_model_is_stale(change):
    def run(seed, offset):
        return record(Simulator(load_scenario("room", seed=seed, radio={"offset": offset})), 20)

    tried = run(2, 0.5 + change)
    tracker = Tracker(tried.beacons, error_model=nlos.calibrate(run(1, 0.5)))
    run_tracker(tracker, tried.ranges)
    learned = tracker.report().calibration
    offset = learned.range_offset + 2 * np.mean(list(learned.antenna_delays.values()))
    at_ten_metres = offset + 10 * (learned.range_scale - 1)
    assert at_ten_metres == pytest.approx(change, abs=0.1)
    assert (abs(learned.range_offset) > 1e-6) == (change != 0)


@pytest.mark.parametrize(("worth", "learns"), [(10, True), (500, False)])
def test_the_bias_of_a_model_from_too_few_data_is_not_relied_on(office_model, office_run, worth, learns):
    tracker = Tracker(office_run.beacons, error_model=replace(office_model, offset=0.3, independent_ranges=worth))
    run_tracker(tracker, office_run.ranges)
    assert (abs(tracker.report().calibration.range_offset) > 1e-6) == learns


def test_a_model_from_one_wifi_run_serves_the_next(shared):
    canteen = nlos.main_trials(shared / "recordings")[0]
    assert canteen.figure("mdskf", True) < canteen.figure("least_squares", False) / 3
