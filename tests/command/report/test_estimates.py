"""Reports of the level `sample`, against the exact amounts. The bounds are six standard errors
wide, which is three times the margin that a report gives."""

import csv
import io
import math
import re

import pytest
from command.reporting import document, groups, pprof, report
from puppet.stage import LEAK_LINE

INTERVAL = 16384
SAMPLE = f"track=sample,sample_interval={INTERVAL}"


def the_leak(*snapshots):
    (group,) = [group for group in groups(*snapshots) if group["line"] == LEAK_LINE]
    return group


def sampled(stage, blocks, size, name="s.sumac"):
    game = stage.start(SAMPLE)
    game.do("leak", blocks, size)
    assert game.do("snapshot", 0, name) == 0
    return game


@pytest.mark.parametrize("blocks, size", [(400000, 40), (2000, 10000), (20, 1000000)])
def test_the_estimate_is_within_its_error(stage, blocks, size):
    sampled(stage, blocks, size)
    leak = the_leak("s.sumac")
    assert abs(leak["bytes"] - blocks * size) <= 3 * leak["bytes_error"] < blocks * size / 4
    # Each sample's weight is rounded by chance to whole blocks, and to the nearest byte.
    weight = 1 / -math.expm1(-size / INTERVAL)
    samples, fraction = leak["bytes"] / size / weight, weight % 1
    rounding = 6 * math.sqrt(samples * fraction * (1 - fraction)) * size + samples / 2
    assert abs(leak["blocks"] * size - leak["bytes"]) <= rounding


def test_the_error_is_a_95_percent_interval(stage):
    """The mean square is 1. It would be 4 with half the margin, and 0.25 with twice it."""
    ratios = []
    for _ in range(60):
        sampled(stage, 20000, 100).end()
        leak = the_leak("s.sumac")
        ratios.append((leak["bytes"] - 2000000) / (leak["bytes_error"] / 1.96))
    assert 0.3 < sum(ratio**2 for ratio in ratios) / len(ratios) < 2.4


def test_every_format_marks_estimates(stage, tmp_path):
    sampled(stage, 100000, 100)
    leak = the_leak("s.sumac")
    whole = document("s.sumac")
    assert whole["estimated"] and "Blocks were sampled" in str(whole["notes"])
    assert re.search(r"~[\d.]+ MB ±[\d.]+ KB in ~\d+ ±\d+ blocks", report("s.sumac"))
    assert "Blocks were sampled" in report("--format", "html", "s.sumac")
    row = next(csv.DictReader(io.StringIO(report("--format", "csv", "s.sumac"))))
    assert (int(row["bytes"]), int(row["bytes_error"])) == (leak["bytes"], leak["bytes_error"])
    assert "Only those are listed" in stage.sumac("report", "--format", "dump", "s.sumac").stderr
    listing = pprof(tmp_path, ["s.sumac"], "-raw")
    assert "Period: 16384" in listing and re.search(rf"\b{leak['bytes']}\b", listing)


def test_exact_figures_are_not_marked(stage):
    stage.leaky("track=leaks").do("snapshot", 0, "s.sumac")
    assert not document("s.sumac")["estimated"] and not set("~±") & set(report("s.sumac"))


@pytest.mark.parametrize("added, is_growing", [(0, False), (20000, True)])
def test_growth_counts_only_beyond_the_noise(stage, added, is_growing):
    """Each level replaces every block, so each snapshot is a new sample."""
    game = stage.start(SAMPLE)
    paths = [f"{level}.sumac" for level in range(24)]
    for level, path in enumerate(paths):
        game.do("free_all")
        game.do("leak", 20000 + added * (level % 3), 100)
        game.do("snapshot", 0, path)
    # Three in a row rise by chance one time in six.
    verdicts = [the_leak(*paths[at:at + 3])["trend"] == "growing" for at in range(0, 24, 3)]
    assert all(verdicts) if is_growing else sum(verdicts) <= 3
