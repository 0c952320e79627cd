#!/bin/bash
# Usage: ./quickstart.sh [build | test] [CONFIGURE OPTION]...
#
#   (nothing)  Install what is missing, build, measure this machine's GPUs and serve the report.
#   build      Install what is missing and build into build/.
#   test       The same, and run the tests.
#
# FLEETBW_LISTEN=ADDR:PORT moves the server.
set -euo pipefail
cd "$(dirname "$0")"
source build-aux/packages.sh
source build-aux/toolkit.sh

say() {
    echo "quickstart: $*" >&2
}

build() {
    local options=("$@")
    choose_toolkit "$@"
    options+=("${toolkit_options[@]}")
    [[ -x configure ]] || ./autogen.sh
    mkdir -p build
    if [[ -f build/Makefile && $(cat build/quickstart.options 2>/dev/null) != "${options[*]}" ]]; then
        make --silent -C build clean >/dev/null
    fi
    # Always, since what was just installed may add to the build.
    (cd build && ../configure --quiet "${options[@]}")
    echo "${options[*]}" >build/quickstart.options
    say "building into build/"
    make --silent -C build -j"$(nproc)"
}

run_tests() {
    local status=0
    if command -v npm >/dev/null && [[ ! node_modules/.package-lock.json -nt package-lock.json ]]; then
        npm ci --no-audit --no-fund || say "npm failed, so the browser tests will be skipped"
    fi
    # The cluster tests mostly wait, so more of them run at once than there are processors.
    make --silent -C build -j"$(($(nproc) + 6))" check VERBOSE=1 || status=$?
    find build -name '*.trs' -exec cat {} + | awk '
        $1 == ":global-test-result:" { count[$2 == "PASS" || $2 == "SKIP" ? $2 : "FAIL"]++ }
        END { printf "%d passed, %d failed, %d skipped\n", count["PASS"], count["FAIL"], count["SKIP"] }'
    return "$status"
}

measure_and_serve() {
    local store=${FLEETBW_STORE:-fleetbw-store} simulate=()
    if ! has_gpu; then
        say "this machine has no NVIDIA GPU, so here is a SIMULATED fleet with a few faults"
        store=build/simulated-store
        simulate=(--simulate 8x8 --fault sim2:3=pcie_width --fault sim5:6=memory_slow
            --fault sim7:1=thermal_throttle)
    fi
    build/fleetbw run --launcher mpirun --fail-on never --store "$store" "${simulate[@]}"
    say "Ctrl-C stops the server"
    exec build/fleetbw serve --store "$store" ${FLEETBW_LISTEN:+--listen "$FLEETBW_LISTEN"}
}

mode=run
case ${1:-} in
build | test) mode=$1 && shift ;;
-h | --help) exec sed -n '2,/^set/s/^# \{0,1\}//p' quickstart.sh ;;
'' | -* | *=*) ;;
*) say "unknown command '$1'; see ./quickstart.sh --help" && exit 64 ;;
esac

needs=("${build_needs[@]}")
[[ -x configure ]] || needs+=("${clone_needs[@]}")
[[ " $* " == *" --without-mpi "* || " $* " == *" --with-mpi="* ]] || needs+=("${mpi_needs[@]}")
provide "${needs[@]}" || exit 69
[[ $mode != test ]] || provide "${test_needs[@]}" || say "the tests that need those will be skipped"
build "$@"
case $mode in
test) run_tests ;;
run) measure_and_serve ;;
esac
