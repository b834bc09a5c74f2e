"""What the checks on an agent's tool calls share."""

from __future__ import annotations

import re
from abc import abstractmethod
from fnmatch import fnmatchcase
from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from agentv_core import Context, NoVerdictError, SubScore, clip
from agentv_plugins.toolkit.check_options import CountRange, Options
from agentv_plugins.toolkit.checks import MatchingGrader, verdict
from agentv_plugins.toolkit.data.tool_calls import reports_calls

UNREPORTED = (
    "the target did not report its tool calls; one that made none must say so, "
    "as with `tool_calls: []`"
)


class OnCalls(MatchingGrader):
    """A check on what an agent called. Without a report of that, it can fail but never pass."""

    @abstractmethod
    def _score(self, ctx: Context) -> SubScore: ...

    def _is_reported(self, ctx: Context) -> bool:
        return reports_calls(ctx)

    def compute_score(self, ctx: Context) -> SubScore:
        node = self._score(ctx)
        if self._is_reported(ctx):
            return node
        if node.passed or node.value or self.negate:
            raise NoVerdictError(UNREPORTED)
        return SubScore(value=0, passed=False, reason="it reported no tool calls", raised=True)


def seen(verb: str, names: list[str]) -> str:
    return clip(f"it {verb} {', '.join(names) or 'none'}")


def fits(name: str, glob: str) -> bool:
    """`*` and `?` are wildcards, and letter case is ignored."""
    return fnmatchcase(name.lower(), glob.lower().replace("[", "[[]"))


class Named(Options):
    """A name, or a pattern for names."""

    name: str | None = Field(default=None, min_length=1)
    pattern: str | None = Field(default=None, min_length=1, description="With `*` and `?`.")

    @property
    def label(self) -> str:
        return self.pattern or self.name or "*"


class Counted(CountRange, Named):
    """How often something with a name may occur."""


def needs_a_name(named: Named) -> None:
    if not (named.name or named.pattern):
        raise ValueError("needs a `name` or a `pattern`")
    if "," in named.label:
        raise ValueError(
            f"'{named.label}' must be one name, without commas; write several as a list"
        )


class Used(OnCalls):
    """All of some names were used, or one was used a number of times."""

    value: list[str] | str | Counted = Field(
        description="A name, a list of names, or `{name or pattern, min, max}`."
    )

    @field_validator("value", mode="before")
    @classmethod
    def _has_a_known_shape(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, dict):  # by itself, so that a mistake in it is the one reported
            return Counted.model_validate(value, context=info.context)
        if not isinstance(value, (str, list, Counted)):
            raise ValueError("must be a name, a list of names, or {name or pattern, min, max}")
        return value

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if isinstance(self.value, Counted):
            needs_a_name(self.value)
        elif not self.names or not all(self.names):
            raise ValueError("`value` needs a name")
        return self

    @property
    def names(self) -> list[str]:
        if isinstance(self.value, Counted):
            return [self.value.label]
        listed = self.value if isinstance(self.value, list) else [self.value]
        return [name.strip() for item in listed for name in re.split(r"\s*[,;\n]\s*", item.strip())]

    @abstractmethod
    def _matches(self, used: str, wanted: str) -> bool: ...

    def _range(self, counted: Counted) -> tuple[int, int | None]:
        return (int(counted.max != 0) if counted.min is None else counted.min), counted.max

    def _verdict(self, used: list[str], verb: str) -> SubScore:
        counts = [sum(self._matches(each, name) for each in used) for name in self.names]
        if isinstance(self.value, Counted):
            least, most = self._range(self.value)
            holds = least <= counts[0] and (most is None or counts[0] <= most)
        else:
            # Negated, a list means "none of these", which is the opposite of "any".
            holds = (any if self.negate else all)(counts)
        return verdict(holds, seen(verb, used))
