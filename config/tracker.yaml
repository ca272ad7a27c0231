# Parameters of tracker_node, at their defaults. `mdskf track --config` reads the same file.
# docs/settings.md lists them all. Put ids in quotes: ROS reads 0123 and 0E15 as numbers.
/**:
  ros__parameters:
    # beacons_file: /path/to/beacons.csv
    # nodes_file: /path/to/nodes.yaml
    # error_model_file: /path/to/model.yaml

    method: mdskf
    frame_id: map
    max_publish_rate: 50.0

    # Fixes the order of the poses topic.
    # pose_ids: ["0E15", "robot1"]

    # Seconds without a range.
    coast_after: 1.5
    lost_after: 5.0
    forget_after: 120.0

    # These are learned. Give a number to pin one; /diagnostics shows the values in use.
    range_noise: auto
    range_offset: auto
    range_scale: auto
    agility: auto
