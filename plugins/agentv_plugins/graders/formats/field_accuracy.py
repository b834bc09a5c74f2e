"""The `field-accuracy` check."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agentv_core import (
    Context,
    CriterionResult,
    NoVerdictError,
    SubScore,
    clip,
    json_safe,
    to_json,
    to_text,
)
from agentv_plugins.graders.formats.dates import days_of
from agentv_plugins.graders.formats.whole_objects import whole_objects
from agentv_plugins.toolkit.check_options import Options
from agentv_plugins.toolkit.checks import MatchingGrader, share_met
from agentv_plugins.toolkit.data.fences import split_fences
from agentv_plugins.toolkit.data.values import ABSENT, at_path, is_boolean, same_json, strict_json


class FieldRule(Options):
    """One field, and how to compare it."""

    path: str = Field(min_length=1, description="Such as `items[0].sku`.")
    value: Any = Field(default=None, description="Expect this, not the `expected_output`'s.")
    match: Literal["exact", "numeric_tolerance", "date"] = "exact"
    required: bool = Field(
        default=True,
        description="If false, either side may lack it.",
    )
    weight: float = Field(default=1, ge=0, allow_inf_nan=False)
    tolerance: float | None = Field(default=None, ge=0, description="For numbers.")
    relative: bool = Field(default=False, description="The tolerance is a share of the expected.")
    formats: list[str] = Field(default=[], description="For dates, such as `DD/MM/YYYY`.")

    def agrees(self, actual: Any, expected: Any) -> bool:
        if self.match == "date":
            return self._same_day(actual, expected)
        if self.match == "exact" and (self.tolerance is None or "match" in self.model_fields_set):
            return same_json(actual, expected)
        if math.isnan(wanted := _number(expected)):
            raise NoVerdictError(f"{self.path}: the expected {_shown(expected)} is not a number")
        allowed = (self.tolerance or 0) * (abs(wanted) or 1 if self.relative else 1)
        return abs(_number(actual) - wanted) <= allowed * (1 + 1e-9)

    def _same_day(self, actual: Any, expected: Any) -> bool:
        if not (wanted := days_of(expected, self.formats)):
            raise NoVerdictError(f"{self.path}: the expected {_shown(expected)} is not a date")
        found = days_of(actual, self.formats)
        if found != wanted and set(found) & set(wanted):
            unclear = _shown(actual if len(found) > 1 else expected)
            raise NoVerdictError(
                f"{self.path}: {unclear} may have its day or its month first; "
                "say which with `formats`, such as [DD/MM/YYYY]"
            )
        return found == wanted

    def __str__(self) -> str:
        if self.tolerance is None:
            return self.path
        return f"{self.path} (within {to_text(self.tolerance)}{' relative' * self.relative})"


def _shown(value: object) -> str:
    return clip(to_json(value), 80)


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not is_boolean(value):
            return float(value)
    return math.nan


def _data_in(value: Any) -> list[Any]:
    """The data in an answer: itself, or the JSON in a fence or among prose. The likeliest leads."""
    if not isinstance(value, str):
        return [json_safe(value)]
    with suppress(ValueError):
        return [strict_json(value)]
    objects: list[Any] = list(whole_objects(value))
    for label, code in split_fences(value):
        if label in ("", "json"):
            with suppress(ValueError):
                return [strict_json(code), *objects]
    return objects or [None]


def _require_no_other(rule: FieldRule, expected: Any, objects: list[Any]) -> None:
    """A model may correct itself, or give several answers."""
    for other in (at_path(each, rule.path) for each in objects):
        if other is not ABSENT and not rule.agrees(other, expected):
            raise NoVerdictError(
                f"{rule.path}: the output has several objects, and one gives {_shown(other)}; "
                "pick the answer with a `transform`"
            )


def _answer_in(expected: Any) -> Any:
    """The last thing that the assistant says, if these are messages."""
    messages = expected if isinstance(expected, list) else [expected]
    if not all(isinstance(item, dict) and {"role", "content"} <= item.keys() for item in messages):
        return expected
    said = [item["content"] for item in messages if item["role"] == "assistant"]
    content = said[-1] if said else expected
    if isinstance(content, list):
        texts = [b for b in content if isinstance(b, dict) and b.get("type") == "text"]
        return "\n".join(to_text(b.get("value", b.get("text"))) for b in texts) or content
    return content


def _rule(written: object) -> object:
    return {"path": written} if isinstance(written, str) else written


class FieldAccuracy(MatchingGrader):
    """Fields of the JSON in the output equal those of `expected_output`, or values given here.

    The score is the weighted share that do. Without a threshold, all of them must.
    """

    fields: list[Annotated[FieldRule, BeforeValidator(_rule, FieldRule | str)]] = Field(
        default=[],
        description="The fields to compare. Each may be just a path, such as `items[0].sku`.",
    )
    value: dict[str, Any] | None = Field(default=None, description="Expected values, by path.")
    aggregation: Literal["weighted_average", "all_or_nothing"] = Field(
        default="weighted_average",
        description="With `all_or_nothing`, one wrong field makes the score 0.",
    )

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not any(rule.weight for rule in self._rules):
            raise ValueError("needs `fields`, or a `value` that maps paths to expected values")
        return self

    @cached_property
    def _rules(self) -> list[FieldRule]:
        listed = {rule.path for rule in self.fields}
        return self.fields + [FieldRule(path=key) for key in self.value or () if key not in listed]

    def _expected(self, rule: FieldRule, reference: Any) -> Any:
        if "value" in rule.model_fields_set:
            return rule.value
        if self.value and rule.path in self.value:
            return self.value[rule.path]
        if reference is None:
            raise NoVerdictError(
                f"{rule.path}: the test has no JSON `expected_output` to compare; "
                "add one, or give the field a `value`"
            )
        if (expected := at_path(reference, rule.path)) is ABSENT and rule.required:
            raise NoVerdictError(
                f"`expected_output` has no field '{rule.path}'; "
                "add it there, or give the field a `value`"
            )
        return expected

    def compute_score(self, ctx: Context) -> SubScore:
        reference = _data_in(_answer_in(ctx.expected_output))[0]
        data, *rivals = _data_in(ctx.value)
        wanted = [(rule, self._expected(rule, reference)) for rule in self._rules]
        if all(expected is ABSENT for _, expected in wanted):
            raise NoVerdictError("`expected_output` has none of the fields; check their paths")
        results = []
        for rule, expected in wanted:
            actual = at_path(data, rule.path)
            if rule.required or (actual is not ABSENT and expected is not ABSENT):
                passed = rule.agrees(actual, expected)
                if passed:
                    _require_no_other(rule, expected, rivals)
                found = "missing" if actual is ABSENT else f"got {_shown(actual)}"
                reason = "" if passed else f"expected {_shown(expected)}, {found}"
                results.append(
                    CriterionResult(
                        criterion=rule.path, passed=passed, weight=rule.weight, reason=reason
                    )
                )
        node = share_met(results, self.threshold)
        if self.aggregation == "all_or_nothing" and node.reason:
            node.value, node.passed = 0.0, self.threshold == 0
        if not isinstance(data, (dict, list)):
            node.reason = "the output holds no JSON object"
        elif not results:
            node.reason = "every field is missing"
        return node

    def describe(self) -> str:
        return f"Fields {', '.join(map(str, self._rules))} match expected values"
