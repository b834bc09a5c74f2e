"""Runs the cases of one group side by side. Each waits only for those whose answers it needs."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from agentv_core.calling.session import Session
from agentv_core.common.errors import NoVerdictError, explain
from agentv_core.common.secrets import redact
from agentv_core.common.text import storable_fields
from agentv_core.grading.context import Context
from agentv_core.grading.rivals import Rivals
from agentv_core.model.results import EvaluationResult
from agentv_core.running.attempt import Attempt, Compare
from agentv_core.storage.journal import Journal
from agentv_core.suites.test import Case, has_rivals


class Group:
    def __init__(self, session: Session, journal: Journal | None, *, replays: bool) -> None:
        self._session, self._journal, self._replays = session, journal, replays
        self._tasks: dict[int, asyncio.Future[EvaluationResult]] = {}
        self._answers: dict[int, Context] = {}

    async def run(self, cases: Sequence[Case]) -> list[EvaluationResult]:
        tests: dict[tuple[int, int], list[Case]] = defaultdict(list)
        for case in cases:
            tests[case.test_index, case.repeat].append(case)
        for own in tests.values():
            rivals = Rivals(len(own)) if has_rivals(own[0].test) else None
            for place, case in enumerate(own):
                self._tasks[id(case)] = asyncio.ensure_future(self._take_part(case, rivals, place))
        return await asyncio.gather(*(self._tasks[id(case)] for case in cases))

    async def _take_part(self, case: Case, rivals: Rivals | None, place: int) -> EvaluationResult:
        try:
            return await self._attempt(case, partial(rivals.compare, place) if rivals else None)
        finally:
            if rivals:
                rivals.withdraw(f"{case.target.label} {case.prompt.label}".strip())

    async def _attempt(self, case: Case, compare: Compare | None) -> EvaluationResult:
        if case.test.follow and not isinstance(case.stored, (EvaluationResult, Exception)):
            try:
                earlier = case.earlier or {}
                heard = {name: await self._answer_of(each) for name, each in earlier.items()}
                case.test, case.prompt = case.test.follow(case, heard)
                self._drop_if_stale(case)
            except Exception as error:
                case.stored = NoVerdictError(explain(error))
        attempt = Attempt(case, self._session, self._journal, compare)
        row = await attempt.run()
        if case.test.provides and attempt.has_output:
            self._answers[id(case)] = attempt.ctx
        return row

    async def _answer_of(self, case: Case) -> Context:
        if task := self._tasks.get(id(case)):
            await task
        if (ctx := self._answers.get(id(case))) is None:
            raise NoVerdictError(f"it follows the test '{case.test_id}', which gave no answer")
        return ctx

    def _drop_if_stale(self, case: Case) -> None:
        """An earlier case may have answered otherwise since this one's answer was stored."""
        if (row := case.stored_row) is None:
            return
        same_prompt = case.prompt.make or redact(case.prompt.text) == row.prompt
        if not same_prompt or redact(storable_fields(dict(case.test.vars))) != row.vars:
            if self._replays:
                raise NoVerdictError(
                    "its prompt or its vars have changed since the run; "
                    "get a new answer with `agentv eval`"
                )
            case.stored = case.begun = None
