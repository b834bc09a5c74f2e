"""Crossing between blocking code and the event loop."""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from agentv_core.common.errors import NoVerdictError, explain

T = TypeVar("T")

_starting = threading.Lock()
_teardowns: set[object] = set()


@contextmanager
def tidying_up() -> Iterator[None]:
    """A block that ends with a user's teardown. Only a second Ctrl-C cuts that short."""
    _teardowns.add(mark := object())
    try:
        yield
    finally:
        _teardowns.discard(mark)


async def in_thread(function: Callable[[], T]) -> T:
    """Run a blocking function on a thread that, if it never returns, does not keep us alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except (SystemExit, StopIteration) as error:
            future.set_exception(NoVerdictError(explain(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)


def pass_on_stop(error: BaseException) -> None:
    """Raise `error` again if it means that our work is being stopped.

    Anything else that a user's code raises, even a stray cancellation, is one case's error.
    """
    if isinstance(error, asyncio.CancelledError):
        with suppress(RuntimeError):  # there is no loop
            if (task := asyncio.current_task()) and task.cancelling():
                raise error
    elif isinstance(error, (KeyboardInterrupt, GeneratorExit)):
        raise error


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # These two escape from a loop. If they ended it, its callers would wait for ever.
        with suppress(SystemExit, KeyboardInterrupt):
            return loop.run_forever()


def _stop(loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    """A thread that Python freezes in the middle of an import would hang the process's exit."""
    _shared_loop.cache_clear()
    if thread.is_alive():
        loop.call_soon_threadsafe(loop.stop)
        thread.join(5)


@cache
def _shared_loop(_process: int, name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=_keep_running, args=(loop,), name=name, daemon=True)
    thread.start()
    atexit.register(_stop, loop, thread)
    return loop


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from blocking code, even inside a running loop such as a notebook's.

    Every call shares one loop, so connections to a model are reused. Ctrl-C cancels the work and
    lets it tidy up first.
    """
    # A loop cannot wait for itself, so a call from one of ours goes to the next.
    caller = threading.current_thread().name
    with _starting:
        loop = _shared_loop(os.getpid(), f"{caller}+" if caller.startswith("agentv") else "agentv")
    finished = threading.Event()

    async def tracked() -> T:
        try:
            return await work
        finally:
            finished.set()

    future = asyncio.run_coroutine_threadsafe(tracked(), loop)
    try:
        while not wait([future], 0.2).done:  # a signal that another thread takes wakes nobody
            pass
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        with suppress(KeyboardInterrupt):
            while not finished.wait(5) and _teardowns:
                pass
        raise


def run_inline(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine without any loop, unless it asks for one with `asyncio.sleep(0)`."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    return run_sync(_finish(work))


async def _finish(started: Coroutine[Any, Any, T]) -> T:
    return await asyncio.create_task(started)  # `await` itself refuses one that has started
