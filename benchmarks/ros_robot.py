"""The error of map → odom → base_link in the robot scenario, through real node processes.

tools/with_ros python -m benchmarks.ros_robot [--seeds 3] [--speed 4]
"""

import argparse
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped
from tf2_msgs.msg import TFMessage

from benchmarks.markdown import print_table, verdict
from benchmarks.ros_session import open_session
from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.msg import RangeList
from mdskf_ros.ros.conversions import to_seconds
from mdskf_ros.ros.playback import SimulatedPlayback, own_tf_topic
from mdskf_ros.sim import Simulator, load_scenario

TRAVEL = 5.0
# Real seconds. Where map to odom has a longer gap than this, the robot counts as having no pose.
LONGEST_GAP = 0.5


class RobotScore(NamedTuple):
    """Metres and degrees. The RMS errors are from 5 m of travel on, outside the outage; infinite if a pose lacks."""

    robot: str
    first_pose_after: float
    position_rms: float
    heading_rms: float
    worst_in_outage: float

    @property
    def met(self) -> bool:
        return self.position_rms <= 0.1 and self.heading_rms <= 3 and self.worst_in_outage <= 0.5


def drive(
    seed: int, tf_per_robot: bool, method: str = "mdskf", speed: float = 1.0, duration: float = 70.0
) -> list[RobotScore]:
    """The node's defaults, but for a rate limit that grows with the speed."""
    playback = SimulatedPlayback(Simulator(scenario := load_scenario("robot", seed=seed)))
    topics = {robot: own_tf_topic(robot) if tf_per_robot else "tf" for robot in playback.robot_ids}
    with open_session() as session:
        stamps = session.listen(RangeList, "range_list", lambda message: to_seconds(message.header.stamp))
        trees = {topic: session.listen(TFMessage, topic) for topic in set(topics.values())}
        truths = {robot: session.listen(PoseStamped, f"{robot}/true_pose") for robot in topics}
        files = playback.tracker_files(session.folder, tf_per_robot)
        session.start("tracker_node", method=method, max_publish_rate=50 * speed, **files)
        session.play(scenario="robot", seed=seed, speed=speed, duration=duration, tf_per_robot=tf_per_robot)
    scores = []
    for robot, topic in topics.items():
        prefix = "" if tf_per_robot else f"{robot}/"
        true = _planar([(item.header, item.pose.position, item.pose.orientation) for item in truths[robot]])
        edges = ("map", f"{prefix}odom"), (f"{prefix}odom", f"{prefix}base_link")
        odom, base = (_look_up(trees[topic], edge, true[0], speed) for edge in edges)
        # The topics end at slightly different moments.
        times = true[0] - stamps[0]
        scores.append(score_robot(robot, odom, base, true[1:], scenario.outage.covers(times), times < duration - 1))
    return scores


def score_robot(robot: str, odom: Floats, base: Floats, true: Floats, outage: Mask, wanted: Mask) -> RobotScore:
    """`odom` in the map, `base` in odom and the `true` pose are x, y and yaw (3, n)."""
    position = odom[0] + 1j * odom[1] + np.exp(1j * odom[2]) * (base[0] + 1j * base[1])
    distances = abs(position - true[0] - 1j * true[1])
    angles = np.angle(np.exp(1j * (odom[2] + base[2] - true[2])), deg=True)
    travel = np.hypot(*np.diff(true[:2], prepend=true[:2, :1])).cumsum()
    first = travel[np.isfinite(distances)].min(initial=np.inf)
    distances, angles = np.nan_to_num((distances, angles), nan=np.inf)
    ranged = wanted & (travel >= TRAVEL) & ~outage
    rms = np.sqrt(np.mean(distances[ranged] ** 2)), np.sqrt(np.mean(angles[ranged] ** 2))
    return RobotScore(robot, first, *rms, distances[outage & wanted].max())


def _look_up(messages: list[TFMessage], edge: tuple[str, str], times: Floats, speed: float) -> Floats:
    """x, y and yaw (3, n) of one edge of the tree, interpolated as tf2 does, and NaN where it could not be."""
    items = [t for message in messages for t in message.transforms if (t.header.frame_id, t.child_frame_id) == edge]
    if not items:
        return np.full((3, len(times)), np.nan)
    stamps, *columns = _planar([(item.header, item.transform.translation, item.transform.rotation) for item in items])
    gaps = np.diff(stamps, prepend=-np.inf, append=np.inf)[stamps.searchsorted(times)]
    return np.where(gaps <= LONGEST_GAP * speed, [np.interp(times, stamps, column) for column in columns], np.nan)


def _planar(poses: list[tuple[Any, Any, Any]]) -> Floats:
    """Time, x, y and unwrapped yaw (4, n)."""
    rows = [(to_seconds(header.stamp), point.x, point.y, 2 * np.arctan2(q.z, q.w)) for header, point, q in poses]
    columns = np.transpose(sorted(rows))
    columns[3] = np.unwrap(columns[3])
    return columns


def _rows(seeds: int, method: str, speed: float) -> Iterator[list[Any]]:
    for seed in range(seeds):
        own = bool(seed % 2)
        for score in drive(seed, own, method, speed):
            yield [seed, "one a robot" if own else "shared", *score, verdict(score.met)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="every second one has a TF topic for each robot")
    parser.add_argument("--method", default="mdskf")
    parser.add_argument("--speed", type=float, default=1.0, help="simulated seconds for each real one")
    options = parser.parse_args()
    header = ["seed", "TF topic", "robot", "first pose after (m)", "RMS (m)", "RMS (°)", "worst in outage (m)"]
    print_table([*header, "within 0.1 m, 3°, 0.5 m"], _rows(options.seeds, options.method, options.speed))


if __name__ == "__main__":
    main()
