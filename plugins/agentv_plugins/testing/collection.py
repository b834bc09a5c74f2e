"""A suite as a pytest file, and each of its cases as a test."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from agentv_core import (
    AgentVError,
    Case,
    Evaluation,
    EvaluationResult,
    Loader,
    LoadOptions,
    Runner,
    SuiteError,
    explain,
    load_suites,
    redact,
    registry,
    run_sync,
)
from agentv_plugins.toolkit.display.tree import tree


def collect(
    path: Path, parent: pytest.Collector, patterns: Sequence[str], listed: Set[Path]
) -> SuiteFile | None:
    named = parent.session.isinitpath(path) and path.suffix in (".yaml", ".yml", ".json", ".jsonl")
    usual = parent.config.getoption("agentv") and Loader.is_usual(path.name)
    if named or usual or path in listed or any(map(path.match, patterns)):
        return SuiteFile.from_parent(parent, path=path)
    return None


@dataclass
class _Run:
    """pytest's session as a run, of all the suites that have a test in it."""

    runner: Runner
    """It holds the graders' resources, which all the suites share."""
    failure: str | None


_RUN = pytest.StashKey[_Run]()


def _enter(stack: AsyncExitStack, what: str, around: Any) -> str | None:
    try:
        run_sync(stack.enter_async_context(Evaluation.around(around)))
    except Exception as error:
        return str(redact(f"the setup of {what} failed: {explain(error)}"))
    return None


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        option = self.config.getoption
        warn = partial(warnings.warn, category=pytest.PytestWarning)
        loading = LoadOptions(
            targets=option("agentv_target"),
            judge=option("agentv_grader"),
            overrides={"embedder": option("agentv_embedder")},
            warn=warn,
        )
        try:
            (self.suite,) = load_suites(self.path, loading)
            self.evaluation = Evaluation(
                [self.suite], {"cache": False if option("agentv_no_cache") else None, "outputs": ()}
            )
            self.set_up = set_up = AsyncExitStack()
            if self.suite.provisional and not option("collectonly"):
                self.config.add_cleanup(lambda: run_sync(set_up.aclose()))  # if no case of it runs
                run_sync(self.evaluation.finalize(set_up))
            planned = self.evaluation.plan
            if lacking := planned.require_sound():
                raise SuiteError("\n".join(lacking))
            is_known = not (self.suite.provisional and option("collectonly"))
            if is_known and not planned.checked and not option("agentv_allow_unchecked"):
                raise SuiteError(
                    "nothing in it is checked; add checks, or --agentv-allow-unchecked"
                )
        except AgentVError as error:
            raise self.CollectError(redact(str(error))) from None
        seen: Counter[str] = Counter()
        for group in self.evaluation.groups():
            for case in group:
                parts = [case.target.label, case.prompt.label] if len(planned.columns) > 1 else []
                parts += [f"repeat{case.repeat + 1}"] if case.repeats > 1 else []
                name = " ".join(case.test_id.split()).replace("::", ":")
                name += f"[{'-'.join(filter(None, parts))}]" if parts else ""
                seen[name] += 1
                name += f"-{seen[name]}" if seen[name] > 1 else ""
                yield CaseItem.from_parent(self, name=redact(name), case=case, group=group)

    def setup(self) -> None:
        run, stack = self._run(), AsyncExitStack()
        self.addfinalizer(lambda: run_sync(stack.aclose()))
        self.runner = Runner(self.evaluation.options, beside=run.runner)
        stack.push_async_callback(self.runner.aclose)
        if failure := run.failure or _enter(stack, self.suite.name, self.suite):
            pytest.fail(failure, pytrace=False)

    async def _tear_down(self) -> None:
        await self.set_up.aclose()
        if failure := self.evaluation.unfinished:
            raise AgentVError(redact(failure))

    def _run(self) -> _Run:
        session = self.session
        if _RUN not in session.stash:
            files = dict.fromkeys(item.parent for item in session.items)
            ours = [file for file in files if isinstance(file, SuiteFile)]
            suites, stack = [file.suite for file in ours], AsyncExitStack()
            for file in ours:
                stack.push_async_callback(file._tear_down)
            session.addfinalizer(lambda: run_sync(stack.aclose()))
            run = session.stash[_RUN] = _Run(Runner({}), _enter(stack, "the run", suites))
            stack.push_async_callback(run.runner.aclose)
        return session.stash[_RUN]


class CaseItem(pytest.Item):
    parent: SuiteFile

    def __init__(self, *, case: Case, group: list[Case], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._case, self._group = case, group
        self._result: EvaluationResult | None = None

    def setup(self) -> None:
        """The case runs here, so that one without a verdict is an error and not a failure."""
        if self._case.result is None:  # it has one if a case that it is compared with came first
            rows = run_sync(self.parent.runner.run(self._group))
            for case, row in zip(self._group, rows, strict=True):
                case.result = row.redacted()
                if registry.implementers("result"):
                    registry.call("result", result=case.result)
        self._result, self._case.result = self._case.result, None
        if self._result is not None and self._result.status == "error":
            pytest.fail(tree(self._result), pytrace=False)

    def runtest(self) -> None:
        result, self._result = self._result, None
        if result is None or result.status == "unchecked":
            pytest.skip("the test has no checks")
        self.user_properties.append(("score", result.score))
        if not result.passed:
            pytest.fail(tree(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        locate = self._case.test.locate
        path, line = (locate and locate(None)) or (self.path, 1)
        return path.absolute(), line - 1, self.name
