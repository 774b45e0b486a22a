"""Running the puppet, and the sumac command against it. tests/command uses this too."""

import os
import resource
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import BUILD, COMMAND, SOURCE, environment, line_of, run

PUPPET = BUILD / "tests/puppet/puppet"
TIDY_GAME = BUILD / "tests/puppet/tidy_game"
TIDY_SOURCE = SOURCE / "tests/puppet/tidy_game.cpp"
LEAK_LINE = line_of(SOURCE / "tests/puppet/puppet.c", "/* the leak */")
PATIENCE = 60
NOBODY = 65534
FIRST_PID_NAMESPACE = 0xEFFFFFFC

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can play another user")


class Puppet:
    def __init__(self, argv, env, **keywords):
        self.log = tempfile.TemporaryFile()
        self.errors_seen = 0
        self.process = subprocess.Popen(argv, env=env, bufsize=0, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=self.log, **keywords)
        self.pid = self.answer()

    def answer(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the game hangs"
        line = self.process.stdout.readline()
        assert line, f"the game ended: {self.errors()}"
        return int(line)

    def send(self, name, number=0, text=""):
        text = str(text).replace("\n", "\1")
        self.process.stdin.write(f"{name} {number} {text}\n".encode())

    def do(self, name, number=0, text=""):
        self.send(name, number, text)
        return self.answer()

    def errors(self):
        """What it has written on standard error since the last call."""
        data = os.pread(self.log.fileno(), 1 << 20, self.errors_seen)
        self.errors_seen += len(data)
        return data.decode(errors="replace")

    def end(self):
        self.last_words = self.process.communicate(timeout=PATIENCE)[0].decode()
        return self.process.returncode


class Stage:
    """A working directory and a control directory of one test's own."""

    def __init__(self):
        self.control = Path(tempfile.mkdtemp(prefix="sumac-test-"))  # short enough for a socket
        self.puppets = []

    def environment(self, options="", preload=False, **more):
        return environment(options, preload, **{"SUMAC_CONTROL_DIR": str(self.control), **more})

    def start(self, options="track=1", argv=(PUPPET,), env=None, **keywords):
        self.puppets.append(Puppet(argv, self.environment(options, **env or {}), **keywords))
        return self.puppets[-1]

    def leaky(self, options="track=1", **keywords):
        """A game with three unflagged blocks of 100 bytes."""
        game = self.start(options, **keywords)
        game.do("leak", 2, 50)
        game.do("flag")
        game.do("leak", 3, 100)
        return game

    def sumac(self, *arguments, status=0, env=None, command=COMMAND, **keywords):
        result = run(command, *arguments, env=self.environment(**env or {}), **keywords)
        assert result.returncode == status, result.stderr
        return result

    def socket_of(self, pid):
        """For a process in this pid namespace."""
        inode = os.stat("/proc/self/ns/pid").st_ino
        return self.control / (str(pid) if inode == FIRST_PID_NAMESPACE else f"{pid}-{inode}")

    def listed(self):
        return [int(line.split()[0]) for line in self.sumac("ps").stdout.splitlines()[1:]]

    def clear(self):
        for puppet in self.puppets:
            puppet.process.kill()
            puppet.process.wait()
        # Programs that a game has started outlive it, and may be making sockets here just now.
        shutil.rmtree(self.control, ignore_errors=True)


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Some games abort on purpose. A test that wants a core file raises the limit again.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    made = Stage()
    yield made
    made.clear()


def parse_rows(text):
    rows = [line.split("\t") for line in text.split("\n")[:-1]]
    return [(row[0], *map(int, row[1:4]), *row[4:]) for row in rows]


def rows_of(path):
    return parse_rows(Path(path).read_text())


def sizes_in(path):
    return [row[2] for row in rows_of(path)]


def eventually(condition):
    """Wait for the condition to give something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
