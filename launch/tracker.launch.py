"""The tracker on your own radios: ros2 launch mdskf_ros tracker.launch.py beacons_file:=beacons.csv"""

from launch import Action, LaunchDescription
from mdskf_ros.offline.beacons import read_beacons
from mdskf_ros.offline.config_file import read_config
from mdskf_ros.ros.launching import Launch, describe, flag

ARGUMENTS = {
    "beacons_file": ("", "A CSV file of id,x,y[,z], like config/beacons.csv."),
    "nodes_file": ("", "A YAML file of what is known of each node, like config/nodes.yaml."),
    "driver": ("", "Also start range_adapter with this preset, mapping file or dwm1001_serial."),
    "port": ("", "The serial port for dwm1001_serial."),
    "tag_id": ("", "The tag's id for dwm1001_serial."),
    "use_sim_time": ("", "Whether to follow /clock, as from ros2 bag play --clock."),
    "rviz": ("false", "Whether to start RViz."),
}


def actions(launch: Launch) -> list[Action]:
    clock = launch.given("use_sim_time", kind=flag)
    started = [launch.tracker(launch.given("beacons_file", "nodes_file") | clock)]
    if launch.values["driver"]:
        started.append(launch.node("range_adapter", launch.given("driver", "port", "tag_id") | clock))
    if launch.is_on("rviz"):
        started += launch.rviz(beacon_positions(launch), show_tf=bool(launch.values["nodes_file"]), **clock)
    return started


def beacon_positions(launch: Launch) -> list[tuple[float, ...]]:
    beacons, parameters = launch.file("beacons_file"), launch.file("params_file")
    if parameters and not beacons:
        beacons = read_config(parameters).files.get("beacons_file")
    return list(read_beacons(beacons).values()) if beacons else []


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, ARGUMENTS, actions)
