"""Runs `sumac report`, and the programs that its tests look at."""

import json
import os
import pty
import shutil
import subprocess
import termios
from pathlib import Path

import pytest
from support import BUILD, COMMAND, environment, run

PROGRAMS = Path(__file__).parent / "programs"
BUILT = BUILD / "tests" / "command"
NO_COMMAND = {"SUMAC_COMMAND": "/nonexistent"}  # so a game's snapshots keep no names

# Text that would inject markup, a formula or control codes if a format failed to escape it.
HOSTILE = "=cmd|'</script><img src=x onerror=\"document.title='owned'\">\t\n\x1b[2J\u202e,\"%s"


def attempt(*words, **keywords):
    return run(COMMAND, "report", *words, **keywords)


def report(*words):
    result = attempt(*words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def document(*words):
    return json.loads(report("--format", "json", *words))


def groups(*words):
    return document(*words)["groups"]


def pprof(directory, snapshots, *words):
    if not shutil.which("go"):
        pytest.skip("needs Go's pprof: tools/install-packages readers")
    report("-o", directory / "heap.pb.gz", *snapshots)
    result = run("go", "tool", "pprof", *words, directory / "heap.pb.gz")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def refusal(*words, status=1, **keywords):
    result = attempt(*words, **keywords)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


def on_terminal(*words, rows=24, columns=80, **env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    with subprocess.Popen([COMMAND, "report", *words], stdout=theirs, stderr=subprocess.DEVNULL,
                          env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}):
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 65536):
                shown += piece
        except OSError:  # Linux reports a closed pseudo-terminal as EIO
            pass
    os.close(ours)
    return shown.decode()


def play_session(directory, options, levels=1, program=BUILT / "session", **variables):
    """The snapshots of programs/session.c."""
    paths = [directory / f"level-{level}.snap" for level in range(levels)]
    run(program, *paths, env=environment(options, **variables), check=True)
    return paths


def play_cycles(binary, directory, labels, *snapshot_options):
    """Plays a level for each label, and takes a snapshot from outside after each."""
    paths = [directory / f"{label}.snap" for label in labels]
    with subprocess.Popen([binary], env=environment("track=1"), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        for label, path in zip(labels, paths):
            print(label, file=game.stdin, flush=True)
            assert game.stdout.readline() == "played\n"
            result = run(COMMAND, "snapshot", *snapshot_options, game.pid, path)
            assert result.returncode == 0, result.stderr
    return paths
