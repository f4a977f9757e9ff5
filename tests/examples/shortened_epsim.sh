#!/usr/bin/env bash
# Stands in for both `epsim` and `./dev` while the documented commands are tested. It calls the
# program of this build, $EPSIM_PROGRAM, and cuts the production day short.
set -euo pipefail

if [[ $(basename "$0") == dev ]]; then
  # These commands build the project or run these very tests, so only their names are checked.
  if [[ $1 != run ]]; then
    "$EPSIM_SOURCE_DIR/dev" help | grep "^  $1 " >/dev/null
    exit
  fi
fi

# There is no cluster here, so a sweep for Slurm runs locally. tests/sweep starts a real Slurm.
if [[ $* == sweep*" --executor slurm"* ]]; then
  local_sweep=()
  for word in "$@"; do
    case $word in
      --sbatch=*) ;;
      slurm) local_sweep+=(local) ;;
      *) local_sweep+=("$word") ;;
    esac
  done
  set -- "${local_sweep[@]}"
fi

case "$1 ${2:-}" in
  sweep\ *peak-hour*) set -- "$@" --set duration=1s --set warm_up=0s ;;
  run\ *deepseek-* | plan\ *deepseek-* | sweep\ *deepseek-*)
    set -- "$@" --set duration=5s --set warm_up=0s
    ;;
esac
exec "$EPSIM_PROGRAM" "$@"
