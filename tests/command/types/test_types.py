"""The types and fields that are inferred for a snapshot's graph, against what the programs say.

SUMAC_SEEDS=FIRST-LAST generates other programs, and builds every program in every way.
"""

import bisect
import copy
import os
import random
import re
import struct
import subprocess
from collections import defaultdict, namedtuple
from pathlib import Path

import pytest
from command.reporting import BUILT
from command.snapshot_builder import EDGES, NODES, REGIONS
from command.symbols.test_symbols import must
from command.types.generate import program
from puppet.snapshot_file import checksum, sections_of
from support import COMMAND, environment

HERE = Path(__file__).parent
FIRST, _, LAST = os.environ.get("SUMAC_SEEDS", "").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1) if FIRST else None

C_BUILDS = ["gcc -O2", "clang -O2", "gcc -gdwarf-4 -gsplit-dwarf", "clang -gsplit-dwarf -O1",
            "gcc -gdwarf-2 -gstrict-dwarf -no-pie"]
CXX_BUILDS = ["g++ -gdwarf-4 -fdebug-types-section", "clang++ -O1", "g++ -O2", "g++ -gsplit-dwarf",
              "clang++ -gdwarf-4", "clang++ -fdebug-types-section -gsplit-dwarf", "g++ -fno-rtti",
              "g++ -fdebug-types-section"]

WITH_HEADERS = """#include <stdlib.h>
#define calloc(count, size) ((void *)((char *)calloc(1, (count) * (size) + 16) + 16))
char *g_buffers[8];
static void make_globals(void) { for (int i = 0; i < 8; i++) g_buffers[i] = calloc(i + 1, 32); }
"""

NODE, EDGE = "<2Q3IH2B", "<3I"
Node = namedtuple("Node", "address size objects is_plumbing name bound")
Edge = namedtuple("Edge", "holder target address is_doubtful field variable type")
Fact = namedtuple("Fact", "address size kind name")


def build(directory, command, *sources):
    standard = ["-std=c++17"] if "++" in command else []
    compiler, *flags = command.split()
    must(compiler, "-g", "-w", *flags, *standard, "-I", HERE, *sources, "-o", directory / "game",
         cwd=directory)
    return directory / "game"


class Graph:
    """Runs a program until it is ready, and keeps what it told and what was inferred."""

    def __init__(self, binary, options=""):
        self.snapshot = binary.with_suffix(".snap")
        self.facts = []
        with subprocess.Popen([binary], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env=environment(f"control=1,{options}")) as game:
            for line in game.stdout:
                kind, address, size, name = line.rstrip("\n").split("\t")
                if kind == "ready":
                    must(COMMAND, "snapshot", game.pid, self.snapshot)
                    break
                self.facts.append(Fact(int(address), int(size), kind, name))
        self.infer()

    def infer(self):
        self.nodes, self.edges, self.edges_to = [], [], defaultdict(list)
        for line in must(BUILT / "print_types", self.snapshot).split("\n")[:-1]:
            kind, *words = line.split("\t")
            values = [*map(int, words[:4]), *words[4:]]
            if kind == "node":
                self.nodes.append(Node(*values))
            else:
                self.edges.append(Edge(*values))
                self.edges_to[self.edges[-1].target].append(self.edges[-1])
        self.starts = [node.address for node in self.nodes]

    def number_at(self, address):
        at = bisect.bisect_right(self.starts, address) - 1
        return at if at >= 0 and address < self.starts[at] + self.nodes[at].size else None

    def labelled(self, label):
        numbers = [self.number_at(fact.address) for fact in self.facts if fact.name == label]
        assert numbers and None not in numbers, label
        return numbers

    def node(self, label):
        return self.nodes[self.labelled(label)[0]]

    def names(self, label):
        return {self.nodes[number].name for number in self.labelled(label)}

    def edges_of(self, label):
        """Those from nodes and named variables. The stack has stale copies of many pointers."""
        return [edge for number in self.labelled(label) for edge in self.edges_to[number]
                if edge.holder < len(self.nodes) or edge.variable]

    def fields(self, label):
        return {edge.field for edge in self.edges_of(label) if not edge.is_doubtful}

    def reached(self, follows):
        edges_from = defaultdict(list)
        for edge in self.edges:
            if not edge.is_doubtful and follows(edge):
                edges_from[edge.holder].append(edge.target)
        pending = [target for holder in edges_from if holder >= len(self.nodes)
                   for target in edges_from[holder]]
        seen = set()
        while pending:
            if (number := pending.pop()) not in seen:
                seen.add(number)
                pending += edges_from[number]
        return seen


def save_sections(path, sections, model):
    """Writes a copy of the snapshot `model` with these sections, whose sizes must be the same."""
    data, at = bytearray(model.read_bytes()), 16
    while at < len(data):
        kind, size, count = struct.unpack_from("<IIQ", data, at)
        if kind in (NODES, EDGES):
            data[at + 16:at + 16 + size * count] = sections[kind]
        at += 16 + (size * count + 7) // 8 * 8
    path.write_bytes(data[:-8] + struct.pack("<Q", checksum(data[:-8])))


def check_generated(graph, is_exact, has_plain_arrays=False):
    """Without exact sizes, the last fifth of a plain array may be only rounding, and so what it
    leads to need not be known."""
    objects = defaultdict(list)
    for fact in graph.facts:
        if fact.kind == "object":
            objects[graph.number_at(fact.address)].append(fact)
    assert objects.pop(None), "g_value is in no block"
    fields = sorted(fact for fact in graph.facts if fact.kind in ("field", "hidden"))
    starts = [fact.address for fact in fields]

    def field_at(address):
        fact = fields[bisect.bisect_right(starts, address) - 1]
        return fact if fact.address <= address < fact.address + fact.size else None

    def is_games(edge):
        return edge.variable.startswith("g_") or edge.holder < len(graph.nodes)

    def may_be_rounding(edge):
        if is_exact or not has_plain_arrays or edge.variable or len(
                objects.get(edge.holder, [])) == 1:
            return False
        node = graph.nodes[edge.holder]
        return edge.address - node.address > node.size - max(16, node.size // 5)

    assert set(objects) <= graph.reached(is_games)
    knowable = graph.reached(lambda edge: is_games(edge) and not may_be_rounding(edge)
                             and getattr(field_at(edge.address), "kind", "") != "hidden")
    assert [graph.nodes[number] for number in knowable if not graph.nodes[number].name] == []

    for number, node in enumerate(graph.nodes):
        if number not in objects:
            assert not re.fullmatch(r"S\d", node.name), node
        elif node.name:
            assert (node.name, node.is_plumbing) == (objects[number][0].name, False)
            count = len(objects[number])
            assert node.objects == count or (
                node.bound and count < node.objects == node.size // objects[number][0].size)

    for edge in graph.edges:
        fact = field_at(edge.address)
        if edge.field:
            assert fact and re.match(rf"{fact.name}\b", edge.field), edge
        elif fact and (edge.holder in knowable or edge.variable):
            assert may_be_rounding(edge), edge


@pytest.mark.parametrize("seed", SEEDS or range(5))
def test_generated_c_gets_only_true_names_and_all_that_can_be_known(tmp_path, seed):
    (tmp_path / "game.c").write_text(program(seed, False))
    binary = build(tmp_path, C_BUILDS[seed % len(C_BUILDS)], "game.c")
    check_generated(Graph(binary, "track=1"), True)
    check_generated(Graph(binary), False, has_plain_arrays=True)


@pytest.mark.parametrize("seed", SEEDS or [3])
def test_generated_cxx_gets_only_true_names_and_all_that_can_be_known(tmp_path, seed):
    (tmp_path / "game.cpp").write_text(program(seed, True))
    binary = build(tmp_path, CXX_BUILDS[seed % len(CXX_BUILDS)], "game.cpp")
    check_generated(Graph(binary), False)
    check_generated(Graph(binary, "track=1"), True)


@pytest.mark.parametrize("seed", SEEDS or [0])
def test_a_header_that_the_game_puts_before_each_object_is_passed_over(tmp_path, seed):
    (tmp_path / "game.c").write_text(WITH_HEADERS + program(seed, False).replace(
        "return wait_for", "make_globals(); return wait_for"))
    check_generated(Graph(build(tmp_path, "gcc", "game.c"), "track=1"), True)


@pytest.fixture(scope="module", params=[*C_BUILDS, "library", "debuglink"])
def c_cases(request, tmp_path_factory):
    directory, other = tmp_path_factory.mktemp("c"), HERE / "cases_other.c"
    if request.param == "library":
        other = build(directory, "gcc -shared -fPIC", other).rename(directory / "libother.so")
    binary = build(directory, request.param if " " in request.param else "gcc", HERE / "cases.c",
                   other)
    if request.param == "debuglink":
        must("objcopy", "--only-keep-debug", binary, f"{binary}.debug")
        must("objcopy", "--strip-all", f"--add-gnu-debuglink={binary}.debug", binary)
    return Graph(binary)


def test_c_structs_lists_and_tables_are_named(c_cases):
    for label, name, fields in [
            ("entity->mesh", "Mesh", {"entity.mesh"}), ("g_table[i]", "Mesh", {""}),
            ("g_unnamed.slots[2].mesh", "Mesh", {"g_unnamed.slots[].mesh"}),
            ("g_inventory->items[4]", "Mesh", {"inventory.items"}),
            ("g_node->mesh", "Mesh", {"node.mesh"}), ("route", "route", {"node.mesh"}),
            ("g_private", "private_state", {""}), ("s_mesh", "Mesh", {""})]:
        assert (c_cases.names(label), c_cases.fields(label)) == ({name}, fields), label
    assert c_cases.names("entity") == {"entity"}
    assert "entity.link.tqe_next" in c_cases.fields("entity")
    assert c_cases.node("g_table")[2:5] == (1, True, "Mesh*[]")
    assert [(edge.variable, edge.type) for edge in c_cases.edges_of("t_mesh")] == [
        ("t_mesh", "Mesh*")]
    assert c_cases.names("t_mesh") == {"Mesh"}


def test_nothing_is_guessed_in_c(c_cases):
    for label in ["g_as_sound", "g_as_sound->samples", "g_too_small", "monster", "monster->cry",
                  "g_tagged", "where a mesh would be", "after the buffer", "in an integer"]:
        assert c_cases.names(label) == {""}, label
    assert c_cases.node("g_with_bytes")[2:5] == (1, False, "sound")
    # The only pointer that contradicts it is in a block that is itself in conflict.
    assert c_cases.names("g_shared_mesh") == {"Mesh"}


def test_padding_and_floats_own_nothing_but_an_integer_may(c_cases):
    assert [[edge.is_doubtful for edge in c_cases.edges_of(label)]
            for label in ["in padding", "in a double", "in an integer"]] == [[1], [1], [0]]


@pytest.fixture(scope="module", params=CXX_BUILDS if SEEDS else CXX_BUILDS[:2])
def cxx_cases(request, tmp_path_factory):
    return Graph(build(tmp_path_factory.mktemp("cxx"), request.param, HERE / "cases.cpp"))


def test_cxx_classes_and_their_bases_are_named(cxx_cases):
    for label, field in [
            ("player->shadow", "Actor.shadow"), ("player->hull", "Body.hull"),
            ("player->mouth", "Voice.mouth"), ("player->skin", "Drawn.skin"),
            ("player->hat", "Player.hat"), ("g_turret->barrel", "Turret.barrel"),
            ("world.entities[99].mesh", "game::Entity.mesh"),
            ("world.buffers.back", "game::World.buffers.back"),
            ("world.shared->mesh", "game::Entity.mesh"),
            ("world.counted[1].mesh", "game::Entity.mesh"), ("in the roster", "")]:
        assert (cxx_cases.names(label), cxx_cases.fields(label)) == ({"Mesh"}, {field}), label
    assert cxx_cases.names("pool->spare") == {"Mesh"}
    assert {label: cxx_cases.node(label)[2:5] for label in [
        "player", "g_turret", "entities", "shared", "counted", "World::queue", "waiting", "roster",
        "name"]} == {
            "player": (1, 0, "Player"), "g_turret": (1, 0, "Turret"),
            "entities": (100, 0, "game::Entity"), "shared": (1, 0, "game::Entity"),
            "counted": (3, 0, "game::Entity"), "World::queue": (1, 0, "game::Queue"),
            "waiting": (1, 0, "Mesh"), "roster": (1, 1, "std::vector<Mesh*> array"),
            "name": (1, 1, "std::string characters")}
    assert cxx_cases.fields("entities") == {"game::World.entities"}
    assert {(edge.variable, edge.type) for edge in cxx_cases.edges if edge.variable == "g_names"
            } == {("g_names", "std::vector<std::string>")}


def test_what_containers_have_let_go_is_not_named(cxx_cases):
    for label in ["popped from a vector", "popped from a deque", "captured",
                  "of a destroyed object"]:
        assert cxx_cases.names(label) == {""}, label
    assert cxx_cases.names("kept in a vector") == cxx_cases.names("kept in a deque") == {"Mesh"}
    assert [edge.is_doubtful for edge in cxx_cases.edges_of("popped from a vector")] == [1]
    assert [edge.is_doubtful for edge in cxx_cases.edges_of("World::queue")
            if not edge.variable] == [1, 1], "a list's node does not own the list"
    assert cxx_cases.fields("captured") == {"game::World.callback"}


def test_end_pointers_are_found_without_debug_information(tmp_path):
    graph = Graph(build(tmp_path, "g++ -g0", HERE / "ends.cpp"))
    doubtful = {edge.address: edge.is_doubtful for edge in graph.edges}
    for kind in ["vector", "vector<bool>", "deque", "FILE"]:
        ends = [doubtful[fact.address] for fact in graph.facts
                if fact.name == f"end of {kind}" and fact.address in doubtful]
        assert ends and all(ends), kind
    assert {doubtful[fact.address] for fact in graph.facts if fact.name == "real"} == {0}


def test_damaged_debug_information_is_survived(tmp_path):
    graph = Graph(build(tmp_path, "gcc", HERE / "cases.c", HERE / "cases_other.c"))
    binary = tmp_path / "game"
    sound = binary.read_bytes()
    start, size = (int(number, 16) for number in re.search(
        r"\.debug_info +\w+ +\w+ (\w+) (\w+)", must("readelf", "-SW", binary)).groups())
    for seed in SEEDS or range(20):
        rng, data = random.Random(seed), bytearray(sound)
        for _ in range(20):
            data[start + rng.randrange(size)] = rng.randrange(256)
        binary.write_bytes(data)
        graph.infer()
        assert graph.edges_of("t_mesh")[0].variable == "t_mesh"


def test_a_hostile_graph_is_survived_and_no_name_depends_on_the_order_of_nodes(tmp_path, cxx_cases):
    """Edges get random targets. Then the nodes are put in reverse order, apart from each other."""
    sections = sections_of(cxx_cases.snapshot.read_bytes())
    nodes, edges = (list(struct.iter_unpack(layout, sections[kind]))
                    for kind, layout in ((NODES, NODE), (EDGES, EDGE)))
    regions_start = struct.unpack_from("<I", sections[REGIONS], 40)[0]
    ends = [node[2] for node in nodes[1:]] + [regions_start]
    graph = copy.copy(cxx_cases)
    graph.snapshot = tmp_path / "changed.snap"

    def names(order, changed):
        new_nodes, new_edges = [], []
        for at, old in enumerate(order):
            new_nodes.append(((at + 1) << 32, nodes[old][1], len(new_edges), *nodes[old][3:]))
            new_edges += changed[nodes[old][2]:ends[old]]
        new_edges += changed[regions_start:]
        new_edges = [(order[target], *rest) for target, *rest in new_edges]
        save_sections(graph.snapshot, {
            NODES: b"".join(struct.pack(NODE, *node) for node in new_nodes),
            EDGES: b"".join(struct.pack(EDGE, *edge) for edge in new_edges)}, cxx_cases.snapshot)
        graph.infer()
        return [graph.nodes[at][2:] for at in order]

    seen = set()
    for seed in SEEDS or range(4):
        rng = random.Random(seed)
        changed = [edge if rng.random() > 0.2 else
                   (rng.randrange(len(nodes)), edge[1], rng.choice([0, 0, 0, 8, 16, 2**32 - 1]))
                   for edge in edges]
        forwards = names(range(len(nodes)), changed)
        assert names(range(len(nodes))[::-1], changed) == forwards
        seen.add(tuple(forwards))
    assert len(seen) > 1 or len(SEEDS or "") == 1
