"""The nodes, regions and edges of a snapshot against a model, however the game was read."""

import os
import random
import struct
from collections import Counter
from pathlib import Path

import pytest
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from puppet.stage import eventually
from support import run
from test_scan import (BLOCKS, FIRST_SEED, FULL, LEAKS, LEAST_SIZE, OFF, PROGRAMS,
                       exact_snapshot, random_graph, start_graph)

KINDS = {"global": file.GLOBAL, "sealed-global": file.GLOBAL, "sealed-table": file.MAPPING,
         "tls": file.TLS, "stack": file.STACK}
CHURNED_SLOTS, CHURNING_THREADS = 3000, 4
ROUNDS = int(os.environ.get("SUMAC_ROUNDS", 2))
HAS_GRAPH, INCOMPLETE = 256, 1024
EVEN_UNTRACKED = 4

every_way = pytest.mark.parametrize("way", ["socket", "ptrace", "core"])


def start_options(way, level="off"):
    return f"track={level},control={'on' if way == 'socket' else 'off'}"


def take(stage, way, pid):
    source = pid
    if way == "core":
        source = "core"
        run("gdb", "-batch", "-nx", "-iex", "set auto-solib-add off", "-p", pid,
            "-ex", "gcore core")
    stage.sumac("snapshot", source, "s.sumac")
    Path("core").unlink(missing_ok=True)
    return Snapshot("s.sumac")


def pointers_of(pid):
    """What graph.c worked out for each order. A block's own has its level added."""
    (path,) = [path for path in Path(f"/proc/{pid}/fd").iterdir()
               if "addresses" in os.readlink(path)]
    return [pointer for (pointer,) in struct.iter_unpack("N", path.read_bytes())]


@every_way
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 3))
def test_the_graph_has_exactly_the_pointers_that_the_game_made(stage, ptrace, way, seed):
    dice = random.Random(seed)
    threads = dice.choice([1, 4, 16])
    levels = dice.choices([[OFF], [OFF, LEAKS, FULL], [FULL]][seed % 3], k=BLOCKS)
    orders, _ = random_graph(dice, threads, levels)
    pid = start_graph(stage, orders, threads, start_options(way)).process.pid
    addresses = [pointer - level for pointer, level in zip(pointers_of(pid), levels)]
    snapshot = exact_snapshot(stage, pid) if way == "socket" else take(stage, way, pid)

    index_of = {node.address: index for index, node in enumerate(snapshot.nodes)}
    block_of = {index_of[address]: block for block, address in enumerate(addresses)}
    for index, block in block_of.items():
        node = snapshot.nodes[index]
        if levels[block] == OFF:
            assert node.traits == 1 and LEAST_SIZE + block <= node.size < 1.3 * LEAST_SIZE
        else:
            assert (node.traits, node.size) == (0, LEAST_SIZE + block)
            assert snapshot.blocks[node.block].address == node.address

    links = {block: [] for block in range(BLOCKS)}
    for name, where, block, offset, _ in orders:
        if name == "link":
            links[where].append((8 * len(links[where]), block, offset))
    assert {block: [(edge.offset, block_of[edge.target], edge.within)
                    for edge in snapshot.edges_of(index)]
            for index, block in block_of.items()} == {
        block: [link for link in found if link[1] != block] for block, found in links.items()}
    assert Counter((region.kind, block_of[edge.target], edge.within)
                   for index, region in enumerate(snapshot.regions, len(snapshot.nodes))
                   for edge in snapshot.edges_of(index) if edge.target in block_of) == Counter(
        (KINDS[name], block, offset) for name, _, block, offset, _ in orders if name in KINDS)


def slots_with_blocks(snapshot, table):
    return {edge.target for index, region in enumerate(snapshot.regions, len(snapshot.nodes))
            if region.kind == file.GLOBAL for edge in snapshot.edges_of(index)
            if edge.within == 0 and 0 <= snapshot.modules[region.module].bias + region.offset
            + edge.offset - table < 8 * CHURNED_SLOTS}


@every_way
@pytest.mark.parametrize("level", ["off", "leaks"])
def test_threads_inside_the_heap_hide_no_live_block_and_add_no_free_one(stage, ptrace, way, level):
    game = stage.start(start_options(way, level), argv=[PROGRAMS / "churner"])
    table = game.pid  # its first answer
    for _ in range(ROUNDS):
        snapshot = take(stage, way, game.process.pid)
        note = snapshot.text(snapshot.process.scan_note)
        if way != "socket" and snapshot.process.traits & INCOMPLETE:
            continue  # a thread was cutting a span, and the snapshot says so
        assert snapshot.process.traits & (HAS_GRAPH | INCOMPLETE) == HAS_GRAPH, note
        assert len(slots_with_blocks(snapshot, table)) == CHURNED_SLOTS
        if "inside the heap" not in note:
            # Each thread has libc's table of its thread-locals, and one block of its own.
            assert len(snapshot.nodes) - CHURNED_SLOTS <= 4 * CHURNING_THREADS


@pytest.mark.parametrize("when", ["call", "exit"])
def test_a_game_that_never_tracked_saves_its_own_graph(stage, when):
    game = stage.start("" if when == "call" else "snapshot_at_exit=s.sumac")
    game.do("tag", text="level")
    game.do("leak", 7, 12345)
    if when == "call":
        assert game.do("snapshot", EVEN_UNTRACKED, "s.sumac") == 0
    else:
        game.send(when)
        game.end()
    assert game.errors() == ""
    snapshot = Snapshot("s.sumac")
    assert (snapshot.blocks, snapshot.process.levels_so_far) == ([], 1 << OFF)
    assert [(node.size, node.traits) for node in snapshot.nodes if node.tag][:7] == [(12345, 0)] * 7
    assert snapshot.process.untracked_bytes == sum(node.size for node in snapshot.nodes)


@pytest.mark.parametrize("how", ["return", "exit", "_exit", "quick_exit"])
def test_frames_that_have_returned_hold_nothing_in_an_untracked_game(stage, how):
    options = "snapshot_at_exit=s.sumac"
    result = run(PROGRAMS / "quitter", how, 200, env=stage.environment(options, True))
    assert (result.returncode, result.stderr) == (0, "")
    snapshot = Snapshot("s.sumac")
    leaks = {index for index, node in enumerate(snapshot.nodes) if node.size == 112}
    assert len(leaks) == 200 and not leaks & {edge.target for edge in snapshot.edges}


@pytest.mark.parametrize("level", ["off", "sample", "leaks"])
def test_the_blocks_of_sumacs_own_threads_are_not_the_games(stage, level):
    game = stage.start(f"track={level},control=on")
    game.do("relays", 1)
    threads = Path(f"/proc/{game.pid}/task")
    eventually(lambda: "sumac-heap\n" in [name.read_text() for name in threads.glob("*/comm")])
    stage.sumac("snapshot", game.pid, "s.sumac")
    snapshot = Snapshot("s.sumac")
    assert {edge.target for edge in snapshot.edges} == set(range(len(snapshot.nodes)))
    assert len([node for node in snapshot.nodes if node.traits & 2]) >= 2


def test_a_snapshot_without_a_scan_has_no_graph(stage):
    game = stage.leaky()
    stage.sumac("snapshot", "--no-scan", game.pid, "s.sumac")
    snapshot = Snapshot("s.sumac")
    assert not snapshot.process.traits & HAS_GRAPH and snapshot.blocks and not snapshot.nodes
