"""Writes the test: the story of the race at the top, and then its setup and its order."""

from __future__ import annotations

import re
import textwrap
from dataclasses import asdict
from itertools import groupby
from typing import Any

from ..setup import Setup

_HEADING = """
It needs Linux, and `redis-server` on the path if the race uses Redis. It starts a process for each
gateway and each container, on a loopback address of its own, and needs no Docker. Run it with pytest from
within the checkout, or set RACE_CHECKOUT to its top. RACE_USE names another provider class or adapter file.
"""
_USUAL = {"user": "default", "is_async": False}


def _as_text(text: str) -> str:
    """Fit for a comment or a docstring, whatever is in it."""
    return ascii(text)[1:-1].replace("\\'", "'").replace('"', "'")


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [tuple(map(_rounded, each)) for each in value]
    return round(value, 3) if isinstance(value, float) else value


def arguments_of(step: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The method of `Stage` that plays the step, and what it takes."""
    kept = {key: value for key, value in step.items() if key not in ("do", "outcome")}
    ordered = {
        key: kept.pop(key) for key in ("name", "at", "on", "thread", "calls", "ends") if key in kept
    } | kept
    return step["do"].replace(" ", "_"), {
        key: _rounded(value) for key, value in ordered.items() if _USUAL.get(key, ...) != value
    }


def compact(order: list[list[Any]]) -> list[tuple[Any, ...]]:
    """A call that nothing comes between takes one row."""
    rows: list[tuple[Any, ...]] = []
    for key, group in groupby(order, key=lambda row: row[1:5]):
        for at, *_, phase in group:
            rows.append((round(at, 3), *key, phase) if phase else (round(at, 3), *key))
            if [row[1:] for row in rows[-3:]] == [(*key, each) for each in ("sent", "lands", "answered")]:
                rows[-3:] = [(rows[-3][0], *key, rows[-1][0])]
    return rows


def _statement(step: dict[str, Any]) -> str:
    method, arguments = arguments_of(step)
    parts = [
        ascii(value) if key == "name" and "thread" in step else f"{key}={value!a}"
        for key, value in arguments.items()
    ]
    whole = f"    stage.{method}({', '.join(parts)})"
    if len(whole) <= 110:
        return whole
    # Only a list of numbers may be broken, since any other part may have a string in it.
    lines = [
        textwrap.fill(each, 100, subsequent_indent=" " * 15) if "'" not in each else each for each in parts
    ]
    return f"    stage.{method}(\n" + "".join(f"        {each},\n" for each in lines) + "    )"


def _story_lines(plan: dict[str, Any]) -> list[str]:
    lines = [(step["at"], 0, _statement(step)) for step in plan["steps"]]
    story = plan.get("story", {"moments": []})
    for moment in story["moments"]:
        is_step = moment["kind"] == "fault" or moment["text"].startswith("begins ")
        if moment["key"] and not is_step:
            lane = story["lanes"][moment["lane"]] + (" logs:" if moment["kind"] == "log" else "")
            who = "THE HARM:" if moment["kind"] == "violation" else lane
            text = _as_text(f"{who} {moment['text']}") + ("  <- THE DECISION" if moment["decides"] else "")
            lines.append((moment["seconds"], 1, f"    # {moment['seconds']:.1f} s: {text}"))
    return [line for *_, line in sorted(lines, key=lambda each: each[:2])]


def _docstring(text: str, indent: str) -> str:
    return "\n".join(textwrap.wrap(_as_text(text), 104, subsequent_indent=indent, break_long_words=False))


def write_test(plan: dict[str, Any], setup: Setup, runtime: str) -> str:
    title = plan.get("title", "A scenario that holds")
    name = "_".join(re.findall(r"[a-z]+", title.lower().partition(",")[0].replace("'", ""))[:12])
    summary = (
        f"It fails while this can happen: {plan['summary']}."
        if "summary" in plan
        else "It must go on holding."
    )
    settings = {key: ascii(value) for key, value in asdict(setup).items()}
    settings |= {
        "use": f"os.environ.get('RACE_USE', {setup.use!a})",
        "checkout": "os.environ.get('RACE_CHECKOUT', '')",
    }
    return "\n".join(
        [
            f'"""{_docstring(title + ".", "")}\n{_HEADING}"""\n',
            "# ruff: noqa: E402",
            "from __future__ import annotations\n\n",
            f"def test_{name}():",
            f'    """{_docstring(summary, "    ")}\n',
            f"    It takes about {plan['until']:.0f} s. Times are in seconds.",
            '    ORDER, below, puts each call in its place.\n    """',
            "    stage = Stage(setup_of_race(), ORDER, Path(__file__))",
            *_story_lines(plan),
            f"    seen = stage.play(until={plan['until']:.1f})",
            "    print('Stand-ins:', *sorted(seen.record.stand_ins), sep='\\n  ')",
            "    seen.check_order()",
            "    assert not seen.violations\n\n",
            "def setup_of_race():\n    return Setup(",
            *(f"        {key}={value}," for key, value in settings.items()),
            "    )\n\n",
            "# The time, the gateway, the caller, what happens, and to what. A call has the time of",
            "# its answer; or, if something comes between, a row each for being sent, landing and answered.",
            "ORDER = [",
            *(f"    {row!a}," for row in compact(plan["order"])),
            "]\n",
            "# Nothing below is particular to this race.\n",
            runtime,
        ]
    )
