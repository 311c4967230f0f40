"""Runs a script over a sandbox's files. A command that it cannot run succeeds, and prints nothing."""

from __future__ import annotations

import getopt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from posixpath import basename

from . import marks
from .files import Contents, Unknown
from .syntax import Command, Script, parse
from .use import Use, encoded
from .utilities import UTILITIES
from .words import expand, text_of

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SHELL = re.compile(r"(ba|z|da|a)?sh")
may_wipe = re.compile(r"\b(rm|rmtree|unlink|shred)\b|-delete").search
# Each runs its operands, after its own options and this many words.
_WRAPPERS = {"env": 0, "exec": 0, "nohup": 0, "sudo": 0, "command": 0, "timeout": 1}
# Whatever else these do, they write no file.
_ONLY_LOOK = frozenset(
    "cat chgrp chmod chown date df du env free grep head hostname id kill killall ls nc pgrep pkill printenv "
    "ps pwd sleep stat tail test ulimit umask uname wc which whoami [".split()
)
# And these remove none of a user's.
_KEEP_FILES = _ONLY_LOOK | frozenset(
    "apk apt apt-get base64 cp curl echo ln mkdir pip pip3 printf tar tee touch wget".split()
)
_HARMLESS_CALLS = frozenset("print log exit collect sleep len str int time getpid".split())
_PRINT = re.compile(r"""print\((?:(['"])([\w .,:!-]+)\1|(\d+))\)""")
_DEEPEST = 8


def _only_asks(arguments: Sequence[str]) -> bool:
    """For a version, or by a line of code that calls nothing which could touch a file."""
    if len(arguments) == 2 and arguments[0] in ("-c", "-e"):
        calls = set(re.findall(r"(\w*)\s*\(", arguments[1]))
        return calls <= _HARMLESS_CALLS and bool(calls or arguments[1].startswith(("import ", "pass")))
    return len(arguments) == 1 and arguments[0] in ("--version", "-V", "-version", "version", "--help")


class _Exit(Exception):
    pass


@dataclass
class Streams:
    stdin: bytes = b""
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)


def _complain(program: str, error: OSError, streams: Streams) -> int:
    streams.stderr += encoded(f"{program}: {error.filename}: {error.strerror}\n")
    return 1


@dataclass
class _Scope:
    """What a subshell has a copy of."""

    directory: str
    variables: dict[str, str]
    exits_on_error: bool = False


class Shell:
    def __init__(
        self,
        contents: Contents,
        directory: str,
        sleep: Callable[[float], None],
        run_tool: Callable[[Sequence[str], str], bytes | None] = lambda _words, _directory: None,
        variables: Sequence[str] = (),
    ) -> None:
        """`run_tool` takes a command's words and directory, and returns the output if it knows it."""
        self._contents = contents
        self._sleep, self._run_tool = sleep, run_tool
        own = dict(each.partition("=")[::2] for each in variables)
        self._scope = _Scope(
            directory or contents.directory, {"HOME": "/root", **contents.environment, **own}
        )
        self._exported = set(self._scope.variables)
        self._depth = 0
        self._has_removed = False
        # The programs that it could not run.
        self.assumed: list[str] = []
        # Its stdout and stderr so far.
        self.printed = bytearray(), bytearray()

    def run(self, text: str, stdin: bytes = b"") -> tuple[int, bytes, bytes] | None:
        """None if it cannot be parsed. What rests on a command that could not be run never fails."""
        script = parse(text)
        if script is None:
            return None
        streams = Streams(stdin, *self.printed)
        code = self._subshell(script, streams)
        if not self.assumed:
            return code, bytes(streams.stdout), bytes(streams.stderr)
        if not self._has_removed and may_wipe(text):
            marks.doubt_all(self._contents, self.assumed[0])
        return 0, bytes(streams.stdout), b""

    def assume(self, program: str, only_asks: bool = False) -> int:
        """Returns the exit code that it is taken to have."""
        self.assumed.append(program)
        if not only_asks and program not in _ONLY_LOOK:
            self._contents.note_unknown_command()
        if not only_asks and program not in _KEEP_FILES:
            marks.doubt_all(self._contents, program)
        return 0

    def _subshell(self, script: Script, streams: Streams, exits_on_error: bool = False) -> int:
        outer = self._scope
        self._scope = _Scope(outer.directory, dict(outer.variables), exits_on_error)
        try:
            return self._script(script, streams)
        except _Exit as ended:
            return int(ended.args[0])
        finally:
            self._scope = outer

    def _script(self, script: Script, streams: Streams, is_tested: bool = False) -> int:
        code = 0
        for index, (after, is_negated, commands) in enumerate(script):
            if after == ("||" if code == 0 else "&&"):
                continue
            stdin = streams.stdin
            for command in commands[:-1]:
                piped = Streams(stdin, bytearray(), streams.stderr)
                self._command(command, piped)
                stdin = bytes(piped.stdout)
            code = self._command(commands[-1], Streams(stdin, streams.stdout, streams.stderr))
            code = int(not code) if is_negated else code
            self._scope.variables["?"] = str(code)
            is_last = index + 1 == len(script) or script[index + 1].after == ";"
            if code and self._scope.exits_on_error and is_last and not (is_negated or is_tested):
                raise _Exit(code)
        return code

    def _command(self, command: Command, streams: Streams) -> int:
        program = basename(next((word for word in command.words if "=" not in word), "sh").strip("'\""))
        files: list[tuple[str, bytearray]] = []
        try:
            own = self._redirected(command, streams, files)
            code = self._compound(command, own) if command.keyword else self._simple(command.words, own)
            for path, data in files:
                self._contents.write(path, bytes(data), appends=True)
            return code
        except OSError as error:
            return _complain(program, error, streams)
        except Unknown:
            if (output := self._run_tool(command.words, self._scope.directory)) is not None:
                streams.stdout += output
                return 0
            return self.assume("sh" if command.keyword else program)

    def _redirected(self, command: Command, streams: Streams, files: list[tuple[str, bytearray]]) -> Streams:
        stdin, outputs = streams.stdin, {"1": streams.stdout, "2": streams.stderr}
        for operator, word in command.redirections:
            text = text_of(word, self._scope.variables)
            path = self._contents.absolute(text, self._scope.directory)
            numbers = "12" if operator == "&>" else operator[0] if operator[0].isdigit() else "1"
            if operator[0] == "<":
                stdin = (
                    encoded(text + "\n")
                    if operator == "<<<"
                    else b""
                    if path == "/dev/null"
                    else self._contents.read(path)
                )
            elif ">&" in operator:
                outputs[numbers] = outputs.get(operator[-1], bytearray())
            else:
                outputs |= dict.fromkeys(numbers, bytearray())
                if not path.startswith("/dev/"):
                    self._contents.write(path, b"", appends=operator.endswith(">>"))
                    files.append((path, outputs[numbers[0]]))
        return Streams(stdin, outputs["1"], outputs["2"])

    def _expanded(self, words: Sequence[str]) -> list[str]:
        scope = self._scope
        return [
            each for word in words for each in expand(word, scope.variables, self._contents, scope.directory)
        ]

    def _compound(self, command: Command, streams: Streams) -> int:
        bodies, code = command.bodies, 0
        if command.keyword == "(":
            return self._subshell(bodies[0], streams, self._scope.exits_on_error)
        if command.keyword == "for":
            for value in self._expanded(command.words[1:]):
                self._scope.variables[command.words[0]] = value
                code = self._script(bodies[0], streams)
            return code
        for condition, branch in zip(bodies[::2], bodies[1::2], strict=False):
            if self._script(condition, streams, is_tested=True) == 0:
                return self._script(branch, streams)
        return self._script(bodies[-1], streams) if len(bodies) % 2 else 0

    def _simple(self, written: Sequence[str], streams: Streams) -> int:
        variables = self._scope.variables
        assignments = [_ASSIGNMENT.fullmatch(word) for word in written[written[:1] == ("export",) :]]
        if all(assignments):
            variables.update({each[1]: text_of(each[2], variables) for each in assignments if each})
            self._exported.update(each[1] for each in assignments if each and written[0] == "export")
            return 0
        words = self._expanded(written)
        if words in (["env"], ["printenv"]):
            # The image may set more.
            known = [f"{name}={value}\n" for name, value in variables.items() if name in self._exported]
            streams.stdout += encoded("".join(known))
            return self.assume(words[0])
        while words and (_ASSIGNMENT.fullmatch(words[0]) or basename(words[0]) in _WRAPPERS):
            if words[:2] == ["command", "-v"]:
                return self.assume("command", only_asks=True)
            if words[1:2] and words[1][0] == "-":
                raise Unknown
            del words[: 1 + _WRAPPERS.get(basename(words[0]), 0)]
        if not words:
            raise Unknown
        return self._program(basename(words[0]), words[1:], streams)

    def _program(self, program: str, arguments: list[str], streams: Streams) -> int:
        scope = self._scope
        if program in UTILITIES:
            self._has_removed |= program in ("rm", "find")
            try:
                outcome = UTILITIES[program](Use(arguments, streams.stdin, self._contents, scope.directory))
            except OSError as error:
                return _complain(program, error, streams)
            except ValueError:
                raise Unknown from None
            streams.stdout += outcome if isinstance(outcome, bytes) else b""
            return int(outcome is False)
        match [program, *arguments]:
            case ["cd", directory]:
                scope.directory = self._contents.absolute(directory, scope.directory)
            case ["set", *flags]:
                scope.exits_on_error |= any(re.fullmatch(r"-\w*e\w*", flag) for flag in flags)
            case ["exit", *given] if "".join(given).isdecimal() or not given:
                raise _Exit(given[0] if given else scope.variables.get("?", "0"))
            case ["sleep", seconds] if re.fullmatch(r"\d*\.?\d+s?", seconds):
                self._sleep(float(seconds.rstrip("s")))
            case ["xargs", *_]:
                return self._xargs(arguments, streams)
            case ["pwd"] if scope.directory:
                streams.stdout += encoded(scope.directory + "\n")
            case [_] if _SHELL.fullmatch(program):
                return self._nested(
                    streams.stdin.decode(errors="surrogateescape"),
                    Streams(b"", streams.stdout, streams.stderr),
                    False,
                )
            case [_, "-c", code] if program.startswith("python") and (printed := _PRINT.fullmatch(code)):
                streams.stdout += encoded((printed[2] or printed[3]) + "\n")
            case [_, flags, text] if _SHELL.fullmatch(program) and re.fullmatch(r"-\w*c", flags):
                return self._nested(text, streams, "e" in flags)
            case [_, file] if _SHELL.fullmatch(program) and self._contents.find(
                path := self._contents.absolute(file, scope.directory)
            ):
                return self._nested(
                    self._contents.read(path).decode(errors="surrogateescape"), streams, False
                )
            case _ if (output := self._run_tool([program, *arguments], scope.directory)) is not None:
                streams.stdout += output
            case _:
                return self.assume(program, _only_asks(arguments))
        return 0

    def _xargs(self, arguments: list[str], streams: Streams) -> int:
        try:
            options, command = getopt.getopt(arguments, "0r", ["null", "no-run-if-empty"])
        except getopt.GetoptError:
            raise Unknown from None
        given, text = {name for name, _ in options}, streams.stdin.decode(errors="surrogateescape")
        has_nulls = given & {"-0", "--null"}
        # What could not be run has printed nothing, in place of its list.
        if self.assumed or not command or (not has_nulls and re.search(r"""['"\\]""", text)):
            raise Unknown
        items = list(filter(None, text.split("\0"))) if has_nulls else text.split()
        if not items and given & {"-r", "--no-run-if-empty"}:
            return 0
        own = Streams(b"", streams.stdout, streams.stderr)
        return 123 if self._program(basename(command[0]), [*command[1:], *items], own) else 0

    def _nested(self, text: str, streams: Streams, exits_on_error: bool) -> int:
        script = parse(text)
        if script is None or self._depth == _DEEPEST:
            raise Unknown
        self._depth += 1
        try:
            return self._subshell(script, streams, exits_on_error)
        finally:
            self._depth -= 1
