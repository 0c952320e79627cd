#!/bin/bash
# Usage: check-and-drain.sh [OPTION]... [-- SITE OPTION]...
# Runs `fleetbw check` with those options. On a critical finding, and on nothing else, drains this
# node with that finding as the reason and fails. It runs as root under slurmd, which gives it
# neither HOME nor PATH and discards its output, so whatever goes wrong is told to syslog.
set -u
export PATH=${PATH:-}${PATH:+:}/usr/local/bin:/usr/bin:/bin

# `make install` fills this in.
bindir=

complain() {
    echo "$1" >&2
    logger --tag fleetbw --priority daemon.err -- "${1#fleetbw: }"
}

# Sets `status`, and `finding` if there is a critical one.
check() {
    local said line
    said=$("$fleetbw" check --fail-safe --fail-on critical "$@" 2>&1)
    status=$?
    while IFS= read -r line; do
        case $line in
        CRITICAL*) finding=$line ;;
        OK* | WARNING* | UNKNOWN* | '') ;;
        *) complain "$line" ;;
        esac
    done <<<"$said"
    ((status < 128)) || complain "the check was ended by signal $((status - 128))"
}

drain() {
    local node=${SLURMD_NODENAME:-$(hostname -s)} reason said
    reason=$(sinfo --noheader --all --nodes="$node" --format=%E | head -n 1)
    if [[ -z $reason ]]; then
        complain "cannot drain $node, since sinfo does not list it: $finding"
    elif [[ $reason == fleetbw:*data_corruption* ]]; then
        : # If the store missed the wrong data, this reason is its only trace.
    elif [[ $reason == none || $reason == fleetbw:* ]]; then
        said=$(scontrol update nodename="$node" state=drain reason="fleetbw: $finding" 2>&1) ||
            complain "cannot drain $node ($said): $finding"
    fi
}

fleetbw=${FLEETBW:-${bindir:-$(dirname "$(realpath "$0")")/../build}/fleetbw}
[[ -n ${FLEETBW:-} || -x $fleetbw ]] || fleetbw=fleetbw

own_options=()
while (($#)) && [[ $1 != -- ]]; do
    own_options+=("$1")
    shift
done
(($# == 0)) || shift

finding=
check "${own_options[@]}" "$@"
if ((status == 64 && $# > 0)); then
    # The mistyped option may have been the policy. An empty file is a policy that cannot be read.
    complain "checking without the options that were added to the script"
    check "${own_options[@]}" --policy=/dev/null
fi
((status == 2)) || exit 0
echo "$finding"
drain
exit 1
