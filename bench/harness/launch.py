"""Runs a program on an allocator, checks that the preload took effect, and collects its figures."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .allocators import Allocator

SOURCE = Path(__file__).resolve().parents[2]
TIMEOUT = 600
TUNING_PREFIXES = ("LD_PRELOAD", "SUMAC_", "MALLOC_", "MIMALLOC_", "TCMALLOC_", "GLIBC_TUNABLES")

Figures = dict[str, float]
Command = Sequence[str | Path]


class Failure(Exception):
    """A run that gave no figures that can be trusted."""


@dataclass
class Sample:
    figures: Figures
    checksum: str = ""  # the same on every allocator


def parse_sample(text: str) -> Sample:
    """Read lines of NAME VALUE, and pass over any others."""
    sample = Sample({})
    for name, _, value in (line.partition(" ") for line in text.splitlines()):
        if name == "checksum":
            sample.checksum = value
        else:
            with suppress(ValueError):
                sample.figures[name] = float(value)
    return sample


@contextmanager
def started(command: Command, directory: Path | None = None) -> Iterator["subprocess.Popen[str]"]:
    """A process that ends with the block, as do its children. The shell's tuning is left out."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(TUNING_PREFIXES)}
    try:
        process = subprocess.Popen(
            command, cwd=directory, env=env, text=True, errors="replace", start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def finish(process: "subprocess.Popen[str]") -> str:
    """Wait for a process to succeed, and return its output."""
    try:
        output, errors = process.communicate(timeout=TIMEOUT)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"still running after {TIMEOUT} s") from error
    if process.returncode:
        raise Failure(f"exit status {process.returncode}\n{(errors or output)[-2000:]}".strip())
    return output


def run(command: Command, directory: Path | None = None) -> str:
    with started(command, directory) as process:
        return finish(process)


@dataclass(frozen=True)
class Launcher:
    build: Path
    scratch: Path

    def program(self, name: str) -> Path:
        return self.build / "bench" / name

    def settings(self, allocator: Allocator) -> list[str]:
        """NAME=VALUE words that put a program on the allocator."""
        preloads = [] if allocator.wrapper else [allocator.library]
        variables: Mapping[str, object] = {
            "LD_PRELOAD": ":".join(map(str, [*preloads, self.program("libwitness.so")])),
            "BENCH_WITNESS": self.scratch / "witness",
            "SUMAC_OPTIONS": allocator.options,
            **allocator.variables,
        }
        return [f"{name}={value}" for name, value in variables.items()]

    def prefix(self, allocator: Allocator) -> Command:
        """Words to put before a program. Once it has ended, cost() has its figures."""
        for name in ("cost", "witness"):
            (self.scratch / name).write_text("")
        return [self.program("measure"), self.scratch / "cost", *self.settings(allocator),
                *allocator.wrapper]

    def cost(self, allocator: Allocator) -> Figures:
        """What the last program cost. It must have had its malloc from the allocator."""
        seen = [line.split(" ", 1) for line in (self.scratch / "witness").read_text().splitlines()]
        modes = [mode for mode, owner in seen if allocator.library.samefile(owner)]
        if not modes:
            raise Failure(f"the preload did not take effect: malloc came from "
                          f"{seen[0][1] if seen else 'an unknown place'}, not {allocator.library}")
        if allocator.tracks and "tracked" not in modes:
            raise Failure("tracking did not start")
        return parse_sample((self.scratch / "cost").read_text()).figures

    def measure(self, allocator: Allocator, command: Command) -> Sample:
        """A program's own figures, such as its time, replace those taken from outside."""
        sample = parse_sample(run([*self.prefix(allocator), *command], self.scratch))
        return Sample(self.cost(allocator) | sample.figures, sample.checksum)


def play(game: str, prefix: Command) -> str:
    """Play a game behind the prefix, and return its digest."""
    return run(["env", f"GAME_TIMEOUT={TIMEOUT}", SOURCE / "tools" / "run-game", game,
                *prefix]).strip()
