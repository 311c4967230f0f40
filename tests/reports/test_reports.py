import json
import re
from xml.etree import ElementTree


def test_names_stay_text_in_the_terminal_markdown_and_annotations(sandglass, hostile_names):
    assert "\x1b" not in hostile_names and "\n::" not in hostile_names
    markdown = sandglass.out("report.md").read_text()
    assert "<img" not in markdown and "@you" not in markdown
    for diagram in re.findall(r"```mermaid\n(.*?)```", markdown, re.DOTALL):
        assert not re.search(r"[;<`%|]", re.sub(r"#\d+;|<br/>", "", diagram))
    annotations = sandglass("report", "sandglass-out", "--format", "github").stdout.splitlines()
    assert annotations and all(re.match("::(error|notice) title=sandglass", line) for line in annotations)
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
    result["findings"] = [{**result["findings"][0], "cause": f"c-{number}"} for number in range(200)]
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
