"""Leaks planted in a real game."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from command.reporting import BUILT, PROGRAMS, groups
from support import COMMAND, LIBRARY, environment, line_of, run

OPENTTD = Path("/usr/games/openttd")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def reload_openttd(home, count, *preloads):
    """Loads the title screen's game again and again, with a snapshot after each load. Only the
    server takes commands; it is private, and listens on loopback."""
    for directory in ("save", "scripts"):
        (home / directory).mkdir()
    shutil.copy("/usr/share/games/openttd/baseset/opntitle.dat", home / "save" / "start.sav")
    (home / "openttd.cfg").write_text(
        "[gui]\nautosave = off\n[network]\nserver_game_type = local\n")
    (home / "scripts" / "game_start.scr").write_text("pause\necho LOADED\n")
    env = environment("track=1", HOME=str(home), XDG_CONFIG_HOME="", XDG_DATA_HOME="")
    env["LD_PRELOAD"] = " ".join(map(str, [LIBRARY, *preloads]))
    paths = [home / f"load-{number}.snap" for number in range(1, count + 1)]
    with subprocess.Popen([OPENTTD, "-x", "-c", home / "openttd.cfg", "-g", "save/start.sav", "-D",
                           f"127.0.0.1:{free_port()}"], cwd=home, env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as game:
        try:
            for path in paths:
                assert any("LOADED" in line for line in game.stdout)
                print("echo RUNNING", file=game.stdin, flush=True)
                assert any("RUNNING" in line for line in game.stdout)
                result = run(COMMAND, "snapshot", "--contents", game.pid, path)
                assert result.returncode == 0, result.stderr
                print("load start.sav", file=game.stdin, flush=True)
        finally:
            game.kill()
    return paths


@pytest.mark.skipif(not OPENTTD.exists(), reason="needs OpenTTD: tools/install-packages test")
def test_planted_leaks_top_the_report_on_openttd(tmp_path):
    cache, loss = groups(*reload_openttd(tmp_path, 4, BUILT / "planted.so")[1:])[:2]
    source = PROGRAMS / "planted.c"
    assert (cache["line"], cache["trend"], cache["holders"]["root"]) == (
        line_of(source, "PLANTED_CACHE"), "growing", "g_thumbnail_cache in planted.so")
    assert (loss["line"], loss["trend"], loss["bytes_per_cycle"]) == (
        line_of(source, "PLANTED_LOSS"), "growing", 1 << 20)
    assert loss["lost_blocks"]
