"""The launch files, under the real ros2 launch."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Range
from visualization_msgs.msg import MarkerArray

from mdskf_ros.msg import Track, TrackArray
from mdskf_ros.ros.conversions import from_track_array, xyz

pytest.importorskip("launch_ros", reason="launch_ros has no wheel: source a ROS 2 install")


def launch(ros, file, **arguments):
    words = (f"{name}:={value}" for name, value in {"rviz": "false", **arguments}.items())
    return ros.run("ros2", "launch", "mdskf_ros", file, *words)


def test_the_simulation_is_tracked_and_stops_on_ctrl_c(ros):
    process = launch(ros, "sim.launch.py", nodes=3, seed=5)
    tracks, truth = ros.listen(TrackArray, "tracks"), ros.listen(TrackArray, "truth")
    ros.wait_until(lambda: len(tracks) > 30, "three seconds of positions")
    estimate = tracks[-1]
    same_time = ros.wait_until(lambda: [item for item in truth if item.header == estimate.header], "their truth")
    estimate, actual = from_track_array(estimate), from_track_array(same_time[0])
    assert estimate.ids == actual.ids == ("r1", "r2", "r3")
    assert np.linalg.norm(estimate.positions - actual.positions, axis=1).max() < 0.5
    assert process.stop() == 0
    assert "Traceback" not in process.output and "has died" not in process.output


def test_a_duration_ends_the_launch(ros):
    process = launch(ros, "sim.launch.py", scenario="paper", method="gram_kf", duration=1)
    assert process.wait() == 0
    assert "with gram_kf" in process.output


def test_a_namespace_holds_the_robots_and_the_grid_shows_a_density(ros, tmp_path):
    (tmp_path / "tracker.yaml").write_text("/**:\n  ros__parameters:\n    frame_id: hall\n    method: grid\n")
    launch(ros, "sim.launch.py", scenario="robot", namespace="east", params_file=tmp_path / "tracker.yaml")
    truth = ros.listen(TrackArray, "/east/truth")
    odometry, markers = ros.listen(Odometry, "/east/robot1/odom"), ros.listen(MarkerArray, "/east/markers")
    ros.wait_until(lambda: odometry and markers and any(m.ns == "density" for m in markers[-1].markers), "a heat map")
    assert {marker.header.frame_id for marker in markers[-1].markers} == {"hall"}
    assert ros.wait_until(lambda: truth, "the truth")[0].header.frame_id == "hall"


def test_a_driver_is_tracked_on_the_users_files(ros, tmp_path):
    beacons = {"n1": (0, 0), "n2": (8, 0), "n3": (0, 6)}
    (tmp_path / "my site.csv").write_text("id,x,y\n" + "".join(f"{n},{x},{y}\n" for n, (x, y) in beacons.items()))
    (tmp_path / "tracker.yaml").write_text("/**:\n  ros__parameters:\n    frame_id: hall\n    method: ekf\n")
    files = {"beacons_file": tmp_path / "my site.csv", "params_file": tmp_path / "tracker.yaml"}
    process = launch(ros, "tracker.launch.py", driver="tiers", method="mds", **files)
    tracks = ros.listen(TrackArray, "tracks")
    for name in beacons:
        publisher = ros.publisher(Range, f"/uwb/tof/n_{name[1]}/n_7/distance")
        ros.node.create_timer(0.1, lambda publisher=publisher: publisher.publish(Range(range=5.0, max_range=99.0)))
    ros.wait_until(lambda: tracks and any(track.status == Track.TRACKED for track in tracks[-1].tracks), "a position")
    assert xyz(tracks[-1].tracks[0].position) == pytest.approx((4, 3, 0), abs=0.05)
    assert tracks[-1].header.frame_id == "hall"
    assert "with mds " in process.output


@pytest.mark.parametrize(
    ("file", "arguments", "reason"),
    [
        ("sim.launch.py", {"metod": "ekf"}, "did you mean 'method'"),
        ("sim.launch.py", {"nodes": "many"}, "nodes must be a whole number"),
        ("tracker.launch.py", {"params_file": "absent.yaml"}, "there is no file absent.yaml"),
        ("tracker.launch.py", {"beacons_file": "absent.csv"}, "absent.csv"),
    ],
)
def test_a_bad_argument_fails_the_launch(ros, file, arguments, reason):
    process = launch(ros, file, **arguments)
    assert process.wait() == 1
    assert reason in process.output


def test_parameters_that_would_miss_the_tracker_fail_the_launch(ros, tmp_path):
    file = tmp_path / "zones.yaml"
    file.write_text(
        "tracker_node: {ros__parameters: {method: ekf}}\n/east/tracker_node: {ros__parameters: {method: mds}}"
    )
    process = launch(ros, "tracker.launch.py", namespace="west", params_file=file)
    assert process.wait() == 1
    assert "to /west/tracker_node" in process.output
    process = launch(ros, "sim.launch.py", namespace="east", params_file=file, duration=1)
    assert process.wait() == 0
    assert "with mds " in process.output
