"""Runs the contenders in turn, so that a slow spell of the machine falls on them all."""

import random
import sys
import time

from .allocators import Allocator
from .launch import Failure, Launcher, Sample
from .results import Results
from .workload import Workload

Turn = tuple[Workload, Allocator]


def plan(workloads: list[Workload], allocators: list[Allocator], repeats: int | None) -> list[Turn]:
    """Later rounds are shuffled, so that no allocator always inherits another's free memory."""
    turns = []
    for workload in workloads:
        contenders = workload.contenders(allocators)
        for _ in range(repeats if repeats and workload.repeats > 1 else workload.repeats):
            turns += [(workload, allocator) for allocator in contenders]
            contenders = random.sample(contenders, len(contenders))
    return turns


def show_progress(turns: list[Turn], done: int, started: float) -> None:
    workload, allocator = turns[done]
    line = f"[{done + 1}/{len(turns)}, {time.monotonic() - started:.0f} s] {workload.name}"
    if sys.stderr.isatty():
        print(f"\r\033[K{line} on {allocator.name}", end="", file=sys.stderr, flush=True)
    elif done == 0 or turns[done - 1][0] is not workload:
        print(line, file=sys.stderr, flush=True)


def check_agreement(sample: Sample, first: tuple[str, str]) -> None:
    if sample.checksum != first[1]:
        raise Failure(f"its result, {sample.checksum}, differs from {first[1]} on {first[0]}")


def run_turns(turns: list[Turn], launcher: Launcher, results: Results) -> None:
    checksums: dict[str, tuple[str, str]] = {}
    failed = set()
    started = time.monotonic()
    for done, (workload, allocator) in enumerate(turns):
        if (workload.name, allocator.name) in failed:
            continue
        show_progress(turns, done, started)
        try:
            sample = workload.measure(launcher, allocator)
            check_agreement(
                sample, checksums.setdefault(workload.name, (allocator.name, sample.checksum)))
            results.add(workload.name, allocator.name, sample.figures)
        except Failure as failure:
            failed.add((workload.name, allocator.name))
            results.failures.append(f"{workload.name} on {allocator.name}: {failure}")
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr)
