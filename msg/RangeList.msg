# Ranges as a list of links: one link, one node's links, or a whole sparse network.

# The stamp is the time of measurement; zero means the time of arrival. frame_id is not used.
std_msgs/Header header

# The ids that the links refer to, each once, in any order.
string[] node_ids

# For each link, the index in node_ids of the node that measured it.
uint32[] sources

# For each link, the index in node_ids of its other end.
uint32[] targets

# For each link, the range in metres. NaN where not measured.
float32[] ranges

# Variance of each range in square metres. Empty, or one entry a link with NaN where unknown.
float32[] variances

# Received signal strength in dBm. Empty, or one entry a link with NaN where unknown.
float32[] rss

# Power of the first path in dBm. Empty, or one entry a link with NaN where unknown.
float32[] first_path

# Seconds from the stamp to each link's measurement. Empty if all were measured at the stamp.
float32[] time_offsets
