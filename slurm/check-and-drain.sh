#!/bin/bash
# Usage: check-and-drain.sh [OPTION OF `fleetbw check`]...
# Checks this node. On a critical finding, and on nothing else, drains it with that finding as the
# reason and fails. Runs as root under slurmd, which gives it neither HOME nor PATH.
set -u
export PATH=${PATH:-}${PATH:+:}/usr/local/bin:/usr/bin:/bin

# `make install` fills this in.
bindir=

fleetbw=${FLEETBW:-${bindir:-$(dirname "$0")/../build}/fleetbw}
node=${SLURMD_NODENAME:-$(hostname -s)}

finding=$("$fleetbw" check --fail-on critical "$@")
(($? == 2)) || exit 0
echo "$finding"

reason=$(sinfo --noheader --all --nodes="$node" --format=%E | head -n 1)
if [[ $reason == none || $reason == fleetbw:* ]]; then
    scontrol update nodename="$node" state=drain reason="fleetbw: $finding"
fi
exit 1
