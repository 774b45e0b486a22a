"""Leaks planted in a real game."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from command.reporting import BUILT, PROGRAMS, groups
from support import COMMAND, environment, line_of, run

OPENTTD = Path("/usr/games/openttd")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def openttd(home, *options):
    """A server with the planted leaks, and a function that loads the title screen's game again.
    Only the server takes commands; it is private, and listens on loopback."""
    for directory in ("save", "scripts"):
        (home / directory).mkdir()
    shutil.copy("/usr/share/games/openttd/baseset/opntitle.dat", home / "save" / "start.sav")
    (home / "openttd.cfg").write_text(
        "[gui]\nautosave = off\n[network]\nserver_game_type = local\n")
    (home / "scripts" / "game_start.scr").write_text("pause\necho LOADED\n")
    env = environment("", HOME=str(home), XDG_CONFIG_HOME="", XDG_DATA_HOME="")
    env["LD_PRELOAD"] = str(BUILT / "planted.so")

    def load(again=True):
        if again:
            print("load start.sav", file=game.stdin, flush=True)
        assert any("LOADED" in line for line in game.stdout)
        print("echo RUNNING", file=game.stdin, flush=True)
        assert any("RUNNING" in line for line in game.stdout)

    with subprocess.Popen([COMMAND, "run", *options, OPENTTD, "-x", "-c", home / "openttd.cfg",
                           "-g", "save/start.sav", "-D", f"127.0.0.1:{free_port()}"], cwd=home,
                          env=env, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        try:
            load(again=False)
            yield game.pid, load
        finally:
            game.kill()


def sumac(*words):
    result = run(COMMAND, *words)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(not OPENTTD.exists(), reason="needs OpenTTD: tools/install-packages test")
@pytest.mark.parametrize("options", [["--track"], []], ids=["from the start", "on demand"])
def test_planted_leaks_top_the_report_on_openttd(tmp_path, options):
    paths = [tmp_path / f"load-{number}.snap" for number in range(3)]
    with openttd(tmp_path, *options) as (pid, load):
        sumac("flag", pid)
        for path in paths:
            load()
            sumac("snapshot", "--contents", pid, path)
    cache, loss = groups(*paths)[:2]
    source = PROGRAMS / "planted.c"
    assert (cache["line"], cache["trend"], cache["holders"]["root"]) == (
        line_of(source, "PLANTED_CACHE"), "growing", "g_thumbnail_cache in planted.so")
    assert (loss["line"], loss["trend"], loss["bytes_per_cycle"]) == (
        line_of(source, "PLANTED_LOSS"), "growing", 1 << 20)
    assert loss["lost_blocks"]
