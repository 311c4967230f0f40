import re
import subprocess
import sys
import tarfile

import pytest
from harness import BINARY, KILL, REPO, SANITIZED, UNMARKED_STOP, Sandglass, as_guest, run_script

pytestmark = pytest.mark.skipif(SANITIZED, reason="packages are made of a release build")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    subprocess.run(["cpack", "-B", directory], cwd=BINARY.parent, check=True, capture_output=True)
    return directory


@pytest.fixture(scope="module")
def prefix(packages):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as tarball:
        tarball.extractall(packages / "unpacked")
    return next((packages / "unpacked").iterdir()).rename(packages / "any prefix")


def test_the_deb_and_the_tarball_find_races_from_any_prefix(tmp_path, packages, prefix, toy):
    subprocess.run(["dpkg-deb", "-x", next(packages.glob("*.deb")), tmp_path / "deb"], check=True)
    (tmp_path / "link").symlink_to(prefix / "bin/sandglass")
    sandglass = Sandglass(tmp_path)
    search = ("check", "--profile", "steady", "--strategy", "random", "--runs", 10, "--invariant", KILL)
    for binary in (tmp_path / "link", tmp_path / "deb/usr/bin/sandglass"):
        assert re.fullmatch(r"sandglass [\d.]+\n", sandglass("--version", binary=binary).stdout)
        assert KILL in sandglass("run", "stale-owner", "--runs", 1, binary=binary).stdout
        assert KILL in sandglass(*search, *as_guest(toy(UNMARKED_STOP)), binary=binary, exits=1).stdout
    for path in (path for path in prefix.rglob("*") if path.suffix in (".cmake", ".py")):
        assert str(REPO) not in path.read_text()
    assert (prefix / "share/sandglass/scenario.schema.json").exists()
    adapter = (
        "--adapter",
        prefix / "share/sandglass/examples/adapter/adapter.py",
        "--python",
        sys.executable,
    )
    sandglass("check", *adapter, "--runs", 2, "--invariant", "no-deadlock", binary=tmp_path / "link")


def test_the_example_project_builds_against_the_package_and_prints_a_shrunk_timeline(tmp_path, prefix):
    script = 'cmake -S "$P/share/sandglass/examples/library" -B . -G Ninja -DCMAKE_PREFIX_PATH="$P"; ninja'
    built = run_script(f"{script}; ./pool_test", tmp_path, P=str(prefix), RC_PARAMS="seed=1")
    assert built.returncode == 0, built.stdout + built.stderr
    racy = run_script("./pool_test 2>&1", tmp_path, POOL_RACE="1", RC_PARAMS="seed=1")
    assert racy.returncode != 0 and "-kill" in racy.stdout and racy.stdout.count('"do"') <= 4


def test_the_man_page_names_every_command_and_flag(sandglass, prefix):
    page = (prefix / "share/man/man1/sandglass.1").read_text().replace("\\-", "-")
    commands = re.findall(r"(?m)^  ([a-z]+) ", sandglass("--help").stdout)
    flags = {
        flag for each in commands for flag in re.findall(r"(?m)^  (--[a-z-]+)", sandglass(each, "-h").stdout)
    }
    assert len(commands) >= 9 and [word for word in [*commands, *flags] if word not in page] == []
    assert [flag for flag in flags if flag not in (REPO / "docs/commands.md").read_text()] == []


@pytest.mark.parametrize(
    "line, completed",
    [("che", "check"), ("run stale-o", "stale-owner"), ("check --str", "--strategy")]
    + [("check --without health", "health-check")],
)
def test_the_shell_completes_commands_flags_and_names(tmp_path, prefix, line, completed):
    script = f"""source "$P/share/bash-completion/completions/sandglass"
        COMP_WORDS=(sandglass {line}); COMP_CWORD={len(line.split())}
        _sandglass sandglass "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    assert run_script(script, tmp_path, P=str(prefix)).stdout == completed + "\n"
