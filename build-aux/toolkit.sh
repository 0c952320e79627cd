# shellcheck shell=bash disable=SC2034
# Finds or completes the CUDA Toolkit for quickstart.sh. It never installs or changes a driver.

# By the PCI bus, so that a GPU whose driver is broken is reported and not replaced by a simulation.
has_gpu() {
    local device
    for device in /sys/bus/pci/devices/*; do
        if [[ -r $device/vendor && $(<"$device/vendor") == 0x10de && $(<"$device/class") == 0x03* ]]; then
            return 0
        fi
    done
    [[ -e /dev/nvidiactl ]]
}

find_nvcc() {
    PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin command -v nvcc
}

# NVIDIA's own packages, in the version that the driver runs. A distribution's toolkit package
# would bring driver libraries with it.
install_toolkit() {
    local version
    version=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\)\.\([0-9]*\).*/\1-\2/p')
    [[ -n $version ]] && can_install &&
        apt_install "cuda-nvcc-$version" "cuda-cudart-dev-$version" "cuda-nvml-dev-$version"
}

toolkit_has_nvml() {
    local home
    home=$(dirname "$(dirname "$(readlink -f "$1")")")
    probe file "$home/include/nvml.h" || probe file "$home/targets/*/include/nvml.h" ||
        probe file /usr/include/nvml.h
}

# Only the header is wanted: the worker loads the driver's own library when it runs.
fetch_nvml_header() {
    local nvcc=$1 prefix=$PWD/build/nvml version conda
    if ! probe file "$prefix/targets/*/include/nvml.h"; then
        version=$("$nvcc" --version | sed -n 's/.*release \([0-9]*\)\.\([0-9]*\).*/\1-\2/p')
        if can_install && apt_install "cuda-nvml-dev-$version" && toolkit_has_nvml "$nvcc"; then
            return 0
        fi
        conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
        say "the toolkit lacks nvml.h; taking it from conda-forge's cuda-nvml-dev"
        mkdir -p build
        "$conda" create --quiet --yes --no-deps --prefix "$prefix" --override-channels \
            --channel conda-forge 'cuda-nvml-dev>=12,<14' >/dev/null || return 1
    fi
    toolkit_options=("--with-nvml=$(dirname "$(compgen -G "$prefix/targets/*/include/nvml.h")")")
}

# Sets `toolkit_options` for configure, given the options that the user typed.
choose_toolkit() {
    local nvcc typed=" $* "
    toolkit_options=()
    [[ $typed != *" --without-cuda "* && $typed != *" --without-mpi "* ]] || return 0
    if [[ $typed =~ \ --with-cuda=([^ ]+) ]]; then
        nvcc=${BASH_REMATCH[1]}/bin/nvcc
    elif ! nvcc=$(find_nvcc) && ! has_gpu && [[ $typed != *" --with-cuda "* ]]; then
        say "no CUDA Toolkit and no GPU here, so this build can only simulate GPUs"
        toolkit_options=(--without-cuda)
        return 0
    elif [[ -z $nvcc ]] && ! { install_toolkit && nvcc=$(find_nvcc); }; then
        say "nvcc is missing: load or install CUDA Toolkit 12 or 13 (NVIDIA's cuda-toolkit package)"
        exit 69
    fi
    provide 'program g++|g++|gcc-c++' || exit 69
    if [[ -x $nvcc && $typed != *" --with-nvml="* ]] && ! toolkit_has_nvml "$nvcc" &&
        ! fetch_nvml_header "$nvcc"; then
        say "the toolkit lacks nvml.h, without which no GPU can be described: install cuda-nvml-dev" \
            "(apt, conda-forge) or cuda-nvml-devel (dnf), or add --with-nvml=FOLDER"
        exit 69
    fi
}
