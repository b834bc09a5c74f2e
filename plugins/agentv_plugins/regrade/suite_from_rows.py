"""Suites made of a run's rows alone, for when the run's own are not at hand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from agentv_core import Case, EvaluationResult, Prompt, Response, Suite, Test
from agentv_plugins.regrade.checks_from_nodes import CheckBuilder, KeptVerdict
from agentv_plugins.regrade.stand_ins import StandIn, as_graded, stored_reply, unbilled
from agentv_plugins.regrade.stored_outputs import Repeats, StoredOutputs


@dataclass(slots=True, kw_only=True)
class _StoredTest(Test):
    offsets: Repeats


@dataclass
class _Tests:
    source: RowSuites
    cases: Iterable[Repeats]

    def __iter__(self) -> Iterator[Test]:
        return map(self.source.test, self.cases)


class RowSuites:
    """Gives the suites, and the `select` and `replay` of the evaluation that runs them."""

    def __init__(self, stored: StoredOutputs, warn: Callable[[str], None]) -> None:
        self._stored = stored
        self._options = stored.run.summary.options
        self._builder = CheckBuilder(warn)
        # The rows hold what the checks saw, so nothing more is taken off it.
        config = {"show_thinking": True}
        self._targets = {label: StandIn(label, config=config) for label in stored.labels}

    def suites(self) -> list[Suite]:
        """Each has the name and the gate that it had in the run."""
        described = {info.name: info for info in self._stored.run.summary.suites}
        suites = []
        for name, cases in self._stored.tests.items():
            suites.append(suite := Suite(name=name, tests=_Tests(self, cases.values())))
            if info := described.get(name):
                suite.description = info.description
                suite.settings = {"min_pass_rate": info.min_pass_rate}
        return suites

    def test(self, offsets: Repeats) -> Test:
        rows = {repeat: self._stored.run.row_at(offset) for repeat, offset in offsets.items()}
        model = max(rows.values(), key=lambda row: len(row.subscores))
        alike = {n: row for n, row in rows.items() if len(row.subscores) == len(model.subscores)}
        trees = [alike.get(n, model).subscores for n in range(max(rows) + 1)]
        checks = [
            self._builder.check(list(nodes), list(alike.values()))
            for nodes in zip(*trees, strict=True)
        ]
        return _StoredTest(
            offsets=offsets,
            id=model.test_id,
            description=model.description or "",
            vars=model.vars,
            prompts=[Prompt(model.prompt or "", model.messages, model.prompt_label)],
            checks=checks,
            threshold=self._own(model.threshold, "threshold"),
            metadata=model.metadata,
            expected_output=model.expected_output,
            criteria=model.criteria,
            history=model.history or (),
            targets=[self._targets[model.target]],
            repeat=len(trees),
            min_pass_rate=self._own(model.min_pass_rate, "min_test_pass_rate"),
            transform=as_graded if model.target in self._stored.rewritten else None,
        )

    def _own(self, value: float | None, option: str) -> float | None:
        """What the run's caller gave every test is not a test's own, so it can be given anew."""
        return None if value == self._options.get(option) else value

    @staticmethod
    def select(case: Case) -> bool:
        return isinstance(case.test, _StoredTest) and case.repeat in case.test.offsets

    def replay(self, case: Case) -> Response | EvaluationResult:
        test = case.test
        assert isinstance(test, _StoredTest)
        row = self._stored.run.row_at(test.offsets[case.repeat])
        case.repeats = row.repeats or case.repeats
        case.test_key, case.input_key = row.test_key, row.input_key
        case.test_index = case.test_index if row.test_index is None else row.test_index
        row.min_pass_rate = test.min_pass_rate
        is_kept = all(isinstance(check, KeptVerdict) for check in test.checks)
        if is_kept and test.threshold == row.threshold:
            return unbilled(row)
        erred_before_checks = row.error and not any(node.error for node in row.subscores)
        if erred_before_checks or not row.answered or len(row.subscores) != len(test.checks):
            row.key = case.key  # by which it is counted with the test's other repeats
            return unbilled(row)
        return stored_reply(row)
