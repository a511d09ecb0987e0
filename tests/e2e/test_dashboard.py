"""The dashboard, in headless Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

import clusters
import harness
from programs import unavailable

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"


def start_browser():
    driver = shutil.which("chromedriver") or unavailable("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync no-proxy-server window-size=1280,1000"
    for flag in [*flags.split(), *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    return webdriver.Chrome(service=Service(driver), options=options)


@pytest.fixture(scope="module")
def browser():
    with start_browser() as started:
        yield started


def shows(browser, selector, words, meanwhile=lambda: None):
    def has_them(_):
        meanwhile()
        return any(words in each.text for each in browser.find_elements("css selector", selector))

    WebDriverWait(browser, harness.PATIENCE, 0.05, [StaleElementReferenceException]).until(
        has_them, words
    )


def test_it_asks_for_a_token_and_shows_stored_text_as_text(browser, start_server):
    server = start_server("--read-token", "reader", token="writer")
    server.write({MARKUP: {"html": MARKUP, "n": 2**63 + 1}}, "stones")
    browser.get(server.url)
    shows(browser, "#state", "needs a token")
    browser.find_element("id", "token").send_keys("reader\n")
    shows(browser, "#tables", "stones json 1 16 1")
    browser.find_element("id", "key").send_keys(MARKUP + "\n")
    shows(browser, "#value", '</script>", "n": 9223372036854775809')
    assert browser.title == "Cobble"
    assert not browser.find_elements("css selector", "main img, main script")
    shows(browser, ".figures", "100%", lambda: server.read([MARKUP], "stones"))
    assert "–" not in browser.find_element("id", "charts").text
    server.kill()
    shows(browser, "#state", "unreachable")


def test_it_shows_a_cluster_with_pillar_and_splits(browser, cluster):
    a, b = cluster.add_nodes("ab")
    a.cli("table", "create", "clicks", "--type", "events", "--partitions", 4)
    events = [{"id": MARKUP, "time": "2027-01-01", "event_id": str(n)} for n in range(500)]
    token = a.post("/events/write", {"table": "clicks", "events": events}).ok()["token"]
    a.cli("events", "mode", "on", "--split-at", 1000, "--table", "clicks")
    a.post("/events/read", {"table": "clicks", "id": MARKUP, "page_size": 500, "after": token}).ok()
    a.cli("events", "tune", "--table", "clicks")
    a.post("/pillar/subsets/set", {"name": "all", "where": "true", "table": "pages"}).ok()
    a.post("/pillar/documents", {"documents": [{"url": "u", "fetched_at": "2027-01-01"}]}).ok()
    clusters.settle(a)
    browser.get_log("browser")
    browser.get(a.url)
    shows(browser, "#splits", f"{MARKUP} COMPLETED")
    shows(browser, "#queues", "table:pages 1")
    shows(browser, "#charts", "Hedges")
    assert browser.execute_script("return document.querySelectorAll('#nodes .serving').length") == 8
    b.kill()
    shows(browser, "#nodes", "b b down")
    assert browser.title == "Cobble"
    assert not browser.get_log("browser")
