"""Makes a complete node of whatever a check returned or raised."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from agentv_core.calling.session import UnusableReplyError
from agentv_core.common.errors import NoVerdictError, explain
from agentv_core.common.text import clip
from agentv_core.model.scores import (
    BLANK,
    DEFAULT_THRESHOLD,
    SubScore,
    inherit,
    reaches,
    trusted_node,
)
from agentv_core.model.target import Response, Target, total

_VERDICTS = [
    trusted_node({**BLANK, "value": float(passed), "passed": passed, "metadata": {}})
    for passed in (False, True)
]

Fields = dict[str, Any]


@dataclass(slots=True, eq=False, repr=False)
class Stamp:
    """What one check puts on each of its nodes, and how it turns a score into a verdict."""

    labels: Fields
    threshold: float | None
    min_score: float | None
    negate: bool
    _verdicts: dict[bool, Fields] = field(default_factory=dict)
    """The fields for a bare False and True, which never change."""

    def on_score(self, score: Any) -> Fields:
        if score is not True and score is not False:
            return self._on_node(self._as_node(score))
        if (fields := self._verdicts.get(score)) is None:
            fields = self._verdicts[score] = self._on_node(_VERDICTS[score])
        fields = fields.copy()
        fields["metadata"] = {}
        return fields

    def on_error(self, error: BaseException) -> Fields:
        said = {"reply": error.reply} if isinstance(error, UnusableReplyError) else {}
        return self._on_node(SubScore(value=0, error=explain(error), metadata=said))

    def _as_node(self, score: Any) -> SubScore:
        if score is True or score is False:
            return _VERDICTS[score]
        if isinstance(score, SubScore):
            if self.threshold is None or "passed" in score.__pydantic_fields_set__:
                return score
            verdict = {"passed": reaches(score.value, self.threshold), "threshold": self.threshold}
            return score.model_copy(update=verdict)
        if getattr(score, "shape", None) == ():  # one of NumPy's scalars
            return self._as_node(score.item())
        if isinstance(score, Real) and math.isfinite(score):
            mark = DEFAULT_THRESHOLD if self.threshold is None else self.threshold
            number = float(score)
            return SubScore.from_number(number, threshold=mark, passed=reaches(number, mark))
        raise NoVerdictError(
            f"compute_score must return a bool, a number or a SubScore, not {clip(repr(score), 60)}"
        )

    def _on_node(self, node: SubScore) -> Fields:
        fields = node.__dict__ | self.labels
        fields["metadata"] = fields["metadata"].copy()
        if fields["children"]:
            inherit(fields)
        if fields["error"] is not None:
            return fields | {"passed": False}
        if fields["raised"] and (self.negate or not node.children):
            return fields | {"value": 0.0, "passed": False, "raw_value": None}
        if self.negate:
            fields["value"], fields["passed"] = round(1 - node.value, 12), not node.passed
            if node.raw_value is not None:
                fields["raw_value"] = 1 - node.raw_value
        if self.min_score is not None:
            parts: list[Any] = [*(node.children or ()), *(node.criteria or ())]
            fields["passed"] = reaches(fields["value"], self.min_score) and (
                self.negate or all(part.satisfied for part in parts if part.required)
            )
            fields["threshold"] = self.min_score
        return fields


def billed_node(fields: Fields, calls: list[tuple[Target, Response]]) -> SubScore:
    """The node, with what its calls to judges took."""
    if calls:
        fields["judge"] = ", ".join(dict.fromkeys(judge.label for judge, _ in calls))
        fields["cached"] = all(reply.cached for _, reply in calls) or None
        fields.update(total([reply for _, reply in calls]))
    return trusted_node(fields)
