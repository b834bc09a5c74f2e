"""JavaScript files, CommonJS or ES modules, each loaded once into QuickJS or Node."""

from __future__ import annotations

import asyncio
import json
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from agentv_core import SuiteError, track_file
from agentv_plugins.toolkit.scripting import node_host
from agentv_plugins.toolkit.scripting.errors import Returned, encode, timed_out, unwrap
from agentv_plugins.toolkit.scripting.javascript import Engine
from agentv_plugins.toolkit.scripting.javascript_graph import graph_of


def _engine_for(files: dict[str, dict[str, Any]]) -> Engine:
    engine = Engine()
    for path, file in files.items():
        if "code" in file:
            engine.context.eval(f"__agentv.bodies[{json.dumps(path)}] = {file['code']}")
    engine.context.eval("__agentv.define")(encode(files))
    return engine


class _Script:
    """The thread on which one file's calls take turns. Waiting does not count towards a limit."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.calls: SimpleQueue[tuple[str, float, Future[Any]]] = SimpleQueue()
        self._engine: Engine | None = None
        self.files: dict[str, dict[str, Any]] = {}
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            call, timeout, future = self.calls.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._run(call, timeout))
                except Exception as error:
                    future.set_exception(error)

    def _run(self, call: str, timeout: float) -> Returned:
        files = graph_of(self.path).files
        if self._engine is None or files is not self.files:
            self.files = files
            self._engine = _engine_for(self.files)
        reply = self._engine.run(call, timeout)
        if reply is None or "broken" in reply:
            self._engine = None
        if reply is None:
            raise timed_out(timeout)
        return unwrap(reply)


_script = cache(lambda path, _process: _Script(path))


async def call_javascript(
    path: Path, call: dict[str, Any], timeout: float, env: Mapping[str, str]
) -> Returned:
    """Call a function that a file exports, in whichever engine the file needs.

    `call` has the `args`, and the export's `name` or else a `fallback`. With `options` the export
    may be a provider's class, whose method is `fallback`. With `data` it need not be a function.
    With `probe` it is only looked for, and the result is a provider's `id()`.
    """
    if node_host.chosen(need := graph_of(path).need, env):
        return await node_host.call_node(path, need, call, timeout, env)
    future: Future[Returned] = Future()
    script = _script(name := os.path.abspath(path), os.getpid())
    script.calls.put((encode({**call, "path": name}), timeout, future))
    try:
        return await asyncio.wrap_future(future)
    finally:
        for file in script.files:
            track_file(file)


def in_node(path: Path, env: Mapping[str, str]) -> bool:
    """Whether a file runs in Node rather than in QuickJS."""
    return node_host.chosen(graph_of(path).need, env)


def check_javascript(path: Path, env: Mapping[str, str]) -> None:
    """Raise `SuiteError` if a file lacks Node or a module that it imports, or does not compile."""
    graph = graph_of(path)
    if node_host.chosen(graph.need, env):
        node_host.inspect(
            path, graph.need, env, version=tuple(f["stamp"] for f in graph.files.values())
        )
    elif problem := graph.files[os.path.abspath(path)].get("problem"):
        raise SuiteError(problem)
