"""The control socket, and clients that misbehave on it."""

import contextlib
import os
import random
import signal
import socket
import stat
import struct
from pathlib import Path

import pytest
from puppet.stage import NOBODY, PATIENCE, PUPPET, eventually, needs_root, sizes_in

MAGIC = b"SUMC"
STATUS, STATS, FLAG, SNAPSHOT = range(1, 5)
SCAN_WITH_REGISTERS = 2 | 8
DONE, FAILED, PAUSED, COPIED = range(4)


def request(command, flags=0, version=2):
    return struct.pack("<4s3I64x", MAGIC, version, command, flags)


def connect(stage, game):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.connect(str(stage.socket_of(game.pid)))
    client.settimeout(PATIENCE)
    return client


def reply_on(client):
    try:
        packet = client.recv(4096)
    except ConnectionResetError:  # comes first if the game left packets unread
        packet = client.recv(4096)
    magic, outcome, message = struct.unpack_from("<4s4xI4x512s", packet)
    assert magic == MAGIC
    return outcome, message.rstrip(b"\0").decode()


def assert_unharmed(stage, game):
    game.do("leak", 1, 70)
    stage.sumac("dump", game.pid, "leaks.txt")
    assert sizes_in("leaks.txt") == [100, 100, 100, 70]
    assert game.end() == 0 and game.errors() == ""


def threads_of(pid):
    threads = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):  # it has just ended
            threads[(task / "comm").read_text().strip()] = task
    return threads


def test_silent_clients_keep_nobody_waiting(stage):
    game = stage.leaky()
    silent = [connect(stage, game) for _ in range(60)]
    assert_unharmed(stage, game)
    assert all(client.recv(1) == b"" for client in silent)


def test_rubbish_is_refused(stage):
    game, chance = stage.leaky(), random.Random(1)
    packets = [b"", b"flag\n", request(FLAG)[:-1], request(FLAG) + b"x", request(FLAG, version=1),
               request(0), request(99), bytes(100000)] + [chance.randbytes(80) for _ in range(20)]
    for packet in packets:
        with connect(stage, game) as client:
            client.send(packet)
            outcome, message = reply_on(client)
            assert outcome == FAILED and "same release" in message
    assert_unharmed(stage, game)


def test_descriptors_do_not_pile_up(stage):
    game = stage.leaky()
    table = threads_of(game.pid)["sumac-control"] / "fd"
    for command in (STATUS, STATS, SNAPSHOT) * 5:
        with connect(stage, game) as client:
            socket.send_fds(client, [request(command)], [0, 1, 2])
            assert reply_on(client)[0] == DONE
    eventually(lambda: len(os.listdir(table)) == 1)


@pytest.mark.parametrize("conduct", ["stalls", "dies", "babbles", "lies"])
def test_a_client_cannot_keep_the_game_paused(stage, conduct):
    game = stage.leaky()
    with connect(stage, game) as client:
        client.send(request(SNAPSHOT, SCAN_WITH_REGISTERS))
        assert reply_on(client)[0] == PAUSED
        try:
            if conduct == "dies":
                client.close()
            elif conduct == "babbles":
                client.send(b"\xff" * 3096)
            elif conduct == "lies":
                client.send(struct.pack("<IIQQ3072x", 1, 384, 2**64 - 1, 8))
        except BrokenPipeError:
            pass  # the game had stopped waiting
        assert_unharmed(stage, game)


def test_a_client_may_leave_before_its_answer(stage):
    game = stage.leaky()
    for _ in range(10):
        with connect(stage, game) as client:
            client.send(request(SNAPSHOT))
    assert_unharmed(stage, game)


def test_the_thread_blocks_signals_and_no_handler_is_installed_without_tracking(stage):
    def signals(task, field):
        lines = (task / "status").read_text().splitlines()
        return next(int(line.split()[1], 16) for line in lines if line.startswith(field))

    threads = threads_of(stage.start("control=on").pid)
    unblockable = 1 << signal.SIGKILL - 1 | 1 << signal.SIGSTOP - 1
    standard = 2**31 - 1
    assert (signals(threads["sumac-control"], "SigBlk") | unblockable) & standard == standard
    assert signals(threads["puppet"], "SigCgt") & standard == 0
    assert signals(threads["puppet"], "SigBlk") == 0


@pytest.mark.parametrize("options", ["", "track=1,control=0"])
def test_there_is_no_thread_unless_it_is_wanted(stage, options):
    game = stage.start(options)
    assert list(threads_of(game.pid)) == ["puppet"] and os.listdir(stage.control) == []


def test_the_thread_does_not_outlive_the_games_last(stage):
    game = stage.leaky("track=1,dump_at_exit=end.txt")
    game.do("end_main_thread")
    eventually(lambda: "sumac-exit" in threads_of(game.pid))
    stage.sumac("snapshot", "s.sumac")
    assert "; 0 lost" in stage.sumac("snapshot", "s.sumac").stderr
    assert game.end() == 0 and game.last_words == "last words"
    assert sizes_in("end.txt") == [100] * 3 and os.listdir(stage.control) == []


@pytest.mark.parametrize("answers", [False, True])
def test_a_fork_answers_only_by_option(stage, answers):
    game = stage.leaky(f"track=1,control_forks={answers}")
    child = game.do("fork")
    assert sorted(stage.listed()) == sorted([game.pid] + [child] * answers)
    game.do("exit")
    assert stage.listed() == [game.pid]


def test_a_new_program_takes_over_the_socket(stage):
    game = stage.leaky()
    game.do("exec", text=PUPPET)
    game.do("leak", 1, 70)
    stage.sumac("dump", "leaks.txt")
    assert sizes_in("leaks.txt") == [70]


def test_a_socket_that_was_tidied_away_comes_back(stage):
    game = stage.start()
    stage.socket_of(game.pid).unlink()
    eventually(lambda: stage.listed() == [game.pid])


def test_a_new_directory_is_private(stage):
    directory = stage.control / "new"
    stage.start(env={"SUMAC_CONTROL_DIR": str(directory)}, umask=0)
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700


@pytest.mark.parametrize("name, reason", [("open", "not private"), ("link", "not private"),
                                          ("missing/deeper", "No such file"),
                                          ("x" * 200, "too long")], ids=lambda text: text[:10])
def test_with_a_bad_directory_tracking_goes_on(stage, name, reason):
    (stage.control / "open").mkdir()
    (stage.control / "open").chmod(0o777)
    (stage.control / "link").symlink_to(stage.control)
    game = stage.leaky(env={"SUMAC_CONTROL_DIR": str(stage.control / name)})
    assert reason in game.errors()
    assert game.do("dump", text="leaks.txt") == 0 and sizes_in("leaks.txt") == [100] * 3


@needs_root
def test_another_user_is_refused_even_if_the_socket_is_opened_up(stage):
    game = stage.leaky()
    stage.control.chmod(0o711)
    stage.socket_of(game.pid).chmod(0o777)
    os.seteuid(NOBODY)
    try:
        client = connect(stage, game)
    finally:
        os.seteuid(0)
    outcome, message = reply_on(client)
    assert outcome == FAILED and "only the user" in message
    stage.control.chmod(0o700)
    assert_unharmed(stage, game)
