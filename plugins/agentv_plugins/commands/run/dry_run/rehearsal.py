"""Finds the calls that a case would make, by grading it in a session that makes none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from agentv_core import (
    Case,
    Context,
    Grader,
    NoVerdictError,
    Prompt,
    Request,
    Response,
    Session,
    SubScore,
    Target,
)
from agentv_plugins.toolkit.judging.batches import Question, ask_together

T = TypeVar("T")

_INSTRUCTIONS = "x" * 600
"""Stands for a judge's instructions, where its real request cannot be built."""


@dataclass(slots=True)
class Call:
    target: Target
    request: Request
    reply: Response | None
    """What the cache holds for it."""
    is_real: bool = True
    """False if the request is only a guess at one that depends on code or on another reply."""
    may_be_skipped: bool = False


@dataclass
class _DrySession(Session):
    """Answers from another session's cache, and notes every request."""

    real: Session = field(default_factory=Session)
    calls: list[Call] = field(default_factory=list)

    async def call(
        self, target: Target, request: Request, parse: Callable[[Response], T], bill: list[Response]
    ) -> T:
        self.calls.append(call := Call(target, request, None))
        if reply := await known_reply(self.real, target, request):
            with suppress(ValueError):
                parsed = parse(reply)
                call.reply = reply
                return parsed
        raise NoVerdictError("this is a dry run")


@dataclass
class _DryEconomy:
    """Stands for `--economy`. It notes the questions that may share a call, and skips nothing."""

    questions: list[Question[Any]] = field(default_factory=list)

    async def grade_all(self, checks: Sequence[Grader], ctx: Context) -> list[SubScore]:
        return [await check.grade(ctx) for check in checks]

    async def turn(self, question: object = None) -> list[object]:
        if isinstance(question, Question):
            self.questions.append(question)
            raise NoVerdictError("this is a dry run")
        return []

    async def ask(self) -> None:
        """Puts the questions, in the calls that a run would make of them."""
        for question in self.questions:
            question.asker.ctx.economy = None
            first, *others = batch = question.among(self.questions)
            if question is first:
                with suppress(NoVerdictError):
                    await (ask_together(batch) if others else first.alone())


async def known_reply(session: Session, target: Target, request: Request) -> Response | None:
    """The cached reply, or that of a target such as `echo`, which asks nobody."""
    if not target.instant:
        return session.recall(target, request)
    with suppress(NoVerdictError):
        return await target.call(request)
    return None


async def judge_calls(session: Session, case: Case, reply: Response, *, real: bool) -> list[Call]:
    """What the judges would be asked. Transforms run only on a reply that is `real`."""
    dry = _DrySession(real=session)
    economy = _DryEconomy()
    test = case.test
    ctx = Context(
        "",
        test.vars,
        prompt=case.prompt,
        response=reply,
        test=test,
        target=case.target,
        repeat=case.repeat,
        judge=case.judge,
        session=dry,
        economy=economy if test.economy else None,
    )

    async def transformed(ctx: Context, *transforms: Callable[[Context], object] | None) -> Context:
        for transform in filter(None, transforms if real else ()):
            ctx = await ctx.transformed(transform)
        return ctx

    async def rehearse(checks: Sequence[Grader], ctx: Context) -> None:
        for check in (check for check in checks if check.all_judges):
            if check.compares:  # at most, each output is shown first once against each rival
                dry.calls += _further_calls(check, ctx, ()) * (case.group_size - 1)
                continue
            start, noted = len(dry.calls), len(economy.questions)
            graded = not (check.members or check.runs_code or (check.transform and not real))
            if graded:
                await check.grade(ctx)
            made = dry.calls[start:]
            is_known = real and graded and all(call.reply for call in made)
            if not (is_known or economy.questions[noted:]):
                dry.calls += _further_calls(check, ctx, made)
            if check.members:
                with suppress(NoVerdictError):
                    inner = replace(ctx, config={**ctx.config, **(check.config or {})})
                    await rehearse(check.members, await transformed(inner, check.transform))

    with suppress(NoVerdictError):  # the run would end this case with the same error
        ctx.hold(reply.output)
        await rehearse(test.checks, await transformed(ctx, case.target.transform, test.transform))
    await economy.ask()
    if test.economy == "skip":
        _note_skippable(test.checks, dry.calls)
    return dry.calls


def _note_skippable(checks: Sequence[Grader], calls: Sequence[Call]) -> None:
    """A plain check may settle the verdict before any call, and a first vote before the others."""
    inner = [check for top in checks for check in top.walk()]
    has_plain = any(not check.all_judges for check in inner)
    has_votes = any(len(check.judges()) > 1 for check in inner)
    for place, call in enumerate(calls):
        call.may_be_skipped = has_plain or (has_votes and place > 0)


def _further_calls(check: Grader, ctx: Context, made: Sequence[Call]) -> list[Call]:
    """The calls that a check declares, but did not get as far as making."""
    judges = Counter(filter(None, (own or ctx.judge for own in check.judges())))
    left = judges - Counter(call.target for call in made)
    question = Prompt(f"{_INSTRUCTIONS} {check.describe()} {ctx.prompt.text} {ctx.output}")
    request = Request(question, ctx.test, judging={})
    return [Call(judge, request, None, is_real=False) for judge in left.elements()]
