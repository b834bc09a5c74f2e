"""One case, from its prompt to its row: ask the target, then grade the answer."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from agentv_core.calling.session import Session
from agentv_core.common.errors import NoVerdictError, explain
from agentv_core.common.secrets import remember_keys_in
from agentv_core.common.text import storable_fields
from agentv_core.common.threads import in_thread, pass_on_stop
from agentv_core.common.tracking import listener
from agentv_core.grading.combining import grade_all, weigh
from agentv_core.grading.context import Context
from agentv_core.grading.grader import Grader
from agentv_core.model.answers import require_answer, require_whole
from agentv_core.model.results import BLANK_ROW, EvaluationResult, assembled
from agentv_core.model.scores import SubScore
from agentv_core.model.target import Call, Request, Response, total
from agentv_core.plugins.lifecycle import managers, within
from agentv_core.plugins.registry import registry
from agentv_core.running.turns import add_turn, can_go_on, whole
from agentv_core.storage.journal import GRADING, Journal
from agentv_core.suites.test import Case

Compare = Callable[[Sequence[Grader], Context], Awaitable[list[SubScore]]]

_NOTHING = Response()
_AS_ANSWERED = (
    *("tool_calls", "finish_reason", "calls", "cached"),
    *("usage", "cost_usd", "duration_ms", "first_token_ms"),
)
"""The fields that a row takes from the response as they are."""


class Attempt:
    __slots__ = ("case", "compare", "ctx", "has_output", "journal")

    def __init__(
        self, case: Case, session: Session, journal: Journal | None, compare: Compare | None = None
    ) -> None:
        """`compare` grades the checks that need the outputs of the case's rivals too."""
        self.case, self.journal, self.compare = case, journal, compare
        self.has_output = False
        """The target has answered, and the transforms have run."""
        self._begin(session)

    def _begin(self, session: Session) -> None:
        case = self.case
        remember_keys_in(case.test.vars)
        if case.test.metadata:
            remember_keys_in(case.test.metadata)
        self.ctx = Context(
            "", case.test.vars, None, {}, case.prompt, _NOTHING, case.test, case.target,
            case.repeat, None, case.judge, session,
        )  # fmt: skip

    async def run(self) -> EvaluationResult:
        """The row. Whatever goes wrong on the way makes it an error, never a failure."""
        case, journal = self.case, self.journal
        if isinstance(case.stored, EvaluationResult):
            return case.stored
        token = journal and listener.set(journal.noter(case.target.label))
        try:
            if not ((own := case.test.around) or registry.implementers("around_case")):
                return await self._in_workspace()
            async with within([*managers("case", case=case), *([own(case)] if own else [])]):
                self._begin(self.ctx.session)  # a hook may have replaced the test or the prompt
                case.result = await self._in_workspace()
            return case.result.model_copy()  # so that a hook which left no row is an error
        except BaseException as error:
            return self._failed(error)
        finally:
            if token:
                listener.reset(token)

    def _failed(self, error: BaseException) -> EvaluationResult:
        pass_on_stop(error)
        return self._row("error", explain(error))

    async def _in_workspace(self) -> EvaluationResult:
        case = self.case
        try:
            if isinstance(case.stored, Exception):
                raise case.stored
            if case.test.workspace is None:
                return await self._answer_and_grade()
            async with case.test.workspace.open(case.test_id) as self.ctx.workspace:
                return await self._answer_and_grade()
        except BaseException as error:
            return self._failed(error)

    def _any_check(self, quality: str) -> bool:
        return any(getattr(check, quality) for top in self.case.test.checks for check in top.walk())

    def _accept(self, reply: Response) -> Response:
        return require_answer(
            reply, blocked_is_one=reply.refused and self._any_check("reads_refusals")
        )

    async def _answer(self) -> Response:
        case, ctx, test = self.case, self.ctx, self.case.test
        if isinstance(case.stored, Response):
            reply = case.stored
            if case.kept_files and (restore := getattr(test.workspace, "restore", None)):
                await in_thread(lambda: restore(ctx.workspace, case.kept_files, ctx.prompt.files))
        elif test.output is not None:
            reply = Response.of(test.output)
        else:
            fresh = case.target.caches[0] and self._any_check("needs_fresh_call")
            ctx.request = request = Request(
                ctx.prompt,
                test,
                case.repeat,
                ctx.workspace,
                test_index=case.test_index,
                fresh=fresh,
            )
            if test.dialogue is None:
                return self._with_bill(await ctx.billed(case.target, request, self._accept))
            reply = self._with_bill(await self._converse(test.dialogue))
        require_whole(reply)
        return self._accept(reply)

    @property
    def _transforms(self) -> list[Callable[[Context], Any]]:
        return [*filter(None, (self.case.target.transform, self.case.test.transform))]

    async def _converse(self, dialogue: Callable[[Context], Any]) -> Response:
        ctx, journal = self.ctx, self.journal
        said = dialogue(ctx)
        if not isinstance(said, AsyncGenerator):
            if not isinstance(reply := await said, Response):
                kind = type(reply).__name__
                raise NoVerdictError(f"a dialogue must return a Response, not {kind}")
            return reply
        for turn in (self.case.begun and self.case.begun.turns) or ():
            ctx.calls.append((ctx.target, turn))
            await add_turn(ctx, turn, self._transforms)
        async with aclosing(said):
            async for turn in said:
                await add_turn(ctx, turn, self._transforms)
                if journal and can_go_on(ctx.target) and not turn.cached:
                    journal.keep_answer(self._row("error", "not finished yet"))
        if not ctx.turns:
            raise NoVerdictError("the conversation ended before the target had said anything")
        return whole(ctx)

    def _with_bill(self, reply: Response) -> Response:
        """The reply, with the cost of every call that it took."""
        calls, target = self.ctx.calls, self.case.target
        if len(calls) == 1 and calls[0][1] is reply:
            return reply
        own = [each for party, each in calls if party is target]
        each_call = [
            Call(provider=party.label, cached=each.cached, **total([each])) for party, each in calls
        ]
        if begun := self.case.begun:
            each_call[:0] = [call for call in begun.calls or () if call.provider != target.label]
        cached = bool(own) and all(each.cached for each in own)
        return reply.model_copy(update={**total(own), "calls": each_call or None, "cached": cached})

    async def _answer_and_grade(self) -> EvaluationResult:
        case, ctx, test = self.case, self.ctx, self.case.test
        ctx.prompt = await case.prompt.make(case) if case.prompt.make else case.prompt
        ctx.response = await self._answer()
        ctx.hold(ctx.response.output)
        transforms = self._transforms if case.target.transform or test.transform else ()
        if journal := self.journal:
            listener.set(journal.noter(GRADING))
            is_costly = ctx.calls and not (case.target.instant or ctx.response.cached)
            if is_costly and (transforms or case.group or any(each.waits for each in test.checks)):
                journal.keep_answer(self._row("error", "not graded yet"))
        if turns := vars(ctx.response)["turns"]:
            for turn in turns[len(ctx.turns) :]:  # those of a stored answer
                await add_turn(ctx, turn, transforms)
            ctx.hold_turns()
        else:
            for transform in transforms:
                ctx = self.ctx = await ctx.transformed(transform)
        self.has_output = True
        changes = ctx.file_changes  # before any script adds its own litter
        kept = await self._kept_files() if ctx.workspace else None
        nodes = SubScore.unique_names(
            await (self._grade_in_group() if self.compare else self._grade(test.checks))
        )
        status, score, error = "unchecked", None, None
        for node in nodes:
            if (error := node.error) is not None:
                status = "error"
                break
        if nodes and error is None:
            score, passed = weigh(nodes, test.threshold)
            status = "pass" if passed else "fail"
        row = self._row(status, error)
        named = SubScore.by_metric(nodes)
        vars(row).update(
            score=score, subscores=nodes, named_scores=named, file_changes=changes, kept_files=kept
        )
        if test.economy:
            row.skipped = sum(bool(n.skipped and not n.children) for n in row.walk()) or None
        return row

    def _grade(self, checks: Sequence[Grader]) -> Awaitable[list[SubScore]]:
        if not (economy := self.case.test.economy):
            return grade_all(checks, self.ctx)
        from agentv_core.grading.economy import grade_economically

        # Outputs that are compared may be compared by their scores.
        return grade_economically(checks, self.ctx, may_skip=economy == "skip" and not self.compare)

    async def _kept_files(self) -> Any:
        keep = getattr(self.case.test.workspace, "keep", None)
        return keep and await in_thread(lambda: keep(self.ctx.workspace))

    async def _grade_in_group(self) -> list[SubScore]:
        checks = self.case.test.checks
        scores = await self._grade([check for check in checks if not check.compares])
        assert self.compare is not None
        comparing = [check for check in checks if check.compares]
        alone, together = (
            iter(scores),
            iter(await self.compare(comparing, replace(self.ctx, scores=scores))),
        )
        return [next(together if check.compares else alone) for check in checks]

    def _row(self, status: Any, error: str | None) -> EvaluationResult:
        case, ctx = self.case, self.ctx
        test, prompt, response, output = case.test, ctx.prompt, ctx.response, ctx.output
        if not (answered := response is not _NOTHING) and ctx.calls:
            so_far = [reply for party, reply in ctx.calls if party is case.target]
            last = so_far[-1] if so_far else _NOTHING
            response = self._with_bill(whole(ctx) if ctx.turns else last)
            output = response.text
        if ctx.turns:
            output = ctx.turns[-1].output
        said = vars(response)  # a model's attributes are slow to read
        fields = BLANK_ROW.copy()  # setting each is twice as quick as merging a second mapping
        fields["test_id"], fields["test_index"] = case.test_id, case.test_index
        fields["suite"], fields["target"] = case.suite, case.target.label
        fields["repeat"], fields["repeats"] = case.repeat, case.repeats
        fields["test_key"], fields["input_key"] = case.test_key, case.input_key
        fields["key"] = case.key
        fields["status"], fields["error"], fields["answered"] = status, error, answered
        fields["output"], fields["named_scores"], fields["subscores"] = output, {}, []
        fields["threshold"], fields["min_pass_rate"] = test.threshold, test.min_pass_rate
        fields["description"] = test.description if test.id and test.description else None
        fields["vars"], fields["criteria"] = storable_fields(test.vars), test.criteria
        fields["prompt"], fields["prompt_label"] = prompt.text, case.prompt.label
        fields["files"] = [file.name for file in prompt.files] if prompt.files else None
        fields["refused"] = said["refused"] or None
        for name in _AS_ANSWERED:
            fields[name] = said[name]
        same = isinstance(raw := said["output"], str) and raw == output
        return assembled(
            fields,
            messages=prompt.messages,
            history=list(test.history) if test.history else None,
            expected_output=test.expected_output,
            metadata=dict(test.metadata) if test.metadata else None,
            raw_output=None if same else raw,
            transcript=said["messages"],
            turns=said["turns"],
            context=said["context"],
            response_metadata=said["metadata"],
        )
