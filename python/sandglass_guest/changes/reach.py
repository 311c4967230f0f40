"""The files that an adapter's code may come to use, if only on a path that few runs take."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .trees import TEST, Trees, imported_prefixes, imported_words, is_module, module_of


def _may_import(importer: str, words: set[bytes], file: str) -> bool:
    """`words` are those of its imports. Many a folder has a `utils.py`, so they must name the way to it."""
    folder = os.path.dirname(file.removesuffix("/__init__.py"))
    is_near = f"{os.path.dirname(importer)}/".startswith(f"{folder}/")
    return is_near or os.path.basename(folder) in ("", "src") or module_of(folder) in words


class Reach:
    def __init__(self, trees: Trees, adapter: str) -> None:
        """It follows imports to any depth, on both sides."""
        unseen: dict[bytes, list[str]] = {}
        for file in trees.files:
            if is_module(file) and not TEST.search(file):
                unseen.setdefault(module_of(file), []).append(file)
        self._modules: set[str] = set()
        texts = (
            [(os.path.relpath(adapter, trees.roots[False]), Path(adapter).read_bytes())] if adapter else []
        )
        for importer, text in texts:
            words = imported_words(text)
            named = [each for word in words & unseen.keys() for each in unseen[word]]
            files = {each for each in named if _may_import(importer, words, each)}
            for prefix in imported_prefixes(text):
                start = "/" + prefix.replace(".", "/")
                files.update(each for alike in unseen.values() for each in alike if start in f"/{each}")
            for file in files:
                unseen[module_of(file)].remove(file)
                self._modules.add(file)
                texts += [(file, side.get(file, b"")) for side in trees.contents.values()]
        # For each file, what may end a string or a part of a path in one.
        self._strings = [set(re.findall(rb"""[\w.-]+(?=["'/])""", text)) for _, text in texts]
        self._text = b"".join(text for _, text in texts)

    def __contains__(self, file: str) -> bool:
        if file.endswith(".py"):
            return file in self._modules
        name = os.fsencode(os.path.basename(file))
        if name + b'"' in self._text or name + b"'" in self._text:
            return True
        # A name that is computed, or that a pattern finds, still shows its folder and its suffix.
        parts = {os.fsencode(each) for each in (Path(file).parent.name, Path(file).suffix)}
        return any(parts <= strings for strings in self._strings)
