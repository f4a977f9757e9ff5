#!/usr/bin/env bash
# Runs a page's ```sh blocks in order, as one script, in a fresh copy of the shipped data files.
# `epsim`, `build/epsim` and `./dev` stand for shortened_epsim.sh, which calls $EPSIM_PROGRAM.
# A ```python block runs where it stands among them, as a program of its own.
#
# Usage: run_page.sh PAGE [FOLDER]
# What the commands write is kept in FOLDER, if one is given.
set -euo pipefail

if (($# < 1 || $# > 2)); then
  echo "Usage: $0 PAGE [FOLDER]" >&2
  exit 2
fi
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
program=$(realpath -e "${EPSIM_PROGRAM:-$root/build/epsim}")
script=$(awk '
  /^ *```/ {
    if (language == "python") print "END_OF_PYTHON"
    language = substr($1, 4)
    indent = index($0, "`")
    if (language == "python") print "python3 - <<\\END_OF_PYTHON"
    next
  }
  language == "sh" || language == "python" { print substr($0, indent) }' "$1")

if (($# == 2)); then
  mkdir -p "$2"
  checkout=$(realpath "$2")
else
  checkout=$(mktemp -d)
  trap 'rm -rf "$checkout"' EXIT
fi
mkdir "$checkout/build"
cp -R "$root"/{examples,platforms,scenarios,workloads} "$checkout"
ln -s "$(dirname "$program")/include" "$checkout/build/include"
for name in dev build/epsim; do
  ln -s "$root/tests/examples/shortened_epsim.sh" "$checkout/$name"
done

env -C "$checkout" EPSIM_PROGRAM="$program" EPSIM_SOURCE_DIR="$root" PATH="$checkout/build:$PATH" \
  PYTHONPATH="$root/analysis/python" PYTHONDONTWRITEBYTECODE=1 \
  bash -euxo pipefail -c "$script" </dev/null
