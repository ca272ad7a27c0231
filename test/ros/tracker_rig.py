"""A tracker_node process on a small site, and exact ranges to feed it."""

import itertools
import time

import numpy as np
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from mdskf_ros.core import Ranges
from mdskf_ros.msg import RangeList, Track, TrackArray
from mdskf_ros.ros.conversions import to_range_list

BEACONS = {"A": (0.0, 0.0), "B": (12.0, 0.0), "C": (11.0, 9.0), "D": (0.0, 8.0)}
NODES = {"0E15": (3.0, 2.0), "tag": (8.0, 5.0)}


def write_site(folder, nodes=None):
    """The file parameters of a tracker among BEACONS."""
    files = {"beacons_file": folder / "beacons.csv"}
    files["beacons_file"].write_text("id,x,y\n" + "".join(f"{name},{x},{y}\n" for name, (x, y) in BEACONS.items()))
    if nodes:
        files["nodes_file"] = folder / "nodes.yaml"
        files["nodes_file"].write_text(yaml.safe_dump(nodes))
    return files


def ranges_to(nodes, stamp, scale=1.0):
    points = np.array([*nodes.values(), *BEACONS.values()])
    sources, targets = np.transpose(list(itertools.product(range(len(nodes)), range(len(nodes), len(points)))))
    distances = np.linalg.norm(points[sources] - points[targets], axis=1)
    return Ranges(stamp, [*nodes, *BEACONS], sources, targets, scale * distances)


def place(point):
    return point.x, point.y


class Rig:
    def __init__(self, ros, folder, *arguments, nodes=None, namespace="", qos=1000, **parameters):
        self.ros, self.name = ros, f"{namespace}/tracker_node"
        self._start = "tracker_node", "-r", f"__ns:={namespace or '/'}", *arguments
        self._parameters = write_site(folder, nodes) | parameters
        self.start()
        self.tracks = ros.listen(TrackArray, f"{namespace}/tracks")
        self.diagnostics = ros.listen(DiagnosticArray, "/diagnostics")
        self.publisher = ros.publisher(RangeList, f"{namespace}/range_list", qos)

    def start(self):
        self.process = self.ros.start(*self._start, **self._parameters)

    def send(self, nodes=NODES, stamp=None, scale=1.0):
        self.publisher.publish(to_range_list(ranges_to(nodes, time.time() if stamp is None else stamp, scale)))

    def feed_until(self, condition, what, send=None):
        """Send ranges at 20 Hz until `condition()` is true, and return it."""

        def step():
            (send or self.send)()
            time.sleep(0.04)
            return condition()

        return self.ros.wait_until(step, what)

    def track(self, nodes=NODES, send=None):
        """Feed ranges until a new output has these nodes in the right places."""
        self.tracks.clear()
        self.feed_until(lambda: self.shows(nodes), f"{list(nodes)} to be tracked", send or (lambda: self.send(nodes)))

    def shows(self, nodes):
        tracks = {track.id: track for track in self.tracks[-1].tracks} if self.tracks else {}
        return all(
            name in tracks
            and tracks[name].status == Track.TRACKED
            and np.allclose(place(tracks[name].position), point, rtol=0, atol=0.1)
            for name, point in nodes.items()
        )

    def statuses(self):
        return [track.status for track in self.tracks[-1].tracks] if self.tracks else None

    def diagnosis(self, part):
        """The newest diagnostic status of that name: its message, and its values by key."""
        for message in self.diagnostics[::-1]:
            for status in message.status:
                if status.name == f"{self.name[1:]}: {part}":
                    return status.message, {value.key: value.value for value in status.values}
        return "", {}

    def await_diagnosis(self, part, words, send=lambda: None):
        self.feed_until(lambda: words in self.diagnosis(part)[0], f"diagnostics to say '{words}'", send)

    def set(self, name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return self.ros.call(SetParameters, f"{self.name}/set_parameters", request).results[0]
