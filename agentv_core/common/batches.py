"""Does one kind of work many times in a row, which the processor's caches make much quicker."""

from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

_SECONDS = 0.002
"""Large items are slow to make, so a limit on time is also one on memory."""


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    """The items, made a moment's worth at a time. An error comes after all the items before it."""
    batch, due = [], monotonic() + _SECONDS
    try:
        for item in items:
            batch.append(item)
            if monotonic() > due:
                yield batch
                batch, due = [], monotonic() + _SECONDS
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
