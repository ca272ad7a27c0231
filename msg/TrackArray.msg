# The estimate of a whole network at one time.

# The stamp is the time that the estimate is for. frame_id is the frame of the beacons' coordinates.
std_msgs/Header header

# Every known node, lost ones too, sorted by id. Beacons are left out.
Track[] tracks
