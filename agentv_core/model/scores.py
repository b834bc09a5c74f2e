"""The result tree: what a check found, and how checks were combined."""

import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from operator import not_
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, GetPydanticSchema, model_validator
from pydantic_core import CoreSchema, PydanticSerializationError, core_schema

from agentv_core.common.secrets import holds_secret, redact
from agentv_core.common.text import json_safe, storable_fields

R = TypeVar("R", bound=BaseModel)

DEFAULT_THRESHOLD = 0.8
"""The pass mark for a bare score when the check names none."""

Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


def _storable_unless_json(source: Any, schema_of: Callable[[Any], CoreSchema]) -> CoreSchema:
    """What is read from JSON can be stored as it is."""
    plain = schema_of(source)
    made_storable = core_schema.no_info_after_validator_function(storable_fields, plain)
    return core_schema.json_or_python_schema(plain, made_storable)


JsonObject = Annotated[dict[str, Any], GetPydanticSchema(_storable_unless_json)]


def reaches(value: float, threshold: float) -> bool:
    """`value >= threshold`, such that a mean which is 0.8 on paper reaches 0.8."""
    return value >= threshold - 1e-9


def clamp(value: float) -> float:
    return 0.0 if value < 0 else 1.0 if value > 1 else value


class Record(BaseModel):
    """Base of everything that is stored. Validators are built when first needed."""

    model_config = ConfigDict(defer_build=True)

    def to_json(self, indent: int | None = None) -> bytes:
        """UTF-8 JSON with secrets masked, and without the fields that are `None`."""
        if data := self._json_if_safe(indent):
            return data
        plain = redact(json_safe(self.model_dump(exclude_none=True)))
        return json.dumps(plain, ensure_ascii=False, indent=indent).encode(errors="replace")

    def _json_if_safe(self, indent: int | None = None) -> bytes | None:
        try:
            data = self.__pydantic_serializer__.to_json(self, indent=indent, exclude_none=True)
        except PydanticSerializationError:
            return None  # text with half a surrogate pair, which the slower way replaces
        return None if holds_secret(data) else data


class Usage(Record):
    """Tokens of one or more model calls. `cached` is the part of `input` that a vendor reused."""

    input: int = 0
    output: int = 0
    cached: int = 0

    @property
    def total(self) -> int:
        """Input and output together."""
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
        )


class CriterionResult(Record):
    """The verdict on one line of a rubric.

    A negative weight marks an error to avoid, and `passed` then means that the error is present.
    """

    criterion: str
    passed: bool
    weight: FiniteFloat = 1
    reason: str = ""
    required: bool = False
    score: Share | None = None
    """Partial credit: a 0-10 band divided by ten."""
    min_score: Share | None = None
    """The `score` that a required criterion had to reach."""
    id: str | None = None

    @property
    def satisfied(self) -> bool:
        """Passed; or for an error to avoid, did not."""
        return self.passed != (self.weight < 0)


def _implied_verdict(node: dict[str, Any]) -> bool:
    threshold = node["threshold"]
    return reaches(node["value"], DEFAULT_THRESHOLD if threshold is None else threshold)


class SubScore(Record):
    """One node of the tree. Only `value` is needed: `Grader.grade` stamps the rest."""

    model_config = ConfigDict(extra="forbid")

    name: str = ""
    type: str = ""
    id: str | None = None
    """The same for this check in every test and run: a hash of its name, or of what it checks."""
    value: Share
    threshold: FiniteFloat | None = None
    passed: bool = Field(default_factory=_implied_verdict)
    weight: FiniteFloat = 1
    description: str | None = None
    """The check in words."""
    claim: str | None = None
    """For a negated check, the words of what must not hold."""
    reason: str | None = None
    error: str | None = None
    """Why no verdict was reached, here or below. `value` and `passed` then mean nothing."""
    raised: bool | None = None
    """A script threw on the output, here or below. No negation makes that a pass."""
    skipped: bool | None = None
    """Under `economy`, no judge was asked for its verdict. `value` and `passed` mean nothing."""
    metric: str | None = None
    required: bool | None = None
    negated: bool | None = None
    """`value` and `passed` are flipped already. `criteria` and `children` are not."""
    raw_value: FiniteFloat | None = None
    """A score outside 0..1, before it was clamped. It is the named score, but enters no mean."""
    named_scores: dict[str, FiniteFloat] | None = None
    """Further metrics that this one check reports."""
    criteria: list[CriterionResult] | None = None
    children: list["SubScore"] | None = None
    aggregation: str | None = None
    judge: str | None = None
    """The label of the judge that this node asked; usage, cost and time are those calls' own."""
    batched: bool | None = None
    """Its judge was asked in a call for several checks, which another node of the row pays for."""
    usage: Usage | None = None
    cost_usd: FiniteFloat | None = None
    duration_ms: FiniteFloat | None = None
    cached: bool | None = None
    parameters: JsonObject | None = None
    """The check's fields as they were given, without secrets or members."""
    templates: JsonObject | None = None
    """Those of them that used the test's vars, as they were written."""
    metadata: JsonObject = Field(default_factory=dict, exclude_if=not_)

    @model_validator(mode="after")
    def _check_children(self) -> Self:
        if not (fields := self.__dict__)["children"]:
            if fields["aggregation"] is not None:
                raise ValueError("a node with an aggregation needs children")
            return self
        inherit(fields)
        if self.aggregation in ("any", "all") and self.has_verdict and not self.negated:
            expected = extreme(fields["children"], highest=self.aggregation == "any")
            if abs(self.value - expected) > 0.01:
                message = f"'{self.aggregation}' of these children is {expected}, not {self.value}"
                warnings.warn(message, stacklevel=3)
        return self

    @classmethod
    def from_criteria(
        cls, criteria: Sequence[CriterionResult], threshold: float | None = None, **fields: Any
    ) -> Self:
        """The leaf for a rubric: the weight that was met, less penalties, over what could be."""
        earned = sum(c.weight * (c.passed if c.score is None else c.score) for c in criteria)
        possible = sum(c.weight for c in criteria if c.weight > 0)
        at_risk = -sum(c.weight for c in criteria if c.weight < 0)
        value = clamp(earned / possible if possible else 1 + earned / at_risk if at_risk else 0)
        passed = all(c.satisfied for c in criteria if c.required and c.weight) and (
            threshold is None or reaches(value, threshold)
        )
        return cls(
            value=value, passed=passed, threshold=threshold, criteria=list(criteria), **fields
        )

    @classmethod
    def from_number(cls, number: float, **fields: Any) -> Self:
        """The leaf for a score that may lie outside 0..1."""
        value = clamp(number)
        return cls(value=value, raw_value=None if value == number else number, **fields)

    @staticmethod
    def unique_names(nodes: Iterable["SubScore"]) -> list["SubScore"]:
        """The nodes, with every holder of a repeated name replaced by a numbered copy."""
        siblings = list(nodes)
        taken = {node.name for node in siblings}
        if len(taken) == len(siblings):
            return siblings
        holders = Counter(node.name for node in siblings)
        numbers: dict[str, count[int]] = defaultdict(lambda: count(1))
        for index, node in enumerate(siblings):
            if holders[node.name] > 1:
                while (name := f"{node.name}-{next(numbers[node.name])}") in taken:
                    pass
                taken.add(name)
                siblings[index] = node.model_copy(update={"name": name})
        return siblings

    @staticmethod
    def by_metric(nodes: Sequence["SubScore"]) -> dict[str, float]:
        """The weighted mean of everything that was reported under each metric name."""
        return {name: total / weight for name, (total, weight) in named_totals(nodes).items()}

    @property
    def satisfied(self) -> bool:
        """Passed; or for a penalty, which has a negative weight, did not."""
        if self.weight < 0:
            return self.error is None and not (self.passed or self.raised or self.skipped)
        return self.error is None and self.passed

    @property
    def incurred(self) -> float:
        """How much of a penalty counts. All of it does if the script that would tell threw."""
        return 1.0 if self.raised else self.value

    @property
    def has_verdict(self) -> bool:
        """Whether `value` and `passed` mean anything: it is neither an error nor skipped."""
        return self.error is None and not self.skipped

    @property
    def graded_children(self) -> list["SubScore"]:
        """Its children, without those that were skipped."""
        return [child for child in self.children or () if not child.skipped]

    @property
    def asked_judge(self) -> bool:
        """Whether this node itself called a judge."""
        return self.judge is not None or self.usage is not None

    def walk(self) -> Iterator["SubScore"]:
        """This node and all below it, parents first."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children or ()))


def named_totals(nodes: Sequence[SubScore]) -> dict[str, tuple[float, float]]:
    """For each metric, the weighted sum of its scores and the sum of their weights."""
    totals: dict[str, tuple[float, float]] = {}
    for node in nodes:
        fields = node.__dict__
        if not (fields["metric"] or fields["children"] or fields["named_scores"]):
            continue
        own = named_totals(children) if (children := fields["children"]) else {}
        if fields["error"] is None and not fields["skipped"]:
            if fields["named_scores"]:
                own |= {name: (score, 1) for name, score in fields["named_scores"].items()}
            if metric := fields["metric"]:
                own[metric] = (fields["value" if fields["raw_value"] is None else "raw_value"], 1)
        scale = abs(fields["weight"]) or 1
        for name, (total, weight) in own.items():
            before = totals.get(name, (0, 0))
            totals[name] = (before[0] + total * scale, before[1] + weight * scale)
    return totals


def inherit(fields: dict[str, Any]) -> dict[str, Any]:
    """An error or a throw among a node's children is its own."""
    for child in map(vars, fields["children"]):
        if child["error"] is not None and fields["error"] is None:
            fields["error"], fields["passed"] = child["error"], False
        if child["raised"]:
            fields["raised"] = True
    return fields


BLANK = {**dict.fromkeys(SubScore.model_fields), "name": "", "type": "", "weight": 1.0}
"""A node's fields, but for its `value`, `passed` and `metadata`."""
_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in (
        "__dict__",
        "__pydantic_fields_set__",
        "__pydantic_extra__",
        "__pydantic_private__",
    )
)


def trusting(model: type[R]) -> Callable[[dict[str, Any]], R]:
    """Makes records of fields that are all there and valid. Validating outweighs most checks."""
    names, new = set(model.model_fields), object.__new__

    def trusted(fields: dict[str, Any]) -> R:
        record = new(model)
        _set_fields(record, fields)
        _set_given(record, names)
        _set_extra(record, None)
        _set_private(record, None)
        return record

    return trusted


trusted_node = trusting(SubScore)


def extreme(children: Sequence[SubScore], *, highest: bool) -> float:
    """The best or worst value among the children that decide."""
    deciding = (child for child in children if child.weight and not child.skipped)
    values = [c.value if c.weight > 0 else 1 - c.incurred for c in deciding]
    return (max if highest else min)(values, default=0.0)
