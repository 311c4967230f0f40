"""The files that an adapter's code may come to use, if only on a path that few runs take."""

from __future__ import annotations

import os
from pathlib import Path

from .trees import TEST, Trees, imported_words, module_of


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
            if file.endswith(".py") and not TEST.search(file):
                unseen.setdefault(module_of(file), []).append(file)
        self._modules: set[str] = set()
        texts = (
            [(os.path.relpath(adapter, trees.roots[False]), Path(adapter).read_bytes())] if adapter else []
        )
        for importer, text in texts:
            words = imported_words(text)
            for word in words & unseen.keys():
                for file in [each for each in unseen[word] if _may_import(importer, words, each)]:
                    unseen[word].remove(file)
                    self._modules.add(file)
                    texts += [(file, side.get(file, b"")) for side in trees.contents.values()]
        self._text = b"".join(text for _, text in texts)

    def __contains__(self, file: str) -> bool:
        if file.endswith(".py"):
            return file in self._modules
        name = os.fsencode(os.path.basename(file))
        return name + b'"' in self._text or name + b"'" in self._text
