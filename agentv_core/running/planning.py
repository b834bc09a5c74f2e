"""Walks the suites before a run, so that every mistake shows before anything is called."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from agentv_core.common.errors import SuiteError
from agentv_core.common.keys import unknown
from agentv_core.grading.context import no_judge
from agentv_core.grading.grader import Grader
from agentv_core.model.target import PROVIDED, Target
from agentv_core.running.options import RunOptions
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Case


def cases(suites: Sequence[Suite], options: RunOptions, *, keyed: bool = True) -> Iterator[Case]:
    for suite in suites:
        yield from suite.cases(options, keyed=keyed)


@dataclass(eq=False, repr=False)
class Plan:
    """What a run would do."""

    total: int = 0
    unselected: int = 0
    columns: dict[tuple[str, str, str], None] = field(default_factory=dict)
    """The suite, target and prompt label of each column, in order."""
    called: dict[Target, None] = field(default_factory=dict)
    """The targets and judges that would be called."""
    missing_judge: str | None = None
    """What to say of the first test that needs a judge and has none."""
    checked: set[str] = field(default_factory=set)
    """The suites in which something is checked."""
    missing_target: str | None = None
    """What to say of the first suite that needs a target and has none."""

    def require_sound(self) -> list[str]:
        """Raise for a mistaken provider. Returns what is lacking but can be given at run time."""
        for target in self.called:
            if target.unready:
                raise SuiteError(target.unready)
        lacking = [
            self.missing_target,
            self.missing_judge,
            *(target.unset for target in self.called),
        ]
        return [problem for problem in lacking if problem]


def _name(case: Case) -> str:
    return case.test.id or case.test.description or f"test {case.test_index + 1}"


def _joined(*parts: str) -> str:
    return ": ".join(filter(None, parts))


def _require_printed(case: Case, target: Target, *, judging: bool) -> None:
    for name in target.printed(judging):
        if name not in case.test.vars and not case.test.around:  # which may add the var
            problem = unknown("var", name, case.test.vars)
            problem += f" (if only some tests have it, write `{name} | default('')`;"
            problem += " if it is plain text, put it inside `{% raw %}`)"
            where = f"in the request of {target.label}"
            raise SuiteError(_joined(case.suite, _name(case), where, problem))


def _require_gradable(case: Case, top: Grader) -> None:
    test = case.test
    for check in top._demanding:
        try:
            check.require_case(case)
        except SuiteError as error:
            line = test.locate and (test.locate(check) or test.locate(None))
            file = f"{os.path.relpath(line[0])}:{line[1]}" if line else case.suite
            raise SuiteError(_joined(file, _name(case), str(error))) from None


def _no_target(suite: Suite) -> str:
    own = suite.targets_key and f"add `{suite.targets_key}`, or "
    return f"{suite.name or 'the suite'}: no target is set; {own}give --target"


def _no_judge(suite: Suite, test: str, check: Grader) -> str:
    own = next((each.lacking_judge for each in check.walk() if None in each.judges()), "")
    problem = own or no_judge(suite.judge_key and f"under `{suite.judge_key}`", "with --grader")
    return _joined(suite.name, test, problem)


def _no_party(suite: Suite, test: str) -> str:
    problem = (
        "no model is set to play the user; name one as its `provider`, "
        "or name a judge with --grader or in AGENTV_GRADER"
    )
    return _joined(suite.name, test, problem)


def plan(suites: Sequence[Suite], options: RunOptions, *, final: bool = True) -> Plan:
    """Unless the tests are `final`, none is selected yet, and there may be none at all."""
    found = Plan()
    select = options.get("select") if final else None
    calls_targets = not options.get("replay")
    keyed = select is not None
    for suite, case in ((s, case) for s in suites for case in s.cases(options, keyed=keyed)):
        if select and not select(case):
            found.unselected += 1
            continue
        found.total += 1
        test = case.test
        found.columns[case.suite, case.target.label, case.prompt.label] = None
        if calls_targets and test.output is None:
            found.called[case.target] = None
            _require_printed(case, case.target, judging=False)
            if case.target is PROVIDED:
                found.missing_target = found.missing_target or _no_target(suite)
            for own in test.parties:
                if party := own or case.judge:
                    found.called[party] = None
                    _require_printed(case, party, judging=False)
                elif not found.missing_judge:
                    found.missing_judge = _no_party(suite, test.id or test.description)
        if test.checks or test.around:
            found.checked.add(case.suite)
        for check in test.checks:
            # Hooks may yet give the case what a check needs.
            if check._demanding and not suite.local and (final or not suite.provisional):
                _require_gradable(case, check)
            for own in check.all_judges:
                if judge := own or case.judge:
                    found.called[judge] = None
                    _require_printed(case, judge, judging=True)
                elif not found.missing_judge:
                    name = test.id or test.description or check.kind
                    found.missing_judge = _no_judge(suite, name, check)
    if final and not found.total:
        why = (
            f"the selection matches none of the {found.unselected:,} cases; check the filters"
            if found.unselected
            else "there are no tests"
        )
        raise SuiteError(f"nothing to run: {why}")
    return found
