"""The main scenes in headless Firefox, from files."""

import shutil

import pytest
from selenium import webdriver
from view_scenes import finding, kinds, values
from view_scenes.selenium_tab import Tab

from interop.runtimes.toolchains import installed

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.filterwarnings("ignore:Implicitly cleaning up <HTTPError")  # Selenium's, at its end.
@pytest.mark.skipif(not FIREFOX, reason="firefox is not on PATH")
def test_values_boards_and_addresses(cli, tmp_path):
    home = installed("geckodriver")
    options, pages = webdriver.FirefoxOptions(), []
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)

    def show(path, *flags, at=""):
        pages.append(page := tmp_path / f"{len(pages)}.html")
        assert cli("view", path, "-o", page, *flags).status == 0
        driver.get(page.as_uri() + at)
        (tab := Tab(driver)).wait_for_selector("body > header")
        return tab

    service = webdriver.FirefoxService(str(home / "bin/geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        driver.implicitly_wait(30)
        for scene in (*values.SCENES, kinds.connect_four, kinds.examples, finding.among_records):
            scene(show, tmp_path)
