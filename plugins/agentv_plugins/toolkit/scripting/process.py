"""Child processes that cannot outlive their time limit, their caller or agentv itself."""

from __future__ import annotations

import asyncio
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from agentv_core import NoVerdictError, Response, clip, redact
from agentv_plugins.toolkit.scripting.errors import timed_out
from agentv_plugins.toolkit.scripting.masking import LONGEST_SECRET

MAX_STDOUT = 4 * Response.MAX_LENGTH
"""Bytes: the longest output allowed, at four to a character."""
MAX_STDERR = 100_000
"""Bytes. Only the end is kept, since that is where the cause of a crash is."""

# Each line lists the live groups. The input ends when agentv does, even by kill -9.
_REAPER = 'while read -r line; do last=$line; done; for id in $last; do kill -9 "-$id"; done'


class ProcessGroups:
    """The process groups that this process has started and not yet ended."""

    def __init__(self) -> None:
        self._live: set[int] = set()
        self._lock = threading.RLock()
        if sys.platform != "win32":
            self._reaper = subprocess.Popen(
                ["/bin/sh", "-c", _REAPER],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def add(self, leader: int) -> None:
        with self._lock:
            self._live.add(leader)
            self._tell_reaper()

    def end(self, leader: int) -> None:
        """Kill a process and all that it started."""
        with self._lock:
            if leader not in self._live:
                return
            if sys.platform == "win32":
                kill = ["taskkill", "/F", "/T", "/PID", str(leader)]
                subprocess.run(kill, capture_output=True, check=False)
            else:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(leader, signal.SIGKILL)
            self._live.remove(leader)
            self._tell_reaper()

    def _tell_reaper(self) -> None:
        if sys.platform != "win32" and self._reaper.stdin:
            with suppress(BrokenPipeError):
                self._reaper.stdin.write(f"{' '.join(map(str, self._live))}\n".encode())


_groups_of = cache(lambda _process: ProcessGroups())
_creating = threading.Lock()


def process_groups() -> ProcessGroups:
    with _creating:
        return _groups_of(os.getpid())


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"


class Finished(NamedTuple):
    """A command that has ended, and what it printed."""

    exit_code: int
    stdout: str
    stderr: str
    """Masked already."""
    duration_ms: float

    @property
    def failure(self) -> str:
        """How it ended, and its last words."""
        said = self.stderr.strip() or redact(self.stdout)
        # Of a Python traceback, only the cause.
        said = re.sub(r"Traceback \(most recent call last\):\n(?: .*\n)*", "", said[-MAX_STDERR:])
        said = " ".join(said[-500:].split())
        return f"{describe_exit(self.exit_code)}: {said}".removesuffix(": ")


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self, on_output: Callable[[bytes], None] | None) -> None:
        self.on_output = on_output
        self.stdout, self.stderr = bytearray(), bytearray()
        self.over = asyncio.Event()
        self.drained = asyncio.Event()
        self.began = self.ended = perf_counter()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr += data
            del self.stderr[:-MAX_STDERR]
        elif len(self.stdout) <= MAX_STDOUT:
            self.stdout += data
            if self.on_output:
                self.on_output(data)
        else:
            self.over.set()

    def process_exited(self) -> None:
        self.ended = perf_counter()
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


def without_colour(text: str) -> str:
    """Text without a terminal's escape codes."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)


def workspace_env(folder: Path | None) -> dict[str, str]:
    """The variable that tells a command where its case's workspace is."""
    return {"AGENTV_WORKSPACE": str(folder)} if folder else {}


def command_text(command: str | Sequence[str]) -> str:
    """A shell line or an argument list as one line, for a message."""
    return command if isinstance(command, str) else " ".join(command)


async def run_command(
    command: str | Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    env: Mapping[str, str],
    stdin: str = "",
    linger: ExitStack | None = None,
    inherit: bool = True,
    on_output: Callable[[bytes], None] | None = None,
) -> Finished:
    """Run a shell line or an argument list. `env` is laid over the process's environment.

    What the command leaves running is killed when it ends, or else when `linger` is closed.
    Without `inherit`, `env` is all that it gets. `on_output` is given its output as it comes.
    """
    groups = process_groups()
    whole = ({**os.environ, **env} if env else None) if inherit else env
    transport, capture = await _start(command, cwd, whole, _Capture(on_output), bool(stdin))
    groups.add(leader := transport.get_pid())
    try:
        if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
            pipe.write(stdin.encode(errors="replace"))
            pipe.close()
        in_time = await happens(capture.over, timeout)
    except BaseException:
        linger = None
        raise
    finally:
        with ExitStack() as now:
            (linger or now).callback(transport.close)
            if linger:
                linger.callback(groups.end, leader)
            else:
                groups.end(leader)
            # Something that left the group, or lingers, may hold the pipes open for ever.
            await happens(capture.drained, 0.1 if linger else 2)
    if not in_time:
        raise timed_out(timeout)
    if len(capture.stdout) > MAX_STDOUT:
        raise NoVerdictError(f"the command printed more than the limit of {MAX_STDOUT:,} bytes")
    stdout, stderr = (data.decode(errors="replace") for data in (capture.stdout, capture.stderr))
    # What was cut may have been the first half of a secret.
    stderr = redact(stderr)[LONGEST_SECRET if len(capture.stderr) == MAX_STDERR else 0 :]
    took = round((capture.ended - capture.began) * 1000, 2)
    return Finished(transport.get_returncode() or 0, stdout, stderr, took)


async def happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def _start(
    command: str | Sequence[str],
    cwd: Path,
    env: Mapping[str, str] | None,
    capture: _Capture,
    has_input: bool,
) -> tuple[asyncio.SubprocessTransport, _Capture]:
    loop = asyncio.get_running_loop()
    # A POSIX shell on every system, because placeholders are quoted for one.
    program, *arguments = ["sh", "-c", command] if isinstance(command, str) else command
    try:
        return await loop.subprocess_exec(
            lambda: capture,
            program,
            *arguments,
            stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        culprit = f" ({cwd})" if str(error.filename) == str(cwd) else ""
        raise NoVerdictError(f"cannot run `{clip(program)}`: {error.strerror}{culprit}") from None
    except ValueError as error:
        raise NoVerdictError(f"cannot run `{clip(program)}` with this input: {error}") from None
