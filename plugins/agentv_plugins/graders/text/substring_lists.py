"""`contains-any` and `contains-all`, which look for each text in a list."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from agentv_core import Context, Scope, SubScore, SuiteError, to_text
from agentv_plugins.graders.text.fields import EMPTY, needle
from agentv_plugins.graders.text.substrings import Search, list_named
from agentv_plugins.toolkit.checks import as_written
from agentv_plugins.toolkit.data.values import comma_list

_GROUPED = re.compile(r"[$£€¥]?(?<![\w.])\d{1,3}(?:,\d{3})+(?!\d)")
_LINE = re.compile(r'(?:(?<![^,\n])[ \t]*"[^"]*"|[^\n])+')
_OTHER_SEPARATOR = re.compile(r"\w ?([;|\t\uff0c\uff1b\u3001]) ?\w")


def _needles(value: object, info: ValidationInfo) -> list[str]:
    value = as_written(value)
    if not isinstance(value, (str, list)):
        raise ValueError(f"must be a list, or items separated by commas, not {to_text(value)}")
    if isinstance(value, list):
        items = [needle(item) for item in value]
    else:
        items = [item for line in _LINE.findall(value) for item in _split(line)]
        is_one_ban = items == [value.strip()] and (info.data or {}).get("negate")
        if is_one_ban and (other := _OTHER_SEPARATOR.search(value)):
            raise ValueError(
                f"is one item, since {other[1]!r} does not separate items; use commas, "
                "or put it in double quotes if it is one"
            )
    if not items:
        raise ValueError(EMPTY)
    return items


def _split(text: str) -> list[str]:
    """Refuses text whose commas would give items that its author did not mean."""
    bare = re.sub(r'"[^"]*"', "x", text).strip()
    if re.fullmatch(r"\[[^][]*,[^][]*\]", bare):
        raise ValueError("is text, not a list; leave out the brackets, or put each item in quotes")
    for number in _GROUPED.finditer(bare):
        if ", " in bare or ",0" in number[0] or not number[0][0].isdigit():
            raise ValueError(
                f'would be split inside {number[0]}; write "{number[0]}" in quotes if it is one '
                "item, or put a space after the comma"
            )
    return comma_list(text)


Needles = Annotated[
    list[str],
    BeforeValidator(_needles, json_schema_input_type=list[str | float] | str),
    Field(description="A list, or items separated by commas or line breaks."),
]


def _listed(needles: list[str]) -> str:
    return ", ".join(f"'{item}'" for item in needles)


class _ListSearch(Search):
    value: Needles

    def require_runnable(self, scope: Scope) -> None:
        if (self.threshold or 0) > 1:
            raise SuiteError(
                "does not count the values found; for that, put a `contains` check for each in an "
                "`assert-set`, and give the set the share as its threshold",
                "threshold",
            )

    @cached_property
    def _folded(self) -> list[tuple[str, str]]:
        return [(item, self._fold(item)) for item in self.value]

    def _present(self, ctx: Context) -> list[str]:
        output = self._fold(ctx.output)
        return [item for item, folded in self._folded if folded in output]

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        """An item that is only a var with a list stands for that list's items."""
        if name != "value" or not isinstance(value, list):
            return super().render_field(name, value, scope)
        return [each for item in value for each in list_named(item, scope) or [scope.render(item)]]


class ContainsAny(_ListSearch):
    """The output has at least one of the values in it."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        if found := self._present(ctx):
            return SubScore(value=1, passed=True, reason=f"found {_listed(found)}")
        return next(filter(None, (self._nearly(item, ctx) for item in self.value)), False)

    def describe(self) -> str:
        return self._says("contains", f"any of: {_listed(self.value)}")

    def describe_negated(self) -> str:
        return self._says("contains", f"none of: {_listed(self.value)}")


class ContainsAll(_ListSearch):
    """The output has every one of the values in it."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        found = set(self._present(ctx))
        if missing := [item for item in self.value if item not in found]:
            is_near = all(self._nearly(item, ctx) for item in missing) or None
            reason = f"missing {_listed(missing)}"
            return SubScore(value=0, passed=False, raised=is_near, reason=reason)
        return True

    def describe(self) -> str:
        return self._says("contains", f"all of: {_listed(self.value)}")

    def describe_negated(self) -> str:
        return self._says("does not contain", f"all of: {_listed(self.value)}")


class IContainsAny(ContainsAny):
    """The same as `contains-any`, but it ignores letter case."""

    ignores_case = True


class IContainsAll(ContainsAll):
    """The same as `contains-all`, but it ignores letter case."""

    ignores_case = True
