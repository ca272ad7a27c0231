"""What RViz shows: the tracker's estimate, and the simulator's truth."""

from mdskf_ros.ros.markers.estimate_view import MarkerView
from mdskf_ros.ros.markers.truth_view import TruthView

__all__ = ["MarkerView", "TruthView"]
