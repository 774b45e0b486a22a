"""Sumac's commands for gdb. Say `help sumac` once this is loaded."""

import errno
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gdb  # type: ignore[import]

# These are from src/format/control.h.
FUNCTION, VERSION, BREAK_MARK = "_sumac_serve_debugger", 2, 0x5355
BLOCK, DUMP, STATS, FLAG, CLOSE = range(1, 6)

SI_QUEUE, SI_TKILL = -1, -6
REASONS = {
    errno.EAGAIN: "Sumac has not started yet, or is not this program's heap",
    errno.ENOTSUP: "tracking is off, so no block has a site. 'sumac flag' starts it",
    errno.EDEADLK: "this thread is inside Sumac; 'finish' until it is back in the game",
    errno.EPROTO: "the game has another release of Sumac; load the extension of that one",
    errno.ECANCELED: "the heap could not be read. If a thread was stopped inside Sumac, let the "
                     "game run on a little",
}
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


def ask(request: int, argument: int = 0) -> int:
    """Call the library. Only a flag needs the other threads to run meanwhile."""
    if not gdb.selected_thread() or gdb.selected_inferior().connection.type != "native":
        raise gdb.GdbError("sumac: this needs a game that is running on this machine")
    frame = gdb.selected_frame()
    call = f"((long long (*)(int, int, unsigned long)) {FUNCTION})"
    try:
        with setting("language", "c"), setting("scheduler-locking",
                                               "off" if request == FLAG else "on"):
            result = int(gdb.parse_and_eval(f"{call}({VERSION}, {request}, {argument}UL)"))
    except gdb.error as error:
        unknown = "No symbol" in str(error)
        raise gdb.GdbError(f"sumac: {'this program is not on Sumac' if unknown else error}")
    if frame.is_valid():
        frame.select()
    if result < 0:
        raise gdb.GdbError(f"sumac: {REASONS.get(-result, os.strerror(-result))}")
    return result


def show(request: int, argument: int, *words: str) -> None:
    """Give the library's answer to the sumac command, and print what that says."""
    places = os.environ.get("SUMAC_COMMAND"), INSTALLED_COMMAND, "sumac"
    command = next((place for place in places if place and shutil.which(place)), None)
    if not command:
        raise gdb.GdbError("sumac: the command was not found; put it on PATH")
    descriptor = ask(request, argument)
    try:
        with open(f"/proc/{gdb.selected_thread().ptid[1]}/fd/{descriptor}", "r+b") as answer:
            # The subcommands that are meant for the library end by writing to descriptor 3.
            result = subprocess.run(["sh", "-c", 'exec "$@" 3>/dev/null', "sh", command, *words],
                                    stdin=answer, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise gdb.GdbError(f"sumac: cannot read the game's answer: {error}")
    finally:
        ask(CLOSE, descriptor)
    gdb.write(result.stdout)
    if result.returncode:
        raise gdb.GdbError(result.stderr.strip())
    gdb.write(result.stderr)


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
        return int(value) % (1 << 8 * int(gdb.lookup_type("char").pointer().sizeof))
    except gdb.error as error:
        raise gdb.GdbError(str(error))


def refuse_arguments(name: str, text: str) -> None:
    if text.strip():
        raise gdb.GdbError(f"sumac {name} takes no argument")


class Sumac(gdb.Command):  # type: ignore[misc]
    """Ask Sumac about the heap of the stopped game.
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
        show(BLOCK, address_of(text), "explain")


class Flag(gdb.Command):  # type: ignore[misc]
    """Flag every block that exists now, so that a dump lists only later ones.
Usage: sumac flag
If tracking is off, this starts it at the level 'leaks'. Other threads run for a moment."""

    def __init__(self) -> None:
        super().__init__("sumac flag", gdb.COMMAND_DATA, gdb.COMPLETE_NONE)

    def invoke(self, text: str, from_tty: bool) -> None:
        self.dont_repeat()
        refuse_arguments("flag", text)
        number, has_started = divmod(ask(FLAG), 2)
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
        *options, path = gdb.string_to_argv(text) or ["--"]
        if path.startswith("--"):
            raise gdb.GdbError("Usage: sumac dump [OPTION]... FILE")
        show(DUMP, 0, "report", "--format=dump", f"--output={os.path.expanduser(path)}", *options,
             "/proc/self/fd/0")
        if path != "-":
            gdb.write(f"wrote {path}\n")


class Stats(gdb.Command):  # type: ignore[misc]
    """Show the totals, heaps, tags and flags.
Usage: sumac stats"""

    def __init__(self) -> None:
        super().__init__("sumac stats", gdb.COMMAND_DATA, gdb.COMPLETE_NONE)

    def invoke(self, text: str, from_tty: bool) -> None:
        refuse_arguments("stats", text)
        show(STATS, 0, "print-stats")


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


for kind in (Sumac, Block, Flag, Dump, Stats):
    kind()
# The system's gdbinit and `sumac run --gdb` may both load this.
if hasattr(gdb, "sumac_on_stop"):
    gdb.events.stop.disconnect(gdb.sumac_on_stop)
gdb.sumac_on_stop = on_stop
gdb.events.stop.connect(on_stop)
