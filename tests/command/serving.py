"""Driving programs/server.c, and getting its core from the kernel or from gdb."""

import re
import resource
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from support import BUILD, LIBRARY, MAIN_COMMAND, SOURCE, line_of, run

SERVER = BUILD / "tests/command/server"
SERVER_SOURCE = SOURCE / "tests/command/programs/server.c"
EXTENSION = SOURCE / "tools/sumac/launch/sumac-gdb.py"
IN_GLOBAL, IN_BLOCK, IN_TLS, ON_STACK, IN_VECTOR, IN_MAPPING, LOST = range(1001, 1008)
MOVED = range(2000, 2032)
TRACKED = "track=leaks,control=off"


@pytest.fixture
def gdb():
    if not shutil.which("gdb") or run("gdb", "-batch", "-ex", "starti", "/bin/true").returncode:
        pytest.skip("gdb is missing, or may not trace")


def allow_cores():
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # a shell's background job ignores it
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def start_server(stage, options=TRACKED, *arguments, program=SERVER):
    return stage.start(options, argv=[program, *arguments], preexec_fn=allow_cores,
                       env={"LD_LIBRARY_PATH": str(LIBRARY.parent)})


@contextmanager
def command_for_anyone():
    """A copy of the command that another user can run."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        yield shutil.copy(MAIN_COMMAND, directory)


def in_gdb(stage, target, *commands, **variables):
    """Run gdb with the extension on a pid, or on a core of the server."""
    words = [word for command in commands for word in ("-ex", command)]
    where = ["-p", target] if isinstance(target, int) else [SERVER, target]
    result = run("gdb", "-batch", "-nx", "-x", EXTENSION, *where, *words,
                 env=stage.environment(**variables))
    assert "Traceback" not in result.stderr and "Python Exception" not in result.stderr, result
    return result


def core_by_gdb(stage, game, name="core.gdb"):
    in_gdb(stage, game.pid, f"gcore {name}")
    return Path(name)


def skip_without_cores(limit):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if "/" in pattern or "|" in pattern or not limit:
        pytest.skip("the kernel writes no core in the working directory")


def core_by_kernel(game, number=None, order="crash"):
    """End the server by a signal, or else by its own crash."""
    skip_without_cores(resource.prlimit(game.pid, resource.RLIMIT_CORE)[0])
    before = set(Path().iterdir())
    if number:
        game.process.send_signal(number)
    else:
        game.send(order)
    assert game.process.wait(60) < 0
    (core,) = set(Path().iterdir()) - before
    return core.rename(f"core.of.{game.pid}")


def core_of_crash(writer, wrapper, program, *handler, way="freed", env=None):
    """Run api/crashes.c. gdb writes the core at the signal that would end it."""
    if writer == "kernel":
        skip_without_cores(resource.getrlimit(resource.RLIMIT_CORE)[1])
        before = set(Path().iterdir())
        run(*wrapper, program, way, *handler, env=env, preexec_fn=allow_cores)
        (core,) = set(Path().iterdir()) - before
        return core
    commands = [f"set exec-wrapper {' '.join(wrapper)}", "run", *["continue"] * len(handler),
                "gcore core.gdb"]
    run("gdb", "-batch", "-nx", *[word for command in commands for word in ("-ex", command)],
        "--args", program, way, *handler, env=env)
    return Path("core.gdb")


def check_use_after_free(report):
    follows, made, freed = (f"crashes.c:{line_of(SOURCE / 'tests/api/crashes.c', f'/* {word} */')}"
                            for word in ("FOLLOWS", "MADE", "FREED"))
    assert "crash: SIGSEGV" in report, report
    assert re.search(rf"from freed memory.*\n  crashed at\n.*{follows}\n +main", report), report
    assert ", which is freed" in report and made in report and freed in report, report


def take(stage, source, *options):
    stage.sumac("snapshot", *options, source, "s.sumac")
    return Snapshot("s.sumac")


def check_holders(snapshot):
    """The blocks of a tracked server that has a spinning thread are held as its source says."""
    roots = {size: snapshot.chain(size)[1] for size in range(IN_GLOBAL, LOST + 1)}
    assert {size: root and root.kind for size, root in roots.items()} == {
        IN_GLOBAL: file.GLOBAL, IN_BLOCK: file.GLOBAL, IN_TLS: file.TLS, ON_STACK: file.STACK,
        IN_VECTOR: file.REGISTER, IN_MAPPING: file.MAPPING, LOST: None}
    assert snapshot.verdict(LOST).reach == file.LOST
    assert snapshot.process.scan == file.EXACT, snapshot.text(snapshot.process.scan_note)
