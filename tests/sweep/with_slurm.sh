#!/bin/bash
# with_slurm.sh FOLDER COMMAND... runs COMMAND beside a one-node Slurm cluster that keeps its files
# in FOLDER, and exits with 77 if none can start. The cluster has a network of its own, so it
# neither meets nor disturbs a real one.
# shellcheck disable=SC2317  # functions are called through trap and wait_until
set -u
export PATH=$PATH:/usr/sbin:/sbin

cannot() {
  echo "$1" >&2
  exit 77
}

if [[ $1 != --inside ]]; then
  for tool in unshare ip munged slurmctld slurmd sbatch; do
    command -v "$tool" >/dev/null || cannot "$tool is not installed"
  done
  [[ $EUID == 0 ]] || cannot "slurmd needs root"
  unshare -n true || cannot "network namespaces are not allowed"
  exec unshare -n bash "$0" --inside "$@"
fi
folder=$2
shift 2

# Without a second address, Slurm cannot resolve 127.0.0.1.
{ ip link set lo up && ip addr add 127.0.0.2/8 dev lo; } || cannot "lo cannot be set up"

mkdir -p "$folder/state" "$folder/spool"
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=other Nodes=node Default=YES State=DOWN
PartitionName=sweeps Nodes=node State=UP
CONF
(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")

daemons=()
start() {
  setpriv --pdeathsig KILL "$@" >"$folder/$1.log" 2>&1 &
  daemons=("$!" "${daemons[@]}")
}
stop() {
  for daemon in "${daemons[@]}"; do
    kill "$daemon" && wait "$daemon"
  done 2>/dev/null
}
trap stop EXIT

wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@" 2>/dev/null; do
    if ((SECONDS > deadline)) || ! kill -0 "${daemons[@]}" 2>/dev/null; then
      cannot "Slurm did not start: $(tail -n 3 "$folder"/*.log)"
    fi
    sleep 0.1
  done
}
node_is_idle() { [[ $(sinfo --noheader --partition=sweeps --format=%t) == idle ]]; }

start munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
  --pid-file="$folder/munged.pid" --seed-file="$folder/munged.seed"
wait_until test -S "$folder/munge.socket"
start slurmctld -D
start slurmd -D -N node
wait_until node_is_idle

"$@"
status=$?
scancel --user=root
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
(wait_until queue_is_empty)
exit "$status"
