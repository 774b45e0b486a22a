"""Sumac's commands for gdb. Say `help sumac` once this is loaded.

This must work in gdb 11, with Python 3.7.
"""

from __future__ import annotations

import errno
import os
import re
import shutil
import struct
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Iterator

import gdb  # type: ignore[import]

# These are from src/format/control.h.
FUNCTION, VERSION, BREAK_MARK, MAX_REGISTERS = "_sumac_serve_debugger", 3, 0x5355, 384
# And these from tools/sumac/client/inspect.h and tools/sumac/outside/process.h.
FILES_VARIABLE, PROCESS_FILES = "SUMAC_GDB_FILES", ("mem", "pagemap", "maps", "auxv")

SI_QUEUE, SI_TKILL = -1, -6
REASONS = {
    errno.EAGAIN: "Sumac has not started yet, or is not this program's heap",
    errno.EDEADLK: "this thread is inside Sumac; 'finish' until it is back in the game",
    errno.EPROTO: "the game has another release of Sumac; load the extension of that one",
}

# The registers that a call may change, for each x86. The last is the system call to restart.
CHANGED_REGISTERS = {
    8: ("rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "eflags", "rsp", "rip",
        "orig_rax"),
    4: ("eax", "ecx", "edx", "eflags", "esp", "eip", "orig_eax"),
}
RED_ZONE, DIRECTION_FLAG = 128, 0x400
# How often something else may stop the game during a flag, such as Ctrl-C if the flag hangs.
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
    """Of a vector register, gdb shows a union of arrays."""
    kind = register.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_UNION:
        lanes = [part.name for part in kind.fields() if re.fullmatch(r"v\d_int64|d|u", part.name)]
        return words_in(register[lanes[0]]) if lanes else []
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [int(register[lane]) for lane in range(kind.range()[1] + 1)]
    return [int(register)] if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR) else []


def describe_thread(thread: Any) -> bytes:
    """A struct control_thread."""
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
    """Run the command with the game, or its core file, between these words. It only reads."""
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


def check_has_no_signal() -> None:
    """Running a thread would deliver the signal that it has stopped for."""
    for name in re.findall(r"stopped (?:at|with) signal (\w+)", said_by("info program")):
        if re.search(rf"(?m)^{name}\s+\w+\s+\w+\s+Yes", said_by(f"info signals {name}")):
            raise gdb.GdbError(f"sumac: the game is about to get {name}. Let it, with 'stepi', or "
                               "discard it with 'queue-signal 0'")


def set_registers(values: dict[str, int]) -> None:
    gdb.newest_frame().select()
    for name, value in values.items():
        gdb.execute(f"set var ${name} = {value}")


@contextmanager
def only_breakpoint(pc: int, sp: int) -> Iterator[None]:
    """Stop the selected thread where it has these registers, and nowhere else."""
    others = [other for other in gdb.breakpoints() if other.enabled]
    ours = gdb.Breakpoint(f"*{pc}", internal=True)
    ours.thread, ours.silent = gdb.selected_thread().global_num, True
    ours.condition = f"$sp == {sp}"
    for other in others:
        other.enabled = False
    try:
        yield
    finally:
        ours.delete()
        for other in others:
            if other.is_valid():
                other.enabled = True


def run_until(pc: int, sp: int) -> None:
    """Other threads run too, since they may hold what the flag needs. If one of them stops, this
    thread tries to finish alone."""
    thread = gdb.selected_thread()
    with only_breakpoint(pc, sp):
        for stops in range(MOST_STOPS):
            with setting("scheduler-locking", "on" if stops % 2 else "off"):
                said = said_by("continue")
            if not thread.is_valid():
                raise gdb.GdbError("sumac: the game has ended")
            thread.switch()
            frame = gdb.newest_frame()
            if (frame.pc(), int(frame.read_register("sp"))) == (pc, sp):
                return
            gdb.write(said)
    raise gdb.GdbError("sumac: the flag does not finish, so this thread cannot return to the game")


def call_on_x86(function: int) -> int:
    """As gdb's own call, but gdb writes only general registers. The function returns to where the
    thread was, so gdb will step over a breakpoint that is there."""
    frame, size = gdb.newest_frame(), word_size()
    saved = {name: int(frame.read_register(name)) for name in CHANGED_REGISTERS[size]}
    *_, sp_name, pc_name, call_name = saved
    pc, sp = frame.pc(), (saved[sp_name] - RED_ZONE - 16) & -16
    gdb.selected_inferior().write_memory(
        sp - size, struct.pack("=Q", pc) if size == 8 else struct.pack("=II", pc, VERSION))
    set_registers({**({"rdi": VERSION} if size == 8 else {}), call_name: -1,
                   "eflags": saved["eflags"] & ~DIRECTION_FLAG, sp_name: sp - size,
                   pc_name: function})
    try:
        run_until(pc, sp)
    except gdb.error:  # the breakpoint could not be set, so nothing has run
        set_registers(saved)
        raise
    result = int(gdb.parse_and_eval(
        "$rax" if size == 8 else "(long long) $edx << 32 | (unsigned) $eax"))
    set_registers(saved)
    return result


def flag() -> int:
    check_is_stopped_here("a game that is running")
    check_has_no_signal()
    with setting("language", "c"), selection_kept():
        if gdb.newest_frame().architecture().name().startswith("i386"):
            result = call_on_x86(int(gdb.parse_and_eval(f"&{FUNCTION}")))
        else:
            with setting("scheduler-locking", "off"):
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
any breakpoint. Like 'next', this ends a breakpoint's list of commands."""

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
    """gdb's events do not tell SIGTRAP from a step, so this asks who sent the signal."""
    try:
        signal = gdb.parse_and_eval("$_siginfo")
        code, mark = int(signal["si_code"]), int(signal["si_errno"])
    except gdb.error:
        return
    is_break = code == SI_QUEUE and mark == BREAK_MARK
    if is_break or code == SI_TKILL:
        select_games_frame()
    if is_break:
        block = signal["_sifields"]["_rt"]["si_sigval"]["sival_ptr"]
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
