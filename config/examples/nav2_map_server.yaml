# Nav2's localization launch file less AMCL: the map server, and a manager that activates it.
# docs/robot.md has the commands.
map_server:
  ros__parameters:
    yaml_filename: map.yaml
    # The tracker's frame_id.
    frame_id: map

lifecycle_manager:
  ros__parameters:
    autostart: true
    node_names: [map_server]
