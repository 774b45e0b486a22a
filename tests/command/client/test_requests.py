"""The subcommands that talk to a running game."""

import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from puppet.stage import (LEAK_LINE, NOBODY, PATIENCE, PUPPET, eventually, needs_root, parse_rows,
                          rows_of, sizes_in)
from support import COMMAND, LIBRARY

NEED_A_SOCKET = [["flag"], ["check"], ["trim"]]
ONLY_READ = [["stats"], ["dump", "out"], ["snapshot", "out"]]
REQUESTS = NEED_A_SOCKET + ONLY_READ


def refusals(stage, *pid, requests=REQUESTS):
    """What each subcommand says as it fails, having left an earlier file alone."""
    Path("out").write_text("earlier")
    messages = {stage.sumac(name, *pid, *file, status=1).stderr for name, *file in requests}
    assert os.listdir() == ["out"] and Path("out").read_text() == "earlier"
    (message,) = messages
    return message


def test_flag_then_dump_names_the_line(stage):
    game = stage.start()
    game.do("leak", 2, 50)
    assert "nothing has been flagged" in stage.sumac("dump", "all.txt").stderr
    number = int(stage.sumac("flag").stdout.split()[-1])
    game.do("leak", 2, 100)
    assert "2 unflagged blocks (200 B)" in stage.sumac("dump", game.pid, "leaks.txt").stderr
    assert [(Path(file).name, *rest) for file, *rest in rows_of("leaks.txt")] == [
        ("puppet.c", LEAK_LINE, 100, number + 1), ("puppet.c", LEAK_LINE, 100, number + 2)]
    result = stage.sumac("dump", "-")
    assert (result.stdout, result.stderr) == (Path("leaks.txt").read_text(), "")


def test_a_game_that_is_rebuilt_while_it_runs_keeps_its_lines(stage):
    shutil.copy(PUPPET, "game")
    game = stage.leaky("track=1,dump_at_exit=at-exit", argv=["./game"],
                       env={"LD_LIBRARY_PATH": str(LIBRARY.parent)})
    os.remove("game")
    shutil.copy("/bin/true", "game")
    assert "rebuilt" not in stage.sumac("dump", "now").stderr
    game.end()
    assert {row[1] for name in ("now", "at-exit") for row in rows_of(name)} == {LEAK_LINE}


def test_ids_are_the_same_in_another_run(stage):
    first, second = stage.leaky(), stage.start()
    second.do("leak_from_file", 1, "shifts the numbers")
    second.do("leak", 2, 50)
    second.do("flag")
    second.do("leak", 3, 100)
    one, other = (parse_rows(stage.sumac("dump", "--ids", game.pid, "-").stdout)
                  for game in (first, second))
    assert one[0][3] != other[0][3] and [row[4] for row in one] == [row[4] for row in other]
    assert re.fullmatch("[0-9a-f]{16}#3", one[0][4])


def test_dump_takes_suppressions_and_wrappers(stage):
    stage.leaky()
    Path("rules").write_text("file:puppet.c\n")
    result = stage.sumac("dump", "--suppressions", "rules", "-")
    assert result.stdout == "" and "3 blocks" in result.stderr
    lines = {row[1] for row in parse_rows(stage.sumac("dump", "--skip", "leak", "-").stdout)}
    assert len(lines) == 1 and lines != {LEAK_LINE}


def test_ps_shows_counts_and_a_harmless_command_line(stage):
    game = stage.leaky(argv=[PUPPET, "\x1b[2J\nx"])
    stage.start("")
    _, row = stage.sumac("ps").stdout.splitlines()
    assert row.split()[:3] == [str(game.pid), "5", "3"] and row.isprintable()


def test_stats_leave_out_sumacs_own_blocks_as_the_api_does(stage):
    game = stage.leaky()
    shown = re.search(r"in use, with guards +(\d+)", stage.sumac("stats", game.pid).stdout)
    assert int(shown[1]) == game.do("in_use") > 0


def test_a_killed_game_leaves_nothing_behind_in_ps(stage):
    killed, alive = stage.start(), stage.start()
    killed.process.kill()
    os.waitid(os.P_PID, killed.pid, os.WEXITED | os.WNOWAIT)
    assert stage.listed() == [alive.pid]  # while it is a zombie
    killed.process.wait()
    assert str(alive.pid) in stage.sumac("flag").stdout
    assert os.listdir(stage.control) == [stage.socket_of(alive.pid).name]
    assert f"there is no process {killed.pid}" in refusals(stage, killed.pid)


def test_a_stale_socket_is_not_taken_for_a_new_process_with_its_pid(stage):
    killed, untracked = stage.start(), stage.start("")
    killed.process.kill()
    killed.process.wait()
    stage.socket_of(killed.pid).rename(stage.socket_of(untracked.pid))
    (stage.control / "notes.txt").touch()
    assert stage.listed() == []
    assert "has only one thread" in refusals(stage, untracked.pid, requests=NEED_A_SOCKET)


def test_without_a_pid_there_must_be_one_game(stage):
    assert "no game can be reached" in refusals(stage)
    games = stage.start(), stage.start()
    assert all(f"{game.pid}  " in refusals(stage) for game in games)


def test_a_process_without_sumac_is_explained(stage):
    assert "does not preload Sumac" in refusals(stage, os.getpid(), requests=NEED_A_SOCKET)
    assert "not on Sumac" in refusals(stage, os.getpid(), requests=ONLY_READ)


@needs_root
def test_another_users_process_is_explained(stage):
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, user=NOBODY) as other:
        assert "another user" in refusals(stage, other.pid, requests=NEED_A_SOCKET)


def test_a_stopped_game_is_explained_and_not_flagged_later(stage):
    game = stage.leaky()
    game.process.send_signal(signal.SIGSTOP)
    os.waitpid(game.pid, os.WUNTRACED)
    assert "stopped" in stage.sumac("ps").stdout
    assert "is stopped" in stage.sumac("flag", status=1).stderr
    game.process.send_signal(signal.SIGCONT)
    stage.sumac("dump", "leaks.txt")
    assert sizes_in("leaks.txt") == [100] * 3


def test_an_unwritable_file_is_explained(stage):
    game = stage.leaky()
    for name in ("dump", "snapshot"):
        for path, reason in (("missing/out", "No such file"), (".", "Is a directory"),
                             ("/dev/full", "No space left"), ("", "No such file")):
            assert reason in stage.sumac(name, path, status=1).stderr
        Path("out").write_text("earlier")
        result = stage.sumac(name, "out", status=1, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (20, 20)))
        assert "File too large" in result.stderr
        assert os.listdir() == ["out"] and Path("out").read_text() == "earlier"
    assert game.end() == 0 and game.errors() == ""


def test_a_reader_that_stalls_does_not_hold_the_game(stage):
    game = stage.start()
    game.do("leak", 20000, 16)
    with subprocess.Popen([COMMAND, "dump", "-"], env=stage.environment(),
                          stdout=subprocess.PIPE) as reader:
        reader.stdout.read(1)
        game.do("leak", 1, 16)
        stage.sumac("flag")
        reader.kill()
    assert game.end() == 0


def test_an_interrupted_dump_leaves_no_temporary_file(stage):
    game = stage.start("")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent:
        silent.bind(str(stage.socket_of(game.pid)))
        silent.listen()
        with subprocess.Popen([COMMAND, "dump", str(game.pid), "out"],
                              env=stage.environment()) as dump:
            eventually(os.listdir)
            dump.terminate()
            dump.wait(PATIENCE)
    assert os.listdir() == []


@pytest.mark.parametrize("words, part", [
    (["frobnicate"], "no command 'frobnicate'"), (["dump"], "file to write is missing"),
    (["dump", "123"], "./123"), (["flag", "game"], "not a pid"), (["flag", "0"], "not a pid"),
    (["flag", "99999999999"], "not a pid"), (["stats", "1", "2"], "too many"),
    (["ps", "1"], "too many"), (["dump", "--idz", "-"], "--idz"),
    (["dump", "--ids=no", "-"], "--ids takes no value"),
    (["snapshot", "--contents=0", "s"], "--contents takes no value"),
    (["report", "--all=false", "s"], "--all takes no value"),
    (["run", "--track=leaks", "--gpu=off", "true"], "--gpu takes no value"),
    (["flag", "--label", "x" * 64], "63 bytes"), ([], "Usage")])
def test_a_request_that_makes_no_sense_has_status_2(stage, words, part):
    assert part in stage.sumac(*words, status=2).stderr


def test_a_switch_may_be_given_yes_and_an_operand_may_look_like_one(stage):
    stage.leaky()
    stage.sumac("dump", "--ids=Yes", "--", "--ids=no")
    assert "#" in rows_of("--ids=no")[0][4]
    assert stage.sumac("run", "echo", "--gpu=no").stdout == "--gpu=no\n"


def test_every_subcommand_has_help(stage):
    names = re.findall(r"^  (\w+)  +\w", stage.sumac("--help").stdout, re.MULTILINE)
    assert len(names) == 15
    for name in names:
        assert f"sumac {name}" in stage.sumac("help", name).stdout
    assert re.fullmatch(r"sumac \d+\.\d+\.\d+\n", stage.sumac("--version").stdout)


def figure(text, name):
    return int(re.search(rf"^ *{name} +(\d+)", text, re.MULTILINE)[1])


def test_stats_shows_totals_tags_and_flags(stage):
    game = stage.start()
    game.do("leak", 3, 100)
    stage.sumac("flag", "--label", "level \x1b[31m2")
    game.do("tag", 1024, "audio")
    game.do("leak", 2, 1024)
    text = stage.sumac("stats").stdout
    assert [figure(text, name) for name in ("allocations", "since the flag", "live blocks",
                                            "live bytes")] == [5, 2, 5, 2348]
    assert re.search(r"2.0 KB +2.0 KB +1.0 KB  audio \(over budget\)", text)
    assert re.search(r" 3  level .*2\n", text) and "\x1b" not in text


def test_check_names_damage_and_the_game_carries_on(stage):
    game = stage.leaky()
    assert "is sound" in stage.sumac("check").stdout
    game.do("overrun")
    text = stage.sumac("check", status=1).stdout
    assert "overrun" in text and f"puppet.c:{LEAK_LINE}" in text and "1 error\n" in text
    assert "damaged" in stage.sumac("trim", status=1).stderr
    assert game.do("count") == 3


def test_trim_gives_memory_back(stage):
    game = stage.start("track=1,purge_delay=never")
    game.do("leak", 4000, 10000)
    game.do("free_all")
    before = figure(stage.sumac("stats").stdout, r"resident \(process\)")
    assert re.search(r"gave back \d\d\.\d MB", stage.sumac("trim").stdout)
    after = stage.sumac("stats").stdout
    assert before - figure(after, r"resident \(process\)") > 30e6
    assert figure(after, "quarantined") == 0
