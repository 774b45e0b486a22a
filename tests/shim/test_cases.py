"""Every case on glibc, and on Sumac with each linkage and with tracking off and on."""

import shutil

import pytest
from shim.case_list import MODES, PROGRAMS, assert_passed, cases_of, modes_of, run_case
from support import LIBRARY

# These cases are slow, and the linkage makes no difference to them, so they run only preloaded.
ONLY_PRELOADED = {
    "a_child_forked_under_load_has_a_heap",
    "a_data_limit_can_be_used",
    "a_producer_reuses_what_its_consumer_frees",
    "an_address_space_limit_can_be_used",
    "blocks_of_every_size_are_aligned_and_apart",
    "calloc_clears_memory_that_was_used",
    "every_power_of_two_is_an_alignment",
    "holes_in_the_heap_do_not_use_up_mappings",
    "impossible_requests_fail_with_enomem",
    "memory_around_a_dead_threads_blocks_is_reused",
    "one_thread_forks_while_another_calls_popen",
    "realloc_keeps_contents_growing_and_shrinking",
    "realloc_shrinks_in_a_full_heap",
    "statistics_can_be_taken_while_threads_allocate",
    "the_heap_survives_running_out_of_mappings",
    "threads_that_allocate_while_exiting_leave_nothing",
    "trim_returns_what_an_idle_thread_loaded",
}


def runs():
    for program in ("c", "operators", "own-operators", "own-malloc"):
        linkages = [path.name.removeprefix(program + "-")
                    for path in sorted(PROGRAMS.glob(program + "-*")) if path.is_file()]
        assert "shared" in linkages
        for case in cases_of(f"{program}-plain"):
            for linkage in ["plain"] if case in ONLY_PRELOADED else linkages:
                for heap in modes_of(case) + ["glibc"] * (not links_sumac(linkage)):
                    yield pytest.param(f"{program}-{linkage}", case, heap,
                                       id=f"{case}-{linkage}-{heap}")


def links_sumac(linkage):
    return "shared" in linkage or "archive" in linkage


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.mark.parametrize("program, case, heap", runs())
def test_case(program, case, heap, directory):
    preload = "" if heap == "glibc" or links_sumac(program) else LIBRARY
    assert_passed(run_case(program, case, heap, directory, preload))


@pytest.mark.parametrize("options", ["track=leaks",
                                     "track=sample,sample_interval=4K,sample_guards=64"])
@pytest.mark.parametrize("program, case", [(program, case)
                                           for program in ("c-plain", "operators-plain")
                                           for case in cases_of(program)])
def test_case_at_a_lower_level(program, case, options, directory):
    assert_passed(run_case(program, case, "tracked", directory, LIBRARY, options))


@pytest.mark.parametrize("options", ["background=0", "background=0,control=0,snapshot_at_crash=s"],
                         ids=["control-thread", "signal-stack"])
@pytest.mark.parametrize("linkage", ["plain", "shared", "archive"])
def test_a_c11_thread_under_sumac_run(linkage, options, directory, monkeypatch):
    monkeypatch.setenv("SUMAC_RUN", "1")
    assert_passed(run_case(f"c-{linkage}", "a_c11_thread_is_treated_like_a_posix_thread", "fast",
                           directory, "" if links_sumac(linkage) else LIBRARY, options))


@pytest.mark.parametrize("heap", MODES)
@pytest.mark.parametrize("linkage", ["shared", "archive"])
@pytest.mark.parametrize("program, case", [
    ("c", "every_entry_point_serves_one_heap"),
    ("c", "a_c11_thread_is_treated_like_a_posix_thread"),
    ("c", "blocks_cross_to_and_from_a_deepbind_plugin"),
    ("c", "fork_handlers_allocate"),
    ("c", "new_fails_properly_in_a_plugin"),
    ("c", "the_heap_works_before_constructors_and_after_exit"),
    ("operators", "every_form_of_new_pairs_with_its_delete"),
    ("operators", "objects_cross_to_and_from_a_deepbind_plugin"),
])
def test_a_linked_and_a_preloaded_copy_share_one_heap(program, case, linkage, heap, directory):
    copy = shutil.copy(LIBRARY, directory / "libsumac-copy.so")
    assert_passed(run_case(f"{program}-{linkage}", case, heap, directory, copy))


@pytest.mark.parametrize("expected, preload, options, found", [
    ("fast", "", "", "glibc"),
    ("tracked", LIBRARY, "", "fast"),
    ("fast", LIBRARY, "track=1", "tracked"),
])
def test_a_case_fails_on_the_wrong_heap(expected, preload, options, found, directory):
    result = run_case("c-plain", "malloc_info_writes_xml", expected, directory, preload, options)
    assert result.returncode == 1
    assert f"the heap is {found}, not {expected}" in result.stderr
