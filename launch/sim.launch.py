"""The simulator, the tracker and RViz: ros2 launch mdskf_ros sim.launch.py"""

from launch import Action, LaunchDescription
from mdskf_ros.ros.launching import Launch, describe, flag
from mdskf_ros.ros.playback import open_playback
from mdskf_ros.sim import scenario_names

ARGUMENTS = {
    "scenario": ("room", f"A scenario ({', '.join(scenario_names())}), a scenario file, or a recording's folder."),
    "nodes": ("", "How many nodes to track. By default the scenario's number."),
    "seed": ("", "The random seed. By default the scenario's."),
    "speed": ("1", "Simulated seconds for each real one."),
    "duration": ("", "Stop after this many simulated seconds. By default a scenario runs for ever."),
    "tf_per_robot": ("false", "Give each robot its own TF topic, in place of prefixed frames on /tf."),
    "rviz": ("true", "Whether to start RViz."),
}


def actions(launch: Launch) -> list[Action]:
    choice = launch.given("scenario") | launch.given("nodes", "seed", kind=int)
    playback = open_playback(**choice)
    tracker = playback.tracker_files(launch.folder, launch.is_on("tf_per_robot"))
    if launch.setting("method") == "grid" and playback.node_ids and not launch.setting("density_node"):
        tracker["density_node"] = playback.node_ids[0]
    simulator = choice | {"frame_id": launch.frame_id} | launch.given("speed", "duration", kind=float)
    simulator |= launch.given("tf_per_robot", kind=flag)
    window = launch.rviz(playback.landmarks, show_tf=bool(playback.robot_ids))
    return [launch.tracker(tracker), launch.node("range_simulator", simulator, ends_launch=not window), *window]


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, ARGUMENTS, actions)
