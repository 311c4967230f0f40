"""What an agent does with its file tools: it writes an output, then reads, edits, lists and searches it."""

from __future__ import annotations

from collections.abc import Generator

FILE_TOOLS = ("write_file", "read_file", "str_replace", "ls", "glob", "grep")
# The methods of a sandbox that those call.
FILE_METHODS = ("write_file", "read_file", "list_dir", "glob", "grep")
_FOLDER = "/mnt/user-data/outputs"

# It yields a tool's name and arguments, and is sent that tool's output.
ToolCalls = Generator[tuple[str, dict[str, object]], str, None]


def is_error(output: object) -> bool:
    """Tools, and some methods, return their errors as text."""
    return isinstance(output, str) and output.startswith("Error")


def file_work(name: object) -> ToolCalls:
    """Runs that share a sandbox each have a name, and so a file, of their own."""
    path = f"{_FOLDER}/notes-{name}.txt"
    yield "write_file", {"path": path, "content": "first draft\n"}
    yield "write_file", {"path": path, "content": "second line\n", "append": True}
    # The file reads as empty if a command that sandglass cannot run has written it.
    if "draft" in (yield "read_file", {"path": path}):
        yield "str_replace", {"path": path, "old_str": "draft", "new_str": "line"}
    yield "ls", {"path": _FOLDER}
    yield "glob", {"path": _FOLDER, "pattern": "*.txt"}
    yield "glob", {"path": _FOLDER, "pattern": "*", "include_dirs": True}
    yield "grep", {"path": _FOLDER, "pattern": "line"}
    yield "grep", {"path": _FOLDER, "pattern": "line", "glob": "*.txt", "literal": True}
    yield "read_file", {"path": path, "start_line": 2, "end_line": 2}
