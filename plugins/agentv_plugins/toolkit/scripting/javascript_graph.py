"""A JavaScript file and the files that it imports, read ahead to tell which engine they need."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.references import TYPESCRIPT, read_text, shown, stamp
from agentv_plugins.toolkit.scripting.es_modules import as_function_body
from agentv_plugins.toolkit.scripting.javascript import syntax_error
from agentv_plugins.toolkit.scripting.node_needs import Need, need_of, strongest

_RELATIVE = re.compile(r"""\b(?:require|import|from)\s*\(?\s*["'`](\.{0,2}/[^"'`\n]*)["'`]""")
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".json", "/index.js", ".ts", "/index.ts")
_PARAMETERS = "__link, exports, require, module, __filename, __dirname"


class Graph(NamedTuple):
    files: dict[str, dict[str, Any]]
    """By path, as `runtime.js` takes them, since code in QuickJS cannot read a file."""
    need: Need | None


_graphs: dict[str, Graph] = {}


def graph_of(path: str | Path) -> Graph:
    """The same object until one of its files is edited."""
    graph = _graphs.get(entry := os.path.abspath(path))
    if graph is None or any(stamp(name) != file["stamp"] for name, file in graph.files.items()):
        graph = _graphs[entry] = _read(entry)
    return graph


def _read(entry: str) -> Graph:
    files: dict[str, dict[str, Any]] = {}
    pending = [entry]
    while pending:
        if (path := pending.pop()) not in files:
            files[path] = _read_file(path)
            pending += files[path]["links"].values()
    needs: list[Need] = []
    for path, file in files.items():
        if not any(each.certain for each in needs) and (need := _prepare(path, file, entry)):
            needs.append(need)
    return Graph(files, strongest(needs))


def _read_file(path: str) -> dict[str, Any]:
    folder = os.path.dirname(path)
    meta = {"url": Path(path).as_uri(), "filename": path, "dirname": folder}
    file: dict[str, Any] = {"name": shown(Path(path)), "meta": meta, "stamp": stamp(path)}
    file["links"] = links = {}
    try:
        file["source"] = read_text(Path(path))
    except SuiteError as error:
        file["problem"] = str(error)
    for name in _RELATIVE.findall(file.get("source", "")):
        choices = (os.path.normpath(os.path.join(folder, name + end)) for end in _ENDINGS)
        if found := next(filter(os.path.isfile, choices), None):
            links[name] = found
    return file


def _prepare(path: str, file: dict[str, Any], entry: str) -> Need | None:
    """Give the file the `code` that QuickJS runs, or say why it is one for Node."""
    name = file["name"]
    if path.endswith(TYPESCRIPT):
        return Need(f"{name} is TypeScript")
    if path.endswith(".json") or "problem" in file:
        return None
    source = re.sub(r"\A#!", "//", file["source"])
    if (need := need_of(source, name, file["links"])) and need.certain:
        return need
    body = as_function_body(source)
    # Two functions, so that the file may declare a `require` or `__dirname` of its own.
    for kind in ("", "async"):
        code = f"(function ({_PARAMETERS}) {{ return ({kind} () => {{{body}\n}})() }})"
        if not (problem := syntax_error(code)):
            file.update(code=code, waits=bool(kind))
            return Need(f"{name} awaits at its top level") if kind and path != entry else need
    file["problem"] = f"{name} does not compile: {problem}"
    return Need(f"{name} has syntax that QuickJS lacks", certain=False)
