"""snapshot_every, snapshot_at_rss, and reports on their directory."""

import os
import signal
from pathlib import Path

from puppet.snapshot_file import Snapshot
from puppet.stage import LEAK_LINE, PUPPET, eventually

MB = 1 << 20


def files(directory="sumac-snapshots"):
    return sorted(Path(directory).glob("*.snap"))


def take_one(stage, game, directory="sumac-snapshots"):
    before = set(files(directory))
    stage.sumac("set", "snapshot_at_rss=1", game.pid)
    stage.sumac("track", "leaks", game.pid)  # answered once the snapshot has been written
    (new,) = set(files(directory)) - before
    return new


def test_a_killed_game_leaves_snapshots_that_name_its_leak(stage):
    game = stage.start("track=leaks,control=off,snapshot_every=1s,snapshot_dir=a/b")
    game.do("chdir", text="/")
    while len(files("a/b")) < 3:
        game.do("leak", 1, 1000)
        count = len(files("a/b"))
        eventually(lambda: len(files("a/b")) > count)
    game.process.kill()
    assert game.end() == -signal.SIGKILL and game.errors() == ""
    assert os.listdir(stage.control) == []
    assert f"puppet.c:{LEAK_LINE}" in stage.sumac("report", "a/b").stdout


def test_a_snapshot_is_taken_at_the_size_and_at_each_further_quarter(stage):
    game = stage.start("snapshot_at_rss=40M")

    def grow(megabytes):
        game.do("map", megabytes)
        for _ in range(2):  # the size is looked at after each request
            stage.sumac("stats", game.pid)
        return len(files())

    assert [grow(size) for size in (20, 25, 5, 20)] == [0, 1, 1, 2]
    assert [Snapshot(path).process.resident_bytes // (10 * MB) for path in files()] == [4, 7]


def test_few_are_kept_and_they_cover_the_whole_run(stage):
    game = stage.start("track=leaks", env={"SUMAC_COMMAND": "/nonexistent"})
    Path("sumac-snapshots").mkdir()
    earlier = Path(f"sumac-snapshots/puppet-{game.pid}-0001.snap")
    earlier.write_text("of an earlier run")
    taken = [take_one(stage, game) for _ in range(70)]
    kept = [index for index, path in enumerate(taken) if path.exists()]
    assert len(kept) == 16 and (kept[0], kept[-1]) == (0, 69)
    assert max(b - a for a, b in zip(kept, kept[1:])) <= 2 * 70 / 15
    assert earlier.read_text() == "of an earlier run"


def test_the_game_does_not_notice(stage):
    game = stage.start("track=leaks")
    game.do("watch")
    take_one(stage, game)
    assert game.do("disturbances") == 0


def test_a_launcher_takes_none(stage):
    game = stage.start("snapshot_at_rss=1", argv=["sh", "-c", f"sleep 0.1; {PUPPET}; true"])
    eventually(files)
    game.end()
    assert {Snapshot(path).process.pid for path in files()} == {game.pid}


def test_a_directory_that_cannot_be_made_is_explained_at_once(stage):
    Path("file").touch()
    game = stage.start("snapshot_every=1h,snapshot_dir=file/inside")
    assert "cannot save snapshots in file/inside: Not a directory" in game.errors()
    assert game.end() == 0


def test_a_later_failure_is_explained_even_through_a_pipe(stage):
    game = stage.start("track=leaks", argv=["bash", "-c", f"exec {PUPPET} 2> >(cat >&2)"])
    stage.sumac("set", "snapshot_dir=gone", "snapshot_at_rss=30M", game.pid)
    os.rmdir("gone")
    game.do("map", 40)
    eventually(lambda: "cannot write the snapshot" in game.errors())
    assert game.end() == 0


def test_a_bare_number_is_not_taken_for_milliseconds(stage):
    assert "30s" in stage.sumac("run", "--set", "snapshot_every=60", "true", status=2).stderr


def test_a_directory_stands_for_its_newest_run_without_the_ending(stage):
    Path("empty").mkdir()
    assert "no snapshots" in stage.sumac("report", "empty", status=1).stderr
    for _ in range(2):
        game = stage.start("track=leaks,snapshot_at_exit=sumac-snapshots/end.%p")
        own = []
        for _ in range(3):
            game.do("leak", 2, 100)
            own.append(take_one(stage, game))
        game.do("free_all")
        game.end()
    Path("sumac-snapshots/notes.txt").write_text("not a snapshot")
    result = stage.sumac("report", "sumac-snapshots")
    assert result.stdout == stage.sumac("report", *own).stdout
    assert f"pid {game.pid}" in result.stderr and f"end.{game.pid} is" in result.stderr
    own[1].write_bytes(own[1].read_bytes()[:3])
    assert own[1].name in stage.sumac("report", "sumac-snapshots", status=1).stderr
