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

# What Ubuntu 22.04, and so Humble, installs from apt. rosbags comes from pip there too.
printf '%s\n' click==8.0.3 hypothesis==6.36.0 matplotlib==3.5.1 numpy==1.21.5 pandas==1.3.5 pillow==9.0.1 \
  pyparsing==2.4.7 pyserial==3.5 pytest==6.2.5 PyYAML==5.4.1 scipy==1.8.0 threadpoolctl==3.1.0 tqdm==4.57.0 rosbags |
  uv pip compile --quiet --python-version 3.10 --no-header --no-annotate --build-constraints building.txt - >oldest.txt
