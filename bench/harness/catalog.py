"""Every workload, by group."""

from .workload import Workload, synthetic

SPEED = [
    *(Workload(name, "speed", synthetic(name))
      for name in ("entities", "temporaries", "trees", "strings", "maps", "jobs", "short-threads")),
    *(Workload(f"threads-{count}", "speed", synthetic("threads", count))
      for count in ("2", "8", "64")),
    *(Workload(name, "speed", synthetic(name))
      for name in ("false-sharing", "levels", "textures", "growth", "zeroed", "aligned")),
]

MEMORY = [
    Workload("level-trim", "memory", synthetic("level-trim"),
             ("loaded_mb", "freed_mb", "trimmed_mb", "pinned_mb"), once=True),
    Workload("level-decay", "memory", synthetic("level-decay"),
             ("loaded_mb", "after_3s_mb", "after_12s_mb"), once=True),
    Workload("level-cycles", "memory", synthetic("level-cycles"),
             ("first_3_mb", "later_mb", "last_mb"), once=True),
]

FOOTPRINT = [
    Workload("idle-threads", "footprint", synthetic("idle-threads"), ("seconds", "peak_mb")),
]

WORKLOADS = {workload.name: workload for workload in SPEED + MEMORY + FOOTPRINT}
GROUPS = list(dict.fromkeys(workload.group for workload in WORKLOADS.values()))


def names_in(group: str) -> list[str]:
    return [name for name, workload in WORKLOADS.items() if workload.group == group]
