"""Which targets a suite and each of its tests run on, and who judges them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from agentv_core import SuiteError, Target, Test
from agentv_plugins.loaders.suites.dialects.layers import Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.prompts import WrittenPrompt
from agentv_plugins.loaders.suites.providers.building import Providers
from agentv_plugins.loaders.suites.providers.labels import is_named, require_named
from agentv_plugins.loaders.suites.vocabulary import DEFAULTS, number
from agentv_plugins.toolkit.data.values import listed


class Assignment:
    def __init__(self, document: Document) -> None:
        self._document, options = document, document.options
        catalogue = options.overrides.get("providers_file")
        self.providers = Providers(document.scope, document.environment, catalogue)
        self.declared: list[Target] = []
        """The suite's own targets."""
        self.targets: list[Target] = []
        """Those, or the ones that the caller gave in their place."""
        self.judge: Target | None = None
        self.differs_by_target = False
        """Targets have prompts or judges of their own, so each needs its own copy of a test."""
        self._judge_is_named = bool(options.judge)

    def read(self) -> None:
        """Make the suite's targets and its judge. Until then it has none."""
        document = self._document
        document.notices.at = document.origin
        with document.origin.blamed("defaults"):
            defaults = DEFAULTS.read(document.root.get("defaults") or {}, document.warn)
        with document.origin.blamed():
            self._read_targets(defaults)
            self._read_judge(defaults)
        given = [self.providers.find(name) for name in document.options.targets]
        self.targets = given or self.declared
        self._apply_to_targets()

    def with_document(self, document: Document) -> Assignment:
        """The same targets for an edited suite, whose judge may be another."""
        (twin := copy(self))._document = document
        if document.default.judge != self._document.default.judge:
            twin._read_judge({})
        return twin

    def _read_targets(self, defaults: dict[str, Any]) -> None:
        document, providers = self._document, self.providers
        root, origin, settings = document.root, document.origin, document.settings
        defined = providers.declare(root.get("providers"), origin.at("providers"))
        chosen = providers.declare(settings.get("targets"), settings.origin("targets"))
        self.declared = chosen or defined
        if not chosen:
            named = providers.declare(settings.get("target"), settings.origin("target"))
            named = named or providers.declare(root.get("target"), origin.at("target"))
            self.declared = defined + [target for target in named if target not in defined]
        if not self.declared:
            written = defaults.get("provider") or defaults.get("target")
            self.declared = providers.declare(written, origin.at("defaults"))
        if not self.declared and not document.options.targets:
            self.declared = listed(providers.default("provider"))

    def _read_judge(self, defaults: dict[str, Any]) -> None:
        document, default = self._document, self._document.default
        for written, here in (
            (default.judge, default.origin.at("options", "provider")),
            (document.settings.get("grader"), document.settings.origin("grader")),
            (defaults.get("grader"), document.origin.at("defaults")),
        ):
            if written:
                self._judge_is_named = True
                # Several judges are given to each check, as if it had listed them itself.
                if not isinstance(written, list):
                    self.judge = self.providers.deferring(written, here)
                return
        self.judge = self.providers.default("grader")
        if not self.judge and (name := document.environment.overlay.get("AGENTV_GRADER")):
            self.judge = self.providers.deferring(name, document.origin)

    def _apply_to_targets(self) -> None:
        document, settings = self._document, self._document.settings
        with settings.origin("delay").parent.blamed():
            delay = number({"delay": settings.get("delay")}, "delay", 0.0)
        known = [(prompt.label, prompt.id) for prompt in document.prompts]
        for target in self.targets:
            if delay and target.call_options.delay is None:
                target.call_options = replace(target.call_options, delay=delay / 1000)
            if (labels := self.providers.prompts_of.get(target)) is not None:
                with document.origin.blamed():
                    require_named("prompt", labels, known, "providers")
            if labels is not None or self._own_judge(target):
                self.differs_by_target = True

    def _own_judge(self, target: Target) -> Target | None:
        """The judge in a target's own definition, unless the suite or the user names one."""
        return None if self._judge_is_named else self.providers.judge_of(target)

    def judge_of(self, layers: Layers) -> Target | None:
        """A test's own judge. The suite's stays on the suite, where --grader can replace it."""
        owner = layers.holder("options", "provider")
        if not owner.is_own or not owner.judge or isinstance(owner.judge, list):
            return None
        return self.providers.deferring(owner.judge, owner.origin.at("options", "provider"))

    def targets_of(self, layers: Layers) -> list[Target] | None:
        """A test's own targets, or the part of the suite's that it keeps to."""
        given = bool(self._document.options.targets)
        for own, keys in (
            (None if layers.simulates_user else layers.get("provider"), ("provider",)),
            (layers.execution.get("target"), ("execution", "target")),
        ):
            if own and not given:
                return [self.providers.deferring(own, layers.holder(*keys).origin.at(*keys))]
        if (written := layers.get("providers", layers.execution.get("targets"))) is None:
            return None
        names: list[Any] = listed(written)
        others = [n for n in names if self.providers.lists(n) and not self._declares(n)]
        known = [(target.label, target.id) for target in self.declared]
        require_named("provider", [n for n in names if n not in others], known, "providers")
        # A target that the user brings in stands in for all of the suite's.
        kept = [
            target
            for target in self.targets
            if is_named(names, target.label, target.id) or target not in self.declared
        ]
        return (
            kept if given else kept + [self.providers.deferring(n, layers.origin) for n in others]
        )

    def _declares(self, name: str) -> bool:
        return any(target.label == name for target in self.declared)

    def spread(self, test: Test, written: Sequence[WrittenPrompt]) -> Iterator[Test]:
        """One copy of the test for each target, with the prompts it takes and its judge."""
        targets = self.targets if test.targets is None else test.targets
        taken = [self._prompts_for(target, test, written) for target in targets]
        judges = [test.judge or self._own_judge(target) for target in targets]
        if not any(taken) and not self._document.options.targets:  # or the user left them out
            raise SuiteError(
                "none of its providers takes any of its prompts, so it would never run; "
                "check the `prompts` and `providers` lists that restrict it"
            )
        if targets and any(check.compares for check in test.checks):  # the outputs must meet
            prompts_of = {target.label: own for target, own in zip(targets, taken, strict=True)}
            yield replace(test, prompts_of=prompts_of, judge=_one_judge(test, judges))
            return
        for target, own, judge in zip(targets, taken, judges, strict=True):
            prompts = [test.prompts[place] for place in own]
            yield replace(test, targets=[target], prompts=prompts, judge=judge)

    def _prompts_for(
        self, target: Target, test: Test, written: Sequence[WrittenPrompt]
    ) -> Sequence[int]:
        if not written or (labels := self.providers.prompts_of.get(target)) is None:
            return range(len(test.prompts))
        return [place for place, its in enumerate(written) if is_named(labels, its.label, its.id)]


def _one_judge(test: Test, judges: Sequence[Target | None]) -> Target | None:
    is_asked = any(None in check.all_judges for check in test.checks)
    if is_asked and len({judge and judge.fingerprint for judge in judges}) > 1:
        raise SuiteError(
            "its outputs are compared, but its providers have different judges; "
            "name one for all in its `options.provider`, or with --grader"
        )
    return judges[0]
