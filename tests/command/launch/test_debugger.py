"""--break and --gdb, with a real gdb."""

import re
import shutil
from pathlib import Path

import pytest
from puppet.stage import TIDY_GAME, TIDY_SOURCE, rows_of
from support import line_of, run

LINE = line_of(TIDY_SOURCE, "leaks an array")
PLACE = f"tidy_game.cpp:{LINE}"


@pytest.fixture
def gdb():
    if not shutil.which("gdb") or run("gdb", "-batch", "-ex", "starti", "/bin/true").returncode:
        pytest.skip("gdb is missing, or may not trace")


@pytest.fixture
def leak(stage):
    """The row of the leaked array."""
    stage.sumac("run", "--track", "--set", "dump_at_exit=leaks.txt",
                TIDY_GAME, "array")
    (row,) = rows_of("leaks.txt")
    return row


def test_a_break_without_a_debugger_prints_the_stack_and_carries_on(stage, leak):
    by_number = stage.sumac("run", "--break", leak[3], TIDY_GAME, "array").stderr
    stable_id = re.search("[0-9a-f]{16}#1", by_number)[0]
    assert PLACE in by_number and "256 bytes" in by_number
    for where in (stable_id, PLACE):
        errors = stage.sumac("run", "--break", where, TIDY_GAME, "array").stderr
        assert errors.count("break at") == 1 and f"break at block {leak[3]} " in errors
    assert "diverged" in stage.sumac("run", "--break", leak[3], "--break-size", "255", TIDY_GAME,
                                     "array").stderr


def test_a_line_without_code_is_pointed_out(stage):
    errors = stage.sumac("run", "--break", "nowhere.cpp:1", TIDY_GAME).stderr
    assert "nowhere.cpp" in errors.split("\n")[0] and "never reached" in errors


def test_gdb_stops_in_the_games_frame_and_has_no_sumac_itself(stage, gdb, leak):
    commands = ("print argv[2]\nshell grep -c LD_PRELOAD /proc/$PPID/environ\n"
                'call (int) sumac_dump_unflagged_allocs("stopped.txt")\ncontinue\n')
    output = stage.sumac("run", "--gdb", "--break", leak[3], "--", TIDY_GAME, "array",
                         "0 $HOME's *", input=commands).stdout
    assert re.search(rf"#\d+ .* main .*\s+at .*{PLACE}\n{LINE}\t", output), output
    assert '"0 $HOME\'s *"' in output and "(gdb) 0\n" in output, output
    # The game flushes this as it exits. gdb's own account of a threaded program's exit varies.
    assert "played\n" in output, output
    assert leak in rows_of("stopped.txt")


def test_gdb_stops_in_the_games_frame_at_a_heap_error(stage, gdb):
    result = stage.sumac("run", "--gdb", "--track", "--", TIDY_GAME, "twice", input="")
    assert "double free" in result.stderr
    assert f"tidy_game.cpp:{line_of(TIDY_SOURCE, 'frees it first')}\n" in result.stderr
    assert re.search(r"#\d+ .*free_last .*\s+at .*tidy_game.cpp", result.stdout), result.stdout


def test_gdb_refuses_a_script(stage):
    Path("start.sh").write_text("#!/bin/sh\n")
    Path("start.sh").chmod(0o755)
    assert "break_wait" in stage.sumac("run", "--gdb", "./start.sh", status=126).stderr
