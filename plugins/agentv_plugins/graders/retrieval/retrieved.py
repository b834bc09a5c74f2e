"""Finds what was retrieved for a case: by a transform, in the target's response, or in a var."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator, ValidationInfo, WithJsonSchema

from agentv_core import (
    Case,
    Context,
    Grader,
    NoVerdictError,
    Response,
    Scope,
    SuiteError,
    clip,
    to_json,
)
from agentv_plugins.toolkit.data.values import first_of

_WAYS = "return `context` from the target, or give a `context` var or a `contextTransform`"
_TEXT_KEYS = ("text", "content", "page_content", "pageContent")
_ID_KEYS = ("id", "doc_id", "docId", "document_id", "documentId", "source")
_LOST = re.compile(r"(?:[\s,]*+(?:undefined|null|None|\[object Object\]|\[\]|\{\}))++[\s,]*")


def _compiled(source: object, info: ValidationInfo) -> object:
    try:
        return None if source is None else Scope.of(info).transform(source)
    except SuiteError as error:
        raise SuiteError(error.message) from None


class ReadsContext(Grader):
    context_transform: Annotated[
        Any, PlainValidator(_compiled), WithJsonSchema({"type": "string"})
    ] = Field(
        default=None,
        description="An expression that gives the retrieved passages, such as `output.sources`.",
    )

    item_types: ClassVar[tuple[type, ...]] = (str, dict)

    def require_case(self, case: Case) -> None:
        is_asked = case.test.output is None
        if self.context_transform or (is_asked and case.target.reports_context):
            return
        if case.test.vars.get("context") in (None, "", []):
            source = case.target.label if is_asked else "a given output"
            raise SuiteError(f"'{self.kind}' has no context, as {source} reports none; {_WAYS}")

    async def retrieved(self, ctx: Context, replies: Sequence[Response]) -> list[Any]:
        """The passages for these replies, in their order. A search may have found none."""
        each = [await self._for_reply(replace(ctx, response=reply, turns=())) for reply in replies]
        if not (found := [passages for passages in each if passages is not None]):
            raise NoVerdictError(f"there is no context; {_WAYS}")
        passages = found[0]
        for later in found[1:]:
            passages += [passage for passage in later if passage not in passages]
        return passages

    async def _for_reply(self, ctx: Context) -> list[Any] | None:
        found: Any
        if self.context_transform:
            # The test's transform may have cut the context out of the output.
            answered = await ctx.as_answered()
            found = (await answered.transformed(self.context_transform)).value
            _require_found(found)
        elif (found := ctx.response.context) is None:
            found = (ctx.response.metadata or {}).get("context")
            if isinstance(found, dict) or self._listed(found) is None:  # the target's own affair
                found = ctx.vars.get("context")
        if found is None or found == "":
            return None
        if (passages := self._listed(found)) is None:
            raise NoVerdictError(
                f"the context must be text or a list of passages, not {clip(to_json(found), 80)}"
            )
        return passages

    def _listed(self, found: object) -> list[Any] | None:
        items = list(found) if isinstance(found, (list, tuple)) else [found]
        fits = all(isinstance(i, self.item_types) and not isinstance(i, bool) for i in items)
        return items if fits else None


def _require_found(found: object) -> None:
    """A judge would take what code prints for a missing value, or for an object, as a passage."""
    for passage in found if isinstance(found, list) else [found]:
        if isinstance(passage, str) and _LOST.fullmatch(passage):
            raise NoVerdictError(f"contextTransform found no text; it gave {clip(passage, 60)!r}")


def text_of(passage: Any) -> str:
    """An object is shown whole, since an answer may cite its title or its source."""
    if isinstance(passage, str):
        return passage.strip()
    text = first_of(passage, *_TEXT_KEYS)
    if not isinstance(text, str):
        return to_json(passage) if passage.keys() - {*_ID_KEYS, *_TEXT_KEYS, "score"} else ""
    rest = {key: value for key, value in passage.items() if value is not text}
    return f"{text.strip()}\n{to_json(rest)}" if rest and text.strip() else text.strip()


def ids_of(passage: Any) -> list[Any]:
    """An object's ids, its own first. Anything else is its own id."""
    if not isinstance(passage, dict):
        return [passage]
    places = (each for each in (passage, passage.get("metadata")) if isinstance(each, dict))
    return [place[key] for place in places for key in _ID_KEYS if place.get(key) is not None]
