# shellcheck shell=bash disable=SC2034
# What the project needs from the system, and how to get it. Sourced by quickstart.sh and .ci/run.
#
# A need is "PROBE NAME|Debian and Ubuntu packages|RHEL packages". The probe looks for the thing and
# not for its package, so that whatever a module provides is not installed again.

build_needs=(
    'program gcc|gcc libc6-dev|gcc'
    'program make|make|make'
    'program pkg-config|pkg-config|pkgconf-pkg-config'
    'library jansson >= 2.13|libjansson-dev|jansson-devel'
    'library libmicrohttpd >= 0.9.71|libmicrohttpd-dev|libmicrohttpd-devel'
    'library zlib|zlib1g-dev|zlib-devel'
)
clone_needs=(
    'program autoreconf|autoconf|autoconf'
    'program automake|automake|automake'
)
mpi_needs=(
    'mpi mpicc|libopenmpi-dev openmpi-bin|openmpi-devel'
    'library hwloc|libhwloc-dev|hwloc-devel'
)
test_needs=(
    'library cunit|libcunit1-dev|CUnit-devel'
    'python pytest|python3-pytest|python3-pytest'
    'python jsonschema|python3-jsonschema|python3-jsonschema'
    'python yaml|python3-yaml|python3-pyyaml'
    'program slurmctld|slurmctld|slurm-slurmctld'
    'program slurmd|slurmd|slurm-slurmd'
    'program sbatch|slurm-client|slurm'
    'program munged|munge|munge'
    'program sshd|openssh-server|openssh-server'
    'program ssh|openssh-client|openssh-clients'
    'program ip|iproute2|iproute'
    'program tc|iproute2|iproute-tc'
    'program pgrep|procps|procps-ng'
    'program curl|curl|curl'
    'program mandoc|mandoc|mandoc'
    'program promtool|prometheus|prometheus'
    'program npm|nodejs npm|nodejs npm'
    'any chromium-headless-shell chromium chromium-browser|chromium-headless-shell|chromium'
)
# Debian starts a service when it installs it. The tests start their own, in private.
service_packages='slurmctld slurmd munge prometheus'

# The interpreter that configure chooses for the tests. A module of any other is of no use to them.
test_python() {
    if [[ -n ${PYTHON:-} ]]; then
        echo "$PYTHON"
    elif /usr/bin/python3 -c 'import pytest' || ! python3 -c 'import pytest'; then
        echo /usr/bin/python3
    else
        echo python3
    fi
}

probe() {
    local programs
    case $1 in
    program) PATH=$PATH:/usr/sbin:/sbin command -v "$2" ;;
    any) read -ra programs <<<"$2" && command -v "${programs[@]}" ;;
    library) pkg-config --exists "$2" ;;
    python) "$(test_python)" -c "import $2" ;;
    mpi) test -f "$(PATH=$PATH:/usr/lib64/openmpi/bin "$2" --showme:incdirs | cut -d' ' -f1)/mpi.h" ;;
    file) compgen -G "$2" ;;
    esac >/dev/null 2>&1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

can_install() {
    command -v apt-get >/dev/null && as_root true 2>/dev/null
}

apt_has() {
    apt-cache show "$1" 2>/dev/null | grep '^Package:' >/dev/null
}

apt_update() {
    [[ -n ${apt_updated:-} ]] || as_root apt-get update -qq || true
    apt_updated=yes
}

# Installs those of the packages that the distribution has, and fails if it lacks any.
apt_install() {
    local package available=()
    apt_update
    for package; do
        if apt_has "$package"; then available+=("$package"); fi
    done
    ((${#available[@]})) || return 1
    echo "Installing ${available[*]}" >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
        "${available[@]}" >/dev/null || return 1
    for package in "${available[@]}"; do
        if [[ " $service_packages " == *" $package "* && -d /run/systemd/system ]]; then
            as_root systemctl disable --now "$package" || true
        fi
    done
    ((${#available[@]} == $#))
}

# Installs what is missing among the needs, or else names its packages and fails.
provide() {
    local need what debs rpms missing_debs=() missing_rpms=()
    for need; do
        IFS='|' read -r what debs rpms <<<"$need"
        probe "${what%% *}" "${what#* }" && continue
        read -ra debs <<<"$debs"
        missing_debs+=("${debs[@]}")
        missing_rpms+=("$rpms")
    done
    ((${#missing_debs[@]})) || return 0
    if can_install && apt_install "${missing_debs[@]}"; then
        return 0
    fi
    echo "Some packages are missing. Load their modules, or as root:" >&2
    echo "    apt-get install ${missing_debs[*]}    # Debian, Ubuntu" >&2
    echo "    dnf install ${missing_rpms[*]}    # RHEL and its kin, with CRB and EPEL" >&2
    return 1
}
