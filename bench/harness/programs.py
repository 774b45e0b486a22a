"""Measurements that take more than running a synthetic workload once."""

import os
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from .allocators import Allocator, sumac
from .launch import SOURCE, Failure, Launcher, Sample, finish, parse_sample, play, run, started
from .workload import Measure

LAUNCHES = 20
DUMPED_BLOCKS = 1_000_000


def tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise Failure(f"{name} is missing; 'tools/install-packages bench' installs it")


def game(name: str) -> Measure:
    def measure(launcher: Launcher, allocator: Allocator) -> Sample:
        digest = play(name, launcher.prefix(allocator))
        return Sample(launcher.cost(allocator), digest)
    return measure


def play_pair(launcher: Launcher, name: str, first: Allocator, second: Allocator) -> Sample:
    """The CPU time of a game on `first`, divided by that on `second`.

    The two games take turns on one core, so a change in the machine's speed reaches both.
    """
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]

    def play_on(contender: Allocator) -> Sample:
        with tempfile.TemporaryDirectory(dir=launcher.scratch) as scratch:
            own = replace(launcher, scratch=Path(scratch))
            digest = play(name, [*pinned, *own.prefix(contender)])
            return Sample(own.cost(contender), digest)

    with ThreadPoolExecutor(2) as pool:
        ours, theirs = pool.map(play_on, [first, second])
    if ours.checksum != theirs.checksum:
        raise Failure(f"the game gave '{ours.checksum}' on {first.name}, "
                      f"but '{theirs.checksum}' on {second.name}")
    return Sample({"cpu_ratio": ours.figures["cpu_seconds"] / theirs.figures["cpu_seconds"]})


def paired_game(name: str, other_than: Callable[[Allocator], Allocator]) -> Measure:
    return lambda launcher, allocator: play_pair(launcher, name, allocator, other_than(allocator))


def sumac_versus(name: str) -> Measure:
    """Sumac's CPU time / the contender's. Against Sumac itself, the ratio shows the noise."""
    return lambda launcher, allocator: play_pair(launcher, name, sumac(launcher.build), allocator)


def recorded_trace(launcher: Launcher, name: str) -> Path:
    """Recorded at first use, and kept in the build directory."""
    trace = launcher.program(f"{name}.trace")
    if not trace.exists():
        partial = trace.with_suffix(".partial")
        play(name, ["env", f"LD_PRELOAD={launcher.program('librecord.so')}",
                    f"BENCH_TRACE={partial}"])
        partial.rename(trace)
    return trace


def replay(name: str) -> Measure:
    return lambda launcher, allocator: launcher.measure(
        allocator, [launcher.program("workload"), "replay", recorded_trace(launcher, name)])


def lua(launcher: Launcher, allocator: Allocator) -> Sample:
    return launcher.measure(allocator, [tool("lua5.4"), SOURCE / "bench/programs/world.lua"])


def redis(launcher: Launcher, allocator: Allocator) -> Sample:
    """The figures are the server's. Debian's redis-check-rdb is the server under another name."""
    server, socket = launcher.scratch / "redis-server", launcher.scratch / "redis.socket"
    if not server.exists():
        server.symlink_to(tool("redis-check-rdb"))
    socket.unlink(missing_ok=True)
    with started([*launcher.prefix(allocator), server, "--port", "0", "--unixsocket", socket,
                  "--save", "", "--loglevel", "warning"], launcher.scratch) as process:
        while not socket.exists():
            if process.poll() is not None:
                raise Failure(f"the server did not start: {finish(process)}")
            time.sleep(0.01)
        run([tool("redis-benchmark"), "-s", socket, "-q", "-n", "100000", "-r", "100000",
             "-P", "32", "-d", "100", "-t", "set,get,lpush,lpop,sadd,hset,zadd"])
        run([tool("redis-cli"), "-s", socket, "shutdown"])
        finish(process)
    return Sample(launcher.cost(allocator))


def start_up(launcher: Launcher, allocator: Allocator) -> Sample:
    runs = [launcher.measure(allocator, [launcher.program("tiny")]).figures
            for _ in range(LAUNCHES)]
    return Sample({"milliseconds": 1000 * statistics.median(run["seconds"] for run in runs),
                   "peak_mb": statistics.median(run["peak_mb"] for run in runs)})


def callgrind(launcher: Launcher, allocator: Allocator, function: str,
              *arguments: str) -> tuple[Sample, str]:
    """Runs a synthetic workload, and returns the profile of one of its functions too."""
    profile = launcher.scratch / "callgrind.out"
    sample = launcher.measure(allocator, [
        tool("valgrind"), "--tool=callgrind", f"--toggle-collect={function}", "--quiet",
        "--compress-strings=no", f"--callgrind-out-file={profile}",
        launcher.program("workload"), *arguments])
    return sample, profile.read_text()


def total_of(profile: str) -> int:
    total = re.search(r"^totals: ([1-9]\d*)", profile, flags=re.M)
    if not total:
        raise Failure("callgrind saw no calls")
    return int(total[1])


def burst(count: int, size: int) -> Measure:
    """Instructions for a malloc and its free, the loop's own included."""
    def measure(launcher: Launcher, allocator: Allocator) -> Sample:
        sample, profile = callgrind(launcher, allocator, "counted_bursts",
                                    "burst", f"{count}x{size}")
        return Sample({"instructions": total_of(profile) / sample.figures["blocks"]})
    return measure


def all_instructions(name: str) -> Measure:
    def measure(launcher: Launcher, allocator: Allocator) -> Sample:
        _, profile = callgrind(launcher, allocator, "main", name)
        return Sample({"million_instructions": total_of(profile) / 1e6})
    return measure


def instructions_per_call(launcher: Launcher, allocator: Allocator, function: str,
                          *arguments: str) -> float:
    """In the calls that a workload's function makes, without that function's own."""
    sample, profile = callgrind(launcher, allocator, function, *arguments)
    # In a function's section, the line after each `calls=` ends with the cost of those calls.
    costs = [int(cost) for section in re.split(r"^fn=", profile, flags=re.M)
             if section.startswith(function + "\n")
             for cost in re.findall(r"^calls=.*\n\S+ (\d+)$", section, flags=re.M)]
    if not costs:
        raise Failure("callgrind saw no calls")
    return sum(costs) / sample.figures["calls"]


def scaling(name: str, size: int) -> Measure:
    def measure(launcher: Launcher, allocator: Allocator) -> Sample:
        few, many = (instructions_per_call(launcher, allocator, "counted_calls", name, str(count))
                     for count in (size, 10 * size))
        return Sample({"instructions": few, "at_ten_times": many, "growth": many / few})
    return measure


def heap_calls(launcher: Launcher, allocator: Allocator) -> Sample:
    """Instructions for a malloc and a free, by each way to make a block that the allocator has."""
    ways = ["default", "alloc"] + ([] if allocator.is_peer else ["set", "tag"])
    return Sample({f"by_{way}": 2 * instructions_per_call(launcher, allocator, "counted_heap_calls",
                                                          "heap-calls", way) for way in ways})


def block_overhead(launcher: Launcher, allocator: Allocator) -> Sample:
    """Of sizes that are even and odd multiples of 8, one kind fills its size class exactly.

    Huge pages would round the RSS up, and the quarantine would hand back older blocks.
    """
    exact = allocator.with_options(allocator.name, "huge_pages=off,quarantine=0")
    return Sample({"extra_bytes": min(
        launcher.measure(exact, [launcher.program("workload"), "block-overhead", payload])
        .figures["extra_bytes"] for payload in ("8", "16"))})


def dump(launcher: Launcher, allocator: Allocator) -> Sample:
    """Times `sumac dump` from outside, while the game notes how long it was held up."""
    file = launcher.scratch / "dump.txt"
    control = {"SUMAC_CONTROL_DIR": str(launcher.scratch)}
    prefix = launcher.prefix(replace(allocator, variables=allocator.variables | control))
    with started([*prefix, launcher.program("workload"), "hold"]) as process:
        assert process.stdout
        pid = process.stdout.readline().strip()
        if not pid:
            raise Failure(f"the game did not start: {finish(process)}")
        start = time.monotonic()
        run(["env", f"SUMAC_CONTROL_DIR={launcher.scratch}", launcher.build / "tools/sumac/sumac",
             "dump", pid, file])
        seconds = time.monotonic() - start
        pause = parse_sample(finish(process)).figures["pause_ms"]
    launcher.cost(allocator)
    rows = file.read_bytes().count(b"\n")
    file.unlink()
    if rows < DUMPED_BLOCKS:
        raise Failure(f"the dump has only {rows} rows")
    return Sample({"pause_ms": pause, "file_seconds": seconds})
