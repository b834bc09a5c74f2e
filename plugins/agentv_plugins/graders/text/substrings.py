"""`contains` and `icontains`."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from pydantic import Field, ValidationInfo, field_validator

from agentv_core import Context, Grader, Scope, SubScore
from agentv_plugins.graders.text.fields import Form, Needle, near_miss, normalised
from agentv_plugins.toolkit.data.values import at_path

_LONE_VAR = re.compile(r"\s*\{\{\s*([\w.]+)\s*\}\}\s*")


class _Joined(str):
    """A list of several items, as a template printed it."""


def list_named(written: Any, scope: Scope) -> list[Any] | None:
    found = isinstance(written, str) and _LONE_VAR.fullmatch(written)
    value = at_path(scope.variables, found[1]) if found else None
    return value if isinstance(value, list) and len(value) > 1 else None


class Search(Grader):
    """A check that looks for text in the output."""

    normalize_unicode: Form = False

    ignores_case: ClassVar[bool] = False

    def _fold(self, text: str) -> str:
        if form := self.normalize_unicode:
            text = normalised(text, form)
        # A capital sigma has two small forms, and `lower` picks one by the letters around it.
        return text.lower().replace("ς", "σ") if self.ignores_case else text

    def _nearly(self, needle: str, ctx: Context) -> bool | SubScore:
        has_a_stray_space = needle[-1:].isspace() and not needle[0].isspace()
        is_a_cell = has_a_stray_space and _LONE_VAR.fullmatch(str(self.templates.get("value")))
        if is_a_cell and self._holds(needle.rstrip(), ctx.output):
            why = "it matches but for the space that ends the var"
            return SubScore(value=0, passed=False, raised=True, reason=why)
        return near_miss(needle, ctx.output, self._holds)

    def _holds(self, needle: str, output: str) -> bool:
        if self.ignores_case or self.normalize_unicode:
            return self._fold(needle) in self._fold(output)
        return needle in output

    def _says(self, verb: str, rest: str) -> str:
        return f"Output {verb}{' (case-insensitive)' if self.ignores_case else ''} {rest}"


class Contains(Search):
    """The output has the value in it."""

    value: Needle = Field(description="The text to look for.")

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        text = super().render_field(name, value, scope)
        return _Joined(text) if isinstance(text, str) and list_named(value, scope) else text

    @field_validator("value", mode="before")
    @classmethod
    def _bans_one_text(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, _Joined) and info.data.get("negate"):
            Scope.of(info).refuse(ValueError("is a list; to ban each item, use `not-contains-any`"))
        return value

    def compute_score(self, ctx: Context) -> bool | SubScore:
        value = self.value
        return self._holds(value, ctx.output) or self._nearly(value, ctx)

    def describe(self) -> str:
        return self._says("contains", f"'{self.value}'")

    def describe_negated(self) -> str:
        return self._says("does not contain", f"'{self.value}'")


class IContains(Contains):
    """The same as `contains`, but it ignores letter case."""

    ignores_case = True
