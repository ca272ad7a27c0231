#!/usr/bin/env bash
# Installs the last commit as pip users would, from a wheel and from a git URL, and tracks a simulation with each.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"

forget_ros
mkdir -p "$1" && cd "$1"
quietly git clone "$CHECKOUT" clone
quietly python3 -m venv venv
quietly venv/bin/pip wheel --no-deps --wheel-dir . ./clone
rm -rf clone

for source in ./mdskf_ros-*.whl "git+file://$CHECKOUT"; do
  say "pip install $source"
  quietly venv/bin/pip install --no-compile --constraint "$PINS/libraries.txt" "$source"
  quietly venv/bin/mdskf simulate room --duration 10 -o run
  quietly venv/bin/mdskf track run/ranges.csv --beacons run/beacons.csv -o run/track.csv
  grep -q ,tracked, run/track.csv || fail "mdskf track tracked nothing"
  venv/bin/mdskf evaluate run/track.csv --truth run/truth.csv --plot run/track.png
  quietly venv/bin/pip uninstall --yes mdskf_ros
  rm -r run
done
