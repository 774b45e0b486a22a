"""sumac top, run in tmux."""

import re
import shutil

import pytest
from puppet.snapshot_file import Snapshot
from puppet.stage import LEAK_LINE, eventually, sizes_in
from support import COMMAND, run


@pytest.fixture
def tmux(stage):
    if not shutil.which("tmux"):
        pytest.skip("tmux is missing")

    def run_tmux(*words):
        return run("tmux", "-f", "/dev/null", "-S", stage.control / "tmux", *words,
                   env=stage.environment(LC_ALL="C.UTF-8"))

    yield run_tmux
    run_tmux("kill-server")


@pytest.fixture
def await_text(tmux):
    return lambda pattern: eventually(lambda: re.search(pattern, tmux("capture-pane", "-p").stdout))


def test_it_follows_the_game_and_obeys_its_keys(stage, tmux, await_text):
    game = stage.start()
    game.do("tag", 100, "tëxtures")
    game.do("leak", 4, 512)
    tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", '"$0" top; echo status $?; cat',
         COMMAND)
    await_text(rf"2.0 KB +4 .* >puppet.c:{LEAK_LINE}  leak")
    await_text(r"live 2.0 KB in 4 blocks +RSS [\d.]+ MB")
    await_text(r"2.0 KB +2.0 KB +100 B  tëxtures \(over budget\)")

    tmux("send-keys", "f")
    await_text("flagged at allocation 4")
    game.do("leak", 1, 70)
    await_text(r"70 B +1 +\+70 B .*puppet.c")
    tmux("send-keys", "d", "s")
    await_text("wrote .* snapshot-")
    assert sizes_in(f"leaks-{game.pid}-1.txt") == [70]
    assert Snapshot(f"snapshot-{game.pid}-1.sumac").process.pid == game.pid

    tmux("resize-window", "-x", 5, "-y", 2)
    tmux("resize-window", "-x", 80, "-y", 24)
    game.end()
    await_text(f"there is no process {game.pid}")
    tmux("send-keys", "q")
    await_text("status 0")


def test_it_shows_an_untracked_game_and_starts_the_hunt(stage, tmux, await_text):
    game = stage.start("control=on")
    game.do("leak", 4, 512)
    tmux("new-session", "-d", "-x", 80, "-y", 24, COMMAND, "top")
    await_text(r"(?s)in use \d\.\d KB .*tracking off.*f starts it")
    tmux("send-keys", "f")
    await_text("tracking leaks")
    game.do("leak", 1, 70)
    await_text(r"70 B +1 .*puppet.c")


def test_it_has_a_history_rates_orders_and_stacks(stage, tmux, await_text):
    game = stage.leaky("track=leaks")
    game.do("relays", 1)
    game.do("leak", 1, 1 << 20)
    tmux("new-session", "-d", "-x", 120, "-y", 30, "env", "LC_ALL=C.UTF-8", COMMAND, "top")
    await_text(r"in use to +1\.\d MB  [▁-█]{2}")
    await_text(r"\*BYTES.*\n +1.0 MB .* >puppet.c:\d+  leak")
    tmux("send-keys", "o", "o", "o")
    await_text(r"\*CALLS/S.*\n.* \d{4,} +[\d.]+ [MG]B >puppet.c:\d+  relay")
    tmux("send-keys", "o", "o", "Down", "Enter")
    await_text(r">puppet.c:\d+  relay\n +relay at .*\n +(start_thread|libc\.so\.6\+0x)")


def test_it_needs_a_terminal(stage):
    stage.start()
    assert "sumac stats" in stage.sumac("top", status=1).stderr


def test_it_shows_the_heaps_and_tags_of_an_untracked_game(stage, tmux, await_text):
    game = stage.start("control=on")
    game.do("heaps", 1000, "actor #")
    game.do("heaps", 1, "cave")
    game.do("tag", 0, "sounds")
    game.do("leak", 1, 1 << 20)
    tmux("new-session", "-d", "-x", 80, "-y", 24, COMMAND, "top")
    await_text(r"HEAP\n.* cave\n.* actor #0\n.* 999 other heaps\n\n.*TAG\n +1.0 MB +1.0 MB +-  "
               r"sounds\n\n.*SITE.*\n.*f starts it")
