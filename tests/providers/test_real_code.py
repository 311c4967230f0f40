"""On upstream's own code. Skipped unless the variables in docs/architecture.md name it."""

import re

import pytest
from harness import CURRENT, KILL, REPO, commands_in, findings_of, real_guest, real_python, run_script


def test_the_adoption_kill_is_found_small_and_called_fixed(sandglass, deer_flow):
    before, after = deer_flow("5eb59cb13^"), deer_flow("5eb59cb13")
    search = ("--profile", "steady", "--strategy", "random", "--invariant", KILL, "--runs", 8)
    kills = findings_of(sandglass.json("check", *search, *real_guest(before), exits=1), KILL)
    assert len(kills[0]["scenario"]["steps"]) <= 6 and kills[0]["faults"] == []
    fixed = sandglass.json("diff", "--base", before, "--head", after, *search, *real_python())
    assert {each["change"] for each in fixed["findings"] if each["id"] == kills[0]["id"]} == {"fixed"}
    broken = sandglass.json("diff", "--base", after, "--head", before, *search, *real_python(), exits=1)
    assert {each["change"] for each in broken["findings"] if each["id"] == kills[0]["id"]} == {"new"}


def test_the_unready_pod_is_killed_only_before_its_fix(sandglass, deer_flow):
    # It needs gateways with no shared home, an upload beside a turn, and a start of over a minute.
    search = ("--backend", "provisioner", "--profile", "hostile", "--invariant", KILL, "--runs", 2000)
    findings = sandglass.json("check", *search, *real_guest(deer_flow("2a9634188^")), exits=1)["findings"]
    kill = next(each for each in findings if each["path"][-3].startswith("_create_sandbox"))
    sandglass("replay", kill["counterexample"], "--invariant", KILL, *real_guest(deer_flow("2a9634188")))


@pytest.mark.parametrize(
    "fix, search",
    [
        ("f401e7baa", ("--invariant", "no-dead-handout", "--runs", 64)),
        (
            "2a9634188",
            ("--backend", "provisioner", "--fault", "slow-start", "--invariant", KILL, "--runs", 192),
        ),
    ],
)
def test_a_real_fix_shows_as_fixed_and_its_revert_as_new(sandglass, deer_flow, fix, search):
    before, after = deer_flow(f"{fix}^"), deer_flow(fix)

    def causes(base, head, status):
        result = sandglass.json("diff", "--base", base, "--head", head, *search, *real_python(), exits=(0, 1))
        # A new cause has an id that no old one has, so only the decision is the same both ways.
        return {each["decision"] for each in result["findings"] if each["change"] == status}

    assert causes(before, after, "fixed") & causes(after, before, "new")


def test_one_more_look_up_is_not_blamed_for_a_lifetime_that_a_stalled_turn_outlasts(sandglass, deer_flow):
    trees = ("--base", deer_flow("904cee4a7^"), "--head", deer_flow("904cee4a7"))
    result = sandglass.json("diff", *trees, "--provider", "e2b", *real_python())
    assert {each["status"] for each in result["causes"]} == {"unchanged"}


def test_the_library_meets_its_expectations_on_deer_flow(sandglass, deer_flow):
    rows = sandglass.json("list", "scenarios")["scenarios"]
    names = [row["name"] for row in rows if not row["provider"].startswith("ragflow")]
    sandglass("run", *names, *real_guest(deer_flow(CURRENT)))


def test_the_library_meets_its_expectations_on_ragflow(sandglass, upstream):
    sandglass("run", "tenki-reaped", "ucloud-auth", *real_guest(upstream("SANDGLASS_RAGFLOW")))


def test_the_stale_owner_holds_without_its_flush(sandglass, deer_flow):
    text = (REPO / "scenarios/library/stale-owner.json").read_text()
    calm = re.sub(r".*redis-flush.*\n", "", text).replace(f'["{KILL}"]', "[]")
    sandglass("run", sandglass.write("calm.json", calm), *real_guest(deer_flow(CURRENT)))


@pytest.mark.parametrize("provider", ["aio", "tenki", "boxlite", "local", "e2b"])
def test_every_fault_fires_on_each_deer_flow_provider(sandglass, deer_flow, provider):
    search = ("--provider", provider, "--profile", "hostile", "--strategy", "random", "--runs", 60)
    search += ("--invariant", "tenant-isolation", "--no-shrink")
    assert all(
        sandglass.json("check", *search, *real_guest(deer_flow(CURRENT)), exits=(0, 1))[
            "faults_fired"
        ].values()
    )


def test_each_provider_block_of_the_example_config_loads(sandglass, deer_flow):
    checkout = deer_flow(CURRENT)
    example = (checkout / "config.example.yaml").read_text()
    blocks = [
        re.sub(r"(?m)^# ?", "", block) for block in re.findall(r"(?m)^# sandbox:\n(?:#(?:  .*)?\n)+", example)
    ]
    assert len(blocks) == 4
    # Each block has its optional settings commented out once more.
    opened = [
        re.sub(r"(?m)^  # (?= *(?:- )?[a-zA-Z_]+:(?: \S+)?(?: +#.*)?$)", "  ", block) for block in blocks
    ]
    for text in [example, *blocks, *opened]:
        config = sandglass.write("config.yaml", text)
        sandglass(
            "check", "--config", config, "--runs", 2, "--invariant", "no-deadlock", *real_guest(checkout)
        )


def with_real_python(script):
    return script.replace("--checkout .", " ".join(["--checkout .", *real_python()]))


def test_the_guide_takes_its_log_to_a_regression_case(deer_flow):
    checkout = deer_flow(CURRENT)
    script = f'git init -q; cp "{REPO}/examples/incident.log" .\n' + "".join(
        commands_in("docs/reproducing.md")
    )
    finished = run_script(
        with_real_python(script)
        .replace(".json --checkout", ".json --runs 400 --checkout")
        .replace("--runs 2000", "--runs 20"),
        checkout,
    )
    assert finished.returncode == 0 and "1 known cause" in finished.stdout and KILL in finished.stdout, (
        finished.stdout + finished.stderr
    )


def test_the_bisect_recipe_lands_on_the_fix(tmp_path, upstream):
    (recipe,) = commands_in("docs/reproducing.md", "bash")
    clone = f'git clone -q --shared --sparse "{upstream("SANDGLASS_DEER_FLOW_GIT")}" .'
    script = (
        f"{clone}; git sparse-checkout set backend/packages/harness backend/app\n{with_real_python(recipe)}"
    )
    finished = run_script(script, tmp_path)
    assert re.search(r"(?m)^2a9634188\w+ is the first fixed commit", finished.stdout), finished.stderr


@pytest.mark.parametrize("revision, exits", [("f212da9f8^", 1), ("f212da9f8", 0)])
def test_a_retry_on_a_session_that_nobody_made_fails(sandglass, deer_flow, revision, exits):
    turn = {"do": "turn", "thread": "t1", "for": "20s", "takes": "8s"}
    scenario = sandglass.scenario([{"at": 1, "on": "A", **turn}, {"at": 10, "on": "B", **turn}])
    flags = ("--invariant", "serves", *real_guest(deer_flow(revision)))
    result = sandglass.json("replay", scenario, *flags, exits=exits)
    assert all(each["kind"] == "call" and "404" in each["summary"] for each in result["findings"])


@pytest.mark.parametrize("revision, exits", [("189b82405^", 1), ("189b82405", 0)])
def test_the_server_gives_up_on_a_quiet_command_unless_told(sandglass, deer_flow, revision, exits):
    scenario = sandglass.scenario([{"at": 1, "do": "turn", "on": "A", "thread": "t1", "takes": "200s"}])
    sandglass("replay", scenario, "--invariant", "serves", *real_guest(deer_flow(revision)), exits=exits)
