"""Each case of tests/shim passes on Sumac on the port, unless the table here says why it cannot."""

import pytest
from port import EMULATOR, NAME, on_sumac
from shim.case_list import MODES, PROGRAMS, SKIP_STATUS, cases_of, modes_of
from support import run, without_advice_on_fills

QEMU = ("aarch64", "aarch64-16k", "aarch64-64k")

# Each row has the cases, the ports that cannot run them, and the reason.
UNSUPPORTED = [
    (["an_address_space_limit_can_be_used", "a_data_limit_can_be_used",
      "a_small_program_fits_a_small_limit", "a_threads_first_call_frees_a_full_heap",
      "realloc_shrinks_in_a_full_heap", "new_succeeds_once_its_handler_has_made_room"],
     QEMU, "qemu ignores limits on memory"),
    (["the_heap_survives_running_out_of_mappings"],
     QEMU, "qemu shares the limit on mappings with the program, and cannot run at that limit"),
    (["a_child_forked_under_load_has_a_heap", "fork_handlers_allocate",
      "the_first_call_may_come_from_pthread_atfork"],
     QEMU, "qemu aborts when the child of a threaded program starts a thread"),
    (["all_memory_can_be_locked"],
     QEMU, "qemu's own memory is locked too, and counts as resident"),
    (["threads_allocate_with_no_key_left", "threads_that_allocate_while_exiting_leave_nothing",
      "threads_that_first_allocate_while_exiting_leave_nothing"],
     QEMU, "qemu's own resident memory grows with each thread that has run"),
    (["the_process_ends_with_its_last_thread"],
     ["aarch64-64k"], "qemu never wakes a thread that joins the main thread, on glibc too"),
    (["new_fails_properly_in_a_plugin", "new_fails_properly_in_a_deepbind_plugin",
      "new_fails_properly_in_a_plugin_with_its_own_runtime"],
     ["old-glibc"], "Debian 11's C++ runtime is too old for a plugin that is compiled here"),
]

# qemu aborts when the child of a threaded program starts a thread. With tracking on, Sumac's
# control thread is what makes these programs threaded, so they run without it.
WITHOUT_CONTROL_THREAD = {"reused_descriptors_get_nothing_of_the_heaps"}

# Debian 11's C++ runtime is too old for a program that is compiled here.
PROGRAM_NAMES = ["c-plain"] if NAME == "old-glibc" else ["c-plain", "operators-plain"]
CASES = {case: program for program in PROGRAM_NAMES for case in cases_of(program, EMULATOR)}
SKIPS = {case: reason for cases, ports, reason in UNSUPPORTED if NAME in ports for case in cases}


def test_the_tables_name_only_cases_that_exist():
    assert (SKIPS.keys() | WITHOUT_CONTROL_THREAD) - CASES.keys() == set()


@pytest.mark.parametrize("case, heap", [(case, heap) for case in CASES for heap in modes_of(case)])
def test_case(case, heap, tmp_path):
    def run_on(heap, words):
        return run("timeout", "-s", "KILL", "120", "env", f"CASE_HEAP={heap}",
                   f"SUMAC_CONTROL_DIR={tmp_path}", *words, PROGRAMS / CASES[case], case,
                   cwd=tmp_path, timeout=None)

    def outcome_on_glibc():
        result = run_on("glibc", EMULATOR)
        return f"On glibc's malloc its status is {result.returncode}. {result.stderr}"

    if case in SKIPS:
        pytest.skip(SKIPS[case])
    options = MODES[heap]
    if NAME in QEMU and case in WITHOUT_CONTROL_THREAD:
        options += ",control=0"
    result = run_on(heap, on_sumac(options))
    if result.returncode == SKIP_STATUS:
        pytest.skip(result.stderr)
    # A case may start one of this machine's own programs, which cannot load the port's library.
    errors = [line for line in without_advice_on_fills(result.stderr).splitlines()
              if "cannot be preloaded" not in line]
    assert (result.returncode, errors) == (0, []), outcome_on_glibc()
