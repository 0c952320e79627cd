#!/bin/sh
# In slurm.conf: HealthCheckProgram=/path/to/health-check.sh
# Jobs may be running, so this reads facts and loads no GPU. Arguments go to `fleetbw check`.
exec "$(dirname "$(realpath "$0")")/check-and-drain.sh" --passive -- "$@"
