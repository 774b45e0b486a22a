"""dump_at_exit, snapshot_at_exit and leak_exit_code, in a game and in its children."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from puppet.snapshot_file import LOST, Snapshot
from puppet.stage import PUPPET, TIDY_GAME, TIDY_SOURCE, parse_rows, rows_of, sizes_in
from support import BUILD, COMMAND, line_of, run

QUITTER = BUILD / "tests/snapshot/quitter"
GATE = "track=leaks,leak_check=lost,leak_exit_code=23,dump_at_exit=leaks.txt"
WITHOUT_HANDLERS = ["_exit", "_Exit", "quick_exit", "atexit", "signal", "children", "threads"]


def play(stage, options, *arguments, **more):
    return run(TIDY_GAME, *arguments, env=stage.environment("track=1," + options, True, **more))


def test_a_tidy_game_leaves_nothing(stage):
    result = play(stage, "dump_at_exit=leaks.txt,leak_exit_code=23")
    assert rows_of("leaks.txt") == []
    assert (result.returncode, result.stdout, result.stderr) == (0, "played\n", "")


@pytest.mark.parametrize("what, marker, size", [
    ("array", "leaks an array", 256), ("string", "leaks a string", 10),
    ("stream", "leaks a stream", None)])
def test_a_leak_is_named_and_fails_the_run(stage, what, marker, size):
    result = play(stage, "dump_at_exit=leaks.txt,leak_exit_code=23", what)
    ((file, line, actual_size, _),) = rows_of("leaks.txt")
    assert (Path(file).name, line) == (TIDY_SOURCE.name, line_of(TIDY_SOURCE, marker))
    assert size in (None, actual_size)
    assert (result.returncode, result.stdout) == (23, "played\n")
    assert f"1 unflagged block ({actual_size} bytes) left at exit" in result.stderr


@pytest.mark.parametrize("more", [{}, {"SUMAC_COMMAND": "/nonexistent"}], ids=["full", "plain"])
def test_the_status_needs_no_dump(stage, more):
    assert play(stage, "leak_exit_code=23", **more).returncode == 0
    assert play(stage, "leak_exit_code=23", "array", **more).returncode == 23
    assert os.listdir() == []


def test_a_game_that_failed_keeps_its_own_status(stage):
    assert play(stage, "leak_exit_code=23", "array", 5).returncode == 5


def test_flagged_blocks_do_not_fail_the_run(stage):
    game = stage.leaky("track=1,leak_exit_code=23")
    game.do("flag")
    assert game.end() == 0


def test_suppressed_blocks_do_not_fail_the_run(stage):
    Path("rules").write_text("file:puppet.c\n")
    game = stage.leaky("track=1,leak_exit_code=23,suppressions=rules")
    game.do("chdir", text="/")
    assert game.end() == 0
    assert "3 blocks" in game.errors()


def test_unreadable_suppressions_are_explained_and_the_dump_is_kept(stage):
    game = stage.leaky("track=1,dump_at_exit=leaks.txt,suppressions=missing-rules")
    game.end()
    assert "missing-rules" in game.errors()
    assert sizes_in("leaks.txt") == [100] * 3


def test_an_unwritable_dump_still_lets_the_run_be_judged(stage):
    options = "dump_at_exit=missing/leaks.txt,leak_exit_code=23"
    clean, leaky = play(stage, options), play(stage, options, "array")
    assert (clean.returncode, leaky.returncode) == (0, 23)
    assert "cannot write the dump" in clean.stderr
    assert "; see " not in leaky.stderr


def test_damage_found_at_exit_does_not_cost_the_dump(stage):
    game = stage.leaky("track=1,dump_at_exit=leaks.txt")
    game.do("overrun")
    assert game.end() == -signal.SIGABRT
    assert sizes_in("leaks.txt") == [100] * 3 and os.listdir(stage.control) == []


def test_options_that_need_tracking_say_so(stage):
    result = run(TIDY_GAME, "array", env=stage.environment("dump_at_exit=leaks.txt", True))
    assert "track=1" in result.stderr
    assert result.returncode == 0 and os.listdir() == []


def test_the_dump_follows_the_games_own_output(stage):
    played, dump = play(stage, "dump_at_exit=-", "array").stdout.split("\n", 1)
    assert played == "played" and [row[2] for row in parse_rows(dump)] == [256]


def test_the_path_has_the_pid_and_is_from_the_starting_directory(stage):
    os.mkdir("elsewhere")
    game = stage.leaky("track=1,dump_at_exit=100%%.%p.txt")
    game.do("chdir", text="elsewhere")
    game.end()
    assert sizes_in(f"100%.{game.pid}.txt") == [100] * 3


def test_a_snapshot_at_exit_is_scanned(stage):
    game = stage.start("track=1,snapshot_at_exit=end.sumac")
    game.do("holders")
    game.end()
    snapshot = Snapshot("end.sumac")
    assert snapshot.process.traits == 1 | 256
    assert snapshot.verdict(2001).reach == LOST and snapshot.chain(1002)[0] == [1001, 1002]


@pytest.mark.parametrize("program, sizes", [("", [100, 100, 100, 70]), (PUPPET, [70])],
                         ids=["fork", "exec"])
def test_a_child_does_not_overwrite_its_parents_file(stage, program, sizes):
    game = stage.leaky("track=1,dump_at_exit=leaks.txt")
    child = game.do("fork", text=program)
    game.do("leak", 1, 70)
    game.do("exit")
    assert os.listdir() == [f"leaks.txt.{child}"] and sizes_in(f"leaks.txt.{child}") == sizes
    game.end()
    assert sizes_in("leaks.txt") == [100] * 3


def test_a_program_that_replaces_the_first_keeps_the_name(stage):
    game = stage.leaky("track=1,dump_at_exit=leaks.txt")
    game.do("exec", text=PUPPET)
    game.do("leak", 1, 70)
    game.end()
    assert os.listdir() == ["leaks.txt"] and sizes_in("leaks.txt") == [70]


def test_a_fork_keeps_its_status(stage):
    game = stage.leaky("track=1,leak_exit_code=23")
    game.do("fork")
    assert game.do("exit") == 0
    assert game.end() == 23


def test_children_can_be_left_untracked(stage):
    game = stage.leaky("track=1,track_children=0,dump_at_exit=leaks.%p")
    game.do("fork", text=PUPPET)
    game.do("leak", 1, 70)
    assert game.do("count") == 0 and stage.listed() == [game.pid]
    game.do("exit")
    game.end()
    assert os.listdir() == [f"leaks.{game.pid}"]


@pytest.mark.parametrize("how", WITHOUT_HANDLERS)
def test_a_game_that_skips_the_exit_handlers_is_judged_once(stage, how):
    options = GATE if how == "threads" else "track=1,leak_exit_code=23,dump_at_exit=leaks.txt"
    for leaks, status, expected in (0, 0, 0), (3, 5, 5), (3, 0, 23):
        result = run(QUITTER, how, leaks, status, env=stage.environment(options, True))
        assert (result.returncode, result.stdout) == (expected, "")
        # With threads running the scan is approximate, and an old copy of the last address counts.
        counts = {leaks, leaks - 1} if how == "threads" and leaks else {leaks}
        assert os.listdir() == ["leaks.txt"]
        assert sizes_in("leaks.txt") in [[100] * count for count in counts]
        assert result.stderr.count("left at exit") == bool(leaks)


@pytest.mark.parametrize("how", ["return", "exit", "_exit", "quick_exit"])
@pytest.mark.parametrize("leaks", [1, 200])
def test_frames_that_have_returned_hold_nothing_at_exit(stage, how, leaks):
    assert run(QUITTER, how, leaks, env=stage.environment(GATE, True)).returncode == 23
    assert sizes_in("leaks.txt") == [100] * leaks


@pytest.mark.parametrize("how", ["hold-exit", "hold-errx"])
def test_the_frames_that_called_exit_still_hold_their_blocks(stage, how):
    assert run(QUITTER, how, 0, env=stage.environment(GATE, True)).returncode == 0


def test_a_script_gets_the_status_of_a_game_in_usr_bin_and_its_tools_keep_theirs(stage):
    """The game is mounted over a program that the script does not need."""
    place = os.path.realpath(shutil.which("gcc", path="/usr/bin"))
    script = "set -e; ls / | sort | sed 1q >/dev/null; echo ready; $0 return $1; echo passed"
    for leaks, expected in (0, (0, "passed")), (1, (23, "_exit")):
        result = run("bwrap", "--dev-bind", "/", "/", "--ro-bind", QUITTER, place, COMMAND, "run",
                     "--track", "--set", "leak_exit_code=23", "--", "sh", "-c", script, place,
                     leaks, env=stage.environment())
        assert result.stdout.startswith("ready"), result.stderr
        assert (result.returncode, result.stdout.strip()[-len(expected[1]):]) == expected


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_script_whose_children_are_untracked_cannot_pass(stage, shell):
    result = run(shell, "-c", "$0 return 1; true", QUITTER,
                 env=stage.environment("track=1,track_children=0,leak_exit_code=23", True))
    assert result.returncode == 23 and "track_children=0" in result.stderr
