# shellcheck shell=bash
# Functions that the scripts in this directory share.

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# Prints the address of the Debian mirror that this machine uses.
debian_mirror() {
    # shellcheck disable=SC2016 # apt fills it in
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# Prints a new, empty directory for the reports of the step $1, which tools/count-tests reads.
new_report_directory() {
    local directory
    directory=$(realpath -m "$SUMAC_TEST_REPORTS/$1")
    rm -rf "$directory" && mkdir -p "$directory" && echo "$directory"
}

# meson_test STEP BUILD [ARG]...    Runs `meson test`. If SUMAC_TEST_REPORTS is set, it keeps there
# Meson's log, Meson's description of the build and each test program's own report.
meson_test() {
    local step=$1 build=$2 keep=()
    shift 2
    if [[ ${SUMAC_TEST_REPORTS-} ]]; then
        local -x SUMAC_STEP_REPORTS
        SUMAC_STEP_REPORTS=$(new_report_directory "$step") || return
        ln -s "$(realpath "$build")/meson-info" "$SUMAC_STEP_REPORTS/meson-info"
        keep=(--logbase "$SUMAC_STEP_REPORTS/log"
            --wrapper "'$(realpath "$(dirname "${BASH_SOURCE[0]}")")/with-report'")
    fi
    meson test -C "$build" --print-errorlogs "${keep[@]}" "$@"
}

# pytest_step STEP [ARG]...    The same for tests that pytest runs without Meson.
pytest_step() {
    local step=$1 wrapper=()
    shift
    if [[ ${SUMAC_TEST_REPORTS-} ]]; then
        local -x SUMAC_STEP_REPORTS
        SUMAC_STEP_REPORTS=$(new_report_directory "$step") || return
        wrapper=("$(dirname "${BASH_SOURCE[0]}")/with-report")
    fi
    "${wrapper[@]}" pytest-3 -q -p no:cacheprovider "$@"
}
