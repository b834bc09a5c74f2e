"""Picks the checks whose `when` holds for a test, at any depth of sets and includes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from agentv_core import Grader, Scope, SuiteError, Test, registry
from agentv_plugins.loaders.suites.dialects.checks import CheckRewriter, Included, include_of
from agentv_plugins.loaders.suites.indirect import MEMBERS
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.reading.pointers import Pointers
from agentv_plugins.loaders.suites.scope import SuiteScope
from agentv_plugins.loaders.suites.tests.conditions import Condition
from agentv_plugins.toolkit.tables.categories import category

_DEEPEST = 100
"""Sets that include themselves are left for the builder, which has a lower limit, to refuse."""


Conditions = dict[tuple[str, bool], Condition]
"""Those of one suite, each under its text and whether it is a package's."""


def unmet(conditions: Conditions, warn: Callable[[str, Origin], None]) -> Iterator[SuiteError]:
    """A condition that nothing meets is a mistake, unless a package wrote it for anyone."""
    terms = [term for each in conditions.values() for term in each.terms]
    named = {word for term in terms for word in (category(term.name), *term.words)}
    for (_, is_published), condition in conditions.items():
        for slip, is_typo in (found for term in condition.terms for found in term.slips(named)):
            if is_typo and not is_published:
                yield condition.origin.blame(SuiteError(slip))
            else:
                warn(slip, condition.origin)
        for complaint in condition.complaints():
            if is_published:
                warn(f"a check of this bundle is left out: {complaint}", condition.origin)
            else:
                yield condition.origin.blame(SuiteError(complaint))


class Selection:
    """One test's. An empty list takes the place of a check, so that others keep their indexes."""

    def __init__(
        self,
        conditions: Conditions,
        rewriter: CheckRewriter,
        variables: Mapping[str, Any],
        metadata: Any,
        expected: Any,
    ) -> None:
        self.conditions, self.rewriter, self.left_out = conditions, rewriter, 0
        own = metadata or {}
        self.test = {"vars": variables, "metadata": own, **own, **variables}
        """All that a condition can name."""
        self.test["expected_output"] = expected

    def of(self, spec: Any, origin: Origin, depth: int = 0) -> Any:
        """A check or a list of them, without what does not apply."""
        if isinstance(spec, dict) and "$ref" in spec:
            with origin.blamed():
                spec = self.rewriter.pointers.expand(spec)
        if depth > _DEEPEST:
            return spec
        if isinstance(spec, (list, tuple)):
            return [self.of(item, origin.at(index), depth) for index, item in enumerate(spec)]
        if include_of(spec):
            with origin.blamed():
                placed = self.rewriter.include(spec)
            kept = [(self.of(each, place, depth + 1), place) for each, place in placed]
            return spec if kept == placed else Included([each for each in kept if each[0] != []])
        if not isinstance(spec, dict):
            return spec
        if "when" in spec and not _has_own_when(spec):
            if not self._holds(spec["when"], origin):
                self.left_out += 1
                return []
            spec = {key: value for key, value in spec.items() if key != "when"}
        for key in spec.keys() & MEMBERS:
            before, members = self.left_out, self.of(spec[key], origin.at(key), depth + 1)
            spec = {**spec, key: members}
            if self.left_out > before:
                return _with_fewer_members(spec, _flat(members))
        return spec

    def _holds(self, written: Any, origin: Origin) -> bool:
        key = (repr(written), origin.path in self.rewriter.library.published)
        if key not in self.conditions:
            self.conditions[key] = Condition(written, origin.at("when"))
        return self.conditions[key].holds(self.test)


def _has_own_when(spec: dict[str, Any]) -> bool:
    """Whether the check's class has a field of that name."""
    name = registry.canonical(str(spec.get("type"))).removeprefix("not-")
    return registry.has("graders", name) and "when" in Scope.grader_class(name).model_fields


def _flat(members: Any) -> list[Any]:
    if isinstance(members, Included):
        return [spec for spec, _ in members.placed]
    return (
        [spec for each in members for spec in _flat(each)] if type(members) is list else [members]
    )


def _with_fewer_members(spec: dict[str, Any], members: list[Any]) -> Any:
    """A set goes with its last member that decides, and a composite's weights with theirs."""
    aggregator = spec.get("aggregator")
    weights = aggregator.get("weights") if isinstance(aggregator, dict) else None
    given = [each if isinstance(each, dict) else {} for each in members]
    names = [each.get("name") or each.get("metric") for each in given]
    if isinstance(weights, dict):
        weights = {name: weight for name, weight in weights.items() if name in names}
        spec = {**spec, "aggregator": {**spec["aggregator"], "weights": weights}}
    decides = any(
        (weights or {}).get(name, each.get("weight", 1))
        for name, each in zip(names, given, strict=True)
    )
    return spec if decides else []


def checks_for(test: Test, specs: list[Any], scope: Scope) -> list[Grader]:
    """For `grade`. One test cannot show that a category is misspelt, but it must have each name."""
    rewriter = CheckRewriter(Pointers({}, scope.base_dir), False, {}, scope.refuse)
    selection = Selection({}, rewriter, test.vars, test.metadata, test.expected_output)
    specs = selection.of(specs, Origin(None))
    for (_, is_published), condition in selection.conditions.items():
        for term in condition.terms:
            if not (term.exists or is_published):
                raise SuiteError(next(term.complaints()), "when")
    checks = SuiteScope(scope.base_dir, scope.variables, rewrite_checks=rewriter).graders(specs)
    return checks if not selection.left_out or any(check.weight for check in checks) else []
