# Marvelmind's ultrasonic beacons, through marvelmind_ros2. Ids are the devices' addresses.
type: marvelmind_ros2_msgs/BeaconDistance
source: "{address_hedge}"
target: "{address_beacon}"
range: distance_m
definitions:
  marvelmind_ros2_msgs/BeaconDistance: |
    uint8 address_hedge
    uint8 address_beacon
    float64 distance_m
