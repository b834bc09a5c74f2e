"""The options of a comparison."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypedDict


class CompareOptions(TypedDict, total=False):
    """The options of `agentv compare`. `criterion` is its --judge, and `judge` its --grader."""

    target_a: str | None
    target_b: str | None
    prompt_a: str | int | None
    prompt_b: str | int | None
    group_by: str | None
    cluster_by: str | None
    criterion: str | None
    judge: object
    jobs: int | None
    cache: bool
    limit: int | None
    """How many changes of each kind come with their outputs. With `None`, all do."""
    progress: Callable[[int, int], None] | None
    """Told how many tests have been put to the judge, and how many there are."""
