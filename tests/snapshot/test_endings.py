"""A game that a signal ends still writes the files that it would write at exit."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from puppet.snapshot_file import HELD, Snapshot
from puppet.stage import PATIENCE, eventually, sizes_in
from support import BUILD

VICTIM = BUILD / "tests/snapshot/victim"
FILES = "track=leaks,dump_at_exit=leaks.txt,snapshot_at_exit=end.snap,leak_exit_code=23"


@contextmanager
def victim(stage, options, how="waits", ignored=None, **more):
    def set_actions():
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)
    with subprocess.Popen([VICTIM, how], env=stage.environment(options, True, **more), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=set_actions) as game:
        try:
            assert game.stdout.readline() == "ready\n"
            yield game
        finally:
            game.kill()


def end(game, *signals):
    for number in signals:
        game.send_signal(number)
    return game.wait(PATIENCE), game.stderr.read()


def small_blocks():
    return [size for size in sizes_in("leaks.txt") if size <= 100]


@pytest.mark.parametrize("how, number", [
    ("waits", signal.SIGTERM), ("waits", signal.SIGINT), ("waits", signal.SIGHUP),
    ("once", signal.SIGTERM), ("restores", signal.SIGTERM)])
def test_the_files_are_written_and_the_game_dies_of_the_signal(stage, how, number):
    with victim(stage, FILES, how) as game:
        assert end(game, number) == (-number, "")
    assert small_blocks() == [100, 100, 100, 55]
    assert Snapshot("end.snap").verdict(55).reach == HELD
    assert os.listdir(stage.control) == []


@pytest.mark.parametrize("how", ["churns", "threads"])
@pytest.mark.parametrize("level", ["leaks", "full"])
def test_signals_may_come_inside_malloc_and_more_than_once(stage, how, level):
    for _ in range(3):
        with victim(stage, f"track={level},dump_at_exit=leaks.txt", how) as game:
            assert end(game, signal.SIGTERM, signal.SIGTERM) == (-signal.SIGTERM, "")
        assert small_blocks() == [100, 100, 100, 55]
        os.remove("leaks.txt")


def test_a_snapshot_needs_no_tracking(stage):
    with victim(stage, "snapshot_at_exit=end.snap", "threads") as game:
        assert end(game, signal.SIGINT) == (-signal.SIGINT, "")
    assert Snapshot("end.snap").process.pid == game.pid


def test_a_handler_or_an_ignored_signal_is_left_alone(stage):
    with victim(stage, "track=leaks,dump_at_exit=leaks.txt", "handles", signal.SIGHUP) as game:
        eventually(lambda: ") S " in Path(f"/proc/{game.pid}/stat").read_text())
        assert end(game, signal.SIGHUP, signal.SIGTERM) == (7, "")
    assert small_blocks() == [100] * 3


def test_a_game_that_has_no_files_to_write_catches_nothing(stage):
    with victim(stage, "track=leaks") as game:
        caught = Path(f"/proc/{game.pid}/status").read_text().split("SigCgt:")[1].split()[0]
        assert not int(caught, 16) & (1 << signal.SIGTERM - 1 | 1 << signal.SIGINT - 1)


def test_a_save_that_hangs_ends_at_the_timeout_and_leaves_no_part_of_a_file(stage):
    Path("slow").write_text("#!/bin/sh\necho half a dump; exec sleep 100\n")
    os.chmod("slow", 0o755)
    options = "track=leaks,dump_at_exit=leaks.txt,crash_timeout=300ms"
    with victim(stage, options, SUMAC_COMMAND=os.path.abspath("slow")) as game:
        assert end(game, signal.SIGTERM)[0] == -signal.SIGKILL
    assert os.listdir() == ["slow"]
