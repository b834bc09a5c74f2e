"""The lines of a rubric: what the judge is asked about each, and what its answer comes to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from agentv_core import CriterionResult, Keys, Scope, SuiteError, clip, reaches, to_text
from agentv_plugins.toolkit.judging.verdicts import (
    Verdict,
    reason_of,
    require_consistent,
    share,
    stated,
)

PASS_MARK = 0.8
"""For a score that comes with no verdict and no threshold."""
TOP = 10
"""The highest rating."""

_ALIASES = dict.fromkeys(("criteria", "criterion", "expected_outcome", "description"), "outcome")
TEXT_KEYS = frozenset({"outcome", "score_ranges", "scoreRanges", *_ALIASES} - {"description"})
"""A mapping with one of these keys is a criterion."""


class Item(BaseModel):
    """One criterion."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    id: str | None = None
    outcome: str = Field(default="", description="What must hold. Also written `criteria`.")
    weight: FiniteFloat = Field(default=1, description="A negative one marks an error to avoid.")
    required: bool | None = Field(
        default=None, description="True by default, except for an item with `score_ranges`."
    )
    operator: Literal["correctness", "contradiction"] | None = Field(
        default=None, description="With `contradiction`, the output need only not conflict with it."
    )
    min_score: float | None = Field(default=None, ge=0, le=1, description="The gate, from 0 to 1.")
    required_min_score: float | None = Field(default=None, ge=0, le=TOP)
    score_ranges: dict[str, str] | list[dict[str, Any]] | None = Field(
        default=None, description="What each band from 0 to 10 means, by where it starts."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, written: Any, info: ValidationInfo) -> Any:
        if isinstance(written, (str, int, float)):
            return {"outcome": to_text(written)}
        return _KEYS.read(written, Scope.of(info).warn)

    @field_validator("score_ranges", mode="before")
    @classmethod
    def _by_start(cls, ranges: Any) -> dict[str, str] | None:
        if ranges is None:
            return None
        try:
            pairs = ranges.items() if isinstance(ranges, dict) else map(_band, ranges)
            bands = sorted((int(start), to_text(text).strip()) for start, text in pairs)
        except (TypeError, ValueError, LookupError, AttributeError):
            bands = []
        starts = [start for start, _ in bands]
        if not bands or starts[0] < 0 or starts[-1] > TOP or len(set(starts)) < len(starts):
            raise ValueError(
                "must be bands from 0 to 10, as {0: TEXT, 5: TEXT} "
                "or as a list of {score_range: [0, 4], outcome: TEXT}"
            )
        return {str(start): text for start, text in bands}

    @model_validator(mode="after")
    def _has_substance(self) -> Self:
        if not self.outcome.strip() and not self.score_ranges:
            raise SuiteError("a criterion is empty, so there is nothing to judge")
        return self

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> Any:
        return self.outcome if self.model_fields_set == {"outcome"} else dump(self)

    @property
    def bands(self) -> dict[str, str]:
        return self.score_ranges if isinstance(self.score_ranges, dict) else {}

    @property
    def gate(self) -> float | None:
        """The least score that the rubric accepts from this item, if it insists on one."""
        if self.min_score is not None:
            return self.min_score
        if self.required_min_score is not None:
            return self.required_min_score / TOP
        return 1 if self.required or (self.required is None and not self.bands) else None

    @property
    def decides(self) -> bool:
        """An item with no weight earns nothing, but may still be required in so many words."""
        return bool(self.weight or self.required or self.min_score or self.required_min_score)

    @property
    def text(self) -> str:
        """The criterion as results show it."""
        text = self.outcome.strip()
        if text and self.operator == "contradiction":
            text = f"Output does not contradict: {text}"
        if self.bands:
            *_, best = self.bands.values()
            return f"{text} (best: {best})" if text else best
        return text

    @property
    def question(self) -> str:
        """The criterion as the judge is shown it."""
        text = self.outcome.strip()
        if self.operator == "contradiction":
            text = f"The output does not contradict this, though it need not mention it: {text}"
        starts = [*map(int, self.bands), TOP + 1]
        scale = "".join(
            f"\n  {start} to {following - 1}: {meaning}"
            for start, following, meaning in zip(
                starts, starts[1:], self.bands.values(), strict=False
            )
        )
        return f"{text} (give a rating){scale}".lstrip() if scale else text

    def answered(self, entry: Mapping[str, Any]) -> CriterionResult:
        """The result for the judge's entry on this item in a list."""
        passed = stated(entry)
        if self.bands:
            rating = share(entry.get("rating"), "rating", TOP)
            require_consistent(passed, rating)
            result = self._result(None, rating, reason_of(entry))
            if passed is False and result.passed:
                raise ValueError("it contradicts itself, as it fails with a rating that passes")
            return result
        if passed is None:
            raise ValueError(f"it gives no 'pass' for the criterion '{clip(self.text, 60)}'")
        if passed and 0 in (entry.get("score"), entry.get("rating")):
            require_consistent(passed, 0)
        return self._result(passed, None, reason_of(entry))

    def judged(self, verdict: Verdict) -> CriterionResult:
        """The result for a verdict on this item alone."""
        if self.bands:
            return self._result(None, verdict.value, verdict.reason)
        met = reaches(verdict.value, PASS_MARK) if verdict.passed is None else verdict.passed
        return self._result(met, None, verdict.reason)

    def _result(self, met: bool | None, score: float | None, reason: str) -> CriterionResult:
        gate = self.gate
        if met is None:
            met = reaches(score or 0, PASS_MARK if gate is None else gate)
        return CriterionResult(
            criterion=self.text,
            passed=met,
            weight=self.weight,
            reason=reason,
            required=self.decides and gate is not None and bool(gate or self.bands),
            score=score,
            min_score=None if score is None else gate,
            id=self.id,
        )


_KEYS = Keys(
    "a criterion",
    Item.model_fields,
    aliases=_ALIASES,
    refused={"when": "applies to a whole check; give this criterion a check of its own"},
)


def _band(band: dict[str, Any]) -> tuple[Any, Any]:
    low, high = band.get("score_range") or band["scoreRange"]
    if not low <= high <= TOP:
        raise ValueError
    return low, next(band[key] for key in ("outcome", *_ALIASES, "") if not key or key in band)
