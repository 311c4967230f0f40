"""Plays or exports the plan in the file that the first argument names."""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .engine import isolation
from .engine.world import EngineWorld
from .export.bundle import GUEST, bundle
from .export.story import arguments_of, compact, write_test
from .judge import JUDGED_ALWAYS
from .setup import BrokeDown, Setup, Unplayable
from .stage import Performance, Stage
from .world import World


def _setup_of(plan: dict[str, Any]) -> Setup:
    adapter = plan["adapter"] and os.path.relpath(plan["adapter"], plan["checkout"])
    # An adapter's failures may be by design, unless the simulated run says otherwise.
    always = JUDGED_ALWAYS + ([] if adapter else ["serves"])
    return Setup(
        use=adapter or plan["use"],
        config={key: value for key, value in plan["config"].items() if key != "use"},
        judges=[plan["violates"]] if "violates" in plan else always,
        landmark=adapter or plan["package"],
        import_roots=["."] if adapter else plan["import_roots"].split(),
        own_callers=plan["own_callers"],
        idle_timeout=plan["idle_timeout"],
        checkout=plan["checkout"],
    )


def _runtime_for(plan: dict[str, Any]) -> str:
    entries = [GUEST / "sandglass_live/stage.py", GUEST / "sandglass_live/gateway_process.py"]
    if not plan["adapter"]:
        entries.append(GUEST / plan["module"] / "live.py")
    if not entries[-1].exists():
        raise Unplayable("this application has no live form")
    kind = "AdapterApplication" if plan["adapter"] else "LiveApplication"
    return f'{bundle(entries)}\n\nif __name__ == "__main__":\n    run_gateway({kind})\n'


def _say(text: str, file: Any = sys.stdout) -> None:
    print(
        "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text), file=file
    )


def _result_of(plan: dict[str, Any], setup: Setup, seen: Performance) -> dict[str, Any]:
    missed = f"this did not come: {seen.order.first_missed}" if seen.order.first_missed else ""
    other = seen.order.first_unplanned and f"this came unplanned: {seen.order.first_unplanned}"
    # Where the simulation holds, one more poll or renewal takes nothing from the verdict.
    not_forced = "; ".join(filter(None, (missed, other))) if missed or "violates" in plan else ""
    callers = seen.record.callers
    return {
        "verdict": "violated" if seen.violations else "inconclusive" if not_forced else "holds",
        "judged": setup.judges,
        "cause": plan.get("cause", ""),
        "violations": [asdict(each) for each in seen.violations],
        "not_forced": not_forced,
        "callers": [
            {
                "name": step["name"],
                "simulated": step["outcome"],
                "live": callers[step["name"]].outcome if step["name"] in callers else "never began",
                "error": callers[step["name"]].error if step["name"] in callers else "",
            }
            for step in plan["steps"]
            if "outcome" in step
        ],
        "engine": seen.record.engine,
        "stand_ins": [
            "Docker, and " * (not seen.record.engine) + "the server in each container",
            *sorted(seen.record.stand_ins),
        ],
        "seconds": plan["until"],
    }


def _play(plan: dict[str, Any], setup: Setup, runtime: str) -> int:
    shortened = ", shortened" if plan["is_shortened"] else ""
    what = f"{plan['summary']}{shortened}" if "summary" in plan else "a run that holds in simulation"
    _say(f"Playing live: {what}. This takes about {plan['until'] + 3:.0f} s.", sys.stderr)
    with tempfile.NamedTemporaryFile("w", suffix=".py", encoding="utf-8") as program:
        program.write(f"from __future__ import annotations\n{runtime}")
        program.flush()
        stage = Stage(setup, compact(plan["order"]), Path(program.name))
    for method, arguments in map(arguments_of, plan["steps"]):
        getattr(stage, method)(**arguments)
    seen = stage.play(plan["until"], EngineWorld if plan["has_engine"] else World)
    result = _result_of(plan, setup, seen)
    if plan["json"]:
        print(json.dumps(result, indent=2))
    else:
        for each in result["callers"]:
            _say(f"{each['name']}: {each['live']} (simulated: {each['simulated']}) {each['error']}".strip())
        if result["engine"]:
            _say(f"Engine: {result['engine']}.")
        _say(f"Stand-ins: {'; '.join(result['stand_ins'])}.\nJudged: {', '.join(setup.judges)}.")
        for violation in seen.violations:
            _say(f"Violated live: {violation!r}")
        if result["verdict"] == "holds":
            _say("It holds live.")
    if result["verdict"] == "inconclusive":
        raise BrokeDown(f"the order could not be forced, since {result['not_forced']}")
    return int(bool(seen.violations))


def main() -> int:
    # The first is this package's own place, which the gateways must do without.
    python_path = os.environ["PYTHONPATH"]
    os.environ["PYTHONPATH"] = python_path.partition(":")[2]
    plan = json.loads(Path(sys.argv[1]).read_bytes())
    try:
        if plan["has_engine"] and not isolation.is_inside():
            return isolation.run_isolated(json.dumps(plan).encode(), python_path)
        if plan["has_engine"]:
            isolation.furnish()
        setup, runtime = _setup_of(plan), _runtime_for(plan)
        if plan["command"] == "export":
            sys.stdout.buffer.write(write_test(plan, setup, runtime).encode())
            return 0
        return _play(plan, setup, runtime)
    except (Unplayable, BrokeDown) as error:
        _say(f"sandglass: {error}", sys.stderr)
        return 2 if isinstance(error, Unplayable) else 3
    except Exception:
        # Python's own exit status would say that the violation has shown.
        _say(f"sandglass: the replay broke down\n{traceback.format_exc()}", sys.stderr)
        return 3
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise


sys.exit(main())
