# robot_localization's ekf_node as the publisher of map -> odom, with the tracker's pose as its absolute input.
# Something else must publish odom -> base_link. docs/robot.md has the commands.
/**:
  ros__parameters:
    frequency: 30.0
    two_d_mode: true
    publish_tf: true
    map_frame: map
    odom_frame: odom
    base_link_frame: base_link
    world_frame: map
    transform_time_offset: 0.2

    # A pose is stamped with the time of its measurement, which may be older than the newest odometry.
    smooth_lagged_data: true
    history_length: 1.0

    # Each list is x, y, z; roll, pitch, yaw; their six rates; and three accelerations.
    odom0: odom
    odom0_config: [false, false, false,
                   false, false, false,
                   true,  true,  false,
                   false, false, true,
                   false, false, false]

    # Until the tracker knows the heading, yaw has a variance of 1e6 and so counts for nothing.
    pose0: robot1/pose
    pose0_config: [true,  true,  false,
                   false, false, true,
                   false, false, false,
                   false, false, false,
                   false, false, false]
    pose0_differential: false
    pose0_relative: false
