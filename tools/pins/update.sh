#!/usr/bin/env bash
# Pins every environment anew, for all supported Pythons at once. Needs uv.
set -euo pipefail
cd "$(dirname "$0")"

resolve() { uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate "$@"; }

# pin_ros DISTRO REQUIREMENT...: what the distribution's wheels and colcon need beyond libraries.txt.
pin_ros() {
  local distro=$1 ros=ros-$1
  shift
  printf '%s\n' "$@" "$ros-rclpy[fastrtps]" "$ros"-{diagnostic,geometry,nav,visualization}-msgs "$ros-std-srvs" \
    "$ros"-ament-{package,cmake} "$ros"-ament-cmake-{gmock,gtest,include-directories,pytest,python,ros} \
    "$ros"-rosidl-{core,default}-generators \
    catkin_pkg cmake colcon-{bash,cmake,core,library-path,recursive-crawl,ros} ninja setuptools |
    resolve - libraries.txt | grep -vxFf libraries.txt >"$distro.txt"
}

printf '%s\n' hypothesis pytest | resolve - ../../setup.cfg --extra bags --extra serial >libraries.txt
printf '%s\n' mypy ruff types-PyYAML | resolve - libraries.txt | grep -vxFf libraries.txt >linters.txt
pin_ros jazzy ros-jazzy-python-cmake-module
pin_ros kilted ros-kilted-ament-cmake-ros-core
