"""The ROS nodes. Nothing outside this package imports rclpy."""

import os

# Read when numpy loads. A node's matrices are small, and a BLAS thread pool would only fight the rest of the robot.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
