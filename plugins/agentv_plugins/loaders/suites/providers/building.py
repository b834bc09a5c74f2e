"""Turns a provider's definition, or its name, into a target."""

from __future__ import annotations

import os
import re
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from agentv_core import Keys, Request, Response, Scope, SuiteError, Target, TargetError
from agentv_plugins.loaders.suites.providers.definitions import (
    Catalogue,
    definitions,
    is_definition_file,
    uniform,
)
from agentv_plugins.loaders.suites.reading.environment import Environment
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.toolkit.data.values import listed, strings_in
from agentv_plugins.toolkit.files.references import (
    SCHEME,
    Reference,
    as_reference,
    is_reference,
    without_scheme,
)

_JUDGE_KEYS = ("grader_target", "judge_target", "grader")
_OPTIONAL = (
    "version",
    "api_version",
    "api_format",
    "reasoning_effort",
    "temperature",
    "max_output_tokens",
)


class _Unavailable(Target):
    """A provider that could not be set up. That matters only to a run that would call it."""

    async def call(self, request: Request) -> Response:
        raise TargetError(self.unready or "", fatal=True)


@dataclass(eq=False, repr=False)
class Providers:
    scope: Scope
    environment: Environment
    catalogue_file: Path | None = None
    prompts_of: dict[Target, list[Any]] = field(default_factory=dict)
    """The labels of the only prompts that a provider takes."""
    test_files: set[Path] = field(default_factory=set)
    """The files that the suite's tests are written in, which no agent's workspace may hold."""
    _copies_a_folder: bool = False
    _judge_of: dict[Target, tuple[Any, Origin]] = field(default_factory=dict)
    _made: dict[str, Target] = field(default_factory=dict)
    _inline: dict[str, Target] = field(default_factory=dict)

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue.find(self.scope.base_dir, self.catalogue_file)

    def lists(self, name: Any) -> bool:
        """Whether a file under `.agentv/` defines this name."""
        return isinstance(name, str) and name in self._catalogue.named

    def declare(self, specs: Any, origin: Origin) -> list[Target]:
        """The suite's own providers, which tests and the command line can then name."""
        targets: list[Target] = []
        for index, spec in enumerate(listed(specs)):
            here = origin.at(index) if isinstance(specs, list) else origin
            for each, place in definitions(spec, here, self.scope.base_dir):
                target = self.deferring(each, place)
                targets.append(copy(target) if target in targets else target)
        by_id = {target.id: target for target in reversed(targets)}
        self._inline = by_id | self._inline | {t.label: t for t in reversed(targets)}
        return targets

    def default(self, role: str) -> Target | None:
        """What `.agentv/` gives as the `provider` or the `grader` of suites that name none."""
        if role in self._catalogue.defaults:
            return self.deferring(*self._catalogue.defaults[role])
        if role == "provider" and self.lists("default"):
            return self.deferring("default", Origin(None))
        return None

    def judge_of(self, target: Target) -> Target | None:
        return self.deferring(*self._judge_of[target]) if target in self._judge_of else None

    def deferring(self, spec: Any, origin: Origin) -> Target:
        """The target; or, if the definition is mistaken, one that says so when it is needed."""
        if (key := f"deferred {origin.is_data} {spec}") not in self._made:
            try:
                self._made[key] = self.find(spec, is_data=origin.is_data, origin=origin)
            except SuiteError as error:
                given = spec if isinstance(spec, dict) else {"id": spec}
                name = str(given.get("id") or given.get("name") or "provider")
                label = str(given.get("label") or "")
                self._made[key] = _Unavailable(name, label, unready=str(origin.blame(error)))
        return self._made[key]

    def find(self, spec: Any, *, is_data: bool = False, origin: Origin | None = None) -> Target:
        if isinstance(spec, Target) or callable(spec):
            return self.scope.target(spec)
        if isinstance(spec, dict) and spec.keys() == {"name"}:
            spec = spec["name"]
        if isinstance(spec, str) and not is_data:
            spec = self.environment.expand(spec, lambda _: None, older=True)
        if is_reference(spec) and spec not in self._inline:
            spec = self._as_the_suite_writes(spec)
        if isinstance(spec, str) and spec in self._inline:
            return self._inline[spec]
        if (key := f"{is_data} {spec}") not in self._made:
            named = self._named(spec) if isinstance(spec, str) else None
            self._made[key] = named or self._build(spec, origin, is_data=is_data)
            workspace: Any = self._made[key].workspace
            if getattr(workspace, "template", None):
                workspace.test_files, self._copies_a_folder = self.test_files, True
        return self._made[key]

    def withhold_files_of(self, checks: Any) -> None:
        """Add the files that checks refer to, as they hold answers just as the tests do."""
        if self._copies_a_folder:
            named = filter(is_reference, strings_in(checks))
            self.test_files.update(Reference.parse(n, self.scope.base_dir).path for n in named)

    def _as_the_suite_writes(self, spec: str) -> str:
        """The command line gives whole paths, which may name one of the suite's own providers."""
        base_dir = self.scope.base_dir

        def whole(name: str) -> str:
            return os.path.normpath(base_dir / without_scheme(name))

        for name in self._inline:
            if is_reference(name) and whole(name) == whole(spec):
                return name
        return spec.replace(as_reference(f"{base_dir}{os.sep}"), SCHEME, 1)

    def _named(self, spec: str) -> Target | None:
        if is_definition_file(spec):
            found = definitions(spec, Origin(None), self.scope.base_dir)
            if len(found) != 1:
                raise SuiteError(f"{spec} must define exactly one provider here")
            return self.deferring(*found[0])
        if self.lists(spec):
            return self._from_catalogue(spec, [])
        if self._catalogue.named and re.fullmatch(r"[\w-]+", spec):
            try:
                return self._build(spec, None)
            except SuiteError:
                raise SuiteError(Keys.unknown("target", spec, self._catalogue.named)) from None
        return None

    def _from_catalogue(self, name: str, above: list[str]) -> Target:
        definition, origin = self._catalogue.named[name]
        unset: list[str] = []
        with origin.blamed():
            if name in above:
                raise SuiteError(
                    "targets name each other in a circle; give one of them a provider of its own",
                    "use_target",
                )
            written = definition.get("use_target") or definition.get("useTarget") or ""
            alias = self.environment.expand(str(written), unset.append, older=True)
            if unset and "provider" not in definition:
                return _Unavailable(name, unset=_lacking(name, unset, origin))
            if unset or not alias:
                return self._build(definition, origin, flat=True)
            if not self.lists(alias):
                raise SuiteError(Keys.unknown("target", alias, self._catalogue.named), "use_target")
        return self._from_catalogue(alias, [*above, name])

    def _build(
        self, spec: Any, origin: Origin | None, *, is_data: bool = False, flat: bool = False
    ) -> Target:
        unset: list[str] = []
        if not is_data:
            environment, older = self.environment, flat or isinstance(spec, str)
            if isinstance(spec, dict):
                older = older or "provider" in spec
                if isinstance(spec.get("env"), dict):
                    environment = environment.with_own(spec["env"])
            spec = _without_unset_options(spec, environment) if older else spec
            spec = environment.expand(spec, unset.append, older=older, types=older)
        given = uniform(spec, flat=flat)
        prompts = given.pop("prompts", None)
        judges = [given["config"].pop(key, None) or given.pop(key, None) for key in _JUDGE_KEYS]
        try:
            target = self.scope.target(given)
        except SuiteError as error:
            if not unset or self._lies_in_the_id(error, given.get("id")):
                raise
            target = _Unavailable(str(given.get("id")), str(given.get("label") or ""))
        if unset:
            target.unset = _lacking(target.label, unset, origin)
        if target.unready and origin:
            target.unready = f"{origin.place()}: {target.unready}"
        if prompts is not None:
            self.prompts_of[target] = listed(prompts)
        if judge := next(filter(None, judges), None):
            self._judge_of[target] = (judge, origin or Origin(None))
        return target

    def _lies_in_the_id(self, error: SuiteError, name: Any) -> bool:
        """Whether the mistake would stay, whatever the unset variables were given."""
        if not isinstance(name, str) or "{{" in name or error.path[:1] == ("config",):
            return False
        try:
            self.scope.target({"id": name, "config": {}})
        except SuiteError as bare:
            return bare.message == error.message
        return False


def _without_unset_options(spec: Any, environment: Environment) -> Any:
    """AgentV's files give optional settings a placeholder too, which need not be set."""
    if not isinstance(spec, dict):
        return spec
    kept = {}
    for key, value in spec.items():
        unset: list[str] = []
        if Keys.snake(key) in _OPTIONAL:
            environment.expand(value, unset.append, older=True)
        if not unset:
            kept[key] = _without_unset_options(value, environment) if key == "config" else value
    return kept


def _lacking(label: str, names: list[str], origin: Origin | None) -> str:
    place = f"{origin.place()}: " if origin else ""
    return f"{place}{label} needs {', '.join(dict.fromkeys(names))} to be set"
