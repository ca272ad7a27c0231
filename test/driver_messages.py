"""Each driver's message types as its source defines them, and bags made of such messages."""

import numpy as np
import pytest

_LINKTRACK_START = "uint8 role\nuint8 id\nuint32 local_time\nuint32 system_time\nfloat32 voltage\n"
_LINKTRACK_MOTION = "float32[3] pos_3d\nfloat32[3] eop_3d\nfloat32[3] vel_3d\n"
_LINKTRACK_IMU = "float32[3] angle_3d\nfloat32[4] quaternion\nfloat32[3] imu_gyro_3d\nfloat32[3] imu_acc_3d\n"
_LINKTRACK_NODE = "uint8 role\nuint8 id\nfloat32 dis\nfloat32 fp_rssi\nfloat32 rx_rssi"
_MARVELMIND = "uint8 address_hedge\nuint8 address_beacon\nfloat64 distance_m"

DEFINITIONS = {
    "nlink_parser/LinktrackNode2": _LINKTRACK_NODE,
    "nlink_parser/LinktrackNode5": _LINKTRACK_NODE.replace("uint8 id", "uint32 id"),
    "nlink_parser/LinktrackNodeframe2": f"{_LINKTRACK_START}{_LINKTRACK_MOTION}{_LINKTRACK_IMU}LinktrackNode2[] nodes",
    "nlink_parser/LinktrackNodeframe3": _LINKTRACK_START + "LinktrackNode2[] nodes",
    "nlink_parser/LinktrackNodeframe5": _LINKTRACK_START.replace("uint8 id", "uint32 id") + "LinktrackNode5[] nodes",
    "nlink_parser/LinktrackNode4Anchor": "uint8 id\nfloat32 dis",
    "nlink_parser/LinktrackNode4Tag": "uint8 id\nfloat32 voltage\nLinktrackNode4Anchor[] anchors",
    "nlink_parser/LinktrackNodeframe4": _LINKTRACK_START + "LinktrackNode4Tag[] tags",
    "nlink_parser/LinktrackTagframe0": f"{_LINKTRACK_START}{_LINKTRACK_MOTION}float32[8] dis_arr\n{_LINKTRACK_IMU}",
    "nlink_parser/LinktrackTag": "uint8 role\nuint8 id\nfloat32[3] pos_3d\nfloat32[8] dis_arr",
    "nlink_parser/LinktrackAnchorframe0": _LINKTRACK_START + "LinktrackTag[] nodes",
    "gtec_msgs/Ranging": "int16 anchor_id\nint16 tag_id\nint32 range\nint32 seq\nfloat64 rss\nfloat64 error_estimation",
    "uwb_msgs/RangeStamped": "std_msgs/Header header\nfloat32 range\nuint64 from_id\nuint64 to_id\nfloat32 covariance\n"
    + "".join(f"uint64 tx{k}\nuint64 rx{k}\n" for k in (1, 2, 3))
    + "float32 fpp1\nfloat32 fpp2\nfloat32 skew1\nfloat32 skew2",
    "dwm1001_ros_interfaces/Anchor": "string id\ngeometry_msgs/Point location\nfloat64 dist",
    "dwm1001_ros_interfaces/UWBMeas": "Anchor[] measurements",
    "marvelmind_ros2_msgs/BeaconDistance": _MARVELMIND,
    "marvelmind_nav/beacon_distance": _MARVELMIND,
    "bitcraze_lps_estimator/RangeArray": "float32[] ranges\nbool[] valid\nbool[] los",
    "mrpt_msgs/SingleRangeBeaconObservation": "float64 range\nint32 id",
    "mrpt_msgs/ObservationRangeBeacon": "std_msgs/Header header\ngeometry_msgs/Pose sensor_pose_on_robot\n"
    "float64 min_sensor_distance\nfloat64 max_sensor_distance\nfloat64 sensor_std_range\n"
    "SingleRangeBeaconObservation[] sensed_data",
}


class Types:
    """rosbags' standard types of ROS 1 or 2, with more from the text of their .msg files."""

    def __init__(self, definitions=DEFINITIONS, ros=2):
        typesys = pytest.importorskip("rosbags.typesys")
        self.ros = ros
        self.store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE if ros == 2 else typesys.Stores.ROS1_NOETIC)
        for name, text in definitions.items():
            self.store.register(typesys.get_types_from_msg(text, name.replace("/", "/msg/")))

    def make(self, name, **values):
        """A message with these values, given as dicts and lists, and zeros in its other fields."""
        name = name if "/msg/" in name else name.replace("/", "/msg/")
        fields = dict(self.store.fielddefs[name][1])
        assert values.keys() <= fields.keys()
        return self.store.types[name](**{key: self._value(*kind, values.get(key)) for key, kind in fields.items()})

    def _value(self, node, detail, value):
        if node.name == "NAME":
            return self.make(detail, **(value or {}))
        if node.name == "BASE":
            return value or ("" if detail[0] == "string" else 0)
        (inner, inner_detail), size = detail
        entries = [self._value(inner, inner_detail, entry) for entry in value or [None] * size]
        return entries if inner.name == "NAME" or inner_detail[0] == "string" else np.array(entries, inner_detail[0])

    def write_bag(self, path, records, storage="SQLITE3"):
        """A bag of (topic, seconds, message) records. ROS 1 wants a path that ends in .bag."""
        from rosbags import rosbag1, rosbag2

        if self.ros == 1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self.store.serialize_cdr
        connections = {}
        with writer:
            for topic, seconds, message in records:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=self.store)
                writer.write(connections[topic], round(seconds * 1e9), serialize(message, message.__msgtype__))
        return path


def header(seconds, frame_id=""):
    return {"stamp": {"sec": int(seconds), "nanosec": round(seconds % 1 * 1e9)}, "frame_id": frame_id}


def forget_definitions(bag):
    """Make a SQLite bag as Humble records it, with no word of what its types hold."""
    import re
    import sqlite3
    from contextlib import closing

    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute("DROP TABLE message_definitions")
        database.execute("UPDATE schema SET schema_version = 3")
    metadata = bag / "metadata.yaml"
    metadata.write_text(re.sub(r"RIHS01_\w+", "''", metadata.read_text()))
    return bag
