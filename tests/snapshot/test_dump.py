"""Dumps that the game writes itself."""

import errno
import os
import re
import resource
import stat
from collections import Counter
from pathlib import Path

import pytest
from puppet.stage import LEAK_LINE, parse_rows, rows_of, sizes_in

NO_COMMAND = {"SUMAC_COMMAND": "/nonexistent"}
with_and_without_command = pytest.mark.parametrize("env", [{}, NO_COMMAND], ids=["full", "plain"])


def test_rows_give_line_size_and_number_in_order(stage):
    game = stage.leaky()
    game.do("leak", 1, 100000)
    game.do("leak", 1, 16)
    assert game.do("dump", text="leaks.txt") == 0
    rows = rows_of("leaks.txt")
    assert [(Path(row[0]).name, *row[1:3]) for row in rows] == [
        ("puppet.c", LEAK_LINE, size) for size in (100, 100, 100, 100000, 16)]
    assert [row[3] - rows[0][3] for row in rows] == [0, 1, 2, 3, 4]
    assert game.errors() == ""


def test_nothing_unflagged_gives_an_empty_file(stage):
    game = stage.leaky()
    game.do("flag")
    Path("leaks.txt").write_text("earlier")
    assert game.do("dump", text="leaks.txt") == 0
    assert Path("leaks.txt").read_text() == ""


def test_sumacs_own_work_takes_no_numbers(stage):
    quiet, watched = stage.leaky("track=1,control=0"), stage.leaky()
    watched.do("dump", text="early.txt")
    watched.do("snapshot", 2, "early.sumac")
    for words in (["stats"], ["check"], ["trim"], ["dump", "outside.txt"], ["snapshot", "s.sumac"]):
        stage.sumac(*words)
    for game, name in ((quiet, "quiet.txt"), (watched, "watched.txt")):
        game.do("leak", 1, 200)
        game.do("dump", text=name)
    assert len(rows_of("quiet.txt")) == 4
    assert rows_of("quiet.txt") == rows_of("watched.txt")


@pytest.mark.parametrize("blocks", [0, 50000], ids=["listed", "copied"])
def test_a_dump_is_of_one_moment_while_threads_allocate(stage, blocks):
    game = stage.start()
    game.do("leak", blocks, 16)
    game.do("flag")
    game.do("relays", 3)
    seen = set()
    for _ in range(4):
        game.do("dump", text="inside.txt")
        stage.sumac("dump", "outside.txt")
        for rows in (rows_of("inside.txt"), rows_of("outside.txt")):
            counts = Counter(row[2] for row in rows if row[2] >= 5000)
            seen |= set(counts)
            assert set(counts) == seen and set(counts.values()) <= {1, 2}
            assert [row[3] for row in rows] == sorted({row[3] for row in rows})
    assert seen


def test_the_game_sees_no_child_signal_fork_or_descriptor(stage):
    game = stage.leaky()
    game.do("watch")
    descriptors = sorted(os.listdir(f"/proc/{game.pid}/fd"))
    assert game.do("dump", text="leaks.txt") == game.do("snapshot", 0, "inside.sumac") == 0
    stage.sumac("snapshot", "outside.sumac")
    assert game.do("disturbances") == 0
    assert sorted(os.listdir(f"/proc/{game.pid}/fd")) == descriptors == ["0", "1", "2"]


def test_nothing_lands_in_a_file_that_took_a_descriptor(stage):
    game = stage.leaky()
    game.do("reuse_descriptors", 2, "savegame")
    assert game.do("dump", text="inside.txt") == 0
    assert game.do("dump", text="missing/leaks.txt") == errno.ENOENT
    stage.sumac("dump", "outside.txt")
    assert sizes_in("inside.txt") == sizes_in("outside.txt") == [100] * 3
    assert Path("savegame").read_bytes() == b""


def test_a_handler_that_interrupted_sumac_is_refused_not_deadlocked(stage):
    game = stage.leaky(env=NO_COMMAND)
    assert game.do("dump_from_handler", text="leaks.txt") == errno.EDEADLK
    assert "interrupted inside Sumac" in game.errors()
    assert game.do("check") == game.do("dump", text="leaks.txt") == 0


def test_a_fiber_with_a_small_stack_can_dump(stage):
    assert stage.leaky().do("dump_on_small_stack", 4096, "leaks.txt") == 0
    assert sizes_in("leaks.txt") == [100] * 3


@pytest.mark.parametrize("command, reason", [("/nonexistent", "was not found"),
                                             ("/bin/false", "failed")])
def test_without_the_command_it_writes_what_it_knows(stage, command, reason):
    game = stage.leaky(env={"SUMAC_COMMAND": command})
    game.do("leak_from_file", 27, "level.c")
    assert game.do("dump", text="leaks.txt") == 0
    rows = rows_of("leaks.txt")
    assert all(re.fullmatch(r"puppet\+0x[0-9a-f]+", row[0]) and row[1] == 0 for row in rows[:3])
    assert rows[3][:3] == ("level.c", 27, 24)
    assert f"the sumac command {reason}" in game.errors()


@with_and_without_command
def test_a_file_name_cannot_break_a_row_or_be_a_formula(stage, env):
    names = ["a\tb.c", "a\nb.c", "a\rb.c", "=1+1", " =1", "+1", "-1", "@x", '"a', "\x1b[2J"]
    game = stage.start(env=env)
    game.do("flag")
    for name in names:
        game.do("leak_from_file", 7, name)
    game.do("dump", text="leaks.txt")
    rows = parse_rows(Path("leaks.txt").read_bytes().decode())
    assert [row[1:3] for row in rows] == [(7, 24)] * len(names)
    assert all(row[0].isprintable() and row[0].lstrip()[0] not in '=+-@"' for row in rows)


def test_with_tracking_off_it_says_so(stage):
    game = stage.start("")
    Path("leaks.txt").write_text("earlier")
    for order in ("dump", "snapshot"):
        assert game.do(order, text="leaks.txt") == errno.ENOTSUP
        assert "tracking is off" in game.errors()
    assert Path("leaks.txt").read_text() == "earlier"


@with_and_without_command
def test_a_bad_path_is_explained_and_harms_nothing(stage, env):
    game = stage.leaky(env=env)
    game.do("watch")
    os.mkfifo("unread")
    os.symlink("loop", "loop")
    for path, error in (("missing/leaks.txt", errno.ENOENT), (".", errno.EISDIR),
                        ("/dev/full", errno.ENOSPC), ("unread", errno.ENXIO),
                        ("loop", errno.ELOOP), ("x" * 5000, errno.ENAMETOOLONG),
                        ("/dev/fd/9", errno.EBADF)):
        for order in ("dump", "snapshot"):
            assert game.do(order, text=path) == error, path
            message = game.errors()
            assert f"cannot write the {order} to {path[:50]}" in message
            assert os.strerror(error) in message
    assert game.do("dump", text="") == errno.EINVAL
    assert game.do("disturbances") == game.do("check") == 0
    assert sorted(os.listdir()) == ["loop", "unread"]


@with_and_without_command
def test_running_out_of_room_leaves_the_earlier_file(stage, env):
    game = stage.start(env=env)
    game.do("watch")
    for _ in range(200):
        game.do("leak_from_file", 1, "long" * 200)
    Path("leaks.txt").write_text("earlier")
    for limit in (60000, 1000):  # too small for the dump, and for the snapshot behind it
        resource.prlimit(game.pid, resource.RLIMIT_FSIZE, (limit, limit))
        assert game.do("dump", text="leaks.txt") == errno.EFBIG
        assert os.strerror(errno.EFBIG) in game.errors()
    assert os.listdir() == ["leaks.txt"] and Path("leaks.txt").read_text() == "earlier"
    assert game.do("disturbances") == 0


def test_replacing_a_file_keeps_its_mode_and_links(stage):
    Path("real.txt").touch(0o600)
    os.symlink("real.txt", "leaks.txt")
    game = stage.leaky()
    for dump in (lambda: game.do("dump", text="leaks.txt"),
                 lambda: stage.sumac("dump", "leaks.txt")):
        Path("real.txt").write_text("")
        dump()
        assert sizes_in("real.txt") == [100] * 3
        assert stat.S_IMODE(os.stat("real.txt").st_mode) == 0o600


def test_a_dump_can_go_to_a_stream(stage):
    game = stage.leaky()
    assert game.do("dump", text="/dev/stderr") == 0
    assert [row[2] for row in parse_rows(game.errors())] == [100] * 3


def test_a_game_with_no_free_descriptor_can_dump(stage):
    game = stage.leaky()
    game.do("reuse_descriptors", 3, "savegame")
    resource.prlimit(game.pid, resource.RLIMIT_NOFILE, (64, 64))
    assert game.do("dump", text="leaks.txt") == 0
    assert [row[1] for row in rows_of("leaks.txt")] == [LEAK_LINE] * 3
