"""Snapshots neither end a thread's wait nor prolong it, and still see what the thread holds."""

import errno

import pytest
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from puppet.stage import eventually
from support import BUILD

IN_REGISTER, ON_STACK, AS_ARGUMENT = 1000, 2000, 3000
# In the order of waiters.c, each with the error that it has when its time is up.
PATIENT = {"epoll_wait": 0, "epoll_pwait": 0, "sigtimedwait": errno.EAGAIN,
           "semtimedop": errno.EAGAIN, "recv": errno.EAGAIN, "recvfrom": errno.EAGAIN,
           "recvmsg": errno.EAGAIN, "poll": 0, "select": 0, "nanosleep": 0,
           "futex": errno.ETIMEDOUT, "read_of_socket": errno.EAGAIN, "read_of_terminal": 0}
TIMED = PATIENT | {"io_getevents": 0}
ALL = [*TIMED, "long_write", "recv_of_all"]


@pytest.fixture
def start(stage):
    games = []

    def start_waiters(kind):
        games.append(stage.start(argv=[BUILD / "tests/snapshot/waiters", kind]))
        return games[-1]

    yield start_waiters
    assert [game.end() for game in games] == [0]  # which removes its semaphore


def ended(game):
    game.process.stdin.write(b"\n")
    words = game.process.stdout.readline().decode().split()
    return dict(zip(words[::2], map(int, words[1::2])))


def take(stage, game):
    stage.sumac("snapshot", game.pid, "s.sumac")
    return Snapshot("s.sumac")


def lost(snapshot, place, names):
    return [name for name in names if snapshot.verdict(place + ALL.index(name)).reach != file.HELD]


def test_timed_waits_run_out_however_often_snapshots_are_taken(stage, start):
    """A wait that each snapshot started again would never end."""
    game = start("timed")

    def all_have_ended():
        take(stage, game)
        stage.sumac("dump", game.pid, "leaks.txt")
        return ended(game).keys() >= TIMED.keys()

    eventually(all_have_ended)
    assert ended(game) == TIMED


def test_a_thread_that_is_left_waiting_still_holds_its_blocks(stage, start):
    game = start("timed")
    snapshot = take(stage, game)
    # The last two never end. A buffer is no longer an argument once its wait has ended.
    waiting = ALL - ended(game).keys()
    assert lost(snapshot, ON_STACK, ALL) == lost(snapshot, AS_ARGUMENT, waiting) == []
    assert snapshot.process.scan == file.APPROXIMATE


def test_waits_without_a_limit_go_on_and_the_scan_is_exact(stage, start):
    game = start("patient")
    snapshot = eventually(lambda: (taken := take(stage, game)).process.scan == file.EXACT and taken)
    for place in (IN_REGISTER, ON_STACK, AS_ARGUMENT):
        assert lost(snapshot, place, PATIENT) == []
    assert ended(game) == {}


def test_a_register_holds_its_block_during_libcs_timed_waits(stage, start):
    """Sumac does not wrap read, so it cannot save the registers of a thread that waits there."""
    covered = PATIENT.keys() - {"read_of_socket", "read_of_terminal"}
    assert lost(take(stage, start("timed")), IN_REGISTER, covered) == []
