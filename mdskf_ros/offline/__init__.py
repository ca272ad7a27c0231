"""Files in and out, and the work done on whole recordings. Nothing here imports ROS."""
