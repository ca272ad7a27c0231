# A nodes file that feeds robot_localization.yaml. docs/robot.md has the commands.
# The key is the id of the robot's radio, as the ranges spell it.
"robot1":
  pose_topic: robot1/pose
  # robot_localization takes a pose as that of base_link. With these two, the tracker finds the heading and takes the
  # antenna's offset out. Without them, mount the antenna above base_link.
  odometry_topic: odom
  antenna_offset: [0.3, 0.0, 0.4]
  # robot_localization publishes it.
  publish_map_to_odom: false
