"""Fuses a robot's odometry with its tracked position, which gives it a heading and carries it through outages."""

from mdskf_ros.core.odometry.fusion import OdometryFusion, RobotPose
from mdskf_ros.core.odometry.path import Odometry

__all__ = ["Odometry", "OdometryFusion", "RobotPose"]
