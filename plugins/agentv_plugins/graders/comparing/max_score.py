"""The `max-score` check."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, field_validator

from agentv_core import Case, Context, Keys, NoVerdictError, SubScore, SuiteError, reaches, registry
from agentv_plugins.graders.comparing.contest import Contest, name_of
from agentv_plugins.toolkit.check_options import Options
from agentv_plugins.toolkit.display.deciding import score_of

_NOTHING = "needs another check, of some weight, whose scores it can compare"


class Scoring(Options):
    method: Literal["average", "sum"] = "average"
    weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = Field(
        default_factory=dict, description="By type of check. It multiplies the check's own weight."
    )
    threshold: FiniteFloat | None = Field(
        default=None, description="The score that an output needs in order to win."
    )

    @field_validator("weights")
    @classmethod
    def _by_type(cls, weights: dict[str, float]) -> dict[str, float]:
        for name in weights:
            if not registry.has("graders", registry.canonical(name).removeprefix("not-")):
                known = [entry.name for entry in registry.entries("graders")]
                raise SuiteError(Keys.unknown("type of check", name, known), name)
        return {registry.canonical(name): weight for name, weight in weights.items()}

    def weight_of(self, kind: str, negated: bool | None, own: float) -> float:
        """A check of weight 0 counts only if its type is given a weight here."""
        given = self.weights.get(f"not-{kind}" if negated else kind)
        return own if given is None else given * (own or 1)


class MaxScore(Contest):
    """No other output of the test scores higher on the test's other checks."""

    value: Scoring = Field(
        default_factory=Scoring,
        description="`method` is `average` or `sum`, and `weights` gives a weight to each type of "
        "check.",
    )
    threshold: FiniteFloat | None = Field(
        default=None, description="The score that an output needs in order to win."
    )

    def require_case(self, case: Case) -> None:
        super().require_case(case)
        others = (check for check in case.test.checks if not check.compares)
        if not any(self.value.weight_of(c.kind, c.negate, c.weight) for c in others):
            raise SuiteError(f"'{self.kind}' {_NOTHING}")

    def compute_scores(self, contexts: Sequence[Context]) -> list[SubScore]:
        self.require_rivals(contexts)
        totals = [self._total(ctx) for ctx in contexts]
        best = max(totals)
        marks = [mark for mark in (self.value.threshold, self.threshold) if mark is not None]
        mark, leader = max(marks, default=best), name_of(contexts[totals.index(best)])
        is_shared = sum(reaches(total, best) for total in totals) > 1
        nodes = []
        for ctx, total in zip(contexts, totals, strict=True):
            if not reaches(total, best):
                standing, why = "lost", f"is below the {best:.3g} of {leader}"
            elif not best or not reaches(best, mark):
                standing, why = "lost", f"is below {mark:g}" if best else "cannot win"
            else:
                standing, why = "equal" if is_shared else "won", "is the highest"
            won, reason = standing != "lost", f"its score of {total:.3g} {why}"
            nodes.append(self.placed(ctx, won, won, reason, standing=standing, total=total))
        return nodes

    def _total(self, ctx: Context) -> float:
        earned = possible = 0.0
        for node in ctx.scores:
            if weight := self.value.weight_of(node.type, node.negated, node.weight):
                if node.error is not None:
                    raise NoVerdictError(
                        f"the outputs cannot be compared, since '{node.name}' "
                        f"reached no verdict on {name_of(ctx)}"
                    )
                # Scores above 1, such as lengths, would all tie once they were clamped.
                earned, possible = earned + weight * score_of(node), possible + max(weight, 0)
        if not possible:
            raise NoVerdictError(f"'{self.kind}' {_NOTHING}")
        return earned if self.value.method == "sum" else earned / possible

    def describe(self) -> str:
        return "Output has the highest score of the test's outputs"
