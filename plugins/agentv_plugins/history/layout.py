"""The lines that `agentv show` prints for one test."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import click

from agentv_core import EvaluationResult, ToolCall, clip, redact, to_json, to_text
from agentv_plugins.toolkit.display import wording
from agentv_plugins.toolkit.display.console import STATUS_COLOURS, side_by_side
from agentv_plugins.toolkit.display.tree import branches

NARROWEST = 36
_MOST_LINES, _MOST_CHARACTERS = 20, 2000


class Card(NamedTuple):
    """One case as printable lines, without secrets."""

    status: str
    suite: str
    name: str
    given: list[str]
    """What the test says, whatever its target."""
    heading: str
    asked: list[str]
    answer: list[str]
    checks: list[str]


def card(row: EvaluationResult, *, full: bool) -> Card:
    def field(label: str, value: object) -> list[str]:
        return [] if value is None else _field(label, value, full=full)

    given = field("description", None if row.description == row.test_id else row.description)
    printed = (row.description, row.expected_output, row.criteria)
    for name, value in row.vars.items():
        if full or not (value in printed or to_text(value) in (row.prompt or "")):
            given += field(clip(name, 40), value)
    given += field("expected", row.expected_output) + field("criteria", row.criteria)
    asked = [line for said in row.history or () for line in field(said.role, said.text)]
    if not row.turns:  # a conversation's transcript has what was asked
        for message in row.messages or [{"role": "prompt", "content": row.prompt or None}]:
            asked += field(str(message.get("role", "message")), message.get("content"))
    answer = [line for label, said in _steps(row) for line in field(label, said)]
    answer += field("output", row.output or "(empty)") if row.answered or row.output else []
    if full:
        answer += [line for passage in row.context or () for line in field("context", passage)]
        answer += field("changes", row.file_changes or None)
    checks = [line for text in branches(row, width=10**6 if full else 300) for line in _lines(text)]
    if not row.subscores:
        checks += field("error", row.error)
    suite, name = (_line(text) for text in (row.suite, wording.case_name(row)))
    return Card(row.status, suite, name, given, _line(_heading(row)), asked, answer, checks)


def _steps(row: EvaluationResult) -> Iterator[tuple[str, str]]:
    """What was said and done between the prompt and the output."""
    messages = row.transcript or []
    for message in messages:
        if message.text and not (message is messages[-1] and message.text == row.output):
            yield message.role, message.text
        yield from map(_tool_call, message.tool_calls or ())
    if not any(message.tool_calls for message in messages):
        yield from map(_tool_call, row.tool_calls or ())


def _tool_call(call: ToolCall) -> tuple[str, str]:
    result = "" if call.output is None else f" → {to_text(call.output)}"
    return "tool call", f"{call.tool} {to_json(call.input)}{result}"


def _heading(row: EvaluationResult) -> str:
    figures = [] if row.score is None else [f"score {wording.number(row.score)}"]
    figures += [] if row.threshold is None else [f"threshold {row.threshold:g}"]
    figures += [wording.duration(row.duration_ms)] if (row.duration_ms or 0) >= 1 else []
    figures += [wording.dollars(row.cost_usd)] if row.cost_usd else []
    figures += ["cached"] * row.cached
    notes = f" ({', '.join(figures)})" if figures else ""
    return f"{row.status.upper()} {clip(wording.column(row), 100)}{notes}"


def _line(text: str) -> str:
    return wording.printable(clip(text, 300))


def _lines(text: str) -> list[str]:
    return wording.printable(redact(text)).split("\n")


def _field(label: str, value: object, *, full: bool) -> list[str]:
    """Further lines are marked, so that none of an output can pass for a verdict."""
    text = redact(to_text(value)).rstrip("\n")
    kept = text if full else "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    lines = wording.printable(kept).split("\n")
    if left := len(text) - len(kept):
        lines.append(f"… {wording.counted(left, 'more character')}; --full shows all")
    if len(lines) == 1:
        return [f"{_line(label)}: {lines[0]}"]
    return [f"{_line(label)}:", *(f"  | {line}" for line in lines)]


def lay_out(cards: Sequence[Card], width: int, *, with_suite: bool) -> Iterator[str]:
    """One test's cases, as many abreast as fit in `width`."""
    first = cards[0]
    yield click.style(f"{first.suite}: {first.name}" if with_suite else first.name, bold=True)
    asked_alike = all(each.asked == first.asked for each in cards)
    yield from (f"  {line}" for line in (*first.given, *(first.asked if asked_alike else ())))
    fitting = max(1, (width + 1) // (NARROWEST + 3))
    abreast = ceil(len(cards) / ceil(len(cards) / fitting))
    each_width = (width + 1) // abreast - 3
    for start in range(0, len(cards), abreast):
        group = cards[start : start + abreast]
        parts = [
            [[each.heading], *([] if asked_alike else [each.asked]), each.answer, each.checks]
            for each in group
        ]
        for place, texts in enumerate(zip(*parts, strict=True)):
            indented = [[f"  {line}" for line in lines] for lines in texts] if place else texts
            lines = indented[0] if len(group) == 1 else side_by_side(indented, each_width)
            yield from (f"  {line if place else _coloured(line)}" for line in lines)
    yield ""


def _coloured(headings: str) -> str:
    return " │ ".join(
        click.style(part, STATUS_COLOURS.get(part.partition(" ")[0].lower()))
        for part in headings.split(" │ ")
    )
