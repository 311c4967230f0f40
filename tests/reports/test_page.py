"""The HTML report, as a reader uses it."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import BINARY, KILL, ONE_TURN, REPO, SANITIZED, UNMARKED_STOP, as_guest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

FIREFOX = REPO / "build/firefox/bin"


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    for flag in [*flags.split(), "disable-component-update", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=ChromeService(shutil.which("chromedriver")), options=options)


def start_firefox():
    if SANITIZED or not FIREFOX.exists():
        pytest.skip("it needs a release build, and micromamba when scripts/test runs")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    service = FirefoxService(str(FIREFOX / "geckodriver"), log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture(scope="module", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def browser(request):
    with request.param() as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture(scope="module")
def races(tmp_path_factory):
    """The page and the result of several races."""
    out = tmp_path_factory.mktemp("races")
    names = ["stale-owner", "port-reuse", "upload-500", "restart-mid-stop"]
    subprocess.run([BINARY, "run", *names, "--out", out], check=True, capture_output=True)
    return out / "report.html", json.loads((out / "result.json").read_text())


def find(within, selector):
    return within.find_element(By.CSS_SELECTOR, selector)


def shown(within, selector):
    return [each for each in within.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()]


def visit(browser, page, address=""):
    browser.get("about:blank")
    browser.get(page.as_uri() + address)


def is_in_view(browser, element):
    script = "const r = arguments[0].getBoundingClientRect(); return r.top > -1 && r.bottom < innerHeight + 1"
    return browser.execute_script(script, element)


def press(browser, key, times=1):
    ActionChains(browser).send_keys(key * times).perform()


def test_the_first_screen_is_a_table_of_causes_with_filters_and_a_key(browser, races):
    page, result = races
    visit(browser, page)
    titles = shown(browser, ".causes .title")
    assert [each.text for each in titles] == [each["title"] for each in result["causes"]]
    assert is_in_view(browser, titles[-1]) and is_in_view(browser, find(browser, ".key summary"))

    Select(find(browser, "select.severity")).select_by_visible_text("medium")
    wanted = [each["id"] for each in result["causes"] if each["severity"] == "medium"]
    assert [each.get_attribute("id") for each in shown(browser, ".finding")] == wanted
    assert 0 < len(shown(browser, ".causes .title")) == len(wanted) < len(titles)
    Select(find(browser, "select.severity")).select_by_index(0)
    find(browser, ".filters input").send_keys("back  VANISHED claims")
    assert len(shown(browser, ".causes .title")) == 1


def test_a_link_opens_its_cause_or_its_step(browser, races):
    page, result = races
    last = result["causes"][-1]
    visit(browser, page)
    shown(browser, ".causes .title a")[-1].click()
    WebDriverWait(browser, 10).until(lambda _: shown(browser, f"#{last['id']} .controls"))
    assert browser.current_url.endswith(last["id"])

    row = shown(browser, f"#{last['id']} .row[role=option]")[1]
    words, address = row.text, find(row, "time a").get_attribute("hash")
    visit(browser, page, address)
    selected = find(browser, f"#{last['id']} .row[aria-selected=true]")
    assert selected.text == words and is_in_view(browser, selected)


def test_keys_step_the_cause_that_has_focus_and_do_not_wrap(browser, races):
    page, result = races
    first, second = (f"#{each['id']}" for each in result["causes"][:2])
    visit(browser, page)
    untouched = find(browser, f"{first} .position").text
    find(browser, f"{second} summary b").click()
    WebDriverWait(browser, 10).until(lambda _: shown(browser, f"{second} .position"))
    position = find(browser, f"{second} .position")
    at_end = position.text
    press(browser, Keys.ARROW_RIGHT)
    assert position.text == at_end
    press(browser, Keys.ARROW_LEFT, 30)
    assert position.text.startswith("step 1 of") and find(browser, f"{first} .position").text == untouched
    press(browser, Keys.ARROW_RIGHT, 2)
    assert position.text.startswith("step 3 of")


def test_controls_and_state_stay_in_view_on_a_phone(browser, races):
    page, result = races
    # A desktop browser's window cannot be as narrow as a phone.
    phone = page.with_name("phone.html")
    phone.write_text(
        f'<iframe src="report.html#{result["causes"][0]["id"]}" width="390" height="660"></iframe>'
    )
    visit(browser, phone)
    browser.switch_to.frame(0)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    Select(find(browser, ".controls select")).select_by_visible_text("Everything")
    find(browser, "button.first").click()
    for _ in range(3):
        press(browser, Keys.ARROW_RIGHT, 12)
        parts = [find(browser, each) for each in (".controls", ".row[aria-selected=true]", ".state")]
        assert all(is_in_view(browser, each) for each in parts)
        assert parts[1].rect["y"] + parts[1].rect["height"] <= parts[2].rect["y"] + 1
        assert is_in_view(browser, find(browser, ".source > *"))
    browser.switch_to.default_content()


def test_next_stays_under_the_pointer_and_a_view_keeps_the_place(browser, races):
    visit(browser, races[0])
    views, button = Select(find(browser, ".controls select")), find(browser, "button.next")
    views.select_by_visible_text("Everything")
    find(browser, "button.first").click()
    places = set()
    for _ in range(30):
        button.click()
        places.add(browser.execute_script("return arguments[0].getBoundingClientRect().top", button))
    assert len(places) == 1
    words = find(browser, ".row[aria-selected=true] .words").text
    for view in views.options:
        view.click()
        assert find(browser, ".row[aria-selected=true] .words").text == words
        assert browser.find_elements(By.CSS_SELECTOR, ".row .decides")


def test_another_route_has_its_own_facts_and_link(sandglass, chromium):
    result = sandglass.json("check", "--runs", 1500, "--no-shrink", "--out", "sandglass-out", exits=1)
    assert len({each["title"] for each in result["causes"]}) == len(result["causes"])
    cause = next(each for each in result["causes"] if len(each["findings"]) > 1)
    first, second = cause["findings"][:2]
    visit(chromium, sandglass.out("report.html"), f"#{cause['id']}")
    assert second in find(chromium, f"#{cause['id']} .facts").text.split("other routes")[1]
    Select(find(chromium, f"#{cause['id']} .routes")).select_by_index(1)
    assert first in find(chromium, f"#{cause['id']} .facts").text.split("other routes")[1]
    assert chromium.current_url.endswith(second)


def test_the_replay_command_is_copied_and_works_on_the_download_too(browser, races, sandglass):
    visit(browser, races[0])
    button = find(browser, "button.copy")
    button.click()
    WebDriverWait(browser, 10).until(lambda _: button.text != "Copy")
    command = browser.execute_script("return getSelection().toString()").split()
    download = find(browser, "a.download")
    text = browser.execute_script("return decodeURIComponent(arguments[0].href.split(',')[1])", download)
    assert (
        "Violated"
        in sandglass("replay", sandglass.write(download.get_attribute("download"), text), exits=1).stdout
    )
    assert command[0] == "sandglass" and "Violated" in sandglass(*command[1:], exits=1).stdout


def test_a_reader_sees_names_as_text_and_the_page_asks_for_nothing(sandglass, hostile_names, chromium):
    page = sandglass.out("report.html")
    chromium.get("about:blank")
    chromium.get_log("performance")
    chromium.get(page.as_uri())
    assert find(chromium, "h1").text.startswith("Violated")
    assert '</script><img src=x onerror="alert(1)">' in find(chromium, ".finding summary").text
    assert chromium.find_elements(By.TAG_NAME, "img") == []
    assert not {"\x1b", "\u202e"} & set(find(chromium, "main").get_attribute("textContent"))

    at_violation = find(chromium, ".state").text
    assert "a turn holds" in at_violation and "lease is" in at_violation
    find(chromium, "button.first").click()
    assert "holds" not in find(chromium, ".state").text
    find(chromium, ".row.violation .words").click()
    assert find(chromium, ".state").text == at_violation

    assert chromium.get_log("browser") == []
    messages = [json.loads(entry["message"])["message"] for entry in chromium.get_log("performance")]
    sent = [
        each["params"]["request"]["url"] for each in messages if each["method"] == "Network.requestWillBeSent"
    ]
    assert {url for url in sent if not url.startswith("data:")} == {page.as_uri()}


def test_a_guests_page_shows_source_lines_and_what_never_ran(sandglass, toy, chromium):
    search = ("--profile", "steady", "--runs", 6, "--invariant", KILL)
    result = sandglass.json("check", *search, *as_guest(toy(UNMARKED_STOP)), exits=1)
    visit(chromium, sandglass.out("report.html"))
    assert 'docker("stop", name)' in find(chromium, ".state").text
    blamed = result["causes"][0]["decided_at"]
    assert find(chromium, ".excerpt mark").text.split(None, 1) == [str(blamed["line"]), blamed["code"]]
    assert len(shown(chromium, ".excerpt > div")) >= 6
    assert all(
        part in find(chromium, ".mistake").text
        for part in (result["causes"][0]["title"], "the decision", "t1")
    )
    assert "the promise that no stop or pause lands" in find(chromium, ".finding").text
    assert "never ran at all" in find(chromium, "main").text
    hand_overs = [
        each for each in result["findings"][0]["story"]["moments"] if each["text"].startswith("hands ")
    ]
    assert hand_overs and all(each["stack"] for each in hand_overs)


def test_a_clean_page_says_what_was_not_tried(sandglass, chromium):
    sandglass("run", sandglass.scenario(ONE_TURN), "--runs", 1)
    visit(chromium, sandglass.out("report.html"))
    assert all(part in find(chromium, ".scope").text for part in ("native provider", "any fault", "upload"))


def test_a_diffs_page_marks_differences_and_sides(sandglass, toy, chromium):
    trees = ("--base", toy(UNMARKED_STOP), "--head", toy(), "--python", sys.executable)
    sandglass("diff", *trees, "--profile", "steady", "--invariant", KILL, "--runs", 10)
    visit(chromium, sandglass.out("report.html"))
    assert "0 new causes, 1 fixed" in find(chromium, "h1").text
    assert find(chromium, ".side").text == "This trace is from the base."
    assert shown(chromium, "td.better, td.worse")
    assert shown(chromium, "span.status.fixed") and shown(chromium, ".excerpt mark")
    assert find(chromium, ".changed tr:last-child td:nth-child(3)").text[0].isdigit()


@pytest.fixture
def page_with(sandglass, races, chromium):
    """Opens the page of the races, after a change to their result."""

    def open_page(change):
        result = json.loads(json.dumps(races[1])) | {"scenarios": []}
        change(result)
        page = sandglass(
            "report", sandglass.write("result.json", json.dumps(result)), "--format", "html"
        ).stdout
        visit(chromium, sandglass.write("page.html", page))
        assert chromium.get_log("browser") == []
        return find(chromium, "header")

    return open_page


@pytest.mark.parametrize(
    "fields, headline, notice",
    [
        ({"verdict": "error", "error": "the guest spins"}, "Error", "the guest spins"),
        ({"verdict": "inconclusive", "interrupted": True}, "Interrupted", ""),
        ({"verdict": "inconclusive", "doubt": "nothing ran"}, "Inconclusive: nothing ran", ""),
        ({"verdict": "violated", "cost_rises": ["more callers fail"]}, "Violated", "more callers fail"),
    ],
    ids=["error", "interrupted", "inconclusive", "cost"],
)
def test_a_page_that_is_no_pass_is_red_and_says_why(page_with, chromium, fields, headline, notice):
    header = page_with(lambda result: result.update(fields, findings=[], causes=[]))
    assert header.get_attribute("class") == "fails" and header.text.startswith(headline)
    assert notice in " ".join(each.text for each in shown(chromium, ".notice"))


def test_a_pass_over_critical_causes_says_so(page_with):
    def accept(result):
        result["verdict"] = "known"
        for finding in result["findings"]:
            finding["known"] = True

    header = page_with(accept)
    assert header.get_attribute("class") == "warns" and "still has 2 critical causes" in header.text


def test_a_very_long_trace_is_cut_with_a_notice(sandglass, chromium):
    steps = [
        {"at": 0, "do": "turn", "on": "A", "thread": "t1", "for": "2h"},
        {"at": "110m", "do": "container-dies", "thread": "t1"},
        {"at": "110m1s", "do": "turn", "on": "B", "thread": "t2"},
    ]
    sandglass("replay", sandglass.scenario(steps), "--out", "sandglass-out", exits=1)
    assert sandglass.out("report.html").stat().st_size < 150_000
    visit(chromium, sandglass.out("report.html"))
    assert "minor steps were cut" in find(chromium, ".finding .notice").text
