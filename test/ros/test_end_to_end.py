"""range_simulator into tracker_node, measured as the benchmarks do it, but faster than real time."""

import numpy as np
import pytest
from ros.tracker_rig import Rig

from benchmarks.ros_replay import replay
from benchmarks.ros_robot import drive
from mdskf_ros.core import Tracker
from mdskf_ros.ros.conversions import from_range_list, from_track_array, to_header, to_range_list
from mdskf_ros.sim import Simulator, load_scenario


@pytest.mark.parametrize(("name", "speed", "limit"), [("autocal-lab", 2, 0.2), ("chemnitz-labyrinth", 40, 0.3)])
def test_real_radios_are_tracked_through_the_node(ros_domain, shared, name, speed, limit):
    live, offline = replay(shared / "recordings" / name, speed=speed)
    assert max(live.mean, offline.mean) < limit
    assert live.available > 0.95


@pytest.mark.parametrize("tf_per_robot", [False, True])
def test_three_robots_are_localized_from_an_unknown_start_and_through_an_outage(ros_domain, tf_per_robot):
    scores = drive(seed=int(tf_per_robot), tf_per_robot=tf_per_robot, speed=4, duration=54)
    assert [score.met for score in scores] == [True] * 3, scores


def test_the_node_agrees_with_the_library_to_a_millimetre(ros, tmp_path):
    simulator = Simulator(load_scenario("room"))
    beacons = tmp_path / "room.csv"
    beacons.write_text("id,x,y\n" + "".join(f"{name},{x},{y}\n" for name, (x, y) in simulator.beacons.items()))
    # With no /clock, stamps are taken as they are, however slowly this test runs.
    rig, tracker = Rig(ros, tmp_path, beacons_file=beacons, use_sim_time=True), Tracker(simulator.beacons)
    for frame in simulator.frames(4):
        message = to_range_list(frame.ranges)
        message.header = to_header(1.8e9 + frame.time)
        rig.tracks.clear()
        rig.publisher.publish(message)
        expected = tracker.update(from_range_list(message))
        published = from_track_array(ros.wait_until(lambda: rig.tracks, "an answer")[0])
        assert (published.time, published.ids) == (expected.time, expected.ids)
        np.testing.assert_allclose(published.positions[:, :2], expected.positions, rtol=0, atol=1e-3)
    assert np.isfinite(published.positions).all()
