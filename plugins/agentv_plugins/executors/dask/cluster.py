"""Starts local workers or joins a scheduler, and makes sure that the workers can do the job."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
from distributed import Client, LocalCluster

from agentv_core import AgentVError, Work, digest, explain
from agentv_plugins.executors.dask import worker
from agentv_plugins.toolkit.finishing import to_its_end

CONNECT_TIMEOUT = 30
"""Seconds to wait for a scheduler, or for it to have any worker."""

_LOOPBACK = "127.0.0.1"
_QUIET = {
    # Loading litellm or grading a long output is work, not a sign of a stuck worker.
    "distributed.admin.tick.limit": "1h",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "10s",
}


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """Processes started meanwhile inherit a blocked SIGINT, so Ctrl-C reaches the run alone."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


async def _start(cluster: Any, stack: AsyncExitStack) -> Any:
    """A cluster that is half started cannot be closed, so an interruption waits for it."""
    with _sigint_blocked():
        return await to_its_end(stack.enter_async_context(cluster))


@asynccontextmanager
async def connect(where: str) -> AsyncIterator[Any]:
    """`where` is a scheduler's address, a number of local processes, or nothing for one a core."""
    async with AsyncExitStack() as stack:
        # The run reports a lost scheduler in one line. Whichever part of Dask notices it first logs
        # a traceback: the client if it was reading, and its batched sender if it was writing.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        address: Any = where
        if not where or where.isdecimal():
            if where and not int(where):
                raise AgentVError("dask needs at least one worker; write a number such as dask:4")
            stack.enter_context(dask.config.set(_QUIET))
            cluster = LocalCluster(  # type: ignore[no-untyped-call]
                n_workers=int(where) if where else os.cpu_count(),
                threads_per_worker=1,
                host=_LOOPBACK,
                protocol="tcp://",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0", "dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
            address = await _start(cluster, stack)
        try:
            joining = Client(
                address, asynchronous=True, timeout=CONNECT_TIMEOUT, set_as_default=False
            )  # type: ignore[no-untyped-call]
            client = await stack.enter_async_context(joining)
        except (OSError, ValueError) as error:
            raise AgentVError(f"cannot reach a Dask scheduler at {where}: {error}") from None
        yield client


async def workers(client: Any) -> list[str]:
    """The addresses of the workers, once there are any."""
    for _ in range(CONNECT_TIMEOUT * 10):
        if addresses := await client.nthreads():
            return sorted(addresses)
        await asyncio.sleep(0.1)
    raise AgentVError(
        f"the Dask scheduler has had no worker for {CONNECT_TIMEOUT} s; "
        "start one with `dask worker ADDRESS`"
    )


async def check_workers(client: Any, work: Work) -> None:
    """Refuse the run unless every worker has this agentv, the suites' files and the keys."""
    version = next(name for name in worker.plugins() if name.startswith("agentv "))
    paths = [suite.path.absolute() for suite in work.suites if suite.path]
    files = {str(path): digest(path) for path in paths}
    variables = sorted(
        {
            name
            for t in work.called
            for name in t.variables()
            if name in os.environ and name not in t.env
        }
    )
    replies = await client.run(
        worker.problems, version, worker.hooked(), files, variables, on_error="return"
    )
    for address, reply in replies.items():
        problems = (
            [f"it cannot load agentv: {explain(reply)}"] if isinstance(reply, Exception) else reply
        )
        if problems:
            raise AgentVError(
                f"the worker at {address} cannot run this suite: {'; '.join(problems)}"
            )
