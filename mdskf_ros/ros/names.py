"""Topic and frame names for nodes, kept apart. Imports no ROS."""

import re
from dataclasses import replace

from mdskf_ros.core import InputError
from mdskf_ros.offline.nodes_file import NodeWiring

PLACEHOLDER = "{id}"
_PLAIN = re.compile(r"(?!id_)[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")


def name_for(node: str) -> str:
    """An id as a part of a ROS name. No two ids give the same one: `0E15` becomes `id_0E15`, `a-b` `id_a_2db`."""
    if _PLAIN.fullmatch(node):
        return node
    return "id_" + re.sub(rb"[^A-Za-z0-9]", lambda match: b"_%02x" % match[0][0], node.encode()).decode()


def filled_in(wiring: NodeWiring, node: str) -> NodeWiring:
    """A node's wiring with a robot's default topics, and its name in place of {id}."""
    if wiring.odometry_topic and wiring.pose_topic is None:
        wiring = replace(wiring, pose_topic=f"{PLACEHOLDER}/pose")
    if wiring.odometry_topic and wiring.initial_pose_topic is None:
        wiring = replace(wiring, initial_pose_topic=f"{PLACEHOLDER}/initialpose")
    texts = {key: value for key, value in vars(wiring).items() if isinstance(value, str)}
    return replace(wiring, **{key: text.replace(PLACEHOLDER, name_for(node)) for key, text in texts.items()})  # type: ignore[arg-type]


class Claims:
    """Which node has which topic or frame."""

    def __init__(self) -> None:
        self._owners: dict[str, tuple[str, str]] = {}

    def claim(self, thing: str, node: str, key: str) -> None:
        """Raise if `thing`, such as "topic /a/pose", already has another use than as `key` of `node`."""
        owner, use = self._owners.setdefault(thing, (node, key))
        if (owner, use) != (node, key):
            raise InputError(f"{thing} cannot be the {key} of '{node}': it is the {use} of '{owner}'")

    def release(self, node: str) -> None:
        self._owners = {thing: use for thing, use in self._owners.items() if use[0] != node}
