"""One leak is one row, and different leaks stay apart: against programs/owners.cpp, and against
seeded snapshots whose leaks are known."""

import csv
import io
import random
import re

import pytest
from command.reporting import BUILT, PROGRAMS, document, groups, play_session, report
from command.snapshot_builder import BLOCKS, HELD, LOST, NONE, Builder
from support import line_of


def rows(*words):
    return [group for group in groups(*words) if not group["folded_into"]]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play_session(tmp_path_factory.mktemp("owners"), "track=1", 3, BUILT / "owners")


def rows_at(marker, *words):
    line = line_of(PROGRAMS / "owners.cpp", f"// {marker}")
    return [row for row in rows(*words) if row["line"] == line]


def test_a_line_that_many_stacks_reach_is_one_row(played):
    (row,) = rows_at("MANY_STACKS", *played)
    assert (row["stacks"], row["bytes_per_cycle"]) == (20, sum(range(10, 30)))
    assert len(rows_at("MANY_STACKS", "--by-stack", *played)) == 20


def test_the_callers_of_a_small_wrapper_stay_apart(played):
    assert sorted(row["class"] for row in rows_at("BY_CLASS", *played)) == [
        f"Actor<{kind}>" for kind in (1, 2, 3, 4)]
    assert report("--function", "actor_memory", *played).count("class Actor") == 4
    assert [row["bytes_per_cycle"] for row in rows_at("BY_SIZE", *played)] == [400, 300, 200, 100]
    assert len(rows_at("BY_CLASS", "--by-line", *played)) == 1


def test_a_row_has_no_class_that_few_of_its_blocks_have(played):
    assert [(row["class"], row["blocks"]) for row in rows_at("MIXED", *played)] == [(None, 9)]


def test_caches_that_share_a_lists_code_stay_apart(played):
    assert [(row["holders"]["root"], row["blocks"]) for row in rows_at("BY_ROOT", *played)] == [
        ("g_textures", 6), ("g_sounds", 3)]


def test_a_lost_object_is_not_folded_under_its_child(played):
    (font,) = rows_at("FONT", *played)
    assert (font["class"], font["parts"][0]["class"]) == ("Font", "Glyph")
    assert font["total_lost_bytes"] == font["lost_bytes"] + 3 * 3 * (4096 + 8)
    pairs = rows_at("PARENT", *played)
    assert sum(row["total_lost_bytes"] for row in pairs) == 3 * 8000


def test_every_format_has_the_same_rows(played):
    played = ["--file", "owners.cpp", *played]
    expected = [(row["line"], row["total_lost_bytes"]) for row in rows(*played)]
    table = csv.DictReader(io.StringIO(report("--format", "csv", *played)))
    assert [(int(row["line"]), int(row["total_lost_bytes"])) for row in table
            if not row["folded_into"]] == expected
    headings = re.findall(r"^ *\d+\. .*:(\d+)", report("--top", "all", *played), re.M)
    assert [int(line) for line in headings] == [line for line, _ in expected]
    fits = re.findall(r"^ *\d+\. .*:(\d+)", report(*played), re.M)
    assert len(fits) > 3 and fits == headings[:len(fits)]


def plan_leaks(rng):
    """Each leak is a tree of (line, size, resized, children) with a verdict, and for each of its
    stacks the cycles in which it makes one. Parts come from lines that all the leaks share."""
    def tree(line, depth):
        children = [tree(f"part{rng.randrange(3)}", depth + 1)
                    for _ in range(rng.randrange(3 - depth))]
        return line, rng.randrange(1, 5000), bool(depth and children and rng.randrange(2)), children

    def cycles():
        return rng.choice([[[0, 1, 2, 3]] * rng.randint(1, 30), [[1], [2], [3]] * 3])
    return [(tree(f"leak{index}", 0), rng.choice([HELD, LOST]), cycles()) for index in range(6)]


def build_cycle(leaks, noise, cycle, path):
    builder, sites = Builder(second=cycle + 1, allocations=10**5 * (cycle + 1)), {}

    def add(node, stack, born, reach, holder):
        line, size, resized, children = node
        if stack not in sites:
            sites[stack] = builder.site(file=line, line=1, identity=hash(stack) % 2**63)
        number = 10**5 * born + len(builder.records[BLOCKS]) + 1
        block = builder.block(sites[stack], size, number, resized=resized, reach=reach,
                              holder=holder)
        for index, child in enumerate(children):
            add(child, (*stack, index), born, reach, block)

    for index, (tree, reach, stacks) in enumerate(leaks):
        for way, cycles in enumerate(stacks):
            for born in cycles:
                if born <= cycle:
                    add(tree, (index, way), born, reach, NONE)
    for index, (line, history) in enumerate(noise):
        add((line, history[cycle], False, []), (100 + index,), cycle, HELD, NONE)
    return builder.save(path)


def bytes_of(node):
    return node[1] + sum(map(bytes_of, node[3]))


@pytest.mark.parametrize("seed", range(12))
def test_seeded_leaks_are_the_first_rows_with_all_their_bytes(tmp_path, seed):
    """The leaking lines also have far larger blocks that come and go."""
    rng = random.Random(seed)
    leaks = plan_leaks(rng)
    noise = [(line, [2 * 10**7, 10**7, 3 * 10**7, 10**7])
             for line in ["part0", "part1", *(tree[0] for tree, _, _ in leaks[::2])]]
    paths = [build_cycle(leaks, noise, cycle, tmp_path / f"{cycle}.snap") for cycle in range(4)]
    expected = {}
    for tree, reach, stacks in leaks:
        history = [bytes_of(tree) * sum(born <= cycle for cycles in stacks for born in cycles)
                   for cycle in range(4)]
        expected[tree[0]] = "growing", len(stacks), history, history[-1] * (reach == LOST)
    found = rows(*paths)
    keys = "trend", "stacks", "total_history", "total_lost_bytes"
    assert {row["file"]: tuple(map(row.get, keys)) for row in found[:len(leaks)]} == expected
    assert [row["trend"] for row in found[len(leaks):]] == ["replaced"] * len(noise)
    totals = document(*paths)["totals"]
    assert (totals["growing_groups"], totals["bytes"]) == (
        len(leaks), sum(row["total_bytes"] for row in found))


def test_two_lost_owners_that_share_a_part_stay_apart(tmp_path):
    builder = Builder()
    name = builder.site(file="name", line=1)
    for file in "ab":
        site = builder.site(file=file, line=1)
        for _ in range(4):
            builder.block(name, 1, reach=LOST, holder=builder.block(site, 10, reach=LOST))
    assert {row["file"] for row in rows(builder.save(tmp_path / "snap"))} >= {"a", "b"}


def library_cycles(directory, history):
    """A game that loses 10 bytes, and in whose call libdbus loses a block of these sizes."""
    paths = []
    for cycle, size in enumerate(history):
        builder = Builder(second=cycle + 1, allocations=10)
        game = builder.module("/opt/game/game", program=True)
        for library, bytes_lost in (("libdbus-1.so.3", size), ("libpng16.so.16", 10)):
            stack = [(builder.module(f"/usr/lib/{library}"), 0x100), (game, 0x200)]
            builder.block(builder.site(stack), bytes_lost, reach=LOST)
        paths.append(builder.save(directory / f"{cycle}.snap"))
    return paths


def test_what_a_known_library_loses_once_is_listed_apart(tmp_path):
    paths = library_cycles(tmp_path, [500] * 3)
    whole = document(*paths)
    assert [(group["made_by"], group["library_own"]) for group in whole["groups"]] == [
        ("libpng16.so.16", False), ("libdbus-1.so.3", True)]
    totals = whole["totals"]
    assert (totals["lost_bytes"], totals["library_own"]["lost_bytes"]) == (10, 500)
    assert re.search(r"made by libpng16.so.16\nWhat system libraries made for themselves:\n"
                     r".*made by libdbus-1.so.3\n.*; 10 B lost.*500 B of theirs looks lost",
                     report(*paths), re.S)


def test_a_known_librarys_blocks_are_the_games_if_they_grow(tmp_path):
    whole = document(*library_cycles(tmp_path, [500, 600, 700]))
    assert (whole["groups"][0]["made_by"], whole["totals"]["lost_bytes"]) == ("libdbus-1.so.3", 710)
