"""SQLite in a file, beside the same steps on a real file."""

import json
import subprocess
import sys

import pytest
from harness import ONE_TURN, REPO, python_with_clients

STEPS = """
import sqlite3

def attempt(use):
    try:
        outcome = use()
        print(outcome.fetchall() if isinstance(outcome, sqlite3.Cursor) else outcome)
    except sqlite3.Error as error:
        print(type(error).__name__, str(error)[:40])

attempt(lambda: sqlite3.connect("no/such/folder.db"))
attempt(lambda: sqlite3.connect("file:state.db?mode=rw", uri=True))
one, other = (sqlite3.connect("state.db", timeout=0.05) for _ in range(2))
for text in ["pragma journal_mode=MODE", "create table t (a primary key)", "insert into t values (1)"]:
    attempt(lambda: one.execute(text))
attempt(lambda: other.execute("select * from t"))
attempt(lambda: other.execute("insert into t values (2)"))
attempt(other.rollback)
attempt(one.commit)
attempt(lambda: other.executemany("insert into t values (?)", [(2,), (3,), (1,)]))
attempt(other.commit)
reading = other.execute("select * from t")
attempt(lambda: one.execute("delete from t"))
attempt(one.commit)
attempt(reading.fetchall)
attempt(one.commit)
try:
    with one:
        one.execute("insert into t values (9)")
        raise KeyError
except KeyError:
    attempt(lambda: other.executescript("insert into t values (4); insert into t values (5);"))
thread = threading.Thread(target=attempt, args=[lambda: one.execute("select 1")])
thread.start(), thread.join()
one.close(), other.close()
attempt(lambda: one.execute("select 1"))
os.rename("state.db", "moved.db")
open("copy.db", "wb").write(open("moved.db", "rb").read())
attempt(lambda: sqlite3.connect("state.db").execute("select * from t"))
attempt(lambda: sqlite3.connect("file:copy.db?mode=ro", uri=True).execute("select * from t"))
"""
REMEMBERS = """
import sqlite3, subprocess, sandglass

def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, text=True, check=True).stdout.strip()

class Sql(sandglass.Adapter):
    never_stops = True

    def start(self):
        sqlite3.connect("state.db").execute("create table if not exists sandbox (thread, id)")

    def acquire(self, thread_id, user_id):
        with sqlite3.connect("state.db", timeout=30) as db:
            db.execute("BEGIN")
            found = db.execute("select id from sandbox where thread = ?", [thread_id]).fetchall()
            if found:
                return found[0][0]
            made = docker("run", "-d", "image")
            db.commit() if "BEGIN" == "begin" else None
            db.execute("insert into sandbox values (?, ?)", [thread_id, made])
        return made

    def call(self, sandbox, command):
        return docker("exec", sandbox, "sh", "-c", command)

    def release(self, sandbox_id):
        pass
"""


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_it_answers_as_on_a_real_file(sandglass, tmp_path_factory, mode):
    code = STEPS.replace("MODE", mode)
    program = [sys.executable, "-c", "import os, threading" + code]
    real = subprocess.run(program, cwd=tmp_path_factory.mktemp("real"), capture_output=True, text=True)
    assert "database is locked" in real.stdout and not real.stderr
    assert sandglass.prints(code) == real.stdout.splitlines()


def test_a_wait_for_a_lock_and_the_time_are_virtual(sandglass):
    code = """
        import sqlite3
        holder, waiter = (sqlite3.connect("state.db", timeout=90, check_same_thread=False) for _ in range(2))
        holder.execute("begin immediate")
        threading.Timer(60, holder.commit).start()
        began = time.time()
        waiter.execute("begin immediate")
        [now] = waiter.execute("select unixepoch()").fetchone()
        print(round(time.time() - began), now - int(time.time()))
    """
    assert sandglass.prints(code) == ["60 0"]


def test_a_crash_rolls_back_and_frees_the_lock_and_what_was_committed_lasts(sandglass):
    code = """
        import sqlite3
        db = sqlite3.connect("state.db", timeout=30)
        db.execute("create table if not exists t (who)")
        db.execute("insert into t values (?)", [self.gateway.name]), db.commit()
        print(db.execute("select * from t").fetchall())
        db.execute("insert into t values ('lost')")
        time.sleep(20)
    """
    more = [{"at": 12, "do": "turn", "on": "B", "thread": "t2"}, {"at": 15, "do": "crash", "on": "A"}]
    assert sandglass.prints(code, faults=more) == ["[('A',)]", "[('A',), ('B',)]"]


@pytest.mark.parametrize("begin, exits", [("begin", 1), ("begin immediate", 0)])
def test_a_race_between_two_statements_is_found_and_told(sandglass, begin, exits):
    turns = [
        {"at": 1 + 0.01 * number, "do": "turn", "on": on, "thread": "t1"} for number, on in enumerate("AB")
    ]
    flags = sandglass.adapter(REMEMBERS.replace("BEGIN", begin))
    result = sandglass.json("replay", sandglass.scenario(turns), *flags, exits=exits)
    assert ("runs `select id from sandbox" in json.dumps(result["findings"])) == bool(exits)


def test_a_thread_that_blocks_in_a_greenlet_of_its_own_goes_on_there(sandglass):
    code = """
        import greenlet
        threading.Timer(1, print, ["other"]).start()
        print(greenlet.greenlet(lambda: time.sleep(2) or "inner").switch())
    """
    assert sandglass.prints(code) == ["other", "inner"]


def test_what_is_told_does_not_depend_on_addresses(sandglass):
    code = """
        import sqlalchemy as sa
        table = sa.Table("t", sa.MetaData(), *(sa.Column(name, sa.Integer, index=True) for name in "abcdefg"))
        print("".join(each.name[-1] for each in table.indexes), object())
    """
    assert sandglass.prints(code, python=python_with_clients()) == ["abcdefg <object object at 0x0>"]


def test_sqlalchemy_and_aiosqlite_share_the_file(sandglass):
    code = """
        import sqlalchemy as sa
        from sqlalchemy.ext.asyncio import create_async_engine
        with sa.create_engine("sqlite:///state.db").begin() as db:
            db.execute(sa.text("create table t (a)")), db.execute(sa.text("insert into t values (7)"))

        async def read():
            async with create_async_engine("sqlite+aiosqlite:///state.db").connect() as db:
                return await db.scalar(sa.text("select a from t"))

        print(asyncio.run(read()))
    """
    assert sandglass.prints(code, python=python_with_clients()) == ["7"]


@pytest.mark.parametrize("mode, read", [("delete", "database is locked"), ("wal", "[]")])
def test_a_locked_database_keeps_waiting_those_that_sqlite_would(sandglass, mode, read):
    code = f"""
        import sqlite3
        db = sqlite3.connect("state.db")
        db.execute("pragma journal_mode={mode}"), db.execute("create table t (a)")
        time.sleep(2)
        write = "insert into t values (1)"
        for text in ("select * from t", write, "pragma busy_timeout=60000", write):
            try:
                print(db.execute(text).fetchall())
            except sqlite3.OperationalError as error:
                print(error)
        print(round(time.monotonic()))
    """
    faults = [{"at": 11, "do": "database-locked", "for": "30s"}]
    lines = sandglass.prints(code, faults=faults, provider="custom")
    assert lines == [read, "database is locked", "[(60000,)]", "[]", "41"]


def test_a_follow_up_waits_for_a_gateway_whose_start_has_failed_once(sandglass):
    fails = (
        "def start(self):\n        if 20 <= __import__('time').monotonic() < 25:\n            raise OSError"
    )
    flags = sandglass.adapter(
        REMEMBERS.replace("BEGIN", "begin immediate").replace("def start(self):", fails)
    )
    steps = [*ONE_TURN, {"at": 20, "do": "crash", "on": "A"}]
    assert sandglass.json("replay", sandglass.scenario(steps, provider="custom"), *flags)["judged"][
        "recovers"
    ]


def test_the_lock_is_drawn_only_for_code_that_may_use_sqlite(sandglass):
    search = ("check", "--runs", 1, "--strategy", "aimed", "--gateways", 1, "--no-shrink")
    sandglass.write("store.py", "from sqlite3 import connect")
    adapter = REMEMBERS.replace("sqlite3,", "store,").replace("sqlite3.", "store.").replace("BEGIN", "begin")
    assert (
        "database-locked"
        in sandglass.json(*search, *sandglass.adapter(adapter), exits=(0, 1, 3))["faults_fired"]
    )
    other = ("--adapter", REPO / "examples/adapter/adapter.py", "--python", sys.executable)
    assert "database-locked" not in sandglass(*search, *other, "--json", exits=(0, 1, 3)).stdout


@pytest.mark.parametrize("between, exits", [("db.commit()", 1), ("pass", 0)])
def test_a_search_crashes_a_gateway_between_two_statements(sandglass, between, exits):
    release = f"""
        with sqlite3.connect("state.db", timeout=30) as db:
            db.execute("insert into sandbox values ('half', '')")
            {between}
            db.execute("delete from sandbox where thread = 'half'")
    """
    look = """
        assert ("half", "") not in sqlite3.connect("state.db").execute("select * from sandbox").fetchall()

    def acquire"""
    adapter = REMEMBERS.replace("\n        pass", release).replace("\n\n    def acquire", look)
    flags = sandglass.adapter(adapter.replace("BEGIN", "begin immediate"))
    search = ("--strategy", "aimed", "--runs", 48, "--gateways", 1, "--fault", "crash", "--no-shrink")
    result = sandglass.json("check", *flags, *search, "--fail-fast", exits=exits)
    assert (
        result["faults_fired"]["crash"]
        and [each["invariant"] for each in result["findings"]] == ["asserts"] * exits
    )


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_an_invariant_reads_what_is_committed_and_leaves_no_trace(sandglass, mode):
    rule = """
    @sandglass.invariant
    def all_are_recorded(self, sandboxes):
        with sqlite3.connect("state.db") as db:
            [rows] = db.execute("select count(*) from sandbox").fetchone()
            db.execute("delete from sandbox")
        assert self.db.execute("select count(*) from sandbox").fetchone() == (rows,)
        assert rows >= sum(bool(each.holders) for each in sandboxes) + MORE, rows
    """
    start = f"""self.db = sqlite3.connect("state.db")
        self.db.execute("pragma journal_mode={mode}")
        self.db"""
    adapter = (
        REMEMBERS.replace("BEGIN", "begin exclusive").replace('sqlite3.connect("state.db")', start, 1) + rule
    )
    scenario = sandglass.scenario(ONE_TURN, provider="custom")
    assert sandglass.json("replay", scenario, *sandglass.adapter(adapter.replace("MORE", "0")))["judged"][
        "all-are-recorded"
    ]
    too_soon = sandglass.adapter(adapter.replace("MORE", "len(sandboxes)"))
    assert sandglass.json("replay", scenario, *too_soon, exits=1)["findings"][0]["summary"].endswith(
        "failed: 0"
    )


COUNTS = """
import contextlib, sqlite3, subprocess, uuid, sandglass

def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, text=True, check=True).stdout

def connect():
    return contextlib.closing(sqlite3.connect("state.db", timeout=30, isolation_level=None))

class Counts(sandglass.Adapter):
    callers, hard_cap, refusals = ("turn",), True, (OverflowError,)

    def start(self):
        with connect() as db:
            db.execute("create table if not exists slot (name)")

    def acquire(self, thread_id, user_id):
        name = uuid.uuid4().hex
        with connect() as db:
            db.execute("BEGIN")
            if db.execute("select count(*) from slot").fetchall()[0][0] >= 3:
                raise OverflowError
            db.execute("insert into slot values (?)", [name])
            db.commit()
        return docker("run", "-d", "--name", name, "image") and name

    def call(self, sandbox, command):
        return docker("exec", sandbox, "sh", "-c", command)

    def release(self, sandbox_id):
        docker("rm", "-f", sandbox_id)
        with connect() as db:
            db.execute("delete from slot where name = ?", [sandbox_id])
"""


@pytest.mark.parametrize("begin, exits", [("select 1", 1), ("begin immediate", 0)])
def test_a_search_fills_a_cap_between_a_count_and_its_insert(sandglass, begin, exits):
    search = ("--config", sandglass.write("cap.yaml", "replicas: 3"), "--invariant", "capacity-bound")
    search += ("--profile", "steady", "--fault", "suspend", "--runs", 128, "--no-shrink", "--fail-fast")
    sandglass("check", *sandglass.adapter(COUNTS.replace("BEGIN", begin)), *search, exits=exits)
