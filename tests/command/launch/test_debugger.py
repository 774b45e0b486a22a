"""--break and --gdb, with a real gdb."""

import re
from pathlib import Path

import pytest
from puppet.stage import LEAK_LINE, TIDY_GAME, TIDY_SOURCE, rows_of
from support import SOURCE, line_of, run

LINE = line_of(TIDY_SOURCE, "leaks an array")
PLACE = f"tidy_game.cpp:{LINE}"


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


def test_hits_of_a_busy_break_are_counted(stage):
    game = stage.start(f"track=1,break=puppet.c:{LEAK_LINE}")
    game.do("leak", 10982, 16)
    game.end()
    said = game.errors()
    assert said.count("break at block") == 1 and said.endswith("not shown: 10981\n")
    assert said.count("sumac: ") == 6


def test_the_extension_answers_in_gdb_at_a_break(stage, gdb, leak):
    commands = ["sumac block (char *)$sumac_block + 5", "sumac dump --ids 'my leaks'",
                "sumac stats", "frame", "sumac block argc", "sumac flag", "sumac dump -",
                "help sumac", "sumac block", "sumac dump /nowhere/file", "continue"]
    result = stage.sumac("run", "--gdb", "--break", leak[3], "--", TIDY_GAME, "array",
                         input="\n".join(commands) + "\n")
    block, dump, stats, frame, other, flag, empty, usage, *_ = result.stdout.split("(gdb) ")[1:]
    assert f"offset 5 of block {leak[3]} (256 bytes" in block and PLACE in block
    assert re.fullmatch("wrote .* to my leaks.*\n", dump)
    assert rows_of("my leaks")[-1][:4] == leak
    # Nothing that was asked has taken an allocation number, or left the game's frame.
    assert re.search(rf"(?m)^allocations +{leak[3]}$", stats) and PLACE in frame
    assert (flag, empty) == (f"flagged at allocation {leak[3]}\n", "") and "in no block" in other
    assert all(f"sumac {name} --" in usage
               for name in ("block", "owner", "flag", "dump", "snapshot", "stats"))
    assert "Usage: sumac block" in result.stderr and "/nowhere" in result.stderr
    assert "Traceback" not in result.stderr and "Python Exception" not in result.stderr


def test_the_extension_starts_a_hunt_in_a_game_that_gdb_attaches_to(stage, gdb):
    game = stage.start("")
    game.do("holders", 1)

    def attach(*commands):
        words = [word for command in commands for word in ("-ex", command)]
        return run("gdb", "-batch", "-nx", "-x", SOURCE / "tools/sumac/launch/sumac-gdb.py", "-p",
                   game.pid, *words, env=stage.environment())
    first = attach("sumac dump -", "sumac stats", "sumac flag")
    assert "tracking is off" in first.stderr and "tracking is now on" in first.stdout
    assert re.search(r"(?m)^tracking +off$", first.stdout)
    game.do("leak", 3, 100)
    attach("sumac dump leaks")
    assert [row[1:3] for row in rows_of("leaks")] == [(LEAK_LINE, 100)] * 3
    assert game.errors() == "" and game.end() == 0


def test_the_extension_names_heaps(stage, gdb):
    game = stage.start("track=leaks")
    game.do("heaps", 1, "cave")
    game.do("leak", 1, 100)
    game.do("level", 0)
    game.do("heaps", 1, "town")
    game.do("leak", 1, 100)
    commands = ["sumac block kept->next", "sumac block kept", "sumac stats"]
    said = run("gdb", "-batch", "-nx", "-x", SOURCE / "tools/sumac/launch/sumac-gdb.py", "-p",
               game.pid, *(word for command in commands for word in ("-ex", command)),
               env=stage.environment()).stdout
    assert "which is unflagged, in the heap 'cave'" in said, said
    assert "which is untracked, in the heap 'town'" in said, said
    assert re.search(r"HEAP\n.*  (cave|town)\n.*  (cave|town)\n", said), said
