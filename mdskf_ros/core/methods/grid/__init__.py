"""The NLOS paper's Bayes filter, on a grid for each node."""

from mdskf_ros.core.methods.grid.estimator import Estimator

__all__ = ["Estimator"]
