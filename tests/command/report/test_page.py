"""The HTML report, in headless Chromium."""

import os
import re
import shutil

import pytest
from command.reporting import groups, report
from command.snapshot_builder import SPANS, Builder


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Chromium: tools/install-packages readers")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND",
                 "window-size=1280,900", f"user-data-dir={tmp_path_factory.mktemp('profile')}",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


class Page:
    def __init__(self, driver, path):
        self.driver, self.path = driver, path

    def open(self, *words):
        report("-o", self.path, *words)
        self.driver.get(self.path.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, member="textContent"):
        return self.driver.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => e.{member})", selector)

    def ranks(self):
        return [int(text) for text in self.each(".group td:first-child")]

    def click(self, text):
        self.driver.find_element("xpath", f"//*[self::button or self::option][.='{text}']").click()


@pytest.fixture
def page(browser, tmp_path):
    """An error in the script, or a request that the page's policy blocks, fails the test."""
    yield Page(browser, tmp_path / "report.html")
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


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
    sizes = {rank: group["bytes"] for rank, group in enumerate(groups(*cycles), 1)}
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
    assert [title.split(": ")[1] for title in page.each("#growth g:last-child title")] == [
        "0 B", "+4.0 KB", "+8.0 KB", "+12.0 KB"]
    page.find("#growth-legend li:nth-child(2) button").click()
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
    for size in range(50):
        builder.block(builder.site(file="a.c", line=size), size)
    page.open("--top", "40", builder.save(tmp_path / "snap"))
    page.click("Show more")
    assert page.ranks() == [*range(1, 41)] and "worst 40 of 50" in page.find("#count").text
    assert not page.find("#growth").is_displayed()


def test_hostile_names_stay_text(page, hostile):
    page.open(hostile)
    assert page.each("img") == [] and len(page.each("script")) == 2
    text = page.find("body").text
    assert "</script><img src=x" in text and "\u202e" not in text
