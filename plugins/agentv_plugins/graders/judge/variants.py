"""The judge with a ready-made question."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import Field, ValidationInfo, field_validator

from agentv_core import Keys, Scope, SubScore, SuiteError, to_text
from agentv_plugins.toolkit.data.tool_calls import calls_of, reports_calls
from agentv_plugins.toolkit.judging import prompts, wording
from agentv_plugins.toolkit.judging.asking import SINGLE, Asker, Form, record
from agentv_plugins.toolkit.judging.base import Judged, RubricPrompt, Text, Texts
from agentv_plugins.toolkit.judging.batches import Question
from agentv_plugins.toolkit.judging.items import TOP, Item
from agentv_plugins.toolkit.judging.lists import Checklist, scored
from agentv_plugins.toolkit.judging.reading import Shown, require_upheld
from agentv_plugins.toolkit.judging.verdicts import VERDICT_KEYS, Verdict, quoted, reason_of, stated

_CATEGORIES = {
    "A": ("subset", "the output has only some of the reference's facts, and none conflicts"),
    "B": ("superset", "the output has all of the reference's facts and more, and none conflicts"),
    "C": ("agree", "both have the same facts"),
    "D": ("disagree", "they conflict"),
    "E": ("differ_but_factual", "they differ, but not in a way that bears on the facts"),
}
_CATEGORY_KEYS = Keys("factuality", [name for name, _ in _CATEGORIES.values()])
_FACTS = Form(
    "Compare the facts of the output with those of the reference answer, whatever their wording. "
    'Reply with one JSON object and nothing else. Its keys are "reason" (a sentence or two) and '
    '"category" (the letter from the rubric that fits best).',
    record(reason="string", category={"type": "string", "enum": list(_CATEGORIES)}),
    {"category", *VERDICT_KEYS},
)
_ANSWER_KEYS = ("answer", "choice")
"""Where a judge with a prompt of the suite's own may put its letter, or its yes or no."""
_LETTER = re.compile(r"\(?([A-E])(?:\)|[.:]?\s*\Z)")


class Factuality(Judged):
    """The output's facts do not conflict with a reference answer."""

    value: Text = Field(description="The reference answer.")
    factuality: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        default_factory=dict,
        description="Scores for `subset`, `superset`, `agree`, `disagree` and `differButFactual`. "
        "A category passes if its score is above 0.",
    )
    rubric_prompt: RubricPrompt = None

    own_names: ClassVar[tuple[str, ...]] = ("rubric", "ideal")

    @field_validator("factuality", mode="before")
    @classmethod
    def _read_keys(cls, written: object, info: ValidationInfo) -> dict[str, Any]:
        return _CATEGORY_KEYS.read(written, Scope.of(info).warn)

    async def verdict(self, asker: Asker) -> SubScore:
        about = asker.about(self.value, ideal=self.value)
        if self.rubric_prompt:
            question = asker.custom(self.rubric_prompt, about)
        else:
            choices = "\n".join(f"{key}: {meaning}" for key, (_, meaning) in _CATEGORIES.items())
            question = asker.standard(_FACTS, choices, reference_answer=self.value)
        custom = bool(self.rubric_prompt)
        found = await asker.ask(
            question, _FACTS, self._read, about, custom=custom, from_prose=_letter
        )
        return self.single(self.describe(), found)

    def _read(self, found: dict[str, Any]) -> Verdict:
        if not (given := [found[key] for key in ("category", *_ANSWER_KEYS) if key in found]):
            if self.factuality:
                raise ValueError("it gives no 'category', by which this check's scores go")
            return self.read(found)
        if not (letter := _category(to_text(given[0]).strip().upper())):
            if "category" not in found and not self.factuality and stated(found) is not None:
                return self.read(found)
            raise ValueError(f"'category' must be A, B, C, D or E, not {quoted(given[0])}")
        name, meaning = _CATEGORIES[letter[1]]
        score = self.factuality.get(name, float(name != "disagree"))
        if score > 0 and stated(found) is False:
            raise ValueError("it contradicts itself, as it fails with a category that passes")
        return Verdict(score > 0, score, reason_of(found) or meaning)

    def describe(self) -> str:
        return f"Output is factually consistent with: {self.value}"


def _category(text: str) -> re.Match[str] | None:
    """The letter that opens some text, unless it goes on to name another."""
    first = _LETTER.match(text)
    return first if first and set(re.findall(r"\b([A-E])\)", text)) <= {first[1]} else None


def _letter(reply: str, shown: Shown) -> dict[str, Any] | None:
    if not (first := _category(reply)) or _is_recited(reply, shown):
        return None
    rest = reply[first.end() :]
    if re.match(r"\s*(?:if|would|or|means)\b", rest):
        return None
    require_upheld({}, "", rest, shown)
    return {"category": first[1], "reason": reply}


def _is_recited(reply: str, shown: Shown) -> bool:
    """Whether a verdict in prose may be the output's own words."""
    output = shown.output.strip()
    return len(output) > len("(A)") and (reply.startswith(output) or reply.endswith(output))


class ClosedQa(Judged):
    """The judge answers yes to a criterion."""

    grades_criteria: ClassVar[bool] = True

    value: Text = Field(description="The criterion.")
    rubric_prompt: RubricPrompt = None

    own_names: ClassVar[tuple[str, ...]] = ("rubric", "goal")

    async def verdict(self, asker: Asker) -> SubScore:
        steps = asker.seen["tool_calls"]
        about = asker.about(self.value, criteria=self.value, goal=self.value, trajectory=steps)
        if self.rubric_prompt:
            prompt = asker.custom(self.rubric_prompt, about)
            found = await asker.ask(
                prompt, SINGLE, self.read, about, custom=True, from_prose=_yes_no
            )
        else:
            found = await self.answer(Question(asker, self.describe(), self.read, about=about))
        return self.single(self.describe(), found)

    def read(self, found: Mapping[str, Any]) -> Verdict:
        answers = {to_text(found[key]).strip().lower() for key in _ANSWER_KEYS if key in found}
        is_no = answers & {"n", "no", "false"} and stated(found) is None
        return super().read({**found, "pass": False} if is_no else found)

    def describe(self) -> str:
        return self.value


def _yes_no(reply: str, shown: Shown) -> dict[str, Any] | None:
    last = re.search(r"(?:^|\n|(?:[.:!]|\b(?:is|so|answer),?) ) *([YN])\Z", reply)
    if not last or set(re.findall(r"(?m)^\s*([YN])\s*$", reply)) - {last[1]}:
        return None
    before = reply[: last.start(1)]
    if wording.is_mention(before) or _is_recited(reply, shown):
        return None
    require_upheld({"pass": last[1]}, before, "", shown)
    return {"pass": last[1], "reason": reply}


_NO_CALLS = "The agent called no tool."
_UNREPORTED = (
    "The agent's tool calls were not reported. It may have made any or none, "
    "so a goal that rests on what it called is not shown to be reached."
)


class GoalSuccess(ClosedQa):
    """The judge finds, from the agent's tool calls and its answer, that it reached a goal."""

    grades_criteria = False

    value: Text = Field(description="The goal, as text or as `{goal: TEXT}`.")

    @field_validator("value", mode="before", json_schema_input_type=str | dict[str, str])
    @classmethod
    def _unwrap(cls, written: object) -> object:
        if isinstance(written, dict) and "goal" not in written:
            raise SuiteError("needs a 'goal'")
        return written["goal"] if isinstance(written, dict) else written

    async def verdict(self, asker: Asker) -> SubScore:
        steps = prompts.steps(calls_of(asker.ctx))
        steps = steps or (_NO_CALLS if reports_calls(asker.ctx) else _UNREPORTED)
        return await super().verdict(replace(asker, seen={**asker.seen, "tool_calls": steps}))

    def describe(self) -> str:
        return f"Agent achieved the goal: {self.value}"


_SCALE = {"0": "does not meet it", "3": "meets it in part", "7": "meets it", "10": "meets it fully"}


class GEval(Judged):
    """The judge reasons step by step and rates each criterion. The mean must reach a threshold."""

    grades_criteria = True

    value: Texts = Field(description="A criterion, or a list of them.")
    threshold: float | None = Field(
        default=0.7, ge=0, le=1, description="The lowest score that passes."
    )
    rubric_prompt: None = Field(
        default=None, description="Not allowed, since `g-eval` has its own prompt."
    )

    @field_validator("rubric_prompt", mode="before")
    @classmethod
    def _has_none(cls, written: object) -> None:
        """Text or messages are meant for the test's other checks, as in Promptfoo."""
        if isinstance(written, dict):
            raise SuiteError("g-eval's `steps` and `evaluate` cannot be replaced; use llm-rubric")

    async def verdict(self, asker: Asker) -> SubScore:
        mark = 0.7 if self.threshold is None else self.threshold
        checklist = Checklist(
            [Item(outcome=text, score_ranges=_SCALE, min_score=mark) for text in self.value]
        )
        steps = (
            "In each reason, first name the steps that would test the criterion, then take them."
        )
        criteria = "\n".join(self.value)
        about = asker.about(criteria, criteria=criteria, steps=steps, maxScore=TOP)
        results = await self.answer(Question(asker, steps, checklist.read, checklist, about))
        for result, text in zip(results, self.value, strict=True):
            result.criterion, result.required = text, False
        return scored(results, mark)

    def describe(self) -> str:
        return "; ".join(self.value)

    def describe_parts(self) -> list[str]:
        return self.value
