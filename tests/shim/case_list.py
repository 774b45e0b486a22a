"""What the tests here and those in tests/ports both need to know about the cases."""

from support import BUILD, run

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
