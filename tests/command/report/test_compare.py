"""`sumac compare`, and leak_check=lost: the gates for CI."""

import json
import shutil

import pytest
from command.reporting import BUILT, play_session, report
from support import COMMAND, SOURCE, run

MB = 1 << 20


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return [play_session(tmp_path_factory.mktemp("run"), "track=leaks", program=BUILT / name)[0]
            for name in ("session", "session-changed")]


def compare(*words):
    return run(COMMAND, "compare", *words)


def grown(*words):
    whole = json.loads(compare("--format", "json", *words).stdout)
    return whole, {key: [(row["function"], row["change"]) for row in whole[key]]
                   for key in ("live", "peak", "allocated", "calls") if key in whole}


def test_a_rebuilt_game_with_moved_lines_shows_only_its_real_change(runs):
    whole, rows = grown(*runs)
    assert rows["live"] == [("load_music", 3 * MB)] and rows["allocated"] == rows["calls"] == []
    assert rows["peak"][0] == ("load_music", 3 * MB)
    assert sum(change for _, change in rows["peak"][1:]) < 0.02 * 24_000_000
    assert whole["live"][0]["line"] > 500 and whole["totals"]["live_change"] == 3 * MB


@pytest.mark.parametrize("order, words, status", [
    (1, [], 0), (1, ["--fail-over", "2.9M"], 1), (1, ["--fail-over", "4 MB"], 0),
    (-1, ["--fail-over", "1M"], 0), (1, ["--fail-over", "lots"], 2), (1, ["-f", "html"], 2)])
def test_the_gate(runs, order, words, status):
    result = compare(*words, *runs[::order])
    assert result.returncode == status
    assert ("live bytes grew by 3.0 MB" in result.stderr) == (status == 1)


def test_a_run_that_was_not_tracked_throughout_cannot_pass(stage):
    game = stage.start("control=on")
    stage.sumac("flag")
    game.do("snapshot", 0, "s.sumac")
    result = compare("--fail-over", "1M", "s.sumac", "s.sumac")
    assert result.returncode == 1 and "cannot be ruled out" in result.stderr


def test_without_the_old_build_no_site_is_blamed_until_it_is_found(runs, tmp_path):
    program = shutil.copy(BUILT / "session", tmp_path / "game")
    (old,) = play_session(tmp_path, "track=leaks", program=program)
    (tmp_path / "builds").mkdir()
    shutil.move(program, tmp_path / "builds")
    whole, rows = grown(old, runs[1])
    assert "--debug-dir" in whole["warnings"][0] and rows["live"] == []
    assert whole["totals"]["live_change"] == 3 * MB
    assert grown("--debug-dir", tmp_path / "builds", old, runs[1])[1]["live"] == [
        ("load_music", 3 * MB)]


@pytest.mark.parametrize("fate", [["rm"], ["strip"], ["strip", "--strip-debug"]])
def test_rules_that_can_match_only_the_new_build_cannot_pass_the_gate(runs, tmp_path, fate):
    program = shutil.copy(BUILT / "session", tmp_path / "game")
    (old,) = play_session(tmp_path, "track=leaks", program=program)
    (tmp_path / "rules").write_text("file: session.c\n")
    gate = "--fail-over", "1M", "--suppressions", tmp_path / "rules", old, runs[1]
    assert compare(*gate).returncode == 0
    run(*fate, program, check=True)
    result = compare(*gate)
    assert result.returncode == 1 and "cannot be ruled out" in result.stderr
    assert "totals are right" not in result.stdout
    assert grown(old, runs[1])[1]["live"] == []
    (tmp_path / "rules").write_text("module: libGL\n")
    assert compare("--fail-over", "4M", *gate[2:]).returncode == 0


def test_a_snapshot_of_the_first_release_can_be_compared():
    saved = SOURCE / "tests/snapshot/version1/game.sumac"
    whole, rows = grown(saved, saved)
    assert rows == {"live": []} and "no profile" in str(whole["notes"])


def test_a_report_on_two_builds_says_first_that_it_is_false(runs):
    assert any("sumac compare" in line for line in report(*runs).splitlines()[:2])


@pytest.mark.parametrize("command", [str(COMMAND), "/bin/false"])
@pytest.mark.parametrize("check, loses, status", [("unflagged", 0, 9), ("lost", 0, 0),
                                                  ("lost", 1, 9)])
def test_leak_check_lost_spares_held_blocks(stage, command, check, loses, status, tmp_path):
    game = stage.start(f"track=leaks,leak_check={check},leak_exit_code=9,dump_at_exit=out",
                       env={"SUMAC_COMMAND": command})
    game.do("leak", 30, 100)
    game.do("lose", loses)
    assert game.end() == status
    sizes = [row.split("\t")[2] for row in (tmp_path / "out").read_text().splitlines()]
    assert sizes == (["4321"] * loses if check == "lost" else ["100"] * 30)
