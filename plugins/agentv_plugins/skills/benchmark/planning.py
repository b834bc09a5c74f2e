"""A skill's folder as suites: its evals in both configurations, and its trigger queries."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentv_core import LoadOptions, Suite, SuiteError, Target, Test, load_suites, to_text
from agentv_plugins.skills.documents import CHECKS, EvalsFile, read_eval
from agentv_plugins.skills.reading import load_evals
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.files.skills import skill_files, skill_name
from agentv_plugins.toolkit.workspaces.folders import FolderWorkspace
from agentv_plugins.toolkit.workspaces.scratch import Scratch
from agentv_plugins.toolkit.workspaces.template import template_files

WITH, WITHOUT = "with_skill", "without_skill"
CONFIGURATIONS = (WITH, WITHOUT)
REPORT = "agentv-skill.json"
_SKILL_FOLDERS = (".agents/skills", ".claude/skills")


@dataclass
class Plan:
    name: str
    folder: Path
    agent: str
    suites: list[Suite]
    evals: dict[tuple[str, str], dict[str, Any]]
    """By the suite's name and the test's id, in the order that they are written."""
    labels: dict[tuple[str, str], bool]
    """Likewise, whether each query should trigger the skill."""


def make_plan(folder: Path, agent: object, judge: object, warn: Callable[[str], None]) -> Plan:
    if not (folder / "SKILL.md").is_file():
        raise SuiteError(f"{shown(folder)} has no SKILL.md; name the folder of one skill")
    name = skill_name(folder)
    # Paths in the agent's and the judge's definitions start at the working folder.
    here = LoadOptions(targets=[agent], judge=judge, warn=warn)
    (parties,) = load_suites({"tests": [{"input": name}]}, here)
    (target,) = parties.targets
    configurations = _Configurations(target, name, folder)
    plan = Plan(name, folder, target.label, [], {}, {})
    queries: dict[str, bool] = {}
    for file in _files(folder / "evals", name, warn):
        # The skill is installed under the name in its SKILL.md, whatever the file calls it.
        file.top = {"skill_name": name}
        options = LoadOptions(targets=[target], warn=warn)
        tests = list((suite := load_evals(file, options)).tests)
        items = [read_eval(each) for each in file.evals]
        if len({test.id for test in tests}) < len(tests):
            raise SuiteError(f"{shown(file.path)}: two evals have the same id; give each its own")
        judged, triggers = [], []
        unlabelled = [{k: v for k, v in item.items() if k != "should_trigger"} for item in items]
        plain = load_evals(replace(file, evals=unlabelled), replace(options, warn=lambda _: None))
        for item, test, eval_test in zip(items, tests, plain.tests, strict=True):
            label = item.get("should_trigger")
            if is_eval := file.path.name == "evals.json" and _is_judged(item):
                plan.evals[suite.name, test.id] = item
                judged += [configurations.of(eval_test, each) for each in CONFIGURATIONS]
            elif label is None:
                warn(f"{shown(file.path)}: entry {test.id} is skipped, as it has nothing to check")
            if label is not None and _is_new(queries, item, file.path):
                own_id = f"{test.id} (trigger)" if is_eval else test.id
                plan.labels[suite.name, own_id] = label
                query = replace(test, id=own_id, checks=test.checks[-1:])
                triggers.append(configurations.of(query, WITH))
        if judged or triggers:
            targets = list(configurations.targets.values())
            judges = parties.judge or suite.judge
            suite = replace(suite, tests=[*judged, *triggers], targets=targets, judge=judges)
            plan.suites.append(suite)
    if not plan.suites:
        raise SuiteError(
            f"{shown(folder / 'evals')} has no evals.json with expectations, and no trigger list"
        )
    return plan


def agent_definition(agent: object, settings: Mapping[str, Any]) -> object:
    """The agent, with those of the `settings` that are given laid over its config."""
    if not (given := {key: value for key, value in settings.items() if value}):
        return agent
    if isinstance(agent, str):
        return {"id": agent, "config": given}
    if isinstance(agent, Mapping):
        return {**agent, "config": {**(agent.get("config") or {}), **given}}
    raise SuiteError(f"`{min(given)}` needs an agent that is named by its id or definition")


def _files(folder: Path, name: str, warn: Callable[[str], None]) -> list[EvalsFile]:
    """`evals.json`, and each file beside it that is a trigger list."""
    found = [EvalsFile.read(main)] if (main := folder / "evals.json").is_file() else []
    names = {name, *(file.skill for file in found)}
    for path in sorted(folder.glob("*.json")):
        if path.name in (main.name, REPORT) or b'"should_trigger"' not in path.read_bytes():
            continue
        if not (file := EvalsFile.within(read_document(path), path)) or not file.has_labels:
            warn(f"{shown(path)} is skipped, as it is not a list of trigger queries")
        elif file.skill not in names:
            warn(f"{shown(path)} is skipped, as it is about the skill '{file.skill}'")
        else:
            found.append(file)
    return found


def _is_judged(item: dict[str, Any]) -> bool:
    return any(map(item.get, (*CHECKS, "expected_output")))


def _is_new(queries: dict[str, bool], item: dict[str, Any], path: Path) -> bool:
    """`transpile --triggers` writes a query in two files, and it must count once."""
    text = item["prompt"]
    is_new = (key := to_text([text, item.get("files") or []])) not in queries
    if queries.setdefault(key, item["should_trigger"]) != item["should_trigger"]:
        raise SuiteError(f"{shown(path)}: a query is repeated with the opposite label: {text}")
    return is_new


def _copies(name: str, template: Path | None) -> list[str]:
    """Where a working folder has the skill already, which would spoil the runs without it."""
    files = (path for _, path in template_files(template) if path.name == "SKILL.md")
    found = [path.parent for path in files if skill_name(path.parent) == name]
    if template in found:
        raise SuiteError("the agent's `working_dir` is the skill itself, so no run is without it")
    return [os.path.relpath(path, template) for path in found]


class _Configurations:
    """A coding agent installs the skill itself. Anything else finds it in its scratch folder."""

    def __init__(self, target: Target, name: str, folder: Path) -> None:
        if target.unready:
            raise SuiteError(target.unready)
        if not target.sees_workspace:
            raise SuiteError(
                f"{target.label} cannot load a skill, as it sees no files; name a command, or a "
                "coding agent such as claude-code, which takes a model with --model"
            )
        config, self._installed = dict(target.config), {}
        if target.workspace is None:
            files = list(skill_files({name: folder}))
            self._installed = {f"{at}/{n}": path for at in _SKILL_FOLDERS for n, path in files}
            configs = {WITH: config, WITHOUT: config}
        else:
            installed: Mapping[str, Path] = getattr(target, "skills", {})
            others = [str(path) for other, path in installed.items() if other != name]
            configs = {
                WITH: {**config, "skills": [*others, str(folder)]},
                WITHOUT: {**config, "skills": others},
            }
        self.targets = {
            label: replace(target, label=label, config=own) for label, own in configs.items()
        }
        for each in self.targets.values():
            if isinstance(workspace := each.workspace, FolderWorkspace):
                workspace.left_out = [*workspace.left_out, *_copies(name, workspace.template)]

    def of(self, test: Test, configuration: str) -> Test:
        scratch = test.scratch
        assert isinstance(scratch, Scratch)
        if configuration == WITH:
            scratch = Scratch({**scratch.files, **self._installed})
        return replace(test, targets=[self.targets[configuration]], scratch=scratch)
