"""Finds the prompts and data that users' code opens for itself, by the names in its text."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from glob import escape
from itertools import islice

_DATA = (
    *(".txt", ".md", ".prompt", ".prompty", ".j2", ".jinja", ".jinja2", ".njk", ".hbs"),
    *(".mustache", ".tmpl", ".tpl", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini"),
    *(".xml", ".html", ".csv", ".tsv", ".sql"),
)
_WORD = re.compile(r"[\w./-]+")
_QUOTED = re.compile(r"""["'`]([\w./ -]+)(?=["'`${%*])""")
_WRITES = re.compile(
    r"""(?<!stdout\.)write|appendFile|\b(?:dump|logging|tee)\b|\.to_\w+\(|>>"""
    r"""|["'][awx]b?\+?["']|(?<![-=])>\s*["']?(?:\$|[\w./-]+\.\w)"""
)
_FOREIGN = re.compile(r"[/\\](?:site-packages|dist-packages|node_modules)[/\\]")
_MOST_IN_A_FOLDER = 500
_LONGEST_CODE = 2**20


def is_own_code(path: str) -> bool:
    return not (_FOREIGN.search(path) or path.lower().endswith(_DATA))


def may_write(text: str) -> bool:
    """Whether code looks as if it writes files, and so may be what changed one that it names."""
    return bool(_WRITES.search(text))


def text_of(path: str) -> str:
    """Nothing for a compiled program."""
    with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
        return file.read(_LONGEST_CODE)
    return ""


def mentioned(text: str, folders: Collection[str], suites: Collection[str]) -> Iterator[str]:
    """The data files that the text names, and those in any folder whose name it quotes.

    Globs stand for the files that may yet be added to such a folder.
    """
    quoted = {name for name in _QUOTED.findall(text) if name.strip("./ ")}
    files = {name for name in (*quoted, *_WORD.findall(text)) if name.lower().endswith(_DATA)}
    for folder in folders:
        for name in files | quoted:
            # A name may follow a folder's, as in `${__dirname}/prompt.txt`.
            inside = os.path.normpath(os.path.join(folder, name.lstrip("/")))
            if name in files:
                yield from filter(
                    os.path.isfile, {inside, os.path.normpath(os.path.join(folder, name))}
                )
            elif os.path.isdir(inside) and not any(s.startswith(inside + os.sep) for s in suites):
                found = islice(files_below(inside), _MOST_IN_A_FOLDER)
                yield from (data := [path for path in found if path.lower().endswith(_DATA)])
                yield from alike(data)


def alike(paths: Iterable[str]) -> set[str]:
    """Globs for the files with the same endings in the same folders."""
    return {
        os.path.join(escape(os.path.dirname(path)), f"*{escape(ending)}")
        for path in paths
        if (ending := os.path.splitext(path)[1])
    }


def files_below(top: str) -> Iterator[str]:
    """Without hidden files, editors' backups and installed or compiled code."""
    for folder, inner, names in os.walk(top):
        inner[:] = (n for n in inner if n[0] != "." and n not in ("__pycache__", "node_modules"))
        yield from (os.path.join(folder, n) for n in names if n[0] not in ".#" and n[-1] != "~")
