"""The speed group as a picture: each allocator's mean, and its time on every workload."""

import io
import sys
from contextlib import suppress
from itertools import cycle
from typing import Any

from .allocators import SUMAC
from .results import NotMeasured, Results
from .tables import View

SUMAC_STYLE = ("#c0262d", "D")
PEER_STYLES = [("#7f7f7f", "x"), ("#222222", "|"), ("#0072b2", "o"), ("#009e73", "s"),
               ("#56b4e9", "^"), ("#e69f00", "v"), ("#cc79a7", "P"), ("#8c6d31", "*")]


def ratios(view: View, allocator: str) -> dict[str, float]:
    found = {}
    for workload in view.workloads:
        with suppress(NotMeasured):
            found[workload] = view.results.ratio(workload, allocator, view.baseline, "seconds")
    return found


def draw_means(axes: Any, view: View, styles: dict[str, tuple[str, str]]) -> None:
    means = {name: view.results.mean_ratio(list(found), name, view.baseline, "seconds")
             for name in view.allocators if (found := ratios(view, name))}
    order = sorted(means, key=means.__getitem__, reverse=True)
    bars = axes.barh(order, [means[name] for name in order],
                     color=[styles[name][0] for name in order])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.margins(x=0.08)
    axes.set_title(f"Time relative to {view.baseline}, geometric mean (less is faster)", loc="left")


def draw_workloads(axes: Any, view: View, styles: dict[str, tuple[str, str]]) -> None:
    for name in view.allocators:
        found = ratios(view, name)
        colour, marker = styles[name]
        axes.scatter(list(found.values()), [view.workloads.index(w) for w in found], label=name,
                     color=colour, marker=marker, zorder=4 if name == SUMAC else 3)
    axes.set_yticks(range(len(view.workloads)), view.workloads)
    axes.set_ylim(len(view.workloads) - 0.5, -0.5)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.3g}×")
    axes.grid(color="#e4e4e4")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set_title("On each workload", loc="left")


def draw(results: Results) -> str | None:
    """SVG, unless there is nothing to draw or nothing to draw with."""
    view = View(results, "speed")
    if not view.allocators:
        return None
    try:
        import matplotlib  # type: ignore[import]
        from matplotlib.figure import Figure  # type: ignore[import]
    except ImportError:
        print("bench/run: leaving out the chart; install python3-matplotlib to have it",
              file=sys.stderr)
        return None
    peer_styles = cycle(PEER_STYLES)
    styles = {name: SUMAC_STYLE if name == SUMAC else next(peer_styles) for name in view.allocators}
    heights = [len(view.allocators) + 1, len(view.workloads) + 1]
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False,
                                "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(9, 1.2 + 0.26 * sum(heights)), layout="constrained")
        top, bottom = figure.subplots(2, height_ratios=heights)
        draw_means(top, view, styles)
        draw_workloads(bottom, view, styles)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
