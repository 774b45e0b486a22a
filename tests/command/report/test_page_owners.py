"""The owners and the classes on the HTML page, in headless Chromium."""

import pytest
from command import snapshot_builder as sb
from command.browsing import DOWN, ESCAPE, LEFT, RIGHT
from command.report.test_owners import cache, save, tangle, untracked  # noqa: F401
from command.reporting import HOSTILE


def labels(page):
    return page.each(".owner .label .code")


def areas(page):
    """By the end of each box's title."""
    return {title.split(" → ")[-1]: width * height for title, width, height in zip(*(
        page.each("#owners-map button", member)
        for member in ("title", "offsetWidth", "offsetHeight")))}


def test_an_untracked_game_opens_on_its_owners_and_has_no_groups(page, save):  # noqa: F811
    page.open(save(cache(1, 100)))
    assert not any(page.find(part).is_displayed() for part in ("#groups", "#flame", "#growth"))
    assert page.each(".tile strong") == ["591.4 KB", "0 B"]
    assert labels(page)[:3] == ["game+0x200", "block of 500,000 B", "game+0x100"]
    assert page.each("#classes .label .code")[:2] == ["unknown, 500,000 B", "unknown, 1,000 B"]
    with page.narrowed(360):
        assert page.each("html", "scrollWidth")[0] <= 360


def test_the_tree_is_opened_with_keys_and_searched(page, save):  # noqa: F811
    page.open(save(cache(1, 100)))
    page.find(".owner").click()
    page.press(DOWN, LEFT)
    assert labels(page) == ["game+0x200", "game+0x100"]
    page.press(RIGHT)
    assert labels(page)[-1] == "+0: 100 × 1,000 B"
    page.find("#owners-search").send_keys("48 b")
    assert labels(page) == ["game+0x100", "block of 24 B", "+0: block of 800 B", "100 × 48 B"]
    assert page.find("#owners-status").text == "1 owner found, with 102.3 KB"


def test_a_boxs_area_is_its_size_or_its_growth_and_a_click_zooms(page, save):  # noqa: F811
    page.open(save(cache(1, 10)), save(cache(2, 100)))
    assert "block of 500,000 B: 0 B" not in areas(page) and labels(page)[0] == "game+0x100"
    page.click("By size")
    boxes = areas(page)
    assert boxes["block of 500,000 B: 488.3 KB"] / boxes["100 × 48 B: 103.1 KB"] == pytest.approx(
        500_000 / 105_624, rel=0.02)
    page.find("#owners-map [title*='48 B: 103.1 KB']").send_keys("\n")
    assert page.each("#owners-path button")[-1] == page.find(".owner.match .code").text
    assert list(areas(page)) == ["+0: 100 × 1,000 B: 97.7 KB"]
    page.press(ESCAPE)
    assert areas(page) == boxes


def test_a_group_leads_to_its_owner_and_back(page, cycles):
    page.open(*cycles)
    page.find(".to-owner").click()
    assert "art::Texture" in page.driver.switch_to.active_element.text
    assert page.find(".owner.match .label").get_attribute("title").startswith("g_texture_cache → ")
    page.press("g")
    assert page.driver.switch_to.active_element.get_attribute("id") == "group-1"
    page.click("art::Texture")
    assert "g_texture_cache" in labels(page) and "art::Texture" in labels(page)[-1]


def test_a_heap_with_no_pattern_makes_a_page_of_bounded_size(page, save):  # noqa: F811
    page.open(save(tangle(30_000)))
    assert page.path.stat().st_size < 3_000_000 and len(labels(page)) < 40


def test_an_owners_name_stays_text(page, save):  # noqa: F811
    builder = untracked()
    builder.region(sb.MAPPING, {0: builder.node(8)}, HOSTILE)
    page.open(save(builder))
    assert "<img src=x" in labels(page)[0] and page.each("img") == []
    assert "\u202e" not in "".join(page.each("#owners") + page.each("#owners [title]", "title"))
