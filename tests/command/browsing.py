"""Opens HTML reports in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from command.reporting import report

ESCAPE, SHIFT, END, HOME, LEFT, RIGHT, DOWN = "\ue00c\ue008\ue010\ue011\ue012\ue014\ue015"


def size(value):
    """As the text report writes bytes."""
    power = min(max(abs(round(value)).bit_length() - 1, 0) // 10, 3)
    return f"{round(value) / 1024**power:.1f} {'KMG'[power - 1]}B" if power else f"{round(value)} B"


def change(value):
    return "+" * (value > 0) + size(value)


@pytest.fixture(scope="session")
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
        self.driver.get("about:blank")  # or the last page's place in history would be kept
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

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def pointer(self):
        return pytest.importorskip("selenium.webdriver").ActionChains(self.driver)

    @contextmanager
    def narrowed(self, width):
        """A window cannot be made as narrow as a phone."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.fixture
def page(browser, tmp_path):
    """An error in the script, or a request that the page's policy blocks, fails the test."""
    yield Page(browser, tmp_path / "report.html")
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
