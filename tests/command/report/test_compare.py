"""`sumac compare`, and leak_check=lost: the gates for CI."""

import json
import shutil

import pytest
from command.reporting import BUILT, NO_COMMAND, PROGRAMS, play_session, report
from support import COMMAND, SOURCE, environment, line_of, run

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


def test_what_shrank_is_listed_too(runs):
    whole, rows = grown(*runs[::-1])
    assert [(row["function"], row["change"]) for row in whole["live_less"]] == [
        ("load_music", -3 * MB)]
    assert rows["live"] == [] and whole["peak_less"][0]["function"] == "load_music"
    assert "Fewer live bytes" in compare(*runs[::-1]).stdout
    assert f"live_less,{-3 * MB}," in compare("-f", "csv", *runs[::-1]).stdout


def play_fixes(directory, which, options="track=leaks"):
    directory.mkdir()
    run(BUILT / "fixes", which, directory, env=environment(options, **NO_COMMAND), check=True)
    return directory


@pytest.fixture(scope="module")
def hunts(tmp_path_factory):
    return [play_fixes(tmp_path_factory.mktemp("hunts") / which, which) for which in ("old", "new")]


def functions(whole, table):
    return {row["function"]: row for row in whole[table]}


def test_a_leak_has_gone_only_if_the_new_run_shows_it(hunts):
    last = [directory / "3.sumac" for directory in hunts]
    whole = grown(*last)[0]
    assert [(row["function"], row["old"], row["new"]) for row in whole["gone"]] == [
        ("fixed", 3000, 0)]
    assert [(row["function"], row["new"]) for row in whole["lost"]] == [("unfixed", 8000)]
    reasons = {"only_kept_now": "holds more", "never_reached_now": "never reached",
               "called_once_now": "freed none", "seldom_called_now": "too seldom"}
    assert {name: reasons[name] in row["remark"]
            for name, row in functions(whole, "unproven").items()} == dict.fromkeys(reasons, True)
    assert whole["totals"]["lost_change"] == -(3000 + 12000 + 16000 + 15000 + 24000)
    assert "Leaks that have gone" in compare(*last).stdout and "too seldom" in compare(*last).stdout
    assert "gone,-3000," in compare("-f", "csv", *last).stdout
    assert grown(last[0], last[0])[0]["gone"] == []


def test_two_directories_show_which_growth_has_stopped(hunts):
    whole = grown(*hunts)[0]
    assert {name: row["old"] for name, row in functions(whole, "stopped").items()} == {
        "fixed": 1000, "stopped_growing": 7000}
    assert {name for name, row in functions(whole, "growing").items() if "remark" not in row} == {
        "unfixed", "only_kept_now", "grows_only_now"}
    for table in "stopped", "live_less":  # and not the function's heavier line
        assert functions(whole, table)["stopped_growing"]["line"] == line_of(
            PROGRAMS / "fixes.c", "GREW")
    assert list(functions(whole, "gone")) == ["fixed"]
    assert "stopped" not in grown(hunts[0], hunts[1] / "3.sumac")[0]


def test_no_leak_has_gone_from_a_sampled_run(hunts, tmp_path):
    whole = grown(hunts[0], play_fixes(tmp_path / "new", "new", "track=sample"))[0]
    assert whole["gone"] == [] and "stopped" not in whole
    assert "sampled" in functions(whole, "unproven")["fixed"]["remark"]


def test_without_a_scan_nothing_is_said_of_lost_bytes(hunts, stage):
    game = stage.start("track=leaks")
    game.do("leak", 1, 100)
    stage.sumac("snapshot", "--no-scan", "s.sumac")
    whole = grown(hunts[0] / "3.sumac", "s.sumac")[0]
    assert "gone" not in whole and "lost_change" not in whole["totals"]
    assert "Lost: cannot tell" in whole["summary"][0]


@pytest.mark.parametrize("order, words, status", [
    (1, [], 0), (1, ["--fail-over", "2.9M"], 1), (1, ["--fail-over", "4 MB"], 0),
    (-1, ["--fail-over", "1M"], 0), (1, ["--fail-over", "lots"], 2), (1, ["-f", "html"], 2)])
def test_the_gate(runs, order, words, status):
    result = compare(*words, *runs[::order])
    assert result.returncode == status
    assert ("live bytes grew by 3.0 MB" in result.stderr) == (status == 1)


def play_growth(path, what, megabytes, level="leaks", program="growth", **variables):
    run(BUILT / program, what, megabytes, check=True,
        env=environment(f"track={level},snapshot_at_exit={path}", preload=False, **variables))
    return path


@pytest.mark.parametrize("what, sees_gpu, status, said", [
    ("workers", False, 1, "the peak grew by 8.0 MB"),
    ("texture", True, 1, "the GPU's peak grew by 8.0 MB"),
    ("mapping", False, 1, "the resident bytes of mappings grew by 8.0 MB"),
    ("below-driver", True, 1, "the peak grew by 8.0 MB"),
    ("driver", True, 0, ""),
    ("driver", False, 1, "cannot tell whether live bytes grew by over 1.0 MB")])
def test_the_gate_judges_each_kind_of_the_games_memory(tmp_path, what, sees_gpu, status, said):
    variables = {"SEES_GPU": "1"} if sees_gpu else {}
    old, same, new = (play_growth(tmp_path / name, what, size, **variables)
                      for name, size in (("old", 2), ("same", 2), ("new", 10)))
    result = compare("--fail-over", "1M", old, new)
    assert (result.returncode, said in result.stderr) == (status, True), result.stderr
    assert compare("--fail-over", "1M", old, same).returncode == 0
    assert compare("--fail-over", "1M", new, old).returncode == 0


def test_a_run_with_the_gpu_cannot_be_judged_against_one_without(tmp_path):
    result = compare("--fail-over", "1M", play_growth(tmp_path / "old", "none", 0, SEES_GPU="1"),
                     play_growth(tmp_path / "new", "none", 0))
    assert result.returncode == 1 and "only one of the runs had --gpu" in result.stderr


def test_sampled_runs_get_a_verdict_only_if_it_is_sure(tmp_path):
    old, new, far_more = (play_growth(tmp_path / str(size), "blocks", size, "sample")
                          for size in (0, 3, 900))
    assert "cannot tell" in compare("--fail-over", "1M", old, new).stderr
    assert "live bytes grew" in compare("--fail-over", "1M", old, far_more).stderr
    assert compare("--fail-over", "500M", old, new).returncode == 0


def test_a_new_lambda_does_not_make_an_old_one_look_new(tmp_path):
    whole, rows = grown(*(play_growth(tmp_path / name, "none", 0, program=name)
                          for name in ("growth", "growth-changed")))
    assert whole["warnings"] == [] and all(change < 1000 for _, change in rows["live"])


def test_a_run_that_was_not_tracked_throughout_cannot_pass(stage):
    game = stage.start("control=on")
    stage.sumac("flag")
    game.do("snapshot", 0, "s.sumac")
    result = compare("--fail-over", "1M", "s.sumac", "s.sumac")
    assert result.returncode == 1 and "cannot tell" in result.stderr


def test_without_the_old_build_no_site_is_blamed_until_it_is_found(runs, tmp_path):
    program = shutil.copy(BUILT / "session", tmp_path / "game")
    (old,) = play_session(tmp_path, "track=leaks", program=program, **NO_COMMAND)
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
    (old,) = play_session(tmp_path, "track=leaks", program=program, **NO_COMMAND)
    (tmp_path / "rules").write_text("file: session.c\n")
    gate = "--fail-over", "1M", "--suppressions", tmp_path / "rules", old, runs[1]
    assert compare(*gate).returncode == 0
    run(*fate, program, check=True)
    result = compare(*gate)
    assert result.returncode == 1 and "cannot tell" in result.stderr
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
