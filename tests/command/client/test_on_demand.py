"""Starting, changing and stopping the tracking of a game that is already running."""

import os
import re

import pytest
from command.reporting import document, report
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from puppet.stage import LEAK_LINE, PUPPET, eventually, rows_of, sizes_in
from support import COMMAND, run

OLDER = "older than the tracking have no sites"
GAP = "Tracking was off for part of the time"


def launch(stage, *options, threads=True):
    game = stage.start("", [COMMAND, "run", *options, "--", PUPPET])
    if threads:
        game.do("thread", 1)
    return game


def threads_of(game):
    return len(os.listdir(f"/proc/{game.pid}/task"))


def level_of(stage, game):
    rows = [line.split() for line in stage.sumac("ps").stdout.splitlines()[1:]]
    return next(row[3] for row in rows if row[0] == str(game.pid))


def test_a_plain_run_answers_and_is_not_tracked(stage):
    game = launch(stage)
    game.do("leak", 1000, 1024)
    shown = stage.sumac("stats").stdout
    assert 1024000 <= int(re.search(r"in use +(\d+)", shown)[1]) < 1100000
    assert level_of(stage, game) == "off" and "live" not in shown
    assert "gave back" in stage.sumac("trim").stdout
    assert "go unseen" in stage.sumac("check").stdout
    assert "'sumac flag' starts it" in stage.sumac("dump", "out", status=1).stderr
    assert "--view owners" in stage.sumac("snapshot", "out").stderr
    game.do("flag")
    assert level_of(stage, game) == "off"
    assert game.end() == 0 and game.errors() == ""
    # Where the 32-bit library is built too, `sumac run` keeps its copies of both here.
    assert [name for name in os.listdir(stage.control) if not name.startswith("preload-")] == []


def test_flag_starts_the_hunt_there_and_then(stage):
    game = launch(stage)
    game.do("leak", 2, 50)
    assert "older blocks have no sites" in stage.sumac("flag").stderr
    game.do("leak", 3, 100)
    said = stage.sumac("dump", "leaks").stderr
    assert OLDER in said and "nothing has been flagged" not in said and GAP not in said
    assert [row[1:] for row in rows_of("leaks")] == [(LEAK_LINE, 100, n) for n in (1, 2, 3)]
    assert OLDER in stage.sumac("snapshot", "s.sumac").stderr
    for form in ("text", "json", "html"):
        assert OLDER in report("--format", form, "s.sumac")
    assert stage.sumac("flag").stderr == "" and level_of(stage, game) == "leaks"
    assert game.do("changed_bytes") == game.do("free_all") == 0
    assert game.end() == 0 and game.errors() == ""


def test_the_scan_goes_through_older_blocks_and_keeps_only_those_that_hold_one(stage):
    game = launch(stage)
    game.do("leak", 5000, 64)
    stage.sumac("flag")
    game.do("leak", 1, 777)
    game.do("resource", 9, "texture")
    stage.sumac("track", "off")
    game.do("leak", 2, 4160)  # the list now leads through these
    assert GAP in stage.sumac("snapshot", "--contents", "s.sumac").stderr
    snapshot = Snapshot("s.sumac")
    assert snapshot.chain(777)[0] == [4160, 4160, 777] and len(snapshot.blocks) == 4
    assert snapshot.verdict(777).reach == file.HELD and snapshot.process.untracked_blocks >= 5002
    assert (snapshot.previews[-1].block, snapshot.text(snapshot.previews[-1].text)) == (
        3, "texture 9")
    assert "held by kept → untracked link.next → untracked block → this" in report("s.sumac")
    assert document("s.sumac")["totals"]["blocks"] == 2


def test_a_gap_is_named_until_the_next_flag(stage):
    game = launch(stage, "--track")
    for level, size in (("leaks", 20), ("off", 30), ("FULL", 40)):
        assert stage.sumac("track", level, game.pid).stdout.endswith(f"now {level.lower()}\n")
        game.do("leak", 1, size)
    said = stage.sumac("dump", "leaks").stderr
    assert GAP in said and OLDER not in said and sizes_in("leaks")[-2:] == [20, 40]
    stage.sumac("flag")
    assert stage.sumac("dump", "-").stderr == ""


def test_a_run_with_a_gap_cannot_pass_as_clean(stage):
    statuses = []
    for levels in ([2], [0, 2], [1]):
        game = stage.start("track=leaks,leak_exit_code=9")
        for level in levels:
            game.do("level", level)
        statuses.append((game.end(), "cannot be ruled out" in game.errors()))
    assert statuses == [(0, False), (9, True), (9, True)]


def test_the_checks_begin_with_the_level_full(stage):
    game = launch(stage)
    stage.sumac("track", "full")
    game.do("leak", 1, 100)
    game.do("overrun")
    assert "overrun: block 1 " in stage.sumac("check", status=1).stdout
    assert "damaged" in stage.sumac("track", "off", status=1).stderr


def test_one_thread_stays_one_and_the_command_says_what_to_do(stage):
    game = launch(stage, threads=False)
    assert threads_of(game) == 1 and stage.listed() == []
    for words in (["flag"], ["flag", game.pid]):
        assert "--set control=on" in stage.sumac(*words, status=1).stderr
    assert game.do("level", 2) and threads_of(game) == 1
    asked = launch(stage, "--set", "control=on", threads=False)
    assert level_of(stage, asked) == "off"


@pytest.mark.parametrize("options, listens", [("", False), ("control=on", True),
                                              ("track=sample", True),
                                              ("track=sample,control=0", False)])
def test_without_the_command_only_an_option_opens_a_socket(stage, options, listens):
    game = stage.start(options)
    game.do("thread", 1)
    game.do("level", 2)
    assert bool(os.listdir(stage.control)) == listens
    assert listens or "has no socket" in stage.sumac("flag", game.pid, status=1).stderr


def test_control_off_holds_under_the_command(stage):
    launch(stage, "--set", "control=off")
    assert stage.listed() == []


def test_a_game_that_has_had_threads_still_enters_a_namespace(stage):
    if run("unshare", "--user", "true").returncode != 0:
        pytest.skip("namespaces are not allowed")
    game = launch(stage, threads=False)
    game.do("thread", 0)
    assert stage.listed() == [game.pid] and game.do("unshare") == 0


def test_a_fork_answers_once_it_has_threads(stage):
    game = launch(stage)
    child = game.do("fork")
    assert stage.listed() == [game.pid]
    game.do("thread", 1)
    assert stage.listed() == sorted([game.pid, child])
    game.do("exit")


def test_a_plain_run_ends_with_its_last_thread(stage):
    game = launch(stage, threads=False)
    game.do("end_main_thread")
    eventually(lambda: stage.listed() == [game.pid])
    assert game.end() == 0 and game.last_words == "last words"


def test_with_no_pid_the_tracked_game_is_preferred(stage):
    first, second = launch(stage), launch(stage)
    assert "2 processes are running" in stage.sumac("flag", status=1).stderr
    stage.sumac("flag", second.pid)
    for words in (["stats"], ["track", "off"], ["stats"]):
        assert f"process {second.pid}" in stage.sumac(*words).stdout
    stage.sumac("flag", first.pid)
    assert f"process {first.pid}" in stage.sumac("stats").stdout


@pytest.mark.parametrize("words, level", [
    (["--track"], "full"), (["-t"], "full"), (["--track=leaks"], "leaks"),
    (["--track=Sample"], "sample"), (["--track=off"], "off"), (["--set", "track=1"], "full"),
    (["--track=leaks", "--break", "999"], "leaks")])
def test_run_takes_a_level(stage, words, level):
    game = stage.start("", [COMMAND, "run", *words, PUPPET, "--track=nonsense"])
    game.do("thread", 1)
    assert level_of(stage, game) == level


@pytest.mark.parametrize("words", [["run", "--track=nonsense", "true"], ["run", "--track=", "true"],
                                   ["run", "--set", "track=leak", "true"], ["track"],
                                   ["track", "nonsense"], ["track", "1234"]])
def test_an_unknown_level_is_refused(stage, words):
    assert re.search("leaks.*full|missing", stage.sumac(*words, status=2).stderr)


def test_is_tracking_follows_the_command(stage):
    game = launch(stage)
    assert game.do("is_tracking") == 0
    stage.sumac("flag")
    assert game.do("is_tracking") == 1
    stage.sumac("track", "off")
    assert game.do("is_tracking") == 0


def test_the_level_changes_many_times_while_threads_allocate(stage):
    game = launch(stage)
    game.do("relays", 3)
    for level in ["leaks", "off", "full", "sample"] * 5 + ["leaks"]:
        stage.sumac("track", level)
    stage.sumac("flag")
    eventually(lambda: stage.sumac("dump", "out") and set(sizes_in("out")) == {5000, 5001, 5002})
    assert "is sound" in stage.sumac("check").stdout
