"""Sumac's commands for gdb. Type `help sumac` once this is loaded.

Every command but `sumac flag` only reads memory, so it works on a core file too. It runs the sumac
command, and hands it the files of /proc that gdb has opened as the game's tracer. `sumac flag`
calls a function in the game. It leaves every register as it was, and does not deliver a signal that
the game has stopped for. None of the commands uses up an allocation number.

This must work in gdb 11, with Python 3.7.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Iterator

import gdb  # type: ignore[import]

# These are from src/format/control.h.
FUNCTION, VERSION, BREAK_MARK, MAX_REGISTERS = "_sumac_serve_debugger", 3, 0x5355, 384
# These are from tools/sumac/client/inspect.h and tools/sumac/outside/process.h.
FILES_VARIABLE, PROCESS_FILES = "SUMAC_GDB_FILES", ("mem", "pagemap", "maps", "auxv")

SI_QUEUE, SI_TKILL = -1, -6
REASONS = {
    errno.EAGAIN: "Sumac has not started yet, or is not this program's heap",
    errno.EDEADLK: "this thread is inside Sumac; 'finish' until it is back in the game",
    errno.EPROTO: "the game has another release of Sumac; load the extension of that one",
}

PTRACE_GETREGSET, PTRACE_SETREGSET, NT_PRSTATUS, NT_X86_XSTATE = 0x4204, 0x4205, 1, 0x202
# How many times something else may stop the game during a flag before the extension gives up. The
# limit lets Ctrl-C get out of a flag that hangs.
MOST_STOPS = 10
# gdb defines __file__ only while the script is being loaded.
INSTALLED_COMMAND = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../../bin/sumac")


@contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    before = gdb.parameter(name)
    with suppress(gdb.error):  # not every target can lock its threads
        gdb.execute(f"set {name} {value}", to_string=True)
    try:
        yield
    finally:
        with suppress(gdb.error):
            gdb.execute(f"set {name} {before}", to_string=True)


def said_by(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def has_target(name: str) -> bool:
    return f"- {name} (" in said_by("maintenance print target-stack")


def word_size() -> int:
    return int(gdb.lookup_type("char").pointer().sizeof)


def check_is_stopped_here(what_is_needed: str) -> None:
    if not gdb.selected_thread() or not has_target("native"):
        raise gdb.GdbError(f"sumac: this needs {what_is_needed} on this machine")
    if any(thread.is_running() for thread in gdb.selected_inferior().threads()):
        raise gdb.GdbError("sumac: a thread is running; stop them all with 'interrupt -a'")


@contextmanager
def selection_kept() -> Iterator[None]:
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        yield
    finally:
        if thread.is_valid():
            thread.switch()
            if frame.is_valid():
                frame.select()


def words_in(register: Any) -> list[int]:
    """Return the words in a register. gdb shows a vector register as a union of arrays."""
    kind = register.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_UNION:
        lanes = [part.name for part in kind.fields() if re.fullmatch(r"v\d_int64|d|u", part.name)]
        return words_in(register[lanes[0]]) if lanes else []
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [int(register[lane]) for lane in range(kind.range()[1] + 1)]
    return [int(register)] if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR) else []


def describe_thread(thread: Any) -> bytes:
    """Return the thread's registers as the bytes of a struct control_thread."""
    thread.switch()
    frame = gdb.newest_frame()
    names = [register.name for group in ("general", "vector")
             for register in frame.architecture().registers(group)]
    words, thread_pointer = [], 0
    for name in names:
        with suppress(gdb.error):  # the processor may lack it
            words += [word % 2**64 for word in words_in(frame.read_register(name)) if word]
    for name in ("fs_base", "tpidr"):
        with suppress(gdb.error, ValueError):
            thread_pointer = int(frame.read_register(name))
    words = words[:MAX_REGISTERS]
    return struct.pack(f"=II{2 + MAX_REGISTERS}Q", thread.ptid[1], len(words),
                       int(frame.read_register("sp")), thread_pointer, *words,
                       *[0] * (MAX_REGISTERS - len(words)))


def run_command(*words: str, descriptors: tuple[int, ...] = (), is_quiet: bool = False) -> None:
    """Run the sumac command, and print what it says."""
    places = os.environ.get("SUMAC_COMMAND"), INSTALLED_COMMAND, "sumac"
    command = next((place for place in places if place and shutil.which(place)), None)
    if not command:
        raise gdb.GdbError("sumac: the command was not found; put it on PATH")
    variables = {FILES_VARIABLE: " ".join(map(str, descriptors))} if descriptors else {}
    result = subprocess.run([command, *words], env={**os.environ, **variables},
                            pass_fds=descriptors, stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, errors="replace")
    gdb.write(result.stdout)
    if result.returncode:
        raise gdb.GdbError(result.stderr.strip() or "sumac: the command was killed")
    if not is_quiet:
        gdb.write(re.sub(r"(?m)^sumac: (?=wrote )", "", result.stderr))


def ask(before: list[str], after: list[str], scans: bool = False, is_quiet: bool = False) -> None:
    """Run `sumac BEFORE... GAME AFTER...`, where GAME is the game's pid or its core file.
    With `scans`, the command also gets every thread's registers."""
    if has_target("core"):
        core = re.findall(r"`(.*)',\s+file type", said_by("info target"))[0]
        return run_command(*before, os.path.abspath(core), *after, is_quiet=is_quiet)
    check_is_stopped_here("a core file, or a game that is running")
    with ExitStack() as files, selection_kept():
        try:
            proc = f"/proc/{gdb.selected_thread().ptid[1]}"
            opened = [files.enter_context(open(f"{proc}/{name}", "rb")) for name in PROCESS_FILES]
            threads = files.enter_context(tempfile.TemporaryFile())
            for thread in gdb.selected_inferior().threads() if scans else ():
                threads.write(describe_thread(thread))
            threads.seek(0)
        except OSError as error:
            raise gdb.GdbError(f"sumac: cannot read the game: {error}")
        run_command(*before, str(gdb.selected_inferior().pid), *after, is_quiet=is_quiet,
                    descriptors=(*(file.fileno() for file in opened), threads.fileno()))


def save(name: str, text: str, scans: bool) -> None:
    *options, path = gdb.string_to_argv(text) or ["--"]
    if path.startswith("--") or (path == "-" and scans):
        raise gdb.GdbError(f"Usage: sumac {name} [OPTION]... FILE")
    ask([name, *options], [os.path.expanduser(path)], scans)


def has_signal(thread: Any) -> bool:
    """Whether the thread has stopped for a signal that would be delivered if it ran. This avoids
    'info program', which can crash gdb 13 after a call."""
    thread.switch()
    with suppress(gdb.error, ValueError):
        name = signal.Signals(int(gdb.parse_and_eval("$_siginfo.si_signo"))).name
        return name != "SIGSTOP" and bool(re.search(rf"(?m)^{name}\s+Yes\s+\w+\s+Yes",
                                                    said_by(f"info signals {name}")))
    return False


def may_others_run() -> bool:
    """A call holds back only the selected thread's signal. So the other threads may run during the
    call only if none of them has a signal."""
    selected = gdb.selected_thread()
    with selection_kept():
        return not any(has_signal(thread) for thread in gdb.selected_inferior().threads()
                       if thread.ptid != selected.ptid)


def transfer_registers(request: int, thread: Any, kind: int, data: bytes) -> bytes:
    """Get or set one set of registers. Returns no bytes if the machine has no such set. ptrace
    works from here because gdb runs Python in its tracing thread."""
    buffer = ctypes.create_string_buffer(data, len(data))
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(data))
    failed = ctypes.CDLL("libc.so.6").ptrace(request, thread.ptid[1], ctypes.c_size_t(kind), vector)
    return b"" if failed else buffer.raw[:vector[1]]


def read_vectors(event: Any) -> None:
    """After a call, gdb writes back every register that it has not seen to be unchanged. Before
    gdb 14, that write fails on a processor with AMX. Reading the vector registers prevents it."""
    with suppress(gdb.error, ValueError):
        gdb.newest_frame().read_register("mxcsr").fetch_lazy()


@contextmanager
def undisturbed() -> Iterator[None]:
    enabled = [point for point in gdb.breakpoints() if point.is_valid() and point.enabled]
    for point in enabled:
        point.enabled = False
    gdb.events.inferior_call.connect(read_vectors)
    try:
        yield
    finally:
        gdb.events.inferior_call.disconnect(read_vectors)
        for point in enabled:
            if point.is_valid():
                point.enabled = True


def place_of(thread: Any) -> tuple[int, int]:
    thread.switch()
    said_by("maintenance flush register-cache")
    return gdb.newest_frame().pc(), int(gdb.newest_frame().read_register("sp"))


def finish_call(thread: Any, start: tuple[int, int]) -> None:
    """Finish a call that something has interrupted. The thread runs alone and with the other
    threads by turns, since they may hold a lock that it needs."""
    for stops in range(MOST_STOPS):
        if not thread.is_valid():
            raise gdb.GdbError("sumac: the game has ended")
        if place_of(thread) == start:
            return
        with setting("scheduler-locking", "off" if stops % 2 else "on"), suppress(gdb.error):
            gdb.write(said_by("continue"))
    raise gdb.GdbError("sumac: the flag does not finish, so this thread cannot return to the game")


@contextmanager
def registers_kept() -> Iterator[None]:
    """Save the thread's registers around a call, and restore them with ptrace. On some processors,
    gdb 13 damages the AVX-512 registers when it restores them itself."""
    thread = gdb.selected_thread()
    start = place_of(thread)
    saved = {kind: transfer_registers(PTRACE_GETREGSET, thread, kind, bytes(1 << 16))
             for kind in (NT_PRSTATUS, NT_X86_XSTATE)}
    try:
        yield
    except gdb.error as error:
        if thread.is_valid() and place_of(thread) == start:
            raise
        finish_call(thread, start)
        raise gdb.GdbError(f"sumac: the flag was interrupted; 'sumac stats' shows if it was made. "
                           f"{str(error).splitlines()[0]}")
    finally:
        if thread.is_valid() and place_of(thread) == start:
            for kind, data in saved.items():
                if data and not transfer_registers(PTRACE_SETREGSET, thread, kind, data):
                    raise gdb.GdbError("sumac: cannot restore this thread's registers")
            said_by("maintenance flush register-cache")


def flag() -> int:
    """Flag by calling a function in the game. Unlike 'continue', a call does not end a breakpoint's
    list of commands."""
    check_is_stopped_here("a game that is running")
    with setting("language", "c"), selection_kept(), undisturbed(), registers_kept():
        gdb.newest_frame().select()
        with setting("scheduler-locking", "off" if may_others_run() else "on"):
            result = int(gdb.parse_and_eval(f"((long long (*)(int)) {FUNCTION})({VERSION})"))
    if result < 0:
        raise gdb.GdbError(f"sumac: {REASONS.get(-result, os.strerror(-result))}")
    return result


def address_of(expression: str) -> int:
    try:
        value = gdb.parse_and_eval(expression)
        if value.is_optimized_out:
            raise gdb.GdbError(f"sumac: {expression} is optimised out. At a break, the new block "
                               "is $sumac_block")
        code = value.type.strip_typedefs().code
        if code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
            code = value.type.strip_typedefs().code
        if code not in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
            value = value.address
        if value is None:
            raise gdb.GdbError(f"sumac: {expression} is no pointer, and is not in memory")
        return int(value) % (1 << 8 * word_size())
    except gdb.error as error:
        raise gdb.GdbError(str(error))


def refuse_arguments(name: str, text: str) -> None:
    if text.strip():
        raise gdb.GdbError(f"sumac {name} takes no argument")


class Sumac(gdb.Command):  # type: ignore[misc]
    """Ask Sumac about the heap of the stopped game, or of its core file.
At one of Sumac's breaks, the new block is in $sumac_block."""

    def __init__(self) -> None:
        super().__init__("sumac", gdb.COMMAND_DATA, gdb.COMPLETE_COMMAND, True)

    def invoke(self, text: str, from_tty: bool) -> None:
        if text.strip():
            raise gdb.GdbError(f"sumac: there is no command '{text}'; see 'help sumac'")
        gdb.execute("help sumac")


class Block(gdb.Command):  # type: ignore[misc]
    """Say which block a pointer is in, and where that was made and freed.
Usage: sumac block EXPR
If EXPR is an object and not a pointer, its address is taken."""

    def __init__(self) -> None:
        super().__init__("sumac block", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, text: str, from_tty: bool) -> None:
        if not text.strip():
            raise gdb.GdbError("Usage: sumac block EXPR")
        ask(["explain-address", str(address_of(text))], [])


class Owner(gdb.Command):  # type: ignore[misc]
    """Say what keeps a block alive, and what the block keeps alive.
Usage: sumac owner EXPR
If EXPR is an object and not a pointer, its address is taken. This needs no tracking."""

    def __init__(self) -> None:
        super().__init__("sumac owner", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, text: str, from_tty: bool) -> None:
        self.dont_repeat()
        if not text.strip():
            raise gdb.GdbError("Usage: sumac owner EXPR")
        address = address_of(text)
        with tempfile.TemporaryDirectory() as directory:
            path = os.path.join(directory, "snapshot")
            ask(["snapshot"], [path], scans=True, is_quiet=True)
            run_command("report", "--view=owners", f"--at={address:#x}", path)


class Flag(gdb.Command):  # type: ignore[misc]
    """Flag every block that exists now, so that a dump lists only later ones.
Usage: sumac flag
If tracking is off, this starts it at the level 'leaks'. Other threads run for a moment, past
any breakpoint."""

    def __init__(self) -> None:
        super().__init__("sumac flag", gdb.COMMAND_DATA, gdb.COMPLETE_NONE)

    def invoke(self, text: str, from_tty: bool) -> None:
        self.dont_repeat()
        refuse_arguments("flag", text)
        try:
            number, has_started = divmod(flag(), 2)
        except gdb.error as error:
            unknown = "No symbol" in str(error)
            raise gdb.GdbError(f"sumac: {'this program is not on Sumac' if unknown else error}")
        gdb.write(f"flagged at allocation {number}\n")
        if has_started:
            gdb.write("tracking is now on, at the level 'leaks'; older blocks have no sites\n")


class Dump(gdb.Command):  # type: ignore[misc]
    """List the live blocks made since the flag: file, line, bytes and allocation number.
Usage: sumac dump [OPTION]... FILE
A FILE of - prints them here. The options are those of 'sumac dump', such as --ids."""

    def __init__(self) -> None:
        super().__init__("sumac dump", gdb.COMMAND_DATA, gdb.COMPLETE_FILENAME)

    def invoke(self, text: str, from_tty: bool) -> None:
        self.dont_repeat()
        save("dump", text, scans=False)


class Snapshot(gdb.Command):  # type: ignore[misc]
    """Save every live block, with what holds it, for 'sumac report'.
Usage: sumac snapshot [OPTION]... FILE
The options are those of 'sumac snapshot', such as --contents. This needs no tracking."""

    def __init__(self) -> None:
        super().__init__("sumac snapshot", gdb.COMMAND_DATA, gdb.COMPLETE_FILENAME)

    def invoke(self, text: str, from_tty: bool) -> None:
        self.dont_repeat()
        save("snapshot", text, scans=True)


class Stats(gdb.Command):  # type: ignore[misc]
    """Show the totals, heaps, tags and flags.
Usage: sumac stats"""

    def __init__(self) -> None:
        super().__init__("sumac stats", gdb.COMMAND_DATA, gdb.COMPLETE_NONE)

    def invoke(self, text: str, from_tty: bool) -> None:
        refuse_arguments("stats", text)
        ask(["stats"], [])


def select_games_frame() -> None:
    """If the game has stopped inside Sumac, select the innermost frame of the game's own code."""
    frame, is_ours = gdb.newest_frame(), False
    while frame:
        module = os.path.basename(gdb.solib_name(frame.pc()) or "")
        if frame.name() != "__kernel_vsyscall" and not module.startswith(
                ("libsumac", "libc.", "libstdc++.")):
            break
        frame, is_ours = frame.older(), is_ours or module.startswith("libsumac")
    if frame and is_ours:
        frame.select()
        gdb.execute("frame")


def on_stop(event: Any) -> None:
    """gdb's events do not tell SIGTRAP from a step, so this checks who sent the signal."""
    try:
        info = gdb.parse_and_eval("$_siginfo")
        code, mark = int(info["si_code"]), int(info["si_errno"])
    except gdb.error:
        return
    is_break = code == SI_QUEUE and mark == BREAK_MARK
    if is_break or code == SI_TKILL:
        select_games_frame()
    if is_break:
        block = info["_sifields"]["_rt"]["si_sigval"]["sival_ptr"]
        block.fetch_lazy()
        gdb.set_convenience_variable("sumac_block", block)
        gdb.write(f"The new block is $sumac_block, {int(block):#x}.\n")


for kind in (Sumac, Block, Owner, Flag, Dump, Snapshot, Stats):
    kind()
# The system's gdbinit and `sumac run --gdb` may both load this.
if hasattr(gdb, "sumac_on_stop"):
    gdb.events.stop.disconnect(gdb.sumac_on_stop)
gdb.sumac_on_stop = on_stop
gdb.events.stop.connect(on_stop)
