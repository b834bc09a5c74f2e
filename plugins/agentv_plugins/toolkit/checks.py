"""Pieces that graders of several plugins share."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import AliasChoices, BeforeValidator, Field

from agentv_core import Case, Checks, CriterionResult, Grader, Scope, SubScore, SuiteError
from agentv_plugins.toolkit.data.spelling import Spelled
from agentv_plugins.toolkit.data.values import Printed, printed, strings_in


def as_written(value: object) -> object:
    """A value where text is wanted. A number such as `007` or `19.50` is plainly meant as text."""
    if isinstance(value, (int, float)) and not isinstance(value, Spelled):
        raise ValueError(f"must be text, not {printed(value)}; put it in quotes")
    return value.spelling if isinstance(value, Spelled) else value


def _listed(value: object) -> object:
    if not isinstance(value, (str, int, float, list)):
        raise ValueError("must be text, or a list of texts")
    if not isinstance(value, list):
        return [as_written(value)]
    return [printed(item) if isinstance(item, (int, float)) else item for item in value]


Texts = Annotated[list[str], BeforeValidator(_listed, list[str] | str)]
"""One text, or a list of them."""

_PLACEHOLDER = re.compile(r"\{\{ *(\w+)")


class DataGrader(Grader):
    """A check whose value may be an object. That is data: the text inside it is no template."""

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        if isinstance(value, list):
            return [scope.render(item) if isinstance(item, str) else item for item in value]
        return value if isinstance(value, dict) else scope.render(value)

    def require_runnable(self, scope: Scope) -> None:
        """A check that rules a value out would always pass with a placeholder left in it."""
        if isinstance(value := self.__dict__.get("value"), dict) and scope.variables:
            names = (name for text in strings_in(value) for name in _PLACEHOLDER.findall(text))
            if name := next(filter(scope.variables.__contains__, names), None):
                problem = (
                    f"`{{{{ {name} }}}}` is not filled in inside an object; "
                    "to compare fields with vars, use `field-accuracy`"
                )
                if self.negate:
                    raise SuiteError(problem, "value")
                scope.warn(problem)


class MatchingGrader(Grader):
    """A check that compares data. In it, `amount: "{{ n }}"` also matches the number."""

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        return Printed.within(value, super().render_field(name, value, scope))


class SkillGrader(Grader):
    """A check that says whether skills should be used. `transpile` files its test under them."""

    @abstractmethod
    def skill_labels(self) -> list[tuple[str, bool]]:
        """Each skill, and whether it should trigger."""


class EmbeddingGrader(Grader):
    """A check whose `provider` embeds text. A suite gives it its model for embeddings."""

    judged: ClassVar[bool] = True
    lacking_judge: ClassVar[str] = (
        "no embedding model is set; name one, such as openai:embedding:text-embedding-3-small, "
        "as the check's `provider`, under `options.provider.embedding` or with --embedder"
    )

    def require_case(self, case: Case) -> None:
        for own in self.judges():
            if (model := own or case.judge) and (why := model.why_no_embeddings()):
                raise SuiteError(f"{model.label}: {why}")


class ParentGrader(Grader):
    """A check that holds other checks, which are its `members`."""

    checks: Checks = Field(
        validation_alias=AliasChoices("assert", "assertions"),
        description="The checks in the group.",
    )

    @property
    def members(self) -> Sequence[Grader]:
        return self.checks


class GroupGrader(ParentGrader):
    """A check that hands the scores of its `members` to an aggregator."""

    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Pass if the combined score reaches this, even if some checks fail. "
        "With 0, any score does.",
    )

    @property
    @abstractmethod
    def aggregation(self) -> str:
        """The name of the aggregator."""


def verdict(passed: bool, reason: str) -> SubScore:
    return SubScore(value=passed, passed=passed, reason=reason)


def unless(fault: str | None) -> bool | SubScore:
    """A pass, or a failure for the reason given."""
    return fault is None or verdict(False, fault)


def share_met(criteria: Sequence[CriterionResult], threshold: float | None) -> SubScore:
    """Scores the share of criteria that were met. Without a threshold, all must be."""
    unmet = [c for c in criteria if c.weight and not c.passed]
    reason = "; ".join(f"{c.criterion}: {c.reason}" for c in unmet[:10]) or None
    node = SubScore.from_criteria(criteria, threshold, reason=reason)
    node.passed = (
        any(c.weight for c in criteria) and not unmet if threshold is None else node.passed
    )
    return node


def bounds(least: int | None, most: int | None) -> str:
    ends = (("least", least), ("most", most))
    return " and ".join(f"at {end} {count}" for end, count in ends if count is not None)
