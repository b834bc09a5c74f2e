"""An `evals.json` file, or a trigger list, as a suite."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentv_core import Grader, LoadOptions, Suite, SuiteError, Test, load_suites, to_text
from agentv_plugins.skills.documents import (
    CHECKS,
    KEPT,
    NO_SKILL,
    READ,
    EvalsFile,
    bans_in,
    read_eval,
    sentence_of,
)
from agentv_plugins.toolkit.data.values import present
from agentv_plugins.toolkit.files.lines import Locator, definition_of, line_of, one_for_each
from agentv_plugins.toolkit.files.references import PlacedError, is_reference, shown

_IN_A_TEST = ("id", "prompt", "expected_output", "files", *CHECKS, "should_trigger")
_IN_THE_SUITE = re.compile(r":\d+: tests\[(\d+)\]\.?(\w*)\S*: ")


def load_evals(file: EvalsFile, options: LoadOptions) -> Suite:
    # A target can read a test's metadata, and an author's own keys often hold the answers.
    data = _as_suite(file, options.warn, keeps=options.describe_only)
    (suite,) = load_suites(data, replace(options, source=file.path))
    suite.tests = _Evals(suite.tests, file)
    return suite


@dataclass
class _Evals:
    """The suite's tests. Each has a scratch folder, and can find its lines in the file."""

    tests: Iterable[Test]
    file: EvalsFile

    def __iter__(self) -> Iterator[Test]:
        # Late, since this module is loaded for any suite that is looked for in a folder.
        from agentv_plugins.toolkit.workspaces.scratch import Scratch, input_files

        try:
            for index, test in enumerate(self.tests):
                test.locate = _WrittenEval(self.file, index, test.checks)
                test.scratch = Scratch(input_files(test.prompts[0]))
                yield test
        except PlacedError as error:
            raise PlacedError(_IN_THE_SUITE.sub(self._in_the_file, str(error))) from None

    def _in_the_file(self, found: re.Match[str]) -> str:
        """A place in the suite that was made of the file, as a place in the file itself."""
        keys = self.file.place(index := int(found[1]))
        if found[2] == "input" and read_eval(self.file.evals[index]).get("files"):
            keys += ("files",)
        return f":{line_of(self.file.path, keys)}: {SuiteError('', *keys)}"


@dataclass(slots=True, repr=False, eq=False)
class _WrittenEval(Locator):
    file: EvalsFile
    index: int
    checks: Sequence[Grader]

    def __call__(self, check: Grader | None) -> tuple[Path, int] | None:
        written = one_for_each(_checks(read_eval(self.file.evals[self.index]), ""), self.checks)
        pairs = zip(self.checks, written, strict=False)
        keys = next((keys for built, (_, keys) in pairs if built is check), ())
        return definition_of(self.file.path, (*self.file.place(self.index), *keys))


def convert(
    path: str | os.PathLike[str], *, warn: Callable[[str], None] = warnings.warn
) -> dict[str, Any]:
    """The suite, as plain data, that an `evals.json` file or a trigger list stands for."""
    return _as_suite(EvalsFile.read(Path(path)), warn, keeps=True)


def _as_suite(file: EvalsFile, warn: Callable[[str], None], *, keeps: bool) -> dict[str, Any]:
    """With `keeps`, the suite holds all that `transpile` needs to write the file again."""
    path, skill = file.path, file.skill
    items, tests = [], []
    for index, written in enumerate(file.evals):
        try:
            items.append(read_eval(written))
            tests.append(_as_test(items[-1], index + 1, skill))
        except SuiteError as error:
            error.under(*file.place(index))
            raise PlacedError(f"{shown(path)}:{line_of(path, error.path)}: {error}") from None
    for key in dict.fromkeys(key for item in items for key in item if key not in READ):
        warn(f"{shown(path)}: '{key}' is not a key of an eval, and is not judged")
    for key in file.other_lists:
        warn(f"{shown(path)}: '{key}' is not run; give that list a file of its own")
    tags: dict[str, Any] = {} if skill == NO_SKILL else {"skill": skill}
    if keeps:
        numbered = all(item.get("id", place) == place for place, item in enumerate(items, 1))
        for item, test in zip(items, tests, strict=True):
            if kept := _kept(item, with_id=not numbered):
                test["metadata"] = {KEPT: kept}
        if top := {key: value for key, value in file.top.items() if key != "skill_name"}:
            tags[KEPT] = top
    return {**({"tags": tags} if tags else {}), "tests": tests}


def _kept(item: dict[str, Any], *, with_id: bool) -> dict[str, Any]:
    kept = {"id": item["id"]} if with_id and item.get("id") is not None else {}
    kept |= {key: value for key, value in item.items() if key not in _IN_A_TEST}
    if objects := [
        each for key in CHECKS for each in item.get(key) or () if isinstance(each, dict)
    ]:
        kept["assertions"] = objects
    return kept


def _as_test(item: dict[str, Any], number: int, skill: str) -> dict[str, Any]:
    if item.get("should_trigger") is not None and skill == NO_SKILL:
        raise SuiteError(
            "needs the file's 'skill_name', or a SKILL.md in its folder or the one above",
            "should_trigger",
        )
    test = {
        "id": to_text(number if item.get("id") is None else item["id"]),
        "description": item.get("name") or item.get("eval_name") or item.get("description"),
        "input": item["prompt"],
        "input_files": item.get("files") or None,
        "expected_output": item.get("expected_output"),
        "assertions": [check for check, _ in _checks(item, skill)] or None,
    }
    return present(**test)


def _checks(item: dict[str, Any], skill: str) -> list[tuple[Any, tuple[str | int, ...]]]:
    """Each check of an eval, with the keys that lead to it."""
    checks: list[tuple[Any, tuple[str | int, ...]]] = [
        (_as_check(written, key, index), (key, index))
        for key in CHECKS
        for index, written in enumerate(item.get(key) or ())
    ]
    checks += bans_in(item)
    if (label := item.get("should_trigger")) is not None:
        trigger = {"type": "skill-trigger", "skill": skill, "should_trigger": label}
        checks.append((trigger, ("should_trigger",)))
    return checks


def _as_check(written: Any, *path: str | int) -> Any:
    if (text := sentence_of(written)) is None:
        raise SuiteError("must be a sentence", *path)
    # As a plain string, this sentence would be taken for a file of checks.
    return {"type": "rubrics", "criteria": [{"outcome": text}]} if is_reference(text) else text
