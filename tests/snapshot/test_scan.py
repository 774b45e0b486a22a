"""The scan's verdict on every block, against a model."""

import os
import random
import struct

import pytest
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from puppet.stage import eventually, sizes_in
from support import BUILD, LIBRARY, MAIN_COMMAND, WRAPPABLE_LIBRARY, run

PROGRAMS = BUILD / "tests/snapshot"
BLOCKS, LEAST_SIZE = 300, 5000
OFF, LEAKS, FULL = 0, 2, 3
ROOTS = ["global", "sealed-global", "sealed-table", "tls", "stack"]
FIRST_SEED = int(os.environ.get("SUMAC_TEST_SEED", 0)) * 100


def random_graph(dice, threads, levels):
    """Orders for graph.c, as (name, where, block, offset, tag), and the blocks that are held.

    A block's tag is the level at which it is made.
    """
    orders = [("block", LEAST_SIZE + block, block, 0, levels[block]) for block in range(BLOCKS)]

    def point(name, where):
        block = dice.randrange(BLOCKS)
        offset = dice.choice([0, 0, 1, dice.randrange(LEAST_SIZE + block)])
        orders.append((name, where, block, offset, dice.choice([0, 0, 5 << 48, 0xFFFF << 48])))
        return block

    links = [[point("link", block) for _ in range(dice.choice([0, 0, 0, 0, 1, 1, 2]))]
             for block in range(BLOCKS)]
    pending = [point(name, dice.randrange(threads) if name in ("tls", "stack") else 0)
               for name in dice.choices(ROOTS, k=60)]
    for _ in range(60):
        point("dead", dice.randrange(threads))
    for name in dice.choices(["ended-stack", "ended-tls"], k=20):
        point(name, 0)
    held = set()
    while pending:
        if (block := pending.pop()) not in held:
            held.add(block)
            pending += links[block]
    return orders, held


def start_graph(stage, orders, threads, options="track=1"):
    with open("orders", "wb") as out:
        out.writelines(struct.pack("16s4N", name.encode(), *rest) for name, *rest in orders)
    return stage.start(options, ["sh", "-c", f'exec "$0" {threads} <orders', PROGRAMS / "graph"])


def exact_snapshot(stage, pid, **keywords):
    """A thread may be slow to stop on a busy machine, which only makes a scan approximate."""
    def take():
        stage.sumac("snapshot", pid, "s.sumac", **keywords)
        return (taken := Snapshot("s.sumac")).process.scan == file.EXACT and taken
    return eventually(take)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 12))
def test_every_block_of_a_random_graph_gets_the_models_verdict(stage, ptrace, seed):
    dice = random.Random(seed)
    threads = dice.choice([1, 4, 16, 48])
    levels = dice.choices([[FULL], [OFF, LEAKS], [OFF, LEAKS, FULL]][seed % 3], k=BLOCKS)
    orders, held = random_graph(dice, threads, levels)
    game = start_graph(stage, orders, threads)
    snapshot = exact_snapshot(stage, game.process.pid)
    assert 30 < len(held) < BLOCKS - 30
    assert {block.size - LEAST_SIZE: verdict.reach
            for block, verdict in zip(snapshot.blocks, snapshot.verdicts, strict=True)
            if block.state == file.LIVE and 0 <= block.size - LEAST_SIZE < BLOCKS} == {
        block: file.HELD if block in held else file.LOST
        for block in range(BLOCKS) if levels[block] != OFF}


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 2))
@pytest.mark.parametrize("options, late", [
    ("track=leaks", []), ("track=full", []), ("track=full,fill=0", []), ("", [LEAKS]),
    ("track=full,quarantine=0,fill_limit=1K", []), ("track=full,guard_pages=30K-", [])])
def test_what_recycled_memory_held_before_holds_nothing(stage, seed, options, late):
    result = run(PROGRAMS / "recycler", seed, *late,
                 env=stage.environment(options + ",snapshot_at_exit=s.sumac"))
    truth = {int(address, 16): file.HELD if held == "1" else file.LOST
             for address, held in map(str.split, result.stdout.splitlines())}
    assert 100 < list(truth.values()).count(file.LOST) < len(truth) - 100
    snapshot = Snapshot("s.sumac")
    assert {block.address: verdict.reach
            for block, verdict in zip(snapshot.blocks, snapshot.verdicts, strict=True)
            if block.address in truth} == truth


@pytest.mark.parametrize("size", [32000, 100_000, 4 << 20])
def test_clearing_a_block_leaves_its_untouched_memory_out_of_rss(stage, size):
    result = run(PROGRAMS / "sparse", size, env=stage.environment("track=leaks", True))
    touched_kb = (64 << 20) // size * 2 * os.sysconf("SC_PAGE_SIZE") // 1024  # both ends of each
    assert int(result.stdout) < 2 * touched_kb + 4096


def resident_kb(pid):
    with open(f"/proc/{pid}/smaps_rollup") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith("Rss:"))


@pytest.mark.parametrize("advice, place, fork_finds", [
    ("dont", "private", 2), ("dont", "shared", 2), ("dont", "block", 2),
    ("wipe", "private", 0), ("wipe", "block", 0)])
def test_memory_that_forks_lack_is_scanned_and_counted(stage, ptrace, advice, place, fork_finds):
    game = stage.start(argv=[PROGRAMS / "withholder", advice, place],
                       env={"LD_PRELOAD": str(LIBRARY)}, options="track=leaks,control=on")
    snapshot = exact_snapshot(stage, game.pid)
    sizes, root = snapshot.chain(123456)
    assert (len(sizes), root.kind) == ((2, file.GLOBAL) if place == "block" else (1, file.MAPPING))
    assert sum(part.bytes for part in snapshot.resident) / 1024 == pytest.approx(
        resident_kb(game.pid), abs=2048)
    if place != "block":
        assert [mapping.size for mapping in snapshot.mappings] == [24 << 20]
    small = [block.size for block in snapshot.blocks].count(1234)
    assert small == 4 * 65536 // 1234
    stage.sumac("dump", game.pid, "dump")
    assert sizes_in("dump").count(1234) == small
    assert game.do("fork") == fork_finds


def test_a_snapshot_at_a_crash_has_the_memory_that_forks_lack(stage):
    game = stage.start("track=leaks,snapshot_at_crash=s.sumac", env={"LD_PRELOAD": str(LIBRARY)},
                       argv=[PROGRAMS / "withholder", "dont", "private"])
    resident = resident_kb(game.pid)
    game.send("crash")
    game.end()
    snapshot = Snapshot("s.sumac")
    assert sum(part.bytes for part in snapshot.resident) / 1024 == pytest.approx(resident, abs=4096)
    is_refused = "MADV_DONTFORK" in snapshot.text(snapshot.process.scan_note)  # as by Yama
    assert snapshot.verdict(123456).reach == (file.LOST if is_refused else file.HELD)


@pytest.mark.parametrize("linkage", ["shared", "archive"])
def test_an_empty_array_is_held_and_nothing_is_held_by_sumac(stage, linkage):
    result = run(PROGRAMS / f"verdicts-{linkage}", "s.sumac", env=stage.environment("track=1"))
    assert (result.returncode, result.stderr) == (0, "")
    snapshot = Snapshot("s.sumac")
    assert [snapshot.verdict(size).reach for size in (8, 64, 128, 8 << 20)] == [
        file.HELD, file.HELD, file.LOST, file.LOST]


@pytest.mark.parametrize("handler", [0, 1])
def test_under_yama_the_scan_is_exact_and_the_games_own_tracer_is_put_back(stage, ptrace, handler):
    yama = {"YAMA_LOG": os.path.abspath("log"), "LD_PRELOAD": str(PROGRAMS / "libyama.so")}
    game = stage.start(env=yama | {"LD_PRELOAD": f"{WRAPPABLE_LIBRARY}:{yama['LD_PRELOAD']}"})
    game.do("holders", 1)
    if handler:
        assert game.do("name_tracer", handler) == 0
    snapshot = exact_snapshot(stage, game.pid, env=yama, command=MAIN_COMMAND)
    assert snapshot.chain(1006)[1].kind == file.STACK
    with open("log") as log:
        *_, command, restored = map(int, log)
    assert command > 1 and restored == handler
