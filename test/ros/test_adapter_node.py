"""range_adapter as a real process."""

import time

import numpy as np
import pytest
from driver_messages import Types
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Range
from serial_tag import LINKS, SerialTag
from std_msgs.msg import Float32MultiArray

from mdskf_ros.msg import RangeList, Track, TrackArray
from mdskf_ros.offline.truth import read_truth
from mdskf_ros.ros.conversions import to_header, to_seconds


def links(message):
    ids = message.node_ids
    return {(ids[a], ids[b]): d for a, b, d in zip(message.sources, message.targets, message.ranges, strict=True)}


def tiers_topic(a, b):
    return f"/uwb/tof/n_{a}/n_{b}/distance"


def test_topics_are_found_as_they_appear_and_a_range_from_both_ends_counts_once(ros):
    adapter = ros.start("range_adapter", driver="tiers")
    out = ros.listen(RangeList, "range_list")
    forth, back = (ros.publisher(Range, tiers_topic(*pair)) for pair in ((1, 2), (2, 1)))
    best_effort = ros.publisher(Range, tiers_topic(1, 3), qos_profile_sensor_data)

    def send_until_heard(publisher, message):
        return ros.wait_until(lambda: publisher.publish(message) or time.sleep(0.05) or any(map(heard(message), out)))

    def heard(sent):
        return lambda message: message.ranges[0] == sent.range

    for number, publisher in enumerate((forth, back, best_effort)):
        send_until_heard(publisher, Range(range=10.0 + number))
    assert to_seconds(out[0].header.stamp) == pytest.approx(time.time(), abs=120)

    forth.publish(Range(header=to_header(100.0), range=2.5))
    ros.wait_until(lambda: out[-1].ranges[0] == 2.5)
    back.publish(Range(header=to_header(100.001), range=2.5))
    back.publish(Range(header=to_header(100.1), range=2.5))
    send_until_heard(back, Range(range=20.0))
    stamped = [(round(to_seconds(message.header.stamp), 3), links(message)) for message in out if 2.5 in message.ranges]
    assert stamped == [(100.0, {("n1", "n2"): 2.5}), (100.1, {("n2", "n1"): 2.5})]
    assert adapter.stop() == 0
    assert "Traceback" not in adapter.output


def test_a_mapping_file_and_a_message_that_does_not_fit_it(ros, tmp_path):
    mapping = tmp_path / "radio.yaml"
    mapping.write_text(
        "type: std_msgs/Float32MultiArray\ntopic: radio\nsource: robot\ntarget: 0E15\n"
        "range: data[0]\nscale: 0.01\nrss: data[1]\n"
    )
    adapter = ros.start("range_adapter", driver=mapping)
    out, radio = ros.listen(RangeList, "range_list"), ros.publisher(Float32MultiArray, "radio")
    ros.wait_until(lambda: radio.publish(Float32MultiArray(data=[1.0])) or "has only 1 entries" in adapter.output)
    ros.wait_until(lambda: radio.publish(Float32MultiArray(data=[250.0, -80.0])) or out)
    assert (links(out[0]), list(out[0].rss)) == ({("robot", "0E15"): 2.5}, [-80.0])


def test_an_adapter_keeps_to_its_namespace(ros):
    radios = {site: ros.publisher(Range, f"/{site}{tiers_topic(1, 2)}", wait=False) for site in ("a", "ab")}
    ros.start("range_adapter", "-r", "__ns:=/a", driver="tiers")
    ros.start("range_adapter", "-r", "__ns:=/b", driver="tiers", driver_namespace="/ab")
    stranger = ros.start("range_adapter", "-r", "__ns:=/c", driver="tiers")
    outs = [ros.listen(RangeList, f"/{site}/range_list") for site in "ab"]

    def send():
        radios["a"].publish(Range(range=1.0))
        radios["ab"].publish(Range(range=2.0))
        time.sleep(0.05)

    ros.wait_until(lambda: send() or (all(outs) and "is outside /c: set driver_namespace" in stranger.output))
    assert [{message.ranges[0] for message in out} for out in outs] == [{1.0}, {2.0}]


@pytest.mark.parametrize(("driver", "words"), [("", "set the parameter driver"), ("teirs", "did you mean 'tiers'")])
def test_a_bad_driver_is_one_line(ros, driver, words):
    adapter = ros.start("range_adapter", driver=driver)
    assert adapter.wait() == 2
    assert words in adapter.output
    assert len(adapter.output.splitlines()) == 1


def test_a_dwm1001_is_read_through_a_disconnect(ros, tmp_path):
    pytest.importorskip("serial")
    adapter = ros.start("range_adapter", driver="dwm1001_serial", port=tmp_path / "tty")
    out = ros.listen(RangeList, "range_list")
    for plugged in (1, 2):
        ros.wait_until(lambda n=plugged: adapter.output.count("will keep trying") >= n, "a word of the missing port")
        since = time.time()
        with SerialTag(tmp_path / "tty"):
            ros.wait_until(lambda t=since: out and to_seconds(out[-1].header.stamp) > t, "ranges")
            assert links(out[-1]) == {("00A7", anchor): distance for anchor, distance in LINKS.items()}
            if plugged == 2:
                assert adapter.stop() == 0
    assert "Traceback" not in adapter.output


def test_the_tiers_bag_is_tracked_live(ros, shared):
    """The bag's messages at their own pace, with their stamps of long ago."""
    reader, site = pytest.importorskip("rosbags.highlevel").AnyReader, shared / "recordings/tiers-swarm-static"
    # Range has gained a field since the bag was made, so its bytes cannot be sent as they are.
    with reader([shared / "devices/ros2-bag-tiers/test1"], default_typestore=Types({}).store) as bag:
        connections, records = [one for one in bag.connections if one.msgtype == "sensor_msgs/msg/Range"], []
        for connection, nanoseconds, data in bag.messages(connections):
            old = bag.deserialize(data, connection.msgtype)
            message = Range(header=to_header(to_seconds(old.header.stamp)), range=old.range)
            records.append((connection.topic, nanoseconds / 1e9, message))
    ros.start("range_adapter", driver="tiers")
    ros.start("tracker_node", beacons_file=site / "beacons.csv")
    publishers = {one.topic: ros.publisher(Range, one.topic, wait=False) for one in connections}
    ranges, tracks = ros.listen(RangeList, "range_list"), ros.listen(TrackArray, "tracks")
    ros.wait_until(lambda: all(publisher.get_subscription_count() for publisher in publishers.values()))
    ros.wait_until(lambda: ros.node.count_subscribers("range_list") == 2)

    start = time.time()
    for topic, seconds, message in records:
        time.sleep(max(start + seconds - records[0][1] - time.time(), 0))
        publishers[topic].publish(message)
    played = [message for message in tracks if to_seconds(message.header.stamp) > start + 3.4]
    ros.wait_until(lambda: len(ranges) >= 0.49 * len(records), "every range")

    truth = read_truth(site / "truth.csv")
    nodes = [track for message in played for track in message.tracks if track.id in truth.ids]
    errors = [np.hypot(*truth.path(node.id)[1][0] - (node.position.x, node.position.y)) for node in nodes]
    print(f"{len(ranges)} ranges from {len(records)} messages; mean error {np.mean(errors):.3f} m")
    assert len(ranges) <= 0.501 * len(records)
    assert {node.id for node in nodes if node.status == Track.TRACKED} == set(truth.ids)
    assert np.mean(errors) < 0.3
