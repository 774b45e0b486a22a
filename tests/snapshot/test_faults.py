"""Failing the n-th file write, thread and process, for every n."""

import errno
import itertools
import os
import shlex
import struct
from pathlib import Path

import pytest
from puppet.snapshot_file import NO_SCAN, Snapshot
from puppet.stage import sizes_in
from support import BUILD, COMMAND, WRAPPABLE_LIBRARY, run

WRITES, THREADS, PROCESSES = 1, 2, 4
BLOCKS = 1500  # enough to take several writes
NO_ROOM = os.strerror(errno.ENOSPC)


class Saboteur:
    def __init__(self, stage):
        self.path = stage.control / "plan"
        self.path.write_bytes(bytes(16))
        self.env = {"LD_PRELOAD": f"{WRAPPABLE_LIBRARY}:{BUILD}/tests/snapshot/libsaboteur.so",
                    "SABOTAGE": str(self.path)}

    def fail(self, kinds, first, last):
        with self.path.open("r+b") as plan:
            plan.write(struct.pack("4i", kinds, first, last, 0))

    def each_call(self, kinds):
        """Fail one call of a scenario, then the next, until it has no more."""
        for number in itertools.count(1):
            self.fail(kinds, number, number)
            yield
            if struct.unpack("4i", self.path.read_bytes())[3] < number:
                assert number > 1, "nothing was sabotaged"
                return


def full_game(stage, **env):
    game = stage.start(env=env)
    game.do("flag")
    game.do("leak", BLOCKS, 100)
    return game


def assert_whole_or_untouched(what, succeeded):
    assert os.listdir() == ["out"]
    if not succeeded:
        assert Path("out").read_text() == "earlier"
    elif what == "dump":
        assert sizes_in("out") == [100] * BLOCKS
    else:
        assert sum(block.size == 100 for block in Snapshot("out").blocks) == BLOCKS
    Path("out").write_text("earlier")


def assert_unharmed(game):
    assert game.do("changed_bytes") == game.do("check") == 0 and game.do("count") == BLOCKS


@pytest.fixture(autouse=True)
def earlier_file(stage):
    Path("out").write_text("earlier")


@pytest.mark.parametrize("kinds", [WRITES, PROCESSES], ids=["writes", "processes"])
@pytest.mark.parametrize("what, env", [("dump", {}), ("dump", {"SUMAC_COMMAND": "/nonexistent"}),
                                       ("snapshot", {})], ids=["dump", "plain", "snapshot"])
def test_inside_the_game(stage, kinds, what, env):
    saboteur = Saboteur(stage)
    game = full_game(stage, **saboteur.env, **env)
    game.do("watch")
    for _ in saboteur.each_call(kinds):
        error, message = game.do(what, text="out"), game.errors()
        assert error == 0 or (kinds == WRITES and error == errno.ENOSPC and NO_ROOM in message)
        assert_whole_or_untouched(what, error == 0)
        assert game.do("disturbances") == 0
    assert_unharmed(game)


@pytest.mark.parametrize("kinds", [WRITES, PROCESSES], ids=["writes", "processes"])
def test_in_the_control_thread(stage, kinds):
    saboteur = Saboteur(stage)
    game = full_game(stage, **saboteur.env)
    for _ in saboteur.each_call(kinds):
        result = run(COMMAND, "snapshot", "out", env=stage.environment())
        assert result.returncode == 0 or (kinds == WRITES and NO_ROOM in result.stderr)
        assert_whole_or_untouched("snapshot", result.returncode == 0)
    assert_unharmed(game)


def test_with_no_process_to_be_had_a_snapshot_says_why_it_has_no_scan(stage):
    saboteur = Saboteur(stage)
    game = full_game(stage, **saboteur.env)
    saboteur.fail(PROCESSES, 1, 1000)
    assert "no scan for lost blocks" in stage.sumac("snapshot", "out").stderr
    assert game.do("snapshot", text="out") == 0
    snapshot = Snapshot("out")
    assert snapshot.process.scan == NO_SCAN
    assert "could not be copied" in snapshot.text(snapshot.process.scan_note)
    assert game.do("dump", text="out") == 0
    assert_whole_or_untouched("dump", True)


def test_when_a_thread_cannot_start(stage):
    saboteur = Saboteur(stage)
    saboteur.fail(THREADS, 1, 1)
    game = full_game(stage, **saboteur.env)
    assert "cannot start a thread" in game.errors() and stage.listed() == []
    assert game.do("dump", text="out") == 0
    assert_whole_or_untouched("dump", True)
    assert game.end() == 0

    saboteur.fail(THREADS, 3, 3)  # the one that waits for the game's last thread
    game = full_game(stage, **saboteur.env)
    game.do("end_main_thread")
    assert game.end() == 0 and game.last_words == "last words"


@pytest.mark.parametrize("what", ["dump", "snapshot", "subcommand"])
def test_in_the_command(stage, what):
    if run("strace", "-o", "/dev/null", "true").returncode != 0:
        pytest.skip("ptrace is not allowed")
    wrapper, log = stage.control / "sumac", stage.control / "log"
    game = full_game(stage, SUMAC_COMMAND=str(wrapper))
    for number in itertools.count(1):
        words = ["strace", "-o", log, "-e", "trace=write", "-e",
                 f"inject=write:error=ENOSPC:when={number}", COMMAND]
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        wrapper.chmod(0o700)
        if what == "subcommand":
            succeeded, message = game.do("dump", text="out") == 0, game.errors()
        else:
            result = run(wrapper, what, "out", env=stage.environment())
            succeeded, message = result.returncode == 0, result.stderr
        assert succeeded or "cannot write" in message
        assert_whole_or_untouched("snapshot" if what == "snapshot" else "dump", succeeded)
        if "INJECTED" not in log.read_text():
            break
    assert number > 1 and succeeded
    assert_unharmed(game)
