# The uwb_ros2 driver. It leaves covariance at 0, which counts as not given.
type: uwb_msgs/RangeStamped
source: "{from_id}"
target: "{to_id}"
range: range
variance: covariance
first_path: fpp1
stamp: header.stamp
definitions:
  uwb_msgs/RangeStamped: |
    std_msgs/Header header
    float32 range
    uint64 from_id
    uint64 to_id
    float32 covariance
    uint64 tx1
    uint64 rx1
    uint64 tx2
    uint64 rx2
    uint64 tx3
    uint64 rx3
    float32 fpp1
    float32 fpp2
    float32 skew1
    float32 skew2
