"""Grades a case with as few calls to judges as its verdict needs.

Every check starts as usual, and those that need a judge stop before they ask. Once all have ended
or stopped, the verdict is worked out for the worst and for the best that the judges could say. If
it is the same for both, the checks that wait are skipped. If not, those that bear on it go on.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentv_core.common.errors import NoVerdictError
from agentv_core.grading.combining import aggregate, grade_all
from agentv_core.grading.context import Context
from agentv_core.grading.grader import Grader
from agentv_core.model.scores import SubScore, trusted_node

Bounds = tuple[SubScore, SubScore]
"""The worst and the best that a node may yet become."""

_SETTLED = "skipped, since the verdict was already settled"
_SKIPPED = {"skipped": True, "value": 0.0, "passed": False, "raw_value": None, "reason": _SETTLED}


async def grade_economically(
    checks: Sequence[Grader], ctx: Context, *, may_skip: bool
) -> list[SubScore]:
    """`grade_all` for a test's checks. Unless it `may_skip`, judges are only asked together."""
    if not any(check.all_judges for check in checks):
        return await grade_all(checks, ctx)
    root = _Branch(_Root(threshold=ctx.test.threshold) if may_skip else Grader(), ctx)
    return await root.grade_all(checks, ctx)


class _Root(Grader):
    def combination(self, ctx: Context) -> tuple[str, float | None, None]:
        return "weighted", self.threshold, None


class _Branch:
    """One check while it is being graded. It is the `economy` of that check's context."""

    def __init__(self, check: Grader, ctx: Context, root: _Branch | None = None) -> None:
        self.check, self.root = check, root or self
        self.rule = check.combination(ctx)
        self.children: list[_Branch] = []
        self.node: SubScore | None = None
        self.is_skipped = False
        self.question: object = None
        self._turn: asyncio.Future[list[object]] | None = None

    async def grade_all(self, checks: Sequence[Grader], ctx: Context) -> list[SubScore]:
        branches = [_Branch(check, ctx, self.root) for check in checks]
        self.children += branches
        nodes = await asyncio.gather(*(branch._grade(ctx) for branch in branches))
        if self.is_skipped and not self.rule:  # its own code would take them for failures
            raise NoVerdictError(_SETTLED)
        return nodes

    async def turn(self, question: object = None) -> list[object]:
        if self._turn is None:
            self._turn, self.question = asyncio.get_running_loop().create_future(), question
            self.root._review()
        questions = await self._turn
        if self.is_skipped:
            raise NoVerdictError(_SETTLED)
        return questions

    async def _grade(self, ctx: Context) -> SubScore:
        check = self.check
        takes_part = check.defers or (check.members and check.all_judges)
        try:
            if check.all_judges and not (takes_part or check.runs_code):
                await self.turn()
            node = await check.grade(replace(ctx, economy=self if takes_part else None))
        except NoVerdictError as error:
            node = check.no_verdict(error)
        if self.is_skipped:
            inside = node.children or SubScore.unique_names(c.node for c in self.children if c.node)
            node = trusted_node(vars(node) | _SKIPPED | {"error": None, "children": inside or None})
            node.skipped = node.error is None or None  # it has inherited any error from inside
        self.node = node
        self.root._review()
        return node

    @property
    def _is_waiting(self) -> bool:
        return self._turn is not None and not self._turn.done()

    @property
    def _unfinished(self) -> list[_Branch]:
        return [child for child in self.children if child.node is None]

    def _is_idle(self) -> bool:
        """Whether nothing in it can go on until a judge is asked."""
        left = self._unfinished
        return self._is_waiting or (bool(left) and all(child._is_idle() for child in left))

    def _walk(self) -> Iterator[_Branch]:
        yield self
        for child in self.children:
            yield from child._walk()

    def _review(self) -> None:
        """At the root: skips the checks that wait, or lets those go on that the verdict needs."""
        if not self._is_idle():
            return
        has_erred = any(each.node and each.node.error is not None for each in self._walk())
        if has_erred or self._settled():
            for branch in self._walk():
                if branch is not self and branch.node is None:
                    branch.is_skipped = not branch._settled()
            going = [branch for branch in self._walk() if branch._is_waiting]
        else:
            going = self._needed(scores_matter=False)
        questions = [branch.question for branch in going if branch.question is not None]
        for branch in going:
            assert branch._turn is not None
            branch._turn.set_result(questions)

    def _needed(self, *, scores_matter: bool) -> list[_Branch]:
        """The waiting checks in it that its verdict, or else its score, depends on."""
        if self._is_waiting:
            return [self]
        if not scores_matter and self._settled():
            return []
        bounds = self._bounds()
        scores_matter = scores_matter or not bounds or bounds[0].threshold is not None
        needed = [e for c in self._unfinished for e in c._needed(scores_matter=scores_matter)]
        are_votes = self.check.judged and self.rule and not self.check.members
        return needed[:1] if are_votes else needed

    def _settled(self) -> Bounds | None:
        """Its bounds, if its verdict is the same whatever the judges say."""
        bounds = (self.node, self.node) if self.node else self._bounds()
        return bounds if bounds and bounds[0].passed == bounds[1].passed else None

    def _bounds(self) -> Bounds | None:
        """`None` for a group whose rule is not known, or of which nothing can be said yet."""
        if not (self.rule and self.children):
            return None
        how, threshold, weights = self.rule
        worst, best, is_founded = [], [], False
        for place, child in enumerate(self.children):
            ends = (settled := child._settled()) or child._extremes()
            weight = weights[place] if weights else ends[0].weight
            if weight < 0 and ends[0].raised and not settled:
                return None  # this penalty counts whatever is said, but not if it is skipped
            low, high = (end.model_copy(update={"weight": weight}) for end in ends)
            worst.append(high if weight < 0 else low)
            best.append(low if weight < 0 else high)
            is_founded |= bool(settled and weight)
        if not is_founded:
            return None
        stamp = self.check._stamp
        low, high = (
            trusted_node(stamp.on_score(aggregate(how, nodes, threshold)))
            for nodes in (worst, best)
        )
        return (high, low) if self.check.negate else (low, high)

    def _extremes(self) -> Bounds:
        """Its bounds when nothing is known. A group may turn out to be required, as turns do."""
        check = self.check
        required = check.required or bool(check.members and not self.rule)
        raised = any(each.node and each.node.raised for each in self._walk())
        low = SubScore(value=0, passed=False, weight=check.weight, required=required, raised=raised)
        return low, low.model_copy(update={"value": 1.0, "passed": True})
