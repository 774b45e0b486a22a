"""What the report says of a running program."""

import re
import shutil

import pytest
from command.reporting import BUILT, PROGRAMS, document, groups, play_cycles, refusal, report
from support import COMMAND, environment, line_of, run


def line(marker):
    return line_of(PROGRAMS / "cycles.cpp", f"// {marker}")


def at(found, marker):
    """The largest group from the marked line."""
    return max((group for group in found if group["file"].endswith("cycles.cpp")
                and group["line"] == line(marker)), key=lambda group: group["bytes"])


def lines_of(found):
    return {group["line"] for group in found}


@pytest.fixture(scope="module")
def ranked(cycles):
    return groups(*cycles)


def test_the_two_leaks_come_first(ranked):
    assert [(group["line"], group["trend"], group["verdict"], group["bytes_per_cycle"])
            for group in ranked[:2]] == [(line("GROWING_CACHE"), "growing", "held", 4096),
                                         (line("LOST_BLOCK"), "growing", "lost", 3000)]
    assert ranked[0]["history"] == [4096, 8192, 12288, 16384]
    assert ranked[1]["lost_blocks"] == 4


def test_the_text_opens_with_the_worst_leak_and_its_holder(cycles):
    lines = report(*cycles).splitlines()
    cache, node = line("GROWING_CACHE"), line("CACHE_NODE")
    assert lines[0] == f" 1. growing 4.2 KB/cycle  cycles.cpp:{cache}  load_textures"
    assert f"    held by g_texture_cache → block from cycles.cpp:{node} → this" in lines
    assert lines[6].startswith(" 2. lost 11.7 KB, growing 2.9 KB/cycle")


def test_larger_noise_ranks_below_everything_that_grows(ranked):
    font, menu = at(ranked, "FILLS_ONCE"), at(ranked, "MENU")
    assert (font["trend"], menu["trend"]) == ("once", "replaced")
    assert font["bytes"] == 100 * 10000 + 128 * 8  # the glyphs, and the vector of them
    growing = [index for index, group in enumerate(ranked)
               if group["trend"] == "growing" and not group["folded_into"]]
    assert max(growing) < ranked.index(font) < ranked.index(menu)


def test_the_holder_is_the_root_that_keeps_most_of_the_group(ranked):
    holders = ranked[0]["holders"]
    assert (holders["root"], holders["root_kind"]) == ("g_texture_cache", "global")
    assert [link["line"] for link in holders["chain"]] == [line("CACHE_NODE")]
    assert at(ranked, "MENU")["holders"]["root"] == "g_menu"
    assert at(ranked, "THREAD_LOCAL")["holders"]["root_kind"] == "tls"


def test_says_what_a_block_is(ranked):
    assert (ranked[0]["class"], ranked[0]["tag"]) == ("art::Texture", "textures")
    assert ranked[0]["previews"] == [f"textures/wall_{n}.png" for n in (15, 14, 13)]
    assert ranked[1]["class"] is None


def test_resized_blocks_are_told_apart(ranked):
    assert at(ranked, "RESIZED")["resized"] and not at(ranked, "MENU")["resized"]


def test_snapshots_of_one_run_are_put_in_order(cycles, ranked):
    assert groups(*reversed(cycles)) == ranked


def test_one_snapshot_covers_what_was_made_since_its_flag(cycles):
    found = groups(cycles[-1])
    assert (found[0]["line"], found[0]["lost_blocks"]) == (line("LOST_BLOCK"), 1)
    assert line("FILLS_ONCE") not in lines_of(found)
    assert at(groups("--all", cycles[-1]), "LOST_BLOCK")["blocks"] == 4


@pytest.mark.parametrize("words, levels", [
    (["--from", "two", "--to", "four"], 2), (["--from", "2", "--to", "3"], 1),
    (["--from", "two"], 3), (["--to", "two"], 1)])
def test_from_and_to_select_the_blocks_between_flags(cycles, words, levels):
    found = groups(*words, cycles[-1])
    assert at(found, "GROWING_CACHE")["blocks"] == 4 * levels
    assert (line("MENU") in lines_of(found)) == ("--to" not in words)


def test_a_wrong_flag_or_tag_is_refused_with_the_right_ones(cycles):
    assert 'flag 2 "two"' in refusal("--from", "nine", cycles[-1])
    assert "swap" in refusal("--from", "three", "--to", "two", cycles[-1])
    assert "it has textures" in refusal("--tag", "audio", cycles[-1])


@pytest.mark.parametrize("words, markers", [
    (["--tag", "textures"], ["GROWING_CACHE", "CACHE_NODE"]),
    (["--function", "spawn_enemy", "--function", "reload_*"], ["LOST_BLOCK", "MENU"]),
    (["--min-size", "1k", "--max-size", "2.95 KiB"], ["GROWING_CACHE", "LOST_BLOCK"]),
    (["--file", "cycles.cpp", "--min-size", "0.1M"], ["MENU"]),
    (["--module", "cycles", "--min-size", "100KB"], ["MENU"]),
    (["--file", "ycles.cpp"], []), (["--module", "libGL"], [])])
def test_filters_select_the_matching_lines(cycles, words, markers):
    assert lines_of(groups(*words, cycles[-1])) == {line(marker) for marker in markers}


def test_the_id_is_ready_for_break(ranked):
    result = run(COMMAND, "run", "--break", ranked[1]["id"], "--", BUILT / "cycles",
                 input="a\nb\nc\n", env=environment(preload=False))
    assert re.search(rf"spawn_enemy at \S*cycles.cpp:{line('LOST_BLOCK')}\n", result.stderr)


def test_contents_are_only_there_on_request(cycles, tmp_path):
    (plain,) = play_cycles(BUILT / "cycles", tmp_path, ["one"], "--no-scan")
    for form in ("text", "html", "csv", "json"):
        assert "wall_" in report("--format", form, cycles[0])
        assert "wall_" not in report("--format", form, "--no-contents", cycles[0])
    assert "wall_" not in report(plain)
    assert "sumac snapshot --contents" in refusal("--contents", plain)
    unscanned = document(plain)
    assert {group["verdict"] for group in unscanned["groups"]} == {None}
    assert "without a scan" in unscanned["notes"][0]


def test_a_stripped_game_still_has_classes_and_says_what_would_help(tmp_path):
    binary = shutil.copy(BUILT / "cycles", tmp_path)
    assert run("strip", binary).returncode == 0
    paths = play_cycles(binary, tmp_path, ["one", "two", "three"])
    stripped = document(*paths)
    worst = stripped["groups"][0]
    assert re.fullmatch(r"cycles\+0x[0-9a-f]+", worst["file"]) and worst["class"] == "art::Texture"
    assert f"{binary} has no debug information" in stripped["advice"][0]
    restored = groups("--debug-dir", BUILT, *paths)[0]
    assert (restored["line"], restored["holders"]["root"]) == (line("GROWING_CACHE"),
                                                               "g_texture_cache")
