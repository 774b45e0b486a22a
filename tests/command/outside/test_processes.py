"""Reading a live game by ptrace, when it has no socket or is stopped."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command.serving import (EXTENSION, IN_GLOBAL, MOVED, TRACKED, check_holders,
                             command_for_anyone, start_server, take)
from puppet import snapshot_file as file
from puppet.stage import NOBODY, eventually, needs_root, sizes_in
from snapshot.test_waits import TIMED, ended
from support import BUILD, MAIN_COMMAND

SEEDS = int(os.environ.get("SUMAC_SEEDS", 1))


def status_of(pid, key):
    return re.search(rf"(?m)^{key}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text())[1]


def test_a_server_without_a_socket_is_read_and_goes_on(stage):
    game = start_server(stage)
    game.do("spin")
    assert stage.listed() == []
    snapshot = take(stage, game.pid)
    check_holders(snapshot)
    assert "spinner" in [snapshot.text(root.name) for root in snapshot.roots]
    stage.sumac("dump", game.pid, "leaks.txt")
    totals = json.loads(stage.sumac("stats", "-f", "json", game.pid).stdout)["totals"]
    assert totals["tracked_bytes"] == sum(sizes_in("leaks.txt")) and totals["resident_bytes"]
    assert game.do("damage") == 0 and game.end() == 0


@pytest.mark.parametrize("options", ["", "control=on"])
def test_an_untracked_snapshot_counts_its_blocks_and_names_the_view(stage, options):
    game = start_server(stage, options)
    game.do("ballast", 8)
    said = stage.sumac("snapshot", game.pid, "s.sumac").stderr
    nodes = file.Snapshot("s.sumac").nodes
    count = len([node for node in nodes if not node.traits & 2])
    assert f"wrote {count} live blocks (8.0 MB)" in said
    assert "--view owners" in said and "lost" not in said
    assert game.do("world") in [node.address for node in nodes]
    assert "tracking is off" in stage.sumac("dump", game.pid, "-", status=1).stderr


def test_a_stopped_game_is_read_and_stays_stopped(stage):
    game = start_server(stage, "track=leaks")
    game.do("spin")
    game.process.send_signal(signal.SIGSTOP)
    os.waitpid(game.pid, os.WUNTRACED)
    check_holders(take(stage, game.pid))
    eventually(lambda: status_of(game.pid, "State") == "T")
    game.process.send_signal(signal.SIGCONT)
    assert game.do("damage") == 0


def test_a_game_whose_main_thread_has_ended_is_read(stage):
    game = stage.leaky(TRACKED)
    game.do("end_main_thread")
    eventually(lambda: status_of(game.pid, "State") == "Z")
    stage.sumac("dump", game.pid, "leaks.txt")
    assert sizes_in("leaks.txt").count(100) == 3


def test_untouched_memory_stays_untouched(stage):
    game = start_server(stage)
    game.do("ticks")
    before = status_of(game.pid, "RssAnon"), status_of(game.pid, "VmPTE")
    take(stage, game.pid)
    assert (status_of(game.pid, "RssAnon"), status_of(game.pid, "VmPTE")) == before


@pytest.mark.parametrize("timeout", [1, 25])
def test_a_thread_in_a_timed_wait_does_not_run_during_the_copy(stage, timeout):
    game = start_server(stage)
    game.do("ballast", 96)
    game.do("move", timeout)
    eventually(lambda: game.do("ticks"))
    for _ in range(2 * SEEDS):
        snapshot = take(stage, game.pid)
        assert [size for size in MOVED if snapshot.verdict(size).reach != file.HELD] == []
    ticks = game.do("ticks")
    eventually(lambda: game.do("ticks") > ticks)
    assert game.do("interruptions") == 0


def test_long_waits_run_out_however_often_the_game_is_read(stage):
    game = stage.start(TRACKED, argv=[BUILD / "tests/snapshot/waiters", "timed"])

    def all_have_ended():
        stage.sumac("snapshot", game.pid, "s.sumac")
        stage.sumac("stats", game.pid)
        return ended(game).keys() >= TIMED.keys()
    eventually(all_have_ended)
    assert ended(game) == TIMED and game.end() == 0


def test_a_thread_that_is_always_allocating_gives_a_sound_snapshot(stage):
    game = start_server(stage)
    game.do("churn")
    for _ in range(3 * SEEDS):
        snapshot = take(stage, game.pid)
        assert snapshot.chain(IN_GLOBAL)[1].kind == file.GLOBAL
        lost = [block.size for block, verdict in zip(snapshot.blocks, snapshot.verdicts)
                if verdict.reach == file.LOST and block.size >= 3000]
        assert lost == []


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_game_goes_on_with_all_its_signals(stage, is_killed):
    """While the main thread is stopped, a signal wakes the one that was left in its long wait."""
    game = start_server(stage)
    game.do("ballast", 96)
    game.do("move", 10**6)
    sent = 0
    for _ in range(3 * SEEDS):
        command = subprocess.Popen([MAIN_COMMAND, "snapshot", str(game.pid), "s.sumac"],
                                   env=stage.environment(), stderr=subprocess.DEVNULL)
        while command.poll() is None and status_of(game.pid, "State") != "t":
            continue
        for _ in range(12):
            os.kill(game.pid, signal.SIGRTMIN)
            sent += 1
            time.sleep(0.001)
        if is_killed:
            command.kill()
        command.wait()
        eventually(lambda: game.do("signals") == sent)


def test_a_process_that_is_not_on_sumac_is_never_stopped(stage):
    game = stage.start(argv=["sh", "-c", "echo $$; read line"], env={"preload": False})
    eventually(lambda: status_of(game.pid, "State") == "S")
    before = status_of(game.pid, "voluntary_ctxt_switches")
    for words in (["stats", game.pid], ["snapshot", game.pid, "s.sumac"]):
        assert "not on Sumac" in stage.sumac(*words, status=1).stderr
    assert status_of(game.pid, "voluntary_ctxt_switches") == before


def test_a_game_that_is_traced_already_is_left_to_its_tracer(stage, gdb):
    game = start_server(stage)
    with subprocess.Popen(["gdb", "-q", "-nx", "-x", EXTENSION, "-p", str(game.pid)],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as debugger:
        eventually(lambda: status_of(game.pid, "State") == "t")
        said = stage.sumac("stats", game.pid, status=1).stderr
        debugger.stdin.write(b"detach\n")
    assert f"gdb (process {debugger.pid}) is tracing it" in said and "'help sumac'" in said


@needs_root
def test_a_refusal_says_what_to_do(stage):
    game = start_server(stage)
    with command_for_anyone() as command:
        def as_nobody(status):
            return stage.sumac("stats", game.pid, command=command, user=NOBODY, cwd="/",
                               status=status).stderr
        assert "another user" in as_nobody(1) and "control=on" in as_nobody(1)
        assert game.do("user", NOBODY) == 0
        as_nobody(0)
        game.do("undumpable")
        assert "not dumpable" in as_nobody(1)
    stage.sumac("stats", game.pid)
