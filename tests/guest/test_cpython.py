"""CPython's own tests, inside the guest."""

import re
import sys

import pytest
from harness import ONE_TURN, REPO, long_search

ADAPTER = REPO / "tests/guest/cpython_adapter.py"
LOCKS = "LockTests PyRLockTests CRLockTests Event Condition Semaphore BoundedSemaphore Barrier Timer"
# Each module, how its wanted classes' names begin, and how many tests pass at least.
SUITES = [
    ("test_queue", "Py", 26),
    ("test_threading", LOCKS, 93),
    ("test_concurrent_futures", "ThreadPool FutureTests", 58),
    ("test_asyncio.test_locks", "", 70),
    ("test_asyncio.test_queues", "", 44),
    ("test_asyncio.test_tasks", "", 256),
    ("test_tempfile", "", 96),
    ("test_logging", "", 198),
]
NEEDS_A_PROCESS = re.compile(r"not modelled: (os\.fork|multiprocessing|running '\S*python)")
# These would wait for ever for a datagram.
LEFT_OUT = [
    *(f"{kind}DatagramHandlerTest.test_output" for kind in ("", "Unix")),
    *(
        f"{kind}SysLogHandlerTest.test_{name}"
        for kind in ("", "Unix", "IPv6")
        for name in ("output", "udp_reconnection")
    ),
]
FAILING = {
    "HandlerTest.test_builtin_handlers": "it needs datagram sockets",
    "UnixSocketHandlerTest.test_noserver": "a socket that leads to no fake is refused",
    "ThreadPoolShutdownTest.test_cancel_futures": "it counts on code taking real time",
}


@long_search
@pytest.mark.parametrize("module, classes, passes", SUITES, ids=[suite[0] for suite in SUITES])
def test_what_needs_no_process_passes(sandglass, module, classes, passes):
    config = {"module": f"test.{module}", "classes": classes.split() or [""], "leave_out": LEFT_OUT}
    scenario = sandglass.scenario(
        [{"at": 0, "do": "start", "on": "A"}, {**ONE_TURN[0], "at": "3h"}], config=config, provider="custom"
    )
    log = sandglass("replay", scenario, "--log", "--adapter", ADAPTER, "--python", sys.executable).stdout
    results = re.findall(r"RESULT (\S+) (\w+)(.*)", log)
    failed = {
        name: why for name, result, why in results if result == "failed" and not NEEDS_A_PROCESS.search(why)
    }
    assert not {name: why for name, why in failed.items() if name not in FAILING}
    assert sum(result == "passed" for _, result, _ in results) >= passes
