#!/bin/sh
# In slurm.conf: Epilog=/path/to/epilog.sh
# Tests the GPUs of the job that ends. Slurm names them in CUDA_VISIBLE_DEVICES, in PCI order, and
# leaves the variable unset after a job without any.
case ${CUDA_VISIBLE_DEVICES:-NoDevFiles} in NoDevFiles) exit 0 ;; esac
export CUDA_DEVICE_ORDER=PCI_BUS_ID
exec "${0%/*}/check-and-drain.sh" --suite quick --timeout 30 "$@"
