"""The HTML report, in headless Chromium."""

import re
import shutil

import pytest
from command.browsing import DOWN, END, ESCAPE, HOME, LEFT, RIGHT, SHIFT, size
from command.reporting import BUILT, document, groups, play_cycles, play_session
from command.snapshot_builder import SPANS, Builder
from puppet.stage import eventually
from support import run


def test_opens_on_the_worst_leak_and_its_holders(page, cycles):
    page.open(*cycles)
    assert page.each("#group-1 .badge") == ["growing", "held"]
    assert page.each("#group-2 .badge") == ["growing", "lost"]
    chain = page.each(".chain li")
    assert re.fullmatch(r"g_texture_cache( \(pointer at \+\d+\))?", chain[0])
    assert chain[-1] == "this" and len(chain) == 3
    assert groups(*cycles)[0]["id"] in page.find(".command").text
    assert page.find(".stack .own").text.startswith("load_textures cycles.cpp:")
    page.find("#group-1").click()
    assert page.each(".detail") == []


def test_the_table_sorts_searches_and_filters(page, cycles):
    page.open(*cycles)
    sizes = {group["rank"]: group["total_bytes"] for group in groups(*cycles)
             if not group["folded_into"]}
    for descending in (True, False):
        page.click("Bytes")
        assert page.ranks() == sorted(sizes, key=sizes.get, reverse=descending)[:12]
    page.click("Lost")
    assert page.ranks() == [2]
    page.click("All")
    page.find("#search").send_keys("art::texture WALL_")
    assert page.ranks() == [1]


def test_growth_has_a_line_for_each_group_that_grew(page, cycles):
    page.open(*cycles)
    assert [title.split(": ")[1] for title in page.each("#growth title")
            if title.startswith("1. ")] == ["0 B", "+4.2 KB", "+8.4 KB", "+12.6 KB"]
    page.find("#growth-legend li:nth-child(3) button").click()
    assert page.find("#group-2").get_attribute("aria-expanded") == "true"


def test_the_flame_graph_zooms(page, cycles):
    page.open(*cycles)

    def widths():
        shares = (round(float(width[:-1])) for width in page.each("#boxes *", "style.width"))
        return dict(zip(page.each("#boxes *"), shares))

    assert widths()["reload_menu"] in range(28, 34)
    page.click("reload_menu")
    assert widths() == {"all": 100, "main": 100, "reload_menu": 100}
    page.click("all")
    assert "load_font" in widths()
    page.click("Lost bytes")
    page.click("From the sites")
    assert page.each("#boxes *") == ["all", "spawn_enemy", "main"]


def test_the_map_shows_where_a_page_is_used(page, tmp_path):
    builder, half = Builder(), 4 << 20
    builder.add(SPANS, half, half, half, half, 0, 2, 0)
    builder.add(SPANS, half, 2 * half, half, 0, half // 2, 0, 0)
    page.open(builder.save(tmp_path / "snap"))
    assert page.each("figcaption") == ["8.0 MB, 50% in use, 1 gap up to 4.0 MB"]
    live, free, purged = (page.each("canvas", f"getContext('2d').getImageData({x}, {y}, 1, 1)"
                                    ".data.join()")[0] for x, y in ((9, 4), (99, 28), (99, 4)))
    assert purged == "0,0,0,0" and len({live, free, purged}) == 3


def test_a_long_table_is_shown_a_part_at_a_time(page, tmp_path):
    builder = Builder()
    for line in range(50):
        builder.block(builder.site(file="a.c", line=line), line)
    page.open("--top", "40", builder.save(tmp_path / "snap"))
    page.click("Show more")
    assert page.ranks() == [*range(1, 41)] and page.each(":focus", "id") == ["group-13"]
    assert re.search(r"has 40 of 50 .* Not listed: 45 B\.", page.find("#rows-note").text)
    assert not page.find("#growth").is_displayed()


def test_hostile_names_stay_text(page, hostile):
    page.open(hostile)
    assert page.each("img") == [] and len(page.each("script")) == 2
    text = page.find("body").text
    assert "</script><img src=x" in text and "\u202e" not in text


def stripped_cycles(directory, histories):
    """Snapshots of a stripped game. The Nth history is of a site 20 calls deep at offset 0xN00."""
    paths = []
    for cycle in range(3):
        builder = Builder(second=cycle + 1, allocations=10000 * (cycle + 1))
        game = builder.module("/opt/a-game-with-a-long-name", program=True)
        for index, history in enumerate(histories, 1):
            stack = [(game, 0x100 * index)] + [(game, 0x1000000 + depth) for depth in range(19)]
            if history[cycle]:
                builder.block(builder.site(stack, identity=index), history[cycle])
        paths.append(builder.save(directory / f"{cycle}.snap"))
    return paths


@pytest.fixture
def mixed(tmp_path):
    """Six sites grow a little every time, one by much but once, and two shrink."""
    return stripped_cycles(tmp_path, [(1, 2, 3)] * 6 + [(1, 1, 9001), (5000, 4000, 3000),
                                                        (1012, 0, 0)])


def test_the_chart_the_flame_graph_and_the_table_agree_on_growth(page, mixed):
    page.open(*mixed)
    legend = page.each("#growth-legend li")
    assert legend[0].endswith("+0x700+8.8 KB") and legend[-1] == "Total+5.9 KB"
    page.click("Growth per cycle")
    assert page.find("#flame-status").text.startswith("all: +2.9 KB per cycle")
    assert page.find("#count").text.endswith("+2.9 KB per cycle")


def test_the_cut_keeps_the_largest_group(page, tmp_path):
    page.open(*stripped_cycles(tmp_path, [(1, 2, 3)] * 3100 + [(1 << 30,) * 3]))
    page.click("Bytes")
    assert page.ranks()[0] == 3101


def test_the_resident_tile_shows_resident_bytes(page, tmp_path):
    page.open(*play_session(tmp_path, "track=leaks"))
    assert page.each(".tile")[-1].endswith("2.0 MB of it in blocks")


def test_a_flame_frame_leads_to_its_groups(page, cycles):
    page.open(*cycles)
    everything = page.ranks()
    page.click("reload_menu")
    page.click("Show its groups")
    assert page.ranks() == [rank for rank, group in enumerate(groups(*cycles), 1)
                            if group["function"] == "reload_menu"] != []
    page.find("#under").click()
    assert page.ranks() == everything


@pytest.mark.parametrize("way", ["Reset", "Escape", "Back"])
def test_the_table_is_whole_again_after(page, cycles, way):
    page.open(*cycles)
    everything = page.ranks()
    page.click("reload_menu")
    page.click("Show its groups")
    narrowed = page.ranks()
    if way == "Back":
        page.find("nav a").click()
        assert page.ranks() == narrowed
        page.driver.back()
        page.driver.back()
    elif way == "Escape":
        page.find("#boxes [tabindex='0']").send_keys(ESCAPE)
    else:
        page.click("Reset")
    eventually(lambda: page.ranks() == everything != narrowed)
    assert not page.find("#under").is_displayed()


def test_search_finds_an_offset_in_a_stack(page, mixed):
    page.open(*mixed)
    page.find("#search").send_keys("name+0x1000005")
    assert len(page.ranks()) == 8


def test_the_map_totals_the_waste_and_draws_pages_to_scale(page, tmp_path):
    builder, unit = Builder(), 8 << 20
    builder.add(SPANS, unit, unit, unit, unit // 2, 0, 1, 16)
    builder.add(SPANS, 4 * unit, 4 * unit, 18 * unit, 0, unit, 0, 0)
    page.open(builder.save(tmp_path / "snap"))
    small, large = page.each("figure", "offsetWidth")
    assert large / small == pytest.approx(18, rel=0.05)
    assert "12.0 MB wasted" in page.find("#pages-status").text


@pytest.mark.parametrize("by_key", [False, True])
def test_the_id_can_be_copied(page, cycles, by_key):
    page.open(*cycles)
    if by_key:
        page.find("#group-2").send_keys("c")
    else:
        page.click("Copy the id")
    page.find("#search").send_keys("\ue009v")
    assert page.each("#search", "value") == [groups(*cycles)[by_key]["id"]]


def test_the_flame_graph_is_one_tab_stop_and_can_be_reset(page, cycles):
    page.open(*cycles)
    assert page.each("#boxes *", "tabIndex").count(0) == 1
    whole = page.each("#boxes *")
    page.click("reload_menu")
    page.press(ESCAPE)
    assert page.each("#boxes *") == whole
    page.press(DOWN, DOWN, "\n")
    assert len(page.each("#boxes .above")) == 2
    page.click("Reset")
    assert page.each("#boxes *") == whole


def test_a_narrow_box_shows_what_tells_it_from_the_others(page, tmp_path):
    page.open(*stripped_cycles(tmp_path, [(5, 5, 5)] * 15))
    assert set(page.each("#boxes *")[-15:]) == {f"0x{index:x}00" for index in range(1, 16)}


def test_a_long_stack_says_how_many_frames_are_hidden(page, mixed):
    page.open(*mixed)
    page.click("Show 8 more frames")
    assert page.each(".stack li", "matches(':focus')").index(True) == 12
    assert len(page.each(".stack li")) == 20
    assert page.each(".stack", "scrollHeight") == page.each(".stack", "clientHeight")


def test_after_back_the_controls_and_the_table_agree(page, cycles):
    page.open(*cycles)
    page.click("Lost")
    page.click("From the sites")
    page.driver.get("about:blank")
    page.driver.back()
    assert page.each("#kind, #direction", "value") == ["lost", "sites_first"]
    eventually(lambda: page.ranks() == [2] and page.each("#boxes *")[1] != "main")


@pytest.mark.parametrize("width", [390, 780])
def test_every_table_fits_a_narrow_window_and_shows_its_sites(page, tmp_path, width):
    with page.narrowed(width):
        page.open(*play_session(tmp_path, "track=leaks", levels=2))
        for whole in ("html", "#groups .scroll"):
            assert page.each(whole, "scrollWidth") == page.each(whole, "clientWidth")
        for table in ("#peak", "#churn", ".jumps"):
            assert min(page.each(f"{table} .site .cut", "clientWidth")) > 200


def test_a_search_draws_few_rows_however_many_were_shown(page, tmp_path):
    page.open(*stripped_cycles(tmp_path, [(1, 2, 3)] * 100))
    page.click("Show more")
    page.find("#search").send_keys("game")
    assert len(page.ranks()) == 12


def test_a_site_with_no_line_is_named_by_its_function(page, tmp_path):
    stripped = shutil.copy(BUILT / "cycles", tmp_path / "game")
    run("strip", "--strip-debug", stripped, check=True)
    page.open(*play_cycles(stripped, tmp_path, ["one", "two", "three"]))
    assert any("spawn_enemy" in entry for entry in page.each("#growth-legend li"))
    assert not any("+0x" in entry for entry in page.each("#growth-legend li"))


def test_dragging_over_the_timeline_lists_the_sites_that_changed(page, tmp_path):
    (path,) = play_session(tmp_path, "track=leaks")
    page.open("--view", "timeline", path)
    assert page.each("main > *", "id")[1] == "timeline"
    assert page.each("#timeline .flag text") == ["loading", "playing"]
    chart = page.find("#timeline-chart")
    timeline = document("--view", "timeline", path)
    share = timeline["flags"][0]["seconds"] / timeline["totals"]["end_seconds"]
    width = chart.size["width"]
    drag = page.pointer()
    drag.move_to_element_with_offset(chart, 30 - width // 2, 0).click_and_hold()
    drag.move_by_offset(34 + int((width - 74) * share / 2), 0).release().perform()
    (row,) = page.each("#timeline .sites.chosen .site")
    assert row.startswith("+2.0 MB") and "load_music" in row
    page.click("Whole session")
    assert page.find("#timeline .sites .site").is_displayed() and page.each(".chosen") == []


def test_the_churn_of_a_chosen_stretch_leaves_the_loading_out(page, tmp_path):
    (path,) = play_session(tmp_path, "track=leaks")
    page.open("--view", "timeline", path)
    points = document("--view", "timeline", path)["points"]
    playing = [index for index, point in enumerate(points) if "playing" in point["flags"]][0]
    page.find("#timeline-chart").send_keys(END, SHIFT + LEFT * (len(points) - 1 - playing))
    assert "for each of 200 frames" in page.find(".churn.chosen h3").text
    rows = page.each(".churn.chosen .site")
    assert re.match(r"502\.0 KB.*format_labels", rows[0]) and "decode_mesh" not in str(rows)
    page.press(ESCAPE)
    page.find("#timeline-chart").send_keys(HOME, SHIFT + END)
    assert re.match(r"597116\.6 KB.*decode_mesh", page.each(".churn.chosen .site")[0])


def test_choosing_a_whole_spike_names_its_site(page, tmp_path):
    page.open(*play_session(tmp_path, "track=leaks", program=BUILT / "everything"))
    page.find("#timeline-chart").send_keys(HOME, SHIFT + END)
    assert re.search(r"rose by 20\.0 MB.* to 20\.0 MB.* changed by \+1\.6 MB",
                     page.find("#timeline-status").text)
    assert re.match(r"\+20\.0 MB(±.*B)?0 B.*unpack_archive", page.each(".sites.chosen .site")[0])
    assert re.match(r"\+3\.0 MB.*upload_texture", page.each(".gpu_sites.chosen .site")[0])
    page.press(ESCAPE)
    assert page.each(".chosen") == []


def test_the_timeline_gives_the_values_under_the_pointer_or_the_keys(page, tmp_path):
    (path,) = play_session(tmp_path, "track=leaks", program=BUILT / "everything")
    page.open("--view", "timeline", path)
    points = document("--view", "timeline", path)["points"]
    chart = page.find("#timeline-chart")

    def live():
        return page.each(".readout")[0]

    for keys, index in ((HOME + RIGHT, 1), (END + LEFT, -2), (RIGHT + RIGHT, -1)):
        chart.send_keys(keys)
        assert live() == size(points[index]["live_bytes"])
    top = max(points, key=lambda point: point["live_bytes"])
    width = chart.size["width"]
    share = (top["seconds"] - points[0]["seconds"]) / (points[-1]["seconds"] - points[0]["seconds"])
    page.pointer().move_to_element_with_offset(
        chart, round(64 + share * (width - 74) - width / 2) + 3, 0).perform()
    assert live() == "20.0 MB"


def test_the_page_has_every_view_and_warns_first(page, tmp_path):
    page.open(*play_session(tmp_path, "track=leaks", levels=2, SCRIPT_MB="8"))
    assert page.find("main").text.startswith("RSS changed by")
    assert "format_labels" in page.each("#churn .site")[0]
    assert "decode_mesh" in page.each("#peak .site")[0]
    page.find("#peak .site:nth-child(2)").click()
    assert page.each("#peak .stack li")[1].startswith("main at session.c:")
    assert len(page.each("#resident .parts tbody tr")) == 9
