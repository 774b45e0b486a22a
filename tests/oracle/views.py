"""Checks the churn, the peak, the timeline and the mappings of one snapshot."""

import json
import re

from oracle.judge import ROUNDING, UNSEEN, difference, divided
from oracle.model import (GPU, HEAP, MAPPED, NEVER, START, Curve, Range, Window, count_of,
                          curve_of, exactly, grouped, smallest)

SECOND, STEP = 1e9, 1 << 23


def rows_by(rows, key="function"):
    """Rows of stacks that had no room are left out: the others' errors must cover them."""
    by_key = {row[key]: row for row in rows if row[key]}
    assert len(by_key) == sum(bool(row[key]) for row in rows), "a line has two rows"
    return by_key


def tables(game, judge, view):
    """For the heap and the GPU: the blocks, the rows, and how to check an amount."""
    return [(game.of(HEAP), view["sites"], judge.amount), (game.of(GPU), view["gpu_sites"],
                                                           judge.exact)]


def named_window(game, summary):
    """The window that a churn view says it is of."""
    first, last = re.search(r" s (?:since|from) (.*?)(?: to (.*?))?\. ", summary).groups()

    def event(name):
        if name.startswith("flag"):
            return game.flags[int(name.split()[1]) - 1]
        return game.frames[0] if name == "the first frame" else START
    return Window(game, event(first), event(last) if last else game.end)


def check_window(game, judge, window):
    """It is the last one, unless hardly anything has happened in that."""
    latest = max([*game.flags, *game.frames[:1]], key=lambda event: event.began)
    last, blocks = Window(game, latest, game.end), game.of(HEAP) + game.of(GPU)
    share = divided(last.calls(blocks), Window(game, START, latest).calls(blocks))
    if last.frames or (share.low > 0.02 and not game.is_sampled):
        judge.that(window.start == latest, "the window is not the last")
    elif not share.high and game.tracked_time(latest, game.end).high < SECOND:
        judge.that(window.calls(blocks).high or game.is_sampled, "the window is empty")


def check_churn_row(judge, check, window, row, blocks, units, knows_deaths):
    name, calls = row["function"], window.calls(blocks)
    unseen = smallest([block for block in blocks if window.may_have(block.made)], UNSEEN)
    check(f"{name}'s calls", row["calls_per_unit"], divided(calls, units),
          row["calls_per_unit_error"], unseen=unseen / max(units.low, ROUNDING))
    check(f"{name}'s bytes", row["bytes_per_unit"], divided(window.bytes(blocks), units),
          row["bytes_per_unit_error"])
    if knows_deaths:
        check(f"{name}'s short-lived share", row["short_lived_share"],
              divided(window.short_lived(blocks), calls), row["short_lived_share_error"])
    if window.first_frame + window.frames > max(window.first_frame, 1):
        judge.exact(f"{name}'s share of frames", row["active_share"], window.active_share(blocks),
                    row["active_share_error"])


def check_chains(judge, window, view, units, has_merged):
    rows = rows_by(view["chains"])
    for name, blocks in grouped(window.game.of(HEAP), "function").items():
        growths = window.growths(blocks)
        count = window.sum((event, 1) for event, _, _ in growths)
        if name not in rows:
            judge.that(has_merged or not count.low, f"{name}'s growing blocks have no row")
            continue
        row = rows[name]
        judge.exact(f"{name}'s growths", row["growths_per_unit"], divided(count, units),
                    row["growths_per_unit_error"])
        copied = window.sum((event, copied) for event, copied, _ in growths)
        judge.exact(f"{name}'s copied bytes", row["copied_bytes_per_unit"], divided(copied, units),
                    row["copied_bytes_per_unit_error"])
        judge.that(has_merged or row["largest_bytes"] == max(size for _, _, size in growths),
                   f"{name} does not grow to {row['largest_bytes']}")


def check_churn(game, judge, path, *words, window=None):
    """`window` is the one that the words choose, if the view cannot name it by flags."""
    view = judge.document("report", "--view", "churn", *words, path)
    window, totals = window or named_window(game, view["summary"][0]), view["totals"]
    if not words:
        check_window(game, judge, window)
    judge.exact("frames", totals["frames"], exactly(window.frames))
    if window.start is not START or not game.starts_tracked:
        judge.exact("seconds", totals["seconds"],
                    divided(game.tracked_time(window.start, window.end), exactly(SECOND)))
    judge.amount("calls", totals["calls"], window.calls(game.of(HEAP)), totals["calls_error"],
                 unseen=3000)
    judge.amount("bytes", totals["bytes"], window.bytes(game.of(HEAP)), totals["bytes_error"])
    judge.exact("GPU calls", totals["gpu_calls"], window.calls(game.of(GPU)))
    judge.exact("GPU bytes", totals["gpu_bytes"], window.bytes(game.of(GPU)))
    units = exactly(window.frames) if window.frames else Range(totals["seconds"] - ROUNDING,
                                                               totals["seconds"] + ROUNDING)
    # The history does not say when seconds ended.
    knows_deaths = (game.frames or [game.end])[0].ended < 0.9 * SECOND
    has_merged = "room" in str(view["notes"])
    for blocks, rows, check in tables(game, judge, view):
        rows = rows_by(rows)
        for name, made in grouped(blocks, "function").items():
            if name in rows:
                check_churn_row(judge, check, window, rows.pop(name), made, units, knows_deaths)
            elif not has_merged:
                judge.absent(name, window.bytes(made) if game.is_sampled else window.calls(made))
        judge.that(not rows, f"{list(rows)} made nothing")
    if not game.is_sampled:
        check_chains(judge, window, view, units, has_merged)


class Clock:
    """Turns the times that views print into the history's, by those of the flags."""

    def __init__(self, game, timeline):
        pairs = [(game.flags[int(row["flag"]) - 1], row["seconds"] * SECOND)
                 for row in timeline["flags"]]
        self.offset = Range(max(flag.began - time for flag, time in pairs) - 2000,
                            min(flag.ended - time for flag, time in pairs) + 2000)

    def __call__(self, seconds):
        return Range(seconds * SECOND + self.offset.low, seconds * SECOND + self.offset.high)


def moment_of_call(blocks, when):
    """A peak is dated at the start of the call that makes it, and taken before that ends."""
    ends = [block.made.ended for block in blocks
            if block.made.began <= when.high and when.low <= block.made.ended]
    return Range(when.low, max([when.high, *ends]))


def check_peak_rows(game, judge, rows, groups, when):
    for name, blocks in groups.items():
        truth, row = curve_of(blocks).at(when), rows.pop(name, None)
        if not row:
            judge.absent(name, truth)
            continue
        judge.amount(f"{name} at the peak", row["peak_bytes"], truth, row["bytes_error"])
        judge.amount(f"{name} now", row["live_bytes"], exactly(game.bytes_in(blocks)),
                     row["live_bytes_error"])
        if "peak_blocks" in row and not row["bytes_error"]:
            judge.exact(f"{name}'s blocks", row["peak_blocks"], count_of(blocks).at(when))
    judge.that(not rows, f"{list(rows)} made nothing")


def most_ever(game, blocks):
    return curve_of(blocks).most_between(exactly(-1), exactly(game.end.began))


def check_gpu_peak(game, judge, view):
    """GPU objects have sizes of their own, so the peak's bytes tell its moment."""
    peak, blocks = view["totals"]["gpu_peak_bytes"], game.of(GPU)
    judge.exact("the GPU's peak", peak, most_ever(game, blocks))
    rows, whole = rows_by(view["gpu_sites"]), curve_of(blocks)
    curves = {name: curve_of(made) for name, made in grouped(blocks, "function").items()}

    def fits(when):
        amounts = [(curve.at(when), rows.get(name, {}).get("peak_bytes", 0))
                   for name, curve in curves.items()] + [(whole.at(when), peak)]
        return all(truth.low <= printed <= truth.high for truth, printed in amounts)
    judge.that(not blocks or any(fits(Range(*block.made[:2])) for block in blocks),
               "the GPU's sites never held that at once")


def check_peak(game, judge, path, clock):
    view = judge.document("report", "--view", "peak", path)
    totals, blocks = view["totals"], game.of(HEAP)
    judge.amount("the peak", totals["peak_bytes"], most_ever(game, blocks), totals["bytes_error"])
    workers = len({block.made.worker for block in game.blocks})
    if workers == 1 and not game.is_sampled:  # threads that race may widen it
        judge.that(totals["bytes_error"] <= (64 + 16 * 8) << 10, "the peak's error is too wide")
    judge.amount("live bytes", totals["live_bytes"], exactly(game.bytes_in(blocks)),
                 totals["live_bytes_error"])
    when = moment_of_call(blocks, clock(totals["peak_seconds"]))
    check_peak_rows(game, judge, rows_by(view["sites"]), grouped(blocks, "function"), when)
    check_peak_rows(game, judge, rows_by(view["tags"], "tag"), grouped(blocks, "tag"), when)
    judge.exact("the peak's frame", totals["peak_frame"],
                Curve((frame, 1) for frame in game.frames).at(when))
    flag = re.search(r"after flag (\d+)", view["summary"][0])
    if flag or len(game.flags) <= 4096:
        judge.exact("the peak's flag", int(flag[1]) if flag else 0,
                    Curve((flag, 1) for flag in game.flags).at(when))
    check_gpu_peak(game, judge, view)


def check_points(game, judge, view, times):
    error, blocks = view["totals"]["bytes_error"], game.of(HEAP)
    live, gpu = curve_of(blocks), curve_of(game.of(GPU))
    allocated = Curve((block.made, block.made.size) for block in blocks)
    frames, points = Curve((frame, 1) for frame in game.frames), view["points"]
    for index, (point, when) in enumerate(zip(points, times)):
        name, before = f"at {point['seconds']} s,", times[max(index - 1, 0)]
        judge.amount(f"{name} live", point["live_bytes"], live.at(when), error)
        judge.exact(f"{name} GPU", point["gpu_bytes"], gpu.at(when))
        judge.exact(f"{name} frames", point["frames"], frames.at(when))
        judge.amount(f"{name} the highest", point["highest_bytes"], live.most_between(before, when),
                     error)
        judge.exact(f"{name} the GPU's highest", point["highest_gpu_bytes"],
                    gpu.most_between(before, when))
        seconds = point["seconds"] - points[index - 1]["seconds"]
        if seconds > 0.0081 and not game.is_sampled:
            made = difference(allocated.at(when), allocated.at(before))
            judge.exact(f"{name} allocated", point["bytes_per_second"] * seconds, made,
                        2 * error + made.high / 1000)
    judge.amount("the highest", view["totals"]["highest_bytes"],
                 live.most_between(times[0], times[-1]), error)


def check_resolution(game, judge, times):
    """Until points are merged, all the large calls of a stretch are within one step."""
    if len(times) > 700 or game.end.began > SECOND or len(game.flags) > 256 or game.is_sampled:
        return
    large = [block.made for block in game.of(HEAP) if block.made.size > 5000]
    for start, end in zip(times, times[1:]):
        calls = [call for call in large if start.high < call.began and call.ended < end.low]
        span = max([0, *(call.began for call in calls)]) - min([NEVER, *(c.ended for c in calls)])
        judge.that(span < STEP, f"a stretch has calls that are {span} ns apart")


def check_curves(judge, check, rows, groups, times, clock, error_if_absent):
    for name, blocks in groups.items():
        curve, row = curve_of(blocks), rows.pop(name, None)
        if not row:
            judge.absent(name, exactly(max(curve.at(when).low for when in times)), error_if_absent)
            continue
        steps, shown, error = dict(row["changes"]), 0, row["bytes_error"]
        for index, when in enumerate(times):
            shown += steps.get(index, 0)
            check(f"{name} at point {index}", shown, curve.at(when), error)
            judge.that(shown <= row["highest_bytes"], f"{name} passes its highest")
        check(f"{name} at the end", row["live_bytes"], curve.at(times[-1]), error)
        when = moment_of_call(blocks, clock(row["highest_seconds"]))
        check(f"{name}'s highest", row["highest_bytes"], curve.at(when), error)
    judge.that(not rows, f"{list(rows)} made nothing")


def check_timeline(game, judge, path, *words, clock=None):
    view = judge.document("report", "--view", "timeline", *words, path)
    clock = clock or Clock(game, view)
    judge.that(clock.offset.low <= clock.offset.high, "the flags have the wrong numbers or times")
    times = [clock(point["seconds"]) for point in view["points"]]
    error = view["totals"]["bytes_error"]
    check_points(game, judge, view, times)
    check_resolution(game, judge, times)
    absent = max([error, *(row["bytes_error"] for row in view["sites"])])
    for blocks, rows, check in tables(game, judge, view):
        check_curves(judge, check, rows_by(rows), grouped(blocks, "function"), times, clock, absent)
    check_curves(judge, judge.amount, rows_by(view["tags"], "tag"), grouped(game.of(HEAP), "tag"),
                 times, clock, absent)
    sites = grouped(game.of(HEAP), "function")
    for row in view["jumps"]:
        start, end = clock(row["start_seconds"]), clock(row["end_seconds"])
        for key, blocks, off in (("jump_bytes", game.of(HEAP), 2 * error),
                                 ("change_bytes", sites.get(row["function"]), row["bytes_error"])):
            if blocks:
                curve = curve_of(blocks)
                judge.amount(f"the {key} from {row['start_seconds']} s", row[key],
                             difference(curve.at(end), curve.at(start)), off)
    return clock


def check_spells(game, judge, path, clock):
    """What the page sums when a stretch of its timeline is chosen."""
    page = judge.command("report", "--format", "html", "--no-auto-skip", path).stdout
    data = json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])
    (timeline,) = (view for view in data["views"] if view["view"] == "timeline")
    rows, totals = rows_by(data["spells"]["sites"]), data["spells"]["totals"]
    error = timeline["totals"]["bytes_error"] + totals["merged_bytes"]
    for name, blocks in grouped(game.of(HEAP), "function").items():
        spells = rows.get(name, {}).get("spells", [])
        judge.exact(f"{name}'s calls", sum(spell[2] for spell in spells),
                    Window(game, START, game.end).calls(blocks), totals["merged_calls"])
        allocated, so_far = Curve((block.made, block.made.size) for block in blocks), 0
        for start, end, _, size in spells:
            judge.exact(f"{name} by {start} s", so_far, allocated.at(clock(start)), error)
            so_far += size
            judge.exact(f"{name} by {end} s", so_far, allocated.at(clock(end)), error)


def check_mappings(game, judge, path):
    rows = rows_by(judge.document("report", "--view", "resident", path)["sites"])
    truth = {name: game.bytes_in(blocks)
             for name, blocks in grouped(game.live(MAPPED), "function").items()}
    printed = {name: row["bytes"] for name, row in rows.items()}
    judge.that(printed == truth, f"the mappings are {printed}, and not {truth}")
