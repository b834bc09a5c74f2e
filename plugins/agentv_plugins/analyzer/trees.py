"""One view of a check, whether it comes from a suite or from a row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from agentv_core import Grader, SubScore, clip, to_text
from agentv_plugins.analyzer.pooling import is_judged
from agentv_plugins.toolkit.checks import GroupGrader

_BLANK = SubScore(value=0)


def as_node(grader: Grader) -> SubScore:
    """A suite's check in the form that a row has it. Its verdict means nothing."""
    return _BLANK.model_copy(
        update={
            "type": grader.kind,
            "name": grader.name or grader.metric or grader.kind,
            "parameters": grader.parameters,
            "negated": grader.negate,
            "weight": grader.weight,
            "required": grader.required,
            "threshold": grader.threshold if grader.min_score is None else grader.min_score,
            "judge": "judge" if grader.judged else None,
            "aggregation": grader.aggregation if isinstance(grader, GroupGrader) else None,
            "children": [*map(as_node, grader.members)],
        }
    )


@dataclass(slots=True)
class Check:
    type: str
    name: str
    parameters: dict[str, Any]
    negated: bool
    weight: float
    required: bool
    threshold: float | None
    judged: bool
    aggregator: str | None
    members: list[Check]

    @classmethod
    def of_node(cls, node: SubScore) -> Check:
        fields = node.__dict__  # a model's attributes are slow to read
        return cls(
            fields["type"],
            fields["name"],
            fields["parameters"] or {},
            bool(fields["negated"]),
            fields["weight"],
            bool(fields["required"]),
            fields["threshold"],
            is_judged(node),
            fields["aggregation"],
            [*map(cls.of_node, fields["children"])] if fields["children"] else [],
        )

    @classmethod
    def of_grader(cls, grader: Grader) -> Check:
        return cls.of_node(as_node(grader))

    @property
    def kind(self) -> str:
        return f"not-{self.type}" if self.negated else self.type

    @property
    def label(self) -> str:
        value = self.parameters.get("value")
        return self.kind if value is None else f"{self.kind}: {clip(to_text(value), 120)}"

    def identity(self) -> str:
        """Equal for checks that do the same and report under the same metric."""
        own = sorted(item for item in self.parameters.items() if item[0] not in _LABELS)
        return repr((self.type, self.negated, own, [m.identity() for m in self.members]))

    def walk(self) -> list[Check]:
        found = [self]
        for member in self.members:
            found += member.walk()
        return found


_LABELS = ("name", "description", "negate", "weight")


def wording(node: SubScore) -> str:
    """What a node checks, as the suite wrote it."""
    if (templates := node.templates) and isinstance(written := templates.get("value"), str):
        return written.strip()
    if lines := node.criteria:
        return "; ".join([line.criterion.strip() for line in lines])
    return node.description or ""
