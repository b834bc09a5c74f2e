"""Checks on the whole output, or on one end of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from agentv_core import Context, Grader, SubScore, SuiteError, to_text
from agentv_plugins.graders.text.fields import EMPTY, Form, Text, near_miss, normalised
from agentv_plugins.toolkit.checks import DataGrader
from agentv_plugins.toolkit.data.spelling import Spelled
from agentv_plugins.toolkit.data.values import printed, same_json, strict_json


class _Exact(Grader):
    trim: bool = Field(default=False, description="Ignore white space around both texts.")
    normalize_unicode: Form = False

    reads_whole_reply = True

    def _clean(self, text: str) -> str:
        return normalised(text.strip() if self.trim else text, self.normalize_unicode)


class Equals(_Exact, DataGrader):
    """The output is exactly the value, as it was written: `1.0` is not the text "1".

    An object, a list or null is compared as JSON, and so is an output that is itself a number.
    """

    value: Any = Field(description="The expected output.")

    @field_validator("value")
    @classmethod
    def _keeps_spelling(cls, value: object) -> object:
        return value.spelling if isinstance(value, Spelled) else value

    def compute_score(self, ctx: Context) -> bool | SubScore:
        try:
            if isinstance(self.value, (str, int, float)):
                if self._clean(ctx.output) == self._clean(text := printed(self.value)):
                    return True
                if type(ctx.value) in (int, float):
                    return same_json(ctx.value, strict_json(text))
                return near_miss(text, ctx.output, str.__eq__)
            return same_json(strict_json(ctx.output), self.value)
        except ValueError:
            return False

    def describe(self) -> str:
        return f"Output exactly equals: {to_text(self.value)}"

    def describe_negated(self) -> str:
        return f"Output does not exactly equal: {to_text(self.value)}"


class _Edge(_Exact):
    value: Text = Field(description="The text to look for.")

    @model_validator(mode="after")
    def _has_substance(self) -> Self:
        if not self._clean(self.value):
            raise SuiteError(EMPTY, "value")
        return self

    def _compare(self, ctx: Context, has: Callable[[str, str], bool]) -> bool | SubScore:
        value, output = self._clean(self.value), self._clean(ctx.output)
        return has(output, value) or near_miss(value, output, lambda part, text: has(text, part))


class StartsWith(_Edge):
    """The output begins with the value."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        return self._compare(ctx, str.startswith)

    def describe(self) -> str:
        return f"Output starts with '{self.value}'"

    def describe_negated(self) -> str:
        return f"Output does not start with '{self.value}'"


class EndsWith(_Edge):
    """The output ends with the value."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        return self._compare(ctx, str.endswith)

    def describe(self) -> str:
        return f"Output ends with '{self.value}'"

    def describe_negated(self) -> str:
        return f"Output does not end with '{self.value}'"
