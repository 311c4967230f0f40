"""Runs each reported race on the revisions where it should show and hold, and prints a table."""

import json
import sys
from typing import Any

from harness import REPOSITORY, Sandglass, make_parser, print_heading, print_row

LIBRARY = REPOSITORY / "scenarios/library"


def broken(result: Any, scenario: Any) -> list[str]:
    """The cases that the scenario is about, and that its runs broke."""
    if result["error"]:
        sys.exit(result["error"])
    expect = scenario["expect"]
    about = expect.get("holds", []) + expect.get("violates", [])
    found = {f"{finding['invariant']}/{finding['kind']}" for finding in result["findings"]}
    return sorted(case for case in found if case in about or case.partition("/")[0] in about)


def idle_cost(sandglass: Sandglass, scenario: Any, code: list[object]) -> str:
    """For a report that breaks no invariant: what its first step costs, against a turn in its place."""
    with_turn = {**scenario, "steps": [{**scenario["steps"][0], "do": "turn"}, *scenario["steps"][1:]]}
    seconds = [
        sandglass.result("replay", sandglass.write("cost.json", each), *code)["measures"]["all"]["idle_ms"]
        / 1000
        for each in (scenario, with_turn)
    ]
    return f"{seconds[0]:,.0f} idle sandbox-seconds, against {seconds[1]:,.0f}"


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("clone", help="a clone of deer-flow")
    options = parser.parse_args()
    sandglass = Sandglass(options.sandglass, options.python)

    print_heading("report", "scenario", "at", "it shows", "at", "it holds")
    rows = sorted(
        (row for row in sandglass.listed("scenarios") if row["report"]), key=lambda row: str(row["report"])
    )
    all_as_stated = True
    for row in rows:
        scenario = json.loads((LIBRARY / f"{row['name']}.json").read_text())
        before = sandglass.guest(sandglass.take_out(options.clone, row["shows_at"]))
        if scenario["expect"] == {"violates": []}:
            shown = idle_cost(sandglass, scenario, before)
        elif "errors" in scenario["expect"] and not scenario["expect"].get("violates"):
            met = sandglass.result("run", row["name"], *before)["scenarios"][0]["met"]
            shown = ", ".join(f'"{error}"' for error in scenario["expect"]["errors"] if met)
        else:
            shown = ", ".join(
                f"`{case}`" for case in broken(sandglass.result("run", row["name"], *before), scenario)
            )
        held = ""
        if row["holds_at"]:
            after = sandglass.guest(sandglass.take_out(options.clone, row["holds_at"]))
            held = "yes" if sandglass.result("run", row["name"], *after)["scenarios"][0]["met"] else "NO"
        all_as_stated &= bool(shown) and held != "NO"
        link = f"[{row['report']}]({scenario['history']['report']})"
        fix = f"`{row['holds_at']}`" if row["holds_at"] else ""
        print_row([link, f"`{row['name']}`", f"`{row['shows_at']}`", shown or "NOTHING", fix, held])
    return 0 if all_as_stated else 1


if __name__ == "__main__":
    sys.exit(main())
