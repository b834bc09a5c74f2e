"""The processes that run one file of Python or JavaScript, or one folder's snippets.

A process takes one plain call at a time, or any number of async ones. More are started only for
calls that are kept waiting. A call that has begun is never made again.
"""

from __future__ import annotations

import asyncio
import json
import threading
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import monotonic, time_ns
from typing import Any

from agentv_core import NoVerdictError, track_file
from agentv_plugins.toolkit.files.references import stamp
from agentv_plugins.toolkit.scripting.errors import timed_out
from agentv_plugins.toolkit.scripting.host_process import HostProcess, Program
from agentv_plugins.toolkit.scripting.python_modules import rested_on

MAX_PROCESSES = 64
PATIENCE = 0.05
"""Seconds that a call waits for a busy process before another is started."""
QUICK_MS = 5
"""Calls shorter than this are not worth another process."""
WARM_UP = 10
"""Seconds that loading a file may take, beyond the time limit of a call."""


@dataclass(eq=False, repr=False)
class Call:
    code: str
    fields: str
    """The request, as the members of a JSON object."""
    environ: dict[str, str]
    future: Future[dict[str, Any]] = field(default_factory=Future)
    host: Host | None = None
    started: float | None = None

    def end(self, reply: dict[str, Any]) -> None:
        with suppress(InvalidStateError):  # nobody waits for it any more
            self.future.set_result(reply)


@dataclass(eq=False, repr=False)
class Host:
    environ: dict[str, str]
    process: HostProcess = field(init=False)
    calls: dict[int, Call] = field(default_factory=dict)
    files: frozenset[str] = frozenset()
    loaded: bool | None = None
    """Whether the file could be loaded. `None` while that is being tried."""
    used: bool = False
    heard: float = field(default_factory=monotonic)
    born: int = field(default_factory=time_ns)

    def send(self, call: Call) -> None:
        now, changed = call.environ, {}
        if now != self.environ:
            changed = {name: now.get(name) for name, _ in now.items() ^ self.environ.items()}
        self.environ, self.heard, self.calls[id(call)], call.host = now, monotonic(), call, self
        line = f'{{"id":{id(call)},"environ":{json.dumps(changed)},{call.fields}}}'
        self.process.send(line, idle=len(self.calls) == 1)

    @property
    def busy(self) -> bool:
        """Whether it runs a call that somebody waits for."""
        return any(call.started and not call.future.done() for call in self.calls.values())


class Pool:
    def __init__(self, program: Program, cwd: str) -> None:
        self._start_process = partial(HostProcess, program, cwd)
        self._lock = threading.RLock()
        self._waiting: deque[Call] = deque()
        self.alive: set[Host] = set()
        self._open: list[Host] = []
        """Those that take calls."""
        self._stamps: dict[str, object] = {}
        self._async: set[str] = set()
        self._slow = self._full = self._closed = False

    async def run(self, call: Call, timeout: float) -> dict[str, Any]:
        """The reply. The time limit counts from when the user's function is called."""
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        call.future.add_done_callback(
            lambda done: done.cancelled() or loop.call_soon_threadsafe(woken.set)
        )
        try:
            with self._lock:
                # Behind a queue, a call gets the same version of the code as those before it.
                if not self._waiting and any(stamp(n) != was for n, was in self._stamps.items()):
                    self._restart()
                self._waiting.append(call)
                self._dispatch()
            while not call.future.done():
                pause = call.started + timeout - monotonic() if call.started else PATIENCE
                timer = loop.call_later(pause, woken.set)
                await woken.wait()
                timer.cancel()
                woken.clear()
                with self._lock:
                    if not call.future.done():
                        self._look_after(call, timeout)
            return call.future.result()
        finally:
            with self._lock:
                if call.future.cancel():
                    self._abandon(call)
            for name in call.host.files if call.host else ():
                track_file(name)

    def close(self) -> None:
        """Its processes end once the calls at hand are answered."""
        with self._lock:
            self._closed = True
            self._dispatch()

    def _restart(self) -> None:
        for host in list(self._open):
            self._retire(host)
        self._stamps, self._async = {}, set()

    def _dispatch(self) -> None:
        while self._waiting:
            takers = (host for host in self._open if self._takes(host, self._waiting[0]))
            if (host := next(takers, None)) is None:
                if not self._open:
                    self._slow = self._full = False
                    self._start()
                return
            host.send(self._waiting.popleft())
        if self._closed:
            self._restart()

    def _takes(self, host: Host, call: Call) -> bool:
        if host.loaded is None:
            return False
        return not host.calls or all(c.code in self._async for c in (call, *host.calls.values()))

    def _start(self) -> None:
        host = Host(self._waiting[0].environ)
        try:
            host.process = self._start_process(host.environ, partial(self._hear, host))
        except NoVerdictError as error:
            self._could_not_start(str(error))
        else:
            self._open.append(host)
            self.alive.add(host)

    def _could_not_start(self, cause: str) -> None:
        # The first process may hold something, such as a port, that no second one can have.
        self._full = any(host.loaded for host in self._open)
        while self._waiting and not self._open:
            self._waiting.popleft().end({"broken": cause})

    def _look_after(self, call: Call, timeout: float) -> None:
        now = monotonic()
        if call.started:
            if now >= call.started + timeout:
                raise timed_out(timeout)
            return
        late = f"timed out after {timeout + WARM_UP:g} s, before the function could be called"
        if call.host:
            if not call.host.busy and now > call.host.heard + timeout + WARM_UP:
                raise NoVerdictError(late)
            return
        loading = [host for host in self._open if host.loaded is None]
        for host in loading:
            if now > host.heard + timeout + WARM_UP:
                self._retire(host)
                self._could_not_start(late)
        starts = [c.started for host in self._open for c in host.calls.values() if c.started]
        wanted = starts and (self._slow or now - min(starts) >= PATIENCE)
        room = not self._full and len(self._open) < MAX_PROCESSES
        if wanted and room and len(loading) < len(self._waiting):
            self._start()

    def _abandon(self, call: Call) -> None:
        if call.host:
            self._retire(call.host)
        elif call in self._waiting:
            self._waiting.remove(call)
        self._dispatch()

    def _retire(self, host: Host) -> None:
        """It takes no more calls, and ends once nobody waits for it."""
        if host in self._open:
            self._open.remove(host)
        if host.loaded is not None and not host.calls:
            host.process.close()
        elif host.loaded is None or (
            not host.busy and any(call.future.cancelled() for call in host.calls.values())
        ):
            host.process.kill()

    def _hear(self, host: Host, message: dict[str, Any]) -> None:
        files = message.get("files")
        if files is not None:
            files = rested_on(files, message["stdlib"]) if "stdlib" in message else set(files)
        with self._lock:
            host.heard = monotonic()
            if files:
                self._watch(host, files)
            if "read" in message:
                self._note_data(host, message["read"], is_kept="loaded" in message)
            if "ended" in message:
                self._bury(host, message["ended"])
            elif "loaded" in message:
                host.loaded = message["loaded"]
                if not host.loaded and any(other.loaded for other in self._open):
                    self._retire(host)
                    self._full = True
            elif "started" in message:
                call = host.calls[message["id"]]
                call.started, host.loaded, host.used = host.heard, True, True
                if message["shares"]:
                    self._async.add(call.code)
            else:
                self._slow = message.get("duration_ms", 0) > QUICK_MS
                host.calls.pop(message["id"]).end(message)
                if message.get("spent"):  # Node never forgets that a module failed to load
                    self._retire(host)
            if host not in self._open and host in self.alive:
                self._retire(host)
            self._dispatch()

    def _note_data(self, host: Host, names: list[str], *, is_kept: bool) -> None:
        """A file that was written while the process ran is its own work, and no input.

        What it read while it was loading `is_kept` in memory, so an edit needs a new process.
        """
        inputs = {name for name in names if (now := stamp(name)) and now[0] < host.born}
        if is_kept:
            self._watch(host, inputs)
        host.files |= inputs

    def _watch(self, host: Host, files: set[str]) -> None:
        host.files |= files
        for name in files if host in self._open else ():
            # Of a file that was saved since the process began, we cannot tell which version ran.
            now = stamp(name)
            self._stamps.setdefault(name, None if now and host.born < now[0] < time_ns() else now)

    def _bury(self, host: Host, cause: str) -> None:
        self.alive.discard(host)
        if was_open := host in self._open:
            self._open.remove(host)
            if host.loaded is None:
                self._could_not_start(cause)
        begun = sum(bool(call.started) for call in host.calls.values())
        cause += f" while it ran {begun} async calls" * (begun > 1)
        for call in reversed(host.calls.values()):
            if call.started or call.future.done() or (was_open and not host.used):
                call.end({"broken": cause})
            else:
                call.host = None
                self._waiting.appendleft(call)
        host.calls.clear()
