import json

import jsonschema
import pytest
from harness import REPO, long_search

LIBRARY = {path.stem: json.loads(path.read_text()) for path in sorted((REPO / "scenarios/library").iterdir())}
NATIVE = [
    name
    for name, each in LIBRARY.items()
    if each.get("provider") not in ("local", "e2b") and each.get("preempt") != "lines"
]
STAND_INS = [name for name in NATIVE if "stand_in" in LIBRARY[name].get("history", {})]


@pytest.mark.parametrize("name", NATIVE)
def test_each_library_scenario_meets_its_expectation_natively(sandglass, name):
    assert sandglass.json("run", name)["scenarios"][0]["met"]


@pytest.mark.parametrize("name", STAND_INS)
def test_a_fixed_race_shows_again_without_the_guards_that_fixed_it(sandglass, name):
    guards = ",".join(LIBRARY[name]["history"]["stand_in"])
    findings = sandglass.json("run", name, "--without", guards, exits=1)["findings"]
    broken = {
        case for each in findings for case in (each["invariant"], f"{each['invariant']}/{each['kind']}")
    }
    assert broken & set(LIBRARY[name]["expect"]["holds"])


@long_search
def test_the_published_schema_is_current_and_fits_what_sandglass_reads_and_writes(sandglass):
    schema = json.loads(sandglass("schema").stdout)
    assert schema == json.loads((REPO / "scenarios/scenario.schema.json").read_text())
    found = sandglass.json("check", "--profile", "hostile", "--runs", 300, exits=1)["findings"]
    imported = json.loads(sandglass("import", REPO / "examples/incident.log").stdout)
    validator = jsonschema.validators.validator_for(schema)(schema)
    for scenario in [*LIBRARY.values(), imported, *(each["scenario"] for each in found)]:
        validator.validate(scenario)
    for step in ({"at": 0, "do": "trun"}, {"at": 0, "do": "turn", "on": "A"}, {"do": "redis-flush"}):
        assert not validator.is_valid({"format": 1, "steps": [step]})
