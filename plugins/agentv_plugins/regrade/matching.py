"""Matches the cases of suites, as they are now, with the outputs that a run stored."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_core import from_json

from agentv_core import (
    AgentVError,
    Case,
    EvaluationResult,
    LoadOptions,
    NoVerdictError,
    Prompt,
    Response,
    Suite,
    SuiteError,
    Target,
    clip,
    digest,
    load_suites,
    redact,
    to_json,
)
from agentv_plugins.regrade.stand_ins import StandIn, as_graded, stored_reply, unbilled
from agentv_plugins.regrade.stored_outputs import StoredOutputs
from agentv_plugins.toolkit.display.wording import counted, some_of
from agentv_plugins.toolkit.workspaces.folders import FolderWorkspace

_RUN_IT = "run it with `agentv eval`"
_CHANGED = f"its prompt has changed since the run, or its vars have; {_RUN_IT}"
_BARE_NAME = re.compile(r"\w[\w .-]*")
"""A label that cannot be a file, a command or an address."""


class MatchedSuites:
    """Gives the suites, and the `select` and `replay` of the evaluation that runs them."""

    def __init__(self, stored: StoredOutputs, sources: Sequence[Any], loading: LoadOptions) -> None:
        self._stored, self._sources, self._loading = stored, sources, loading
        self._unmatched: Sequence[Suite] = ()
        self.has_edited_tests = False
        """Some outputs are unused while some tests lack one, so a test may have been lost."""

    def suites(self) -> list[Suite]:
        """The suites on the run's targets. Definitions are kept, for their transforms."""
        loading, replaced = self._loading, self._stored.run.summary.replaced
        if "targets" in replaced and not loading.targets:
            own = load_suites(self._sources, replace(loading, warn=lambda _: None))
            targets = [self._name_or_stand_in(label, own) for label in self._stored.labels]
            loading = replace(loading, targets=targets)
        suites = [self._aimed(suite) for suite in load_suites(self._sources, loading)]
        if "judge" in replaced and not loading.judge and any(suite.judge for suite in suites):
            loading.warn(
                "the run was given another judge than the suite's, which grades it now; "
                "give --grader to use the same one again"
            )
        if any(suite.provisional for suite in suites):
            self._unmatched = suites  # their tests are known once the run begins
        else:
            self._require_overlap(suites)
        return suites

    def select(self, case: Case) -> bool:
        if suites := self._unmatched:
            self._unmatched = ()
            self._require_overlap(suites)
        return self._stored.was_run(case)

    def _stand_in(self, label: str, suites: Sequence[Suite]) -> Target:
        stored = self._stored
        if (noted := stored.run.summary.transformed_targets) is not None:
            had_one = label in noted
        else:
            tests = (test for suite in suites for test in suite.tests)
            had_one = label in stored.rewritten and not any(test.transform for test in tests)
        config = {"show_thinking": label in stored.showing_thinking}
        return StandIn(label, config=config, transform=as_graded if had_one else None)

    def _name_or_stand_in(self, label: str, suites: Sequence[Suite]) -> str | Target:
        """The name, if the project defines it as the target that the run's caller gave."""
        stand_in = self._stand_in(label, suites)

        def fits(found: Target | None) -> bool:
            if found is None or found.label != label or found.unready:
                return False
            hides = stand_in.settings["show_thinking"] and not found.settings.get("show_thinking")
            return not (hides or (stand_in.transform and not found.transform))

        return label if all(fits(_defined(suite, label)) for suite in suites) else stand_in

    def _aimed(self, suite: Suite) -> Suite:
        own = {target.label: target for target in suite.targets}
        labels = self._stored.targets.get(suite.name) or self._stored.labels
        targets = [own.get(label) or self._stand_in(label, [suite]) for label in labels]
        return replace(suite, targets=targets, settings={**suite.settings, "outputs": ()})

    def _require_overlap(self, suites: Sequence[Suite]) -> None:
        stored, warn = self._stored, self._loading.warn
        matched, known, seen = set(), set(), {}
        for case in (case for suite in suites for case in suite.cases({"repeat": stored.repeats})):
            seen[case.test_key] = case.test_id
            if stored.was_run(case):
                known.add(case.test_key)
                matched.add(stored.find(case))
        if not matched - {None}:
            raise AgentVError(f"no stored output answers this suite's prompts; {_RUN_IT}")
        if new := [clip(name, 40) for key, name in seen.items() if key not in known]:
            warn(
                f"left out: {counted(len(new), 'test')} with no stored output ({some_of(new)}), "
                "being new, changed in vars or prompt, or not selected in the run"
            )
        cases = (repeats for own in stored.tests.values() for repeats in own.values())
        if unused := [at for repeats in cases for at in repeats.values() if at not in matched]:
            self.has_edited_tests = bool(new)
            names = {clip(stored.run.row_at(offset).test_id, 40): None for offset in unused}
            warn(
                f"left out: {counted(len(unused), 'stored output')} ({some_of(list(names))}), "
                "whose test was removed, or changed in vars or prompt"
            )

    def replay(self, case: Case) -> Response | EvaluationResult | NoVerdictError | None:
        if (offset := self._stored.find(case)) is None:
            return NoVerdictError(_CHANGED)
        row = self._stored.run.row_at(offset, whole=False)
        if row.masked or row.error:  # only these need their old verdicts
            row = self._stored.run.row_at(offset)
        case.repeats = row.repeats or case.repeats
        if case.test.output is not None:  # the test's own output, which may have been edited
            return None
        if _has_other_files(case, row):
            return NoVerdictError(_CHANGED)
        if not row.answered:
            return NoVerdictError(row.error or "the output was not stored")
        if row.masked and case.test.checks:
            if row.key == case.key and "" not in self._stored.run.edited:
                return unbilled(row)
            return NoVerdictError(
                f"a secret in the output was masked, so it cannot be graded again; {_RUN_IT}"
            )
        if case.test.workspace is None and row.kept_files:  # its target brought one of its own
            case.test = replace(case.test, workspace=FolderWorkspace(None))
        if case.test.workspace is not None:
            if row.kept_files is None or not hasattr(case.test.workspace, "restore"):
                return NoVerdictError(f"the case's working folder is gone; {_RUN_IT}")
            case.kept_files = row.kept_files
        if case.target.transform is as_graded and not _shows_what_the_target_made(row, case):
            return NoVerdictError(
                f"the transform of {row.target} is not at hand; define that target in the suite, "
                "or give it as `target=`"
            )
        if case.test.around:
            case.test = replace(case.test, around=partial(_asking_the_same, case.test.around, row))
        may_differ = row.input_key != case.input_key or row.target in self._stored.run.edited
        if case.prompt.make and row.prompt and may_differ:
            case.prompt = replace(case.prompt, make=_SamePrompt(case.prompt, row.prompt))
        if row.input_key != case.input_key:  # or resuming would take it for today's answer
            case.input_key, case.key = row.input_key, digest(case.key, row.input_key)
        case.stored_row = row if case.test.follow else None
        return stored_reply(row)


@asynccontextmanager
async def _asking_the_same(
    around: Callable[[Case], Any], row: EvaluationResult, case: Case
) -> AsyncIterator[None]:
    """The test's own hook, which must leave the question that the stored output answers."""
    async with around(case):
        has_same_vars = to_json(redact(dict(case.test.vars))) == to_json(row.vars)
        if not (has_same_vars and (case.prompt.make or redact(case.prompt.text) == row.prompt)):
            raise NoVerdictError(_CHANGED)
        yield


def _has_other_files(case: Case, row: EvaluationResult) -> bool:
    """A file's content is known only through the key, which a stand-in's case cannot match."""
    names = [redact(file.name) for file in case.prompt.files]
    if not row.input_key or row.input_key == case.input_key:
        return False
    return names != (row.files or []) or (bool(names) and not isinstance(case.target, StandIn))


def _defined(suite: Suite, label: str) -> Target | None:
    found = next((target for target in suite.targets if target.label == label), None)
    if found is None and suite.find_target and _BARE_NAME.fullmatch(label):
        with suppress(SuiteError):
            return suite.find_target(label)
    return found


def _shows_what_the_target_made(row: EvaluationResult, case: Case) -> bool:
    """A row has the text after all the transforms, but not whether that was data or text."""
    if case.test.transform or (row.error and not row.subscores):
        return False
    if not any(c.runs_code or c.transform for top in case.test.checks for c in top.walk()):
        return True
    try:
        from_json(row.output)
    except ValueError:
        return True
    return False


@dataclass
class _SamePrompt:
    """Makes a computed prompt, which must be the one that the stored output answers."""

    prompt: Prompt
    asked: str

    async def __call__(self, case: Case) -> Prompt:
        assert self.prompt.make is not None
        made = await self.prompt.make(replace(case, prompt=self.prompt))
        if redact(made.text) != self.asked:
            raise NoVerdictError(_CHANGED)
        return made
