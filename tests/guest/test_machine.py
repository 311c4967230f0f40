"""Ordinary Python gives in the guest what it gives outside."""

import subprocess
import sys
import textwrap

import pytest
from harness import ONE_TURN, REPO, SANITIZED, python_with_clients

PROGRAMS = {
    "files": """
        import pathlib, shutil, tempfile
        with tempfile.TemporaryDirectory() as directory:
            path = pathlib.Path(directory) / "a" / "b.txt"
            path.parent.mkdir()
            path.write_text("héllo", encoding="latin-1")
            with open(path, "r+b") as file:
                file.write(b"J")
            print(path.read_bytes(), path.stat().st_size)
            shutil.copytree(path.parent, f"{directory}/c")
            os.symlink(path, f"{directory}/link")
            os.replace(f"{directory}/c/b.txt", f"{directory}/d.txt")
            print(sorted(str(each.relative_to(directory)) for each in pathlib.Path(directory).rglob("*")))
            print(pathlib.Path(directory, "link").resolve().name, os.path.exists(f"{directory}/c/b.txt"))
            for mode in ("x", "r"):
                try:
                    open(path if mode == "x" else f"{path}.missing", mode)
                except OSError as error:
                    print(type(error).__name__)
        """,
    "no terminal": """
        import fcntl, termios
        with open(os.devnull) as file:
            try:
                fcntl.ioctl(file, termios.TIOCGWINSZ, bytes(8))
            except OSError as error:
                print(error.errno, file.isatty())
        """,
    "threads": """
        import concurrent.futures, contextvars, queue
        own, work = threading.local(), queue.Queue()
        own.name = "first"
        worker = threading.Thread(target=lambda: work.put(getattr(own, "name", "none")))
        worker.start()
        print(work.get(timeout=5), own.name)
        worker.join()
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            print(list(pool.map(abs, [-1, -2, -3])))
        print(threading.main_thread().is_alive(), worker.is_alive())
        """,
    "asyncio": """
        async def linger():
            try:
                await asyncio.sleep(100)
            finally:
                await asyncio.sleep(0)
                print("cleaned up")
        async def main():
            task = asyncio.create_task(linger())
            async with asyncio.TaskGroup() as group:
                slept = group.create_task(asyncio.sleep(0.01, "slept"))
            try:
                async with asyncio.timeout(0.01):
                    await asyncio.Event().wait()
            except TimeoutError:
                print(slept.result(), task.done(), await asyncio.to_thread(len, "ab"))
            child = await asyncio.create_subprocess_shell("echo one && false || echo two", stdout=-1)
            print((await child.communicate())[0], child.returncode)
        asyncio.run(main())
        """,
    "logging": """
        import io, logging
        seen, logger = io.StringIO(), logging.Logger("mine")
        logger.addHandler(logging.StreamHandler(seen))
        logger.setLevel(logging.DEBUG)
        logger.debug("%s!", "heard")
        print(seen.getvalue().strip())
        """,
    "waiting on the clock": """
        end = time.monotonic() + 0.05
        while time.monotonic() <= end:
            pass
        print("later")
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_prints_the_same_inside_as_outside(sandglass, name):
    program = "import asyncio, os, threading, time\n" + textwrap.dedent(PROGRAMS[name])
    outside = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert sandglass.prints(program) == outside.splitlines()


@pytest.mark.parametrize(
    "state",
    [
        "from collections.abc import Callable\nReapable = Callable[[], bool]",
        "own = threading.local()",
        "import functools\ncached = functools.lru_cache(print)",
        "import queue\nwork = queue.Queue()",
        "import logging\nlogging.basicConfig(level='DEBUG')",
        "import random\nrandom.seed(1)",
        "import weakref\nknown = weakref.WeakValueDictionary()",
        "import contextvars\nwho = contextvars.ContextVar('who')\nwho.set(1)",
    ],
)
def test_anything_at_the_top_of_a_module_leaves_each_life_its_own_copy(sandglass, state):
    adapter = f"""import threading, sandglass
{state}
seen = []
class Fresh(sandglass.Adapter):
    def start(self):
        assert not seen
        seen.append(1)
    def acquire(self, thread_id, user_id): return ""
    def call(self, sandbox, command): return ""
    def release(self, sandbox_id): pass
"""
    flags = ("--runs", 3, "--jobs", 1, "--invariant", "no-deadlock")
    result = sandglass.json(
        "run", sandglass.scenario(ONE_TURN), *flags, *sandglass.adapter(adapter), exits=(0, 3)
    )
    assert result["runs"] == 3 and not result["error"]


def test_every_package_of_the_checkout_and_each_file_beside_the_adapter_can_be_imported(sandglass):
    for path, text in {
        "tree/src/laid_out/__init__.py": "from . import inner",
        "tree/src/laid_out/inner.py": "from dataclasses import *\n@dataclass\nclass Value: number: 'int'",
        "tree/libs/other/pyproject.toml": "",
        "tree/libs/other/sibling/namespace.py": "NAME = 'sibling'",
        "tree/tools/on_the_path.py": "NAME = 'added'",
        "beside.py": "NAME = 'beside'",
    }.items():
        (sandglass.directory / path).parent.mkdir(parents=True, exist_ok=True)
        sandglass.write(path, text)
    code = """
        import importlib, pickle, beside, laid_out, sibling.namespace
        sys.path.insert(0, os.path.dirname(__file__) + "/tree/tools")
        print(beside.NAME, sibling.namespace.NAME, importlib.import_module("on_the_path").NAME)
        print(pickle.loads(pickle.dumps(laid_out.inner.Value(1))))
        try:
            import not_there
        except ImportError as error:
            print(error)
        """
    assert sandglass.prints(code, "--checkout", "tree") == [
        "beside sibling added",
        "Value(number=1)",
        "No module named 'not_there'",
    ]


@pytest.mark.parametrize(
    "code, message",
    [
        ("import not_there; not_there.go()", "the module not_there is missing"),
        ("import multiprocessing; multiprocessing.Process().start()", "not modelled: multiprocessing"),
        (
            "import socket; socket.create_connection(('db.internal', 5432))",
            "not modelled: the host db.internal:5432",
        ),
        (
            "import ctypes; ctypes.CDLL(None).mkdir(b'made', 0o777); time.sleep(1)",
            "refused: code in C reached for a real",
        ),
        (
            "import ctypes; ctypes.CDLL(None).socket(2, 1, 0); time.sleep(1)",
            "refused: code in C reached for a real",
        ),
        ("import ctypes; ctypes.CDLL(None).pause()", "a call into C that blocks"),
        ("while True: threading.Thread(target=time.sleep, args=[9]).start()", "out of threads"),
        pytest.param(
            "try: bytearray(1 << 33)\nexcept Exception: time.sleep(1)",
            "out of memory",
            marks=pytest.mark.skipif(SANITIZED, reason="the sanitizers need all the memory"),
        ),
    ],
)
def test_what_cannot_be_simulated_is_a_breakdown_at_its_line(sandglass, code, message):
    error = sandglass.prints(code, exits=3)
    assert message in error and 'File "adapter.py", line' in error
    assert not (sandglass.directory / "made").exists()


def test_a_glob_sees_the_simulated_disk_on_python_3_13(sandglass):
    code = """
        from pathlib import Path
        Path("/srv/a").mkdir()
        Path("/srv/a/b").touch()
        print(*Path("/srv").rglob("*"), *Path("/srv").glob("*/b"))
        """
    assert sandglass.prints(code, python=python_with_clients("3.13")) == ["/srv/a /srv/a/b /srv/a/b"]


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_a_seed_gives_one_digest_on_each_python(sandglass, version):
    python = sys.executable if version == "3.11" else python_with_clients(version)
    flags = (
        "--adapter",
        REPO / "tests/guest/async_pool.py",
        "--python",
        python,
        "--profile",
        "hostile",
        "--no-shrink",
    )
    results = [
        sandglass.json(
            "check",
            *flags,
            "--runs",
            6,
            "--strategy",
            "aimed",
            "--invariant",
            "tenant-isolation",
            "--jobs",
            jobs,
            exits=(0, 1),
        )
        for jobs in (1, 2)
    ]
    assert results[0]["digest"] == results[1]["digest"] and results[0]["judged"]["tenant-isolation"]


def test_code_that_does_not_repeat_itself_is_named(sandglass):
    adapter = """
        import json, subprocess, time, sandglass
        class Drifting(sandglass.Adapter):
            def start(self):
                json.starts = getattr(json, "starts", 0) + 1
                time.sleep(json.starts)
            def acquire(self, thread_id, user_id): return ""
            def call(self, sandbox, command): return ""
            def release(self, sandbox_id): pass
        """
    error = sandglass(
        "run", sandglass.scenario(ONE_TURN), "--runs", 4, *sandglass.adapter(adapter), exits=3
    ).stderr
    assert "differ" in error


def test_doctor_lists_every_problem_that_it_can_see(sandglass, bare_python):
    adapter = """
        import multiprocessing, subprocess, requests, sandglass
        import not_there
        class Ailing(sandglass.Adapter):
            def start(self): pass
            def acquire(self, thread_id, user_id): return ""
            def call(self, sandbox, command): return ""
            def release(self, sandbox_id): pass
            def never_called(self):
                subprocess.run(["helm", "list"])
                multiprocessing.Pool()
                requests.get("https://api.example.com/v1")
                requests.Request()
        """
    output = sandglass("doctor", *sandglass.adapter(adapter, bare_python), exits=3).stdout
    for problem in (
        "3: the module not_there is missing",
        "10: not modelled: running 'helm'",
        "11: not modelled: multiprocessing.Pool",
        "12: not modelled: the host api.example.com",
        "13: not modelled: requests.Request",
        "every caller of the trial runs failed",
    ):
        assert problem in output
    sandglass("doctor", "--adapter", REPO / "examples/adapter/adapter.py", "--python", bare_python)
