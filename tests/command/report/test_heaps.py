"""The game's own heaps, in every format of a report."""

import csv
import io
import json

import pytest
from command.reporting import HOSTILE, attempt, document, groups, refusal, report
from command.snapshot_builder import BLOCKS, Builder
from support import COMMAND, run

MOST_HEAPS = 16383


def two_levels(path):
    builder = Builder()
    cave, town = builder.heap("cave", 350, 8192, 16384, 65536), builder.heap("town", 40, 4096, 4096)
    shared, own, pool = (builder.site(file="game.c", line=line) for line in (1, 2, 3))
    for size, heap in (100, cave), (200, cave), (40, town), (7, 0):
        builder.block(shared, size, heap=heap)
    builder.block(own, 50, heap=cave)
    builder.records[BLOCKS][builder.block(pool, 9)][7] = 3  # registered by the game
    return builder.save(path)


@pytest.fixture
def levels(tmp_path):
    return two_levels(tmp_path / "levels.snap")


def shares(rows):
    return {row["line"]: [(heap["name"], heap["bytes"], heap["blocks"]) for heap in row["heaps"]]
            for row in rows}


def test_a_row_is_divided_among_its_heaps(levels):
    assert shares(groups(levels)) == {
        1: [("cave", 300, 2), ("town", 40, 1), ("default", 7, 1)], 2: [("cave", 50, 1)], 3: []}
    text = report(levels)
    assert "4 blocks, heaps cave, town and 1 more" in text and "1 block, heap cave" in text
    assert "Heaps, in spans: cave 8.0 KB of 64.0 KB, town 4.0 KB\n" in text
    rows = csv.DictReader(io.StringIO(report("--format", "csv", levels)))
    assert [row["heaps"] for row in rows] == ["cave, town and 1 more", "cave", ""]
    assert [row.split("\t")[4] for row in report("--format", "dump", levels).splitlines()] == [
        "cave", "cave", "town", "default", "cave", ""]


def test_the_filter_takes_the_blocks_of_the_named_heaps(levels):
    assert shares(groups("--heap", "town", "--heap", "default", levels)) == {
        1: [("town", 40, 1), ("default", 7, 1)]}
    assert 'no heap "cove"; it has default, cave, town' in refusal("--heap", "cove", levels)
    assert "only the views leaks" in refusal("--heap", "cave", "--view", "peak", levels, status=2)


def test_heaps_that_are_never_destroyed_grow_whatever_their_names(tmp_path):
    paths = []
    for cycle in 1, 2, 3:
        builder = Builder(second=cycle)
        site = builder.site(file="level.c", line=5)
        for level in range(cycle):
            builder.block(site, 1000, heap=builder.heap(f"level {level}"))
        paths.append(builder.save(tmp_path / f"{cycle}.snap"))
    assert [(row["trend"], row["history"]) for row in groups(*paths)] == [
        ("growing", [1000, 2000, 3000])]


def test_a_heap_is_known_by_name_when_another_takes_its_place(tmp_path):
    paths = []
    for second, sizes in enumerate([{"cave": 10, "menu": 1}, {"menu": 300, "town": 5000}], 1):
        builder = Builder(second=second)
        site = builder.site(file="level.c", line=5)
        for name, size in sizes.items():
            builder.block(site, size, heap=builder.heap(name))
        paths.append(builder.save(tmp_path / f"{second}.snap"))
    for name, history in ("menu", [1, 300]), ("cave", [10, 0]):
        assert [row["bytes"] for row in document("--heap", name, *paths)["snapshots"]] == history
    view = json.loads(run(COMMAND, "compare", "--format", "json", "--heap", "menu", *paths).stdout)
    assert view["totals"]["live_change"] == 299 and "not known by heap" in " ".join(view["notes"])


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """1,000 heaps have one name, and each of the others has its own."""
    builder = Builder()
    for index in range(MOST_HEAPS):
        builder.heap("chunk" if index < 1000 else f"actor {index}", 1024, 2048, 4096 + index)
    return builder.save(tmp_path_factory.mktemp("crowd") / "snap")


def test_thousands_of_heaps_are_summed(crowd):
    heaps = document(crowd)["heaps"]
    assert heaps[0] == {"name": "chunk", "count": 1000, "in_use_bytes": 1024000,
                        "span_bytes": 2048000, "peak_span_bytes": 5095, "limit": None}
    assert sum(heap["count"] for heap in heaps) == MOST_HEAPS
    (line,) = [line for line in report(crowd).splitlines() if line.startswith("Heaps")]
    assert "chunk (1000 heaps) 2.0 MB, " in line and line.endswith(", 15379 other heaps 30.0 MB")
    assert len(refusal("--heap", "none", crowd)) < 400


def test_the_page_has_a_table_of_heaps_and_finds_their_rows(page, levels, crowd):
    page.open(levels)
    assert ["cave", "1", "350 B", "8.0 KB", "16.0 KB", "64.0 KB"] in page.each(
        "#details tr", "innerText.split('\\t')")
    assert "heaps cave, town and 1 more" in page.each(".group")[0]
    assert page.each(".detail .parts li") == ["300 B in cave", "40 B in town", "7 B in default"]
    page.find("#search").send_keys("default")
    assert page.ranks() == [1]
    page.open(crowd)
    rows = [row for row in page.each("#details tr", "innerText.split('\\t')") if len(row) == 6]
    assert len(rows) == 51 and rows[-1][:4] == ["all others", "15,335", "15.0 MB", "30.0 MB"]


def test_a_heaps_name_stays_text(hostile):
    assert document(hostile)["heaps"][0]["name"] == HOSTILE + "\ufffd"
    (row,) = [row for row in csv.DictReader(io.StringIO(report("--format", "csv", hostile)))
              if row["bytes"] == "100"]
    assert row["heaps"].startswith("'=cmd")
    assert report("--format", "dump", hostile).splitlines()[1].split("\t")[4].startswith("'=cmd")
    assert "\x1b" not in report(hostile) + attempt("--heap", "none", hostile).stderr


@pytest.mark.parametrize("form", ["text", "csv", "json", "dump"])
def test_a_game_without_heaps_has_no_trace_of_them(tmp_path_factory, form):
    builder = Builder()
    builder.block(builder.site(file="game.c", line=1), 10)
    output = report("--format", form, builder.save(tmp_path_factory.mktemp("plain") / "snap"))
    assert "game.c" in output and "heaps" not in output.lower() and "default" not in output
