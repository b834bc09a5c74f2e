"""Checks on the length of an output."""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from agentv_core import Context, Grader, SubScore
from agentv_plugins.toolkit.check_options import Bounds
from agentv_plugins.toolkit.checks import bounds


def _bounds(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number or {min, max}")
    return value if isinstance(value, (dict, Bounds)) else {"min": value, "max": value}


class _Count(Grader):
    value: Annotated[
        Bounds, BeforeValidator(_bounds, json_schema_input_type=Bounds | int | str)
    ] = Field(description="An exact number, or `{min, max}`, inclusive.")

    unit: ClassVar[str]
    reads_whole_reply = True

    @abstractmethod
    def count(self, text: str) -> int: ...

    def compute_score(self, ctx: Context) -> SubScore:
        fits = self.value.admits(count := self.count(ctx.output))
        return SubScore(value=fits, passed=fits, reason=f"it has {count}")

    def describe(self) -> str:
        low, high = self.value.min, self.value.max
        amount = f"exactly {low}" if low == high else bounds(low, high)
        return f"Output has {amount} {self.unit}"


class WordCount(_Count):
    """The output has this many words. A word is whatever lies between white space."""

    unit = "words"

    def count(self, text: str) -> int:
        return len(text.split())


class CharCount(_Count):
    """The output has this many characters, not counting the white space around it."""

    unit = "characters"

    def count(self, text: str) -> int:
        return len(text.strip())


class LineCount(_Count):
    """The output has this many lines, not counting blank ones."""

    unit = "non-blank lines"

    def count(self, text: str) -> int:
        return sum(1 for line in text.splitlines() if line.strip())
