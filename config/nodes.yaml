# An example nodes file, for the 3D beacons of beacons.csv. Every key is optional; docs/ros.md and docs/robot.md
# describe those for ROS.

# Every node. {id} stands for its id.
"*":
  min_height: 0.0
  max_height: 2.5
  pose_topic: "{id}/pose"
  frame: "{id}/antenna"

# A tag on a cart.
"0E15":
  height: 0.9
  pose_topic: cart/pose
  frame: cart

# A robot with wheel odometry.
robot1:
  height: 0.4
  odometry_topic: odom
  antenna_offset: [0.3, 0.0, 0.4]
  # True only in place of AMCL or SLAM: two publishers of this transform make the robot jump.
  publish_map_to_odom: false
