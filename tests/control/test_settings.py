"""sumac set and sumac break, against a running game."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from puppet.snapshot_file import Snapshot
from puppet.stage import LEAK_LINE, PATIENCE, eventually, rows_of, sizes_in
from support import SOURCE

LINE = f"puppet.c:{LEAK_LINE}"
UNTRACKED = "control=on"


def test_a_break_starts_tracking_and_can_be_cleared_and_set_again(stage):
    game = stage.start(UNTRACKED)
    assert "is now leaks" in stage.sumac("break", LINE, game.pid).stdout
    for size in (71, 72):
        game.do("leak", 1, size)
        said = game.errors()
        assert re.search(rf"break at .*{size} bytes", said) and LINE in said
        stage.sumac("break", "off")
        game.do("leak", 1, 99)
        assert game.errors() == ""
        stage.sumac("break", LINE)
    stage.sumac("break", "off")
    assert game.end() == 0 and game.errors() == ""


def test_clearing_a_break_starts_no_tracking(stage):
    game = stage.start(UNTRACKED)
    stage.sumac("break", "off", game.pid)
    assert not game.do("is_tracking")


def test_a_break_at_an_id_hits_only_that_block_and_a_past_one_is_refused(stage):
    game = stage.leaky()
    stage.sumac("dump", "--ids", "leaks.txt")
    *_, number, last = rows_of("leaks.txt")[-1]
    stack, ordinal = last.split("#")
    stage.sumac("break", f"{stack}#{int(ordinal) + 2}", "--size", 81)
    for past in (last, number):
        assert "has been made already" in stage.sumac("break", past, status=1).stderr
    for size in (81, 82, 83):
        game.do("leak", 1, size)
    said = game.errors()
    assert re.findall(r"break at .*?(\d+) bytes", said) == ["82"]
    assert "81 bytes were expected" in said


def test_a_game_waits_at_the_break_for_a_debugger(stage):
    game = stage.start(UNTRACKED)
    stage.sumac("break", "--wait", LINE)
    game.send("leak", 1, 70)
    eventually(lambda: "waiting for a debugger" in game.errors())
    gdb = subprocess.run(["gdb", "-batch", "-nx", "-p", str(game.pid), "-ex", "continue", "-ex",
                          "backtrace"], capture_output=True, text=True, timeout=PATIENCE)
    assert "SIGTRAP" in gdb.stdout and LINE in gdb.stdout


def test_a_line_that_has_no_code_is_pointed_out(stage):
    stage.start(UNTRACKED)
    assert "nowhere.c" in stage.sumac("break", "nowhere.c:3").stderr
    assert "FILE:LINE" in stage.sumac("break", "nowhere", status=2).stderr


def test_guard_pages_come_and_go(stage):
    game = stage.start(UNTRACKED)
    assert "is now full" in stage.sumac("set", "guard_pages=64", "on_error=log").stdout
    game.do("leak", 1, 64)
    game.do("overrun")
    assert "puppet.c" in game.errors()
    stage.sumac("set", "guard_pages=off")
    game.do("leak", 1, 64)
    game.do("overrun")
    assert game.errors() == ""
    game.do("free_all")
    assert "overrun" in game.errors()


@pytest.mark.parametrize("start", [UNTRACKED, "track=leaks,dump_at_exit=other.txt"])
@pytest.mark.parametrize("ending", ["exit", "signal"])
def test_exit_files_go_where_the_command_was_run(stage, start, ending):
    game = stage.start(start)
    Path("it's 100%").mkdir()
    stage.sumac("set", "Dump-At-Exit=leaks.txt", "leak_exit_code=23", game.pid, cwd="it's 100%")
    stage.sumac("flag")
    game.do("leak", 2, 70)
    if ending == "signal":
        game.process.terminate()
        game.process.wait(PATIENCE)
    assert game.end() == (23 if ending == "exit" else -signal.SIGTERM)
    assert sizes_in("it's 100%/leaks.txt") == [70, 70] and not Path("other.txt").exists()


def test_a_crash_is_saved_once_that_is_asked_for(stage):
    game = stage.start(UNTRACKED)
    stage.sumac("set", "snapshot_at_crash=crash.snap")
    game.process.send_signal(signal.SIGSEGV)
    assert game.process.wait(PATIENCE) == -signal.SIGSEGV
    assert Snapshot("crash.snap").process.pid == game.pid


def test_some_options_can_change_only_until_tracking_starts(stage):
    game = stage.start(UNTRACKED)
    stage.sumac("set", "event_log=events.txt", "fill=off")
    game.do("leak", 1, 4321)
    assert "once tracking has started" in stage.sumac("set", "fill=on", status=1).stderr
    game.end()
    assert "4321" in Path("events.txt").read_text()


def test_a_refusal_has_a_reason_and_changes_nothing(stage):
    game = stage.start(UNTRACKED)
    refusal = stage.sumac("set", "dump_at_exit=leaks.txt", "min_page_size=16M", status=1).stderr
    assert re.search("min_page_size cannot change.*because", refusal)
    for wrong in (["on_error=maybe"], ["colour=red"], [], [game.pid], ["snapshot_dir=/dev/null/x"]):
        assert stage.sumac("set", *wrong, status=2).stderr
    assert not game.do("is_tracking")
    assert game.end() == 0 and not Path("leaks.txt").exists()


def test_the_manual_says_which_options_can_change(stage):
    manual = (SOURCE / "docs/options.md").read_text()
    defaults = dict(re.findall(r"^\| `(\w+)` \|(?: `(\S+)`)? \|", manual, re.M))
    section = manual.partition("## Changing options")[2].partition("\n## ")[0]
    fixed = set(re.findall(r"`(\w+)`", section.partition("\n- ")[2]))
    game = stage.start("track=full")
    for key, value in defaults.items():
        said = stage.sumac("set", f"{key}={value}", game.pid, status=int(key in fixed))
        assert ("because" in said.stderr) == (key in fixed)
    assert 10 < len(fixed) < len(defaults) and game.end() == 0
