"""Asks a judge which of two outputs is better, in both orders, since judges favour a position."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from agentv_core import Target, to_json, to_text
from agentv_plugins.toolkit.judging.asking import Asker, Form, record
from agentv_plugins.toolkit.judging.reading import Shown
from agentv_plugins.toolkit.judging.verdicts import quoted, reason_of

Outcome = Literal["first", "second", "equal", "split"]

_CHOICES: dict[str, Outcome] = {"a": "first", "b": "second", "tie": "equal"}
_SWAPPED: dict[Outcome, Outcome] = {"first": "second", "second": "first"}
_INDEX = re.compile(r"(?i)[\s*`\"']*(?:(?:output|index):? )?([01])[\s*`\"'.]*")
_WORK = ("output", "transcript", "tool_calls", "file_changes")
_FORM = Form(
    "Decide which of output-a and output-b meets the rubric better. Neither their order nor their "
    'length is a merit. Reply with one JSON object and nothing else. Its keys are "reason" (a '
    'sentence or two) and "winner" ("A", "B", or "tie" if neither is better).',
    record(reason="string", winner={"type": "string", "enum": ["A", "B", "tie"]}),
    {"winner"},
)


@dataclass(frozen=True, slots=True)
class Preference:
    """What came of comparing two outputs."""

    outcome: Outcome
    """The better one, or a tie: `equal` if the answers agree on that, `split` if they disagree."""
    reason: str
    picks: tuple[Outcome, ...] = ()
    """What each call chose. There are none if no judge was needed."""

    def swapped(self) -> Preference:
        """The same, seen from the second output."""
        outcome, *picks = (_SWAPPED.get(each, each) for each in (self.outcome, *self.picks))
        return Preference(outcome, self.reason, tuple(picks))


async def prefer(
    first: Asker,
    second: Asker,
    criterion: str,
    panel: Sequence[Target | None] = (None,),
    prompt: Any = None,
) -> Preference:
    """Two calls to each judge, one billed to each output. More than half of a panel must agree.

    An output comes with its tool calls and changes to files. Equal ones take no call, and an empty
    one loses without any. `prompt` is a template to use in place of ours: it prints `outputs` and
    `criteria`, and asks for the better one's index.
    """
    one, other = (_work(each, text_alone=bool(prompt)) for each in (first, second))
    if one == other:
        return Preference("equal", "the outputs are the same")
    if not (one and other):
        return Preference("first" if one else "second", "one output is empty")
    asked = [
        _ask(ballot, behind, criterion, prompt)
        for ahead, behind in ((first, second), (second, first))
        for ballot in ahead.ballots(panel)
    ]
    answers = await gathered(asked)
    forward, backward = answers[: len(panel)], [each.swapped() for each in answers[len(panel) :]]
    votes = [*map(_agreed, forward, backward)]
    picks = tuple(each.outcome for each in (*forward, *backward))
    outcome, count = Counter(vote.outcome for vote in votes).most_common(1)[0]
    if count * 2 <= len(votes):
        return Preference("split", "the judges disagree", picks)
    return replace(next(vote for vote in votes if vote.outcome == outcome), picks=picks)


def _work(asker: Asker, *, text_alone: bool) -> list[str]:
    """What the target said and did. It is empty if that is nothing."""
    text, seen = asker.ctx.output.strip(), asker.seen
    if text_alone or not (text or seen["tool_calls"] or seen["file_changes"]):
        return [text] if text else []
    return [seen[name].strip() for name in _WORK]


async def gathered(pending: Sequence[Any]) -> list[Preference]:
    """Awaits several preferences. An error is raised only once all have ended, and are billed."""
    ended = await asyncio.gather(*pending, return_exceptions=True)
    for each in ended:
        if isinstance(each, BaseException):
            raise each
    return [each for each in ended if isinstance(each, Preference)]


def _agreed(forward: Preference, backward: Preference) -> Preference:
    if forward.outcome == backward.outcome:
        return forward
    return Preference("split", "the judge's choice changed with the order of the outputs")


async def _ask(ahead: Asker, behind: Asker, criterion: str, prompt: Any) -> Preference:
    outputs = [ahead.seen["output"], behind.seen["output"]]
    shared = {
        name: ahead.seen[name]
        for name in ("question", "reference_answer", "goal", "transcript")
        if ahead.seen[name] == behind.seen[name]
    }
    if "question" not in shared and ahead.ctx.vars:  # one prompt would favour its own output
        shared["inputs"] = to_json(dict(ahead.ctx.vars))
    for letter, side in (("a", ahead), ("b", behind)):
        shared |= {f"{name}-{letter}": side.seen[name] for name in _WORK if name not in shared}
        shared[f"output-{letter}"] = side.seen["output"] or "(empty)"
    asker = replace(ahead, seen=shared)
    about = {"rubric": criterion, "criteria": criterion, "outputs": outputs}
    question = asker.custom(prompt, about) if prompt else asker.standard(_FORM, criterion)
    return await asker.ask(question, _FORM, _read, about, custom=bool(prompt), from_prose=_index)


def _index(reply: str, _shown: Shown) -> dict[str, Any] | None:
    """A number amid words may name the output that is being dismissed, so it must stand alone."""
    found = _INDEX.fullmatch(reply)
    return {"winner": "AB"[int(found[1])]} if found else None


def _read(found: dict[str, Any]) -> Preference:
    choice = re.sub(r"^output[ -]", "", to_text(found.get("winner")).strip().lower())
    if choice not in _CHOICES:
        raise ValueError(f"'winner' must be A, B or tie, not {quoted(found.get('winner'))}")
    return Preference(_CHOICES[choice], reason_of(found))
