# Marvelmind's ultrasonic beacons, through marvelmind_ros2 or ROS 1's marvelmind_nav. Ids are the devices' addresses.
source: "{address_hedge}"
target: "{address_beacon}"
range: distance_m
messages:
  - type: marvelmind_ros2_msgs/BeaconDistance
  - type: marvelmind_nav/beacon_distance
definitions:
  marvelmind_ros2_msgs/BeaconDistance: |
    uint8 address_hedge
    uint8 address_beacon
    float64 distance_m
