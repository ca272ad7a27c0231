"""A backlog that is too long, handed to a real node's intake in one piece."""

import time

import pytest
import rclpy
from ros.tracker_rig import BEACONS, ranges_to

from mdskf_ros.core import Tracker
from mdskf_ros.ros import intake
from mdskf_ros.ros.conversions import from_range_list, to_range_list
from mdskf_ros.ros.timeline import Timeline


@pytest.fixture
def take(ros_domain, monkeypatch):
    """Takes messages of four links at these times, with no time to spare. Returns the load and the tracker."""
    monkeypatch.setattr(intake, "_BUDGET", -1)
    monkeypatch.setattr(intake, "_MERGED_LINKS", 400)
    context = rclpy.Context()
    context.init()
    node, tracker = rclpy.create_node("intake", context=context), Tracker(BEACONS)
    subject = intake.Intake(node, tracker, Timeline(node, tracker.reset), lambda *_: None)
    start = time.time()

    def take(*times):
        messages = [to_range_list(ranges_to({"tag": (3 + at, 2)}, start + at)) for at in times]
        subject._take(from_range_list, messages)
        return subject.load, tracker

    # With no clock, stamps are taken as they are.
    node.set_parameters([rclpy.Parameter("use_sim_time", value=True)])
    yield take
    context.shutdown()


def test_a_merged_backlog_of_several_seconds_loses_no_range(take):
    load, tracker = take(*(step / 20 for step in range(80)))
    assert (load.merged, load.skipped, tracker.report().accepted) == (80, 0, 320)
    assert load.updates < 10


def test_lasting_overload_keeps_less_and_less_but_always_the_newest(take):
    kept = []
    for second in range(3):
        load, tracker = take(*(second + step / 200 for step in range(200)))
        kept.append(load.merged - sum(kept))
        assert tracker.predict(0).positions[0] == pytest.approx((second + 4, 2), abs=0.2)
    assert kept[0] == 100
    assert load.skipped == 600 - sum(kept)
    assert kept[0] > kept[1] > kept[2]
