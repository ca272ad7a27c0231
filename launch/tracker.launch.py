"""The tracker on your own radios: ros2 launch mdskf_ros tracker.launch.py beacons_file:=beacons.csv"""

from pathlib import Path

from launch import Action, LaunchDescription
from mdskf_ros.offline.beacons import read_beacons
from mdskf_ros.ros.launching import Launch, describe, flag

ARGUMENTS = {
    "beacons_file": ("", "A CSV file of id,x,y[,z], like config/beacons.csv."),
    "nodes_file": ("", "A YAML file of what is known of each node, like config/nodes.yaml."),
    "driver": ("", "Also start range_adapter with this preset, mapping file or dwm1001_serial."),
    "driver_namespace": ("", "The namespace of the driver's topics. By default the tracker's."),
    "port": ("", "The serial port for dwm1001_serial."),
    "tag_id": ("", "The tag's id for dwm1001_serial."),
    "use_sim_time": ("", "Whether to follow /clock, as from ros2 bag play --clock."),
    "rviz": ("false", "Whether to start RViz."),
}


def actions(launch: Launch) -> list[Action]:
    clock = launch.given("use_sim_time", kind=flag)
    started = [launch.tracker(launch.given("beacons_file", "nodes_file") | clock)]
    if launch.values["driver"]:
        adapter = launch.given("driver", "driver_namespace", "port", "tag_id")
        started.append(launch.node("range_adapter", adapter | clock))
    if launch.is_on("rviz"):
        beacons = launch.setting("beacons_file")
        site = list(read_beacons(Path(beacons).expanduser()).values()) if beacons else []
        started += launch.rviz(site, show_tf=bool(launch.setting("nodes_file")), **clock)
    return started


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, ARGUMENTS, actions)
