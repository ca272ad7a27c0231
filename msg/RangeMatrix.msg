# Ranges among N nodes, all measured at one time. For few links, or one at a time, RangeList is smaller.

# The stamp is the time of measurement; zero means the time of arrival. frame_id is not used.
std_msgs/Header header

# The N ids, beacons included, in any order. Nodes are matched by id, so the set may change between messages.
string[] node_ids

# N x N, row-major, in metres: ranges[i * N + j] is from node_ids[i] to node_ids[j].
# NaN where not measured. The diagonal is ignored.
# Equal values at (i, j) and (j, i) are one measurement; different values are two.
float32[] ranges

# Variance of each range in square metres. Empty, or N x N with NaN where unknown.
float32[] variances

# Received signal strength in dBm. Empty, or N x N with NaN where unknown.
float32[] rss

# Power of the first path in dBm. Empty, or N x N with NaN where unknown.
float32[] first_path
