"""A build with the two folders beside this file, and one more row in each table. See cmake/tests.cmake."""

import json
import re

import pytest
from harness import BINARY, REPO, as_guest, findings_of

WITH_TOYS = BINARY.parent / "plug_in/sandglass"
SEARCH = ("check", "--provider", "notebook", "--invariant", "tenant-isolation", "--runs", 128)
GENERAL = "api campaign cli cmake logs model reports scenarios sim bridge python".split()
NAMES = re.compile(
    r"deer[-_ ]?flow|rag[-_ ]?flow|(?<![a-z])aio(?![a-z])|(?<![a-z])del:|ownership\."
    r"|/api/sandboxes|/v1/sandbox|/mnt/user-data|agent_sandbox",
    re.IGNORECASE,
)


def lines_that_name_an_application(root):
    files = [path for folder in GENERAL for path in (root / folder).rglob("*")]
    files += [path for path in (root / "providers").glob("*") if path.name != "applications.cpp"]
    return [
        f"{path.relative_to(root)}:{number}"
        for path in sorted(files)
        # The library's scenarios, and the schema that the program prints, are data.
        if path.suffix in (".cpp", ".hpp", ".py", ".js", ".html", ".css")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if NAMES.search(line)
    ]


def test_no_general_folder_names_an_application():
    assert lines_that_name_an_application(REPO) == []


@pytest.mark.parametrize("line", ["DeerFlow", "// as in RAGFlow", 'name == "aio"', 'starts_with("del:")'])
def test_a_general_file_that_names_one_is_caught(tmp_path, line):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/oracle.cpp").write_text(f"\n{line}\n")
    assert lines_that_name_an_application(tmp_path) == ["model/oracle.cpp:2"]


@pytest.mark.parametrize(
    "code", [[], as_guest(REPO / "tests/plug_in/notebook/checkout")], ids=["native", "guest"]
)
def test_the_toy_fault_shows_the_toy_applications_bug(sandglass, code):
    found = findings_of(sandglass.json(*SEARCH, *code, binary=WITH_TOYS, exits=1), "tenant-isolation")
    shared = [each for each in found if each["kind"] == "shared" and "ticket-repeats" in each["faults"]]
    finding = min(shared, key=lambda each: len(each["scenario"]["steps"]))
    assert finding["faults"] == ["ticket-repeats"] and finding["path"][0] == "execute"
    assert sorted(step["do"] for step in finding["scenario"]["steps"]) == ["cell", "cell", "ticket-repeats"]
    replayed = sandglass("replay", finding["counterexample"], *code, binary=WITH_TOYS, exits=1)
    assert "hands out the last ticket again" in replayed.stdout


@pytest.mark.parametrize("flags", [("--with", "own-container"), ("--fault", "crash")])
def test_the_bug_needs_both_the_fault_and_the_unfixed_code(sandglass, flags):
    assert sandglass.json(*SEARCH, *flags, binary=WITH_TOYS)["verdict"] == "holds"


def test_the_lists_the_schema_and_the_config_rules_know_the_toys(sandglass):
    faults = sandglass.json("list", "faults", binary=WITH_TOYS)["faults"]
    assert [fault["providers"] for fault in faults if fault["name"] == "ticket-repeats"] == ["notebook"]
    schema = json.loads(sandglass("schema", binary=WITH_TOYS).stdout)["properties"]
    assert "notebook" in schema["provider"]["enum"]
    assert "cell" in schema["steps"]["items"]["properties"]["do"]["enum"]
    config = sandglass.write("settings.yaml", "kernels: 0\n")
    assert "must be at least 1" in sandglass(*SEARCH, "--config", config, binary=WITH_TOYS, exits=2).stderr


def test_the_toys_change_no_other_providers_runs(sandglass):
    search = ("check", "--profile", "hostile", "--runs", 128, "--no-shrink")
    digests = {sandglass.json(*search, binary=each, exits=1)["digest"] for each in (BINARY, WITH_TOYS)}
    assert len(digests) == 1
