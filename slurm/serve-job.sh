#!/bin/bash
# The follow-up job that characterize.sh submits, with the store as its working folder. Usage:
#
#     sbatch serve-job.sh FLEETBW [OPTION OF `fleetbw serve`]...
#
#SBATCH --job-name=fleetbw-serve
#SBATCH --output=/dev/null
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --no-requeue
set -uo pipefail
fleetbw=$1
shift
poll_s=${FLEETBW_YIELD_POLL_S:-20}

# Our one CPU keeps an exclusive job off this node, and a job that cannot start cannot cancel us.
a_run_waits_for_this_node() {
    local partitions name reason nodes command
    partitions=$(sinfo --noheader --nodes="$SLURMD_NODENAME" --format=%R | paste -sd,)
    while IFS='|' read -r name reason nodes command; do
        [[ $name == fleetbw || $name == fleetbw-sweep || $command == *characterize.sh* ]] || continue
        [[ $reason != Dependency* && $reason != BeginTime && $reason != JobHeld* ]] || continue
        [[ -n $nodes ]] || return 0
        grep -qxF "$SLURMD_NODENAME" < <(scontrol show hostnames "$nodes") && return 0
    done < <(squeue --noheader --states=PENDING --partition="$partitions" --format='%j|%r|%n|%o')
    return 1
}

# A new file, so that an earlier server that is still stopping writes to the old one.
rm -f server.txt
exec >server.txt 2>&1
if [[ -n ${SLURM_JOB_GPUS:-} ]]; then
    echo "Not serving: partition $SLURM_JOB_PARTITION gave this job GPUs. Use --serve-partition, or run:"
    echo "$(printf '%q ' "$fleetbw" serve --store)$(printf %q "$PWD")"
    exit 0
fi

address=$(sinfo --noheader --nodes="$SLURMD_NODENAME" --format=%o | head -n 1)
exec {server_output}< <("$fleetbw" serve --listen "${address:-$HOSTNAME}:0" "$@" 2>&1)
server=$!
trap 'kill "$server" 2>/dev/null; echo "Job $SLURM_JOB_ID has stopped serving."' EXIT

# `read` gives 1 when the server has ended, and more than 128 when the time is up.
while IFS= read -r -t "$poll_s" -u "$server_output" line; (($? != 1)); do
    if [[ -n $line ]]; then
        echo "$line"
        [[ ! $line =~ ^Serving\ at\ (http[^ ]*) ]] ||
            scontrol update jobid="$SLURM_JOB_ID" comment="${BASH_REMATCH[1]}"
    elif a_run_waits_for_this_node; then
        echo "The next run needs this node."
        break
    fi
done
