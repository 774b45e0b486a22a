"""gdb's commands read a live game or its core, and change nothing in it."""

import ast
import re
import signal
from pathlib import Path

import pytest
from command.serving import (EXTENSION, IN_GLOBAL, SERVER, SERVER_SOURCE, check_holders,
                             command_for_anyone, core_by_kernel, in_gdb, start_server)
from puppet.snapshot_file import Snapshot
from puppet.stage import NOBODY, eventually, needs_root, sizes_in
from support import line_of, run

UPPER_ZMM = 0x40  # if this part is unused, gdb 13 clears the wrong bytes on AMD's processors
NO_XSTATE = str(SERVER.with_name("no_xstate.so"))
SPINNER = "python [t.switch() for t in gdb.inferiors()[0].threads() if t.name == 'spinner']"

# What the extension uses of gdb's Python. Add a name only after trying it in gdb 11.
IN_GDB_11 = set("""
    COMMAND_DATA COMPLETE_COMMAND COMPLETE_EXPRESSION COMPLETE_FILENAME COMPLETE_NONE
    Command GdbError TYPE_CODE_ARRAY TYPE_CODE_INT TYPE_CODE_PTR TYPE_CODE_REF TYPE_CODE_RVALUE_REF
    TYPE_CODE_UNION address architecture breakpoints code connect disconnect
    dont_repeat enabled error events execute fetch_lazy fields inferior_call is_optimized_out
    is_running is_valid lookup_type name newest_frame older parameter parse_and_eval pc pid pointer
    ptid range read_register referenced_value registers select selected_frame selected_inferior
    selected_thread set_convenience_variable sizeof solib_name stop string_to_argv
    strip_typedefs switch threads type write""".split())
IN_PYTHON_3_7 = set("""
    CDLL Signals addressof c_size_t create_string_buffer ptrace raw splitlines
    DEVNULL EAGAIN EDEADLK EPROTO TemporaryDirectory TemporaryFile __init__ abspath basename dirname
    enter_context environ expanduser fileno findall fullmatch get items join pack path realpath
    returncode run search seek startswith stderr stdout strerror strip sub which""".split())


def test_the_extension_uses_nothing_newer_than_gdb_11():
    tree = ast.parse(EXTENSION.read_text(), feature_version=(3, 7))
    used = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    assert used - {"sumac_on_stop"} == IN_GDB_11 | IN_PYTHON_3_7
    assert "from __future__ import annotations" in EXTENSION.read_text()


@pytest.mark.parametrize("is_live", [True, False])
def test_every_question_is_answered_by_reading(stage, gdb, is_live):
    game = start_server(stage)
    game.do("spin")
    target = game.pid if is_live else core_by_kernel(game, signal.SIGQUIT)
    result = in_gdb(stage, target, "set may-call-functions off", "thread 1", "up",
                    "sumac block &world->mesh", "sumac stats", "sumac dump leaks",
                    "sumac snapshot 's s'", "sumac owner world->mesh", "frame")
    said = result.stdout
    assert f"offset 24 of block 1 ({IN_GLOBAL} bytes" in said, result
    assert f"server.c:{line_of(SERVER_SOURCE, 'makes the world')}" in said
    assert re.search(r"(?m)^tracking +leaks$", said) and IN_GLOBAL in sizes_in("leaks")
    check_holders(Snapshot("s s"))
    assert re.search(r"(?s)to s s.*world.*\n#1 ", said), result
    if is_live:
        assert game.do("damage") == 0


@needs_root
def test_the_command_needs_no_right_of_its_own_to_the_game(stage, gdb):
    """Under Yama, only gdb has that."""
    game = start_server(stage)
    with command_for_anyone() as command:
        Path("as-nobody").write_text(f'#!/bin/sh\nexec setpriv --reuid {NOBODY} {command} "$@"\n')
        Path("as-nobody").chmod(0o755)
        result = in_gdb(stage, game.pid, "sumac block world", SUMAC_COMMAND="./as-nobody")
    assert f"block 1 ({IN_GLOBAL} bytes" in result.stdout, result


@pytest.mark.parametrize("options", ["", "track=leaks"])
@pytest.mark.parametrize("unused_parts", [0, UPPER_ZMM])
def test_a_flag_keeps_the_vector_registers_and_the_red_zone(stage, gdb, options, unused_parts):
    game = start_server(stage, options)
    game.do("spin", unused_parts)
    result = in_gdb(stage, game.pid, SPINNER, "sumac flag", "thread 1", "sumac flag")
    assert result.stdout.count("flagged at allocation") == 2, result
    assert game.do("damage") == 0
    game.do("ballast", 1)
    stage.sumac("dump", game.pid, "leaks")
    assert sizes_in("leaks") == [1 << 20]


def test_a_flag_lets_a_system_call_go_on(stage, gdb):
    game = start_server(stage, "")
    game.send("sleep", 2)
    eventually(lambda: "sleep" in Path(f"/proc/{game.pid}/wchan").read_text())
    assert "flagged at" in in_gdb(stage, game.pid, "sumac flag").stdout
    assert game.answer() == 0 and game.end() == 0


def debug(stage, orders, *commands):
    words = [word for command in commands for word in ("-ex", command)]
    Path("orders").write_text(orders)
    return run("gdb", "-batch", "-nx", "-x", EXTENSION, "-ex", "set args <orders", *words, SERVER,
               env=stage.environment())


def test_a_flag_at_a_breakpoint_hits_none_and_leaves_them_all(stage, gdb):
    result = debug(stage, "ballast 1\nballast 2\n", "break add_ballast", "run", "break mmap",
                   "sumac flag", "delete 2", "continue", "sumac dump leaks", "continue")
    assert result.stdout.count("Breakpoint 1,") == 2 and "Breakpoint 2," not in result.stdout
    assert sizes_in("leaks") == [1 << 20] and "exited normally" in result.stdout, result


def test_a_flag_lets_a_list_of_commands_go_on(stage, gdb):
    Path("script").write_text("break add_ballast\ncommands\nsumac flag\ncontinue\nend\n")
    result = debug(stage, "ballast 1\nballast 2\ncrash 0\n", "source script", "run",
                   "sumac dump leaks")
    assert result.stdout.count("flagged at allocation") == 2, result
    assert sizes_in("leaks") == [2 << 20]


def test_a_flag_works_in_a_gdb_that_cannot_write_vector_registers(stage, gdb):
    """Before gdb 14, that is so on a processor with AMX."""
    game = start_server(stage, "")
    game.do("spin")
    result = in_gdb(stage, game.pid, SPINNER, "sumac flag", "set var $mxcsr = 0x1fbf",
                    LD_PRELOAD=NO_XSTATE)
    assert "flagged at" in result.stdout and result.stderr.count("Bad address") == 1, result
    assert game.do("damage") == 0


@pytest.mark.parametrize("preload", ["", NO_XSTATE])
def test_a_flag_that_a_signal_interrupts_keeps_the_registers(stage, gdb, preload):
    game = start_server(stage, "")
    game.do("spin", UPPER_ZMM)
    result = in_gdb(stage, game.pid, SPINNER, "handle SIG34 stop nopass",
                    f"python import ctypes; ctypes.CDLL(None).tgkill({game.pid}, "
                    "gdb.selected_thread().ptid[1], 34)", "sumac flag", "sumac stats",
                    LD_PRELOAD=preload)
    assert "interrupted" in result.stderr and re.search(r"tracking +leaks", result.stdout), result
    assert game.do("damage") == 0


@pytest.mark.parametrize("thread", [1, 2])
def test_a_flag_does_not_deliver_a_crash(stage, gdb, thread):
    result = debug(stage, "spin 0\ncrash 0\n", "run", f"thread {thread}", "sumac flag", "thread 1",
                   "continue")
    assert re.search(r"(?s)flagged at.*#0 .*follow", result.stdout), result
    assert result.stderr.count("crash: SIGSEGV") == 1 and "interrupted" not in result.stderr
