"""What a workload is to the harness."""

from collections.abc import Callable
from dataclasses import dataclass

from .allocators import Allocator
from .launch import Launcher, Sample

Measure = Callable[[Launcher, Allocator], Sample]


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    measure: Measure
    # The figures to tabulate, outside the groups that are shown as ratios.
    shown: tuple[str, ...] = ()
    # Slow workloads have fewer. Those whose figures hardly vary have one, whatever is asked for.
    repeats: int = 5
    # Makes the workload's own line-up out of the allocators that were chosen.
    contenders: Callable[[list[Allocator]], list[Allocator]] = list


def synthetic(*arguments: str) -> Measure:
    """One of the workloads in bench/workloads."""
    return lambda launcher, allocator: launcher.measure(
        allocator, [launcher.program("workload"), *arguments])
