"""A test, and each of the cases that it gives."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Literal

from agentv_core.grading.context import Context
from agentv_core.grading.grader import Grader
from agentv_core.model.messages import Prompt
from agentv_core.model.results import EvaluationResult
from agentv_core.model.target import Response, Target
from agentv_core.model.test import BaseTest, Workspace


@dataclass(slots=True, kw_only=True, eq=False)
class Test(BaseTest):
    """Inputs and the checks on what comes back. The checks form the root set."""

    __test__: ClassVar[bool] = False  # pytest would collect it by its name

    prompts: Sequence[Prompt] = (Prompt(),)
    checks: Sequence[Grader] = ()
    targets: Sequence[Target] | None = None
    """Replaces the suite's."""
    prompts_of: Mapping[str, Collection[int]] | None = None
    """By a target's label, the indexes of the prompts that it takes. By default it takes all."""
    judge: Target | None = None
    """Replaces the suite's."""
    output: Any = None
    """Graded as it is, with no call to a target. A `NoVerdictError` says why it is missing."""
    recorded: bool = False
    """Its `output` came from no target of the run, so it is graded once and counts for none."""
    dialogue: Callable[[Context], Awaitable[Response] | AsyncIterator[Response]] | None = None
    """Gets the answer by any number of `ctx.call`s, in place of the one call to the target.

    An async generator holds a conversation: it yields each reply with its `asked`, and starts
    after the `ctx.turns` that there are. Its `str` stands for it when runs are resumed.
    """
    parties: Sequence[Target | None] = ()
    """Whoever else the dialogue calls, about once a turn. `None` is the test's judge."""
    max_turns: int = 1
    """How often the dialogue may call the target, for `--dry-run`."""
    provides: Sequence[str] = ()
    """The names by which later tests can ask for its answer."""
    needs: Sequence[str] = ()
    """It waits for the latest test that provides each, on its own target, prompt and repeat."""
    follow: Callable[[Case, Mapping[str, Context]], tuple[Test, Prompt]] | None = None
    """Gives the test and the prompt that a case really has, from the answers that it `needs`."""
    transform: Callable[[Context], Any] | None = None
    """Rewrites the output before it is graded. Its `str` stands for it when runs are resumed."""
    around: Callable[[Case], AbstractAsyncContextManager[object]] | None = None
    """Goes around each of its cases, as `agentv_around_case` does, and inside those hooks."""
    scratch: Workspace | None = None
    """The workspace of its cases when neither it nor their target has one."""
    prepared_by: str = ""
    """Stands for the code that sets its cases up, when runs are resumed."""
    repeat: int | None = None
    min_pass_rate: float | None = None
    """The share of its repeats that must pass. By default, all."""
    economy: Literal["skip", "batch"] | None = None
    """Its rubrics share calls. With `skip`, no judge is asked that its verdict does not need."""
    locate: Callable[[Grader | None], tuple[Path, int] | None] | None = None
    """Finds the file and line of one of its checks, or with `None` its own. It may be slow.

    A test that was sent to another process may have lost it.
    """
    unsupported: str | None = None
    """In a suite that is loaded only to be described: why this test cannot be."""


_compares = attrgetter("compares")


def has_rivals(test: Test) -> bool:
    """Whether one of the test's checks compares its outputs."""
    return any(map(_compares, test.checks))


@dataclass(slots=True, eq=False)
class Case:
    """One test with one prompt on one target, once."""

    suite: str
    test: Test
    prompt: Prompt
    target: Target
    judge: Target | None = None
    repeat: int = 0
    repeats: int = 1
    test_id: str = ""
    """The test's id, else its description, else one derived from what it asks."""
    test_key: str = ""
    """A hash of the test."""
    input_key: str = ""
    """A hash of what is asked, and of whom."""
    key: str = ""
    """A hash of everything that decides the verdict. Repeats share it."""
    test_index: int = 0
    """The test's place in its suite. It is part of no key."""
    group: str = ""
    """Cases that follow each other and share this run together, to be compared or to follow on."""
    group_size: int = 1
    """How many cases its group has."""
    stored: Response | EvaluationResult | Exception | None = None
    """An answer from an earlier run to grade, a row that stands, or why there is neither."""
    kept_files: Mapping[str, Any] | None = None
    """The files that go with a `stored` answer, for its workspace to restore."""
    begun: Response | None = None
    """The `turns` of a conversation that an earlier run did not finish, to go on from."""
    stored_row: EvaluationResult | None = None
    """For a linked case, the row that either came from. What the case asks may differ by now."""
    earlier: dict[str, Case] | None = field(default=None, repr=False, compare=False)
    """For a linked case, which is one whose test needs or provides: those that it waits for."""
    is_needed: bool = False
    """A selected case waits for it, so it runs whether it is selected or not."""
    result: EvaluationResult | None = None
    """Its row, for `agentv_around_case` to read or replace on the way out."""
