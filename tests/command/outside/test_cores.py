"""Core files from the kernel and from gdb: whole, cut short, damaged and foreign."""

import gzip
import json
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from command.serving import (IN_BLOCK, IN_GLOBAL, IN_MAPPING, IN_TLS, LOST, ON_STACK, SERVER,
                             SERVER_SOURCE, check_holders, check_use_after_free, command_for_anyone,
                             core_by_gdb, core_by_kernel, core_of_crash, in_gdb, start_server, take)
from puppet import snapshot_file as file
from puppet.stage import rows_of
from support import BUILD, COMMAND, LIBRARY, line_of, run

SEGMENT = struct.Struct("<IIQQQQQQ")  # type, flags, offset, address, -, file size, size, alignment
PT_LOAD, PT_NOTE, INCOMPLETE = 1, 4, 1024


@pytest.fixture(params=["kernel", "gdb"])
def dump(request, stage):
    """Gives a game's core, by each of the two writers."""
    if request.param == "kernel":
        return lambda game: core_by_kernel(game, signal.SIGQUIT)
    request.getfixturevalue("gdb")
    return lambda game: core_by_gdb(stage, game, f"core.of.{game.pid}")


def segments_of(data):
    (start,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    return [list(SEGMENT.unpack_from(data, start + i * SEGMENT.size)) for i in range(count)]


def place(marker):
    return f"server.c:{line_of(SERVER_SOURCE, marker)}"


def test_a_core_has_the_blocks_and_roots_of_the_live_game(stage, dump):
    game = start_server(stage, "track=leaks")
    game.do("spin")
    live = take(stage, game.pid)
    totals = json.loads(stage.sumac("stats", "-f", "json", game.pid).stdout)["totals"]
    stage.sumac("dump", "--ids", game.pid, "live.txt")
    core = dump(game)
    snapshot = take(stage, core)
    check_holders(snapshot)
    assert [(node.address, node.size) for node in snapshot.nodes] == [
        (node.address, node.size) for node in live.nodes]
    assert snapshot.process.pid == game.pid and not snapshot.notes
    assert snapshot.text(snapshot.process.program) == str(SERVER)
    stage.sumac("dump", "--ids", core, "core.txt")
    assert rows_of("core.txt") == rows_of("live.txt") != []
    stats = json.loads(stage.sumac("stats", "-f", "json", core).stdout)
    for name in ("allocations", "tracked_blocks", "tracked_bytes", "in_use_bytes", "mapped_bytes"):
        assert stats["totals"][name] == totals[name]
    assert stats["pid"] == game.pid
    assert place("makes the world") in stage.sumac("report", core).stdout


@pytest.mark.parametrize("options", ["", "track=leaks"])
def test_a_crash_is_explained_with_its_stack(stage, options):
    said = stage.sumac("report", core_by_kernel(start_server(stage, options))).stdout
    assert "SIGSEGV" in said and place("the crash */") in said and place("crash's caller") in said


def test_a_call_of_a_bad_pointer_has_its_callers(stage):
    said = stage.sumac("report", core_by_kernel(start_server(stage, ""), order="call")).stdout
    assert place("the bad call */") in said and place("bad call's caller") in said


def test_a_core_that_gdb_writes_at_a_crash_explains_it(stage, gdb):
    game = start_server(stage, "")
    game.do("spin")
    in_gdb(stage, game.pid, f"shell echo crash 0 >/proc/{game.pid}/fd/0", "continue", "gcore core")
    assert place("crash's caller") in stage.sumac("report", "core").stdout


@pytest.mark.parametrize("writer", ["kernel", "gdb"])
@pytest.mark.parametrize("handler", [[], ["raises"], ["aborts"]])
def test_a_use_after_free_is_explained_whatever_a_handler_does(stage, gdb, writer, handler):
    program = BUILD / "tests/api/crashes"
    check_use_after_free(stage.sumac("report", core_of_crash(
        writer, ["env", f"LD_PRELOAD={LIBRARY}", "SUMAC_OPTIONS=track=full"], program, *handler,
        env=stage.environment(SUMAC_COMMAND="/nonexistent"))).stdout)


def test_a_dump_that_lacks_blocks_says_so_and_fails(stage):
    game = start_server(stage)
    world = game.do("world")
    core = core_by_kernel(game)
    stage.sumac("dump", core, "whole.txt")
    data = bytearray(core.read_bytes())
    for index, segment in enumerate(segments_of(data)):
        if segment[0] == PT_LOAD and 0 <= world - segment[3] < segment[6]:
            SEGMENT.pack_into(data, 64 + index * SEGMENT.size, *segment[:2], len(data),
                              *segment[3:])
    core.write_bytes(data)
    for path in ("-", "part.txt"):
        said = stage.sumac("dump", core, path, status=1).stderr
        assert "blocks may be missing" in said and "the dump is incomplete" in said
    assert len(rows_of("part.txt")) < len(rows_of("whole.txt"))


def test_a_32_bit_core_without_that_library_says_what_to_install(stage):
    header = b"\x7fELF\1\1\1" + struct.pack("<9xHH22xH20x", 4, 3, 32)
    Path("core").write_bytes(header)
    with command_for_anyone() as command:
        assert "lib32sumac0" in stage.sumac("stats", "core", command=command, status=1).stderr


def test_contents_are_kept_only_on_request(stage, dump):
    core = dump(start_server(stage))
    assert take(stage, core, "--contents").preview(IN_GLOBAL) == ("levels/cave.map", False)
    take(stage, core)
    assert b"cave.map" not in Path("s.sumac").read_bytes()


def test_an_untracked_core_has_a_graph_and_no_dump(stage, dump):
    game = start_server(stage, "")
    world = game.do("world")
    core = dump(game)
    snapshot = take(stage, core)
    assert world in [node.address for node in snapshot.nodes]
    assert snapshot.process.scan == file.EXACT  # although the end of its .bss is untouched
    assert "tracking was off" in stage.sumac("dump", core, "-", status=1).stderr


def test_memory_that_the_kernel_leaves_out_makes_the_scan_approximate(stage):
    snapshot = take(stage, core_by_kernel(start_server(stage, "track=leaks", "secretive")))
    assert snapshot.process.scan != file.EXACT or snapshot.verdict(IN_MAPPING).reach != file.LOST


def test_a_core_that_is_cut_short_calls_nothing_lost_that_is_held(stage, dump):
    game = start_server(stage)
    core = dump(game)
    loads = [segment for segment in segments_of(core.read_bytes()) if segment[0] == PT_LOAD]
    (stack, *_) = [segment for segment in reversed(loads) if segment[1] & 2]
    os.truncate(core, stack[2] + 10)
    said = stage.sumac("snapshot", core, "s.sumac").stderr
    assert "is cut short" in said
    snapshot = file.Snapshot("s.sumac")
    assert snapshot.process.traits & INCOMPLETE
    assert snapshot.chain(IN_BLOCK)[0] == [IN_GLOBAL, IN_BLOCK]
    assert all(snapshot.verdict(size).reach != file.LOST for size in (ON_STACK, IN_TLS, LOST))
    for size in (20000, 1000, 40, 18):
        os.truncate(core, size)
        assert "cut short" in stage.sumac("report", core, status=1).stderr


def test_segments_may_come_in_any_order_and_be_counted_in_a_section(stage):
    game = start_server(stage)
    game.do("spin")
    data = bytearray(core_by_kernel(game, signal.SIGQUIT).read_bytes())
    segments = segments_of(data)[::-1] + [[0] * 8] * 70000
    struct.pack_into("<QQ", data, 32, len(data) + 64, len(data))
    struct.pack_into("<HHH", data, 56, 0xFFFF, 64, 1)
    data += struct.pack("<44xI16x", len(segments))
    Path("many").write_bytes(data + b"".join(SEGMENT.pack(*segment) for segment in segments))
    check_holders(take(stage, "many"))


def test_a_core_may_come_through_a_pipe(stage):
    core = core_by_kernel(start_server(stage))
    with subprocess.Popen(["cat", core], stdout=subprocess.PIPE) as cat:
        assert place("makes the world") in stage.sumac("report", "-", stdin=cat.stdout).stdout


@pytest.mark.parametrize("successor", ["another build", "a pipe"])
def test_a_file_is_used_only_if_it_is_the_same_build(stage, successor):
    """The unwind tables are only in the file, so they show whether it was read."""
    program = Path(shutil.copy(SERVER, "copy")).resolve()
    core = core_by_kernel(start_server(stage, "", program=program))

    def depth():
        snapshot = take(stage, core)
        (site, *_) = [note.site for note in snapshot.notes if note.site != file.NONE]
        return snapshot.stacks[snapshot.sites[site].stack].depth
    assert depth() > 2
    (module,) = [module for module in take(stage, core).modules if module.traits & 1]
    data = program.read_bytes().replace(module.build_id[:module.build_id_size],
                                        b"x" * module.build_id_size)
    program.unlink()
    os.mkfifo(program) if successor == "a pipe" else program.write_bytes(data)
    assert depth() <= 2


def test_a_foreign_core_is_refused_with_the_reason(stage):
    data = core_by_kernel(start_server(stage)).read_bytes()
    release = run(COMMAND, "--version").stdout.split()[1].encode()
    other = b"9" + release[1:]
    for name, contents, reason in [
        ("arm", data[:18] + b"\xb7\0" + data[20:], "it is for AArch64"),
        ("mips", data[:18] + b"\x08\0" + data[20:], "architecture that Sumac does not run on"),
        ("old", data.replace(release + b"\0", other + b"\0"), other.decode()),
        ("core.gz", gzip.compress(data[:9999]), "'gzip -d'"),
        ("core.zst", b"\x28\xb5\x2f\xfd" + data[:99], "coredumpctl dump"),
    ]:
        Path(name).write_bytes(contents)
        for command in ("report", "stats"):
            assert reason in stage.sumac(command, name, status=1).stderr
    assert "not a core file" in stage.sumac("stats", SERVER, status=1).stderr


def test_a_core_of_a_program_without_sumac_is_refused(stage, dump):
    game = start_server(stage, "", "-c", "echo $$; read line", program="sh")
    assert "not on Sumac" in stage.sumac("report", dump(game), status=1).stderr


def test_a_core_is_never_overwritten(stage):
    core = core_by_kernel(start_server(stage))
    size = core.stat().st_size
    start_server(stage, "track=leaks")
    for command in ("snapshot", "dump"):
        assert "is not replaced" in stage.sumac(command, core, status=2).stderr
    assert core.stat().st_size == size
