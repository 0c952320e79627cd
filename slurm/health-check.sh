#!/bin/sh
# In slurm.conf: HealthCheckProgram=/path/to/health-check.sh
# Jobs may be running, so this reads facts and loads no GPU. Add --gpus-expected N or --policy FILE
# below to notice a GPU that fell off the bus.
exec "${0%/*}/check-and-drain.sh" --passive "$@"
