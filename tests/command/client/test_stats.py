"""A running game's heaps and tags, in stats, dumps and snapshots."""

import json
import re

import pytest
from puppet.snapshot_file import Snapshot
from puppet.stage import rows_of


def stats_of(stage):
    return json.loads(stage.sumac("stats", "--format", "json").stdout)


@pytest.mark.parametrize("level", ["off", "sample", "leaks", "full"])
def test_stats_has_heaps_and_exact_tags_at_every_level(stage, level):
    game = stage.start(f"control=on,track={level}")
    assert "heaps" not in stats_of(stage) and "HEAP" not in stage.sumac("stats").stdout
    game.do("heaps", 1, "cave\x1b[2J")
    game.do("limit_heap", 64 << 20)
    game.do("tag", 0, "sounds")
    game.do("leak", 100, 40001)
    stats = stats_of(stage)
    assert stats["tags"] == [
        {"name": "sounds", "bytes": 4000100, "peak_bytes": 4000100, "budget": None}]
    (heap,) = stats["heaps"]
    assert (heap["name"], heap["count"], heap["limit"]) == ("cave\x1b[2J", 1, 64 << 20)
    assert 4001100 <= heap["in_use_bytes"] <= heap["span_bytes"] <= heap["peak_span_bytes"] < 6e6
    text = stage.sumac("stats").stdout
    assert re.search(r"LIMIT  HEAP\n( +\d\.\d MB){3} +64.0 MB  cave\\x1b\[2J\n", text), text
    assert re.search(r"TAG\n +3.8 MB +3.8 MB +-  sounds\n", text), text
    game.do("destroy_heap")
    stats = stats_of(stage)
    assert "heaps" not in stats and stats["tags"][0]["bytes"] == 0


def test_stats_of_the_most_heaps_fit_on_a_screen(stage):
    game = stage.start("control=on")
    game.do("heaps", 1000, "chunk")
    game.do("heaps", 15382, "actor #")
    game.do("heaps", 1, "level")
    game.do("leak", 1, 1 << 20)
    rows = stage.sumac("stats").stdout.partition("HEAP\n")[2].splitlines()
    names = [row[45:] for row in rows]
    assert len(names) == 20 and names[:2] == ["chunk (1000 heaps)", "level"]
    assert names[-1] == "15365 other heaps"
    assert sum(heap["count"] for heap in stats_of(stage)["heaps"]) == 16383


def test_stats_refuses_an_unknown_format(stage):
    assert "use text or json" in stage.sumac("stats", "--format", "csv", status=2).stderr


@pytest.mark.parametrize("env", [{}, {"SUMAC_COMMAND": "/nonexistent"}], ids=["command", "plain"])
def test_dumps_and_snapshots_give_each_blocks_heap(stage, env):
    game = stage.start("track=leaks", env=env)
    game.do("leak", 1, 20)
    game.do("heaps", 2, "=old #")
    game.do("destroy_heap")
    game.do("heaps", 1, "cave")
    game.do("heaps", 1, "town")
    game.do("leak", 1, 5 << 20)
    game.do("resource", 7, "file")
    game.do("dump", 0, "leaks.txt")
    assert [(row[2], row[4]) for row in rows_of("leaks.txt")] == [
        (20, "default"), (1000, "'=old #0"), (1000, "cave"), (1000, "town"), (5 << 20, "town"),
        (4096, "")]
    stage.sumac("snapshot", "game.snap")
    snapshot = Snapshot("game.snap")
    assert [snapshot.text(heap.name) for heap in snapshot.heaps] == ["=old #0", "cave", "town"]
    assert [block.heap for block in sorted(snapshot.blocks, key=lambda block: block.number)
            if block.number] == [0, 1, 2, 3, 3, 0]
