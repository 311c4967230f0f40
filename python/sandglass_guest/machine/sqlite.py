"""SQLite in a file. The library is the real one; each statement is a scheduling point, a wait for a lock
runs on the virtual clock, and a gateway's connections end with it."""

from __future__ import annotations

import os
import stat
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from itertools import chain, repeat
from posixpath import dirname
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from .. import engine
from ..engine import NOW, shared
from ..life import Life
from ..loading.libraries import when_imported
from ..refusal import refuse
from . import clock, sqlite_files
from .disk import Node
from .patching import after_each_run, refusing, replace

_STATEMENT_TIME = 0.0002
_LONGEST_SHOWN = 120
_BUSY = 5
# As SQLite's own handler has them, in milliseconds.
_DELAYS = (1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50)
_OPTIONS = (
    "timeout",
    "detect_types",
    "isolation_level",
    "check_same_thread",
    "factory",
    "cached_statements",
    "uri",
)
_USE_SQLITE = "Point the code at an SQLite file, as in sqlite:///state.db, which the gateways share."

# By the file on a gateway's disk: the name that SQLite has for it.
_names: dict[Node, bytes] = {}
_open: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
# While an invariant is judged: what there is to clean up, and the copy that stands for each connection.
_judging: ExitStack | None = None
_copies: dict[object, Any] = {}


@contextmanager
def on_copies() -> Iterator[None]:
    """Each connection then works on a copy of what is committed, so no lock or write reaches the run."""
    global _judging
    try:
        with ExitStack() as _judging:
            yield
    finally:
        _judging = None
        _copies.clear()


def _connect_past_the_run(name: bytes, **options: Any) -> Any:
    return sys.modules["_sqlite3"].Connection(name.decode(), timeout=0, **options)


def _end_run() -> None:
    for connection in list(_open.values()):
        connection._abandon()
    _names.clear()


def _notice_ends() -> None:
    """A process that has ended holds no lock, and what it had not committed is lost."""
    _, ends = engine.ask("lives_ended")
    for connection in list(_open.values()):
        if connection._server is not None:
            has_ended = connection._server.has_ended
        else:
            has_ended = (
                connection._gateway is not None and ends[connection._gateway] > connection._lives_before
            )
        if has_ended:
            connection._abandon()


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == _BUSY


def _real(ours: object) -> Any:
    return super(_Connection if isinstance(ours, _Connection) else _Cursor, ours)


class _Connection:
    _node: Node
    # None until it is first used in the run.
    _gateway: int | None = None
    # If it is a server's, the gateway is only whom that has first worked for.
    _server: Life | None = None
    _detect_types: int
    _lives_before: int
    _thread: int | None
    _cursors: weakref.WeakValueDictionary[int, Any]

    def _abandon(self: Any) -> None:
        del _open[id(self)]
        # A statement that is still being read would keep its lock.
        for cursor in list(self._cursors.values()):
            cursor.close()
        _real(self).close()

    def _perform(self: Any, text: str, attempt: Callable[[], Any]) -> Any:
        if _judging:
            raise self.ProgrammingError("an invariant must make a cursor of its own")
        if self._thread not in (None, engine.current.ident):
            raise self.ProgrammingError(
                "SQLite objects created in a thread can only be used in that same thread."
            )
        if self._gateway is None:
            self._gateway, ends = engine.ask("lives_ended")
            self._lives_before = ends[self._gateway]
            self._server = engine.current.life if engine.current.life.process >= 0 else None
        shown = " ".join(text.split())[:_LONGEST_SHOWN].encode(errors="replace")
        verb = shown.partition(b" ")[0].rstrip(b";").lower()
        engine.checkpoint()
        engine.call("begin_statement", verb, shown)
        clock.sleep(_STATEMENT_TIME)
        began = shared[NOW] / 1e6
        for delay in chain(_DELAYS, repeat(100)):
            _notice_ends()
            sqlite_files.slept[0] = 0
            try:
                outcome = self._beside_intruder(attempt) if engine.ask("database_is_locked") else attempt()
                break
            except self.Error as error:
                # It has tried to sleep for its whole timeout; or not at all, where waiting could not help.
                left = began + sqlite_files.slept[0] - shared[NOW] / 1e6
                if not _is_busy(error) or left < 1e-6:
                    engine.ask("end_statement", verb, shown, False)
                    raise
            clock.sleep(min(delay / 1000, left))
        engine.ask("end_statement", verb, shown, True)
        if id(self) in _open and not self.in_transaction:
            self._show_on_disk()
        return outcome

    def _beside_intruder(self: Any, attempt: Callable[[], Any]) -> Any:
        """The fault is a real connection, so SQLite says who must wait: with WAL, readers need not."""
        with closing(_connect_past_the_run(_names[self._node])) as intruder:
            for kind in ("EXCLUSIVE", "IMMEDIATE"):
                with suppress(self.OperationalError):
                    intruder.execute(f"BEGIN {kind}")
            try:
                return attempt()
            except self.Error as error:
                if intruder.in_transaction and _is_busy(error):
                    engine.ask("database_met_lock")
                raise

    def _copy(self: Any, until: ExitStack) -> Any:
        if self not in _copies:
            name = b"/sandglass/copy-%d.db" % len(_copies)
            sqlite_files.copy_database(_names[self._node], name)
            until.callback(sqlite_files.remove_database, name)
            _copies[self] = until.enter_context(
                closing(_connect_past_the_run(name, detect_types=self._detect_types))
            )
        _copies[self].row_factory, _copies[self].text_factory = self.row_factory, self.text_factory
        return _copies[self]

    def _show_on_disk(self) -> None:
        if not self._node.real_path:
            self._node.data[:] = sqlite_files.content_of(_names[self._node])

    def cursor(self: Any, factory: Any = None) -> Any:
        if _judging:
            return _judging.enter_context(closing(self._copy(_judging).cursor(*filter(None, [factory]))))
        cursor = _real(self).cursor(_mixed(_Cursor, factory or sys.modules["_sqlite3"].Cursor))
        self._cursors[id(cursor)] = cursor
        return cursor

    def execute(self, text: str, parameters: object = (), /) -> Any:
        return self.cursor().execute(text, parameters)

    def executemany(self, text: str, rows: Iterable[object], /) -> Any:
        return self.cursor().executemany(text, rows)

    def executescript(self, script: str, /) -> Any:
        return self.cursor().executescript(script)

    def commit(self: Any) -> None:
        self._end_transaction("COMMIT", _real(self).commit)

    def rollback(self: Any) -> None:
        self._end_transaction("ROLLBACK", _real(self).rollback)

    def _end_transaction(self: Any, text: str, end: Callable[[], None]) -> None:
        if not _judging:
            self._perform(text, end) if self.in_transaction else end()

    def close(self: Any) -> None:
        if id(self) in _open and not (_judging and self._gateway is not None):
            self._abandon()
            self._show_on_disk()

    def __exit__(self, kind: object, *_error: object) -> None:
        try:
            if kind is None:
                self.commit()
        finally:
            self.rollback()


class _Cursor:
    def execute(self: Any, text: str, parameters: object = (), /) -> Any:
        return self.connection._perform(text, partial(_real(self).execute, text, parameters))

    def executemany(self: Any, text: str, rows: Iterable[object], /) -> Any:
        return self.connection._perform(text, partial(_real(self).executemany, text, list(rows)))

    def executescript(self: Any, script: str, /) -> Any:
        run = partial(_real(self).executescript, script)
        changes = self.connection.total_changes

        def run_from_its_start() -> Any:
            if self.connection.total_changes != changes:
                refuse("an SQL script that has to wait for a lock after it has changed rows")
            return run()

        return self.connection._perform(script, run_from_its_start)


@cache
def _mixed(ours: type, theirs: type) -> type:
    """A subclass of the user's comes first, so that its calls on its base come to ours."""
    plain = next(each for each in theirs.__mro__ if each.__module__ == "sqlite3")
    if theirs is plain:
        return type(plain.__name__, (ours, plain), {})
    return type(theirs.__name__, (theirs, _mixed(ours, plain)), {})


def _file_at(path: str, may_make: bool) -> Node | None:
    disk = engine.current.life.disk
    path = disk.resolve(path)
    node: Node | None = disk.find(path)
    folder = disk.find(dirname(path))
    if node is None and may_make and folder and folder.is_directory():
        node = disk.add(path, stat.S_IFREG | 0o644, path)
    if node is None or node.is_directory():
        return None
    if node not in _names:
        _names[node] = f"/sandglass/{len(_names)}.db".encode()
        sqlite_files.add_file(_names[node], bytes(node.data))
    return node


def _adapt(sqlite: Any) -> None:
    connect = sqlite.connect

    def connect_on_disk(database: Any, *arguments: object, **options: Any) -> object:
        options |= dict(zip(_OPTIONS, arguments, strict=False))
        path, query = os.fsdecode(database), ""
        if options.get("uri") and path.startswith("file:"):
            path, query = unquote(urlsplit(path).path), urlsplit(path).query
        mode = parse_qs(query).get("mode", ["rwc"])[-1]
        if path in ("", ":memory:") or mode == "memory":
            return connect(database, **options)
        if not engine.running and not _judging:
            refuse("an SQLite file that is opened while a package is imported")
        if (node := _file_at(path, mode == "rwc" and not _judging)) is None:
            raise sqlite.OperationalError("unable to open database file")
        options |= {"factory": _mixed(_Connection, options.get("factory", sqlite.Connection)), "uri": True}
        connection = options["factory"].__new__(options["factory"])
        connection._node, connection._detect_types = node, options.get("detect_types", 0)
        connection._thread = engine.current.ident if options.get("check_same_thread", True) else None
        connection._cursors = weakref.WeakValueDictionary()
        _open[id(connection)] = connection
        connection.__init__(f"file:{_names[node].decode()}?{query}", **options)
        return connection

    # Its connections must close before its files do.
    after_each_run.append(_end_run)
    sqlite_files.take_over(getattr(sys.modules["_sqlite3"], "__file__", None))
    replace(sqlite, connect=connect_on_disk)


def install() -> None:
    when_imported("sqlite3.dbapi2", _adapt)
    for module in ("psycopg", "psycopg2", "asyncpg"):
        when_imported(module, partial(replace, connect=refusing("PostgreSQL", _USE_SQLITE)))
