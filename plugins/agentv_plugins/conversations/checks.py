"""The checks that hold those of a conversation's turns."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from pydantic import Field, PositiveInt

from agentv_core import Context, NoVerdictError, SubScore, combine_weighted, grade_all, reaches
from agentv_plugins.conversations.history import in_window
from agentv_plugins.toolkit.checks import ParentGrader


class _Part(ParentGrader):
    """Its checks are scored as a test's are, with the test's threshold unless it has its own."""

    def _pass_mark(self, ctx: Context) -> float | None:
        return ctx.test.threshold if self.threshold is None else self.threshold

    def combination(self, ctx: Context) -> tuple[str, float | None, None] | None:
        has_veto = any(check.required for check in self.walk())
        return None if has_veto else ("weighted", self._pass_mark(ctx), None)

    async def grade(self, ctx: Context) -> SubScore:
        """A required check that fails is not made up for by other turns."""
        node = await super().grade(ctx)
        if any(child.required and not child.satisfied for child in node.children or ()):
            node.required = node.required or not self.negate or None
        return node

    def _sentences(self) -> list[str]:
        return [text for check in self.checks if check.weight for text in check.sentences()]

    def describe(self) -> str:
        return "; ".join(self.describe_parts())


class Turn(_Part):
    """Runs checks on one reply of a conversation. Each of a test's `turns` becomes one."""

    number: PositiveInt | None = Field(
        default=None,
        description="Which turn, counting from 1. "
        "Without it, the checks see all the replies together.",
    )
    expected_output: Any = Field(default=None, description="The reference answer of the turn.")
    window_size: PositiveInt | None = Field(
        default=None, description="How many turns of the history its judge sees."
    )

    async def grade(self, ctx: Context) -> SubScore:
        """A turn that was graded to see whether to go on is not graded again."""
        if self.number and self.number <= len(ctx.turns):
            for node in ctx.turns[self.number - 1].scores:
                if node.id == self.check_id:
                    return node
        return await super().grade(ctx)

    async def compute_score(self, ctx: Context) -> SubScore:
        return combine_weighted(await grade_all(self.checks, self.view(ctx)), self._pass_mark(ctx))

    def view(self, ctx: Context) -> Context:
        """What its checks are given."""
        if self.number is None:
            return ctx
        if self.number > len(ctx.turns):
            raise NoVerdictError(
                f"the conversation has no turn {self.number}; it ended before that"
            )
        turn = ctx.turns[self.number - 1]
        chat = turn.prompt.chat
        seen = [chat[place] for place in in_window(chat, self.window_size)]
        return replace(
            turn,
            prompt=replace(turn.prompt, messages=seen),
            test=replace(ctx.test, expected_output=self.expected_output, criteria=None),
            config=ctx.config,
            scores=(),
            economy=ctx.economy,
        )

    def describe_parts(self) -> list[str]:
        place = f"In turn {self.number}: " if self.number else ""
        return [place + text for text in self._sentences()]


class Conversation(_Part):
    """Combines the scores of a conversation's turns. A test with `turns` gets one by itself."""

    aggregation: Literal["mean", "min", "max"] = Field(
        default="mean",
        description="How the turns' scores are combined. "
        "Without a threshold, every check must still pass.",
    )
    turns: PositiveInt = Field(default=1, description="How many turns there should be.")
    stops: bool = Field(default=False, description="It ends with the first turn that fails.")

    @cached_property
    def _numbers(self) -> list[int | None]:
        return [check.number if isinstance(check, Turn) else None for check in self.checks]

    def combination(self, ctx: Context) -> tuple[str, float | None, None] | None:
        is_weighted = self.aggregation == "mean" and len(ctx.turns) >= self.turns
        return super().combination(ctx) if is_weighted else None

    async def compute_score(self, ctx: Context) -> SubScore:
        sent = len(ctx.turns)
        due = [c for c, n in zip(self.checks, self._numbers, strict=True) if (n or 0) <= sent]
        nodes = await grade_all(due, ctx)
        numbered = [node for node in nodes if _number(node)]
        if sent < self.turns and all(node.passed for node in numbered):
            raise NoVerdictError(
                f"the conversation has only {sent} of its {self.turns} turns; start a new run"
            )
        unsent = [self._unsent(number) for number in range(sent + 1, self.turns + 1)]
        children = [*numbered, *unsent, *(node for node in nodes if not _number(node))]
        failed = (_number(n) for n in numbered if n.weight and n.has_verdict and not n.passed)
        mark = self._pass_mark(ctx)
        # In stored answers, later turns might make up for it, though they would now not be sent.
        if self.stops and mark is not None and (end := next(failed, None)) and end < sent:
            raise NoVerdictError(
                f"turn {end} now fails, which would have ended the conversation; start a new run"
            )
        node = combine_weighted(children, mark)
        if self.aggregation == "mean" or node.error is not None:
            return node
        values = [child.value for child in children if child.weight]
        value = (min if self.aggregation == "min" else max)(values, default=0)
        met = all(child.passed for child in children if child.required)
        passed = node.passed if mark is None else met and reaches(value, mark)
        how = "all" if self.aggregation == "min" else "any"
        return node.model_copy(update={"value": value, "passed": passed, "aggregation": how})

    def _unsent(self, number: int) -> SubScore:
        own = [c for c, n in zip(self.checks, self._numbers, strict=True) if n == number]
        return SubScore(
            name=f"turn {number}",
            type="turn",
            id=own[0].check_id if own else None,
            value=0,
            passed=False,
            required=any(each.required for check in own for each in check.members) or None,
            reason="not sent, since an earlier turn failed",
            parameters={"number": number},
        )

    def describe_parts(self) -> list[str]:
        return self._sentences()


def _number(node: SubScore) -> int | None:
    return (node.parameters or {}).get("number") if node.type == "turn" else None
