"""Writes settings.md from the settings' declarations: python -m docs.settings_page"""

from collections.abc import Iterable
from pathlib import Path

from mdskf_ros.core.config import AUTO, SETTINGS, Setting
from mdskf_ros.ros.node_settings import NODE_SETTINGS, allowed_values

PAGE = Path(__file__).with_name("settings.md")
_TEXT = """\
# Settings

<!-- Written by `python -m docs.settings_page`. Edit the declarations, not this page. -->

The defaults are meant for any radio, so most sites set only `beacons_file`. A misspelled name is an error that suggests
the right one. What concerns a single node, such as its height or its topics, goes in the
[nodes file](ros.md#a-topic-and-a-frame-for-one-node).

## The tracker

Each is a parameter of `tracker_node`, a key of the file for `mdskf track --config`, and a field of `TrackerConfig`.
[config/tracker.yaml](../config/tracker.yaml) serves both programs. `auto`, which is `None` in Python, lets the tracker
find the value out. A description that starts with the names of methods holds for those alone.

{tracker}

## tracker_node only

{node}

`use_sim_time` and the QoS overrides are described in [ros.md](ros.md).
"""


def page() -> str:
    return _TEXT.format(tracker=_table(SETTINGS, "restarts the tracker"), node=_table(NODE_SETTINGS, "refused"))


def _table(settings: Iterable[Setting], not_live: str) -> str:
    rows = [["name", "default", "allowed", "unit", "a change while running", "meaning"], ["---"] * 6]
    for setting in settings:
        change = "applies" if setting.live else "refused" if setting.name == "dimensions" else not_live
        facts = [_default(setting), allowed_values(setting), setting.unit, change, setting.description]
        rows.append([f"`{setting.name}`", *facts])
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def _default(setting: Setting) -> str:
    if setting.default in ("", []):
        return "none"
    if isinstance(setting.default, bool):
        return f"`{str(setting.default).lower()}`"
    return f"`{AUTO if setting.default is None else setting.default}`"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
