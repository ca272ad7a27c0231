# shellcheck shell=bash
# Sourced by demo.sh, test.sh and tools/with_ros. Sets up and enters environments, which are cached outside the
# checkout, where colcon never crawls them.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PINS=$CHECKOUT/tools/pins
CACHE=${MDSKF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mdskf_ros}

export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
[[ ${ROS_DISTRO:-} != humble ]] || export ROS_LOCALHOST_ONLY=1

say() { echo "== $*" >&2; }

fail() {
  echo "error: $*" >&2
  exit 1
}

digest() { sha256sum | cut -c1-10; }

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$* failed:"$'\n'"$output"
}

# once FOLDER COMMAND...: fills FOLDER by COMMAND unless that was finished before. Safe to run concurrently.
once() (
  local folder=$1
  shift
  mkdir -p "$CACHE"
  exec 9>"$folder.lock"
  flock 9
  [[ ! -e $folder/.finished ]] || exit 0
  rm -rf "$folder"
  "$@"
  touch "$folder/.finished"
)

# find_python VERSION...: prints the first of these Pythons that is on the PATH or in pyenv.
find_python() {
  local version python
  for version; do
    for python in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python; do
      "$python" -c 'import sys; print(sys.executable)' 2>/dev/null && return
    done
  done
  fail "this check needs Python $1 on the PATH, as python$1"
}

forget_ros() { unset PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH ROS_DISTRO; }

# enter_venv NAME PYTHON FILL FILE...: enters a virtual environment that the function FILL has filled from the FILEs.
enter_venv() {
  local name=$1 python=$2 fill=$3
  shift 3
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "$python is older than Python 3.10"
  VIRTUAL_ENV=$CACHE/$name-$({ "$python" -c 'import sys; print(sys.version, sys.base_prefix)'; cat "$@"; } | digest)
  once "$VIRTUAL_ENV" "$fill" "$python" "$@"
  export VIRTUAL_ENV PATH=$VIRTUAL_ENV/bin:$PATH
}

# install_pinned PYTHON FILE...
install_pinned() {
  say "Installing pinned wheels into $VIRTUAL_ENV (once)"
  quietly "$1" -m venv "$VIRTUAL_ENV"
  shift
  # Older pips read the first variable when they build a package, and newer ones the second.
  PIP_CONSTRAINT=$PINS/building.txt PIP_BUILD_CONSTRAINT=$PINS/building.txt \
    quietly "$VIRTUAL_ENV/bin/pip" install --no-deps "${@/#/--requirement=}"
}

# install_ros_wheels PYTHON FILE...
install_ros_wheels() {
  [[ $(uname -sm) == "Linux x86_64" ]] || fail "ROS 2 has wheels for x86_64 Linux only: install and source ROS 2"
  command -v c++ >/dev/null || fail "building the messages needs a C++ compiler, such as g++"
  install_pinned "$@"
  # The wheels name their build machine's Python headers, and CMake refuses a folder that does not exist.
  sed -i 's#"/opt/python/[^"]*"#""#' "$VIRTUAL_ENV"/share/*/cmake/*__rosidl_generator_pyExport.cmake
  PATH=$VIRTUAL_ENV/bin:$PATH
  use_wheels_as_ros
  quietly cmake -S "$CHECKOUT/tools/tf2_msgs" -B "$VIRTUAL_ENV/tf2_msgs" -DCMAKE_INSTALL_PREFIX="$VIRTUAL_ENV"
  quietly cmake --build "$VIRTUAL_ENV/tf2_msgs" --target install
}

use_wheels_as_ros() {
  export AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV CMAKE_GENERATOR=Ninja
}

# install_beside_ros PYTHON FILE: adds only what the system lacks, and keeps the numpy that ROS was built against.
install_beside_ros() {
  say "Completing ROS 2 $ROS_DISTRO's Python in $VIRTUAL_ENV (once)"
  quietly "$1" -m venv --system-site-packages "$VIRTUAL_ENV"
  quietly "$VIRTUAL_ENV/bin/pip" install --requirement "$2" \
    "numpy==$("$1" -c 'import numpy; print(numpy.__version__)')"
}

# enter_ros [DISTRO]: that distribution's wheels. By default the sourced ROS install, or else Jazzy's wheels.
# shellcheck disable=SC2120
enter_ros() {
  if [[ $# == 0 && -n ${ROS_DISTRO:-} ]]; then
    enter_venv "ros-$ROS_DISTRO" python3 install_beside_ros "$PINS/beside_ros.txt"
  else
    [[ -z ${ROS_DISTRO:-} ]] || forget_ros
    enter_venv "${1:-jazzy}" python3 install_ros_wheels "$PINS/libraries.txt" "$PINS/${1:-jazzy}.txt"
    use_wheels_as_ros
  fi
}

# enter_checkout: ROS 2 with this package's messages, running the checkout's files as they are now.
enter_checkout() {
  enter_ros
  local workspace # Its files are links, so it lasts until a message changes or a launch file is added.
  workspace=$VIRTUAL_ENV/live-$(cd "$CHECKOUT" && { pwd; cat CMakeLists.txt msg/*; ls launch/*.py resource; } | digest)
  once "$workspace" build_package "$workspace" --symlink-install
  enter_workspace "$workspace"
  export PYTHONPATH=$CHECKOUT:$PYTHONPATH
}

# build_package WORKSPACE [COLCON_FLAG...]
build_package() (
  say "Building mdskf_ros with colcon build ${*:2}"
  mkdir -p "$1" && cd "$1" || exit
  quietly colcon build --paths "$CHECKOUT" "${@:2}"
)

enter_workspace() {
  set +u # colcon's scripts read unset variables.
  # shellcheck source=/dev/null
  source "$1/install/local_setup.bash"
  set -u
}
