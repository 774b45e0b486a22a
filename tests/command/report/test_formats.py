"""Text, CSV, JSON, pprof and the dump, each through a reader of its own."""

import csv
import io
import json
import re
import unicodedata

import pytest
from command.reporting import HOSTILE, document, groups, on_terminal, pprof, report
from command.snapshot_builder import Builder
from support import SOURCE


def is_harmless(text):
    return not any(unicodedata.category(c) in ("Cc", "Cf") for c in text.replace("\n", ""))


@pytest.fixture
def many_groups(tmp_path):
    builder = Builder()
    for size in range(1, 201):
        builder.block(builder.site(file="long_" * 30, line=size), size)
    return builder.save(tmp_path / "snap")


@pytest.mark.parametrize("rows, columns", [(24, 80), (50, 60)])
def test_text_fills_one_screen(many_groups, rows, columns):
    lines = re.sub("\x1b\\[[0-9;]*m", "", on_terminal(many_groups, rows=rows, columns=columns))
    assert rows - 4 < sum(1 + len(line) // (columns + 1) for line in lines.splitlines()) < rows
    assert lines.startswith(" 1. live 200 B") and "of 200 groups" in lines


def test_top_chooses_how_many(many_groups):
    assert len(re.findall(r"^ *\d+\. ", report("--top", "all", many_groups), re.M)) == 200
    assert [group["bytes"] for group in groups("--top", "2", many_groups)] == [200, 199]


def test_colour_only_on_a_terminal(cycles):
    assert "\x1b[1;31mgrowing" in on_terminal(*cycles)
    assert "\x1b" not in report(*cycles) + on_terminal(*cycles, NO_COLOR="1")


def test_whole_stacks_have_short_names(cycles):
    text = report("--stacks", "--no-fold", "--top", "all", *cycles)
    assert "std::map<>::operator[] at /usr/include" in text and "_ZN" not in text


def test_hostile_names_stay_text_on_a_terminal(hostile):
    text = report("--stacks", hostile)
    assert is_harmless(text) and "\\t\\n\\x1b[2J\\xe2\\x80\\xae" in text


def test_csv_agrees_with_json(cycles):
    rows = list(csv.DictReader(io.StringIO(report("--format", "csv", *cycles))))
    keys = "id", "file", "line", "bytes", "blocks", "bytes_per_cycle", "lost_bytes", "trend"
    assert [[row[key] for key in keys] for row in rows] == [
        [str(group[key]) for key in keys] for group in groups(*cycles)]
    assert rows[0]["holders"].startswith("g_texture_cache → ") and rows[0]["bytes_2"] == "8192"


@pytest.mark.parametrize("form, delimiter, count", [("csv", ",", 3), ("dump", "\t", 2)])
def test_hostile_names_stay_text_in_a_spreadsheet(hostile, form, delimiter, count):
    rows = list(csv.reader(io.StringIO(report("--format", form, hostile)), delimiter=delimiter))
    cells = [cell for row in rows for cell in row]
    assert len(rows) == count and len({len(row) for row in rows}) == 1
    assert all(is_harmless(cell) and cell[:1] not in tuple("=+-@") for cell in cells)
    assert any(cell.startswith("'=cmd") for cell in cells)


def test_json_keeps_hostile_names_whole(hostile):
    assert groups(hostile)[0]["previews"] == [HOSTILE + "\ufffd"]
    assert report("--format", "json", hostile).isascii()


def test_json_keeps_every_kind_of_character(tmp_path):
    texts = ["".join(map(chr, range(1, 0x300))), "\ud7ff\ue000\uffff\U00010000\U0001f3ae\U0010ffff"]
    builder = Builder()
    for size, text in enumerate(reversed(texts), 1):
        builder.block(builder.site(file="a.c", line=size), size, preview=text)
    output = report("--format", "json", builder.save(tmp_path / "snap"))
    assert [group["previews"][0] for group in json.loads(output)["groups"]] == texts
    assert re.fullmatch(r"[\n -~]*", output) and "<" not in output


def test_json_has_negative_growth_and_saturates_a_budget(tmp_path):
    paths = []
    for second, size in ((1, 30), (2, 10)):
        builder = Builder(second=second)
        builder.block(builder.site(), size, tag=builder.tag("art", budget=2**64 - 1))
        paths.append(builder.save(tmp_path / f"{second}.snap"))
    whole = document(*paths)
    assert (whole["groups"][0]["bytes_per_cycle"], whole["tags"][0]["budget"]) == (-20, 2**63 - 1)


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_every_json_key_is_documented(cycles):
    documented = set(re.findall(r"`(\w+)`", (SOURCE / "docs/formats.md").read_text()))
    assert keys_of(document(*cycles)) - documented == set()


def test_the_output_files_ending_gives_the_format(cycles, tmp_path):
    report("-o", tmp_path / "leaks.HTML", *cycles)
    assert (tmp_path / "leaks.HTML").read_text() == report("--format", "html", *cycles)


def test_a_dump_is_in_order_of_allocation(tmp_path):
    builder = Builder(flag=2)
    site = builder.site(file="a.c", line=4, identity=0xABC)
    for number in (9, 2, 3):
        builder.block(site, 10 * number, number=number, ordinal=number + 1)
    assert report("--format", "dump", "--ids", builder.save(tmp_path / "snap")) == (
        "a.c\t4\t30\t3\t0000000000000abc#4\na.c\t4\t90\t9\t0000000000000abc#10\n")


@pytest.mark.parametrize("sample, key", [
    ("inuse_space", "bytes"), ("inuse_objects", "blocks"), ("lost_space", "lost_bytes"),
    ("growth_per_cycle", "bytes_per_cycle")])
def test_pprof_reads_the_same_amounts(cycles, tmp_path, sample, key):
    listing = pprof(tmp_path, cycles, "-top", "-lines", "-unit=B", "-nodefraction=0",
                    f"-sample_index={sample}")
    flat = re.findall(r"^ *([1-9]\d*)B? .*cycles\.cpp:(\d+)", listing, re.M)
    expected = {}
    for group in groups(*cycles):
        if group["file"].endswith("cycles.cpp") and group[key]:
            expected[group["line"]] = expected.get(group["line"], 0) + group[key]
    assert {int(line): int(amount) for amount, line in flat} == expected != {}


def test_pprof_has_callers_and_labels(cycles, tmp_path):
    traces = pprof(tmp_path, cycles, "-traces", "-tagfocus=verdict=lost")
    assert re.search(r"spawn_enemy\n +main\n", traces) and "load_textures" not in traces


def test_hostile_names_stay_text_in_pprof(hostile, tmp_path):
    listing = pprof(tmp_path, [hostile], "-raw")
    assert is_harmless(listing) and "=cmd" in listing
