"""Sumac's targets, and whether a set of results meets each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import sweep
from .allocators import BASELINE, GLIBC, HEAPTRACK, SUMAC
from .catalog import names_in
from .results import NotMeasured, Results
from .tables import Table, number

OFF, SAMPLE, LEAKS, FULL = (f"{SUMAC}+{level}" for level in ("off", "sample", "leaks", "full"))
GAMES = ("OpenTTD", "Wesnoth")
GAME_BOUNDS = ((OFF, SUMAC, (1, 1)), (SAMPLE, SUMAC, (1.02, 1.02)),
               (LEAKS, GLIBC, (1.1, 1.2)), (FULL, GLIBC, (1.3, 1.5)))
NOT_MEASURED = "not measured"
MOST_NAMED = 8
# A peer's RSS counts as falling on the trim if it falls by this share of what was freed.
LEAST_RETURNED_SHARE = 0.5

# A figure, and what there is to say of it.
Finding = tuple[float, str]


@dataclass(frozen=True)
class Target:
    what: str
    most: float
    find: Callable[[Results], Finding]
    unit: str = "×"


@dataclass
class Verdict:
    what: str
    most: float
    unit: str
    outcome: str = NOT_MEASURED
    measured: float | None = None
    detail: str = ""


def speed_workloads(results: Results) -> list[str]:
    """A verdict on only some of them would mislead."""
    names = names_in("speed")
    if not all(SUMAC in results.allocators([name]) for name in names):
        raise NotMeasured
    return names


def worst(findings: list[Finding], most: float) -> Finding:
    """The worst figure, with the names of the others that are over the bound."""
    if not findings:
        raise NotMeasured
    top, *rest = sorted(findings, reverse=True)
    over = [f"{name} {value:.2f}" for value, name in rest if value > most]
    if len(over) > MOST_NAMED:
        over[MOST_NAMED:] = [f"and {len(over) - MOST_NAMED} more"]
    return top[0], top[1] + (f"; also {', '.join(over)}" if over else "")


def on_each(what: str, most: float, findings: Callable[[Results], list[Finding]]) -> Target:
    return Target(what, most, lambda results: worst(findings(results), most))


def mean_times(results: Results) -> list[Finding]:
    """A peer that failed on a workload is compared on the rest."""
    shared = {peer: [w for w in speed_workloads(results) if peer in results.allocators([w])]
              for peer in results.shipped_peers()}
    return [(results.mean_ratio(workloads, SUMAC, peer, "seconds"), peer)
            for peer, workloads in shared.items() if workloads]


def against_best(results: Results, workload: str, figure: str) -> Finding:
    best = results.best_peer(workload, figure, results.shipped_peers())
    return results.ratio(workload, SUMAC, best, figure), f"{workload} ({best})"


def single_times(results: Results) -> list[Finding]:
    return [against_best(results, name, "seconds") for name in speed_workloads(results)]


def mean_peak(results: Results) -> Finding:
    return results.mean_ratio(speed_workloads(results), SUMAC, BASELINE, "peak_mb"), ""


def burst_instructions(results: Results) -> list[Finding]:
    return [against_best(results, name, "instructions") for name in names_in("bursts")]


def paired_games(results: Results) -> list[Finding]:
    """The highest ratio for a game is the one against its fastest peer."""
    findings = []
    for name in names_in("versus"):
        ratios = [(results.median(name, peer, "cpu_ratio"), f"{name} ({peer})")
                  for peer in results.allocators([name]) if peer in results.shipped_peers()]
        findings += [max(ratios)] if ratios else []
    return findings


def streaming_against_trimmers(results: Results) -> Finding:
    """A peer that keeps the loader's memory does none of the work that delays a frame."""
    trimmers = [peer for peer in results.allocators(["streaming"])
                if peer in results.shipped_peers()
                and results.median("streaming", peer, "returned_share") >= LEAST_RETURNED_SHARE]
    best = results.best_peer("streaming", "p99.9_us", trimmers)
    return (results.ratio("streaming", SUMAC, best, "p99.9_us"),
            f"{best}, the best of {', '.join(trimmers)}")


def after_trim(results: Results) -> Finding:
    """As a share of what is allowed: the live OS pages, and a tenth more or 16 MB more."""
    kept, live = (results.median("level-trim", SUMAC, name) for name in ("trimmed_mb", "pinned_mb"))
    return (kept / (live + max(live / 10, 16)),
            f"{number(kept)} MB kept, {number(live)} MB in live OS pages")


def after_destroy(results: Results) -> Finding:
    kept, live = (results.median("heap-levels-1", SUMAC, name)
                  for name in ("trimmed_mb", "survivors_mb"))
    return kept - live, f"{number(kept)} MB kept, {number(live)} MB of survivors"


def heap_levels(results: Results) -> list[Finding]:
    return [against_best(results, f"heap-levels-{count}", "level_ms") for count in (1, 4)]


def over_default_heap(figure: str, results: Results) -> Finding:
    ours, usual = (results.median("heap-calls", SUMAC, name) for name in (figure, "by_default"))
    return ours / usual, f"{number(ours)} against {number(usual)} instructions"


def later_over_earlier(workload: str, earlier: str, later: str, results: Results) -> Finding:
    first, second = (results.median(workload, SUMAC, name) for name in (earlier, later))
    return second / first, f"{number(first)} MB, then {number(second)} MB"


def ratio(workload: str, allocator: str, other: str, figure: str, results: Results) -> Finding:
    ours, theirs = (results.median(workload, name, figure) for name in (allocator, other))
    return ours / theirs, f"{number(ours)} against {number(theirs)} {figure.replace('_', ' ')}"


def own(workload: str, allocator: str, figure: str, results: Results) -> Finding:
    return results.median(workload, allocator, figure), ""


def added_time(workload: str, results: Results) -> Finding:
    time = partial(results.median, workload, figure="seconds")
    ours, theirs = time(FULL) - time(SUMAC), time(HEAPTRACK) - time(GLIBC)
    return ours / theirs, f"{number(ours)} s against {number(theirs)} s"


def added_bytes(level: str, results: Results) -> Finding:
    on, off = (results.median("track-memory", name, "extra_bytes") for name in (level, SUMAC))
    return on - off, ""


TARGETS = [
    on_each("Sweep: mean time / each peer's", 0.75, partial(sweep.mean_ratios, "seconds")),
    on_each("Sweep: mean CPU time / each peer's", 0.90, partial(sweep.mean_ratios, "cpu_seconds")),
    on_each("Sweep: time on each / the fastest peer's", 1.5,
            partial(sweep.ratios, sweep.time_ratio)),
    on_each(f"Sweep: peak RSS on each, less {sweep.RSS_MARGIN_MB} MB, / the median peer's", 1.5,
            partial(sweep.ratios, sweep.rss_ratio)),
    on_each("Mean time / each peer's", 0.65, mean_times),
    on_each("Time on each workload / the fastest peer's", 1.10, single_times),
    Target("Mean peak RSS / jemalloc's", 1, mean_peak),
    on_each("Instructions in bursts / the best peer's", 1.15, burst_instructions),
    on_each("CPU time of each game / its fastest peer's, sharing a core", 1.02, paired_games),
    Target("99.9th-percentile frame while streaming / that of each peer that trims", 0.5,
           streaming_against_trimmers),
    Target("99.9th-percentile frame while streaming / tcmalloc's", 1.5,
           partial(ratio, "streaming", SUMAC, "tcmalloc", "p99.9_us")),
    Target("Worst frame of frame-loop / the best peer's", 1.1,
           partial(against_best, workload="frame-loop", figure="worst_us")),
    Target("99.9th-percentile frame of frame-loop / the best peer's", 1,
           partial(against_best, workload="frame-loop", figure="p99.9_us")),
    Target("RSS after malloc_trim / live OS pages and margin", 1, after_trim),
    Target("RSS 3 s after a level is freed / with it loaded", 0.05,
           partial(later_over_earlier, "level-decay", "loaded_mb", "after_3s_mb")),
    Target("Highest RSS in level cycles 4-100 / in 1-3", 1.05,
           partial(later_over_earlier, "level-cycles", "first_3_mb", "later_mb")),
    on_each("Time to load and destroy a level's heap / the best peer's", 0.9, heap_levels),
    Target("RSS after a heap is destroyed and a trim, beyond the survivors", 4, after_destroy,
           " MB"),
    *(Target(f"Instructions {how} / in the default heap", 1.3, partial(over_default_heap, figure))
      for how, figure in (("by sumac_heap_alloc", "by_alloc"), ("in a set heap", "by_set"),
                          ("under a tag", "by_tag"))),
    Target("RSS of each of 1,000 heaps", 64, partial(own, "many-heaps", SUMAC, "kb_each"), " KB"),
    Target("Highest RSS in a million heaps' cycles / after 10,000", 1.05,
           partial(later_over_earlier, "heap-cycles", "first_mb", "highest_mb")),
    *(Target(f"{what} / jemalloc's", 1, partial(ratio, workload, SUMAC, BASELINE, figure))
      for what, workload, figure in (("Start-up time", "start-up", "milliseconds"),
                                     ("Start-up RSS", "start-up", "peak_mb"),
                                     ("Time of 1,000 idle threads", "idle-threads", "seconds"),
                                     ("RSS of 1,000 idle threads", "idle-threads", "peak_mb"))),
    *(Target(f"Instructions per call with ten times the {name.replace('-', ' ')}", 1.3,
             partial(own, name, SUMAC, "growth")) for name in names_in("scaling")),
    *(Target(f"CPU time of {game}, {level} / {other}", most,
             partial(ratio, f"track-{game.lower()}", level, other, "cpu_seconds"))
      for level, other, bounds in GAME_BOUNDS for game, most in zip(GAMES, bounds)),
    *(Target(f"CPU time of {game}, {level} / {other}, sharing a core", most,
             partial(own, f"paired-{game.lower()}-{other}", level, "cpu_ratio"))
      for level, other, bounds in GAME_BOUNDS for game, most in zip(GAMES, bounds)),
    Target("Instructions of entities, sampled / untracked", 1.05,
           partial(ratio, "track-entities", SAMPLE, SUMAC, "million_instructions")),
    *(Target(f"Time added by tracking / by heaptrack, {threads}", 0.1,
             partial(added_time, f"track-deep-{threads[0]}"))
      for threads in ("1 thread", "2 threads")),
    *(Target(f"Memory added to a block by {level}", most, partial(added_bytes, level), " bytes")
      for level, most in ((LEAKS, 16), (FULL, 48))),
    Target("Pause for a dump of a million blocks", 50,
           partial(own, "track-dump", FULL, "pause_ms"), " ms"),
    Target("Time to finish that dump", 2,
           partial(own, "track-dump", FULL, "file_seconds"), " s"),
]


def judge(results: Results) -> list[Verdict]:
    verdicts = [Verdict(target.what, target.most, target.unit) for target in TARGETS]
    for target, verdict in zip(TARGETS, verdicts):
        try:
            verdict.measured, verdict.detail = target.find(results)
            verdict.outcome = "met" if verdict.measured <= target.most else "MISSED"
        except NotMeasured:
            pass
    return verdicts


def verdict_table(verdicts: list[Verdict]) -> Table:
    rows = [[v.what, f"{v.most:g}{v.unit}", f"{v.measured:.3g}{v.unit}", v.outcome, v.detail]
            for v in verdicts if v.measured is not None]
    met = sum(verdict.outcome == "met" for verdict in verdicts)
    return Table(f"targets: {met} met, {len(rows) - met} missed, "
                 f"{len(verdicts) - len(rows)} {NOT_MEASURED}",
                 [["what", "at most", "measured", "verdict", "detail"], *rows], text_columns=5)
