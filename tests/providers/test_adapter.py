import shutil
import sys

import pytest
from harness import ONE_TURN, REPO, commands_in, findings_of, long_search, replace_in, run_script

EXAMPLE = REPO / "examples/adapter"
IN_CHECK_IN = "        self.store.delete(name)\n\n    def sweep_forever"


@pytest.fixture
def adapter(tmp_path, bare_python):
    """The example, with code added to the pool's check-in and to the top of the adapter."""

    def make(in_pool="pass", in_adapter=""):
        shutil.copytree(EXAMPLE, tmp_path / "mine", dirs_exist_ok=True)
        pool, top = tmp_path / "mine/pool.py", tmp_path / "mine/adapter.py"
        pool.write_text(pool.read_text().replace(IN_CHECK_IN, f"        {in_pool}\n{IN_CHECK_IN}"))
        top.write_text(f"import sandglass\n{in_adapter}\n{top.read_text()}")
        return ["--adapter", top, "--python", bare_python]

    return make


@long_search
def test_the_example_has_a_race_and_its_fix_holds(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    racy, fixed = (run_script(script, tmp_path) for script in commands_in("docs/adapters.md"))
    assert racy.returncode == 1 and "sent by pool.py:" in racy.stdout, racy.stdout + racy.stderr
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr
    assert len((EXAMPLE / "adapter.py").read_text().splitlines()) < 60


def test_a_pool_that_fails_most_of_its_callers_does_not_hold(sandglass, adapter):
    flags = adapter(in_adapter="import itertools; calls = itertools.count(1)")
    replace_in(
        flags[1],
        "return self.pool.check_out",
        "1 / (next(calls) % 10 == 0)\n        return self.pool.check_out",
    )
    search = ("--profile", "steady", "--fault", "none", "--runs", 4, "--config", EXAMPLE / "fixed.yaml")
    assert findings_of(sandglass.json("check", *flags, *search, exits=1), "serves")


@pytest.mark.parametrize(
    "use, advice, supply",
    [
        (
            "assert docker('top', name).stdout == name",
            'supply_docker("top"',
            "sandglass.supply_docker('top', lambda words: (0, words[0], ''))",
        ),
        (
            "assert self.store.strlen(name) == 5",
            'supply_redis("STRLEN"',
            "sandglass.supply_redis('strlen', \"return #redis.call('GET', KEYS[1])\")",
        ),
        (
            "import psutil; assert psutil.pids() == [1]",
            'supply_module("psutil"',
            "sandglass.supply_module('psutil', pids=lambda: [1])",
        ),
        (
            "assert subprocess.check_output(['helm', 'get']) == b'get'",
            'supply_program("helm"',
            "sandglass.supply_program('helm', lambda words: (0, words[0], ''))",
        ),
        (
            "assert subprocess.check_output(['kubectl', 'get']) == b'get'",
            "--backend kubernetes",
            "sandglass.supply_program('kubectl', lambda words: (0, words[0], ''))",
        ),
        (
            "import requests; assert requests.get('https://example.com/a').text == '/a'",
            'supply_http("example.com"',
            "sandglass.supply_http('example.com', lambda request: (200, request.path))",
        ),
    ],
    ids=["docker", "redis", "import", "program", "kubectl", "http"],
)
def test_what_is_not_modelled_is_named_with_its_line_and_can_be_supplied(
    sandglass, adapter, use, advice, supply
):
    scenario = sandglass.scenario(ONE_TURN)
    error = sandglass("replay", scenario, *adapter(use), exits=3).stderr
    assert "not modelled" in error and 'pool.py", line 52' in error and advice in error
    result = sandglass.json("replay", scenario, *adapter(use, supply))
    assert result["verdict"] == "holds" and not result["errors"]


def test_a_file_that_is_no_adapter_is_refused(sandglass):
    flags = ("check", "--runs", 1, "--python", sys.executable, "--adapter")
    assert "missing.py" in sandglass(*flags, "missing.py", exits=2).stderr
    assert "sandglass.Adapter" in sandglass(*flags, sandglass.write("empty.py", "x = 1"), exits=(2, 3)).stderr
