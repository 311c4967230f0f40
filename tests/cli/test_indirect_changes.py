"""`diff` passes at once only if nothing that the code may read has changed."""

import shutil
import sys

import pytest
from harness import REPO, long_search, replace_in

pytestmark = long_search

QUICK = ("--profile", "steady", "--fault", "none", "--invariant", "no-self-kill", "--runs", 8, "--no-shrink")
HEADER = "import importlib, pathlib\nHERE = pathlib.Path(__file__).parent\nSTAGE = 'prod'\n"
RUN = "    def run(self, name, command):\n"


@pytest.fixture
def diff(sandglass):
    """The pool stops a sandbox under its caller if `unsafe` is true. `lay_out` makes the other files."""

    def run(unsafe, lay_out, exits):
        for side in ("base", "head"):
            tree = shutil.copytree(REPO / "tests/cli/warm_pool", sandglass.directory / side)
            replace_in(tree / "pool.py", "import uuid\n", f"import uuid\n{HEADER}")
            replace_in(
                tree / "pool.py", RUN, f"{RUN}        if {unsafe}:\n            docker('stop', name)\n"
            )
            lay_out(tree, side == "head")
        trees = ("--base", "base", "--head", "head", "--adapter", "head/adapter.py")
        return sandglass.json(
            "diff", *trees, "--python", sys.executable, "--gateways", 1, *QUICK, exits=exits
        )

    return run


def write(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


def test_a_file_in_a_hidden_folder(diff):
    diff(
        "(HERE / '.pool/mode').read_text() == 'True'",
        lambda tree, is_head: write(tree / ".pool/mode", str(is_head)),
        exits=1,
    )


@pytest.mark.parametrize("moves_link", [True, False])
def test_a_package_behind_a_link(diff, moves_link):
    def lay_out(tree, is_head):
        write(tree / "v1/__init__.py", f"def unsafe():\n    return {is_head and not moves_link}\n")
        write(tree / "v2/__init__.py", "def unsafe():\n    return True\n")
        (tree / "current").symlink_to("v2" if is_head and moves_link else "v1")
        (tree / "v1/peer").symlink_to("../v2")
        (tree / "v2/peer").symlink_to("../v1")
        (tree / "top").symlink_to("/")

    diff("importlib.import_module('current').unsafe()", lay_out, exits=1)


def test_an_annotation_of_a_function_that_is_handed_to_another(diff):
    def lay_out(tree, is_head):
        rule = f"def of_kind(value: {'str' if is_head else 'int'}):\n    return True\n"
        start = "import functools\nunsafe = functools.singledispatch(lambda value: False)\n"
        write(tree / "rules.py", f"{start}{rule}unsafe.register(of_kind)\n")

    diff("importlib.import_module('rules').unsafe(name)", lay_out, exits=1)


def test_a_module_whose_name_is_computed_on_a_path_that_no_run_takes(diff):
    result = diff(
        "not name and importlib.import_module('site_' + STAGE).UNSAFE",
        lambda tree, is_head: write(tree / "site_prod.py", f"UNSAFE = {is_head}\n"),
        exits=3,
    )
    assert "no run loaded site_prod.py" in result["doubt"]


@pytest.mark.parametrize("file, is_searched", [("conf/prod.json", True), ("site/prod.json", False)])
def test_a_file_whose_name_is_computed_there(diff, file, is_searched):
    result = diff(
        "not name and (HERE / 'conf' / f'{STAGE}.json').read_text() == 'True'",
        lambda tree, is_head: write(tree / file, str(is_head)),
        exits=0,
    )
    assert (result["runs"] > 0) == is_searched
