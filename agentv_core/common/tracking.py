"""Notes the files that a suite, an answer or a verdict rests on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def track_file(path: str | os.PathLike[str]) -> None:
    """Say that the work at hand read this file.

    No report may then replace it. If the work is a call to a target or the grading of an output,
    a resumed run also repeats that work once the file has changed.
    """
    if note := listener.get():
        note(os.path.abspath(path))


@contextmanager
def tracking(note: Callable[[str], None]) -> Iterator[None]:
    """Give `note`, and any listener around it, the path of each file tracked inside the block."""
    outer = listener.get()

    def both(path: str) -> None:
        note(path)
        if outer:
            outer(path)

    token = listener.set(both)
    try:
        yield
    finally:
        listener.reset(token)
