"""The figures of every run, the statistics over them, and their JSON form."""

import json
import os
import platform
import re
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .allocators import HUGE_SUFFIX
from .launch import Figures


class NotMeasured(Exception):
    """The results do not hold a figure that was asked for."""


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    huge = re.search(r"\[(.*)\]", setting.read_text()) if setting.exists() else None
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
            f"transparent huge pages: {huge[1] if huge else 'none'}")


@dataclass
class Results:
    machine: str = field(default_factory=describe_machine)
    peers: list[str] = field(default_factory=list)
    # By workload, then by allocator: the figures of each run.
    runs: dict[str, dict[str, list[Figures]]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def add(self, workload: str, allocator: str, figures: Figures) -> None:
        self.runs.setdefault(workload, {}).setdefault(allocator, []).append(figures)

    def allocators(self, workloads: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(name for w in workloads for name in self.runs.get(w, {})))

    def values(self, workload: str, allocator: str, figure: str) -> list[float]:
        runs = self.runs.get(workload, {}).get(allocator, [])
        values = [figures[figure] for figures in runs if figure in figures]
        if not values:
            raise NotMeasured
        return values

    def median(self, workload: str, allocator: str, figure: str) -> float:
        return statistics.median(self.values(workload, allocator, figure))

    def spread(self, workload: str, allocator: str, figure: str) -> float | None:
        """Half the interquartile range, as a share of the median."""
        values = self.values(workload, allocator, figure)
        if len(values) < 2:
            return None
        low, middle, high = statistics.quantiles(values, method="inclusive")
        return (high - low) / 2 / abs(middle) if middle else None

    def ratio(self, workload: str, allocator: str, other: str, figure: str) -> float:
        return self.median(workload, allocator, figure) / self.median(workload, other, figure)

    def mean_ratio(self, workloads: list[str], allocator: str, other: str, figure: str) -> float:
        if not workloads:
            raise NotMeasured
        return statistics.geometric_mean(self.ratio(w, allocator, other, figure) for w in workloads)

    def shipped_peers(self) -> list[str]:
        """The peers with their default settings."""
        return [peer for peer in self.peers if not peer.endswith(HUGE_SUFFIX)]

    def best_peer(self, workload: str, figure: str, among: list[str]) -> str:
        peers = [name for name in self.allocators([workload])
                 if name in self.peers and name in among]
        if not peers:
            raise NotMeasured
        return min(peers, key=lambda peer: self.median(workload, peer, figure))

    def to_json(self, **more: object) -> str:
        return json.dumps(asdict(self) | more, indent=1) + "\n"

    def merge_json(self, text: str) -> None:
        saved = json.loads(text)
        self.machine = saved["machine"]
        self.peers += [peer for peer in saved["peers"] if peer not in self.peers]
        self.failures += saved["failures"]
        for workload, by_allocator in saved["runs"].items():
            for allocator, runs in by_allocator.items():
                for figures in runs:
                    self.add(workload, allocator, figures)
