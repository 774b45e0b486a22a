"""Heaps beside the real libc and C++ runtime, and pointers that outlive a heap."""

import re
import signal

import pytest
from shim.case_list import PROGRAMS, assert_passed, cases_of
from support import SOURCE, environment, line_of, run

STALE = SOURCE / "tests" / "shim" / "heaps" / "stale.cpp"
LEVELS = {"off": "", "sample": "track=sample,sample_interval=1K", "leaks": "track=leaks",
          "full": "track=full"}
# Without symbols, a std::string's code cannot be told from the rest of a static runtime.
NEEDS_SYMBOLS = "the_games_strings_are_in_the_heap"


def run_case(program, case, options):
    env = environment(options, preload=False)
    return run(PROGRAMS / program, case, env=env)


def runs():
    for variant in ("shared", "unoptimised", "own-new", "static-cxx", "archive", "stripped",
                    "stripped-no-exceptions"):
        for case in cases_of(f"set-heap-{variant}"):
            if case != NEEDS_SYMBOLS or "stripped" not in variant:
                for level in LEVELS if variant == "shared" else ["off"]:
                    yield variant, case, level


@pytest.mark.parametrize("variant, case, level", runs())
def test_set_heap(variant, case, level):
    result = run_case(f"set-heap-{variant}", case, LEVELS[level])
    assert_passed(result)


def warnings(case, options="track=full"):
    result = run_case("stale-pointers", case, options)
    assert result.returncode == 0, result.stderr
    return result.stderr


def frame(marker):
    """A pattern for the rest of a line and those that follow it, up to the frame at the marker."""
    return rf".*\n(  \w.*\n){{0,2}}    .*/stale.cpp:{line_of(STALE, marker)}\n"


def test_each_global_is_named_once_with_both_sites():
    text = warnings("globals")
    assert text.startswith('sumac: warning: heap "cave?[2J" is destroyed while pointers')
    assert re.search("destroyed at" + frame("destroyed here"), text)
    found = re.findall(r"  (a|\d+) pointer.* in the global .*\n  which is (\S+)\n", text)
    assert sorted(found) == [("50", "g_crowd"), ("a", "g_boss"), ("a", "g_target")]
    assert len(re.findall("leads to block" + frame("spawned here"), text)) == 3
    assert text.count("of the class Enemy") == 3


def test_blocks_from_one_site_are_counted_together():
    text = warnings("blocks")
    assert re.search("  3 pointers, such as one at offset 8 of block" + frame("camera made here"),
                     text)
    assert len(re.findall("leads to block" + frame("spawned here"), text)) == 1


def test_every_threads_variables_are_searched():
    threads = re.findall(r"a pointer in a thread-local of thread (\d+)", warnings("thread_locals"))
    assert len(threads) == len(set(threads)) == 2


def test_stacks_freed_blocks_ended_threads_and_other_heaps_do_not_count():
    assert warnings("nothing_that_counts") == ""


def test_nothing_is_said_below_full():
    assert warnings("globals", "track=leaks") == ""


def test_a_long_warning_is_cut():
    text = warnings("many_sites")
    assert text.count("leads to block") == 10 and "and at least 15 more" in text


def test_a_heap_for_each_frame_neither_repeats_itself_nor_hides_a_levels():
    text = warnings("every_frame_and_then_a_level")
    assert re.findall(r"which is (g_\w+)", text) == ["g_target", "g_boss"]
    assert text.count("only some are checked") == 1


def test_an_empty_heap_is_not_scanned():
    """Scans this frequent would be paced, with a message."""
    assert warnings("emptied_in_every_frame") == ""


@pytest.mark.parametrize("case, options, error, ending", [
    ("write_later", "", "write after free", signal.SIGABRT),
    ("free_later", "", "double free", signal.SIGABRT),
    ("write_later", ",guard_pages=all", "after free", signal.SIGSEGV)])
def test_a_later_use_is_explained_as_after_any_free(case, options, error, ending):
    result = run_case("stale-pointers", case, "track=full" + options)
    assert result.returncode == -ending and error in result.stderr
    assert re.search("allocated at" + frame("spawned here"), result.stderr)
    assert re.search("freed at" + frame("destroyed here"), result.stderr)
