"""Turns results into tables, and tables into text or Markdown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .allocators import BASELINE, HUGE_SUFFIX, SUMAC
from .catalog import GROUPS, WORKLOADS, names_in
from .results import NotMeasured, Results

TIMED_GROUPS = {"speed": ("seconds", "Time"), "cliffs": ("seconds", "Time"),
                "programs": ("cpu_seconds", "CPU time")}


@dataclass
class Table:
    title: str
    rows: list[list[str]]  # the first is the heading
    text_columns: int = 1  # the rest are figures, set flush right

    def padded(self) -> list[list[str]]:
        widths = [max(3, *map(len, column)) for column in zip(*self.rows)]
        return [[cell.ljust(width) if i < self.text_columns else cell.rjust(width)
                 for i, (cell, width) in enumerate(zip(row, widths))] for row in self.rows]

    def as_text(self) -> str:
        return "\n".join([self.title, *("  ".join(row).rstrip() for row in self.padded())]) + "\n"

    def as_markdown(self) -> str:
        heading, *body = [[cell.replace("|", "\\|") for cell in row] for row in self.rows]
        rule = ["---" if i < self.text_columns else "--:" for i in range(len(heading))]
        lines = (f"| {' | '.join(row)} |" for row in [heading, rule, *body])
        return "\n".join([f"### {self.title}", "", *lines]) + "\n"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cell(make: Callable[[], str]) -> str:
    try:
        return make()
    except NotMeasured:
        return "-"


@dataclass
class View:
    """Some workloads on the allocators with default settings, or on those with huge pages."""

    results: Results
    group: str
    suffix: str = ""

    def __post_init__(self) -> None:
        self.workloads = [name for name in names_in(self.group) if name in self.results.runs]
        self.allocators = [name for name in self.results.allocators(self.workloads)
                           if name.endswith(HUGE_SUFFIX) == bool(self.suffix)]
        self.sumac = SUMAC + self.suffix
        self.baseline = BASELINE + self.suffix
        if self.allocators and self.baseline not in self.allocators:
            self.baseline = self.allocators[0]

    def spread(self, workload: str, allocator: str, figure: str) -> str:
        spread = self.results.spread(workload, allocator, figure)
        return "" if spread is None else f" ±{spread:.0%}"

    def absolute(self, workload: str, allocator: str, figure: str) -> str:
        return number(self.results.median(workload, allocator, figure))

    def with_spread(self, workload: str, allocator: str, figure: str) -> str:
        return self.absolute(workload, allocator, figure) + self.spread(workload, allocator, figure)

    def relative(self, workload: str, allocator: str, figure: str) -> str:
        ratio = self.results.ratio(workload, allocator, self.baseline, figure)
        return f"{ratio:.2f}{self.spread(workload, allocator, figure)}"

    def against_best(self, workload: str, figure: str) -> str:
        best = self.results.best_peer(workload, figure, self.allocators)
        return f"{self.results.ratio(workload, self.sumac, best, figure):.2f}"

    def mean(self, allocator: str, figure: str) -> str:
        return f"{self.results.mean_ratio(self.workloads, allocator, self.baseline, figure):.2f}"

    def cells(self, show: Callable[[str, str, str], str], workload: str, figure: str) -> list[str]:
        return [cell(partial(show, workload, name, figure)) for name in self.allocators]

    def means(self, figure: str) -> list[str]:
        return [cell(partial(self.mean, name, figure)) for name in self.allocators]

    def time_table(self, figure: str, title: str) -> Table:
        rows = [["workload", *self.allocators, f"{self.baseline}, s", "sumac / best peer"]]
        rows += [[workload, *self.cells(self.relative, workload, figure),
                  cell(partial(self.absolute, workload, self.baseline, figure)),
                  cell(partial(self.against_best, workload, figure))]
                 for workload in self.workloads]
        rows.append(["geometric mean", *self.means(figure), "", ""])
        return Table(f"{self.group}: {title} relative to {self.baseline}", rows)

    def cost_table(self, figure: str, title: str) -> Table:
        rows = [["workload", *self.allocators]]
        rows += [[w, *self.cells(self.absolute, w, figure)] for w in self.workloads]
        rows.append([f"geometric mean / {self.baseline}", *self.means(figure)])
        return Table(f"{self.group}: {title}", rows)

    def figure_table(self) -> Table:
        rows = [["workload", "figure", *self.allocators]]
        rows += [[workload, figure, *self.cells(self.with_spread, workload, figure)]
                 for workload in self.workloads for figure in WORKLOADS[workload].shown]
        return Table(self.group, rows, text_columns=2)

    def tables(self) -> list[Table]:
        if not self.allocators:
            return []
        if self.group not in TIMED_GROUPS:
            return [self.figure_table()]
        return [self.time_table(*TIMED_GROUPS[self.group]),
                self.cost_table("peak_mb", "Peak RSS in MB"),
                self.cost_table("faults", "Page faults")]


def all_tables(results: Results) -> list[Table]:
    return [table for suffix in ("", HUGE_SUFFIX) for group in GROUPS
            for table in View(results, group, suffix).tables()]
