"""Under `--economy`, puts the rubrics of several checks to their judge in one call."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from agentv_core import clip
from agentv_plugins.toolkit.judging.asking import SINGLE, Asker, Form, record, require_plain_score
from agentv_plugins.toolkit.judging.lists import RATED, RATING, WRAPPERS, Checklist, entries_in
from agentv_plugins.toolkit.judging.verdicts import VERDICT_KEYS

T = TypeVar("T")

_TASK = (
    "Judge each by itself. Reply in JSON only, mapping each label to "
    '"reason" (brief), "pass" (boolean), "score" (0-1)'
)


@dataclass(eq=False)
class Question(Generic[T]):
    """One check's rubric, with what reads the verdict on it."""

    asker: Asker
    text: str
    """The rubric, or with a `checklist`, what the judge is told before its criteria."""
    read: Callable[[dict[str, Any]], T]
    checklist: Checklist | None = None
    about: Mapping[str, Any] | None = None
    """For a judge whose request is its own template. By default it has the `rubric`."""

    _read: list[T] = field(default_factory=list, init=False)
    _error: Exception | None = field(default=None, init=False)
    _asked: asyncio.Event | None = field(default=None, init=False)

    @property
    def rubric(self) -> str:
        """All that the judge is to grade by."""
        return f"{self.text}\n\n{self.checklist.text}".lstrip() if self.checklist else self.text

    @property
    def form(self) -> Form:
        """The reply that it asks for when it is put alone."""
        return self.checklist.form if self.checklist else SINGLE

    async def together(self) -> T:
        """Ask the judge in one call with the case's other rubrics. It needs `ctx.economy`."""
        economy = self.asker.ctx.economy
        assert economy is not None
        self._asked = asyncio.Event()
        batch = self.among(await economy.turn(self))
        if len(batch) < 2:
            return await self.alone()
        if batch[0] is self:
            await ask_together(batch)
        else:
            await self._asked.wait()
            self.asker.notes.update(judge=self.asker.judge and self.asker.judge.label, batched=True)
        if self._error and not self._read:
            raise self._error
        return self._read[-1]

    def among(self, questions: Sequence[object]) -> list[Question[Any]]:
        """Those of these questions that can share a call with this one."""
        own = self.asker
        return [
            each
            for each in questions
            if isinstance(each, Question) and each.asker.seat == own.seat
            if each.asker.seen == own.seen
        ]

    async def alone(self) -> T:
        """Ask the judge in a call of its own."""
        asker, form, rubric = self.asker, self.form, self.rubric
        about = self.about or {"rubric": rubric}
        return await asker.ask(asker.standard(form, rubric), form, self.read, about)

    def _criteria(self) -> list[tuple[str, bool]]:
        """The text of each, and whether it asks for a rating."""
        if self.checklist is None or self.form.task == SINGLE.task:
            return [(self.rubric, False)]
        return [(item.question, bool(item.bands)) for item in self.checklist.items.values()]

    def _take(self, entries: Sequence[Any]) -> None:
        """Reads the entries on its criteria, as though they were a reply of its own."""
        for entry, (text, _) in zip(entries, self._criteria(), strict=True):
            if not isinstance(entry, dict):
                raise ValueError(f"it leaves out the criterion '{clip(text, 60)}'")
        if self.form.task == SINGLE.task:
            require_plain_score(found := entries[0], self.rubric)
        else:
            found = {f"c{number}": entry for number, entry in enumerate(entries, 1)}
        self._read.append(self.read(found))


async def ask_together(batch: Sequence[Question[Any]]) -> None:
    """One call for all these questions, which the first one's check pays for."""
    lines: list[str] = []
    shapes: dict[str, Any] = {}
    labels: list[list[str]] = []
    for question in batch:
        criteria = question._criteria()
        labels.append(own := [f"c{len(shapes) + n}" for n in range(1, len(criteria) + 1)])
        if question.text and question.form.task != SINGLE.task:
            lines.append(f"For {', '.join(own)}: {question.text}")
        for label, (text, is_rated) in zip(own, criteria, strict=True):
            lines.append(f"{label}: {text}")
            shapes[label] = RATED if is_rated else {"$ref": "#/$defs/v"}
    rubric = "\n".join(line.replace("\n", "\n  ") for line in lines)
    rated = f', or "reason" and {RATING} if it asks for one' if RATED in shapes.values() else ""
    schema = {**record(**shapes), "$defs": {"v": SINGLE.schema}}
    form = Form(f"{_TASK}{rated}.", schema, {*VERDICT_KEYS, *shapes, *WRAPPERS})

    def read(found: dict[str, Any]) -> None:
        """A reply that fails one question is asked for again, but still answers the others."""
        entries, faults = entries_in(found), []
        for question, own in zip(batch, labels, strict=True):
            try:
                question._take([entries.get(label) for label in own])
            except ValueError as fault:
                faults.append(fault)
        if faults:
            raise faults[0]

    asker = batch[0].asker
    try:
        await asker.ask(asker.standard(form, rubric), form, read, {"rubric": rubric})
    except Exception as error:
        for question in batch:
            question._error = error
    for question in batch:
        if question._asked:
            question._asked.set()
