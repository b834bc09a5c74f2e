"""The `scoring-function` check, which a test's `assertScoringFunction` becomes."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field, PrivateAttr

from agentv_core import (
    Context,
    NoVerdictError,
    Scope,
    SubScore,
    SuiteError,
    Usage,
    clip,
    grade_all,
    to_json,
    to_text,
)
from agentv_plugins.graders.sets.assert_set import summed_up
from agentv_plugins.toolkit.checks import ParentGrader
from agentv_plugins.toolkit.files.references import Reference
from agentv_plugins.toolkit.scripting.functions import require_function
from agentv_plugins.toolkit.scripting.script_context import describe_usage, describe_verdict
from agentv_plugins.toolkit.scripting.user_code import call_file, code_digest, time_limit

_USUAL_NAME = "func"


class ScoringFunction(ParentGrader):
    """A group of checks whose verdict and score come from a function of their named scores."""

    function: str = Field(description="A Python or JavaScript file, and a function in it.")
    threshold: float | None = Field(
        default=None, description="Passed to the function, and not applied otherwise."
    )

    runs_code: ClassVar[bool] = True

    _source: Reference = PrivateAttr()
    _env: dict[str, str] = PrivateAttr()
    _digest: str = PrivateAttr("")

    def require_runnable(self, scope: Scope) -> None:
        self._source = Reference.parse(self.function, scope.base_dir)
        self._env = dict(scope.env)
        try:
            require_function(self._source, _USUAL_NAME, scope.env)
        except SuiteError as error:
            raise error.under("function") from None
        self._digest = code_digest(self._source)

    def identity(self) -> object:
        return super().identity(), self._digest

    async def compute_score(self, ctx: Context) -> SubScore:
        nodes = SubScore.unique_names(await grade_all(self.checks, ctx))
        # The function would take a check that erred or threw for a score of 0, which may pass.
        if any(node.error is not None or node.raised for node in nodes):
            return SubScore(value=0, passed=False, children=nodes)
        try:
            passed, score, reason = await self._ask(nodes, ctx)
        except NoVerdictError as error:
            return SubScore(value=0, error=f"the scoring function {error}", children=nodes)
        passed = passed and all(node.satisfied for node in nodes if node.required)
        return SubScore.from_number(score, passed=passed, reason=reason, children=nodes)

    async def _ask(self, nodes: list[SubScore], ctx: Context) -> tuple[bool, float, str | None]:
        every = [node for top in nodes for node in top.walk()]
        context: dict[str, Any] = {
            "componentResults": [describe_verdict(node) for node in every],
            "tokensUsed": describe_usage(sum((n.usage for n in every if n.usage), Usage())),
            **({} if self.threshold is None else {"threshold": self.threshold}),
        }
        source, args = self._source, [SubScore.by_metric(nodes), context]
        limit = ctx.time_limit(time_limit(source))
        result = await call_file(source, _USUAL_NAME, args, timeout=limit, env=self._env)
        said = result if isinstance(result, dict) else {}
        passed, score = said.get("pass", said.get("pass_")), said.get("score")
        if not (
            isinstance(passed, bool) and isinstance(score, (int, float)) and abs(score) < 1e300
        ):
            raise NoVerdictError(
                f"{source}: it must return `pass` as true or false and `score` as a number, "
                f"not {clip(to_json(result), 80)}"
            )
        return passed, float(score), to_text(said.get("reason") or "") or None

    def describe(self) -> str:
        return summed_up(f"{self.function} accepts the scores of these checks", self.checks)
