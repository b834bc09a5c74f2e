"""What runs on a worker."""

from __future__ import annotations

import asyncio
import os
import pickle
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentv_core import AgentVError, Case, Runner, conceal, digest, explain, registry, run_sync

WORKER_HOOKS = ("around_case", "around_call", "cache")


@dataclass(frozen=True)
class Job:
    """What every batch of one run shares."""

    id: str
    lanes: int
    """Cases at once on each worker."""
    share: float
    jobs: int | None
    timeout: float | None
    cache_dir: Path | None
    host: str
    folder: Path | None
    """The run's, in which a worker on the same host keeps the answers that it has yet to grade."""
    plugins: bytes
    """Those that were registered in Python, and so are installed nowhere."""


Batch = tuple[list[bytes], list[Any]]
"""The lines of `results.jsonl` for some cases, and the code that another host ran for them."""


@dataclass
class _Running:
    runner: Runner
    plugins: list[object]
    lanes: asyncio.Semaphore
    batches: set[asyncio.Future[list[list[bytes]]]] = field(default_factory=set)


_running: dict[str, _Running] = {}


def plugins() -> set[str]:
    """The distributions that provide graders, aggregators or targets here, with their versions."""
    entries = (e for kind in ("graders", "aggregators", "targets") for e in registry.entries(kind))
    origins = {id(entry.origin): entry for entry in entries if entry.origin}
    return {f"{entry.distribution} {entry.version}" for entry in origins.values()}


def hooked() -> set[str]:
    """The distributions whose hooks would be called while a case runs."""
    return {name for hook in WORKER_HOOKS for name in registry.implementers(hook)} - {"local"}


def problems(
    version: str, hooks: set[str], files: dict[str, str], variables: Sequence[str]
) -> list[str]:
    """Why this worker cannot take part."""
    found = [] if version in plugins() else [f"it does not have {version}"]
    found += [f"it does not have the plugin {name}" for name in sorted(hooks - hooked())]
    found += [
        f"it does not see the same {name}"
        for name, content in files.items()
        if digest(Path(name)) != content
    ]
    return found + [f"{name} is not set there" for name in variables if name not in os.environ]


def run_batch(job: Job, packed: bytes) -> Batch:
    from distributed import secede

    # Waiting on a provider should not keep the worker's thread from the next batch.
    secede()  # type: ignore[no-untyped-call]
    return run_sync(_run(job, _unpacked(packed)))


def _unpacked(packed: bytes) -> list[Any]:
    try:
        return list(pickle.loads(packed))
    except Exception as error:
        cause = f"a worker lacks a plugin or file that the suite uses: {explain(error)}"
        raise AgentVError(cause) from None


def _begin(job: Job) -> _Running:
    is_local = job.host == socket.gethostname()
    runner = Runner(
        {"jobs": job.jobs, "timeout": job.timeout, "cache": bool(job.cache_dir)},
        journal=job.folder if is_local and job.folder else True,
    )
    runner.session.share = job.share
    if is_local:  # SQLite cannot be shared between machines
        runner.session.cache_dir = job.cache_dir
    sent = [] if registry.local else _unpacked(job.plugins)  # it may share the run's process
    for plugin in sent:
        registry.register(plugin)
    return _Running(runner, sent, asyncio.Semaphore(job.lanes))


async def _run(job: Job, groups: list[list[Case]]) -> Batch:
    running = _running.get(job.id) or _running.setdefault(job.id, _begin(job))
    cases = [case for group in groups for case in group]
    judges = (judge for case in cases for check in case.test.checks for judge in check.all_judges)
    parties = (party for case in cases for party in case.test.parties)
    for target in {
        *judges,
        *parties,
        *(case.target for case in cases),
        *(case.judge for case in cases),
    }:
        if target:
            conceal({"id": target.id, "config": target.config, "env": target.env})

    async def run(group: list[Case]) -> list[bytes]:
        async with running.lanes:
            return [row.to_line() for row in await running.runner.run(group)]

    running.batches.add(batch := asyncio.gather(*map(run, groups)))
    try:
        lines, journal = [line for each in await batch for line in each], running.runner.journal
        return lines, journal.unwritten if journal else []
    finally:
        running.batches.discard(batch)


def end(job: Job) -> None:
    """Drop what is left of a run, so that an interrupted one makes no more calls, and tidy up."""

    async def cancel() -> None:
        if running := _running.pop(job.id, None):
            for batch in running.batches:
                batch.cancel()
            await asyncio.gather(*running.batches, return_exceptions=True)
            for plugin in running.plugins:
                registry.unregister(plugin)
            await running.runner.aclose()

    run_sync(cancel())
