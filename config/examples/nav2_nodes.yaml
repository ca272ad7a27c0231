# A nodes file that puts tracker_node in AMCL's place. docs/robot.md has the commands.
# The key is the id of the robot's radio, as the ranges spell it.
"robot1":
  odometry_topic: odom
  # Where the antenna is in the odometry's child frame, usually base_link or base_footprint: forward, left, up.
  antenna_offset: [0.3, 0.0, 0.4]
  publish_map_to_odom: true
  pose_topic: robot1/pose
  # With a z column in the beacons file, give the antenna's height too.
  # height: 0.4

# One of several robots, each with Nav2 in a namespace. Nav2 then reads the namespace's own tf topic.
# "robot2":
#   odometry_topic: /robot2/odom
#   antenna_offset: [0.3, 0.0, 0.4]
#   publish_map_to_odom: true
#   tf_topic: /robot2/tf
