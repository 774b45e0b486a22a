"""The numbers on the HTML page, against the JSON report and against built snapshots."""

import random
import re
from collections import Counter

import pytest
from command.browsing import change, size
from command.reporting import BUILT, document, play_session, report
from command.snapshot_builder import ACCOUNTS, HELD, LOST, NONE, POINTS, PROFILE, Builder
from support import environment, run

GAME = BUILT / "everything"
VIEWS = "timeline", "peak", "churn", "resident"


def cells(page, rows):
    return page.driver.execute_script("return [...document.querySelectorAll(arguments[0])]"
                                      ".map(row => [...row.cells].map(e => e.textContent))", rows)


def marked(text, error):
    return f"~{text}±{size(error)}" if error else text


def crashed(directory):
    run(GAME, directory / "first.snap",
        env=environment(f"track=full,snapshot_at_crash={directory}/crash.snap", CRASH="1"))
    return [directory / "crash.snap"]


@pytest.fixture(scope="module", params=["track=full", "track=sample,sample_interval=8192", "crash"])
def played(request, tmp_path_factory):
    """Each has tags and GPU objects."""
    directory = tmp_path_factory.mktemp("everything")
    if request.param == "crash":
        return crashed(directory)
    return play_session(directory, request.param, 3, GAME)


def test_the_groups_and_tiles_have_the_jsons_figures(page, played):
    page.open(*played)
    whole = document(*played)
    totals, rows = whole["totals"], [row for row in whole["groups"] if not row["folded_into"]]
    assert page.ranks() == [row["rank"] for row in rows]
    assert page.each("td.bytes") == [
        marked(size(row["total_bytes"]), row["total_bytes_error"]) for row in rows]
    assert [text.lstrip("~") for text in page.each("td.blocks")] == [
        f"{row['total_blocks']:,}" +
        (f"±{row['total_blocks_error']:,}" if row["total_blocks_error"] else "") for row in rows]
    growing, lost, live, resident, gpu = (text.lstrip("~") for text in page.each(".tile strong"))
    assert (lost, live, resident, gpu) == tuple(map(size, (
        totals["lost_bytes"], totals["bytes"], whole["snapshots"][-1]["resident_bytes"],
        totals["gpu"]["bytes"])))
    assert totals["lost_bytes"] > 0 and totals["gpu"]["bytes"] == len(played) * 3 << 20
    assert (f"±{size(totals['bytes_error'])}" in page.each(".tile")[2]) == whole["estimated"]
    assert page.find("#flame-status").text.lstrip("al: ~").startswith(size(totals["bytes"]))
    if len(played) > 1:
        assert growing == change(totals["growing_bytes_per_cycle"])
        assert page.each("td.growth")[:3] == [
            marked(change(row["total_bytes_per_cycle"]), row["total_bytes_per_cycle_error"])
            for row in rows[:3]]
    (tag,) = whole["tags"]
    (shown,) = [row for row in cells(page, "#details tr") if row[:1] == ["audio"]]
    assert shown[1] == size(tag["bytes"]) and shown[2].startswith(size(tag["peak_bytes"]))
    assert page.each(".crash span") == (whole["crash"] or "").splitlines()
    assert bool(whole["crash"]) == (len(played) == 1)


def test_the_views_have_the_jsons_figures(page, played):
    page.open(*played)
    compared = set()
    for name in page.each(", ".join(f"#{view}" for view in VIEWS), "id"):
        view = document("--view", name, *played)
        assert page.each(f"#{name} .bar .quiet")[0] == " ".join(view["summary"])
        for table, key, column in (("sites", "peak_bytes", 0), ("sites", "highest_bytes", 0),
                                   ("sites", "bytes_per_unit", 1), ("tags", "peak_bytes", 0),
                                   ("gpu_sites", "peak_bytes", 0), ("parts", "bytes", 0)):
            shown = cells(page, f"#{name} .{table} tbody tr")
            for row, texts in zip(view.get(table, []), shown):
                if key in row:
                    error = row.get(f"{key}_error", row.get("bytes_error"))
                    assert texts[column] == size(row[key]) + (f"±{size(error)}" if error else "")
                    compared.add((table, key))
    assert len(compared) == 6


def test_the_page_rounds_as_the_text_does(page, tmp_path):
    builder = Builder()
    for amount in (1280, 1792, 1023, 1048575, 9 << 18):
        builder.block(builder.site(file="a.c", line=amount), amount)
    path = builder.save(tmp_path / "snap")
    page.open(path)
    assert page.each("td.bytes") == re.findall(r"\. live (.*?)  ", report(path))


def test_rss_has_one_value(page, tmp_path):
    page.open(*play_session(tmp_path, "track=full", 1, GAME))
    exact = page.driver.execute_script(
        "return [report.snapshots[0].resident_bytes, viewNamed('resident').totals.resident_bytes]")
    assert exact[0] == exact[1]
    assert page.find("#resident .quiet").text.startswith(f"RSS is {page.each('.tile strong')[3]},")


def test_the_tiles_and_the_total_follow_the_filter(page, tmp_path):
    page.open(*play_session(tmp_path, "track=full", 3, GAME))
    assert page.each(".tile")[0].endswith("in 2 groups")
    page.find("#search").send_keys("audio")
    assert page.each(".tile")[:3] == ["Growing, filtered+1.1 MBin 1 group",
                                      "Lost, filtered0 Bin 0 groups",
                                      "Live, filtered3.4 MBin 900 blocks"]
    assert page.find("#count").text == "1 group, 3.4 MB. All together: +1.1 MB per cycle"


def random_stacks(directory, count):
    """Two snapshots of stacks that use a few functions in many orders. Returns them, and each
    stack's offsets with its bytes in both and whether they are lost."""
    rng = random.Random(1)
    stacks = {(0x1000 + rng.randrange(count), *rng.choices(range(1, 5), k=rng.randint(1, 4))):
              (rng.randrange(50), rng.choice([0, rng.randrange(1, 100)]), rng.randrange(2))
              for _ in range(3 * count)}
    paths = []
    for cycle in range(2):
        builder = Builder(second=cycle + 1, allocations=10**6 * (cycle + 1))
        game = builder.module("/opt/g", program=True)
        for index, (stack, amounts) in enumerate(stacks.items(), 1):
            if amounts[cycle]:
                builder.block(builder.site([(game, offset) for offset in stack], identity=index),
                              amounts[cycle], reach=LOST if amounts[2] else HELD)
        paths.append(builder.save(directory / f"{cycle}.snap"))
    return paths, stacks


# Presses "Show its groups" on each box from an index on. Returns each box's names, and what the
# table then has.
EACH_BOX = """
const text = selector => [...document.querySelectorAll(selector)].map(e => e.textContent);
history.pushState = () => {};  // the browser allows only so many in a few seconds
return [...document.querySelectorAll('#boxes button')].slice(arguments[0]).map(button => {
  button.click();
  document.getElementById('flame-groups').click();
  while (!document.getElementById('more').hidden) document.getElementById('more').click();
  return [button.path.slice(1).map(boxName), text('#count')[0], text('td.place'), text('td.bytes')];
});"""


@pytest.mark.parametrize("direction", ["From main", "From the sites"])
def test_each_box_lists_the_bytes_on_its_own_path(page, tmp_path, direction):
    paths, stacks = random_stacks(tmp_path, 16)
    page.open("--no-auto-skip", *paths)
    page.click(direction)
    boxes = page.driver.execute_script(EACH_BOX, 1)
    assert len(boxes) > 25
    for names, count, sites, amounts in boxes:
        path = tuple(int(name[2:], 16) for name in names)
        under = {stack: history for stack, history in stacks.items()
                 if stack[::-1 if direction == "From main" else 1][:len(path)] == path}
        growth = sum(after - before for before, after, _ in under.values())
        assert count.endswith(f" {size(sum(history[1] for history in under.values()))}. "
                              f"All together: {change(growth)} per cycle")
        listed, expected = Counter(), Counter()
        for site, text in zip(sites, amounts):
            listed[int(site[2:], 16)] += int(text.removesuffix(" B"))
        for stack, (_, after, _) in under.items():
            expected[stack[0]] += after
        assert +listed == +expected


def test_no_box_lists_nothing_when_the_file_leaves_groups_out(page, tmp_path):
    """The lost groups fill the file's share of the worst, and the others are larger."""
    builder = Builder()
    game = builder.module("/opt/g", program=True)
    for index in range(2400):
        builder.block(builder.site([(game, 0x10000 + index), (game, 1)]), 1, reach=LOST)
    for index in range(450):
        builder.block(builder.site([(game, 0x20000 + index), (game, 2)]), 10**6 + index, reach=HELD)
    page.open("--no-auto-skip", builder.save(tmp_path / "snap"))
    boxes = page.driver.execute_script(EACH_BOX, -5)
    assert [len(sites) for _, _, sites, _ in boxes] == [1] * 5


def test_sorting_a_view_finds_the_largest_of_all_its_rows(page, tmp_path):
    """The site with the most bytes has the fewest calls."""
    builder = Builder()
    builder.add(PROFILE, 0, 0, 10**9, *[0] * 11)
    builder.add(POINTS, *[0] * 8)
    for line in range(1, 401):
        churn = 1000 - line, 1000 * line, 0, 0, 0, 0
        builder.add(ACCOUNTS, builder.site(file="a.c", line=line), NONE, *[0] * 5, *churn, *churn)
    path = builder.save(tmp_path / "snap")
    page.open("--all", path)
    page.find("#churn .sites th:nth-child(2) button").click()
    sites = document("--view", "churn", "--all", path)["sites"]
    largest = sorted(sites, key=lambda site: -site["bytes_per_unit"])[:8]
    assert page.each("#churn .sites strong") == [f"a.c:{site['line']}" for site in largest]
    assert re.search(r"\(8 of 400\)", page.find("#churn h3").text) and largest[0]["line"] == 400
