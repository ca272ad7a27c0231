"""Described and validated ROS parameters."""

from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node

from mdskf_ros.core.config import AUTO, Setting
from mdskf_ros.core.errors import InputError, unknown_name
from mdskf_ros.ros.node_settings import allowed_values

_MISSPELLING = 0.7


def declare(
    node: Node,
    name: str,
    default: Any,
    description: str,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    choices: tuple[Any, ...] = (),
) -> Any:
    """Declare a read-only parameter of its default's type (bool, int, float, str or list of str). Returns its value."""
    return declare_setting(node, Setting(name, default, type(default), description, unit, limits, choices, live=False))


def declare_setting(node: Node, setting: Setting, changeable: bool = False) -> Any:
    """Declare a parameter and return its value, or raise an InputError that says what is allowed."""
    given = overrides(node).get(setting.name)
    value = setting.default if given is None else parse(setting, given)
    descriptor = ParameterDescriptor(
        description=setting.description + (f" [{setting.unit}]" if setting.unit else ""),
        additional_constraints=allowed_values(setting),
        read_only=not changeable,
        # Lets a number be typed as 1, 1.0 or auto.
        dynamic_typing=changeable,
    )
    if setting.kind is float and setting.limits:
        low, high = map(float, setting.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    # An empty list has no element type, and a parameter file cannot hold one.
    shown = AUTO if value is None else [""] if value == [] else value
    node.declare_parameter(setting.name, shown, descriptor, ignore_override=True)
    return value


def parse(setting: Setting, value: Any) -> Any:
    """A parameter's value in its setting's type."""
    if setting.kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{setting.name} must be true or false, not {value!r}")
        return value
    if setting.kind is list:
        items = [value] if isinstance(value, str | int | float) else list(value)
        return [_text(setting.name, item) for item in items if item != ""]
    if setting.kind is str and not setting.choices:
        return _text(setting.name, value)
    if setting.kind is int and isinstance(value, float) and not value.is_integer():
        raise InputError(f"{setting.name} must be a whole number, not {value}")
    return setting.parse(value)


def overrides(node: Node) -> dict[str, Any]:
    """What the command line and parameter files give this node."""
    # rclpy has no public way to read these before declaring them.
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def overrides_qos(node: Node, topic: str) -> bool:
    """A QoS parameter can never be undeclared, so topics that come and go declare theirs only if this is true."""
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}."
    return any(name.startswith(prefix) for name in overrides(node))


def check_spelling(node: Node) -> list[str]:
    """Refuse a misspelled parameter. Returns those unlike any of ours, which a shared file may hold for others."""
    known = [name for name in node.get_parameters_by_prefix("") if "." not in name]
    unused = [name for name in overrides(node) if not node.has_parameter(name)]
    for name in unused:
        if get_close_matches(name.lower(), known, cutoff=_MISSPELLING):
            raise unknown_name("parameter", name, known)
    return unused


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, but was read as {value!r}: put it in quotes")
    return value
