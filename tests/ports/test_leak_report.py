"""A leak in one of the port's programs is traced to its line by the machine's own command."""

import contextlib
import os
import re
import signal
import subprocess

import pytest
from api.handler_plays import check, plays
from command.serving import EXTENSION, check_use_after_free, core_of_crash
from port import COMMAND, EMULATOR, NAME, on_sumac
from support import BUILD, SOURCE, line_of, run

PROGRAM = BUILD / "tests" / "ports" / "leaky"
SOURCE_FILE = SOURCE / "tests" / "ports" / "leaky.c"
LEAKS = [(line_of(SOURCE_FILE, marker), size) for marker, size in
         [("SMALL", 256), ("IN THREAD", 19), ("HUGE", 30 << 20), ("IN HANDLER", 300)]]
MACHINE = f"{32 if NAME == 'i386' else 64} {os.environ.get('QEMU_PAGESIZE', 4096)}\n"


@pytest.fixture(autouse=True)
def private_control(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SUMAC_CONTROL_DIR", str(tmp_path_factory.mktemp("control")))
    monkeypatch.setenv("SUMAC_COMMAND", str(COMMAND))


def sumac(*words):
    result = run(COMMAND, *words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def leaks_in(dump):
    rows = [line.split("\t") for line in dump.splitlines()]
    return [(int(row[1]), int(row[2])) for row in rows if row[0].endswith("leaky.c")]


@contextlib.contextmanager
def running(*words):
    with subprocess.Popen([*words, PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, bufsize=1) as game:
        try:
            assert game.stdout.readline() == MACHINE
            yield game
            game.stdin.close()
            assert game.wait(60) == 0
        finally:
            game.kill()


def play_level(game):
    game.stdin.write("\n")
    assert game.stdout.readline() == "done\n"


def flag_and_dump(game):
    play_level(game)
    sumac("flag", game.pid)
    play_level(game)
    return leaks_in(sumac("dump", game.pid, "-"))


def test_flag_and_dump_from_outside():
    with running(*on_sumac("track=1")) as game:
        assert flag_and_dump(game) == LEAKS


@pytest.fixture
def report(tmp_path):
    with running(*on_sumac("track=1")) as game:
        play_level(game)
        play_level(game)
        sumac("snapshot", game.pid, tmp_path / "snapshot")
    return sumac("report", "--stacks", tmp_path / "snapshot")


def test_a_snapshot_has_whole_stacks(report):
    assert f"leaky.c:{line_of(SOURCE_FILE, 'RAISE')}" in report


@pytest.mark.skipif(bool(EMULATOR), reason="qemu refuses the raw clone in which the scan runs")
def test_a_snapshot_tells_which_blocks_are_lost(report):
    assert re.search(rf"lost .* leaky.c:{line_of(SOURCE_FILE, 'SMALL')} ", report)
    # Among 32-bit addresses, some stray number often points into a block this large. Elsewhere a
    # stale pointer may hold the newer of the two.
    assert NAME == "i386" or re.search(r"lost 60\.0 MB|30\.0 MB lost", report)


def test_dump_at_exit(tmp_path):
    with running(*on_sumac(f"track=1,dump_at_exit={tmp_path}/dump")) as game:
        play_level(game)
    assert [leak for leak in leaks_in((tmp_path / "dump").read_text()) if leak in LEAKS] == LEAKS


@pytest.mark.skipif(bool(EMULATOR), reason="the command cannot start an emulator")
@pytest.mark.parametrize("launcher", [[], ["sh", "-c", 'exec "$0"']], ids=["direct", "launcher"])
def test_sumac_run_picks_the_library(launcher):
    with running(COMMAND, "run", "--track", "--", *launcher) as game:
        assert flag_and_dump(game) == LEAKS


@pytest.mark.skipif(NAME in ("gcc-10", "old-glibc"), reason="that root has no OpenGL headers")
def test_the_opengl_probe_passes_arguments_on_and_sees_textures(tmp_path):
    words = on_sumac(f"track=1,dump_at_exit={tmp_path}/dump", "libsumac-gl.so")
    if not EMULATOR:
        words = [COMMAND, "run", "--gpu", "--lua", "--set", f"dump_at_exit={tmp_path}/dump",
                 "--track", "--"]
    result = run(*words, PROGRAM.with_name("textures"))
    assert result.returncode == 0, result.stderr
    rows = [row.split("\t") for row in (tmp_path / "dump").read_text().splitlines()]
    assert [(int(row[1]), int(row[2])) for row in rows if row[0].endswith("textures.c")] == [
        (line_of(SOURCE_FILE.with_name("textures.c"), marker), size)
        for marker, size in [("IMPORTED", 120), ("LOOKED UP", 420)]]


@pytest.mark.parametrize("way, marker", [("freed", "FOLLOWS"), ("call", "CALLS")])
def test_a_crash_on_freed_memory_names_its_line_and_block(tmp_path, way, marker):
    result = run(*on_sumac(f"track=1,snapshot_at_crash={tmp_path}/snapshot"),
                 PROGRAM.with_name("crashes"), way)
    assert result.returncode == -signal.SIGSEGV, result.stderr
    story = sumac("report", tmp_path / "snapshot")
    line = line_of(SOURCE / "tests/api/crashes.c", f"/* {marker} */")
    assert re.search(rf"from freed memory.*\n  crashed at\n.*crashes.c:{line}\n +main", story)
    assert ", which is freed" in story


# An emulator's own memory is what ptrace and the kernel's core would show.
if not EMULATOR:
    def test_a_game_is_read_by_ptrace_and_in_gdb(tmp_path):
        snapshot, core = tmp_path / "snapshot", tmp_path / "core"
        with running(*on_sumac("track=1,control=off")) as game:
            def in_gdb(*commands):
                result = run("gdb", "-batch", "-nx", "-x", EXTENSION, "-p", game.pid,
                             *[word for command in commands for word in ("-ex", command)])
                assert "sumac: " not in result.stderr, result
                return result.stdout
            play_level(game)
            in_gdb("sumac flag")
            play_level(game)
            said = in_gdb("sumac dump -", "sumac stats", "sumac block kept", "sumac owner kept",
                          f"gcore {core}")
            assert leaks_in(said) == leaks_in(sumac("dump", game.pid, "-")) == LEAKS
            assert re.search(r"(?s)tracking +full.*\(300 bytes.*owned by kept", said)
            sumac("snapshot", game.pid, snapshot)
        assert leaks_in(sumac("dump", core, "-")) == LEAKS
        for source in (snapshot, core):
            assert re.search(rf"lost .* leaky.c:{line_of(SOURCE_FILE, 'SMALL')} ",
                             sumac("report", source))

    @pytest.mark.parametrize("writer", ["kernel", "gdb"])
    def test_a_core_explains_its_crash(monkeypatch, tmp_path, writer):
        monkeypatch.chdir(tmp_path)
        crashes = PROGRAM.with_name("crashes")
        check_use_after_free(sumac("report", core_of_crash(writer, on_sumac("track=full"), crashes,
                                                           "raises")))
        for way, stack in [("null", "follow_null"), ("abort", "(?s:.*)abort")]:
            (tmp_path / way).mkdir()
            monkeypatch.chdir(tmp_path / way)
            story = sumac("report", core_of_crash(writer, on_sumac(""), crashes, way=way))
            assert re.search(rf"crashed at\n +{stack}.*\n +main", story), story


def test_signal_handlers_run_as_on_glibc(monkeypatch, tmp_path):
    """Each port has its own code to move a signal's frame. An emulator takes a few of the plays."""
    monkeypatch.setenv("SUMAC_COMMAND", "/nonexistent")
    program = PROGRAM.with_name("handlers")
    for play in list(plays(2, 1))[::5 if EMULATOR else 1]:
        words = on_sumac("control=0" if "late" in play else "control=0,track=leaks")
        check(play, run(*EMULATOR, program, *play, cwd=tmp_path),
              run(*words, program, *play, cwd=tmp_path))
