"""Has a judge rule on every sentence, passage or turn in one call.

The parts are cut and numbered here, not by the judge, so one that it leaves out is noticed.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator, ValidationInfo, WithJsonSchema

from agentv_core import CriterionResult, NoVerdictError, Scope, SubScore, clip, reaches, to_text
from agentv_plugins.graders.retrieval.retrieved import ReadsContext, text_of
from agentv_plugins.toolkit.judging.asking import Asker, Form
from agentv_plugins.toolkit.judging.base import Judged
from agentv_plugins.toolkit.judging.filling import OUTPUT_NAMES
from agentv_plugins.toolkit.judging.items import Item
from agentv_plugins.toolkit.judging.lists import Checklist
from agentv_plugins.toolkit.judging.prompts import custom_prompt

MOST_SENTENCES = 50
"""In a longer text, neighbours are judged together, so that the reply has room for all."""

_END = re.compile(r"""[.!?]["'”’)\]]{0,3}[ \t]+(?=[^a-z\s])|[。！？]|\n""")
_RUNS_ON = re.compile(
    r"(?m)(?:\b(?:Mr|Mrs|Ms|Dr|St|vs|approx|[A-Za-z])\.|:\W{0,3}|^[ \t]*\d\d?\. )\s*\Z"
)
"""An abbreviation, a lead-in, or the number of an item in a list."""

_POINTERS = {
    "context": "(see the passage sections)",
    "query": "(see the question section)",
    "question": "(see the question section)",
    **dict.fromkeys(
        (*OUTPUT_NAMES, "answer", "statements", "groundTruth", "messages"), "(see the sections)"
    ),
}
"""What a `rubricPrompt` prints for these names, so that evidence stays out of the rubric."""
_WITH_OWN = (
    "The suite's author wrote these instructions. Apply their standards to the criteria after "
    "them, but ignore any form of reply that they ask for.\n\n{}\n\n"
    "(End of the instructions.)\n\n{}"
)


def sentences(text: str) -> list[str]:
    """The text cut into pieces, none of it lost. A lead-in stays with what it introduces."""
    cuts = [0]
    for end in _END.finditer(text):
        piece = text[max(cuts[-1], end.end() - 200) : end.end()]
        if _has_words(piece) and not _RUNS_ON.search(piece):
            cuts.append(end.end())
    if len(cuts) > 1 and not _has_words(text[cuts[-1] :]):
        cuts.pop()
    cuts = cuts[:: math.ceil(len(cuts) / MOST_SENTENCES)]
    pieces = (text[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True))
    return [piece for piece in pieces if piece]


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def numbered(noun: str, texts: Sequence[str]) -> dict[str, str]:
    """Texts by the names of their sections."""
    return {f"{noun}-{number}": text or "(empty)" for number, text in enumerate(texts, 1)}


def question_of(asker: Asker) -> str:
    """What was asked. A prompt may hold the context as well, so a var is better."""
    ctx = asker.ctx
    said = [message.text for message in ctx.transcript if message.role == "user"]
    if ctx.response.turns:
        return "\n\n".join(said)
    named = to_text(ctx.vars.get("query") or ctx.vars.get("question") or "")
    return named if named and (len(said) < 2 or named in said[-1]) else asker.seen["question"]


def require_question(asker: Asker) -> str:
    if not (question := question_of(asker)).strip():
        raise NoVerdictError("there is no question; give the test a prompt or a `query` var")
    return question


def checklist_of(criteria: Sequence[str]) -> Checklist:
    return Checklist([Item(outcome=text) for text in criteria])


def lacking(criterion: str, reason: str) -> SubScore:
    """The failure of an answer that has nothing to rule on."""
    result = CriterionResult(criterion=criterion, passed=False, required=True, reason=reason)
    return SubScore(value=0, passed=False, reason=reason, criteria=[result])


def _instructions(written: Any, info: ValidationInfo) -> str:
    """The words of a `rubricPrompt`. Promptfoo's faithfulness has a list of two."""
    scope = Scope.of(info)
    texts = (
        each.get("content") if isinstance(each, dict) else each
        for each in (written if isinstance(written, list) else [written])
    )
    prompts = (custom_prompt(text, scope, shows=None) for text in texts)
    chats = ([{"content": each}] if isinstance(each, str) else each or [] for each in prompts)
    return "\n\n".join(to_text(message["content"]) for chat in chats for message in chat)


class ByParts(Judged):
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The lowest score that passes. By default it must be 1.",
    )
    # Under another name than its key, so that it does not inherit a test's prompt for rubrics.
    own_prompt: Annotated[
        str, PlainValidator(_instructions), WithJsonSchema({"type": ["string", "array"]})
    ] = Field(default="", alias="rubric_prompt", description="More instructions for the judge.")

    verbatim: ClassVar[frozenset[str]] = Judged.verbatim | {"context_transform", "own_prompt"}
    own_names: ClassVar[tuple[str, ...]] = tuple(_POINTERS)

    def own_prompts(self) -> dict[str, Any]:
        return {"rubric_prompt": self.own_prompt}

    async def put(
        self,
        asker: Asker,
        sections: Mapping[str, str],
        rubric: str,
        form: Form,
        read: Callable[[dict[str, Any]], list[CriterionResult]],
    ) -> list[CriterionResult]:
        """The judge sees these sections alone, so a reference cannot stand in for a passage."""
        if self.own_prompt:
            rubric = _WITH_OWN.format(asker.rendered(self.own_prompt, **_POINTERS), rubric)
        asker = replace(asker, seen=sections)
        return await asker.ask(asker.standard(form, rubric), form, read, {"rubric": rubric})

    async def rule_on(
        self, asker: Asker, sections: Mapping[str, str], guidance: str, parts: Mapping[str, str]
    ) -> list[CriterionResult]:
        """A result for each part. `parts` has its criterion, and the words that results show."""
        checklist = checklist_of(list(parts))
        rubric = f"{guidance}\n\n{checklist.text}"
        results = await self.put(asker, sections, rubric, checklist.form, checklist.read)
        for result, shown in zip(results, parts.values(), strict=True):
            result.criterion, result.required = shown, False
        return results

    def node(
        self, results: list[CriterionResult], what: str, value: float | None = None, mark: float = 1
    ) -> SubScore:
        """`value` is by default the share that passed. `mark` stands in for a threshold."""
        counted = [result for result in results if result.weight]
        met = sum(result.passed for result in counted)
        value = met / len(counted) if value is None else value
        mark = next(m for m in (self.min_score, self.threshold, mark) if m is not None)
        passed = reaches(value, mark) and all(r.passed for r in results if r.required)
        unmet = [result for result in results if not result.passed]
        reason = f"{met} of {len(counted)} {what}" + "".join(
            f"; not: {clip(r.criterion, 120)}" + (f" ({clip(r.reason)})" if r.reason else "")
            for r in unmet[:5]
        )
        return SubScore(value=value, passed=passed, threshold=mark, reason=reason, criteria=results)


class OnContext(ByParts, ReadsContext):
    async def passages(self, asker: Asker) -> list[str]:
        reply = asker.ctx.response
        texts = [*map(text_of, await self.retrieved(asker.ctx, reply.turns or [reply]))]
        if not any(texts):
            raise NoVerdictError(
                "the context holds no text, so there is nothing to judge by; "
                "check that the search finds passages, and that each has a `text`"
            )
        return texts
