"""With its other threads stopped at any instruction, a thread completes every call to the heap.

The game counts its own calls, so the tests also show that work which was left for later is done.
"""

import platform
from pathlib import Path

import pytest
from puppet.snapshot_file import Snapshot
from puppet.stage import stage  # noqa: F401
from support import BUILD

GAME = BUILD / "tests/stopped/stopped-game"
LEVELS = ["off", "sample", "leaks", "full"]
# With no thread of Sumac's own, nothing can make the main thread sleep in the kernel either.
ALONE = "background=0,control=0,purge_delay=10ms,sample_interval=8K,quarantine=4M"
MOST_SLEEPS = 10  # code may be read from the disk, and a thread that is far ahead waits once


def play_alone(stage, level, *words, options=""):  # noqa: F811
    if level != "off":
        options += ",snapshot_at_exit=end.snap"
    game = stage.start(f"track={level},{ALONE}{options}", (GAME, *words))
    assert game.end() == 0, game.errors()
    sleeps, allocations, frames, mappings = map(int, game.last_words.split())
    assert sleeps <= MOST_SLEEPS
    if level == "off":
        return None
    snapshot = Snapshot("end.snap")
    assert snapshot.profiles[0].frames == frames
    assert sum(mapping.tag == 0 for mapping in snapshot.mappings) == mappings
    accounts = [account for account in snapshot.accounts if account.tag == 0]
    assert accounts and not any(account.live_bytes for account in accounts)
    if level != "sample":
        assert sum(account.calls for account in accounts) == allocations
    return snapshot


@pytest.mark.parametrize("level", LEVELS)
def test_threads_are_stopped_by_signals(stage, level):  # noqa: F811
    play_alone(stage, level, "signals", "300")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it steps by x86's trap flag")
@pytest.mark.parametrize("level", LEVELS)
def test_a_new_thread_is_stopped_all_through_its_life(stage, level):  # noqa: F811
    play_alone(stage, level, "steps", "40000")


def test_the_event_log_has_every_line_in_order(stage):  # noqa: F811
    process = play_alone(stage, "leaks", "signals", "60", options=",event_log=log").process
    made, live = 0, set()
    for line in Path("log").read_text().splitlines():
        event, _, _, address = line.split("\t")[:4]
        assert (address in live) == (event == "free"), line
        live ^= {address}
        made += event == "alloc"
    assert made == process.allocations - process.unused_numbers


@pytest.mark.parametrize("level", LEVELS)
def test_the_command_talks_to_the_game_meanwhile(stage, level):  # noqa: F811
    game = stage.start(f"track={level},control=1,purge_delay=10ms", (GAME, "signals", "1"))
    for _ in range(10):
        stage.sumac("stats", game.pid)
    for request in ["check", "trim", "flag"]:
        stage.sumac(request, game.pid)
    for later in [level, *LEVELS]:
        stage.sumac("snapshot", game.pid, "game.snap")
        stage.sumac("track", later, game.pid)
    stage.sumac("dump", game.pid, "dump.txt")
    assert game.end() == 0, game.errors()


@pytest.mark.parametrize("options, status", [("", 0), (",leak_exit_code=23", 23)])
def test_a_game_exits_though_a_thread_never_goes_on(stage, options, status):  # noqa: F811
    game = stage.start(f"track=full{options}", (GAME, "exit", "0"))
    assert game.end() == status
    assert "neither checked nor saved" in game.errors()
