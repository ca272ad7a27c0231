"""The tracker, with no ROS and no files."""

from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.estimate import Estimate, Status
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.report import Calibration, Finding, Report
from mdskf_ros.core.site import NodePrior
from mdskf_ros.core.tracker import Tracker

__all__ = [
    "Calibration",
    "Estimate",
    "Finding",
    "InputError",
    "NodePrior",
    "Ranges",
    "Report",
    "Status",
    "Tracker",
    "TrackerConfig",
]
