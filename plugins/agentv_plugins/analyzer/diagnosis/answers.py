"""Faults that lie before any check: in the calls, the prompts or the outputs of a column."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from agentv_core import EvaluationResult, Finding, clip
from agentv_plugins.analyzer.diagnosis.marks import (
    MOST_TESTS_NAMED,
    exhibit,
    gist,
    is_blank,
    is_cut_off,
    is_refusal,
    remedy,
)

NEARLY_ALL = 0.9
_PROBED = 200
"""Rows whose prompts and outputs are compared with each other."""
_MOST_GROUPS = 20
_NO_TEMPLATE = re.compile(r"\$?\{+ ?(\w+) ?\}+")
_SAYS_ERROR = re.compile(r"\W{0,3}(?:[A-Z]\w* ?)?(?:[Ee]rror|ERROR|Exception)\b[\d ]*[:\]]")


class Cause(NamedTuple):
    """Columns whose `pattern` and `detail` are the same share one finding."""

    pattern: str
    detail: str
    what: str
    """Follows "3 of 4 cases"."""
    advice: str
    group: Group


@dataclass(slots=True)
class Group:
    """Rows that have something in common."""

    first: Finding.Exhibit
    count: int = 0
    passed: int = 0
    tests: dict[str, None] = field(default_factory=dict)


def _join(
    groups: dict[Hashable, Group], key: Hashable, row: EvaluationResult, note: str = ""
) -> None:
    if (group := groups.get(key)) is None:
        group = groups[key] = Group(exhibit(row, note))
    group.count += 1
    group.passed += row.status == "pass"
    if len(group.tests) < MOST_TESTS_NAMED:
        group.tests[row.test_id] = None


def _inputs(row: EvaluationResult) -> dict[str, object]:
    """The vars that no check reads, and so can only be meant for the target."""
    checks = " ".join(str(node.templates or node.parameters) for node in row.walk())
    return {
        name: value
        for name, value in row.vars.items()
        if not name.startswith(("expected", "_"))
        and not re.search(rf"(?:\{{\{{ ?|vars\W+(?:get\W+)?){re.escape(name)}\b", checks)
    }


def _is_sought(row: EvaluationResult) -> bool:
    """Whether some check asked for such an output, rather than only failing to rule it out."""
    return row.status == "pass" and not all(node.negated for node in row.subscores)


class Column:
    """The rows of one target with one prompt."""

    def __init__(self) -> None:
        self.rows = 0
        self._errors: dict[Hashable, Group] = {}
        self._groups: dict[Hashable, Group] = {}
        self._outputs: Counter[int] = Counter()
        self._commonest: Finding.Exhibit | None = None
        self._prompts: set[int] = set()
        self._inputs: set[int] = set()
        self._tokens_sent: set[int] = set()
        self._stops: Counter[int] = Counter()
        self._prompt, self._unsent = "", ""
        self._is_sought = True

    def see(self, row: EvaluationResult) -> bool:
        """Whether the row has an answer that says something about its checks."""
        self.rows += 1
        if row.error and not row.subscores:
            key = gist(row.error.removeprefix(f"{row.target}: "))
            is_known = key in self._errors or len(self._errors) < _MOST_GROUPS
            _join(self._errors, key if is_known else "", row, row.error.partition("\n    at ")[0])
            return False
        if row.finish_reason and is_cut_off(row.finish_reason):
            if row.status != "pass" or len(row.output) > 20:  # a label may be cut off on purpose
                _join(self._groups, "cut off", row)
                return False
        elif not row.answered:
            return True
        elif is_blank(row) and not (row.status == "pass" and self._wants_nothing(row)):
            _join(self._groups, "empty", row)
            return False
        elif _SAYS_ERROR.match(row.output) and not _is_sought(row):
            _join(self._groups, "error as output", row)
            return False
        _join(self._groups, "answered", row)
        if self.rows <= _PROBED and not row.repeat:
            self._probe(row)
        return True

    @staticmethod
    def _wants_nothing(row: EvaluationResult) -> bool:
        return any(node.type == "equals" and not node.negated for node in row.walk())

    def _probe(self, row: EvaluationResult) -> None:
        said = hash(row.output_hash if row.tool_calls else (row.output, row.file_changes))
        self._outputs[said] += 1
        if self._outputs[said] == max(self._outputs.values()):
            self._commonest = exhibit(row)
        self._is_sought &= _is_sought(row)
        self._prompts.add(
            hash((row.prompt, str(row.messages), str(row.files), len(row.turns or ())))
        )
        if len(self._prompts) == 1 and row.prompt and not row.turns:
            inputs = _inputs(row)
            self._inputs.add(hash(str(inputs)))
            self._prompt, self._unsent = row.prompt[:2000], ", ".join(list(inputs)[:5])
        if row.usage and row.usage.output:  # a replayed reply may have only a total
            self._tokens_sent.add(row.usage.input)
            is_open = row.output[-1:].isalnum() and len(row.output) > 2 * row.usage.output
            if is_open and row.status != "pass" and not row.finish_reason:
                self._stops[row.usage.output] += 1

    def causes(self) -> list[Cause]:
        """What went wrong with most of its rows."""
        errors = sorted(self._errors.items(), key=lambda item: -item[1].count)
        found = [_erred(str(key), group) for key, group in errors[:3]]
        if group := self._groups.get("cut off"):
            found.append(_cut_off("stopped at the token limit.", group))
        if group := self._groups.get("empty"):
            advice = "Call the target by hand, and check which part of its reply is the output."
            what = "have an empty output." + f" {group.passed:,} passed." * bool(group.passed)
            found.append(Cause("empty", "", what, advice, group))
        if group := self._groups.get("error as output"):
            advice = "Mend what it names, and have the target raise or return an `error` instead."
            found.append(
                Cause("errors", "", "have an error's message as their output.", advice, group)
            )
        lost = self.rows - (self._groups["answered"].count if "answered" in self._groups else 0)
        named = sum(cause.group.count for cause in found)
        if 2 * lost > self.rows and 3 * named > self.rows:
            return [cause for cause in found if 5 * cause.group.count >= named]
        return [cause] if self._outputs and (cause := self._sameness()) else []

    def _sameness(self) -> Cause | None:
        group, probed = self._groups["answered"], self._outputs.total()
        alike = max(self._outputs.values()) >= NEARLY_ALL * probed
        if len(self._prompts) == 1 and len(self._inputs) > 1 and len(self._tokens_sent) < 2:
            # A script or a service may read the vars itself, and then its answers differ.
            is_unheard = alike or not group.passed
            if is_unheard or (self._tokens_sent and probed > 2):
                return self._same_prompt(group)
        if alike and probed > 2 and len(group.tests) > 2 and (shown := self._commonest):
            is_meant = self._is_sought or (group.passed == group.count and is_refusal(shown.output))
            if not is_meant and (len(self._prompts) > 1 or not self._prompt):
                group.first = shown
                advice = "Check that the target gets each test's input, and is not a stub."
                what = "were answered, all or nearly all with the very same output."
                return Cause("alike", shown.output, what, advice, group)
        for tokens, count in self._stops.most_common(1):
            if tokens >= 16 and count >= max(3, probed * 0.6) and not alike:
                what = f"were answered, and most end in mid-sentence at exactly {tokens:,} tokens."
                return _cut_off(what, group)
        return None

    def _same_prompt(self, group: Group) -> Cause:
        advice = f"Print the vars ({self._unsent}) in the prompt, each as `{{{{ name }}}}`."
        if slot := _NO_TEMPLATE.search(self._prompt):
            advice += f" `{slot[0]}` was sent as it is."
        elif len(self._prompt.split()) == 1:
            advice = f"If this names a prompt, give its text or a `file://` path instead. {advice}"
        what = f"sent a prompt that ignores their vars, such as “{clip(self._prompt, 120)}”"
        return Cause("same prompt", "", what, advice, group)


def _cut_off(what: str, group: Group) -> Cause:
    advice = "Raise the target's `max_tokens`. A model that thinks first spends them on that too."
    return Cause("cut off", "", what, advice, group)


def _erred(key: str, group: Group) -> Cause:
    message = group.first.note
    advice = remedy(message, "target") or "Mend what this error names."
    what = f"ended in an error before any check ran: {message}"
    return Cause("errors", key, what, f"{advice} These cases say nothing of quality.", group)
