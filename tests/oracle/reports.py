"""Checks the leak report, `sumac compare`, `sumac stats` and `sumac top`."""

import json
import math
import re
import time
from collections import Counter

from oracle.judge import UNSEEN, difference, divided
from oracle.model import (GPU, HEAP, MAPPED, START, Range, Window, exactly, grouped, heap_name,
                          smallest)
from oracle.views import most_ever, named_window, rows_by
from puppet.stage import eventually
from support import COMMAND, run

UNITS = {"B": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}


def check_shares(game, judge, key, rows, blocks):
    """Which heaps the rows' blocks are in."""
    shares, truths = [share for row in rows for share in row["heaps"]], grouped(blocks, "heap_name")
    for name in {*truths, *(share["name"] for share in shares)}:
        ours = [share for share in shares if share["name"] == name]
        judge.that(truths[name], f"{key} has no block in {name}")
        judge.amount(f"{key}'s bytes in {name}", sum(share["bytes"] for share in ours),
                     exactly(game.bytes_in(truths[name])),
                     math.hypot(0, *(share["bytes_error"] for share in ours)), unseen=UNSEEN)


def check_groups(game, judge, report, after=START, before=None):
    """A line may have several rows, so those of one function and tag are summed."""
    for memory in (HEAP, GPU, MAPPED):
        live, rows = game.live(memory, after, before), [
            row for row in report["groups"] if row["memory"] == memory]
        check = judge.amount if memory == HEAP else judge.exact
        totals = report["totals"] if memory == HEAP else report["totals"][memory]
        check(f"{memory} bytes", totals["bytes"], exactly(game.bytes_in(live)),
              totals.get("bytes_error", 0), unseen=UNSEEN)
        for key in {(row["function"], row["tag"]) for row in rows} | {
                (block.function, block.tag) for block in live}:
            ours = [row for row in rows if (row["function"], row["tag"]) == key]
            blocks = [block for block in live if (block.function, block.tag) == key]
            if game.heaps:
                check_shares(game, judge, key, ours, blocks)
            lost = [block for block in blocks if block.is_lost_at(game.end.began)]
            # The scan is conservative, and a word on a worker's stack may seem to point to one.
            largest = max([0, *(block.made.size for block in lost)])
            truths = {"bytes": exactly(game.bytes_in(blocks)), "blocks": exactly(len(blocks)),
                      "lost_bytes": Range(game.bytes_in(lost) - largest, game.bytes_in(lost)),
                      "lost_blocks": Range(len(lost) - 1, len(lost))}
            for member, truth in truths.items():
                if "lost" not in member or not game.is_sampled:
                    error = math.hypot(0, *(row.get(f"{member}_error", 0) for row in ours))
                    check(f"{key}'s {memory} {member}", sum(row[member] for row in ours), truth,
                          error, unseen=UNSEEN if member == "bytes" else smallest(blocks, UNSEEN))
    if not game.is_sampled:
        lost = sum(block.is_lost_at(game.end.began) for block in game.live(HEAP, after, before))
        judge.exact("lost blocks", report["totals"]["lost_blocks"], Range(lost - 2, lost))


def check_tags(game, judge, report):
    by_tag = grouped(game.at_any_level, "tag")
    judge.that(len(report["tags"]) == 3, f"the tags are {report['tags']}")
    for row in report["tags"]:
        blocks = by_tag[row["name"]]
        judge.exact(f"{row['name']}'s bytes", row["bytes"], exactly(game.bytes_in(blocks)))
        judge.exact(f"{row['name']}'s peak", row["peak_bytes"], most_ever(game, blocks))


def check_heaps(game, judge, report):
    """A heap's own figures include rounding, so the history only gives bounds for them."""
    rows = report.get("heaps", [])
    counts = Counter(map(heap_name, game.heaps))
    judge.that({row["name"]: row["count"] for row in rows} == counts, f"the heaps are {rows}")
    by_heap = grouped(game.at_any_level, "heap")
    for row in rows:
        heaps = [by_heap[heap] for heap in game.heaps if heap_name(heap) == row["name"]]
        judge.exact(f"{row['name']}'s bytes in use", row["in_use_bytes"],
                    Range(sum(map(game.bytes_in, heaps)), row["span_bytes"]))
        judge.exact(f"{row['name']}'s peak", row["peak_span_bytes"],
                    Range(max([0, *(most_ever(game, blocks).low for blocks in heaps)]),
                          math.inf if any(heaps) else 0))


def check_one_heap(games, judge, paths, random):
    """Its name may have been another heap's in an earlier snapshot."""
    name = heap_name(random.choice([0, *sorted(random.choice(games).heaps)]))
    for game, row in zip(games, judge.document("report", "--heap", name, *paths)["snapshots"]):
        if not game.is_sampled:
            judge.exact(f"a snapshot's bytes in {name}", row["bytes"],
                        exactly(game.bytes_in(grouped(game.live(HEAP), "heap_name")[name])))


def check_stats(game, judge, pid, env):
    judge.topic = "stats"
    stats = json.loads(run(COMMAND, "stats", "--format", "json", pid, env=env, check=True).stdout)
    check_tags(game, judge, stats)
    check_heaps(game, judge, stats)


def check_cycles(games, judge, paths):
    report, last = judge.document("report", "--no-fold", *paths), games[-1]
    check_groups(last, judge, report)
    check_tags(last, judge, report)
    check_heaps(last, judge, report)
    if last.is_sampled:
        return
    for game, row in zip(games, report["snapshots"]):
        judge.exact("a snapshot's bytes", row["bytes"], exactly(game.bytes_in(game.live(HEAP))))
    for row in report["groups"]:
        first, second, third = row["history"]
        judge.that(not second or (row["trend"] == "growing") == (first < second < third),
                   f"{row['function']} is {row['trend']}, with {row['history']}")
    for row in judge.document("report", "--no-fold", "--by-line", *paths)["groups"]:
        kind = row["function"], row["tag"], row["resized"]
        truth = [game.bytes_in(block for block in game.live(row["memory"]) if kind == (
            block.function, block.tag, bool(block.made.partner))) for game in games]
        judge.that(row["history"] == truth, f"{kind} held {truth}, and not {row['history']}")


def check_flags(game, judge, path, random):
    check_groups(game, judge, judge.document("report", "--no-fold", path), game.flags[-1])
    first, last = sorted(random.choices(range(len(game.flags)), k=2))
    words = "--from", first + 1, "--to", last + 1, path
    if first < len(game.flags) - 4096:
        judge.that("keeps only" in judge.command("report", *words).stderr, "it is not refused")
    elif first < last:
        check_groups(game, judge, judge.document("report", "--no-fold", *words), game.flags[first],
                     game.flags[last])
        return words[:-1]
    return None


def true_growths(old, new, judge, paths):
    """By the key of each total."""
    games = old, new
    growths = {key: difference(*(exactly(game.bytes_in(game.live(memory))) for game in games[::-1]))
               for key, memory in (("live", HEAP), ("gpu", GPU), ("mapped", MAPPED))}
    for key, memory in (("peak", HEAP), ("gpu_peak", GPU)):
        growths[key] = difference(*(most_ever(game, game.of(memory)) for game in games[::-1]))
    windows = [named_window(game, judge.document("report", "--view", "churn", path)["summary"][0])
               for game, path in zip(games, paths)]
    key = "frame_bytes" if all(window.frames for window in windows) else "allocated"
    if key == "allocated":
        windows = [Window(game, START, game.end) for game in games]

    def per_frame(window, measure, name=None):
        blocks = [block for block in window.game.of(HEAP) if name in (None, block.function)]
        return divided(measure(window, blocks), exactly(window.frames if key != "allocated" else 1))
    growths[key] = difference(*(per_frame(window, Window.bytes) for window in windows[::-1]))
    return growths, lambda measure, name: difference(
        *(per_frame(window, measure, name) for window in windows[::-1]))


def check_comparison(old, new, judge, paths, random):
    growths, churn_growth = true_growths(old, new, judge, paths)
    view = judge.document("compare", *paths)
    for key, truth in growths.items():
        error = view["totals"].get(f"{key}_error")
        (judge.exact if error is None else judge.amount)(
            f"the {key} change", view["totals"].get(f"{key}_change", 0), truth, error or 0)
    for key, memory in (("live", HEAP), ("gpu", GPU), ("mapped", MAPPED)):
        rows = rows_by(view.get(key, []) + view.get(f"{key}_less", []))
        before, after = (grouped(game.live(memory), "function") for game in (old, new))
        for name in {*before, *after}:
            truth = new.bytes_in(after[name]) - old.bytes_in(before[name])
            if new.has_gaps and not old.has_gaps:
                truth = max(truth, 0)
            if name in rows:
                judge.amount(f"{name}'s {key}", rows[name]["change"], exactly(truth),
                             rows[name]["change_error"])
            elif memory != HEAP or not judge.is_sampled:
                judge.exact(f"{name}'s {key}", 0, exactly(truth))
    for key, measure in (("allocated", Window.bytes), ("calls", Window.calls)):
        for name, row in rows_by(view[key] + view[f"{key}_less"]).items():
            judge.amount(f"{name}'s {key}", row["change"], churn_growth(measure, name),
                         row["change_error"], unseen=UNSEEN / 8)
    growths.pop("allocated", None)
    check_gate(judge, paths, growths, old.has_gaps or new.has_gaps or judge.is_sampled,
               view["totals"]["peak_error"], random)


def check_gate(judge, paths, growths, is_partial, peak_error, random):
    """It never gives a wrong verdict, and gives one if the runs were tracked in full."""
    least, most = (max(0, *bounds) for bounds in zip(*growths.values()))
    for limit in {int(least * random.random()), max(int(least) - 1, 0), int(most) + 1,
                  int(most + 2 * peak_error) + 1}:
        result = judge.command("compare", "--fail-over", limit, *paths)
        if result.returncode == 0:
            judge.that(least <= limit, f"it passed a growth of {least}")
        elif "cannot tell" not in result.stderr:
            judge.that(most > limit and "grew by" in result.stderr, result.stderr)
        else:
            judge.that(is_partial or least - 2 * peak_error <= limit <= most + 2 * peak_error,
                       result.stderr)


def shown_as(text):
    """What a size such as "1.5 MB" was rounded from."""
    number, unit = text.split()
    return float(number) * UNITS[unit], 0 if unit == "B" else 0.051 * UNITS[unit]


def check_top(game, judge, pid, env):
    def tmux(*words):
        socket = judge.directory / "tmux"
        return run("tmux", "-f", "/dev/null", "-S", socket, *words, env=env).stdout
    tmux("new-session", "-d", "-x", 150, "-y", 90, COMMAND, "top", pid)

    def whole_screen():
        """A capture may come while the rows are being drawn, and then differs from the next."""
        first = re.search(r"(?s)SITE, SINCE(?!.*reading symbols).*", tmux("capture-pane", "-p"))
        time.sleep(0.05)
        second = tmux("capture-pane", "-p")
        return first and first[0] in second and second
    try:
        screen = eventually(whole_screen)
    finally:
        tmux("kill-server")
    judge.topic, size = "top", r"([\d.]+ [KMG]?B)"

    def check(what, text, count, blocks):
        value, rounding = shown_as(text)
        judge.exact(what, value, exactly(game.bytes_in(blocks)), rounding)
        judge.exact(f"{what} blocks", int(count), exactly(len(blocks)))
    unflagged = {memory: game.live(memory, game.flags[-1]) for memory in (HEAP, GPU)}
    check("unflagged", *re.search(rf"unflagged {size} in (\d+)", screen).groups(), unflagged[HEAP])
    if not game.has_gaps:
        check("live", *re.search(rf"live {size} in (\d+)", screen).groups(), game.live(HEAP))
    rows = re.findall(rf"^ *{size} +(\d+) .* [> ]calls.c:\d+  (texture  )?(\w+)$", screen, re.M)
    for text, count, kind, name in rows:
        check(name, text, count, grouped(unflagged[GPU if kind else HEAP], "function")[name])
    judge.exact("the rows' blocks", sum(int(row[1]) for row in rows),
                exactly(len(unflagged[HEAP] + unflagged[GPU])))
    for live, name in re.findall(rf"^ *{size} +[\d.]+ [KMG]?B +-  (tag \d)", screen, re.M):
        value, rounding = shown_as(live)
        judge.exact(name, value, exactly(game.bytes_in(grouped(game.at_any_level, "tag")[name])),
                    rounding)
