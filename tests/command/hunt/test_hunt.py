"""sumac hunt, on programs/rounds.c, through pipes and through a terminal."""

import fcntl
import os
import pty
import re
import resource
import select
import shlex
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from command.reporting import BUILT, PROGRAMS, groups
from puppet.stage import PATIENCE, eventually
from support import COMMAND, line_of, run

ROUNDS = BUILT / "rounds"
LOSES, KEEPS = (f"rounds.c:{line_of(PROGRAMS / 'rounds.c', f'/* {word} */')}"
                for word in ("LOSES", "KEEPS"))
PROMPT = r"> .*press Enter.*\n"
DIRECTORY = Path("sumac-hunt-1")


def take_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Hunt:
    def __init__(self, stage, words, terminal=False, stdin=None):
        if terminal:
            self.output, theirs = pty.openpty()
            self.input, their_input = os.dup(self.output), os.dup(theirs)
        else:
            (self.output, theirs), (their_input, self.input) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            [COMMAND, "hunt", *map(str, words)], stdin=stdin or their_input, stdout=theirs,
            stderr=theirs, env=stage.environment(NO_COLOR="1"), start_new_session=True,
            preexec_fn=take_terminal if terminal else None)
        os.close(theirs)
        os.close(their_input)
        self.unread = ""
        self.opening = self.expect(PROMPT)

    def read(self):
        assert select.select([self.output], [], [], PATIENCE)[0], self.unread
        try:
            piece = os.read(self.output, 65536)
        except OSError:  # Linux reports a closed pseudo-terminal as EIO
            piece = b""
        self.unread += piece.decode().replace("\r", "")
        return piece

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread)):
            assert self.read(), self.unread
        seen, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return seen

    def type(self, text):
        os.write(self.input, text.encode())

    def play(self, *orders):
        for order in orders:
            self.type(order + "\n")
            self.expect("done\n")

    def mark(self, *orders):
        self.play(*orders)
        self.type("\n")
        return self.expect(PROMPT)

    def start(self):
        return int(re.search(r"in process (\d+)", self.mark("wait"))[1])

    def rest(self, status=0):
        while self.read():
            pass
        assert self.process.wait(PATIENCE) == status, self.unread
        return self.unread

    def end(self, status=0):
        os.close(self.input)
        return self.rest(status)


@pytest.fixture
def hunt(stage):
    started = []

    def start(*words, **keywords):
        started.append(Hunt(stage, words or ["--", ROUNDS], **keywords))
        return started[-1]

    yield start
    for each in started:
        if each.process.poll() is None:
            os.killpg(each.process.pid, signal.SIGKILL)
            each.process.wait()


@pytest.fixture
def untracked(stage):
    """A running game, and a function that gives it orders."""
    with subprocess.Popen([COMMAND, "run", "--set", "control=on", "--", ROUNDS, "a b"], cwd="/",
                          env=stage.environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=open("errors", "w"), text=True) as game:
        def play(*orders):
            for order in orders:
                print(order, file=game.stdin, flush=True)
                assert game.stdout.readline() == "done\n"

        play("wait")
        yield game.pid, play


def files_in(directory=DIRECTORY):
    return sorted(path.name for path in Path(directory).iterdir())


def paste(stage, text, start, **keywords):
    """Runs the printed command that starts so, in a shell."""
    (line,) = re.findall(rf"^  ({start}.*)$", text, re.M)
    path = f"{COMMAND.parent}:{os.environ['PATH']}"
    return run("bash", "-c", line, env=stage.environment(PATH=path), **keywords)


def test_it_is_sure_after_three_cycles_and_its_command_stops_on_the_leak(stage, hunt):
    session = hunt()
    session.start()
    assert "Too early" in session.mark("keep 5000", "lose 100")
    second = session.mark("lose 100")
    assert "Too early" in second and re.search(rf" 1\. lost 200 B, growing.*{LOSES}", second)
    assert f"Found a leak: row 1 ({LOSES}, +300 B) grew" in session.mark("lose 100")
    last = session.end()
    assert files_in() == [f"mark-{n}.snap" for n in (1, 2, 3, 4)] + ["report.html"]
    assert "rounds.c" in (DIRECTORY / "report.html").read_text()
    assert groups(DIRECTORY)[0]["history"] == [0, 100, 200, 300]
    replay = paste(stage, last, "sumac run", input="wait\nkeep 5000\n" + "lose 100\n" * 3)
    assert LOSES in replay.stderr and "never" not in replay.stderr


@pytest.mark.parametrize("cycles, verdict", [
    (["wait"] * 2, "Too early"),
    (["wait"] * 3, r"Nothing grows: [^.]*\.\n"),
    (["keep 9", "keep 9", "wait"], "Not sure: row 1"),
    (["wait", "wait", "keep 9"], "Not sure: row 1"),
    (["keep 9", "wait", "wait", "wait"], "Nothing grows"),
    (["wait", "keep 9", "keep 9", "keep 9"], rf"Found a leak: row 1 \({KEEPS}, \+27 B\)"),
    (["lose 0"] * 3, "Found a leak"),
    (["map 4000000"] * 3, "Found a leak"),
    (["lose 70", "wait", "wait", "wait"], "Nothing grows.* But 70 B was lost"),
])
def test_only_the_last_three_cycles_decide(hunt, cycles, verdict):
    session = hunt()
    session.start()
    assert re.search(verdict, [session.mark(order) for order in cycles][-1])


def test_a_cycle_that_was_not_tracked_gives_no_all_clear(stage, hunt):
    session = hunt()
    pid = session.start()
    session.mark("wait")
    stage.sumac("track", "off", pid)
    assert "is now 'leaks'" in session.mark("lose 100")
    assert "Not sure: some blocks" in session.mark("wait")
    assert "Not sure: some blocks" in session.mark("wait")
    assert "Nothing grows" in session.mark("wait")


def test_an_enter_with_no_cycle_before_it_is_no_mark(hunt):
    session = hunt()
    session.start()
    assert "allocated nothing since the last mark" in session.mark()
    session.play("lose 100")
    session.type("\n\n")
    session.expect("ignored an Enter")
    session.end()
    assert files_in() == ["mark-1.snap", "mark-2.snap", "report.html"]


def test_it_starts_tracking_in_a_running_game_and_leaves_it_running(stage, hunt, untracked):
    pid, play = untracked
    session = hunt(pid)
    assert "Tracking was 'off', and is now 'leaks'" in session.opening
    for _ in range(4):
        play("lose 100")
        shown = session.mark()
    assert "Found a leak" in shown
    last = session.end()
    stack = re.search(rf"\n  sumac break ([0-9a-f]{{16}}) {pid}\n", last)[1]
    assert f"cd / && sumac run --track=leaks --break {stack} -- {ROUNDS} 'a b'\n" in last
    assert LOSES in paste(stage, last, "cd /", input="lose 100\n").stderr
    assert paste(stage, last, "sumac break").returncode == 0
    play("lose 100")
    assert LOSES in Path("errors").read_text()


def test_a_cache_that_was_full_before_the_tracking_is_not_called_a_leak(hunt, untracked):
    pid, play = untracked
    play(*["ring 1000"] * 8)
    session = hunt(pid)
    verdicts = []
    for _ in range(8):
        verdicts.append(session.mark())
        play("ring 1000", "ring 1000")
    assert "may only be replacing" in verdicts[3] and "Found a leak" not in "".join(verdicts)
    assert re.search("Nothing grows.*before tracking began is not seen", verdicts[-1])


@pytest.mark.parametrize("order, words", [
    ("exit 3", "exited with status 3"), ("crash", "killed by signal 11"), (None, "by signal 9")])
def test_the_games_end_is_no_cycle(hunt, order, words):
    directory = Path("it's 100%p, a=b")
    session = hunt("-o", directory, "--", ROUNDS)
    pid = session.start()
    for _ in range(3):
        session.mark("lose 100")
    if order:
        session.type(order + "\n")
    else:
        os.kill(pid, signal.SIGKILL)
    last = session.rest()
    assert words in last and "Found a leak" in last and "sumac break" not in last
    assert files_in(directory) == [f"crash-{pid}.snap"] * (order == "crash") + [
        f"mark-{n}.snap" for n in (1, 2, 3, 4)] + ["report.html"]


@pytest.mark.parametrize("key", ["\x03", "\x04", None])
def test_ctrl_c_ctrl_d_and_sigterm_leave_the_report(hunt, key):
    session = hunt("--", "sh", "-c", f"{ROUNDS}; exit", terminal=True)
    pid = session.start()
    session.mark("lose 100")
    if key:
        session.type(key)
    else:
        session.process.terminate()
    assert "Too early" in session.rest()
    assert "report.html" in files_in() and not Path(f"/proc/{pid}").exists()


def test_a_signal_marks_when_there_is_no_input_and_the_game_outlives_its_launcher(hunt):
    os.mkfifo("orders")
    session = hunt("--", "sh", "-c", f"{ROUNDS} <orders &", stdin=subprocess.DEVNULL)
    session.expect(f"kill -USR1 {session.process.pid}\n")
    with open("orders", "w") as orders:
        for _ in range(4):
            print("keep 100", file=orders, flush=True)
            session.expect("done\n")
            session.process.send_signal(signal.SIGUSR1)
            shown = session.expect(PROMPT)
    assert f"Found a leak: row 1 ({KEEPS}, +300 B)" in shown
    assert "exited with status 0" in session.rest()


def test_it_does_not_take_another_game_for_its_own(stage, hunt):
    stage.start().do("leak", 1, 1 << 24)
    assert Path(f"/proc/{hunt().start()}/exe").resolve() == ROUNDS.resolve()


def test_the_game_gets_every_line_that_is_not_empty(stage):
    lines = "".join(f"{n} {'x' * n}\n" for n in range(1000)) + "no end"
    result = stage.sumac("hunt", "--", "sh", "-c", "cat >got", input=lines, status=1)
    assert Path("got").read_text() == lines
    assert "nothing was marked" in result.stderr and not DIRECTORY.exists()


def test_the_printed_command_gives_the_game_the_same_arguments(stage, hunt):
    words = ["", "a b", "it's", "$(touch owned)", "*", "~", "#", "\x1b[2J\n'\\7", "ë", "x\n"]
    script = f'printf "%s\\0" "$@" >arguments; exec {ROUNDS}'
    session = hunt("--set", "skip=a;b", "--", "sh", "-c", script, "sh", *words)
    session.start()
    session.mark("lose 100")
    last = session.end()
    Path("arguments").unlink()
    assert LOSES in paste(stage, last, "sumac run", input="lose 100\n").stderr
    assert Path("arguments").read_text().split("\0")[:-1] == words
    assert "\x1b" not in last and f"--set {shlex.quote('skip=a;b')}" in last


def test_a_full_disk_loses_no_earlier_mark(hunt):
    def allow(size):
        resource.prlimit(session.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    session = hunt()
    session.start()
    allow(100)
    assert re.search("not marked: cannot write.*Make room", session.mark("lose 100"))
    allow(resource.RLIM_INFINITY)
    assert "After cycle 1" in session.mark()
    allow(100)
    last = session.end(status=1)
    assert "The snapshots are kept" in last and "--break" in last
    assert files_in() == ["mark-1.snap", "mark-2.snap"]


def test_it_never_writes_into_an_earlier_hunt(stage, hunt):
    for _ in range(2):
        session = hunt()
        session.start()
        session.end()
    assert files_in() == files_in("sumac-hunt-2") == ["mark-1.snap", "report.html"]
    refusal = stage.sumac("hunt", "-o", DIRECTORY, "--", "touch", "ran", status=1)
    assert "has files in it" in refusal.stderr and not Path("ran").exists()


def test_it_waits_for_a_game_that_outlasts_the_hunt(hunt):
    session = hunt("--", "sh", "-c", f"{ROUNDS}; exit")
    pid = session.start()
    os.kill(pid, signal.SIGSTOP)
    os.close(session.input)
    session.expect("Waiting for the game")
    os.kill(pid, signal.SIGCONT)
    eventually(lambda: session.process.poll() == 0)


@pytest.mark.parametrize("words, status, message", [
    (["--"], 2, "program to run is missing"),
    (["--", "123"], 127, "123"),
    (["--track=sample", "true"], 2, "leaks or full"),
    (["--gpu", "1"], 2, "a game that the hunt starts"),
    (["--gpu=no", "true"], 2, "takes no value"),
    (["--set", "nonsense=1", "true"], 2, "nonsense"),
    (["--suppressions", "missing", "true"], 1, "missing"),
    (["-o", "no/such", "true"], 1, "cannot make no/such"),
    (["999999999"], 1, "there is no process"),
    ([], 1, "no game can be reached"),
])
def test_a_bad_request_is_refused_and_leaves_nothing(stage, words, status, message):
    result = stage.sumac("hunt", *words, status=status, stdin=subprocess.DEVNULL)
    assert message in result.stderr and not result.stdout and not files_in(".")
