#!/usr/bin/env bash
# Tracks simulated radios through real ROS 2 nodes, setting up all that they need. ./demo.sh --help lists the options.
exec "$(dirname "$0")/tools/with_ros" python -m mdskf_ros.ros.demo "$@"
