"""Other people's range messages and serial lines as `Ranges`. Imports no ROS, so bags use it too."""
