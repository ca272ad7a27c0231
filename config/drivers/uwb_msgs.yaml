# The uwb_ros2 driver, for its own radios and for Pozyx.
type: uwb_msgs/RangeStamped
source: "{from_id}"
target: "{to_id}"
range: range
variance: covariance
stamp: header.stamp
