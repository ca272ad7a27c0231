"""Each preset, on a bag of its driver's own message type."""

from pathlib import Path

import numpy as np
import pytest
from driver_messages import DEFINITIONS, Types, forget_definitions, header

from mdskf_ros.drivers.mapping import presets
from mdskf_ros.offline.bags import read_bag

ARRIVAL, STAMP = 1700000000.5, 1700000000.25
PEERS = [
    {"role": 1, "id": 0, "dis": 3.5, "fp_rssi": -88.5, "rx_rssi": -79.0},
    {"role": 2, "id": 0, "dis": 6.25, "fp_rssi": -90.0, "rx_rssi": -80.5},
]
NODE_FRAME = (
    {"role": 2, "id": 3, "nodes": PEERS},
    {("T3", "A0"): 3.5, ("T3", "T0"): 6.25},
    {"rss": [-79, -80.5], "first_path": [-88.5, -90]},
)
ANCHORS = {"measurements": [{"id": "0E15", "dist": 1.61}, {"id": "0123", "dist": 2.15}]}
TO_ANCHORS = {("5772", "0E15"): 1.61, ("5772", "0123"): 2.15}

# The preset, topic and type; the message; its links; and the optional columns, with the time if it is stamped.
CASES = [
    ("nooploop", "/nlink_linktrack_nodeframe2", "nlink_parser/LinktrackNodeframe2", *NODE_FRAME),
    ("nooploop", "/nlink_linktrack_nodeframe3", "nlink_parser/LinktrackNodeframe3", *NODE_FRAME),
    ("nooploop", "/nlink_linktrack_nodeframe5", "nlink_parser/LinktrackNodeframe5", *NODE_FRAME),
    (
        *("nooploop", "/nlink_linktrack_nodeframe4", "nlink_parser/LinktrackNodeframe4"),
        {"tags": [{"id": 1, "anchors": [{"id": 9, "dis": 2.5}]}, {"id": 2, "anchors": [{"id": 4, "dis": 7.5}]}]},
        {("T1", "A9"): 2.5, ("T2", "A4"): 7.5},
        {},
    ),
    (
        *("nooploop", "/nlink_linktrack_tagframe0", "nlink_parser/LinktrackTagframe0"),
        {"role": 2, "id": 1, "dis_arr": [3.125, 0, 6.5, 0, 0, 0, 0, 0]},
        {("T1", "A0"): 3.125, ("T1", "A2"): 6.5},
        {},
    ),
    (
        *("nooploop", "/nlink_linktrack_anchorframe0", "nlink_parser/LinktrackAnchorframe0"),
        {"nodes": [{"id": 0, "dis_arr": [3.5, 4.5] + [0] * 6}, {"id": 2, "dis_arr": [0] * 7 + [5.25]}]},
        {("T0", "A0"): 3.5, ("T0", "A1"): 4.5, ("T2", "A7"): 5.25},
        {},
    ),
    (
        *("gtec", "/gtec/toa/ranging", "gtec_msgs/Ranging"),
        {"anchor_id": 0, "tag_id": 0, "range": 4321, "rss": -81.0, "error_estimation": 0.004},
        {("T0", "A0"): 4.321},
        {"rss": [-81]},
    ),
    (
        *("uwb_msgs", "/ifo001/uwb/range", "uwb_msgs/RangeStamped"),
        {"header": header(STAMP), "from_id": 10, "to_id": 4, "range": 2.75, "fpp1": -83.5},
        {("10", "4"): 2.75},
        {"first_path": [-83.5], "times": [STAMP]},
    ),
    ("dwm1001_ros", "/uwb/twr/ID_5772/distances", "dwm1001_ros_interfaces/UWBMeas", ANCHORS, TO_ANCHORS, {}),
    ("dwm1001_ros", "/uwb/5772/distances", "dwm1001_ros_interfaces/UWBMeas", ANCHORS, TO_ANCHORS, {}),
    (
        *("tiers", "/uwb/tof/n_1/n_12/distance", "sensor_msgs/Range"),
        {"header": header(STAMP), "range": 5.5},
        {("n1", "n12"): 5.5},
        {"times": [STAMP]},
    ),
    (
        *("tiers", "/dwm1001/tag/drone/to/anchor/AN2/distance", "std_msgs/Float64"),
        *({"data": 3.25}, {("drone", "AN2"): 3.25}, {}),
    ),
    (
        *("marvelmind", "/beacon_raw_distance", "marvelmind_ros2_msgs/BeaconDistance"),
        *({"address_hedge": 12, "address_beacon": 3, "distance_m": 4.125}, {("12", "3"): 4.125}, {}),
    ),
    (
        *("marvelmind", "/beacon_raw_distance", "marvelmind_nav/beacon_distance"),
        *({"address_hedge": 12, "address_beacon": 3, "distance_m": 4.125}, {("12", "3"): 4.125}, {}),
    ),
    (
        *("bitcraze", "/ranging", "bitcraze_lps_estimator/RangeArray"),
        *({"ranges": [1.5], "valid": [True]}, {("crazyflie", "0"): 1.5}, {}),
    ),
    (
        *("bitcraze", "/cf2/ranging", "bitcraze_lps_estimator/RangeArray"),
        {"ranges": [1.5, 2.5, 3.5], "valid": [True, False, True]},
        {("cf2", "0"): 1.5, ("cf2", "2"): 3.5},
        {},
    ),
    (
        *("mrpt", "/beacon", "mrpt_msgs/ObservationRangeBeacon"),
        {
            "header": header(STAMP, "sonar"),
            "sensor_std_range": 0.1,
            "sensed_data": [{"id": 7, "range": 8.5}, {"id": -1, "range": 2.0}],
        },
        {("sonar", "7"): 8.5},
        {"variances": [0.01], "times": [STAMP]},
    ),
]


def links_of(table):
    return {
        (table.ids[a], table.ids[b]): d for a, b, d in zip(table.sources, table.targets, table.distances, strict=True)
    }


def test_every_preset_has_a_case():
    assert sorted({case[0] for case in CASES}) == presets()


@pytest.mark.parametrize("ros", [1, 2])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case[2])
def test_a_preset_reads_its_drivers_message(tmp_path, case, ros):
    preset, topic, kind, values, links, columns = case
    package = kind.split("/")[0]
    types = Types({name: text for name, text in DEFINITIONS.items() if name.startswith(package)}, ros)
    bag = types.write_bag(tmp_path / ("a.bag" if ros == 1 else "a"), [(topic, ARRIVAL, types.make(kind, **values))])
    table = read_bag(bag, preset)
    assert links_of(table) == pytest.approx(links)
    for name in ("variances", "rss", "first_path"):
        assert getattr(table, name) is None if name not in columns else np.allclose(getattr(table, name), columns[name])
    assert table.stamps.tolist() == columns.get("times", [ARRIVAL])


@pytest.mark.parametrize("preset", ["dwm1001_ros", "gtec", "marvelmind", "mrpt", "tiers", "uwb_msgs"])
def test_a_preset_reads_a_bag_without_definitions(tmp_path, preset):
    _, topic, kind, values, links, _ = next(case for case in CASES if case[0] == preset)
    types = Types()
    bag = forget_definitions(types.write_bag(tmp_path / "a", [(topic, ARRIVAL, types.make(kind, **values))]))
    assert links_of(read_bag(bag, preset)) == pytest.approx(links)


def test_gtec_reads_the_field_names_of_ros_1(tmp_path):
    text = "int16 anchorId\nint16 tagId\nint32 range\nint32 seq\nfloat64 rss\nfloat64 errorEstimation"
    types = Types({"gtec_msgs/Ranging": text}, ros=1)
    message = types.make("gtec_msgs/Ranging", anchorId=5, tagId=2, range=1500)
    table = read_bag(types.write_bag(tmp_path / "a.bag", [("/gtec/toa/ranging", 1.0, message)]), "gtec")
    assert links_of(table) == {("T2", "A5"): 1.5}
    assert table.rss is None


def test_the_mapping_in_the_docs(tmp_path):
    page = (Path(__file__).resolve().parents[2] / "docs/radios.md").read_text(encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(page.split("```yaml\n")[1].split("```")[0])
    reply = "uint16 anchor\nuint32 distance\nbool ok\nfloat32 power"
    types = Types({"my_msgs/Reply": reply, "my_msgs/Scan": "std_msgs/Header header\nReply[] replies"})
    replies = [{"anchor": 0xE15, "distance": 2500, "ok": True, "power": -80}, {"anchor": 1, "distance": 9}]
    bag = types.write_bag(tmp_path / "a", [("/r1/scan", ARRIVAL, types.make("my_msgs/Scan", replies=replies))])
    assert links_of(read_bag(bag, str(tmp_path / "mine.yaml"))) == {("r1", "A0E15"): 2.5}
