"""Every case on glibc, and on Sumac by each way in and in both modes."""

import shutil

import pytest
from support import BUILD, LIBRARY, run

PROGRAMS = BUILD / "tests" / "shim"
MODES = {"fast": "track=0", "tracked": "track=1"}
SKIPPED = 77

# Tracking is there to report these, as tests/track checks.
HEAP_ERRORS = {
    "a_wrong_size_given_to_delete_does_no_harm",
    "blocks_freed_by_the_wrong_family_do_no_harm",
}
# How Sumac is linked makes no difference to these, and they are the slow ones.
ONLY_PRELOADED = (
    "a_child_forked", "a_data_limit", "a_producer", "an_address_space", "blocks_of_every_size",
    "calloc_clears", "every_power", "holes", "impossible", "memory_around", "realloc_",
    "statistics", "the_heap_survives", "threads_that_allocate", "trim",
)


def runs():
    for program in ("c", "operators", "own-operators", "own-malloc"):
        cases = run(PROGRAMS / f"{program}-plain", check=True).stdout.split()
        ways = [path.name.removeprefix(program + "-")
                for path in sorted(PROGRAMS.glob(program + "-*")) if path.is_file()]
        assert cases and "shared" in ways
        for case in cases:
            for way in ["plain"] if case.startswith(ONLY_PRELOADED) else ways:
                heaps = ["fast"] + ["tracked"] * (case not in HEAP_ERRORS)
                for heap in heaps + ["glibc"] * (not is_linked(way)):
                    yield pytest.param(f"{program}-{way}", case, heap, id=f"{case}-{way}-{heap}")


def is_linked(way):
    return "shared" in way or "archive" in way


def run_case(program, case, heap, directory, preload="", options=None):
    """`timeout` also ends a child that hangs. Meson would have glibc fill every block."""
    return run("timeout", "-s", "KILL", "120", "env", "--unset=MALLOC_PERTURB_",
               f"LD_PRELOAD={preload}", f"CASE_HEAP={heap}",
               f"SUMAC_OPTIONS={MODES.get(heap, '') if options is None else options}",
               f"SUMAC_CONTROL_DIR={directory}", PROGRAMS / program, case,
               cwd=directory, timeout=None)


def assert_passed(result):
    if result.returncode == SKIPPED:
        pytest.skip(result.stderr)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.mark.parametrize("program, case, heap", runs())
def test_case(program, case, heap, directory):
    preload = "" if heap == "glibc" or is_linked(program) else LIBRARY
    assert_passed(run_case(program, case, heap, directory, preload))


@pytest.mark.parametrize("heap", MODES)
@pytest.mark.parametrize("way", ["shared", "archive"])
@pytest.mark.parametrize("program, case", [
    ("c", "every_entry_point_serves_one_heap"),
    ("c", "blocks_cross_to_and_from_a_deepbind_plugin"),
    ("c", "fork_handlers_allocate"),
    ("c", "new_fails_properly_in_a_plugin"),
    ("c", "the_heap_works_before_constructors_and_after_exit"),
    ("operators", "every_form_of_new_pairs_with_its_delete"),
    ("operators", "objects_cross_to_and_from_a_deepbind_plugin"),
])
def test_linking_and_preloading_another_copy_gives_one_heap(program, case, way, heap, directory):
    copy = shutil.copy(LIBRARY, directory / "libsumac-copy.so")
    assert_passed(run_case(f"{program}-{way}", case, heap, directory, copy))


@pytest.mark.parametrize("expected, preload, options, found", [
    ("fast", "", "", "glibc"),
    ("tracked", LIBRARY, "", "fast"),
    ("fast", LIBRARY, "track=1", "tracked"),
])
def test_a_case_fails_on_the_wrong_heap(expected, preload, options, found, directory):
    result = run_case("c-plain", "malloc_info_writes_xml", expected, directory, preload, options)
    assert result.returncode == 1
    assert f"the heap is {found}, not {expected}" in result.stderr
