#!/bin/bash
# In slurm.conf: Epilog=/path/to/epilog.sh
# Runs the quick suite on the GPUs of the job that ends. Arguments go to `fleetbw check`.
#
# There is no --timeout here. The suite's own outlasts the limits on starting the driver and on
# opening a GPU, and a shorter one would end the check before a hang in either becomes a finding.
set -u
export PATH=${PATH:-}${PATH:+:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/bin

# Slurm leaves the variable unset after a job without GPUs.
[[ ${CUDA_VISIBLE_DEVICES:-NoDevFiles} != NoDevFiles ]] || exit 0

# Prints the device file of each GPU, in the order in which Slurm numbers them. That is the order of
# gres.conf, or PCI order under AutoDetect. A file's own number is the driver's, and follows neither.
list_device_files() {
    local line
    # Under AutoDetect slurmd enters the driver, where it may hang beyond the reach of a signal.
    while IFS= read -r -t 10 line; do
        [[ $line =~ Gres\ Name=gpu\ .*Count=([0-9]+)\ .*File=([^ ]+) ]] || continue
        scontrol show hostnames "${BASH_REMATCH[2]}" | head -n "${BASH_REMATCH[1]}"
    done < <(timeout -s KILL 10 slurmd -G ${SLURMD_NODENAME:+-N "$SLURMD_NODENAME"} 2>&1)
}

# Prints the job's GPUs as a value for --gpus. Fails unless each is a number that Slurm explains.
job_device_files() {
    local files index chosen=
    [[ $CUDA_VISIBLE_DEVICES =~ ^[0-9,]+$ ]] || return
    mapfile -t files < <(list_device_files)
    for index in ${CUDA_VISIBLE_DEVICES//,/ }; do
        [[ ${files[index]:-} =~ /(nvidia[0-9]+)$ ]] || return
        chosen+=${chosen:+,}/dev/${BASH_REMATCH[1]}
    done
    echo "$chosen"
}

options=(--suite quick)
if gpus=$(job_device_files); then
    options+=(--gpus "$gpus")
    unset CUDA_VISIBLE_DEVICES
else
    # Slurm gave UUIDs, or autodetection no longer finds the GPUs that it numbered.
    export CUDA_DEVICE_ORDER=PCI_BUS_ID
fi
exec "$(dirname "$(realpath "$0")")/check-and-drain.sh" "${options[@]}" -- "$@"
