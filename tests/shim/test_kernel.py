"""The cases on how the heap treats the kernel's memory, and on its background thread."""

import pytest
from shim.case_list import MODES, assert_passed, cases_of, run_case
from support import LIBRARY

PROGRAM = "kernel-plain"
QUICK = "purge_delay=100ms"
OPTIONS = {
    "a_freed_level_goes_back_while_the_game_sleeps": QUICK,
    "a_freed_level_goes_back_while_one_thread_seldom_calls": QUICK,
    "a_purge_that_was_refused_is_not_tried_again": "purge_delay=40ms,background=0",
    "growing_does_not_visit_sleeping_threads": "purge_delay=never",
    "purged_memory_is_closed_to_huge_pages": "huge_pages=on",
    "the_background_thread_can_be_turned_off": "background=0",
    "the_background_thread_comes_and_goes_with_the_games": QUICK,
    "the_background_thread_does_not_wake_in_an_idle_game": QUICK,
}
# Ordinary programs do these, so they also run on glibc.
ON_GLIBC = ("a_program_that_has_had_threads", "a_signal_that_the_games_threads_block")


def heaps_of(case):
    """While tracking, the control thread is always there, and takes the other's place."""
    if case.startswith(ON_GLIBC):
        return [*MODES, "glibc"]
    return ["fast"] if "background_thread" in case else list(MODES)


@pytest.mark.parametrize("case, heap",
                         [(case, heap) for case in cases_of(PROGRAM) for heap in heaps_of(case)])
def test_case(case, heap, tmp_path_factory):
    options = f"{MODES.get(heap, '')},{OPTIONS.get(case, '')}"
    assert_passed(run_case(PROGRAM, case, heap, tmp_path_factory.mktemp("kernel"),
                           "" if heap == "glibc" else LIBRARY, options))


def test_the_options_name_only_cases_that_exist():
    assert OPTIONS.keys() <= set(cases_of(PROGRAM))
