"""What a snapshot holds, as an independent reader sees it."""

import time
from pathlib import Path

import pytest
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from puppet.stage import PUPPET, eventually, rows_of
from support import SOURCE, run

NO_SCAN, CONTENTS = 1, 2
SAVED = SOURCE / "tests/snapshot/version1"


def take(stage, game, where, *words):
    if where == "inside":
        flags = NO_SCAN * ("--no-scan" in words) | CONTENTS * ("--contents" in words)
        assert game.do("snapshot", flags, "s.sumac") == 0
    else:
        stage.sumac("snapshot", *words, game.pid, "s.sumac")
    return Snapshot("s.sumac")


def take_with_registers(stage, game):
    """A thread may be slow to stop on a busy machine, which only makes a scan approximate."""
    if run("gdb", "-batch", "-ex", "starti", "/bin/true").returncode != 0:
        pytest.skip("ptrace is not allowed")
    return eventually(lambda: (taken := take(stage, game, "outside")).process.scan == file.EXACT
                      and taken)


inside_and_outside = pytest.mark.parametrize("where", ["inside", "outside"])


def address_of(symbol):
    (line,) = [line for line in run("nm", PUPPET).stdout.splitlines() if line.endswith(symbol)]
    return int(line.split()[0], 16)


@inside_and_outside
def test_it_describes_the_process_and_every_block(stage, where):
    before = time.time_ns()
    game = stage.leaky()
    game.do("flag", text="level 2")
    game.do("tag", 1000, "audio")
    game.do("leak", 1, 300)
    game.do("resource", 7, "GL texture")
    snapshot = take(stage, game, where)
    process = snapshot.process
    assert process.pid == game.pid and Path(snapshot.text(process.program)).samefile(PUPPET)
    assert before <= process.started_ns <= process.taken_ns <= time.time_ns()
    assert [(flag.number, snapshot.text(flag.label)) for flag in snapshot.flags] == [
        (process.flag - 3, ""), (process.flag, "level 2")]

    blocks = sorted((block for block in snapshot.blocks if block.state == 0),
                    key=lambda block: block.number)
    assert [block.size for block in blocks] == [50, 50, 100, 100, 100, 300, 4096]
    assert [block.ordinal for block in blocks[:6]] == [1, 2, 3, 4, 5, 6]
    assert blocks[-1].number == process.allocations
    tag = snapshot.tags[blocks[5].tag]
    assert (snapshot.text(tag.name), tag.budget, blocks[0].tag) == ("audio", 1000, file.NONE)
    assert snapshot.preview(4096) == ("GL texture 7", False)
    assert all(any(0 <= block.address - span.address < span.size for span in snapshot.spans)
               for block in blocks[:6])

    stack = snapshot.stacks[snapshot.sites[blocks[0].site].stack]
    module = snapshot.modules[snapshot.frames[snapshot.stack_frames[stack.first].frame].module]
    assert module.build_id[:module.build_id_size].hex() in run("readelf", "-n", PUPPET).stdout


@inside_and_outside
def test_held_blocks_have_a_shortest_chain_from_a_root(stage, where):
    game = stage.start()
    game.do("holders")
    snapshot = take(stage, game, where)
    sizes, root = snapshot.chain(1003)
    assert sizes == [1001, 1002, 1003]
    assert (root.kind, root.offset) == (file.GLOBAL, address_of(" g_cache"))
    assert snapshot.verdict(1002).offset == snapshot.process.pointer_size
    assert snapshot.chain(1004)[1].offset == address_of(" g_interior")
    assert snapshot.chain(1007)[1].kind == file.MAPPING
    sizes, root = snapshot.chain(1009)
    assert (sizes, root.kind) == ([1008, 1009], file.KEPT)
    first_word = snapshot.first_words[snapshot.blocks[snapshot.index_of(1001)].first_word]
    assert first_word.offset == address_of(" g_cache")


@inside_and_outside
def test_exactly_the_lost_blocks_are_lost(stage, where):
    game = stage.start()
    game.do("holders", 1)
    snapshot = take(stage, game, where)
    lost = [block.size for block, verdict in zip(snapshot.blocks, snapshot.verdicts, strict=True)
            if verdict.reach == file.LOST and block.size > 1000]
    assert sorted(lost) == [2001, 2002, 2003, 2004, 2005]
    assert snapshot.chain(2002) == ([2001, 2002], None)
    assert sorted(len(snapshot.chain(size)[0]) for size in (2003, 2004)) == [1, 2]


def test_other_threads_hold_blocks_in_tls_stacks_and_registers(stage):
    game = stage.start()
    game.do("holders", 1)
    game.do("hold_in_register")
    snapshot = take_with_registers(stage, game)
    roots = [snapshot.chain(size)[1] for size in (1005, 1006, 1012)]
    assert [root.kind for root in roots] == [file.TLS, file.STACK, file.REGISTER]
    assert snapshot.text(roots[0].name) == "holder"


def test_a_scan_without_every_threads_registers_is_approximate(stage):
    game = stage.start()
    assert take(stage, game, "inside").process.scan == file.EXACT
    game.do("holders", 1)
    snapshot = take(stage, game, "inside")
    assert snapshot.process.scan == file.APPROXIMATE
    assert "registers" in snapshot.text(snapshot.process.scan_note)


def test_reading_registers_does_not_interrupt_the_games_calls(stage):
    game = stage.start()
    take_with_registers(stage, game)
    game.send("await_input")
    eventually(lambda: len(list(Path(f"/proc/{game.pid}/fd").iterdir())) == 4)
    for _ in range(3):
        take(stage, game, "outside")
    assert game.do("count") == 0  # the answer of the wait


@inside_and_outside
def test_memory_that_cannot_be_read_does_not_stop_the_scan(stage, where):
    game = stage.start()
    game.do("holders")
    assert game.do("protect") == 0
    assert take(stage, game, where, "--contents").verdict(2001).reach == file.LOST


@inside_and_outside
def test_the_scan_can_be_skipped(stage, where):
    snapshot = take(stage, stage.leaky(), where, "--no-scan")
    assert snapshot.blocks and not snapshot.verdicts and snapshot.process.scan == file.NO_SCAN


@inside_and_outside
def test_contents_are_kept_only_on_request(stage, where):
    game = stage.start()
    game.do("texts")
    take(stage, game, where)
    assert b"grass" not in Path("s.sumac").read_bytes()
    snapshot = take(stage, game, where, "--contents")
    assert [snapshot.preview(size) for size in (3001, 3002, 3003, 3004)] == [
        ("textures/grass.png", False), ("sounds/dör.ogg", True), ("a literal", True), None]


def test_a_snapshot_saved_by_version_1_still_opens(stage):
    """The files are never made again. The game's binary is gone, as on another machine."""
    saved = SAVED / "game.sumac"
    dump = stage.sumac("report", "--format", "dump", "--ids", saved).stdout
    assert dump == (SAVED / "leaks.txt").read_text()
    assert ("src/level.c", 27, 24) in [row[:3] for row in rows_of(SAVED / "leaks.txt")]
    report = stage.sumac("report", "--top", "all", saved).stdout
    assert all(part in report for part in ("lost", "held by", "textures/grass.png"))
    assert Snapshot(saved).chain(1003)[0] == [1001, 1002, 1003]


def test_a_snapshot_saved_by_version_2_still_opens(stage):
    """It has samples, exact blocks that untracked ones hold, and cut stacks."""
    saved = SAVED.with_name("version2") / "game.sumac"
    dump = stage.sumac("report", "--format", "dump", "--ids", saved).stdout
    assert dump == saved.with_name("leaks.txt").read_text()
    report = stage.sumac("report", "--top", "all", saved).stdout
    assert all(part in report for part in ("Blocks were sampled", "untracked block", "depot_size",
                                           "~7.0 MB ±3.7 MB"))


def test_a_snapshot_saved_by_release_0_3_still_opens_without_its_game(stage):
    """It is of version 2, and has what that release added: names, a graph and a heap."""
    saved = SAVED.with_name("release-0.3") / "game.sumac"
    dump = stage.sumac("report", "--format", "dump", "--ids", saved).stdout
    assert dump == saved.with_name("leaks.txt").read_text()
    assert "src/level.cpp\t2\t40\t4\t82459639aa938696#1\tcave\n" in dump
    owners = stage.sumac("report", "--view", "owners", saved).stdout
    assert all(part in owners for part in ("g_enemies (640 B)", "10 × Enemy", "500 B is lost"))


def test_a_chain_keeps_apart_an_array_and_an_object_from_one_line(stage):
    report = stage.sumac("report", SAVED.with_name("release-0.3") / "game.sumac").stdout
    assert "g_enemies → block from level.cpp:4 → Enemy from level.cpp:4 → this" in report
