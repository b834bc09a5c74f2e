"""From what the user names to suites, through the registered loaders."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentv_core.common.errors import SuiteError
from agentv_core.common.secrets import remember_environment
from agentv_core.common.tracking import track_file, tracking
from agentv_core.grading.scope import Scope
from agentv_core.model.target import Target
from agentv_core.plugins.entries import BUILT_IN
from agentv_core.plugins.registry import registry
from agentv_core.suites.loader import Loader, LoadOptions
from agentv_core.suites.suite import Suite

Source = str | os.PathLike[str] | Suite | Mapping[str, Any]
"""A suite file, a folder of them, a glob, a `Suite`, or a mapping shaped like a suite file."""


def _loaders(name: str) -> Iterator[Loader]:
    for group in registry.matching("loaders", name):
        # Outsiders go first, since a built-in takes nearly any file with the right ending.
        for entry in sorted(group, key=lambda e: len(group) > 1 and e.distribution == BUILT_IN):
            try:
                yield entry.value()
            except SuiteError as error:
                if len(group) == 1 or entry.distribution == BUILT_IN:
                    raise
                warnings.warn(str(error), stacklevel=1)


def _load(source: Path | Mapping[str, Any], options: LoadOptions) -> Suite:
    if isinstance(source, Mapping):
        for loader in _loaders("suite.yaml"):
            if suite := loader.load_data(source, options):
                return suite
        raise SuiteError(
            "no loader reads this mapping as a suite; a suite needs a key such as 'tests'"
        )
    track_file(source)
    for loader in _loaders(source.name):
        if suite := loader.load(source, options):
            suite.path = suite.path or source
            suite.name = suite.name or source.as_posix()
            return suite
    raise SuiteError(
        f"{source} is not a kind of suite that agentv can read; name a YAML or JSON file with "
        f"'tests', or see `agentv plugins` for the other kinds{registry.broken_note()}"
    )


def _tell_apart(targets: Sequence[Target]) -> None:
    """Number the targets that share a label, whose results would otherwise be mixed."""
    holders, seen = Counter(target.label for target in set(targets)), Counter[str]()
    for target in dict.fromkeys(targets):
        if holders[target.label] > 1:
            seen[target.label] += 1
            target.label += f" #{seen[target.label]}"


def load_suites(
    sources: Source | Sequence[Source] | None = None, options: LoadOptions | None = None
) -> list[Suite]:
    """Load suites, and give them the targets and the judge that `options` name."""
    remember_environment()
    options = options or LoadOptions()
    named = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    suites = [_prepare(source, options) for source in _each_once(named or [None])]
    holders = Counter[str]()
    for suite in suites:
        holders[suite.name] += 1
        if holders[suite.name] > 1:  # results are added up by the suite's name
            suite.name = f"{suite.name} #{holders[suite.name]}".lstrip()
    return suites


def _each_once(sources: Sequence[Source | None]) -> Iterator[Suite | Path | Mapping[str, Any]]:
    seen = set()
    for source in sources:
        if isinstance(source, (Suite, Mapping)):
            yield source
            continue
        for path in Loader.find(source):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                yield path


def _prepare(source: Suite | Path | Mapping[str, Any], options: LoadOptions) -> Suite:
    files: set[str] = set()
    with tracking(files.add):
        suite = replace(source) if isinstance(source, Suite) else _load(source, options)
        if suite.path:
            track_file(suite.path)
        if isinstance(suite.tests, Iterator):
            suite.tests = list(suite.tests)
        if not options.describe_only:
            scope = Scope(warn=options.warn, find_target=suite.find_target)
            suite.targets = [scope.target(target) for target in options.targets or suite.targets]
            _tell_apart(suite.targets)
            judge = options.judge or suite.judge or os.environ.get("AGENTV_GRADER")
            suite.judge = scope.judge(judge or None)
    suite.files |= files
    given = {**options.overrides, "targets": options.targets, "judge": options.judge}
    suite.replaced = [name for name, value in given.items() if value]
    return suite
