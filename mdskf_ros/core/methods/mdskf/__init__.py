"""The default method: weighted MDS stress under a Kalman prior, started and guarded by classical MDS."""

from mdskf_ros.core.methods.mdskf.estimator import Estimator

__all__ = ["Estimator"]
