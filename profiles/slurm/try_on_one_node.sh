#!/usr/bin/env bash
# Start a real one-node Slurm on loopback, run the smoke config through it and locally, and compare.
# Requires root, Debian's slurm-wlm, munge and iproute2, and sobolab[slurm] on the PATH.
# Arguments are passed to both runs, as in: --config 'studies=[figure1]'
set -euo pipefail

# The daemons listen on every address, so they run in a loopback-only network namespace. A mount
# namespace protects the host's Slurm config, and a PID namespace terminates the daemons on exit.
if [[ ${1:-} != --inside ]]; then
    exec unshare --net --mount --pid --fork --mount-proc --kill-child "$0" --inside "$@"
fi
shift
ip link set lo up
ip address add 127.0.0.2/8 dev lo

tmpdir=$(mktemp -d)
trap 'rm -rf "$tmpdir"' EXIT
chmod 755 "$tmpdir"
mkdir "$tmpdir"/{etc,state,spool,local,cluster}
node=$(hostname -s)
cat >"$tmpdir/etc/slurm.conf" <<CONF
ClusterName=sobolab
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$tmpdir/munge.socket
StateSaveLocation=$tmpdir/state
SlurmdSpoolDir=$tmpdir/spool
SlurmctldPidFile=$tmpdir/slurmctld.pid
SlurmdPidFile=$tmpdir/slurmd.pid
SlurmctldLogFile=$tmpdir/slurmctld.log
SlurmdLogFile=$tmpdir/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
# Bind-mount the config, since SLURM_CONF is not propagated to srun.
mount --bind "$tmpdir/etc" /etc/slurm

mungekey --create --keyfile "$tmpdir/munge.key"
munged --force --key-file "$tmpdir/munge.key" --socket "$tmpdir/munge.socket" \
    --pid-file "$tmpdir/munged.pid" --log-file "$tmpdir/munged.log" --seed-file "$tmpdir/munged.seed"
slurmctld
slurmd
timeout 60 srun true

smoke_options=(--cores "$(nproc)" --configfile config/smoke.yaml --quiet rules "$@")
run_on_slurm() {
    sobolab run "$@" "${smoke_options[@]}" --profile profiles/slurm \
        --slurm-init-seconds-before-status-checks 3 --seconds-between-status-checks 2
}
(cd "$tmpdir/local" && sobolab run "${smoke_options[@]}")
cd "$tmpdir/cluster"
run_on_slurm
sobolab audit
diff -r "$tmpdir"/{local,cluster}/reports/smoke/tables
diff "$tmpdir"/{local,cluster}/reports/smoke/claims.csv

# A changed setting reruns its jobs, and a user-defined signal function sees the job's memory limit.
cat >lab.py <<'LAB'
from sobolab.memory import get_allowed_memory_bytes


def wave(X):
    assert get_allowed_memory_bytes() < 2e9, get_allowed_memory_bytes()
    return X[:, 0]
LAB
table_path=reports/smoke/tables/figure1.csv
sed -i 's/^figure1: {dimensions: .2, 3./figure1: {signal: "lab:wave", dimensions: [2]/' config/smoke.yaml
run_on_slurm "$table_path"
grep -q lab:wave results/smoke/measurements/figure1/cube/d2/figure1/knn.npz.json
test "$(wc -l <"$table_path")" = 3
run_on_slurm "$table_path" 2>&1 | grep 'Nothing to be done'

echo "Slurm finished $(grep -c '_job_complete.*done' "$tmpdir/slurmctld.log") jobs." \
    "The tables and claims are byte-identical to the local run's."
