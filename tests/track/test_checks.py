"""Each heap error has its own message, which names the block and the lines concerned."""

import re
import signal
import subprocess

import pytest
from support import environment, run
from tracked import PROGRAMS, diagnostics, place, play, rows

SOURCE = "misuse.cpp"
POINTER = "0x[0-9a-f]+"
FINISHED = "finished\n"


def block(size):
    return rf"block \d+ \({size} bytes? at {POINTER}, id [0-9a-f]{{16}}#\d+\)"


def misuse(scenario, options=""):
    return play("misuse", *scenario.split(), options=options)


def expect(result, message, lines):
    """Sumac said one thing, whose stacks are those of `lines`: a marker for each heading."""
    (said,) = diagnostics(result.stderr)
    assert re.fullmatch(message, said.message)
    named = {heading: said.line_under(heading, SOURCE)
             for heading, frames in said.stacks.items() if frames}
    assert named == {heading: place(SOURCE, marker) for heading, marker in lines.items()}
    return said


def lines(marker, noticed_by, freed=False):
    return {"allocated at": f"{marker} made", f"noticed by {noticed_by} at": f"{marker} noticed",
            **({"freed at": f"{marker} freed"} if freed else {})}


def overrun(size, offset=None):
    return f"overrun: {block(size)} was written past its end, at offset {offset or size}"


def underrun(size):
    return f"underrun: {block(size)} was written before its start"


def double_free(size):
    return f"double free: {block(size)} was already freed"


def interior(call, offset, size):
    return f"invalid {call}: {POINTER} is an interior pointer, at offset {offset} of {block(size)}"


def written_after_free(size):
    return f"write after free: {block(size)} was changed at offset {size - 1}"


def stray(call, what, marker):
    return f"invalid {call}: {POINTER} {what}", {f"noticed by {call} at": f"{marker} noticed"}


ON_STACK = "is on this thread's stack"
STATIC = "is static memory, part of a program or library"
LATE = {"allocated at": "late made", "freed at": "late freed"}

ERRORS = {
    **{f"overrun {size}": (overrun(size), lines("overrun", "free"))
       for size in (0, 1, 16, 24, 1000, 100000, 20000000)},
    **{f"overrun_aligned {alignment}": (overrun(100), lines("aligned", "free"))
       for alignment in (32, 4096)},
    "overrun_then_realloc": (overrun(10), lines("regrown", "realloc")),
    "overrun_then_check": (overrun(10, 12), lines("checked", "a check")),
    "overrun_never_freed": (overrun(10), {"allocated at": "kept made"}),
    "overrun_into_neighbour": (overrun(600), lines("neighbour", "free")),
    **{f"underrun {count}": (underrun(40), lines("underrun", "free")) for count in (1, 8)},
    "underrun 16": (underrun(40).replace(r"#\d+", ""), lines("underrun", "free")),
    **{f"underrun_aligned {alignment}": (underrun(100), lines("aligned-under", "free"))
       for alignment in (32, 256)},
    **{f"double_free {size}": (double_free(size), lines("twice", "free", freed=True))
       for size in (0, 24, 100000, 6000000, 40000000)},
    "double_free_across_threads": (double_free(4), lines("threads", "delete", freed=True)),
    "realloc_after_free": (f"realloc after free: {block(24)} was already freed",
                           lines("stale", "realloc", freed=True)),
    "free_after_realloc_moved": (double_free(24), lines("moved", "free", freed=True)),
    **{f"free_interior {offset}": (interior("free", offset, 2 * offset), lines("interior", "free"))
       for offset in (1, 32, 1000000)},
    "realloc_interior": (interior("realloc", 16, 64), lines("inside", "realloc")),
    "free_stack": stray("free", ON_STACK, "free-stack"),
    "realloc_stack": stray("realloc", ON_STACK, "realloc-stack"),
    "delete_stack": stray("free", ON_STACK, "delete-stack"),
    "free_static": stray("free", STATIC, "free-static"),
    "realloc_static": stray("realloc", STATIC, "realloc-static"),
    "free_unwritten_pointer": stray("free", "was read from memory that was never written",
                                    "unwritten"),
    **{f"write_after_free {size}": (written_after_free(size),
                                    {**LATE, "noticed by free at": "churn here"})
       for size in (1, 24, 1001, 60000)},
    "write_after_free_then_trim 24": (written_after_free(24), LATE),
    "write_after_free_then_exit 1001": (written_after_free(1001), LATE),
    "custom_error": (r"pool: slot\S+2J taken twice", {"taken at": "custom made"}),
}


@pytest.mark.parametrize("scenario", ERRORS)
def test_an_error_is_named_and_aborts(scenario):
    result = misuse(scenario)
    expect(result, *ERRORS[scenario])
    assert result.returncode == -signal.SIGABRT
    assert "\x1b" not in result.stderr


def mismatch(size, made, passed_to):
    return (f"warning: mismatch: {block(size)} came from {re.escape(made)} "
            f"but was passed to {re.escape(passed_to)}")


WARNINGS = {
    "new_array_delete": (mismatch(30, "new[]", "delete"), lines("array-delete", "delete")),
    "new_array_of_objects_delete": (mismatch(r"\d+", "new[]", "delete"),
                                    lines("objects", "delete")),
    "new_delete_array": (mismatch(4, "new", "delete[]"), lines("delete-array", "delete[]")),
    "new_free": (mismatch(4, "new", "free"), lines("new-free", "free")),
    "new_realloc": (mismatch(4, "new", "realloc"), lines("new-realloc", "realloc")),
    "malloc_delete": (mismatch(4, "malloc", "delete"), lines("malloc-delete", "delete")),
    "wrong_size": (f"warning: wrong size: {block(48)} was passed to delete as 8 bytes",
                   lines("sized", "delete")),
}


@pytest.mark.parametrize("scenario", WARNINGS)
def test_a_mismatch_warns_once_and_frees_the_block(scenario):
    result = misuse(scenario, "leak_exit_code=3")
    expect(result, *WARNINGS[scenario])
    assert (result.returncode, result.stdout) == (0, FINISHED)


def test_log_carries_on_and_says_each_error_once():
    result = misuse("many_errors", "on_error=log")
    assert (result.returncode, result.stdout) == (0, FINISHED)
    kinds = [said.message.split(":")[0] for said in diagnostics(result.stderr)]
    assert sorted(kinds) == ["double free", "heap errors not shown because they repeated one above",
                             "invalid free", "invalid free", "overrun", "realloc after free",
                             "underrun", "write after free"]


def test_a_check_returns_how_many_faults_it_found():
    assert misuse("overrun_then_check", "on_error=log").stdout == "1 faults\n"


def test_trap_raises_sigtrap():
    result = misuse("overrun 5", "on_error=trap")
    expect(result, overrun(5), lines("overrun", "free"))
    assert result.returncode == -signal.SIGTRAP


def test_without_fills_freed_memory_keeps_its_contents():
    result = misuse("read_freed_and_unwritten", "fill=0")
    assert (result.stdout, result.stderr) == ("still here\n" + FINISHED, "")
    assert "still here" not in misuse("read_freed_and_unwritten").stdout


def test_a_double_free_is_named_without_a_quarantine():
    expect(misuse("double_free 24", "quarantine=0"), *ERRORS["double_free 24"])


@pytest.mark.parametrize("options, is_cut", [("", True), ("free_stacks=all", False)])
def test_a_call_that_frees_often_still_gives_its_line(options, is_cut):
    result = misuse("double_free_by_busy_call", options)
    said = expect(result, double_free(8), lines("busy", "free", freed=True))
    assert (len(said.stacks["freed at"]) == 1) == is_cut == ("free_stacks=all" in result.stderr)


def guard_page_overrun(size):
    return f"overrun: {block(size)} was read or written past its end, at offset {size}"


def used_after_free(size, offset):
    return f"use after free: {block(size)} was read or written at offset {offset}"


ACCESS = "noticed by an access at"
OVERRUN_DONE = {"allocated at": "overrun made", ACCESS: "overrun done"}


@pytest.mark.parametrize("scenario, options, message, named", [
    ("overrun 32", "guard_pages=all", guard_page_overrun(32), OVERRUN_DONE),
    ("overrun 13", "guard_pages=8-16,guard_align=1", guard_page_overrun(13), OVERRUN_DONE),
    ("overrun 9000000", "guard_pages=1M-", guard_page_overrun(9000000), OVERRUN_DONE),
    ("overread 48", "guard_pages=48", guard_page_overrun(48),
     {"allocated at": "overread made", ACCESS: "overread done"}),
    ("write_after_free 24", "guard_pages=24", used_after_free(24, 23),
     {**LATE, ACCESS: "late done"}),
    ("read_after_free 24", "guard_pages=24", used_after_free(24, 3),
     {"allocated at": "read made", "freed at": "read freed", ACCESS: "read done"}),
])
def test_guard_pages_fault_on_the_guilty_line(scenario, options, message, named):
    result = misuse(scenario, options)
    expect(result, message, named)
    assert result.returncode == -signal.SIGSEGV


@pytest.mark.parametrize("options", ["guard_pages=100-200", "guard_pages=all"])
def test_an_overrun_that_no_guard_page_stops_is_still_noticed_by_free(options):
    expect(misuse("overrun 13", options), overrun(13), lines("overrun", "free"))


def test_the_advice_for_an_overrun_stops_on_the_write():
    (options,) = re.findall(r"run again with (\S+)", misuse("overrun 13").stderr)
    expect(misuse("overrun 13", options), guard_page_overrun(13), OVERRUN_DONE)


def test_log_carries_on_past_a_guard_page():
    result = misuse("read_after_free 24", "guard_pages=24,on_error=log")
    assert (result.returncode, len(diagnostics(result.stderr))) == (0, 1)


def test_guard_pages_leave_other_crashes_alone():
    result = misuse("null_dereference", "guard_pages=all")
    assert result.returncode == -signal.SIGSEGV and "guard" not in result.stderr
    assert result.stderr.startswith("sumac: crash: SIGSEGV") and "null pointer" in result.stderr


def test_guard_pages_stay_under_the_limit_on_mappings():
    with open("/proc/sys/vm/max_map_count") as file:
        limit = int(file.read())
    if limit > 100000:
        pytest.skip("reaching this machine's limit would take too much memory")
    result = misuse(f"many_live_blocks {limit}", "guard_pages=20")
    (said,) = diagnostics(result.stderr)
    assert "some blocks get none" in said.message
    assert (result.returncode, result.stdout) == (0, FINISHED)


@pytest.mark.parametrize("which, message, named", [
    (0, f"at offset 7 of {block(40)}, which is unflagged and has the tag 'sound'",
     {"allocated at": "print-live made"}),
    (1, f"at offset 0 of {block(50)}, which is freed and has the tag 'sound'",
     {"allocated at": "print-freed made", "freed at": "print-freed freed"}),
    (2, "in no block", {}),
])
def test_a_block_can_be_printed(which, message, named):
    expect(misuse(f"print_blocks {which}"), f"{POINTER} is {message}", named)


@pytest.mark.parametrize("scenario", ["free_stack", "realloc_static", "double_free 100000",
                                      "free_interior 1000000"])
def test_the_cheap_checks_work_with_tracking_off(scenario):
    result = run(PROGRAMS / "misuse", *scenario.split(), env=environment(preload=False))
    (said,) = diagnostics(result.stderr)
    assert "track=1" in said.message
    assert result.returncode == -signal.SIGABRT


def test_an_error_found_at_exit_costs_neither_the_output_nor_the_dump(tmp_path):
    result = misuse("overrun_never_freed", f"dump_at_exit={tmp_path}/dump")
    assert (result.returncode, result.stdout) == (-signal.SIGABRT, FINISHED)
    assert [row[2] for row in rows((tmp_path / "dump").read_text())] == ["10"]


def test_a_game_with_its_own_log_on_stderr_is_reported_where_it_was_started(tmp_path):
    with open(tmp_path / "terminal", "w") as terminal:
        result = subprocess.run([PROGRAMS / "misuse", "overrun_with_own_log", "10"], cwd=tmp_path,
                                env=environment("track=1", preload=False), stderr=terminal)
    result.stderr = (tmp_path / "terminal").read_text()
    expect(result, overrun(10), lines("overrun", "free"))
    assert (tmp_path / "game.log").read_text() == ""
