#!/bin/sh
# Usage: run-pytest.sh PYTHON FILE
# Runs one pytest file for Automake, to which 77 means skipped.
set -eu
"$1" -c 'import pytest' 2>/dev/null || { echo "skipped: $1 has no pytest"; exit 77; }
exec "$1" -m pytest -p no:cacheprovider -q -ra --durations=3 "$2"
