import yaml

from docs.settings_page import PAGE, page
from mdskf_ros.core.config import SETTINGS
from mdskf_ros.ros.node_settings import NODE_SETTINGS
from mdskf_ros.shipped import CONFIG_FOLDER


def test_the_settings_page_is_current():
    assert PAGE.read_text("utf-8") == page(), "run: python -m docs.settings_page"


def test_the_example_parameter_file_holds_the_defaults():
    settings = {setting.name: setting for setting in (*SETTINGS, *NODE_SETTINGS)}
    values = yaml.safe_load((CONFIG_FOLDER / "tracker.yaml").read_text())["/**"]["ros__parameters"]
    assert "method" in values
    for name, value in values.items():
        assert (None if value == "auto" else value) == settings[name].default, name
