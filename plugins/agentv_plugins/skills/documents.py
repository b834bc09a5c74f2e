"""The shapes that `evals.json` files and trigger lists come in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentv_core import Keys, SuiteError, to_text
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.lines import line_of
from agentv_plugins.toolkit.files.references import PlacedError, shown
from agentv_plugins.toolkit.files.skills import skill_name

NO_SKILL = "_no-skill"
KEPT = "evals_json"
"""The key, in a test's `metadata` and a suite's `tags`, of what a suite has no other place for."""
LISTS = ("evals", "test_cases", "cases", "queries")
CHECKS = ("assertions", "expectations", "expected_behavior")
_BANS = ("anti_expectations", "negative_expectations", "negative_assertions")
_PROMPTS = ("prompt", "query", "task", "question")
_ABOUT_A_CHECK = ("id", "name", "text", "description", "type", "passed", "evidence")
"""Any other key of an assertion, such as `value` or `pattern`, is part of what the judge checks."""
_DENIES = re.compile(
    r"(?i)(?<![a-z])(?:not?|never|without|avoids?|absen(?:t|ce)|excludes?|forbid(?:den|s)?"
    r"|negative|prohibited|banned|disallowed)(?![a-z])|n't"
)
_OPENS_AS_A_BAN = re.compile(
    r"(?i)(?:(?:the )?\w+ )??(?:do|does|must|should)(?: not|n't) |(?:never|avoids?|no) "
)

_EVAL = Keys(
    "an eval",
    ("id", "name", "description", "prompt", "expected_output", "files", *CHECKS, "should_trigger"),
    aliases={"input_files": "files", "expected_behaviour": "expected_behavior"},
    refused=dict.fromkeys(
        ("assert", "checks", "criteria", "graders", "rubric"),
        "would never be judged; write 'assertions'",
    ),
    keep_others=True,
)
READ = (*_EVAL.names, *_BANS, "eval_name")


@dataclass
class EvalsFile:
    path: Path
    evals: list[Any]
    keys: tuple[str, ...] | None
    """What leads to `evals` from the top of the file. `None` if the file is one eval."""
    top: dict[str, Any]
    """The file's other keys."""

    @classmethod
    def read(cls, path: Path) -> EvalsFile:
        if not (found := cls.within(read_document(path), path)):
            raise PlacedError(
                f"{shown(path)}:1: it has no evals; write them as a list, bare or under 'evals'"
            )
        for key in found.top.keys() & CHECKS:
            raise PlacedError(
                f"{shown(path)}:{line_of(path, (key,))}: '{key}' belongs in each eval"
            )
        for key in set(found.other_lists).intersection(LISTS):
            why = "would never run; move its evals into the file's first list"
            raise PlacedError(f"{shown(path)}:{line_of(path, (key,))}: '{key}' {why}")
        return found

    @property
    def other_lists(self) -> list[str]:
        """The lists of evals or trigger queries that stand beside the one that is read."""
        return [
            key
            for key, items in self.top.items()
            if isinstance(items, list)
            and any(isinstance(each, dict) and each.keys() & _PROMPTS for each in items)
        ]

    @classmethod
    def within(cls, data: Any, path: Path) -> EvalsFile | None:
        if isinstance(data, list):
            return cls(path, data, (), {}) if data else None
        if not isinstance(data, dict):
            return None
        if not data.keys().isdisjoint(_PROMPTS) and data.keys().isdisjoint(LISTS):
            return cls(path, [data], None, {})
        lists = [key for key in LISTS if data.get(key) and isinstance(data[key], list)]
        top = {key: value for key, value in data.items() if key not in lists[:1]}
        return cls(path, data[lists[0]], (lists[0],), top) if lists else None

    def place(self, index: int) -> tuple[str | int, ...]:
        return () if self.keys is None else (*self.keys, index)

    @property
    def has_labels(self) -> bool:
        """Whether some entry says if the skill should trigger."""
        return any(isinstance(each, dict) and "should_trigger" in each for each in self.evals)

    @property
    def skill(self) -> str:
        """Its own `skill_name`, else that of the evals it was written with, else its folder's."""
        if named := self.top.get("skill_name"):
            return to_text(named)
        stem, is_triggers, _ = self.path.name.rpartition("triggers.json")
        if is_triggers and (evals := self.path.with_name(f"{stem}evals.json")).is_file():
            return EvalsFile.read(evals).skill
        for folder in self.path.resolve().parents[:2]:
            if (folder / "SKILL.md").is_file():
                return skill_name(folder)
        return (is_triggers and stem.rstrip(".")) or NO_SKILL


def read_eval(written: Any) -> dict[str, Any]:
    """An eval under the usual keys. Its author's own keys stay as they are."""
    if isinstance(written, dict) and (said := next((k for k in _PROMPTS if k in written), None)):
        usual = {said: "prompt"}
        if "expected_output" not in written:
            usual["ground_truth"] = "expected_output"
        written = {usual.get(key, key): value for key, value in written.items()}
    item = _EVAL.read(written, lambda _kept_instead: None)
    if not isinstance(item.get("prompt"), str) or not item["prompt"].strip():
        raise SuiteError("an eval needs a 'prompt' with some text")
    if isinstance(behavior := item.get("expected_behavior"), str):
        item["expected_behavior"] = [behavior]
    for key in ("files", *CHECKS, *_BANS):
        if not isinstance(item.get(key) or [], list):
            raise SuiteError("must be a list", key)
    if not isinstance(item.get("should_trigger"), bool | None):
        raise SuiteError("must be true or false", "should_trigger")
    return item


def bans_in(item: dict[str, Any]) -> Iterator[tuple[str, tuple[str, int]]]:
    """A sentence for each thing that must not happen, with its place.

    Authors write either the fault or its absence, so the sentence must suit both.
    """
    for key in _BANS:
        for index, written in enumerate(item.get(key) or ()):
            if (text := sentence_of(written)) is None:
                raise SuiteError("must be a sentence", key, index)
            yield f"Is free of the fault that this names or rules out: {text.strip()}", (key, index)


def sentence_of(assertion: Any) -> str | None:
    """What the judge is asked, whether the assertion is text or an object."""
    text = assertion
    if isinstance(assertion, dict):
        text = assertion.get("text") or assertion.get("description") or assertion.get("name")
        details = {key: value for key, value in assertion.items() if key not in _ABOUT_A_CHECK}
        kind = assertion.get("type")
        reverses = _DENIES.search(str(kind)) and not _OPENS_AS_A_BAN.match(str(text))
        if kind and (reverses or details):  # it says what a `value` is: a ban, a least, a most
            details = {"type": kind, **details}
        if details and isinstance(text, str):
            text = f"{text} {to_text(details)}"
    return text if isinstance(text, str) and text.strip() else None
