"""The parameters of tracker_node that are not settings of the tracker itself. Imports no ROS."""

from mdskf_ros.core.config import AUTO, Setting
from mdskf_ros.core.odometry.fusion import DEFAULT_DRIFT

NODE_SETTINGS = (
    Setting(
        "beacons_file", "", str, "CSV file of id,x,y[,z]. Without one, only the network's shape is tracked.", live=False
    ),
    Setting("nodes_file", "", str, "YAML file of what is known of each node, and its topics and frames.", live=False),
    Setting("error_model_file", "", str, "An error model from mdskf calibrate.", live=False),
    Setting("frame_id", "map", str, "The frame of the beacons' coordinates, and of every output.", live=False),
    Setting(
        "pose_ids",
        [],
        list,
        "The nodes on the poses topic, in this order. By default every node with a position, sorted by id.",
    ),
    Setting("max_publish_rate", 50.0, float, "The most outputs a second, or 0 for no limit.", "Hz", (0, 1e4)),
    Setting("density_node", "", str, "grid: the node whose probability is drawn as a heat map on the markers topic."),
    Setting("transform_tolerance", 0.2, float, "How far map to odom is dated ahead of the odometry.", "s", (0, 60)),
    Setting(
        "odometry_drift",
        DEFAULT_DRIFT,
        float,
        "The relative error of the robots' odometry, in distance and in turning.",
        "",
        (0.001, 0.5),
    ),
)


def allowed_values(setting: Setting) -> str:
    """What a setting allows, in words; empty if any value of its type will do."""
    allowed = [AUTO] * (setting.default is None) + [str(choice) for choice in setting.choices]
    if setting.limits:
        allowed.append("{:g} to {:g}".format(*setting.limits))
    return ", ".join(allowed)
