"""The sweep: many generated workloads, and those on which Sumac does worst."""

import re
import statistics
from collections.abc import Callable

from .allocators import SUMAC
from .catalog import as_shipped
from .generator import KINDS, kind_of, plan_for
from .results import NotMeasured, Results
from .tables import Table, cell, number
from .workload import Workload, synthetic

GROUP = "sweep"
USUAL_SEEDS = range(1, 301)
RSS_MARGIN_MB = 16
SHOWN = 10

Ratio = Callable[[Results, str], float]


def workload(seed: int) -> Workload:
    return Workload(f"{GROUP}-{seed}", GROUP, synthetic("generated", str(plan_for(seed))),
                    repeats=3, contenders=as_shipped)


def seeds_named(name: str) -> range:
    """The seeds of "sweep", "sweep-7" or "sweep-100..199". Empty for any other name."""
    if match := re.fullmatch(rf"{GROUP}-(\d+)(?:\.\.(\d+))?", name):
        return range(int(match[1]), int(match[2] or match[1]) + 1)
    return USUAL_SEEDS if name == GROUP else range(0)


def measured(results: Results) -> list[str]:
    """The sweep's workloads that ran on Sumac and on a peer."""
    return [name for name in results.runs if seeds_named(name) and SUMAC in results.runs[name]
            and peers_of(results, name)]


def peers_of(results: Results, name: str) -> list[str]:
    return [peer for peer in results.shipped_peers() if peer in results.runs[name]]


def time_ratio(results: Results, name: str) -> float:
    fastest = results.best_peer(name, "seconds", results.shipped_peers())
    return results.ratio(name, SUMAC, fastest, "seconds")


def rss_ratio(results: Results, name: str) -> float:
    median = statistics.median(results.median(name, peer, "peak_mb")
                               for peer in peers_of(results, name))
    return max(results.median(name, SUMAC, "peak_mb") - RSS_MARGIN_MB, 0) / median


def ratios(ratio: Ratio, results: Results) -> list[tuple[float, str]]:
    return sorted(((ratio(results, name), name) for name in measured(results)), reverse=True)


def mean_against(results: Results, peer: str, figure: str) -> float:
    """A peer that failed on a workload is compared on the rest."""
    shared = [name for name in measured(results) if peer in results.runs[name]]
    return results.mean_ratio(shared, SUMAC, peer, figure)


def mean_ratios(figure: str, results: Results) -> list[tuple[float, str]]:
    if not measured(results):
        raise NotMeasured
    return [(mean_against(results, peer, figure), peer)
            for peer in results.allocators(measured(results)) if peer in results.peers]


def mean_table(results: Results) -> Table:
    figures = {"time": "seconds", "CPU time": "cpu_seconds", "peak RSS": "peak_mb",
               "page faults": "faults"}
    peers = [peer for _, peer in mean_ratios("seconds", results)]

    def show(peer: str, figure: str) -> str:
        return cell(lambda: f"{mean_against(results, peer, figure):.2f}")

    rows = [[title, *(show(peer, figure) for peer in peers)] for title, figure in figures.items()]
    return Table(f"{GROUP}: Sumac / each peer, geometric mean of {len(measured(results))}",
                 [["figure", *peers], *rows])


def kind_table(results: Results) -> Table:
    rows = [["kind", "seeds", "mean time", "worst time", "worst RSS"]]
    for kind in KINDS:
        if names := [name for name in measured(results) if kind_of(seeds_named(name)[0]) == kind]:
            times = [time_ratio(results, name) for name in names]
            figures = (statistics.geometric_mean(times), max(times),
                       max(rss_ratio(results, name) for name in names))
            rows.append([kind, str(len(names)), *(f"{figure:.2f}" for figure in figures)])
    return Table(f"{GROUP}: by kind, time / each seed's fastest peer's, and peak RSS, "
                 f"less {RSS_MARGIN_MB} MB, / its median peer's", rows)


def worst_tables(results: Results, title: str, ratio: Ratio, figure: str,
                 scale: float) -> list[Table]:
    worst = ratios(ratio, results)[:SHOWN]
    names = results.allocators(name for _, name in worst)

    def show(name: str, allocator: str) -> str:
        return cell(lambda: number(scale * results.median(name, allocator, figure)))

    rows = [[f"bench/run {name}", f"{value:.2f}", *(show(name, other) for other in names)]
            for value, name in worst]
    plans = [[name, kind_of(seed), str(plan_for(seed))]
             for _, name in worst for seed in seeds_named(name)]
    return [Table(f"{GROUP}: {title}", [["to repeat it", "ratio", *names], *rows]),
            Table(f"{GROUP}: what those do", [["workload", "kind", "settings"], *plans],
                  text_columns=3)]


def tables(results: Results) -> list[Table]:
    if not measured(results):
        return []
    return [mean_table(results), kind_table(results),
            *worst_tables(results, "worst time / the fastest peer's, with milliseconds",
                          time_ratio, "seconds", 1000),
            *worst_tables(results, f"worst peak RSS, less {RSS_MARGIN_MB} MB, / the median peer's, "
                          "with MB", rss_ratio, "peak_mb", 1)]
