"""Sends batches of cases out, and hands their rows to the one writer."""

from __future__ import annotations

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from time import monotonic
from typing import Any

from agentv_core import AgentVError, Case, EvaluationResult, Executor, Work, explain, registry
from agentv_plugins.executors.dask import worker

BATCH_SECONDS = 0.2
"""A batch holds about this much of the run's progress, so a slow case is saved by itself."""
LARGEST_BATCH = 500
LARGEST_BATCH_BYTES = 4_000_000


class DaskExecutor(Executor):
    """`dask`, `dask:PROCESSES` or `dask:SCHEDULER_ADDRESS`."""

    def __init__(self, argument: str = "") -> None:
        super().__init__(argument)
        if find_spec("distributed") is None:
            raise AgentVError(
                "the dask executor needs the `dask` extra; "
                "install agentv again with it, as in pip install '/path/to/agentv[dask]'"
            )

    @asynccontextmanager
    async def open(self, work: Work) -> AsyncIterator[None]:
        from agentv_plugins.executors.dask import cluster

        session, journal = work.runner.session, work.runner.journal
        async with cluster.connect(self.argument) as client:
            addresses = await cluster.workers(client)
            await cluster.check_workers(client, work)
            # Each worker gets an equal part of every limit, and no part can be less than one call.
            limits = [target.limit(session.jobs) for target in work.called if not target.instant]
            addresses = addresses[: min([work.concurrency, *limits])]
            job = worker.Job(
                id=os.urandom(8).hex(),
                lanes=work.concurrency // len(addresses),
                share=1 / len(addresses),
                jobs=session.jobs,
                timeout=session.timeout,
                cache_dir=session.cache_dir,
                host=socket.gethostname(),
                folder=journal.folder if journal else None,
                plugins=_packed("a plugin", registry.local),
            )
            self._dispatch = _Dispatch(client, work, job, addresses)
            try:
                yield
            finally:
                await self._dispatch.end()

    async def run(self, work: Work) -> None:
        await self._dispatch.run()


def _packed(what: str, value: object) -> bytes:
    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps(value)
    except Exception as error:
        raise AgentVError(
            f"{what} cannot be sent to a worker: {explain(error)}; "
            "define it in a file that the suite names, or run without --executor"
        ) from None
    return packed


class _Dispatch:
    def __init__(self, client: Any, work: Work, job: worker.Job, addresses: list[str]) -> None:
        self.client, self.work, self.job = client, work, job
        self.load = dict.fromkeys(addresses, 0)
        """How many cases each worker has been sent and not yet returned."""
        self.pending: dict[asyncio.Future[worker.Batch], tuple[str, int]] = {}
        self.size = 1
        self.sent = 0
        self.lost = False
        self._window = (monotonic(), 0, 0)

    async def run(self) -> None:
        try:
            while not self.lost and self._top_up():
                done, _ = await asyncio.wait(self.pending, timeout=5, return_when="FIRST_COMPLETED")
                for batch in done:
                    self._receive(batch)
                if not done:
                    await self._require_workers()
        finally:
            for batch in self.pending:
                batch.cancel()
            await asyncio.gather(*self.pending, return_exceptions=True)

    async def end(self) -> None:
        """Have the workers close what their graders opened. A cluster that is gone cannot."""
        is_whole = self.work.exhausted and not (self.lost or self.pending)
        with suppress(Exception):
            ending = self.client.run(worker.end, self.job, on_error="return")
            for reply in (await asyncio.wait_for(ending, 60 if is_whole else 5)).values():
                if isinstance(reply, Exception):
                    self.work.stop_reason = f"a worker's teardown failed: {explain(reply)}"

    async def _require_workers(self) -> None:
        from agentv_plugins.executors.dask.cluster import CONNECT_TIMEOUT, workers

        try:
            await asyncio.wait_for(workers(self.client), 2 * CONNECT_TIMEOUT)
        except Exception as error:
            self._lose(error)

    def _lose(self, error: BaseException) -> None:
        """An outage is no mistake of the user's: the run stops, with the rows so far."""
        self.lost = True
        self.work.stop_reason = f"the cluster lost some cases: {explain(error)}"

    def _top_up(self) -> bool:
        """Keep every worker's lanes full, with a batch waiting. Returns whether any is out."""
        while True:
            address = min(self.load, key=self.load.__getitem__)
            # A batch waits for its slowest case, so about half of those that are out have ended.
            if self.load[address] >= self.job.lanes * min(self.size, 2) + 2 * self.size:
                return True
            groups: list[list[Case]] = []
            while len(groups) < self.size and (group := self.work.take()):
                groups.append(group)
            if not groups:
                return bool(self.pending)
            packed, count = _packed("a case", groups), sum(map(len, groups))
            self.sent += 1
            try:
                future = self.client.submit(
                    *(worker.run_batch, self.job, packed),
                    key=f"agentv-{self.job.id}-{self.sent}",
                    workers=[address],
                    allow_other_workers=True,  # so that a dead worker's batches move on
                )
            except Exception as error:
                self._lose(error)
                return False
            self.load[address] += count
            self.pending[asyncio.ensure_future(future)] = (address, count)

    def _receive(self, batch: asyncio.Future[worker.Batch]) -> None:
        address, count = self.pending.pop(batch)
        self.load[address] -= count
        try:
            lines, uses = batch.result()
        except AgentVError:
            raise
        except (Exception, asyncio.CancelledError) as error:
            self._lose(error)
            return
        if journal := self.work.runner.journal:
            for use in uses:
                journal.add(use)
        self.work.finish(*map(EvaluationResult.model_validate_json, lines))
        since, rows, size = self._window
        rows, size = rows + count, size + sum(map(len, lines))
        if (elapsed := monotonic() - since) > BATCH_SECONDS / 2:
            by_time = max(rows / elapsed * BATCH_SECONDS, 1)
            self.size = int(max(1, min(by_time, LARGEST_BATCH, LARGEST_BATCH_BYTES * rows / size)))
            since, rows, size = monotonic(), 0, 0
        self._window = (since, rows, size)
