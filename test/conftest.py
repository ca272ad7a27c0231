import os
from pathlib import Path

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def shared():
    """The folder that holds `recordings/` and `devices/`, which are other people's data and not in the project."""
    folder = Path(os.environ.get("MDSKF_DATA", Path(__file__).resolve().parents[2] / "shared"))
    if not (folder / "recordings").is_dir():
        pytest.skip("real recordings not found: set MDSKF_DATA to the folder that holds recordings/")
    return folder
