"""Turns a seed into a workload for the sweep. bench/workloads/generated.c runs it."""

import math
import random
from dataclasses import asdict, dataclass

KB, MB = 1 << 10, 1 << 20
LARGEST_BLOCK = 256 * MB
MOST_LIVE_BYTES = 400 * MB
MOST_LIVE_BLOCKS = 400_000
# The work is chosen to take about this long on an allocator that reuses its memory.
NANOSECONDS = 60e6


@dataclass
class Plan:
    seed: int
    least: int      # sizes run from here,
    doublings: int  # over this many doublings; with 0, all are the same
    live: int       # blocks at a time, for each thread
    steps: int      # allocations and reallocations in a phase, for each thread
    phases: int
    shift: int      # every second phase has blocks that are smaller by this many doublings
    alignment: int
    small: int      # short-lived small blocks for each step
    threads: int
    order: str
    call: str
    touched: str
    sharing: str

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in asdict(self).items())


def log_uniform(dice: random.Random, low: float, high: float) -> float:
    return math.exp(dice.uniform(math.log(low), math.log(max(low, high))))


def pick(dice: random.Random, **weights: int) -> str:
    return dice.choices(list(weights), list(weights.values()))[0]


def step_nanoseconds(size: float, call: str, touched: str, small: int) -> float:
    """A rough cost, which only has to keep runs from being very short or very long."""
    per_page = {"ends": 0.2, "eighth": 3, "pages": 15, "bytes": 400}[touched]
    if call in ("calloc", "grow", "append"):
        per_page += 150
    return 25 + (300 if size > 32 * KB else 0) + 20 * small + per_page * size / (4 * KB)


def plan_for(seed: int) -> Plan:
    dice = random.Random(seed)
    # Half are about blocks of up to 32 KB, which most calls are for.
    low, high = (16, 32 * KB) if dice.random() < 0.5 else (32 * KB, LARGEST_BLOCK)
    largest = log_uniform(dice, low, high)
    doublings = min(dice.choice([0, 1, 2, 4, 6, 10]), int(math.log2(largest / 16)))
    least = int(largest) >> doublings
    mean = least * 1.5 * (2 ** doublings - 1) / doublings if doublings else least

    sharing = pick(dice, alone=5, busy=2, turns=1, hand_over=2).replace("_", "-")
    threads = {"alone": 1, "turns": dice.choice([4, 16, 64])}.get(sharing, dice.choice([2, 2, 8]))
    threads = max(1, min(threads, int(MOST_LIVE_BYTES / largest / 2)))
    phases = dice.choice([1, 1, 2, 4])
    shift = min(dice.randint(0, 4), int(math.log2(least / 16))) if phases > 1 else 0
    most_live = min(MOST_LIVE_BYTES / mean, MOST_LIVE_BLOCKS >> shift) / threads
    live = int(log_uniform(dice, min(4, max(1, most_live)), most_live))

    call = pick(dice, malloc=11, calloc=3, aligned=2, grow=2, append=2)
    touched = pick(dice, ends=2, eighth=1, pages=4, bytes=3)
    small = dice.choice([0, 0, 0, 4])
    cost = step_nanoseconds(mean, call, touched, small) * (1 + 2 ** shift) / 2
    steps = max(int(NANOSECONDS / cost / phases / threads), 2 * live, 8)
    return Plan(
        seed, least, doublings, live, steps, phases, shift,
        alignment=min(dice.choice([32, 64, 256, 4 * KB, 64 * KB, 2 * MB]),
                      max(64, 1 << int(math.log2(4 * least)))),
        small=small, threads=threads, call=call, touched=touched,
        order=pick(dice, random=4, young=2, queue=2, burst=2, reversed=1, shuffled=1),
        sharing=sharing if threads > 1 else "busy")
