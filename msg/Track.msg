# The estimate of one node, in the frame and at the time of its TrackArray.

# No position: position, velocity and their covariances are NaN.
uint8 LOST=0
# Recent ranges fix x and y.
uint8 TRACKED=1
# No recent ranges: the position is predicted.
uint8 COASTING=2
# The ranges allow another x and y too: too few links or beacons, or a mirror image.
uint8 AMBIGUOUS=3

# The node's id, as the ranges spell it.
string id

# How far x and y can be trusted: one of the constants above.
uint8 status

# True if the ranges allow z on either side of level beacons. The variance of z then covers both.
bool height_ambiguous

# The time of the node's newest range.
builtin_interfaces/Time last_ranged

# Position of the antenna in metres. z is 0 in 2D.
geometry_msgs/Point position

# Velocity in metres a second. z is 0 in 2D.
geometry_msgs/Vector3 velocity

# Row-major 3 x 3 covariance of position, in square metres. The row and column of z are 0 in 2D.
float64[9] position_covariance

# Row-major 3 x 3 covariance of velocity, in (m/s)^2. The row and column of z are 0 in 2D.
float64[9] velocity_covariance
