"""Turns a seed into a workload for the sweep. bench/workloads/generated.c runs it."""

import math
import random
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

KB, MB = 1 << 10, 1 << 20
LARGEST_BLOCK = 256 * MB
MOST_LIVE_BYTES = 400 * MB
MOST_LIVE_BLOCKS = 400_000
# The work is chosen to take about this long on an allocator that reuses its memory.
NANOSECONDS = 60e6
CACHE_MISS_NANOSECONDS = 60
PLAIN = "plain"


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
    walks: int = 0    # times that every block is read after each compaction
    columns: int = 0  # arrays that a walk reads side by side; with 0, it reads one block at a time
    room: int = 0     # a block that will shrink starts with 1 to 2 times this many bytes
    percent: int = 0  # each phase's sizes, as a percentage of those in the phase before
    rise: int = 0     # sizes rise steadily during a phase, to this multiple of the first
    table: int = 0    # slots in the table that the threads share

    @property
    def mean(self) -> float:
        """The mean size of a block at the start."""
        return mean_size(self.least, self.doublings)

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in asdict(self).items() if value)


def mean_size(least: int, doublings: int) -> float:
    return least * 1.5 * ((1 << doublings) - 1) / doublings if doublings else least


def log_uniform(dice: random.Random, low: float, high: float) -> float:
    return math.exp(dice.uniform(math.log(low), math.log(max(low, high))))


def pick(dice: random.Random, **weights: int) -> str:
    return dice.choices(list(weights), list(weights.values()))[0]


def step_nanoseconds(size: float, call: str, touched: str, small: int) -> float:
    """A rough cost, which only has to keep runs from being very short or very long."""
    per_page = {"ends": 0.2, "eighth": 3, "pages": 15, "bytes": 400, "read": 400}[touched]
    if call in ("calloc", "grow", "append", "shrink"):
        per_page += 150
    return 25 + (300 if size > 32 * KB else 0) + 20 * small + per_page * size / (4 * KB)


def pick_order(dice: random.Random) -> str:
    return pick(dice, random=4, young=2, queue=2, burst=2, reversed=1, shuffled=1)


def plain(dice: random.Random, seed: int) -> Plan:
    """Blocks are made, written and freed."""
    # Half are about blocks of up to 32 KB, which most calls are for.
    low, high = (16, 32 * KB) if dice.random() < 0.5 else (32 * KB, LARGEST_BLOCK)
    largest = log_uniform(dice, low, high)
    doublings = min(dice.choice([0, 1, 2, 4, 6, 10]), int(math.log2(largest / 16)))
    least = int(largest) >> doublings
    mean = mean_size(least, doublings)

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
        small=small, threads=threads, call=call, touched=touched, order=pick_order(dice),
        sharing=sharing if threads > 1 else "busy")


def outline(dice: random.Random, seed: int, low: int, high: int) -> Plan:
    """One phase of blocks whose largest is between `low` and `high`. It lacks live and steps."""
    largest = int(log_uniform(dice, low, high))
    doublings = min(dice.choice([0, 1, 2, 4]), int(math.log2(largest / 16)))
    return Plan(seed, largest >> doublings, doublings, live=0, steps=0, phases=1, shift=0,
                alignment=64, small=dice.choice([0, 0, 0, 4]), threads=dice.choice([1, 1, 1, 2]),
                order=pick_order(dice), call=pick(dice, malloc=4, calloc=1),
                touched=pick(dice, ends=1, pages=4, bytes=3), sharing="busy")


def step_cost(plan: Plan, size: float) -> float:
    return step_nanoseconds(size, plan.call, plan.touched, plan.small)


def with_work(dice: random.Random, plan: Plan, size: float, cost: float, fewest: int = 4) -> Plan:
    """Chooses live and steps, for blocks of about `size` bytes that take `cost` ns each."""
    steps = max(int(NANOSECONDS / cost / plan.threads), 8)
    most = min(min(MOST_LIVE_BYTES / 2 / size, MOST_LIVE_BLOCKS) / plan.threads, steps / 3)
    return replace(plan, steps=steps, live=max(1, int(log_uniform(dice, min(fewest, most), most))))


def side_by_side(dice: random.Random, seed: int) -> Plan:
    """Equal arrays are walked together. Half of the plans have a power of two as their size."""
    plan = outline(dice, seed, KB, MB)
    size = plan.least << plan.doublings
    size = 1 << round(math.log2(size)) if dice.random() < 0.5 else size // 4 * 4
    columns = dice.randint(4, 48)
    live = columns * int(log_uniform(dice, 1, min(64, 16 * MB / size / columns)))
    nanoseconds_per_walk = live * size / 4
    all_walks = max(1, int(NANOSECONDS / nanoseconds_per_walk / plan.threads))
    walks = min(dice.choice([2, 8, 64]), all_walks)
    return replace(plan, least=size, doublings=0, columns=columns, live=live, walks=walks,
                   steps=all_walks // walks * (live // 4 + 1), order="compact", touched="bytes",
                   call=pick(dice, malloc=3, calloc=1, aligned=1))


def in_order(dice: random.Random, seed: int) -> Plan:
    """Objects come and go, and are read in the order in which they were made."""
    plan = replace(outline(dice, seed, 32, 2 * KB), order="compact", touched="bytes",
                   walks=dice.choice([1, 2, 4, 8]))
    # A step replaces one block in four, so each walk reads four blocks for each step.
    cost = step_cost(plan, plan.mean) + 4 * plan.walks * (4 + 4 * plan.mean / 64)
    cost += CACHE_MISS_NANOSECONDS
    return with_work(dice, plan, plan.mean, cost, fewest=5000)


def read_only(dice: random.Random, seed: int) -> Plan:
    """Zeroed blocks are read throughout, and written only at their ends."""
    plan = replace(outline(dice, seed, 16 * KB, 16 * MB), call="calloc", touched="read")
    return with_work(dice, plan, plan.mean, step_cost(plan, plan.mean), fewest=16)


def shrinking(dice: random.Random, seed: int) -> Plan:
    """Blocks are made for the worst case, and cut to fit."""
    plan = replace(outline(dice, seed, 64, MB), call="shrink")
    room = int((plan.least << plan.doublings) * log_uniform(dice, 1, 32))
    cost = step_cost(plan, plan.mean) + step_nanoseconds(room, "malloc", "ends", 0)
    return with_work(dice, replace(plan, room=room), plan.mean, cost, fewest=16)


def changing_sizes(dice: random.Random, seed: int) -> Plan:
    """Each phase has as many bytes in blocks of another size, and 1% live to the end."""
    plan = outline(dice, seed, 48, 32 * KB)
    percent = dice.randint(115, 190)
    phases = min(dice.randint(6, 16), 1 + int(math.log(64, percent / 100)))
    doublings = min(plan.doublings, 1)
    smallest = plan.least << (plan.doublings - doublings)
    sizes = [int(smallest * (percent / 100) ** phase) for phase in range(phases)]
    if dice.random() < 0.5:
        sizes, percent = sizes[::-1], 100 * 100 // percent
    means = [mean_size(size, doublings) for size in sizes]
    turnover = dice.choice([1, 1, 2])
    cost_per_byte = turnover * sum((step_cost(plan, mean) + CACHE_MISS_NANOSECONDS) / mean
                                   for mean in means)
    phase_bytes = min(NANOSECONDS / cost_per_byte, 64 * MB, MOST_LIVE_BLOCKS * min(means))
    live = max(1, int(phase_bytes / means[0] / plan.threads))
    return replace(plan, least=sizes[0], doublings=doublings, percent=percent, phases=phases,
                   live=live, steps=turnover * live, order=pick(dice, random=1, queue=1))


def rising_sizes(dice: random.Random, seed: int) -> Plan:
    """New blocks keep getting larger, so a freed block is too small for the next request."""
    plan = outline(dice, seed, KB, 64 * MB)
    doublings = min(plan.doublings, dice.choice([0, 1]))
    last = plan.least << (plan.doublings - doublings)
    rise = dice.choice([2, 4, 16])
    plan = replace(plan, least=last // rise, doublings=doublings, rise=rise)
    return with_work(dice, plan, plan.mean * rise, step_cost(plan, plan.mean * (1 + rise) / 2),
                     fewest=1)


def shared_table(dice: random.Random, seed: int) -> Plan:
    """Each thread puts its blocks in random slots of one table, and frees what was there."""
    plan = replace(outline(dice, seed, 32, 256 * KB), sharing="table", order="queue",
                   threads=dice.choice([2, 3, 4, 6, 8, 12]))
    cost = step_cost(plan, plan.mean) + CACHE_MISS_NANOSECONDS
    plan = with_work(dice, plan, plan.mean, cost, fewest=16)
    return replace(plan, live=1, table=plan.live * plan.threads)


KINDS: dict[str, Callable[[random.Random, int], Plan]] = {
    PLAIN: plain, "side-by-side": side_by_side, "in-order": in_order, "read-only": read_only,
    "shrinking": shrinking, "changing-sizes": changing_sizes, "rising-sizes": rising_sizes,
    "shared-table": shared_table,
}


def kind_of(seed: int) -> str:
    """Even seeds are plain. The odd ones take the other kinds in turn, so any range is balanced."""
    others = [kind for kind in KINDS if kind != PLAIN]
    return others[seed // 2 % len(others)] if seed % 2 else PLAIN


def plan_for(seed: int) -> Plan:
    return KINDS[kind_of(seed)](random.Random(seed), seed)
