# MRPT's beacon observations. The sensor is named after its frame. -1 is a beacon that was not identified.
type: mrpt_msgs/ObservationRangeBeacon
source: "{header.frame_id}"
target: "{sensed_data[].id}"
range: sensed_data[].range
deviation: sensor_std_range
stamp: header.stamp
ignore: ["-1"]
definitions:
  mrpt_msgs/ObservationRangeBeacon: |
    std_msgs/Header header
    geometry_msgs/Pose sensor_pose_on_robot
    float64 min_sensor_distance
    float64 max_sensor_distance
    float64 sensor_std_range
    SingleRangeBeaconObservation[] sensed_data
  mrpt_msgs/SingleRangeBeaconObservation: |
    float64 range
    int32 id
