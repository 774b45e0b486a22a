"""Every retained size that the reports print, against a naive model of a random graph.

SUMAC_SEEDS=FIRST-LAST builds other graphs than the usual few.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from command.reporting import document
from oracle.graphs import Graph, Model
from oracle.test_oracle import directory  # noqa: F401
from support import BUILD, COMMAND, environment, run

GAME = BUILD / "tests/oracle/graph-game"
FIRST, _, LAST = os.environ.get("SUMAC_SEEDS", "").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1) if FIRST else range(8)
LEVELS = ["off", "sample", "leaks", "full"]
FILTERS = [([], lambda block: True), (["--tag", "art"], lambda block: block.is_art),
           (["--heap", "cave"], lambda block: block.in_cave)]


class Check:
    """Works out from the model which blocks each row stands for, and compares its figures."""

    def __init__(self, model, names, passes):
        self.model, self.names, self.passes = model, names, passes
        self.rows, self.checked, self.unsure = [], 0, 0

    def size(self, blocks):
        records = [self.model.graph.blocks[block] for block in blocks]
        return sum(record.size for record in records if self.passes(record))

    def children(self, row):
        return [child for child in self.rows
                if child["parent"] is not None and self.rows[child["parent"]] is row]

    def expect(self, row, blocks):
        assert (row["bytes"] if row else 0) == self.size(blocks), row
        self.checked += 1

    def check_blocks(self, rows, owned):
        """`rows` must divide the blocks `owned` among them, with all that those retain."""
        assert sum(row["bytes"] for row in rows) == self.size(self.model.retained_by(owned)), rows
        for row in rows:
            kinds = Counter({member["class"] or member["size"]: member["count"]
                             for member in row["members"]})
            members = {block for block in owned if self.model.kind(block) in kinds}
            while more := {block for block in self.model.owned_by(members)
                           if self.model.kind(block) in kinds}:
                members |= more
            if len(kinds) > 1 or any(len(other["members"]) > 1 for other in rows):
                # Which pointers link a list of mixed blocks is for the report to choose.
                if self.model.kinds(members) != kinds or row["count"] != len(members):
                    self.unsure += 1
                    continue
            assert self.model.kinds(members) == kinds, row
            self.expect(row, self.model.retained_by(members))
            assert row["own_bytes"] == self.size(members), row
            self.check_blocks(self.children(row), self.model.owned_by(members))

    def check_shared(self, row):
        self.expect(row, self.model.shared())
        tops = self.model.outermost(self.model.shared())
        named = {block: {self.names[root] for root in self.model.sharers(block)} for block in tops}
        crowded = {block for block in tops if len(named[block]) > 4}
        rows = self.children(row) if row else []
        assert sum(child["bytes"] for child in rows if child["more_roots"]) == self.size(
            self.model.retained_by(crowded))
        for child in rows:
            if child["more_roots"]:
                assert any(set(child["roots"]) < named[block] for block in crowded), child
                continue
            blocks = {block for block in tops if named[block] == set(child["roots"])}
            self.expect(child, self.model.retained_by(blocks))
            self.check_blocks(self.children(child), blocks)

    def check_lost(self, row):
        self.expect(row, self.model.lost)
        rows = self.children(row) if row else []
        cycles = [child for child in rows if child["role"] == "cycles"]
        in_cycles = self.model.retained_by(self.model.cycles)
        assert sum(child["bytes"] for child in cycles) == self.size(in_cycles)
        if all(map(self.passes, self.model.graph.blocks)):
            assert sum(child["count"] for child in cycles) == len(self.model.cycles)
        if len(cycles) == 1 and cycles[0]["count"] == len(self.model.cycles):
            self.check_blocks(self.children(cycles[0]), self.model.outermost(in_cycles))
        self.check_blocks([child for child in rows if child["role"] != "cycles"],
                          self.model.outermost(self.model.lost - in_cycles))

    def check_owners(self, report):
        self.rows = report["owners"]
        for row in self.rows:
            below = sum(child["bytes"] for child in self.children(row))
            assert row["bytes"] == row["own_bytes"] + below, row
        tops = {row["label"]: row for row in self.children(self.rows[0])}
        for root, name in self.names.items():
            self.expect(tops.get(name), self.model.retains[root])
            if name in tops:
                self.check_blocks(self.children(tops[name]), self.model.owned_by([root]))
        self.check_shared(tops.get("shared"))
        self.check_lost(tops.get("lost"))

    def check_classes(self, report):
        rows = {row["class"]: row for row in report["classes"] if "Thing" in row["class"]}
        for kind in {*rows, *(k for k in self.model.kinds(self.model.every) if isinstance(k, str))}:
            blocks = {block for block in self.model.every if self.model.kind(block) == kind}
            row = rows.get(kind, Counter())
            assert (row["count"], row["own_bytes"], row["retained_bytes"]) == (
                sum(self.passes(self.model.graph.blocks[block]) for block in blocks),
                self.size(blocks), self.size(self.model.retained_by(blocks))), kind

    def check_chain(self, report, block):
        assert report["totals"]["retained_bytes"] == self.size(self.model.retains[block])
        owners = {self.size(blocks) for blocks in self.model.retains.values() if block in blocks}
        chain = [row["retained_bytes"] for row in report["owners"]]
        assert set(chain) <= owners and chain[0] == max(owners)
        assert report["totals"]["pointers"] == sum(
            targets.count(block) for targets in self.model.graph.pointers.values())


def drop_runtime(report):
    """Takes out what the C library shares, which the model does not have, and threads' names,
    which a core does not have."""
    report = json.loads(json.dumps(report).replace(" (graph-game)", ""))
    rows = report["owners"]
    for row in rows:
        if row["role"] == "sharers" and any(" in lib" in name or ".so" in name
                                            for name in row["roots"]):
            rows[row["parent"]]["bytes"] -= row["bytes"]
            rows[0]["bytes"] -= row["bytes"]
            row["parent"] = None
    return report


@contextmanager
def built(seed, where):
    """Yields the running game, its model, and the names of its roots."""
    graph = Graph(random.Random(seed))
    env = environment(f"track={LEVELS[seed % 4]},sample_interval=4K,control=on", preload=False)
    with subprocess.Popen([GAME], env=env, cwd=where, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        game.stdin.write(graph.script())
        game.stdin.flush()
        names = [f"g_{index}" for index in range(6)]
        for _ in range(2):
            thread = f"thread {int(game.stdout.readline())}"
            names += [f"t_slots of {thread}", f"the stack of {thread}"]
        for block in graph.blocks:
            block.address, block.size = map(int, game.stdout.readline().split())
        assert game.stdout.readline() == "built\n"
        yield game, Model(graph), {-1 - root: name for root, name in enumerate(names)}


def check_file(path, model, names, seed):
    for words, passes in (FILTERS[0], FILTERS[1 + seed // 4 % 2]):
        check = Check(model, names, passes)
        check.check_owners(drop_runtime(document("--view", "owners", *words, path)))
        check.check_classes(document("--view", "classes", *words, path))
        assert check.checked > check.unsure
    for block in random.Random(seed).sample(sorted(model.every), 3):
        report = document("--at", hex(model.graph.blocks[block].address + 7), path)
        Check(model, names, FILTERS[0][1]).check_chain(report, block)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_live_games_retained_sizes_are_the_models(seed, directory):  # noqa: F811
    with built(seed, directory) as (game, model, names):
        run(COMMAND, "snapshot", game.pid, directory / "snap", check=True)
    check_file(directory / "snap", model, names, seed)


@pytest.mark.parametrize("seed", SEEDS[:4] if not FIRST else SEEDS)
def test_a_cores_retained_sizes_are_the_models(seed, directory):  # noqa: F811
    """The kernel writes every other core, if it puts them in the game's directory."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    is_kernels = (seed + seed // 4) % 2 and pattern.startswith("core") and most < 0
    if not is_kernels and not shutil.which("gcore"):
        pytest.skip("needs gdb")
    with built(seed, directory) as (game, model, names):
        if is_kernels:
            resource.prlimit(game.pid, resource.RLIMIT_CORE, (most, most))
            game.send_signal(signal.SIGXCPU)  # a background job ignores SIGQUIT
            game.wait()
        else:
            run("gcore", "-o", directory / "core", game.pid, check=True)
    (core,) = directory.glob("core*")
    check_file(core, model, names, seed)
