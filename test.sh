#!/usr/bin/env bash
# Checks the project, after setting up all that the checks need.
#
#   ./test.sh              lint and tests
#   ./test.sh CHECK...     any of these, or all
#
#   lint     ruff and mypy
#   tests    colcon build and every test, on the sourced ROS 2 or else on Jazzy's wheels
#   kilted   colcon build --symlink-install and the ROS tests, on Kilted's wheels
#   oldest   the tests that need no ROS, on Python 3.10 with Humble's library versions
#   newest   the same on the newest libraries, with the newest Python found
#   pip      pip install from a wheel and from a git URL, then mdskf track outside the checkout
#
# PYTEST_ADDOPTS reaches pytest, as in PYTEST_ADDOPTS='-k markers' ./test.sh tests
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/tools/environment.sh"

CHECKS=(lint tests kilted oldest newest pip)

# We need no plugin, and those of a ROS install crash on a newer pytest than their own.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1

check_lint() {
  enter_venv lint python3 install_pinned "$PINS/libraries.txt" "$PINS/linters.txt"
  unset PYTHONPATH # The verdict must not depend on which ROS is sourced.
  ruff check
  ruff format --check
  mypy
}

check_tests() {
  enter_ros
  test_as_built "$SCRATCH/tests" test
}

check_kilted() {
  enter_ros kilted
  test_as_built "$SCRATCH/kilted" test/ros --symlink-install
}

check_oldest() { test_without_ros oldest 3.10; }

check_newest() { test_without_ros libraries 3.14 3.13 3.12 3.11 3.10; }

check_pip() { tools/try_pip_install.sh "$SCRATCH/pip"; }

# test_as_built WORKSPACE TESTS [COLCON_FLAG...]: the nodes that the tests start are those that colcon installed.
test_as_built() {
  build_package "$1" "${@:3}"
  enter_workspace "$1"
  python -m pytest -q "$2"
}

# test_without_ros PINS PYTHON_VERSION...
test_without_ros() {
  local python
  python=$(find_python "${@:2}")
  forget_ros
  enter_venv "$1" "$python" install_pinned "$PINS/$1.txt"
  python -c 'import numpy, scipy, sys; print("Python", sys.version.split()[0], "numpy", numpy.__version__, "scipy", scipy.__version__)'
  PYTHONPATH=$CHECKOUT/test python -m pytest -q --ignore test/ros # pytest 6 has no pythonpath setting.
}

case "$*" in
  "") set -- lint tests ;;
  all) set -- "${CHECKS[@]}" ;;
  -h | --help) exec sed -n '2,/^set /s/^# \?//p' "$0" ;;
esac
for check; do
  [[ " ${CHECKS[*]} " == *" $check "* ]] || fail "there is no check '$check': choose from ${CHECKS[*]}, or all"
done

cd "$CHECKOUT"
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
failed=()
for check; do
  say "$check"
  # A condition would switch -e off inside the check.
  set +e
  (
    set -e
    "check_$check"
  )
  status=$?
  set -e
  [[ $status == 0 ]] || failed+=("$check")
done
[[ ${#failed[@]} == 0 ]] || fail "failed: ${failed[*]}"
say "Passed in $SECONDS s: $*"
