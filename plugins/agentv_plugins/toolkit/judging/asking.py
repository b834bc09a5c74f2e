"""Puts a question to a judge, and reads its reply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from agentv_core import Context, Prompt, Request, Response, Target, to_text
from agentv_plugins.toolkit.data.values import strings_in
from agentv_plugins.toolkit.files.attachments import media_type
from agentv_plugins.toolkit.judging import filling, prompts, wording
from agentv_plugins.toolkit.judging.reading import Shown, final_object, prose_of, require_finished
from agentv_plugins.toolkit.judging.verdicts import VERDICT_KEYS, stated

T = TypeVar("T")
ProseReader = Callable[[str, Shown], dict[str, Any] | None]

_RUBRIC_NAMES = ("rubric", "rubrics", "ideal", "criteria", "goal")


def record(**fields: Any) -> dict[str, Any]:
    """The schema of an object with exactly these fields. A bare word is a type."""
    properties = {k: {"type": v} if isinstance(v, str) else v for k, v in fields.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(fields),
        "additionalProperties": False,
    }


class Form(NamedTuple):
    """The reply that is asked for."""

    task: str
    schema: Mapping[str, Any]
    keys: Collection[str] = VERDICT_KEYS
    """An object with any of these is taken for a verdict."""


SINGLE = Form(
    'Reply in JSON only: "reason" (brief), "pass" (boolean), "score" (0-1).',
    record(**{"reason": "string", "pass": "boolean", "score": "number"}),
)
"""The form for one verdict on one rubric."""


@dataclass(slots=True)
class Asker:
    """Puts questions about one output to one judge."""

    ctx: Context
    seen: Mapping[str, str]
    """The evidence, by section."""
    _names: Callable[[], Mapping[str, Any]]
    judge: Target | None = None
    vote: int = 0
    notes: dict[str, Any] = field(default_factory=dict)
    """Fields for the check's node, on how the judge was asked."""

    @classmethod
    def of(cls, ctx: Context, env: Mapping[str, str] | None = None) -> Asker:
        """The asker for an output. `env` is what templates can print under that name."""
        seen = prompts.evidence(ctx)
        return cls(ctx, seen, lambda: {"env": env or {}, **filling.variables(ctx, seen)}, ctx.judge)

    @property
    def names(self) -> Mapping[str, Any]:
        """What the suite's own templates can print."""
        return self._names()

    @property
    def seat(self) -> tuple[object, ...]:
        """The same for askers whose questions one call to their judge could answer."""
        judge = self.judge
        return judge and (judge.fingerprint, judge.label, judge.settings), self.vote

    def ballots(self, panel: Sequence[Target | None]) -> Iterator[Asker]:
        """An asker for each seat. A judge that sits twice is really asked twice."""
        turns: Counter[str] = Counter()
        for own in panel:
            judge = own or self.ctx.judge
            who = judge.fingerprint if judge else ""
            yield replace(self, judge=judge, vote=turns[who], notes={})
            turns[who] += 1

    def about(self, rubric: str, **own: Any) -> dict[str, Any]:
        """The vars of a ready-made question, by Promptfoo's names."""
        asked = {"input": self.seen["question"], "completion": self.ctx.value}
        return {**asked, "rubric": rubric, **own}

    def standard(self, form: Form, rubric: str, **sections: str) -> prompts.Chat:
        """Our own prompt: the evidence, then `sections`, which replace its own, and the rubric."""
        evidence = {**self.seen, **dict.fromkeys(sections, "")} if sections else self.seen
        return prompts.standard(evidence, {**sections, "rubric": rubric}, form.task)

    def rendered(self, written: Any, **own: Any) -> Any:
        """A template of the suite's, filled in."""
        return filling.filled(written, {**self.names, **own})

    def custom(self, written: Any, about: Mapping[str, Any]) -> str | prompts.Chat:
        """A `rubricPrompt`, filled in. The rubric follows one that has no place for it."""
        question: str | prompts.Chat = self.rendered(written, **about)
        rubric = about.get("rubric")
        has_place = filling.mentioned(written).intersection(_RUBRIC_NAMES, about)
        if not rubric or has_place or any(rubric in text for text in strings_in(written)):
            return question
        return prompts.extended(question, f"Grade against this: {rubric}")

    async def ask(
        self,
        question: str | prompts.Chat,
        form: Form,
        read: Callable[[dict[str, Any]], T],
        about: Mapping[str, Any],
        *,
        custom: bool = False,
        from_prose: ProseReader | None = None,
    ) -> T:
        """A `custom` prompt says itself how to reply, so no schema is imposed on it.

        `about` is what the check is judging by, for a judge whose request is its own template.
        `from_prose` finds the verdict in a reply to one that asks for no JSON.
        """
        ctx = self.ctx
        if ctx.economy:
            await ctx.economy.turn()
        if isinstance(question, prompts.Standard):
            prefix, told = question.prefix, question.rest
        else:
            prefix, told = "", "\n".join(strings_in(question))
        shown = Shown(ctx.output, "\n".join(self.seen.values()), told)

        def parse(reply: Response) -> T:
            require_finished(reply)
            found = None
            if custom and from_prose and "{" not in (prose := prose_of(reply)):
                found = from_prose(prose, shown)
            found = found or final_object(reply, form.keys, shown)
            if form.task == SINGLE.task:
                own = shown.prompt.replace(ctx.output, "") if custom else ""
                require_plain_score(found, f"{about.get('rubric')}\n{own}")
            return read(found)

        media = () if custom else filter(media_type, ctx.prompt.files)
        prompt = Prompt(
            to_text(question),
            None if isinstance(question, str) else question,
            files=[replace(file, message=-1) for file in media],
        )
        schema = None if custom else form.schema
        request = Request(
            prompt, ctx.test, schema=schema, vote=self.vote, judging=about, prefix=prefix
        )
        return await ctx.consult(self.judge or ctx.judge, request, parse)


def require_plain_score(found: Mapping[str, Any], rubric: str) -> None:
    """Raise for a bare score of 1 where the rubric asks for a rating, such as 1 to 5."""
    if found.get("score") in (1, "1") and stated(found) is None and wording.has_wider_scale(rubric):
        raise ValueError("it gives no 'pass', and 1 is a low score on the rubric's scale")
