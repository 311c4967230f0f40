import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from harness import KILL, REPO, UNMARKED_STOP, as_guest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

MARKUP = '</script><img src=x onerror="alert(1)">|`*;%0A@you ]]>\n::error::\x1b[2J{{style}}'


@pytest.fixture
def hostile_names(sandglass):
    """Runs the stale owner with markup as its thread's name and its title, and returns what was printed."""
    text = (REPO / "scenarios/library/stale-owner.json").read_text().replace('"t1"', json.dumps(MARKUP))
    scenario = {**json.loads(text), "title": MARKUP, "expect": None}
    return sandglass("run", sandglass.write("markup.json", json.dumps(scenario)), "--runs", 5, exits=1).stdout


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    for flag in [*flags.split(), "disable-component-update", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1280,900")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


def requested_urls(browser):
    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [message for message in messages if message["method"] == "Network.requestWillBeSent"]
    return {message["params"]["request"]["url"] for message in sent}


def text_of(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector).text


def test_a_reader_steps_through_a_finding_and_sees_names_as_text(sandglass, hostile_names, browser):
    page = sandglass.out("report.html").as_uri()
    browser.get("about:blank")
    requested_urls(browser)
    browser.get(page)
    assert text_of(browser, "h1").startswith("Violated")
    assert '</script><img src=x onerror="alert(1)">' in text_of(browser, ".finding summary")
    assert browser.find_elements(By.TAG_NAME, "img") == []

    at_violation = text_of(browser, ".state")
    assert "B: a turn holds" in at_violation and "marked for teardown" in at_violation
    browser.find_element(By.CSS_SELECTOR, "button.next").click()
    assert text_of(browser, ".position").startswith("step 1 of") and "holds" not in text_of(browser, ".state")
    states = set()
    for _ in range(8):
        browser.find_element(By.TAG_NAME, "body").send_keys(Keys.ARROW_RIGHT)
        states.add(text_of(browser, ".state"))
    assert len(states) > 4 and text_of(browser, ".position").startswith("step 9 of")
    browser.find_element(By.CSS_SELECTOR, ".row.violation").click()
    assert text_of(browser, ".state") == at_violation

    assert browser.get_log("browser") == []
    assert {url for url in requested_urls(browser) if not url.startswith("data:")} == {page}


def test_a_guests_page_shows_source_lines_and_what_never_ran(sandglass, toy, browser):
    search = ("--profile", "steady", "--runs", 6, "--invariant", KILL)
    sandglass("check", *search, *as_guest(toy(UNMARKED_STOP)), exits=1)
    browser.get(sandglass.out("report.html").as_uri())
    assert 'docker("stop", name)' in text_of(browser, ".state")
    assert "2 functions never ran at all" in text_of(browser, "main")


def test_a_very_long_trace_is_cut_with_a_notice(sandglass, browser):
    steps = [
        {"at": 0, "do": "turn", "on": "A", "thread": "t1", "for": "2h"},
        {"at": "110m", "do": "container-dies", "thread": "t1"},
        {"at": "110m1s", "do": "turn", "on": "B", "thread": "t2"},
    ]
    sandglass("replay", sandglass.scenario(steps), "--out", "sandglass-out", exits=1)
    assert sandglass.out("report.html").stat().st_size < 150_000
    browser.get(sandglass.out("report.html").as_uri())
    assert "minor steps were cut" in text_of(browser, ".finding .notice")


def test_names_stay_text_in_the_terminal_markdown_and_annotations(sandglass, hostile_names):
    assert "\x1b" not in hostile_names and "\n::" not in hostile_names
    markdown = sandglass.out("report.md").read_text()
    assert "<img" not in markdown and "@you" not in markdown
    for diagram in re.findall(r"```mermaid\n(.*?)```", markdown, re.DOTALL):
        assert not re.search(r"[;<`%|]", re.sub(r"#\d+;|<br/>", "", diagram))
    annotations = sandglass("report", "sandglass-out", "--format", "github").stdout.splitlines()
    assert annotations and all(line.startswith("::error title=sandglass") for line in annotations)
    assert "%250A" in annotations[0]


def test_junit_parses_and_fails_exactly_when_the_gate_does(sandglass, hostile_names):
    suite = ElementTree.parse(sandglass.out("junit.xml")).getroot()
    failures = suite.findall(".//failure")
    assert len(failures) == int(suite.get("failures")) > 0 and "<img src=x" in failures[0].get("message")
    assert len(suite.findall(".//testcase")) == int(suite.get("tests"))
    sandglass("run", "stale-owner", "--runs", 5)
    assert ElementTree.parse(sandglass.out("junit.xml")).getroot().get("failures") == "0"


def test_report_writes_what_the_search_wrote_and_markdown_fits_github(sandglass):
    result = sandglass.json("run", "stale-owner", "--runs", 5)
    for name, file in (("markdown", "report.md"), ("junit", "junit.xml"), ("json", "result.json")):
        sandglass("report", "sandglass-out/result.json", "--format", name, "--output", "again")
        assert (sandglass.directory / "again").read_text() == sandglass.out(file).read_text()
    result["findings"] *= 200
    markdown = sandglass(
        "report", sandglass.write("many.json", json.dumps(result)), "--format", "markdown"
    ).stdout
    assert 60_000 < len(markdown) <= 65_536 and "left out to fit" in markdown


def test_a_key_that_is_no_lease_is_not_told_as_one(sandglass):
    """The fix keeps a list of users beside each lease, and deletes it at the end of a turn."""
    (kill, *_) = sandglass.json(
        "run", "stale-owner", "--with", "count-users", "--without", "claim-before-destroy"
    )["findings"]
    story = json.dumps(kill["story"])
    assert ":users" in story and "takes t1's lease" in story and "gives up t1's lease" not in story
