"""The `llm-rubric` check."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from agentv_core import NoVerdictError, Scope, SubScore, SuiteError, to_json, to_text
from agentv_plugins.toolkit.display.wording import negation
from agentv_plugins.toolkit.files.references import SCHEME, as_reference, is_reference
from agentv_plugins.toolkit.judging import filling, prompts
from agentv_plugins.toolkit.judging.asking import SINGLE, Asker
from agentv_plugins.toolkit.judging.base import EMPTY, Filled, Judged, RubricPrompt
from agentv_plugins.toolkit.judging.batches import Question
from agentv_plugins.toolkit.judging.items import TEXT_KEYS, Item
from agentv_plugins.toolkit.judging.lists import Checklist, pass_mark, scored
from agentv_plugins.toolkit.judging.verdicts import Verdict

LIKE_REFERENCE = "The output agrees with the reference answer"
OWN_PROMPT = "The output satisfies the judge's prompt"

T = TypeVar("T")

_DECIDE = "Decide whether the output meets the rubric."
_BARE_PATH = re.compile(r"[\w./\\-]+\.(?:md|txt|j2)")


def _text_or_items(written: Any, info: ValidationInfo) -> Any:
    if isinstance(written, dict) and written.keys() & TEXT_KEYS:
        return [written]
    if written is None or (isinstance(written, list) and written):
        return written
    text = prompts.loaded(to_text(written), Scope.of(info)).strip()
    if not text or written in ([], {}):
        raise SuiteError(EMPTY)
    return text


Criteria = Annotated[
    list[Item] | str | None,
    BeforeValidator(_text_or_items, json_schema_input_type=str | list[str | Item] | dict[str, Any]),
]


class Rubric(Judged):
    """A judge grades the output against a piece of text, or against a list of criteria.

    With neither, it grades against the test's `criteria`, or else its expected output.
    """

    value: Criteria = Field(default=None, description="Text, or a list of criteria.")
    rubrics: Criteria = Field(default=None, description="Another name for `value`.")
    criteria: Criteria = Field(default=None, description="Another name for `value`.")
    prompt: str | None = Field(
        default=None,
        description="What to judge. If it prints `{{ output }}`, it is the whole prompt.",
    )
    rubric_prompt: RubricPrompt = None

    grades_criteria = True
    own_names: ClassVar[tuple[str, ...]] = ("rubric", "rubrics", "rubrics_json")

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        """A prompt that prints parts of the case is filled in when there is an output."""
        if name != "prompt" or not isinstance(value, str) or is_reference(value):
            return super().render_field(name, value, scope)
        if filling.mentioned(value) & {*filling.NAMES, *cls.own_names}:
            return value
        text = scope.render(value)
        is_path = is_reference(text) or _BARE_PATH.fullmatch(text)
        return text if text == value or is_path else Filled(text)

    @field_validator("prompt", mode="before")
    @classmethod
    def _read_prompt(cls, written: Any, info: ValidationInfo) -> Any:
        scope = Scope.of(info)
        if isinstance(written, dict):
            why = f"a command cannot write the judge's prompt; give text or a {SCHEME}"
            scope.refuse(SuiteError(why))
            return None
        if not isinstance(written, str):
            return written
        source = as_reference(written) if _BARE_PATH.fullmatch(written) else written
        if not (text := prompts.loaded(source, scope).strip()):
            raise SuiteError(EMPTY)
        if not isinstance(written, Filled):
            Scope.template(text)
        return text

    @property
    def _is_template(self) -> bool:
        return bool(self.prompt) and not self._is_filled

    @property
    def _items(self) -> list[Item]:
        given = (self.rubrics, self.criteria, self.value)
        return [item for each in given if isinstance(each, list) for item in each]

    @property
    def _text(self) -> str:
        given = (self.rubrics, self.criteria, self.value)
        return "\n\n".join(each for each in given if isinstance(each, str))

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self._items and not any(item.decides for item in self._items):
            raise SuiteError(
                "every criterion has a weight of 0, so the rubric could never fail; "
                "give at least one a weight"
            )
        return self

    def own_prompts(self) -> dict[str, Any]:
        return {**super().own_prompts(), "prompt": self.prompt if self._is_template else None}

    async def verdict(self, asker: Asker) -> SubScore:
        items, text = self._items, self._text
        guidance, whole = self._own_prompt(asker)
        rubric = "\n\n".join(filter(None, (text, guidance)))
        is_custom = self.rubric_prompt and not whole
        if items:
            if is_custom:  # it asks for one verdict, so it is put once for each criterion
                lines = [f"{rubric}\n\n{item.question}".lstrip() for item in items]
                verdicts = [await self._ask_custom(asker, line, Verdict.read) for line in lines]
                results = [*map(Item.judged, items, verdicts)]
            else:
                checklist = Checklist(items)
                results = await self._ask(Question(asker, rubric, checklist.read, checklist), whole)
            return scored(results, pass_mark(items) if self.threshold is None else self.threshold)
        rubric = rubric or self._fallback(asker, whole)
        if is_custom:
            return self.single(rubric, await self._ask_custom(asker, rubric, self.read))
        return self.single(rubric, await self._ask(Question(asker, rubric, self.read), whole))

    def _own_prompt(self, asker: Asker) -> tuple[str, str]:
        """`prompt`, filled in: first if it is part of the rubric, second if it stands alone."""
        if not self._is_template:
            return self.prompt or "", ""
        listed = Checklist(self._items).text if self._items else ""
        text = asker.rendered(
            self.prompt,
            criteria=self._text or asker.seen["goal"] or asker.names["criteria"],
            rubric=self._text or listed or asker.names.get("rubric", ""),
            rubrics=listed,
            rubrics_json=to_json([item.question for item in self._items]),
        )
        if not text.strip():
            raise NoVerdictError(f"the `prompt` {EMPTY}")
        if not filling.shows_output(self.prompt, asker.ctx.vars):
            return text, ""
        unseen = [part for part in (self._text, listed) if part not in text]
        return "", "\n\n".join([text, *unseen])

    async def _ask(self, question: Question[T], whole: str) -> T:
        if whole:
            form, about = question.form, {"rubric": question.rubric}
            prompt = prompts.instructed(f"{_DECIDE} {form.task}", whole)
            return await question.asker.ask(prompt, form, question.read, about)
        return await self.answer(question)

    def _fallback(self, asker: Asker, whole: str) -> str:
        if whole:
            return self.prompt or OWN_PROMPT
        if goal := asker.seen["goal"].strip():
            return goal
        if asker.seen["reference_answer"]:
            return LIKE_REFERENCE
        if self.rubric_prompt and (
            "rubric" in asker.names or "rubric" not in filling.mentioned(self.rubric_prompt)
        ):
            return to_text(asker.names.get("rubric") or OWN_PROMPT)
        raise NoVerdictError(
            f"'{self.kind}' has nothing to judge by; give it a `value`, "
            "or give the test `criteria` or an expected output"
        )

    async def _ask_custom(
        self, asker: Asker, rubric: str, read: Callable[[dict[str, Any]], Verdict]
    ) -> Verdict:
        # With no rubric of its own, the prompt is complete as it is written.
        is_given = self._items or self._text or self.prompt
        listed = {"rubrics": rubric, "rubrics_json": to_json([rubric])}
        names = {name: text for name, text in listed.items() if name not in asker.ctx.vars}
        names["rubric"] = rubric
        if is_given:
            question = asker.custom(self.rubric_prompt, names)
        else:
            question = asker.rendered(self.rubric_prompt, **names)
        return await asker.ask(question, SINGLE, read, {"rubric": rubric}, custom=True)

    def describe(self) -> str:
        return "; ".join(self.describe_parts()) or "Output meets the test's criteria"

    def describe_parts(self) -> list[str]:
        given = self.rubrics or self.criteria or self.value or self.prompt or []
        if isinstance(given, str):
            return [given]
        return [
            item.text if item.weight >= 0 else negation(item.text) for item in given if item.decides
        ]

    def describe_negated(self) -> str:
        if self.describe_parts():
            return super().describe_negated()
        return "Output does not meet the test's criteria"
