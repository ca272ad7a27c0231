"""Learns a site's error model from ranges with known positions."""

from mdskf_ros.offline.calibration.learn import Learned, learn
from mdskf_ros.offline.calibration.samples import Samples, gather

__all__ = ["Learned", "Samples", "gather", "learn"]
