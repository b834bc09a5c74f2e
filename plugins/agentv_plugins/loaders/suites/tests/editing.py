"""Tests that a `beforeEach` hook may change, built again for each case from what it returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from agentv_core import Case, Keys, SuiteError, Test, json_safe
from agentv_plugins.loaders.suites.dialects.layers import Layer, Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.tests.builder import Builder
from agentv_plugins.loaders.suites.tests.history import Stored
from agentv_plugins.loaders.suites.tests.walk import Walk
from agentv_plugins.loaders.suites.variables import Variables
from agentv_plugins.loaders.suites.vocabulary import TEST, mapping
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.drafts import Around
from agentv_plugins.toolkit.files.references import is_reference

_UNDEFINED = "which is not defined"
_CAMEL_CASE = (
    *("providerOutput", "assertScoringFunction", "transformVars", "rubricPrompt", "storeOutputAs"),
    *("disableVarExpansion", "disableDefaultAsserts", "disableConversationVar", "runSerially"),
)
_PROMPTFOOS = {Keys.snake(name): name for name in _CAMEL_CASE}
_PLANNED = ("provider", "providers", "prompts", "workspace", "environment")
"""These decide which cases there are, and where they run."""


def restored(original: Any, returned: Any) -> Any:
    """What came back from a hook, with the parts that it left alone as the suite spelt them."""
    if isinstance(original, dict) and isinstance(returned, dict):
        keys = {str(key): key for key in original}
        return {
            keys.get(name, name): restored(original.get(keys.get(name)), value)
            for name, value in returned.items()
        }
    if isinstance(original, (list, tuple)) and isinstance(returned, list):
        return [*map(restored, original, returned), *returned[len(original) :]]
    is_same = json_safe(original) == returned
    is_alike = isinstance(original, bool) == isinstance(returned, bool)
    return original if is_same and is_alike else returned


def spelt(given: Mapping[str, Any]) -> dict[str, Any]:
    """A test under Promptfoo's names, with the parts that hooks expect to find in any."""
    test = {_PROMPTFOOS.get(key, key): value for key, value in given.items() if value is not None}
    test["options"] = {_PROMPTFOOS.get(k, k): v for k, v in test.get("options", {}).items()}
    if not test.get("execution"):
        test.pop("execution", None)
    return {"vars": {}, "assert": [], "metadata": {}, **test}


class _Settled(Layers):
    """Its vars are final: lists have multiplied the test already, and files have been read."""


class _Variables(Variables):
    def combinations(self, layers: Layers) -> Iterable[dict[str, Any]]:
        return (layers.vars,) if isinstance(layers, _Settled) else super().combinations(layers)


class EditableWalk(Walk):
    def __init__(self, document: Document, builder: Builder, hooks: Origin, mark: str) -> None:
        """What the hooks write is blamed on `hooks`, and `mark` stands for their code."""
        super().__init__(document, builder)
        document.variables = _Variables(**vars(document.variables))
        self.hooks, self._mark = hooks, mark
        self.around: Around | None = None
        self.may_gain_vars = self.may_gain_tests = False

    def _require_tests(self) -> None:
        if not self.may_gain_tests:
            super()._require_tests()

    def _undefined(self) -> list[SuiteError]:
        return [] if self.may_gain_vars else super()._undefined()

    def _unmet(self) -> list[SuiteError]:
        return [] if self.may_gain_tests else super()._unmet()

    def _built(self, layers: Layers, own: list[Layer], stored: Stored | None) -> Iterator[Test]:
        mark = self._mark
        try:
            tests = list(super()._built(layers, own, stored))
        except SuiteError as error:
            if not (self.may_gain_vars and _UNDEFINED in error.message):
                raise
            tests = list(super()._built(self._buildable(layers, stored), own, stored))
            mark += repr([specs for specs, _ in layers.checks])
        for test in tests:
            test.prepared_by = mark
            if self.around:
                test.around = partial(self._around_case, self.around, layers, own)
            yield test

    def _buildable(self, layers: Layers, stored: Stored | None) -> Layers:
        """The test without the checks that print a var which only a hook can give."""
        trial, kept = copy(layers), []
        for specs, origin in layers.checks:
            for spec in listed(specs):
                trial.checks = [([spec], origin)]
                try:
                    list(self._builder.build(trial, deepcopy(stored)))
                    kept += trial.checks
                except SuiteError as error:
                    if _UNDEFINED not in error.message:
                        raise
        trial.checks = kept
        return trial

    def _around_case(self, around: Around, layers: Layers, own: list[Layer], case: Case) -> Any:
        """The vars are the case's own, which has by now what earlier tests left for it."""
        return around(_Draft(self, layers, own, case.test.vars), case)

    def rebuilt(self, draft: _Draft, edited: Mapping[str, Any]) -> list[Test]:
        document, written = self._document, draft.written()
        edited = restored(written, dict(edited))
        changed = {
            key: value
            for key, value in edited.items()
            if key not in written or repr(value) != repr(written[key])
        }
        if planned := changed.keys() & _PLANNED:
            raise SuiteError("can be changed in beforeAll, but not for one case", min(planned))
        variables = mapping(edited, "vars")
        files = {
            name: value
            for name, value in variables.items()
            if is_reference(value) and value not in draft.variables.values()
        }
        if files:
            origin = draft.layers.origin if draft.layers.origin.line else self.hooks
            named = [document.layer({"vars": files}, origin)]
            alone = Layers([], named, document.dialects, has_prompts=True)
            variables |= next(iter(document.variables.combinations(alone)))
        top = document.layer({**changed, "vars": None, "assert": None}, self.hooks)
        own = [*draft.own, top]
        layers = _Settled(
            document.shared, own, document.dialects, has_prompts=bool(document.prompts)
        )
        layers.origin, layers.vars, layers.checks = draft.layers.origin, variables, draft.checks
        for key in changed.keys() & {"options", "metadata"}:  # a key may have been removed
            setattr(layers, key, top.given[key])
        if edited.get("assert") != written["assert"]:
            layers.checks = self._placed(listed(edited.get("assert")), draft)
        self._builder.usage.forget_lacking()
        tests = list(super()._built(layers, own, None))
        for mistake in self._builder.usage.report(document.warn, [variables]):
            raise mistake
        return tests

    def _placed(self, specs: list[Any], draft: _Draft) -> list[tuple[Any, Origin]]:
        """Checks in lists by their origin, which decides what they may read."""
        known = {repr(spec): origin for each, origin in draft.checks for spec in listed(each)}
        # One that was edited may still hold a dataset's text.
        otherwise = self.hooks if draft.layers.origin.reads_environment else draft.layers.origin
        pairs = [(spec, known.get(repr(spec), otherwise)) for spec in specs]
        return [([spec for spec, _ in run], at) for at, run in groupby(pairs, itemgetter(1))]


@dataclass
class _Draft:
    walk: EditableWalk
    layers: Layers
    own: list[Layer]
    variables: Mapping[str, Any]

    @property
    def checks(self) -> list[tuple[Any, Origin]]:
        return self.layers.checks

    def written(self) -> dict[str, Any]:
        given = {key: self.layers.get(key) for key in TEST.names.values()}
        given |= {"vars": dict(self.variables), "rubrics": None, "run": None}
        given["assert"] = [spec for specs, _ in self.checks for spec in listed(specs)]
        return spelt(given)

    def apply(self, case: Case, edited: Mapping[str, Any]) -> None:
        try:
            tests = self.walk.rebuilt(self, edited)
        except SuiteError as error:
            raise SuiteError(f"after beforeEach: {error}") from None
        before, label = case.test, case.prompt.label
        test = next((each for each in tests if case.target in (each.targets or ())), tests[0])
        # These may have come from the run's options.
        unset = [name for name in ("threshold", "timeout") if getattr(test, name) is None]
        kept = (*unset, "repeat", "min_pass_rate", "workspace", "history", "provides")
        case.test = replace(test, **{name: getattr(before, name) for name in kept})
        case.prompt = next((each for each in test.prompts if each.label == label), test.prompts[0])
        case.judge = test.judge or case.judge
