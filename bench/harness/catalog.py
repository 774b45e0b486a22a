"""Every workload, by group, and who runs it."""

from dataclasses import replace
from functools import partial

from . import programs
from .allocators import BASELINE, GLIBC, HUGE_SUFFIX, SUMAC, Allocator, heaptrack, system_allocator
from .launch import Failure
from .workload import Workload, synthetic


def as_shipped(chosen: list[Allocator]) -> list[Allocator]:
    return [allocator for allocator in chosen if not allocator.name.endswith(HUGE_SUFFIX)]


def sumacs(chosen: list[Allocator]) -> list[Allocator]:
    return [allocator for allocator in as_shipped(chosen) if not allocator.is_peer]


def countable(chosen: list[Allocator]) -> list[Allocator]:
    """Some peers reserve more address space than valgrind allows."""
    return [allocator for allocator in chosen if allocator.name == BASELINE] + sumacs(chosen)


def under_valgrind(chosen: list[Allocator]) -> list[Allocator]:
    """snmalloc reserves more address space than valgrind allows."""
    return [allocator for allocator in as_shipped(chosen) if "snmalloc" not in allocator.name]


def with_heaps(chosen: list[Allocator]) -> list[Allocator]:
    """Those that have one of the functions that workloads/heaps.c looks for."""
    names = (b"sumac_heap_create\0", b"mi_heap_new\0", b"rpmalloc_heap_acquire\0")
    return [allocator for allocator in as_shipped(chosen)
            if any(name in allocator.library.read_bytes() for name in names)]


def at_levels(levels: str, chosen: list[Allocator]) -> list[Allocator]:
    return [allocator.at_level(level) for allocator in sumacs(chosen) for level in levels.split()]


def untracked_and(levels: str, chosen: list[Allocator]) -> list[Allocator]:
    return sumacs(chosen) + at_levels(levels, chosen)


def every_level_and_glibc(chosen: list[Allocator]) -> list[Allocator]:
    return [*filter(None, [system_allocator(GLIBC)]),
            *untracked_and("off sample leaks full", chosen)]


def untracked(allocator: Allocator) -> Allocator:
    return replace(allocator.with_options(SUMAC, "track=off,control=off"), tracks=False)


def glibc(_: Allocator) -> Allocator:
    if found := system_allocator(GLIBC):
        return found
    raise Failure("glibc's library was not found")


def trackers(chosen: list[Allocator]) -> list[Allocator]:
    return [*filter(None, [system_allocator(GLIBC), heaptrack()]),
            *untracked_and("leaks full", chosen)]


SPEED = [
    *(Workload(name, "speed", synthetic(name))
      for name in ("entities", "temporaries", "trees", "strings", "maps", "jobs", "short-threads")),
    *(Workload(f"threads-{count}", "speed", synthetic("threads", count))
      for count in ("2", "8", "64")),
    *(Workload(name, "speed", synthetic(name))
      for name in ("false-sharing", "levels", "buffers", "meshes", "textures", "growth", "zeroed",
                   "aligned")),
    *(Workload(f"{name}-trace", "speed", programs.replay(name)) for name in ("openttd", "wesnoth")),
]

# These cliffs are plans for the sweep's program. generator.py says what the settings mean.
PLANNED_CLIFFS = {
    "side-by-side": "least=65536,live=16,columns=16,walks=100,steps=30,order=compact,"
                    "touched=bytes,phases=1,threads=1",
    "read-only-chunks": "least=262144,live=4000,steps=4000,call=calloc,touched=read,"
                        "phases=1,threads=1",
    "changing-sizes": "least=200,live=300000,steps=300000,percent=133,touched=bytes,"
                      "phases=10,threads=1",
    "cut-to-fit": "least=2048,doublings=4,room=200000,live=3000,steps=60000,call=shrink,"
                  "touched=bytes,phases=1,threads=1",
    "shared-table": "least=16,doublings=8,live=1,table=60000,steps=150000,sharing=table,"
                    "touched=pages,phases=1,threads=12",
}

cliff = partial(Workload, repeats=3, contenders=as_shipped)
CLIFFS = [
    *(cliff(name, "cliffs", synthetic("generated", plan)) for name, plan in PLANNED_CLIFFS.items()),
    *(cliff(name, "cliffs", synthetic(name))
      for name in ("huge-buffer", "path-grids", "medium-churn", "sleepy-bursts", "buffer-pool",
                   "size-ladder", "unused-calloc", "refill", "large-threads", "stranded-caches")),
]

FRAME_FIGURES = ("median_us", "p99_us", "p99.9_us", "worst_us", "peak_mb", "faults")
FRAMES = [
    Workload("frame-loop", "frames", synthetic("frames"), FRAME_FIGURES, repeats=3),
    Workload("streaming", "frames", synthetic("streaming"), (*FRAME_FIGURES, "returned_share"),
             repeats=3),
]

memory = partial(Workload, repeats=1, contenders=as_shipped)
MEMORY = [
    memory("level-trim", "memory", synthetic("level-trim"),
           ("loaded_mb", "freed_mb", "trimmed_mb", "pinned_mb")),
    memory("level-decay", "memory", synthetic("level-decay"),
           ("loaded_mb", "after_3s_mb", "after_12s_mb")),
    memory("level-cycles", "memory", synthetic("level-cycles"),
           ("first_3_mb", "later_mb", "last_mb")),
]

LEVEL_FIGURES = ("level_ms", "destroy_ms", "trim_ms", "trimmed_mb", "survivors_mb", "peak_mb")
heaps = partial(Workload, contenders=with_heaps)
HEAPS = [
    *(heaps(f"heap-levels-{count}", "heaps", synthetic("heap-levels", count), LEVEL_FIGURES)
      for count in ("1", "4")),
    heaps("heap-calls", "heaps", programs.heap_calls,
          ("by_default", "by_alloc", "by_set", "by_tag"), repeats=1),
    heaps("many-heaps", "heaps", synthetic("many-heaps"), ("kb_each",), repeats=1),
    heaps("heap-cycles", "heaps", synthetic("heap-cycles"),
          ("first_mb", "highest_mb", "cycles", "seconds"), repeats=1),
    *(Workload(f"tagged-threads-{count}", "heaps", synthetic("tagged-threads", count),
               ("untagged_ns", "tagged_ns"), repeats=3, contenders=sumacs) for count in ("1", "2")),
]

FOOTPRINT = [
    Workload("start-up", "footprint", programs.start_up, ("milliseconds", "peak_mb"),
             contenders=as_shipped),
    Workload("idle-threads", "footprint", synthetic("idle-threads"), ("seconds", "peak_mb"),
             contenders=as_shipped),
]

SCALING = [
    Workload(name, "scaling", programs.scaling(name, size),
             ("instructions", "at_ten_times", "growth"), repeats=1, contenders=countable)
    for name, size in (("live-blocks", 50_000), ("free-spans", 1000))
]

BURSTS = [
    Workload(f"burst-{count}x{size}", "bursts", programs.burst(count, size), ("instructions",),
             repeats=1, contenders=under_valgrind)
    for count, size in ((100, 32), (1600, 32), (200_000, 32), (1600, 512))
]

program = partial(Workload, repeats=3, contenders=as_shipped)
PROGRAMS = [
    # Doom sleeps for most of its run, because its window never has the focus.
    program("doom", "programs", programs.game("doom"), repeats=2),
    *(program(name, "programs", programs.game(name)) for name in ("openttd", "wesnoth", "love")),
    program("lua", "programs", programs.lua),
    program("redis", "programs", programs.redis),
]

VERSUS = [program(f"versus-{name}", "versus", programs.sumac_versus(name), ("cpu_ratio",))
          for name in ("openttd", "wesnoth", "love")]

TRACKING = [
    *(Workload(f"track-{name}", "tracking", programs.game(name), ("cpu_seconds", "peak_mb"),
               repeats=3, contenders=every_level_and_glibc) for name in ("openttd", "wesnoth")),
    *(Workload(f"paired-{name}-{other}", "tracking", programs.paired_game(name, other_than),
               ("cpu_ratio",), repeats=3, contenders=partial(untracked_and, levels))
      for name in ("openttd", "wesnoth")
      for other, other_than, levels in (("sumac", untracked, "off sample"),
                                        ("glibc", glibc, "leaks full"))),
    Workload("track-entities", "tracking", programs.all_instructions("entities"),
             ("million_instructions",), repeats=1,
             contenders=partial(untracked_and, "off sample leaks full")),
    *(Workload(f"track-deep-{count}", "tracking", synthetic("deep", count), ("seconds",),
               repeats=3, contenders=trackers) for count in ("1", "2")),
    Workload("track-memory", "tracking", programs.block_overhead, ("extra_bytes",),
             repeats=1, contenders=partial(untracked_and, "leaks full")),
    Workload("track-dump", "tracking", programs.dump, ("pause_ms", "file_seconds"),
             repeats=3, contenders=partial(at_levels, "leaks full")),
    Workload("track-depot", "tracking", synthetic("new-stacks"), ("worst_us", "peak_mb"),
             repeats=3, contenders=partial(untracked_and, "leaks")),
]

WORKLOADS = {workload.name: workload for workload in (
    *SPEED, *CLIFFS, *FRAMES, *MEMORY, *HEAPS, *FOOTPRINT, *SCALING, *BURSTS, *PROGRAMS,
    *VERSUS, *TRACKING)}
GROUPS = list(dict.fromkeys(workload.group for workload in WORKLOADS.values()))


def names_in(group: str) -> list[str]:
    return [name for name, workload in WORKLOADS.items() if workload.group == group]
