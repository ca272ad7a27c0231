from pathlib import Path

import numpy as np
import pytest
import yaml

from mdskf_ros.ros.layout import aimed_layout
from mdskf_ros.ros.playback import open_playback
from mdskf_ros.sim import scenario_names

SHIPPED = Path(__file__).parents[2] / "resource/mdskf.rviz"
# The tangent of half of RViz's 45 degree vertical view, and the width over the height of the shipped window's view.
HALF_VIEW, ASPECT = np.tan(np.pi / 8), 4 / 3


def reach(layout, points):
    """How far towards the edge of the view the points come, which is at 1."""
    view = layout["Visualization Manager"]["Views"]["Current"]
    yaw, pitch = view["Yaw"], view["Pitch"]
    back = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.array([-np.sin(yaw), np.cos(yaw), 0])
    camera = np.array([view["Focal Point"][axis] for axis in "XYZ"]) + view["Distance"] * back
    rays = np.array([(*point, 0)[:3] for point in points]) - camera
    on_screen = rays @ np.column_stack((right / ASPECT, np.cross(back, right))) / (rays @ back)[:, None]
    return np.abs(on_screen).max() / HALF_VIEW


def test_the_shipped_layout_frames_the_default_scenario():
    assert 0.6 < reach(yaml.safe_load(SHIPPED.read_text()), open_playback("room").landmarks) < 0.95


@pytest.mark.parametrize("scenario", scenario_names())
def test_every_scenario_is_framed(scenario):
    points = open_playback(scenario).landmarks
    assert 0.5 < reach(aimed_layout(SHIPPED, points, "map", show_tf=False), points) < 0.95


@pytest.mark.parametrize(
    "points",
    [
        [(500_000.0, 5_000_000.0), (500_003.0, 5_000_090.0)],
        [(0.0, 0.0, 3.0), (4.0, 0.0, 3.0), (4.0, 4.0, 3.0), (0.0, 4.0, 3.0)],
        [(0.0, 0.0, 12.0), (10.0, 0.0, 0.0), (10.0, 8.0, 12.0)],
        [(1.0, 1.0)],
    ],
)
def test_a_users_site_is_framed_in_its_own_frame(points):
    layout = yaml.safe_load(yaml.safe_dump(aimed_layout(SHIPPED, points, "hall", show_tf=True)))
    assert reach(layout, points) < 0.95
    assert layout["Visualization Manager"]["Global Options"]["Fixed Frame"] == "hall"
