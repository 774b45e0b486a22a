"""Real runtimes, which stop threads and recover from faults, behave on Sumac as on glibc."""

import functools
import os
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from command.reporting import document
from puppet.stage import PATIENCE, stage  # noqa: F401
from support import BUILD, COMMAND, run

HERE = Path(__file__).parent
RUNTIMES = ["mono", "boehm", "boehm-incremental", "java", "lua5.4", "luajit"]
WATCHED = [COMMAND, "run", "--lua", "--gpu", "--set", "control=on,snapshot_at_crash=crash.snap"]


def installed(program, package):
    assert shutil.which(program), f"install {package}, as tools/install-packages test does"
    return program


def compile_with(*words):
    result = run(*words)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """Gives the words that start a runtime's game."""
    built = tmp_path_factory.mktemp("games")

    @functools.cache
    def words_for(runtime):
        if runtime == "mono":
            compile_with(installed("mcs", "mono-mcs"), f"-out:{built}/Game.exe", HERE / "Game.cs")
            return ["env", "MONO_DEBUG=no-gdb-backtrace", "mono", built / "Game.exe"]
        if runtime == "java":
            compile_with(installed("javac", "default-jdk-headless"), "-d", built,
                         HERE / "Game.java")
            return ["java", "-Xmx32m", "-Xss256k", "-XX:-UsePerfData", "-cp", built, "Game"]
        if runtime.startswith("lua"):
            return [installed(runtime, runtime), HERE / "game.lua"]
        # The second setting makes the collector use mprotect, and not the kernel's dirty bits.
        settings = ["GC_ENABLE_INCREMENTAL=1", "GC_USE_GETWRITEWATCH=0"]
        return ["env", *(settings if runtime.endswith("incremental") else []),
                installed(BUILD / "tests/runtimes/boehm", "libgc-dev")]
    return words_for


@functools.cache
def on_glibc(*words):
    Path("stop").touch()
    result = run(*words)
    os.remove("stop")
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("level", ["off", "sample", "leaks", "full"])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_watched_game_has_the_same_output_and_status(stage, game, runtime, level):  # noqa: F811
    expected = on_glibc(*game(runtime))
    assert expected[0] == 0 and "wrong 0" in expected[1]
    assert ("incremental 1" in expected[1]) == runtime.endswith("incremental")
    with subprocess.Popen([*WATCHED, f"--track={level}", "--", *game(runtime)], bufsize=0,
                          env=stage.environment(), stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            assert select.select([process.stdout], [], [], PATIENCE)[0], "the game hangs"
            ready = process.stdout.readline()
            assert ready, process.stderr.read()
            for _ in range(2):
                stage.sumac("stats", process.pid)
                if level != "off":
                    stage.sumac("snapshot", process.pid, "game.snap")
            Path("stop").touch()
            output, errors = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert (process.returncode, (ready + output).decode(), errors.decode()) == expected
    assert not Path("crash.snap").exists()


@pytest.mark.parametrize("runtime", ["mono", "boehm-incremental", "java", "luajit"])
def test_the_real_crash_is_explained_after_recovered_faults(stage, game, runtime):  # noqa: F811
    status = on_glibc(*game(runtime), "0x40")[0]
    assert status < 0
    said = stage.sumac(*WATCHED[1:], "--track=leaks", "--", *game(runtime), "0x40",
                       status=status).stderr
    assert re.findall("sumac: crash: (.*)", said) == ["SIGSEGV on an access to 0x40"], said
    assert "an access to 0x40" in document("crash.snap")["crash"]
