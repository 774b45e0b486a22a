"""How the views owners and classes group, name and cut what they show. tests/oracle checks their
sizes on random graphs."""

import csv
import io
import itertools
import random

import pytest
from command import snapshot_builder as sb
from command.reporting import HOSTILE, attempt, document, on_terminal, refusal, report
from command.snapshot_builder import Builder
from support import COMMAND, environment, run


def untracked(second=1):
    builder = Builder(second)
    builder.was_tracked, builder.traits = False, sb.HAS_GRAPH
    builder.game = builder.module("/opt/game/game", program=True)
    return builder


def hold(builder, targets):
    """Globals with no symbols, by address."""
    builder.region(sb.GLOBAL, targets, module=builder.game)


def chain(builder, sizes, payload=0):
    """A list from the last size to the first. Returns its head."""
    head = None
    for size in sizes:
        following, head = head, builder.node(size)
        if following is not None:
            builder.point(head, following)
        if payload:
            builder.point(head, builder.node(payload), 8)
    return head


def outline(*words, key="bytes"):
    """Each row's label, indented by its depth, and its figure."""
    rows = document(*words)["owners"]
    for row in rows:
        row["indent"] = "" if row["parent"] in (None, 0) else rows[row["parent"]]["indent"] + " "
    return [(row["indent"] + row["label"], row[key]) for row in rows[1:]]


@pytest.fixture
def save(tmp_path):
    numbers = itertools.count()
    return lambda builder: builder.save(tmp_path / f"{next(numbers)}.snap")


def cache(second, textures, menu=0):
    """A global whose array has grown with its textures, and perhaps a menu."""
    builder = untracked(second)
    array = builder.node(8 * textures, *[builder.node(48, builder.node(1000))
                                         for _ in range(textures)])
    hold(builder, {0x100: builder.node(24, array), 0x200: builder.node(500_000),
                   **({0x300: builder.node(menu)} if menu else {})})
    return builder


def test_siblings_of_one_size_are_one_entry(save):
    assert outline(save(cache(1, 100))) == [
        ("game+0x200", 500_000), (" block of 500,000 B", 500_000),
        ("game+0x100", 105_624), (" block of 24 B", 105_624), ("  +0: block of 800 B", 105_600),
        ("   100 × 48 B", 104_800), ("    +0: 100 × 1,000 B", 100_000)]


@pytest.mark.parametrize("sizes, label", [
    ([32] * 3000, "3,000 × 32 B, linked"),
    ([32, 48] * 1500, "1,500 × 48 B and 1,500 × 32 B, linked"),
    (range(100, 3100), "3,000 blocks of 100 B to 3,099 B, linked")])
def test_a_list_is_one_entry_with_its_payloads_below(save, sizes, label):
    builder = untracked()
    hold(builder, {0x100: chain(builder, sizes, payload=7)})
    assert outline(save(builder))[1:] == [(f" {label}", sum(sizes) + 21_000),
                                          ("  +8: 3,000 × 7 B", 21_000)]


def test_a_tree_whose_nodes_keep_their_children_in_arrays_is_one_entry(save):
    builder = untracked()

    def grow(depth):
        children = [builder.node(24, *[grow(depth - 1) for _ in range(3)])] if depth else []
        return builder.node(80, *children)
    hold(builder, {0x100: grow(5)})
    assert outline(save(builder))[1:] == [(" 364 × 80 B and 121 × 24 B, linked", 32_024)]


def test_an_object_is_not_merged_with_a_distant_one_of_its_size(save):
    builder = untracked()
    hold(builder, {0x100: builder.node(64, builder.node(800, *map(builder.node, [64] * 100)))})
    assert outline(save(builder))[-1] == ("   100 × 64 B", 6400)


def test_neighbouring_words_are_one_variable_only_if_they_alone_share_memory(save):
    builder = untracked()
    left, right, common = builder.node(48), builder.node(48), builder.node(9)
    top = builder.node(48, left, right)
    builder.point(left, top)
    builder.point(right, top)
    hold(builder, {0x100: top, 0x108: left, 0x110: right, 0x118: builder.node(100, common),
                   0x120: builder.node(90, common), 0x900: common,
                   **{0x1000 + 64 * slot: builder.node(1) for slot in range(20)},
                   **{0x2008 + 8 * slot: builder.node(slot) for slot in range(70)}})
    assert [row for row in outline(save(builder)) if row[0][0] != " "] == [
        ("game+0x2008", 2415), ("game+0x100", 144), ("game+0x118", 100), ("game+0x120", 90),
        ("game+0x1000", 20), ("shared", 9)]


def test_shared_memory_names_the_nearest_of_many_roots(save):
    builder = untracked()
    font = builder.node(50_000)
    far = {0x100 * root + 8 * (root % 2): builder.node(8 + root % 2, font) for root in range(2000)}
    hold(builder, far)
    for name in "abcd":
        builder.region(sb.MAPPING, {0: font}, name)
    names = ", ".join(f"the mapping of {name}" for name in "abcd")
    assert outline(save(builder))[:2] == [("shared", 50_000), (f" by {names} and others", 50_000)]


def test_a_stale_word_does_not_hide_the_root_of_a_container(save):
    """The word points into the middle of a block, and the other words are the container's ends."""
    def game(second, length, is_stale):
        builder = untracked(second)
        head = chain(builder, [32] * length)
        for node in range(1, length):
            builder.point(node - 1, node, 8)
        hold(builder, {0x100: head, 0x108: 0})
        builder.region(sb.GLOBAL, {0: 5} if is_stale else {}, module=builder.game, within=20)
        builder.region(sb.MAPPING, {0: builder.node(100 * second)}, "other")
        return save(builder)
    assert outline(game(1, 20, True))[:3] == [
        ("shared", 640), (" by game+0x100 and game+0x0", 640),
        ("  20 × 32 B", 640)]
    assert document(game(1, 20, False), game(2, 21, True))["summary"][2] == (
        "Grew most, with shared memory: the mapping of other (+100 B), game+0x100 (+32 B).")


def test_stale_words_in_a_large_buffer_do_not_make_it_the_most_direct_root(save):
    builder = untracked()
    head = chain(builder, [32] * 10)
    hold(builder, {0x100: builder.node(100_000, *range(10)), 0x200: head})
    assert (" by game+0x200 and game+0x100", 320) in outline(save(builder))


def test_a_threads_registers_and_stack_are_one_root(save):
    builder = untracked()
    block = builder.node(100)
    builder.region(sb.STACK, {0: block}, "audio", thread=7)
    builder.region(sb.REGISTER, {0: block}, "audio", thread=7)
    assert outline(save(builder))[0] == ("the stack of thread 7 (audio)", 100)


def test_a_doubtful_word_a_tool_and_a_lost_block_take_nothing_from_an_owner(save):
    builder = untracked()
    owned, only_doubted = builder.node(1000), builder.node(200)
    doubter = builder.node(30)
    builder.point(doubter, owned, 0, sb.BY_DISTANCE)
    builder.point(doubter, only_doubted, 8, sb.BY_DISTANCE)
    hold(builder, {0x100: owned, 0x200: doubter})
    builder.region(sb.KEPT, {sb.NONE: builder.node(7777, owned, traits=2)})
    builder.node(4, owned, only_doubted)
    assert [row for row in outline(save(builder)) if row[0][0] != " "] == [
        ("game+0x100", 1000), ("game+0x200", 230), ("lost", 4)]


def lost_cycles():
    builder = untracked()
    for _ in range(3):
        child = builder.node(32, builder.node(500))
        builder.point(child, builder.node(64, child), 8)
    return builder


def test_lost_cycles_are_shown_as_cycles(save):
    assert outline(save(lost_cycles())) == [
        ("lost", 1788), (" 3 cycles", 1788), ("  3 × 32 B", 1596), ("   +0: 3 × 500 B", 1500),
        ("  3 × 64 B", 192)]


def test_nothing_is_called_lost_if_memory_was_missing_and_a_doubt_is_told(save):
    builder = lost_cycles()
    builder.is_approximate, builder.texts["scan_note"] = True, "a thread would not stop"
    assert '"Lost" is approximate: a thread would not stop.' in report(save(builder))
    builder.traits |= sb.INCOMPLETE
    path = save(builder)
    assert outline(path)[0] == ("not reached", 1788)
    assert "1.7 KB is not reached" in report(path) and "lost_bytes" not in document(path)["totals"]
    assert "It is not reached, with a cycle" in report("--at", 1 << 30, path)


def test_snapshots_are_ranked_by_change_through_an_array_that_has_grown(save):
    paths = [save(cache(1, 10, menu=700)), save(cache(2, 20)), save(cache(3, 40))]
    assert outline(*paths, key="change_bytes") == [
        ("game+0x100", 31_680), (" block of 24 B", 31_680), ("  +0: block of 320 B", 31_680),
        ("   40 × 48 B", 31_440), ("    +0: 40 × 1,000 B", 30_000),
        ("game+0x200", 0), (" block of 500,000 B", 0), ("game+0x300", -700), (" 0 × 700 B", -700)]
    assert "+30.9 KB*   41.3 KB  game+0x100 → block of 24 B" in report(*paths)
    rows = document("--view", "classes", *paths)["classes"]
    assert [(row["class"], row["change_count"], row["change_own_bytes"])
            for row in (rows[0], rows[-1])] == [("unknown, 1,000 B", 30, 30_000),
                                                ("unknown, 700 B", -1, -700)]


def test_a_leak_shows_where_a_sibling_has_shrunk_by_as_much(save):
    def game(second, leaked):
        builder = untracked(second)
        parts = [builder.node(16, *map(builder.node, [100] * leaked)),
                 builder.node(24, *map(builder.node, [50] * (100 - 2 * leaked)))]
        hold(builder, {0x100: builder.node(8, *parts),
                       **{0x200 + 0x100 * i: builder.node(10**6 + i) for i in range(20)}})
        return save(builder)
    assert ("   40 × 100 B", 3000) in outline("--top", 6, game(1, 10), game(2, 40),
                                              key="change_bytes")


def tangle(nodes):
    """A tree with no pattern, and so with an entry for nearly every node."""
    builder, chance = untracked(), random.Random(1)
    builder.node(8)
    for node in range(1, nodes):
        builder.point(chance.randrange(node), builder.node(chance.randrange(8, 10**5)), 8 * node)
    hold(builder, {0x100: 0})
    return builder


def test_text_fits_the_screen_and_what_is_cut_still_adds_up(save):
    path = save(tangle(2000))
    lines = report(path).splitlines()
    assert 30 < len(lines) <= 50 and max(map(len, lines)) <= 100
    assert len(on_terminal(path, rows=30, NO_COLOR="1").splitlines()) < 30
    rows = document("--top", 20, path)["owners"]
    assert sum(row["role"] != "more" for row in rows) == 21
    assert sum(row.get("own_bytes", row["bytes"]) for row in rows) == rows[0]["bytes"]


def test_focus_and_depth_choose_a_part_of_the_tree(save):
    path = save(cache(1, 100))
    assert [label for label, _ in outline("--focus", "800 B", "--depth", 2, path)] == [
        "game+0x100", " block of 24 B", "  +0: block of 800 B", "   100 × 48 B", "    1 more",
        "1 more"]
    assert 'no owner has "Entity" in its name' in refusal("--focus", "Entity", path)


def test_an_entry_shows_the_heaviest_site_of_its_blocks(save):
    builder = untracked()
    builder.was_tracked = True
    rare, common = builder.site(file="rare.c", line=1), builder.site(file="common.c", line=2)
    nodes = [builder.node(64, block=builder.block(site, 64)) for site in (rare, common, common)]
    hold(builder, {0x100: builder.node(24, *nodes, builder.node(64))})
    path = save(builder)
    assert "4 × 64 B  from common.c:2" in report("--view", "owners", path)
    assert "unknown, 64 B: from common.c:2" in report("--view", "classes", path)
    row = list(csv.DictReader(io.StringIO(report("--view", "owners", "-f", "csv", path))))[-1]
    assert [row[key] for key in ("parent", "count", "bytes", "file", "line")] == [
        "2", "4", "256", "common.c", "2"]


def test_the_owners_of_one_block_end_a_long_chain_and_name_its_holders(save):
    builder = untracked()
    target = builder.node(100, builder.node(900))
    head = chain(builder, [32, 48] * 500)
    builder.point(2, target, 16)
    hold(builder, {0x100: head})
    path = save(builder)
    found = document("--at", hex((1 + target << 30) + 99), path)
    assert found["summary"] == ["The block of 100 B at 0x80000000 retains 1000 B.",
                                "It is owned by game+0x100."]
    names = [row["owner"] for row in found["owners"]]
    assert (len(names), names[13], names[-1]) == (26, "977 more blocks",
                                                  "+16: block of 100 B at 0x80000000")
    assert [row["owner"] for row in found["holders"]] == ["+16 of block of 32 B at 0xc0000000"]
    assert "in no live block" in refusal("--at", hex((1 + target << 30) + 100), path)


def test_a_hostile_name_stays_text(save):
    builder = untracked()
    builder.region(sb.MAPPING, {0: builder.node(8)}, HOSTILE.encode() + b"\xff")
    path = save(builder)
    for words in ([], ["-f", "csv"], ["-f", "json"], ["--at", 1 << 30]):
        assert not set(report(*words, path)) & set("\x1b\t\u202e")


@pytest.mark.parametrize("words", [
    ["--view", "leaks"], ["-f", "dump"], ["-f", "pprof"], ["--view", "churn"], ["--view", "peak"],
    ["--view", "timeline"], ["--file", "a.c"]])
def test_what_needs_tracking_gives_no_all_clear_without_it(save, words):
    assert "never tracked" in refusal(*words, save(cache(1, 1)))


def test_the_leaks_of_a_late_flag_point_to_the_owners_for_the_rest(save):
    builder = cache(1, 1)
    builder.was_tracked, builder.traits = True, builder.traits | sb.STARTED_LATE
    assert "left out. 'sumac report --view owners' has them." in report(save(builder))


def test_a_crash_is_explained_above_the_owners(save):
    builder = cache(1, 1)
    builder.add(sb.NOTES, builder.text("a read of address 0"), sb.NONE, 1)
    assert report(save(builder)).startswith("a read of address 0\n")
    assert document(save(builder))["crash"] == "a read of address 0\n"


def test_a_gate_does_not_pass_on_what_it_cannot_see(save):
    old, new = cache(1, 1), cache(2, 100)
    result = run(COMMAND, "compare", "--fail-over", "1G", save(old), save(new))
    assert (result.returncode, result.stdout) == (1, "") and "--view owners" in result.stderr
    old.was_tracked = new.was_tracked = True
    new.traits |= sb.FROM_OUTSIDE
    result = run(COMMAND, "compare", "--fail-over", "1G", save(old), save(new))
    assert result.returncode == 1 and "cannot tell whether the peak grew" in result.stderr
    for view in ("churn", "resident"):
        assert "core file" in refusal("--view", view, save(new))


@pytest.mark.parametrize("view", ["owners", "classes"])
def test_a_snapshot_with_no_graph_says_what_to_do(save, view):
    builder = Builder()
    builder.block(builder.site(), 8)
    assert "without --no-scan" in refusal("--view", view, save(builder))
    builder.block(builder.site(), 8, reach=sb.LOST)
    for words in ([], ["-f", "html"]):
        assert "earlier releases" in refusal("--view", view, *words, save(builder))


@pytest.mark.parametrize("words", [
    ["--view", "owners", "--function", "f"], ["--view", "classes", "--from", "1"],
    ["--view", "owners", "-f", "pprof"], ["--view", "peak", "--depth", "2"], ["--at", "0xZ"],
    ["--at", "1", "-f", "html"], ["--depth", "0"], ["--focus", "B", "-f", "html"]])
def test_options_that_do_not_apply_are_refused(save, words):
    refusal(*words, save(cache(1, 1)), status=2)


def test_a_core_file_is_not_replaced_by_a_report(save, tmp_path):
    start = b"\x7fELF\2\1\1" + bytes(9) + b"\4\0" + bytes(100)
    (tmp_path / "core").write_bytes(start)
    assert "is a core file" in attempt("-o", tmp_path / "core", save(cache(1, 1))).stderr
    assert (tmp_path / "core").read_bytes() == start


def test_fields_are_named_through_the_standard_containers(tmp_path):
    """A map, a list and a hash table each point to several nodes, and own them all. The stack's
    pointers into them take nothing away."""
    source = tmp_path / "game.cpp"
    source.write_text("""
        #include <list>
        #include <map>
        #include <memory>
        #include <unordered_map>
        #include <unistd.h>
        #include <vector>
        struct Mesh { char bytes[1000]; };
        struct Entity { std::unique_ptr<Mesh> mesh{new Mesh()}; long id = 0; };
        struct Sound { char bytes[300]; };
        struct Font { char bytes[200]; };
        struct Quest { char bytes[100]; };
        struct World {
            std::map<int, std::unique_ptr<Entity>> entities;
            std::list<std::unique_ptr<Sound>> sounds;
            std::unordered_map<int, std::shared_ptr<Font>> fonts;
            std::vector<Quest *> quests;
            Quest *current = nullptr;
        } *g_world;
        std::map<int, Sound *> g_music;
        void wipe() { volatile char below[65536] = {}; }
        void load() {
            g_world = new World;
            for (int i = 0; i < 100; i++) {
                g_world->entities[i].reset(new Entity);
                g_world->sounds.emplace_back(new Sound());
                g_world->fonts[i].reset(new Font());
                g_world->quests.push_back(new Quest());
            }
            g_music[1] = new Sound();
            g_world->current = g_world->quests[50];
        }
        int main() {
            load();
            wipe();
            void *volatile used[] = {g_world, g_world->entities[7].get(), &g_world->sounds.back()};
            _exit(0);
        }
        """)
    run("g++", "-g", "-o", tmp_path / "game", source, check=True)
    run(tmp_path / "game", env=environment(f"track=full,snapshot_at_exit={tmp_path}/s"), check=True)
    rows = outline("--view", "owners", tmp_path / "s")
    labels = [label for label, _ in rows]
    assert labels[:6] == ["g_world", " World", "  World.entities", "   100 × Entity",
                          "    Entity.mesh", "     100 × Mesh"]
    assert labels[labels.index("g_music") + 1] == " Sound"
    for field, owned in [("sounds", ("100 × Sound", 30_000)), ("fonts", ("100 × Font", 20_000)),
                         ("quests", ("99 × Quest", 9_900)),
                         ("current and other pointers", ("Quest", 100))]:
        assert rows[labels.index(f"  World.{field}") + 1] == (f"   {owned[0]}", owned[1])
