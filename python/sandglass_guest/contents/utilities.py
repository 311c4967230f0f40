"""The programs that work on a sandbox's files. Each raises Unknown for a use that it does not model."""

from __future__ import annotations

import base64
import errno
import io
import re
import tarfile
from collections.abc import Callable
from posixpath import basename, dirname, join

from ..machine.descriptors import error
from . import marks
from .files import Contents, Unknown
from .searching import find, grep
from .use import Use, encoded, lines_of
from .words import Matched

# What it prints; or, for one that only answers yes or no, whether it succeeds.
Utility = Callable[[Use], bytes | bool]


def _echo(use: Use) -> bytes:
    is_bare = use.arguments[:1] == ["-n"]
    text = " ".join(use.arguments[is_bare:])
    # Shells differ on these.
    if "\\" in text or text.startswith(("-e ", "-ne ")):
        raise Unknown
    return encoded(text + "\n" * (not is_bare))


def _printf(use: Use) -> bytes:
    form, *values = use.arguments or ["%"]
    slots = form.count("%s")
    if form.count("%") != slots or re.search(r"\\[^n]", form) or (values and not slots):
        raise Unknown
    values += [""] * (-len(values) % slots if values else slots)
    return encoded(form.replace("\\n", "\n") * (len(values) // slots if slots else 1) % tuple(values))


def _tee(use: Use) -> bytes:
    options, files = use.split("a")
    for each in files:
        use.contents.write(use.path(each), use.stdin, "a" in options)
    return use.stdin


def _touch(use: Use) -> bool:
    for path in map(use.path, use.split("")[1]):
        if not use.contents.find(path):
            use.contents.write(path, b"")
    return True


def _mkdir(use: Use) -> bool:
    options, directories = use.split("pm:", "parents")
    for path in map(use.path, directories):
        if "p" not in options and use.contents.find(path):
            raise error(errno.EEXIST, path)
        use.contents.make_directory(path)
    return True


def _rm(use: Use) -> bool:
    options, operands = use.split("rRfv", "recursive", "force")
    is_recursive = "r" in options or "R" in options
    for word in operands:
        path = use.path(word)
        if path == "/" or basename(word.rstrip("/")) in (".", ".."):
            raise error(errno.EINVAL, word)
        if isinstance(word, Matched):
            marks.note_wipe(use.contents, dirname(path))
        elif is_recursive and "*" not in word:
            marks.note_wipe(use.contents, path)
        node = use.contents.find(path) if "f" in options else use.contents.look_for(path, is_recursive)
        if node is None and "f" not in options:
            raise Unknown() if isinstance(word, Matched) else error(errno.ENOENT, word)
        if node is not None and node.is_directory() and not is_recursive:
            raise error(errno.EISDIR, word)
        use.contents.remove(path)
    return True


def copy(source: Contents, start: str, target: Contents, destination: str) -> None:
    """A file, or a directory with all that is in it."""
    for path in [start, *source.below(start)]:
        node, place = source.find(path), destination + path[len(start) :]
        if node is not None and node.is_directory():
            target.make_directory(place)
        else:
            target.write(place, source.read(path))


def _copy_or_move(use: Use, moves: bool) -> bool:
    operands = use.split("rRafp")[1]
    if len(operands) < 2:
        raise Unknown
    target = use.contents.find(use.path(operands[-1]))
    is_into = operands[-1].endswith("/") or (target is not None and target.is_directory())
    for word in operands[:-1]:
        path = use.path(word)
        if use.contents.look_for(path, True) is None:
            raise error(errno.ENOENT, word)
        copy(
            use.contents,
            path,
            use.contents,
            use.path(join(operands[-1], basename(word.rstrip("/")) * is_into)),
        )
        if moves:
            use.contents.remove(path)
    return True


def _ls(use: Use) -> bytes:
    options, operands = use.split("1aA")
    if len(operands) > 1:
        raise Unknown
    word = operands[0] if operands else "."
    node = use.contents.look_for(use.path(word), True)
    if node is None:
        raise error(errno.ENOENT, word)
    if not node.is_directory():
        return lines_of([word])
    names = [".", ".."] * ("a" in options) + use.contents.names_in(use.path(word))
    return lines_of([name for name in names if name[0] != "." or "a" in options or "A" in options])


def _test(use: Use) -> bool:
    match use.arguments:
        case ["!", *rest]:
            return not _test(use._replace(arguments=rest))
        case [("-e" | "-f" | "-d" | "-s" | "-r" | "-w") as flag, word]:
            node = use.contents.look_for(use.path(word), flag in ("-d", "-w"))
            if node is None or flag not in ("-f", "-d", "-s"):
                return node is not None
            return (
                node.is_directory() or bool(node.data)
                if flag == "-s"
                else node.is_directory() == (flag == "-d")
            )
        case [("-n" | "-z") as flag, word]:
            return bool(word) == (flag == "-n")
        case [one, ("=" | "==" | "!=") as sign, other]:
            return (one == other) == (sign != "!=")
    raise Unknown


def _head(use: Use) -> bytes:
    words = [re.sub(r"^-(?=\d+$)", "-n", word) for word in use.arguments]
    options, files = use._replace(arguments=words).split("n:c:")
    count = options.get("c", options.get("n", "10"))
    if len(files) > 1 or not count.isdecimal():
        raise Unknown
    data = use.read(files)
    return data[: int(count)] if "c" in options else b"".join(io.BytesIO(data).readlines()[: int(count)])


def _wc(use: Use) -> bytes:
    options, files = use.split("cl")
    if len(options) != 1 or len(files) > 1:
        raise Unknown
    data = use.read(files)
    return lines_of([" ".join([str(len(data) if "c" in options else data.count(b"\n")), *files])])


def _base64(use: Use) -> bytes:
    options, files = use.split("dw:", "decode")
    if "d" in options:
        return base64.b64decode(use.read(files))
    return (
        base64.b64encode(use.read(files)) if options.get("w") == "0" else base64.encodebytes(use.read(files))
    )


def unpack(archive: bytes, contents: Contents, directory: str) -> None:
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as packed:
            for member in packed:
                path = contents.absolute(member.name.lstrip("/"), directory)
                if member.isdir():
                    contents.make_directory(path)
                elif member.isfile() and (file := packed.extractfile(member)):
                    contents.write(path, file.read())
    except tarfile.TarError:
        raise Unknown from None


def _tar(use: Use) -> bool:
    first, *rest = use.arguments or [""]
    options, members = use._replace(arguments=["-" + first.lstrip("-"), *rest]).split("xzf:C:")
    if "x" not in options or members:
        raise Unknown
    unpack(use.read([options.get("f", "-")]), use.contents, use.path(options.get("C", "")))
    return True


UTILITIES: dict[str, Utility] = {
    "echo": _echo,
    "printf": _printf,
    "cat": lambda use: use.read(use.split("")[1]),
    "tee": _tee,
    "touch": _touch,
    "mkdir": _mkdir,
    "rm": _rm,
    "cp": lambda use: _copy_or_move(use, False),
    "mv": lambda use: _copy_or_move(use, True),
    "ls": _ls,
    "find": find,
    "test": _test,
    "[": lambda use: _test(use._replace(arguments=use.arguments[:-1])),
    "grep": grep,
    "head": _head,
    "wc": _wc,
    "base64": _base64,
    "tar": _tar,
    "false": lambda _use: False,
    **dict.fromkeys(("true", ":", "sync"), lambda _use: True),
}
