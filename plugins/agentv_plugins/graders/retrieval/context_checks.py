"""A judge's view of the retrieved passages, whatever the answer made of them."""

from __future__ import annotations

from itertools import accumulate
from typing import Annotated

from pydantic import BeforeValidator, Field

from agentv_core import Case, CriterionResult, NoVerdictError, SubScore, SuiteError, clip, to_text
from agentv_plugins.graders.retrieval import parts
from agentv_plugins.toolkit.judging.asking import Asker
from agentv_plugins.toolkit.judging.base import EMPTY

_NO_REFERENCE = "needs a reference answer: a `value`, or the test's expected output"


def _reference(written: object) -> str | None:
    if written is None:
        return None
    lines = written if isinstance(written, list) else [written]
    if not (text := "\n".join(map(to_text, lines)).strip()):
        raise SuiteError(EMPTY)
    return text


Reference = Annotated[
    str | None,
    BeforeValidator(_reference, json_schema_input_type=str | float | list[str]),
    Field(description="The reference answer. By default, the test's expected output."),
]


class ContextRecall(parts.OnContext):
    """The context supports each sentence of a reference answer."""

    value: Reference = None

    def require_case(self, case: Case) -> None:
        super().require_case(case)
        if not self.value and case.test.expected_output in (None, ""):
            raise SuiteError(f"'{self.kind}' {_NO_REFERENCE}")

    async def verdict(self, asker: Asker) -> SubScore:
        passages = parts.numbered("passage", await self.passages(asker))
        if not (said := parts.sentences(self.value or asker.seen["reference_answer"])):
            raise NoVerdictError(f"'{self.kind}' {_NO_REFERENCE}")
        reference = parts.numbered("sentence", said)
        results = await self.rule_on(
            asker,
            {"question": parts.question_of(asker), **passages, **reference},
            "The sentence sections are the right answer to the question, in order. A sentence is "
            "supported only if the passages state or plainly imply every fact in it. Neither the "
            "question nor your own knowledge is support.",
            {f"The passages support all of {name}": text for name, text in reference.items()},
        )
        return self.node(results, "sentences of the reference are in the context")

    def describe(self) -> str:
        return f"The retrieved context supports: {self.value or 'the expected output'}"


async def _useful(
    check: parts.OnContext, asker: Asker, reference: str = ""
) -> list[CriterionResult]:
    passages = parts.numbered("passage", await check.passages(asker))
    goal = "arrive at the reference answer" if reference else "answer the question"
    return await check.rule_on(
        asker,
        {"question": parts.require_question(asker), "reference_answer": reference, **passages},
        f"A search found these passages. One is useful if some part of it helps to {goal}. "
        "To be on the same topic is not enough.",
        {f"{name} is useful": f"{name}: {clip(text, 200)}" for name, text in passages.items()},
    )


class ContextRelevance(parts.OnContext):
    """Some passage of the context helps to answer the question. The score is the share that do."""

    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The lowest score that passes. By default one passage is enough.",
    )

    async def verdict(self, asker: Asker) -> SubScore:
        results = await _useful(self, asker)
        return self.node(results, "passages are relevant", mark=1 / len(results))

    def describe(self) -> str:
        return "The retrieved context is relevant to the question"


class ContextPrecision(parts.OnContext):
    """The useful passages come first. The score is their average precision."""

    value: Reference = None
    threshold: float | None = Field(
        default=0.5, ge=0, le=1, description="The lowest score that passes."
    )

    async def verdict(self, asker: Asker) -> SubScore:
        reference = self.value or asker.seen["reference_answer"]
        results = await _useful(self, asker, reference)
        useful = [result.passed for result in results]
        so_far = enumerate(accumulate(map(int, useful)), 1)
        precisions = [count / rank for rank, count in so_far if useful[rank - 1]]
        value = sum(precisions) / len(precisions) if precisions else 0
        return self.node(results, "passages are useful", value, mark=0.5)

    def describe(self) -> str:
        return "The useful passages are ranked first in the retrieved context"
