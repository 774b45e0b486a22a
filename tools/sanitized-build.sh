# shellcheck shell=bash
# The builds that tools/sanitize and tools/fuzz share. Sourced at the top of the tree.

# shellcheck source=common.sh
source tools/common.sh

export ASAN_OPTIONS=allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1
# TSan must exit after a report, not abort. It holds its own locks then, so Sumac's handler for
# SIGABRT would deadlock.
export TSAN_OPTIONS=halt_on_error=1
unset SUMAC_OPTIONS

# Sets up build-address (ASan, UBSan and the fuzzers' coverage) or build-thread (TSan). There are no
# shims, because a sanitizer has a malloc of its own.
configure_sanitized() {
    local sanitizers=thread flags=-fno-sanitize-recover=all fuzzers=false
    if [[ $1 == address ]]; then
        sanitizers=address,undefined flags+=' -fsanitize=fuzzer-no-link' fuzzers=true
    fi
    [[ ! -e build-$1/build.ninja ]] || return 0
    CC=clang CXX=clang++ quietly meson setup "build-$1" -Db_sanitize=$sanitizers -Db_lundef=false \
        -Dc_args="$flags" -Dcpp_args="$flags" -Doptimization=1 -Dshims=false -Dfuzzers=$fuzzers \
        -Dtests=enabled -Dbench=disabled -Dexamples=disabled
}
