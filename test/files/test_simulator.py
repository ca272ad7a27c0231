from itertools import islice

import numpy as np
import pytest

from mdskf_ros.core import InputError
from mdskf_ros.offline.nodes_file import read_nodes
from mdskf_ros.sim import Simulator, load_scenario, scenario_names
from mdskf_ros.sim.record import record, write_site
from mdskf_ros.sim.walls import count_crossings

PERFECT = {"noise": 0, "delay": 0, "delay_spread": 0, "loss": 0}


def simulate(name, **changes):
    return Simulator(load_scenario(name, **changes))


def true_distances(simulator, frame):
    places = simulator.beacons | dict(zip(simulator.node_ids, frame.positions, strict=True))
    points = np.array([places[name] for name in frame.ranges.ids])
    return np.linalg.norm(points[frame.ranges.sources] - points[frame.ranges.targets], axis=1)


def measured(simulator, duration=None):
    """The table of ranges, and each one's true distance."""
    duration = duration or simulator.scenario.duration
    true = np.concatenate([true_distances(simulator, frame) for frame in simulator.frames(duration)])
    return record(simulator, duration).ranges, true


@pytest.mark.parametrize("name", scenario_names())
def test_a_seed_gives_the_same_run_every_time(name):
    simulator = simulate(name)
    first, again, other = (record(run, 1).ranges.distances for run in (simulator, simulator, simulate(name, seed=1)))
    np.testing.assert_array_equal(first, again)
    assert first[0] != other[0]


def test_changing_the_radios_leaves_the_paths():
    first, second = (record(simulate("room", radio={"loss": loss}), 5).truth.positions for loss in (0, 0.5))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("messages", "sizes"), [("round", {16}), ("node", {4}), ("link", {1})])
def test_each_message_measures_the_truth_at_its_own_time(messages, sizes):
    simulator = simulate("room", nodes=4, links="beacons", messages=messages, radio=PERFECT)
    frames = list(simulator.frames(3))
    assert {len(frame.ranges) for frame in frames} == sizes
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    for frame in frames:
        np.testing.assert_allclose(frame.ranges.distances, true_distances(simulator, frame), atol=1e-7)


def test_robots_move_smoothly_all_over_the_room():
    positions = np.array([frame.positions for frame in simulate("room").frames(300)])
    velocities = np.diff(positions, axis=0) * 10
    assert 1.1 < np.linalg.norm(velocities, axis=2).max() <= 1.2 + 1e-9
    assert np.linalg.norm(np.diff(velocities, axis=0) * 10, axis=2).max() < 2.1
    assert (positions > 0).all() and (positions < (16, 10)).all()
    assert (np.ptp(positions, axis=0) > (10, 6)).all()


def test_paper_is_the_published_experiment():
    simulator = simulate("paper", radio={"noise_growth": 1 / 10})
    table, true = measured(simulator, 100)
    assert (len(simulator.ids), len(table), table.stamps[1]) == (20, 100 * 190, 1)
    assert np.std(table.distances / true) == pytest.approx(0.1, rel=0.02)
    positions = np.array([frame.positions for frame in simulator.frames(100)])
    steps = np.diff(positions, axis=0) * np.sign(positions[0] - 50)
    np.testing.assert_allclose(np.quantile(steps, [0, 0.25, 0.5, 1]), [0, 0.5, 1, 2], atol=0.06)


def test_warehouse_has_its_stated_faults():
    simulator = simulate("warehouse")
    table, true = measured(simulator)
    delays = np.array(list(simulator.antenna_delays.values()))
    errors, blocked = table.distances - true - delays[table.sources] - delays[table.targets], table.nlos == 1
    assert (len(simulator.node_ids), len(simulator.beacons), table.stamps[1]) == (60, 5, 0.2)
    assert true.max() == pytest.approx(24, abs=0.001)
    assert len(table) / len(record(simulate("warehouse", radio={"loss": 0})).ranges) == pytest.approx(0.8, abs=0.005)
    assert (delays.mean(), delays.std()) == pytest.approx((0.12, 0.05), abs=0.015)
    assert (errors[~blocked].mean(), errors[~blocked].std()) == pytest.approx((0, 0.08), abs=0.001)
    assert blocked.mean() == pytest.approx(0.25, abs=0.02)
    assert (errors[blocked].mean(), errors[blocked].std()) == pytest.approx((1, 1), abs=0.1)
    by_link = blocked[np.lexsort((table.times, table.targets, table.sources))]
    assert by_link[1:][by_link[:-1]].mean() > 0.9


def test_ceiling_has_tag_to_beacon_links_and_a_drone():
    simulator = simulate("ceiling")
    table, true = measured(simulator)
    assert {table.ids[target] for target in table.targets} == set(simulator.beacons)
    assert {table.ids[source] for source in table.sources} == set(simulator.node_ids)
    assert ((table.distances - true).mean(), (table.distances - true).std()) == pytest.approx((0.2, 0.05), abs=0.002)
    heights = np.array([frame.positions[:, 2] for frame in simulator.frames(60)])
    assert (np.ptp(heights, axis=0) > 1).tolist() == [False, False, False, True]


def test_walls_are_counted_once_even_at_a_joint():
    walls = np.array([[1, 0, 1, 1], [1, 1, 1, 2], [2, 0, 2, 2]], float)
    ends = np.array([[0.5, 1], [1.5, 1], [3, 1], [3, 9]])
    assert count_crossings(walls, np.tile([0.0, 1], (4, 1)), ends).tolist() == [0, 1, 2, 0]


def test_office_walls_lengthen_and_weaken_ranges():
    table, true = measured(simulate("office"), 60)
    blocked, errors, power = table.nlos == 1, table.distances - true, table.rss + 20 * np.log10(true)
    gap = table.rss - table.first_path
    assert abs(errors[~blocked].mean()) < 0.01 and errors[blocked].mean() > 0.7
    assert power[~blocked].mean() - power[blocked].mean() > 5
    assert gap[blocked].mean() - gap[~blocked].mean() > 4


def test_office_robots_use_the_doors():
    simulator = simulate("office")
    positions = np.array([frame.positions for frame in simulator.frames(300)])
    starts, ends = positions[:-1].reshape(-1, 2), positions[1:].reshape(-1, 2)
    assert not count_crossings(np.array(simulator.scenario.walls), starts, ends).any()
    assert (np.ptp(positions, axis=0) > (18, 9)).all()


def test_exact_odometry_is_the_true_path_from_an_unknown_start():
    frames = list(simulate("robot", groups={"robot": {"odometry_drift": 0}}).frames(30))
    start, last = frames[0].poses, frames[-1]
    assert not frames[0].odometry.any()
    travelled = (last.odometry[:, :2] @ [1, 1j]) * np.exp(1j * start[:, 2])
    np.testing.assert_allclose(start[:, :2] @ [1, 1j] + travelled, last.poses[:, :2] @ [1, 1j], atol=1e-9)
    np.testing.assert_allclose((last.positions - last.poses[:, :2]) @ [1, 1j], 0.3 * np.exp(1j * last.poses[:, 2]))


def test_odometry_drifts_by_two_percent():
    frames = list(simulate("robot", nodes=30).frames(200))
    true = np.linalg.norm(np.diff([frame.poses[:, :2] for frame in frames], axis=0), axis=2).sum(axis=0)
    counted = np.sum([frame.twists[:, 0] for frame in frames[:-1]], axis=0) / 20
    assert np.abs(counted / true - 1).mean() == pytest.approx(0.02, abs=0.002)


@pytest.mark.parametrize("messages", ["round", "link"])
def test_an_outage_silences_the_radios_but_frames_go_on(messages):
    simulator = simulate("robot", messages=messages, outage={"start": 1, "length": 2, "every": 5})
    silent = {int(frame.time) for frame in simulator.frames(10) if not len(frame.ranges)}
    assert silent == {1, 2, 6, 7}


def test_the_robot_scenario_writes_its_nodes_file(tmp_path):
    simulator = simulate("robot", nodes_file={"robot2": {"tf_topic": "robot2/tf"}})
    wiring = read_nodes(write_site(simulator, tmp_path)[1]).wiring("robot2")
    assert (wiring.odometry_topic, wiring.antenna_offset, wiring.tf_topic) == ("robot2/odom", (0.3, 0, 0), "robot2/tf")


def test_a_large_network_is_sparse():
    simulator = simulate("network", nodes=9000)
    (frame,) = islice(simulator, 1)
    degrees = np.bincount(np.concatenate((frame.ranges.sources, frame.ranges.targets)))
    assert len(simulator.beacons) == 1000
    assert degrees[:9000].min() == 12 and degrees.mean() < 14


def test_a_large_network_keeps_to_its_radio_range():
    simulator = simulate("network", nodes=270, links="all", radio={"max_range": 9})
    (frame,) = islice(simulator, 1)
    points = np.concatenate((frame.positions, list(simulator.beacons.values())))
    assert len(frame.ranges) == np.triu(np.linalg.norm(points[:, None] - points, axis=2) <= 9, 1).sum()


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("rom", {}, "did you mean 'room'"),
        ("room", {"radio": {"nois": 1}}, "did you mean 'noise'"),
        ("room", {"radio": {"loss": 2}}, "loss must be from 0 to 1"),
        ("room", {"seed": 1.5}, "whole number"),
        ("room", {"nodes": 0}, "nodes must be from 1"),
        ("room", {"nodes": 10_000}, "links: nearest"),
        ("room", {"beacons": {"r1": [0, 0]}}, "two radios named 'r1'"),
        ("room", {"beacons": {"E": [0, 0, 1]}}, "every beacon has a z"),
        ("room", {"walls": [[0, 0, 1]]}, "4 numbers"),
        ("room", {"groups": {"r": {"motion": "route"}}}, "at least two points"),
    ],
)
def test_a_bad_scenario_is_refused(name, changes, message):
    with pytest.raises(InputError, match=message):
        simulate(name, **changes)
