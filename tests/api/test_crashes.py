"""The explanation of a crash, snapshot_at_crash and snapshot_at_oom, against crashes.c."""

import fcntl
import os
import re
import resource
import subprocess
from pathlib import Path
from signal import SIGABRT, SIGSEGV

import pytest
from command.reporting import document, report
from puppet.stage import stage  # noqa: F401
from support import BUILD, COMMAND, line_of, run

PROGRAM = BUILD / "tests/api/crashes"
OPTION = "snapshot_at_crash=crash.snap"


def at(marker):
    return f"crashes.c:{line_of(Path(__file__).parent / 'crashes.c', f'/* {marker} */')}\n"


def under(heading, text):
    """The frames under the first such heading."""
    return re.search(rf"  {heading}\n((?:    .*\n)+)", text)[1]


@pytest.fixture
def crash(stage):  # noqa: F811
    def start(*words, status=-SIGSEGV, options=f"track=full,{OPTION}", **keywords):
        return stage.sumac("run", "--set", options, "--", PROGRAM, *words, status=status,
                           **keywords).stderr
    return start


@pytest.mark.parametrize("way, marker", [("freed", "FOLLOWS"), ("call", "CALLS")])
def test_a_pointer_from_freed_memory_is_traced_to_its_block(crash, way, marker):
    said = crash(way)
    assert "this value was read from freed memory" in said and ", which is freed" in said
    for text in (said, report("crash.snap"), document("crash.snap")["crash"]):
        assert under("crashed at", text).splitlines(True)[0].endswith(at(marker))
        assert at("MADE") in under("allocated at", text) and at("FREED") in under("freed at", text)


@pytest.mark.parametrize("way, reading", [
    ("unwritten", "never written"), ("null", "null pointer"), ("overflow", "overflowed"),
    ("overflow-in-thread", "overflowed"), ("overflow-in-c11-thread", "overflowed"),
    ("protected", "the address is at offset 40 of block")])
def test_each_kind_of_address_has_its_own_reading(crash, way, reading):
    said = crash(way)
    readings = ["never written", "null pointer", "overflowed", "read from freed",
                "the address is at"]
    assert reading in said and sum(other in said for other in readings) == 1, said
    assert "crashes.c" in under("crashed at", said)
    assert document("crash.snap")["scan"] == "approximate"


def test_a_crash_inside_sumac_is_reported(crash):
    said = crash("inside")
    assert at("INSIDE") in under("crashed at", said) and ", which is freed" in said
    assert "wrote a snapshot" in said and document("crash.snap")["crash"]


@pytest.mark.parametrize("attempt", range(5))
def test_threads_that_crash_together_among_busy_ones_give_one_report(crash, attempt):
    said = crash("together")
    assert said.count("crash: SIGSEGV") == said.count("wrote a snapshot") == 1, said


@pytest.mark.parametrize("level", ["off", "sample", "leaks"])
def test_lower_levels_give_the_stack_and_say_what_they_lack(crash, level):
    said = crash("null", options=f"track={level},{OPTION}")
    assert at("NULL") in under("crashed at", said) and "Only the level 'full'" in said
    parts = {row["part"]: row["bytes"] for row in document("--view", "resident",
                                                           "crash.snap")["parts"]}
    assert parts["files"] > 500_000


def test_abort_is_a_crash_too(crash):
    assert "crash: SIGABRT" in crash("abort", status=-SIGABRT)


@pytest.mark.parametrize("handler, status", [
    ("exits", 42), ("raises", -SIGSEGV), ("aborts", -SIGABRT), ("returns", -SIGSEGV)])
def test_a_crash_is_explained_by_default_once_the_games_handler_ends_it(crash, handler, status):
    assert run(PROGRAM, "null", handler).returncode == status
    said = crash("freed", handler, status=status, options="track=full")
    assert said.count("crash: ") == 1 and said.startswith("handler\nsumac: crash: SIGSEGV"), said
    assert at("FOLLOWS") in under("crashed at", said) and at("FREED") in under("freed at", said)
    assert os.listdir() == []


def test_faults_that_the_game_recovers_from_leave_nothing_and_hide_nothing(crash):
    assert crash("none", "recovers", status=0) == "" and os.listdir() == []
    assert crash("freed", "recovers", status=-SIGABRT).count("crash: ") == 1
    assert at("FOLLOWS") in under("crashed at", document("crash.snap")["crash"])


def test_a_signal_stack_that_the_handler_did_not_ask_for_is_never_written(crash):
    assert crash("beside", "jumps", status=0) == ""


def test_a_crash_in_the_games_handler_comes_after_the_first(crash):
    said = crash("freed", "crashes")
    assert at("FOLLOWS") in under("crashed at", said)
    assert at("NULL") in under("the game's handler then crashed with SIGSEGV at", said)


def test_a_handler_set_without_the_shim_reaches_its_predecessor(crash):
    assert crash("null", "bypassed", status=42).startswith("plugin\nhandler\n")


def test_a_signal_that_the_kernel_cannot_deliver_still_kills(crash):
    assert run(PROGRAM, "full-fiber").returncode == -SIGSEGV
    assert "await_tick" in under("crashed at", crash("full-fiber"))


def test_another_thread_cannot_exit_during_the_report(crash):
    assert "freed at" in crash("exit-meanwhile")


@pytest.mark.parametrize("words, line", [
    ([], "its class is"), (["freed"], "a live block from the same stack has the class")])
def test_the_class_of_the_block_is_named(stage, words, line):  # noqa: F811
    said = stage.sumac("run", "--track", "--set", OPTION, "--", PROGRAM.with_name("classes"),
                       *words, status=-SIGSEGV).stderr
    assert f"\n  {line} audio::Echo\n" in said and f"{line} audio::Echo" in report("crash.snap")


@pytest.mark.parametrize("words, status, options, count", [
    (["trust"], 5, "track=full", 1), (["freed"], -SIGSEGV, "track=full", 1),
    (["freed", "exits"], 42, "track=full", 1), (["none"], 0, "track=full", 0),
    (["null"], -SIGSEGV, "track=leaks", 0), (["null"], -SIGSEGV, "track=full,fill=0", 0),
    (["trust"], 5, "track=full,guard_pages=4096", 0)])
def test_an_abnormal_end_mentions_the_fill_once(crash, words, status, options, count):
    said = crash(*words, status=status, options=options)
    assert said.count("freed memory is filled") == said.count("guard_pages") == count, said


def test_a_launchers_tools_do_not_mention_the_fill(stage):  # noqa: F811
    script = f"/bin/false; (exit 1); {PROGRAM} trust; exit $?"
    said = stage.sumac("run", "--track", "--", "sh", "-c", script, status=5).stderr
    assert said.count("\n") == 1 and "If crashes fails" in said


def test_a_game_in_a_system_directory_mentions_the_fill(stage):  # noqa: F811
    assert "If false fails" in stage.sumac("run", "--track", "--", "/bin/false", status=1).stderr


def test_a_heap_error_is_not_explained_again_as_a_crash(crash):
    said = crash("twice", status=-SIGABRT, options="track=full")
    assert "double free" in said and "crash:" not in said and "is filled" not in said


def test_a_guard_page_is_explained_although_the_game_sets_a_handler_later(crash):
    said = crash("freed", "raises", options="track=1,guard_pages=24")
    assert "use after free" in said and "crash:" not in said


def test_the_core_dump_is_of_the_fault(crash):
    # With a second thread, gdb can lose track of a process that is dying.
    wrapper = f"{COMMAND} run -t -s {OPTION},control=off --"
    said = run("gdb", "-batch", "-ex", f"set exec-wrapper {wrapper}",
               "-ex", "run", "-ex", "continue", "-ex", "print $_siginfo.si_code", "-ex", "frame",
               "-ex", "continue", "--args", PROGRAM, "null").stdout
    assert re.search(r"\$1 = 1\n#0 .*follow_null", said), said
    assert "terminated with signal SIGSEGV" in said and Path("crash.snap").exists()


def test_a_reader_that_never_reads_cannot_hang_it(stage):  # noqa: F811
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    status = subprocess.call([PROGRAM, "freed"], stderr=writer, timeout=60,
                             env=stage.environment(f"track=1,crash_timeout=2s,{OPTION}", True))
    os.close(reader)
    os.close(writer)
    assert status == -SIGSEGV and "freed at" in report("crash.snap")


def test_with_tracking_off_nothing_is_said(crash):
    assert crash("null", options="track=off") == ""


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


@pytest.mark.parametrize("more, keywords", [(",limit=50M", {}),
                                            ("", {"preexec_fn": limit_address_space})])
def test_an_allocation_that_fails_writes_one_snapshot(crash, more, keywords):
    said = crash("exhaust", status=0, options=f"track=leaks,snapshot_at_oom=oom.snap{more}",
                 **keywords)
    assert said.count("out of memory") == 1 and at("HOARDS") in under("asked for at", said)
    hoard = document("oom.snap")["groups"][0]
    assert (hoard["function"], hoard["holders"]["root"]) == ("exhaust", "kept")
    assert hoard["bytes"] > 30 << 20
