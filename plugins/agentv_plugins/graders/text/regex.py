"""The `regex` check."""

from __future__ import annotations

import re
from typing import Self

from pydantic import Field, model_validator

from agentv_core import Context, Grader, SubScore, SuiteError
from agentv_plugins.graders.text.fields import Text, near_miss
from agentv_plugins.toolkit.data.patterns import check_pattern, matches

_UNESCAPED = r"(?<!\\)(?:\\\\)*"
_SLASHES = r"the slashes of /x/i would be matched too; write (?i)x, or \/x/i to match them"
_NOT_WHAT_WAS_MEANT = {
    re.compile(_UNESCAPED + r"\\[AZz]"): r"\A, \Z and \z are plain letters here; use ^ and $",
    re.compile(r"^/(?:\^.*/|.*\$/|.+/(?:[gmsu]*i[gmsu]*|g))$"): _SLASHES,
    re.compile(r"\[\[:\w+:\]\]"): "POSIX classes such as [[:alpha:]] are not understood",
    re.compile("\x08"): r'"\b" in double quotes is a backspace; use single quotes',
}
_FOREIGN_EDGE = re.compile(
    r"\\b(?:\((?:\?:)?(?:[^()]*\|)?)?[^\W\0-\x7f]|[^\W\0-\x7f](?:(?:\|[^()]*)?\))?\\b"
)
"""A word's edge beside a letter such as é, where JavaScript never finds one."""
_PROPERTY = re.compile(_UNESCAPED + r"\\[pP]\{")


class Regex(Grader):
    """A regular expression, in JavaScript's syntax, matches somewhere in the output."""

    value: Text = Field(description="The pattern. It may start with inline flags, such as `(?i)`.")
    flags: str = Field(default="", description="JavaScript's flags, such as `im`.")

    reads_whole_reply = True

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            check_pattern(self.value, self.flags)
        except SuiteError as error:
            raise error.under("value") from None
        doubts = [why for sign, why in _NOT_WHAT_WAS_MEANT.items() if sign.search(self.value)]
        is_unicode = {"u", "v"} & set(self.flags) or re.match(r"\(\?[ims]*u", self.value)
        if not is_unicode and _PROPERTY.search(self.value):
            doubts.append(r"\p{...} needs the u flag; start the pattern with (?u)")
        # It may be a path. If it is not, it matches nothing, and only negation would hide that.
        if self.negate and re.fullmatch(r"/.+/[gimsuy]*", self.value):
            doubts.append(_SLASHES)
        if self.negate and _FOREIGN_EDGE.search(self.value):
            doubts.append(r"\b knows only a to z; use (?<!\p{L}) and (?!\p{L}), after (?u)")
        if doubts:
            raise SuiteError(f"in the pattern {self.value!r}: {doubts[0]}", "value")
        return self

    def compute_score(self, ctx: Context) -> bool | SubScore:
        return self._holds(self.value, ctx.output) or near_miss(self.value, ctx.output, self._holds)

    def _holds(self, pattern: str, output: str) -> bool:
        return matches(pattern, output, self.flags)

    def _pattern(self) -> str:
        return f"{self.value} (flags: {self.flags})" if self.flags else self.value

    def describe(self) -> str:
        return f"Output matches regex: {self._pattern()}"

    def describe_negated(self) -> str:
        return f"Output does not match regex: {self._pattern()}"
