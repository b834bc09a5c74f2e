"""A list of checks as each dialect writes it, put into the one shape that graders take."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentv_core import Grader, Keys, Scope, SuiteError, registry
from agentv_plugins.loaders.suites.misplaced import checks_in, refuse_misplaced
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.reading.pointers import Pointers
from agentv_plugins.loaders.suites.vocabulary import ALIASES, UNSUPPORTED_CHECKS
from agentv_plugins.toolkit.checks import EmbeddingGrader, SkillGrader
from agentv_plugins.toolkit.data.filling import named_in
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.files.references import PlacedError, is_reference

if TYPE_CHECKING:
    from agentv_plugins.loaders.suites.dialects.bundles import Library

MAX_INCLUDE_DEPTH = 3
_TRIMMING = ("equals", "starts-with", "ends-with")
_MAY_PRINT = r"\{\{|'include'|file:|\$ref"
_DECIDING = {
    *("assert", "threshold", "weight", "min_score", "negate", "required", "aggregator", "config"),
    *("transform", "metric", "vars", "options", "default_test", "tests", "include", "rubrics"),
}


Place = Origin | tuple[int, ...]
"""Where a check was written: in a file of its own, or at these indexes of the list."""


class Included:
    """What is left of an included file's checks for one test, each with where it was written."""

    def __init__(self, placed: list[tuple[Any, Origin]]) -> None:
        self.placed = placed


@dataclass(eq=False, repr=False)
class CheckRewriter:
    pointers: Pointers
    trims: bool
    """The test is in AgentV's direct dialect."""
    defaults: Mapping[str, Any]
    """The test's options that stand in for fields which a check leaves out."""
    refuse: Callable[[SuiteError], None]
    """The scope's, for a check that cannot be run."""
    joins_sentences: bool = True
    """In a suite that is only described, each plain sentence stays a check of its own."""
    hides_templates: bool = False
    """Some set takes members from elsewhere, so its own text does not show if it uses vars."""
    _included: dict[Path, list[tuple[Any, Origin]]] = field(default_factory=dict)
    _extras: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __call__(self, specs: list[Any]) -> list[Any]:
        plain = [self._one(s) for s in specs if is_whole(s)]
        return plain if len(plain) == len(specs) else [spec for spec, _ in self._rewrite(specs)]

    @cached_property
    def library(self) -> Library:
        from agentv_plugins.loaders.suites.dialects.bundles import Library

        return Library()

    @property
    def has_included(self) -> bool:
        return bool(self._included)

    def places(self, specs: list[Any], origin: Origin) -> list[tuple[Any, Origin]]:
        """Each check of the list at `origin`, rewritten, with where it was written."""
        return [
            (spec, place if isinstance(place, Origin) else origin.at(*place))
            for spec, place in self._rewrite(specs)
        ]

    def splices(self, specs: list[Any]) -> bool:
        return any(
            (isinstance(spec, list) and spec) or include_of(spec) or _is_pointer(spec)
            for spec in specs
        )

    def printed(self, specs: Any) -> set[str]:
        """The names that the checks print, less those that a judged check fills in itself."""
        if not isinstance(specs, list) or not re.search(_MAY_PRINT, str(specs)):
            return set()
        names = set()
        for spec, _ in self._flatten(specs, self.pointers.base_dir, 0, ()):
            if isinstance(spec, dict) and not _is_judged(spec):
                for key, value in spec.items():
                    is_set = ALIASES.get(key, key) == "assert"
                    names |= self.printed(value) if is_set else named_in(str(value))
        return names

    def relocated(self, error: SuiteError, specs: list[Any]) -> SuiteError:
        """A mistake in the rewritten list, moved to where that check was written."""
        placed = self._rewrite(specs)  # if rewriting was what failed, this says where
        if isinstance(error, PlacedError) or not error.path or isinstance(error.path[0], str):
            return error
        place, error.path = placed[error.path[0]][1], error.path[1:]
        return place.blame(error) if isinstance(place, Origin) else error.under(*place)

    def _rewrite(self, specs: list[Any]) -> list[tuple[Any, Place]]:
        placed = self._flatten(specs, self.pointers.base_dir, 0, ())
        has_defaults = "judges" in self.defaults or "rubric_prompt" in self.defaults
        sentences = has_defaults and [spec for spec, _ in placed if isinstance(spec, str)]
        if sentences and self.joins_sentences:  # they become one check here, so that it gets those
            first = next(i for i, (spec, _) in enumerate(placed) if isinstance(spec, str))
            rubric = self._one(registry.require("plain_checks", sentences=sentences))
            placed[first] = (rubric, placed[first][1])
            return [each for each in placed if not isinstance(each[0], str)]
        return placed

    def _flatten(
        self, specs: list[Any], folder: Path, depth: int, at: tuple[int, ...]
    ) -> list[tuple[Any, Place]]:
        placed: list[tuple[Any, Place]] = []
        for index, written in enumerate(specs):
            try:
                spec = self.pointers.expand(written) if _is_pointer(written) else written
                if isinstance(spec, dict) and "type" in spec:
                    placed.append((self._one(spec), (*at, index)))
                elif isinstance(spec, list):
                    placed += self._flatten(spec, folder, depth, (*at, index))
                elif isinstance(spec, Included):
                    placed += spec.placed
                elif include_of(spec):
                    placed += self.include(spec, folder, depth + 1)
                else:
                    placed.append((spec, (*at, index)))
            except SuiteError as error:
                raise error.under(index) from None
        return placed

    def _one(self, spec: dict[str, Any]) -> dict[str, Any]:
        kind = spec["type"]
        if "weight" in spec and isinstance(weight := spec["weight"], (int, float)) and weight < 0:
            raise SuiteError("must be 0 or more; to penalise something, use `not-`", "weight")
        if "required" in spec and type(required := spec["required"]) in (int, float):
            spec = {"min_score": required, **spec, "required": True}
        if not isinstance(kind, str):
            return spec
        try:
            refuse_misplaced(spec, kind)
        except SuiteError as error:
            self.refuse(error)
        if (extras := self._extras.get(kind)) is None:
            extras = self._extras[kind] = self._extras_for(kind)
        if not extras:
            return spec
        own = {"provider" if key == "target" else Keys.snake(key) for key in spec}
        return {**spec, **{key: value for key, value in extras.items() if key not in own}}

    def _extras_for(self, kind: str) -> dict[str, Any]:
        name = registry.canonical(kind).removeprefix("not-")
        if not registry.has("graders", name):
            if name in UNSUPPORTED_CHECKS or name.startswith("promptfoo:"):
                instead = UNSUPPORTED_CHECKS.get(name, "llm-rubric")
                why = f"agentv does not support the '{name}' check; use {instead}"
                self.refuse(SuiteError(why, "type"))
            return {}
        extras = {"trim": True} if self.trims and name in _TRIMMING else {}
        if self.defaults:
            cls: type[Grader] = Scope.grader_class(name)
            extras |= {
                key: value for key, value in self.defaults.items() if key in cls.model_fields
            }
            role = "embedding" if issubclass(cls, EmbeddingGrader) else "judges"
            if role in self.defaults and "provider" in cls.model_fields:
                extras["provider"] = self.defaults[role]
        return extras

    def include(
        self, spec: Any, folder: Path | None = None, depth: int = 1
    ) -> list[tuple[Any, Origin]]:
        """The checks that an `include`, or a reference to a file, stands for."""
        for key in spec.keys() - {"include", "description"} if isinstance(spec, dict) else ():
            raise SuiteError("cannot stand beside 'include'; put both in an assert-set", key)
        if depth > MAX_INCLUDE_DEPTH:
            raise SuiteError(
                f"includes are nested deeper than {MAX_INCLUDE_DEPTH} levels", "include"
            )
        try:
            path = self.library.find(str(include_of(spec)), folder or self.pointers.base_dir)
        except SuiteError as error:
            raise error.under("include") from None
        if path not in self._included:
            with (origin := Origin(path)).blamed():
                data = self.library.read(path)
            for key in data if isinstance(data, dict) and "type" not in data else ():
                if ALIASES.get(Keys.snake(key), key) == "assert":
                    with origin.blamed():
                        _refuse_beside(key, data)
                    data, origin = data[key], origin.at(key)
                    break
            with origin.blamed():
                if not data:
                    raise SuiteError("holds no checks")
                self._included[path] = [
                    (spec, place if isinstance(place, Origin) else origin.at(*place))
                    for spec, place in self._flatten(listed(data), path.parent, depth, ())
                ]
        return self._included[path]


def _refuse_beside(read: str, file: dict[str, Any]) -> None:
    """Only the list of checks is taken from an included file."""
    for key, value in file.items():
        name, holds_anchors = Keys.snake(key), str(key).startswith(("_", "x-", "."))
        is_lost = not holds_anchors and any(c not in listed(file[read]) for c in checks_in(value))
        if key != read and (ALIASES.get(name, name) in _DECIDING or is_lost):
            why = f"is not read beside '{read}' in an included file; make them one assert-set"
            raise SuiteError(why, key)


def _is_judged(spec: dict[str, Any]) -> bool:
    name = registry.canonical(str(spec.get("type"))).removeprefix("not-")
    if not registry.has("graders", name):
        return False
    cls = Scope.grader_class(name)
    return cls.judged and not issubclass(cls, EmbeddingGrader)


def is_whole(spec: Any) -> bool:
    """Whether it is one check, all written out."""
    return type(spec) is dict and "type" in spec and "$ref" not in spec


def _is_pointer(spec: Any) -> bool:
    return isinstance(spec, dict) and "$ref" in spec


def include_of(spec: Any) -> str | None:
    if isinstance(spec, dict) and "include" in spec and "type" not in spec:
        return str(spec["include"])
    return spec if is_reference(spec) else None


def _labels(check: Grader) -> list[tuple[str, bool]]:
    """The skills that a check says should, or should not, be used."""
    return check.skill_labels() if isinstance(check, SkillGrader) and check.weight else []


def without_overridden(checks: list[Grader], earlier: list[Grader]) -> list[Grader]:
    """One list's checks, less the skill labels that a more particular list has reversed."""
    said: dict[str, bool] = {}
    for index, check in enumerate(checks):
        for skill, triggers in _labels(check):
            if said.setdefault(skill, triggers) != triggers:
                raise SuiteError(
                    f"the skill '{skill}' must both trigger and not trigger; "
                    "remove one of the two checks",
                    index,
                )
    taken = {(skill, not on) for c in earlier for skill, on in _labels(c)} if said else set()
    if not taken:
        return checks
    return [c for c in checks if not _labels(c) or set(_labels(c)) - taken]
