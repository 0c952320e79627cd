#!/bin/bash
# Measures every GPU of the allocation and reports. Usage:
#
#     sbatch [SBATCH OPTION]... characterize.sh [OPTION]...
#
#     --serve-for TIME       How long a follow-up job serves the report: 90m, 4h (default), 2d
#     --serve-partition P    Where that job runs (default: the cluster's default partition)
#     --serve-option OPTION  A further sbatch option for it, such as --qos=low; may repeat
#     --no-serve             No follow-up job
#
# Every other option goes to `fleetbw run`.
#
# An exclusive job holds all of a node's GPUs, whatever their number. Without --no-kill and
# --no-requeue, the first dead node would end or restart the job.
#SBATCH --job-name=fleetbw
#SBATCH --output=fleetbw-%j.out
#SBATCH --exclusive
#SBATCH --gres=gpu:1
#SBATCH --mem=0
#SBATCH --no-kill
#SBATCH --no-requeue
#SBATCH --time=30
set -euo pipefail

# `make install` fills these in.
bindir=
scriptdir=

store=
policy=
token_file=
access=()
serve_for=4h
serve_options=()
run_options=()
server_job=
is_burn_in=

refuse() {
    echo "characterize.sh: $2" >&2
    exit "$1"
}

parse_options() {
    local name value
    while (($#)); do
        name=${1%%=*}
        case $name in
        --no-serve) serve_for= ;;
        --no-auth) access=(--no-auth) ;;
        --serve-for | --serve-partition | --serve-option | --store | --policy | --token-file)
            if [[ $1 == *=* ]]; then value=${1#*=}; else shift && value=${1:-}; fi
            [[ -n $value ]] || refuse 64 "$name needs a value"
            case $name in
            --serve-for) serve_for=$value ;;
            --serve-partition) serve_options+=("--partition=$value") ;;
            --serve-option) serve_options+=("$value") ;;
            --store) store=$value ;;
            --policy) policy=$value ;;
            --token-file) token_file=$value ;;
            esac
            ;;
        --passes | --duration) is_burn_in=yes && run_options+=("$1") ;;
        *) run_options+=("$1") ;;
        esac
        shift
    done
}

serve_minutes() {
    local n='([0-9]{1,5}) ?' minutes=0
    if [[ ${serve_for,,} =~ ^(${n}d\ ?)?(${n}h\ ?)?(${n}(m|min))?$ ]]; then
        minutes=$((10#${BASH_REMATCH[2]:-0} * 1440 + 10#${BASH_REMATCH[4]:-0} * 60 + 10#${BASH_REMATCH[6]:-0}))
    fi
    ((minutes > 0)) ||
        refuse 64 "--serve-for is '$serve_for'; use a time like 90m, 1h30m or 2d, or --no-serve"
    echo "$minutes"
}

# The server may start as soon as we do, and has to outlast a night of passes.
job_minutes() {
    local left
    left=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%L)
    [[ $left =~ ^((([0-9]+)-)?([0-9]+):)?([0-9]+):[0-9]+$ ]] || { echo 0 && return; }
    echo $((10#${BASH_REMATCH[3]:-0} * 1440 + 10#${BASH_REMATCH[4]:-0} * 60 + 10#${BASH_REMATCH[5]}))
}

# $0 is Slurm's copy of this script, so ask the job for the folder of the original. Slurm joins its
# path and its arguments with spaces, and any of them may hold spaces too: try each beginning. It
# also puts a relative path under the job's folder, though sbatch read it from the submitter's.
original_folder() {
    local rest folder path='' candidate
    rest="$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o) "
    folder=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%Z)
    while [[ -n $rest ]]; do
        path+=${rest%% *}
        for candidate in "$path" "$SLURM_SUBMIT_DIR/${path#"$folder"/}"; do
            [[ -f $candidate ]] || continue
            candidate=$(dirname -- "$(realpath -- "$candidate")")
            [[ -f $candidate/serve-job.sh ]] && echo "$candidate" && return
        done
        path+=' '
        rest=${rest#* }
    done
}

locate_programs() {
    local folder
    [[ -n $scriptdir ]] || scriptdir=$(original_folder)
    [[ -n $bindir || -z $scriptdir ]] || bindir=$scriptdir/../build
    if [[ -n ${FLEETBW:-} ]]; then
        fleetbw=$(type -P "$FLEETBW") || refuse 69 "FLEETBW is '$FLEETBW', which is not a program"
    else
        fleetbw=$(type -P "${bindir:+$bindir/}fleetbw" || type -P fleetbw) ||
            refuse 69 "fleetbw is not built; run ./quickstart.sh build, or set FLEETBW to its path"
    fi
    fleetbw=$(realpath -- "$fleetbw")
    # A copy of this script that stands alone uses the scripts of the program's tree or prefix.
    for folder in "$scriptdir" "${fleetbw%/*}"/../{slurm,share/fleetbw/slurm}; do
        scriptdir=$folder
        [[ ! -f $folder/serve-job.sh ]] || break
    done
}

prepare_store() {
    # The serving job gets none of our variables, so both are settled here.
    [[ -n $store ]] || store=$("$fleetbw" config store) || exit
    [[ -n $policy ]] || policy=$("$fleetbw" config policy) || exit
    store=${store:-fleetbw-store}
    mkdir -p -- "$store" 2>/dev/null || true
    [[ -d $store && -w $store ]] ||
        refuse 73 "cannot write to $store; name a folder on a shared file system with --store"
    store=$(realpath -- "$store")
    common_options=(--store "$store")
    [[ -z $policy ]] || common_options+=(--policy "$(realpath -m -- "$policy")")
    # Nobody else can read a token, so each user of a store has one.
    ((${#access[@]})) || access=(--token-file "$(realpath -m -- "${token_file:-$store/token.$UID}")")
}

# A job would inherit our SLURM_* and SBATCH_* variables, and the GPUs that they ask for. It starts
# `after` this one has started: `afterany` would wait for good if this host lost power.
submit_server() {
    local minutes=$1 variable kept=() memory answer
    for variable in PATH HOME LD_LIBRARY_PATH SLURM_CONF SLURM_CONF_SERVER; do
        [[ -z ${!variable:-} ]] || kept+=("$variable=${!variable}")
    done
    # Slurm refuses more memory than a node has. With none asked for, the site's default applies.
    for memory in --mem=2G --mem=512M ''; do
        answer=$(env -i "${kept[@]}" sbatch --parsable --dependency="after:$SLURM_JOB_ID" \
            --chdir="$store" --time=$((minutes + 2)) --time-min=1 ${memory:+"$memory"} \
            --deadline="now+$((minutes + 1440))minutes" \
            ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} "${serve_options[@]}" \
            "$scriptdir/serve-job.sh" "$fleetbw" --for "${minutes}m" "${common_options[@]}" \
            "${access[@]}" 2>&1) && echo "${answer##*$'\n'}" && return
    done
    echo "$answer" >&2
    return 1
}

# The store's earlier server gives way to ours.
cancel_other_servers() {
    local job folder
    squeue --noheader --user="$UID" --name=fleetbw-serve --format='%i|%Z' |
        while IFS='|' read -r job folder; do
            [[ $folder != "$store" || $job == "$server_job" ]] || scancel "$job"
        done
}

say_where_the_report_is() {
    echo
    echo "The report in one file: $store/latest/report.html"
    if [[ -n $server_job ]]; then
        echo "Job $server_job serves it for $serve_for${is_burn_in:+ or more} without a GPU. Once that job runs, its URL is in"
        echo "    $store/server.txt"
        echo "and in: squeue --name=fleetbw-serve --format=%k. Stop it with: scancel $server_job"
    else
        echo "To browse it, run:$(printf ' %q' "$fleetbw" serve "${common_options[@]}")"
    fi
}

main() {
    [[ -n ${SLURM_JOB_ID:-} && -n ${SLURMD_NODENAME:-} ]] ||
        refuse 64 "submit this script: sbatch -N NODES $0"
    # A user's defaults would filter what these commands list and cancel.
    unset "${!SQUEUE_@}" "${!SINFO_@}" "${!SCANCEL_@}" SLURM_CLUSTERS
    parse_options "$@"
    local minutes='' address status=0
    [[ -z $serve_for ]] || minutes=$(serve_minutes)
    [[ -z $minutes || -z $is_burn_in ]] || minutes=$((minutes + $(job_minutes)))
    locate_programs
    prepare_store
    if [[ -n $minutes ]] && ! server_job=$(submit_server "$minutes"); then
        echo "Slurm refused the job that would serve the report; --serve-partition may help." >&2
    fi
    server_job=${server_job%%;*}
    address=$(sinfo --noheader --nodes="$SLURMD_NODENAME" --format=%o | head -n 1) || true

    # Slurm signals fleetbw too, which then reports what has arrived. Outlive it.
    trap : TERM INT
    "$fleetbw" run --fail-on never --listen "${address:-$HOSTNAME}:0" "${common_options[@]}" \
        "${access[@]}" "${run_options[@]}" || status=$?
    if ((status >= 64 && status < 128)); then
        [[ -z $server_job ]] || scancel "$server_job"
    else
        [[ -z $server_job ]] || cancel_other_servers || true
        say_where_the_report_is >&2
    fi
    exit "$status"
}

main "$@"
