"""A suite as `evals.json` files. Every sentence comes from the check that it describes."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from agentv_core import (
    Grader,
    LoadOptions,
    Prompt,
    Suite,
    SuiteError,
    Test,
    conceal,
    load_suites,
    redact,
    to_text,
)
from agentv_plugins.skills.documents import KEPT, NO_SKILL, bans_in, sentence_of
from agentv_plugins.toolkit.checks import SkillGrader
from agentv_plugins.toolkit.files.references import is_reference

_ITEM_SCORING = {"weight", "min_score", "required", "required_min_score"}

Source = str | os.PathLike[str] | Suite
Warn = Callable[[str], None]
Eval = dict[str, Any]

_LIKE_A_KEY = re.compile(r"\S{16,}")


@dataclass
class _Export:
    suite: Suite
    key: str
    warn: Warn
    labelled: dict[str, list[Eval]] = field(default_factory=dict)
    unlabelled: list[Eval] = field(default_factory=list)
    drops_scoring: bool = False
    ids: set[str] = field(default_factory=set)
    """Those that are taken."""

    def skills(self) -> dict[str, list[Eval]]:
        number = 0
        self.ids = {to_text(each["id"]) for each in map(_kept, self.suite.tests) if "id" in each}
        for test in self.suite.tests:
            for prompt in test.prompts:
                number += 1
                name = f"{self.suite.name}: the test '{test.id or test.description or number}'"
                if test.unsupported:
                    self.warn(f"{name} is skipped: {test.unsupported}")
                else:
                    self._add(number, name, test, prompt)
        if self.drops_scoring or self.suite.settings.get("threshold") is not None:
            self.warn(
                f"{self.suite.name}: evals.json has no weights, gates, pass marks or aggregators, "
                "so those were dropped"
            )
        if not self.labelled and not self.unlabelled:
            raise SuiteError(f"{self.suite.name}: there are no tests to export")
        if not self.labelled:
            return {to_text(self.suite.tags.get("skill") or NO_SKILL): self.unlabelled}
        max(self.labelled.values(), key=len).extend(self.unlabelled)
        return self.labelled

    def _add(self, number: int, name: str, test: Test, prompt: Prompt) -> None:
        if prompt.make:
            raise SuiteError(
                f"{name} has a prompt that only its function can make, and evals.json holds only "
                "text; write the prompt as text"
            )
        if not prompt.text.strip():
            raise SuiteError(f"{name} has no prompt text")
        if any(m["role"] != "user" and m.get("content") for m in prompt.chat):
            self.warn(f"{name} is a conversation, and was flattened into one prompt")
        if test.transform:
            self.warn(f"{name}: its checks read a transformed output, which a reader will not have")
        kept = _kept(test)
        has_id = "id" in kept and len(test.prompts) == 1
        item: Eval = {"id": kept["id"] if has_id else self._free(number), "prompt": prompt.text}
        if test.expected_output is not None:
            item["expected_output"] = to_text(test.expected_output)
        if prompt.files:
            item["files"] = [file.name for file in prompt.files]
        item[self.key] = sentences = [test.criteria] if test.criteria else []
        labels: dict[str, bool] = {}
        self.drops_scoring |= test.threshold is not None
        for check in test.checks:
            self._note_losses(name, check)
            if not check.weight:
                continue
            own = check.skill_labels() if isinstance(check, SkillGrader) else ()
            for skill, triggers in own:
                labels.setdefault(skill, triggers)
            sentences += [] if own or not check.describe_parts() else check.sentences()
        objects = [each for each in kept.get("assertions") or () if sentence_of(each)]
        bans = [sentence for sentence, _ in bans_in(kept)]  # they come back under their own key
        item[self.key] = [_as_written(each, objects) for each in sentences if each not in bans]
        item |= {key: value for key, value in kept.items() if key not in (*item, "assertions")}
        # A var called `secret` may be a word that the test is about, so only a long one is a key.
        conceal({k: v for k, v in test.vars.items() if _LIKE_A_KEY.fullmatch(to_text(v))})
        if (masked := redact(item)) != item:
            self.warn(f"{name} holds a secret, which was masked; write `{{{{ env.NAME }}}}` there")
            item = masked
        for skill, triggers in labels.items():
            self.labelled.setdefault(skill, []).append({**item, "should_trigger": triggers})
        if not labels:
            self.unlabelled.append(item)

    def _free(self, number: int) -> int:
        while str(number) in self.ids:
            number += 1
        self.ids.add(str(number))
        return number

    def _note_losses(self, name: str, top: Grader) -> None:
        for check in top.walk():
            self.drops_scoring |= _has_scoring(check)
            if check.weight and _is_opaque(check):
                self.warn(f"{name}: a reader cannot judge '{check.kind}' from its sentence")


def _kept(test: Test) -> dict[str, Any]:
    """What `convert` kept of the eval that the test was made from."""
    return _mapping((test.metadata or {}).get(KEPT))


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_written(sentence: str, objects: list[Any]) -> Any:
    """The assertion that an unedited sentence was made from. Each is given out once."""
    for index, each in enumerate(objects):
        if (sentence_of(each) or "").strip() == sentence:
            return objects.pop(index)
    return sentence


def _is_opaque(check: Grader) -> bool:
    """Whether its sentence is a script's name, a template or a stand-in, or omits a transform."""
    parts = check.describe_parts()
    if check.transform or any(text.startswith(f"{check.kind} assertion") for text in parts):
        return True
    if len(parts) == 1 and check.describe().startswith(f"{parts[0]} "):  # it leaves something out
        return True
    if check.kind == "field-accuracy":  # its sentence names the fields, but not their values
        rules = check.parameters.get("fields") or ()
        return "value" in check.parameters or any("value" in _mapping(each) for each in rules)
    if check.judged and not parts:
        return "prompt" in check.parameters
    is_template = check.judged and any("{{" in text for text in parts)
    # A grader in a file beside the suite describes itself as well as an installed one does.
    return is_template or (check.runs_code and not is_reference(check.kind))


def _has_scoring(check: Grader) -> bool:
    given = check.parameters
    items = (item for value in given.values() if isinstance(value, list) for item in value)
    return (
        check.weight != 1
        or (check.judged and "threshold" in given)
        or not given.keys().isdisjoint(("required", "min_score", "aggregator"))
        or any(isinstance(item, dict) and _ITEM_SCORING & item.keys() for item in items)
    )


def _file_names(skills: list[str], suffix: str, warn: Warn) -> Iterator[str]:
    if len(skills) == 1:
        yield suffix
        return
    taken: set[str] = set()
    for skill in skills:
        stem = base = re.sub(r"[^A-Za-z0-9_-]", "_", skill)
        copies = 1
        while stem.lower() in taken:
            stem = f"{base}-{(copies := copies + 1)}"
        taken.add(stem.lower())
        if stem != skill:
            warn(f"the file of the skill '{skill}' is named {stem}.{suffix}")
        yield f"{stem}.{suffix}"


def transpile(
    source: Source,
    *,
    key: Literal["assertions", "expectations"] = "assertions",
    warn: Warn = warnings.warn,
) -> dict[str, dict[str, Any]]:
    """The content of each `evals.json` file for a suite, by name. Nothing is run or written."""
    suites = load_suites(source, LoadOptions(describe_only=True, warn=warn))
    if len(suites) > 1:
        raise SuiteError(f"{source} holds {len(suites)} suites; export them one at a time")
    skills = _Export(suites[0], key, warn).skills()
    names = _file_names(list(skills), "evals.json", warn)
    return {
        name: {"skill_name": skill, **_mapping(suites[0].tags.get(KEPT)), "evals": evals}
        for name, (skill, evals) in zip(names, skills.items(), strict=True)
    }


def trigger_sets(files: dict[str, dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """skill-creator's trigger set for each of `transpile`'s files that has labelled tests."""
    sets = {}
    for name, content in files.items():
        queries: dict[str, bool] = {}  # its scripts key their results by the query's text
        for item in content["evals"]:
            if (label := item.get("should_trigger")) is None:
                continue
            if queries.setdefault(item["prompt"], label) != label:
                raise SuiteError(
                    f"eval {item['id']} repeats a prompt with the opposite label; "
                    "keep one of the two"
                )
        if queries:
            labelled = [{"query": text, "should_trigger": label} for text, label in queries.items()]
            sets[name.removesuffix("evals.json") + "triggers.json"] = labelled
    if not sets:
        raise SuiteError(
            "no test says whether a skill should trigger, so there is no trigger set; "
            "add a `skill-trigger` check, or leave out --triggers"
        )
    return sets
