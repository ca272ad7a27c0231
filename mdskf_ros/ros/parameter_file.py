"""Hands parameters to a node that another program starts. Imports no ROS."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def write_parameters(path: Path, values: Mapping[str, Any]) -> str:
    """Write a parameter file for any node. JSON is YAML with all text quoted, so ROS cannot read 0E15 as a number."""
    path.write_text(json.dumps({"/**": {"ros__parameters": values}}, ensure_ascii=False, default=str), "utf-8")
    return str(path)
