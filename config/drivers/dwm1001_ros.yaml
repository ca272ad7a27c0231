# The dwm1001_ros driver, on ROS 1 or 2. Ids are four hexadecimal digits.
type: "*/UWBMeas"
source: "{tag}"
target: "{measurements[].id}"
range: measurements[].dist
messages:
  - topic: ID_{tag}/distances
  - topic: "{tag}/distances"
definitions:
  dwm1001_ros_interfaces/UWBMeas: Anchor[] measurements
  dwm1001_ros_interfaces/Anchor: |
    string id
    geometry_msgs/Point location
    float64 dist
