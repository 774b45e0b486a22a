"""What the tests here and those in tests/ports both need to know about the cases."""

import pytest
from support import BUILD, run, without_advice_on_fills

PROGRAMS = BUILD / "tests" / "shim"
MODES = {"fast": "track=0", "tracked": "track=1"}
SKIP_STATUS = 77

# These cases misuse the heap in ways that glibc tolerates. Tracking reports the misuse, as
# tests/track checks, so they run only with tracking off.
HEAP_ERRORS = {
    "a_wrong_size_given_to_delete_does_no_harm",
    "blocks_freed_by_the_wrong_family_do_no_harm",
}


def cases_of(program, emulator=()):
    cases = run(*emulator, PROGRAMS / program, check=True).stdout.split()
    assert cases
    return cases


def modes_of(case):
    return ["fast"] if case in HEAP_ERRORS else list(MODES)


def run_case(program, case, heap, directory, preload="", options=None):
    """`timeout` ends a case's children too. MALLOC_PERTURB_, which Meson sets, would make glibc
    fill every block, and so spoil the cases that measure resident memory."""
    return run("timeout", "-s", "KILL", "120", "env", "--unset=MALLOC_PERTURB_",
               f"LD_PRELOAD={preload}", f"CASE_HEAP={heap}",
               f"SUMAC_OPTIONS={MODES.get(heap, '') if options is None else options}",
               f"SUMAC_CONTROL_DIR={directory}", PROGRAMS / program, case,
               cwd=directory, timeout=None)


def assert_passed(result):
    if result.returncode == SKIP_STATUS:
        pytest.skip(result.stderr)
    # A case may call exit with a failure, and leave it to an exit handler to succeed.
    assert (result.returncode, without_advice_on_fills(result.stderr)) == (0, "")
