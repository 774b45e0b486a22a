"""The cases on how the heap treats the kernel's memory, and on its background thread."""

import pytest
from shim.case_list import MODES, assert_passed, cases_of, run_case
from support import LIBRARY

PROGRAM = "kernel-plain"
QUICK = "purge_delay=100ms"
OPTIONS = {
    "a_freed_level_goes_back_while_the_game_sleeps": QUICK,
    "a_freed_level_goes_back_while_one_thread_seldom_calls": QUICK,
    "a_loader_does_not_empty_a_busy_threads_cache": "purge_delay=never",
    "a_loader_does_not_interrupt_a_busy_thread": "purge_delay=never",
    "a_purge_that_was_refused_is_not_tried_again": "purge_delay=40ms,background=0",
    "a_trim_leaves_no_huge_page_whole_behind_a_few_blocks": "huge_pages=on",
    "calloc_gives_zeros_where_purging_does_nothing": "purge_delay=10ms",
    "frames_take_no_huge_fault_among_other_threads": "background=0",
    "idle_threads_keep_little_after_a_wait_and_a_trim": QUICK,
    "purged_memory_is_closed_to_huge_pages": "huge_pages=on",
    "sumacs_threads_are_not_pinned_with_the_games": "control=on",
    "sumacs_threads_do_not_take_the_games_priority": "control=on",
    "sumacs_threads_stay_on_the_processors_of_the_start": "control=on",
    "the_background_thread_can_be_turned_off": "background=0",
    "the_background_thread_comes_and_goes_with_the_games": QUICK,
    "the_background_thread_does_not_wake_in_an_idle_game": QUICK,
}
# Ordinary programs do these, so they also run on glibc.
ON_GLIBC = ("a_program_that_has_had_threads", "a_signal_that_the_games_threads_block",
            "buffers_that_are_cut", "calloc_gives_zeros", "equal_arrays", "ever_larger_buffers",
            "idle_threads", "locking_after_loading", "memory_around_survivors", "zeroed_chunks")
# Headers, tables and the quarantine would count in these measurements. And while tracking, the
# control thread is always there, and takes the background thread's place.
UNTRACKED = ("a_loader_does_not_empty", "buffers_that_are_cut", "equal_arrays",
             "locking_after_loading", "memory_around_survivors", "realloc_shrinks",
             "background_thread", "sumacs_threads")


def heaps_of(case):
    heaps = ["fast"] if any(words in case for words in UNTRACKED) else list(MODES)
    return heaps + ["glibc"] * case.startswith(ON_GLIBC)


@pytest.mark.parametrize("case, heap",
                         [(case, heap) for case in cases_of(PROGRAM) for heap in heaps_of(case)])
def test_case(case, heap, tmp_path_factory):
    options = f"{MODES.get(heap, '')},{OPTIONS.get(case, '')}"
    assert_passed(run_case(PROGRAM, case, heap, tmp_path_factory.mktemp("kernel"),
                           "" if heap == "glibc" else LIBRARY, options))


def test_the_options_name_only_cases_that_exist():
    assert OPTIONS.keys() <= set(cases_of(PROGRAM))
