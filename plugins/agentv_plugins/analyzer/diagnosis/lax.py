"""Tests that let a wrong output through."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any, TypeVar

from agentv_core import (
    EvaluationResult,
    Finding,
    Grader,
    LoadOptions,
    NoVerdictError,
    Pool,
    Prompt,
    Rule,
    Runner,
    Scope,
    Session,
    Test,
    clip,
    load_suites,
)
from agentv_plugins.analyzer.diagnosis.subjects import MEASURES, Subject, effort, is_free, rebuilt
from agentv_plugins.analyzer.diagnosis.wrong import borrowed, may_decline, stock
from agentv_plugins.analyzer.judges import named_judge, no_judge
from agentv_plugins.analyzer.trees import Check
from agentv_plugins.toolkit.display.wording import counted, percent

MOST_TESTS = 1000
KEPT_TEXT = 10_000_000
FREE_EFFORT = 2_000_000
"""What is spent without `challenge`. It is reckoned and not timed, so the findings never vary."""
_NEIGHBOURS = 12
_MOST_CASES = 8
_BORROWED = "another test's answer"

_T = TypeVar("_T")
_Wrong = dict[str, tuple[str, str]]
"""By the name of its sort: a wrong output, and the words for it."""


class Lax(Rule):
    """Grades outputs that are surely wrong. Without `challenge`, nothing is called or run."""

    kinds = ("lax",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._subjects: dict[Hashable, Subject] = {}
        self._verdicts: dict[Hashable, tuple[str, list[bool]]] = {}
        """A stored output, and each check's verdict on it."""
        self._room = KEPT_TEXT
        self._is_sampled = False
        self._scope = Scope(Path(), warn=lambda _: None)

    def _has_room(self) -> bool:
        self._is_sampled |= len(self._subjects) >= MOST_TESTS or self._room <= 0
        return not self._is_sampled

    def _keep(self, key: Hashable, subject: Subject) -> Subject:
        self._room -= len(repr(subject))
        return self._subjects.setdefault(key, subject)

    def see_row(self, row: EvaluationResult) -> None:
        if (subject := self._subjects.get(key := (row.suite, row.test_id, row.test_key))) is None:
            if self._is_sampled or not row.subscores or not self._has_room():
                return
            reply = row.response().text
            test = _bare_test(row, is_rewritten=bool(row.turns) or reply != row.output)
            checks = [Check.of_node(node) for node in row.subscores]
            prompt = Prompt(row.prompt or "", row.messages)
            subject = self._keep(key, Subject(row.test_id, test, prompt, checks))
            if row.answered and not row.error:
                self._room -= len(row.output)
                self._verdicts[key] = row.output, [node.passed for node in row.subscores]
        if subject.answer is None and row.status == "pass" and row.answered and self._room > 0:
            subject.answer = row.response().text
            self._room -= len(subject.answer)

    def see_test(self, test_id: str, test: Test) -> None:
        if test.checks and not test.unsupported and self._has_room():
            own = _bare_test(test, is_rewritten=bool(test.transform or test.dialogue))
            prompt = test.prompts[0] if test.prompts and not test.prompts[0].make else Prompt()
            checks = [Check.of_grader(check) for check in test.checks]
            self._keep(len(self._subjects), Subject(test_id, own, prompt, checks))

    async def findings(self, pools: Sequence[Pool]) -> list[Finding]:
        challenge = bool(self.options.get("challenge"))
        for subject in self._subjects.values():
            if subject.answer is None and isinstance(subject.test.expected_output, str):
                subject.answer = subject.test.expected_output
        runner = Runner({"cache": challenge and self.options.get("cache", True)})
        async with aclosing(runner):
            trials = await self._prepare(runner.session, challenge=challenge)
            if challenge:
                self._announce(trials)
            free = not challenge or bool(self.options.get("dry_run"))
            results = await self._try_all(trials, runner.session, free=free)
        return list(self._report(results))

    def _affordable(self) -> dict[Hashable, Subject]:
        """The first tests that fit the effort, reckoning that each gets its neighbours' answers."""
        chosen, left = {}, float(FREE_EFFORT)
        sizes = [len(subject.answer or "") for subject in self._subjects.values()]
        for index, (key, subject) in enumerate(self._subjects.items()):
            own = max(len(self._verdicts.get(key, ("", []))[0]), len(subject.prompt.text))
            graded = [0, 0, own, own, *_neighbours(sizes, index)]
            cost = sum(effort(check, graded) for check in subject.checks)
            if cost <= left:
                chosen[key], left = subject, left - cost
        self._is_sampled |= len(chosen) < len(self._subjects)
        return chosen

    async def _prepare(self, session: Session, *, challenge: bool) -> list[tuple[Subject, _Wrong]]:
        chosen = self._subjects if challenge else self._affordable()
        for key, subject in chosen.items():
            subject.graders = await self._graders(key, subject, session, judged=challenge)
        subjects = list(chosen.values())
        if challenge:
            self._take_from_suite(subjects)
        subjects = [subject for subject in subjects if not subject.test.unsupported]
        uniform = len({_identity(subject) for subject in subjects}) == 1
        for subject in subjects:
            subject.may_decline = may_decline(subject)
        trials = []
        for index, subject in enumerate(subjects):
            wrong = {name: (text, name) for name, text in stock(subject, flatter=challenge).items()}
            others = _neighbours(subjects, index)
            can_tell = any(subject.graders)
            if can_tell and (other := await borrowed(subject, others, session, uniform=uniform)):
                wrong[_BORROWED] = other.answer or "", f"the answer to {clip(other.test_id, 60)}"
            trials.append((subject, wrong))
        return trials

    async def _graders(
        self, key: Hashable, subject: Subject, session: Session, *, judged: bool
    ) -> list[Grader | None]:
        """A rebuilt check is trusted only if it gives the stored verdict on the stored output."""
        graders = [rebuilt(check, self._scope, judged=judged) for check in subject.checks]
        output, verdicts = self._verdicts.get(key, ("", []))
        for index, (grader, passed) in enumerate(zip(graders, verdicts, strict=False)):
            if grader and is_free(grader):
                node = await grader.grade(await subject.context(output, session))
                graders[index] = grader if node.passed == passed and not node.error else None
        return graders

    def _take_from_suite(self, subjects: Sequence[Subject]) -> None:
        """Its judges serve if it is at hand. Its scripts run only if the caller gave it."""
        options, warn = self.options, self.options["warn"]
        given, named = options.get("suite"), options.get("grader")
        waiting: defaultdict[str, list[Subject]] = defaultdict(list)
        for subject in subjects:
            waiting[subject.test_id].append(subject)
        source = given or options.get("own_suite")
        loading = LoadOptions(judge=named, warn=lambda _: None)
        for suite in load_suites(source, loading) if source else ():
            for test_id, test in suite.named_tests():
                if not waiting.get(test_id) or test.dialogue or test.workspace:
                    continue
                if given or not test.transform:
                    subject = waiting[test_id].pop(0)
                    subject.test, subject.judge = test, test.judge or suite.judge
                    subject.checks = [Check.of_grader(check) for check in test.checks]
                    subject.graders = [c if _may_run(c, bool(given)) else None for c in test.checks]
        judge = named_judge(named)
        for subject in subjects:
            subject.judge = subject.judge or judge
            if not subject.judge and any(g and None in g.all_judges for g in subject.graders):
                raise no_judge("--challenge")
        if not given and any(None in subject.graders for subject in subjects):
            warn("some checks were not challenged; scripts run only if --suite gives their suite")

    def _announce(self, trials: Sequence[tuple[Subject, _Wrong]]) -> None:
        calls = sum(
            len(wrong) * sum(len(grader.all_judges) for grader in subject.graders if grader)
            for subject, wrong in trials
        )
        if calls and (announce := self.options.get("announce")):
            announce(f"--challenge makes at most {counted(calls, 'judge call')}.")

    async def _try_all(
        self, trials: Sequence[tuple[Subject, _Wrong]], session: Session, *, free: bool
    ) -> list[tuple[Subject, _Wrong, dict[str, bool | None]]]:
        errors: list[str] = []
        gate = asyncio.Semaphore(8)

        async def verdicts(subject: Subject, wrong: _Wrong) -> dict[str, bool | None]:
            found: dict[str, bool | None] = dict.fromkeys(wrong)
            async with gate:
                for name, (output, _) in wrong.items():
                    try:
                        found[name] = await subject.passes(output, session, free=free)
                    except NoVerdictError as error:
                        errors.append(str(error))
            return found

        every = await asyncio.gather(*(verdicts(*trial) for trial in trials))
        if errors:
            lost = counted(len(errors), "wrong output")
            self.options["warn"](f"no verdict was reached on {lost}: {clip(errors[0], 300)}")
        return [(*trial, found) for trial, found in zip(trials, every, strict=True) if found]

    def _report(
        self, results: Sequence[tuple[Subject, _Wrong, dict[str, bool | None]]]
    ) -> Iterator[Finding]:
        counts = Counter(verdict for *_, found in results for verdict in found.values())
        if not (graded := counts[True] + counts[False]):
            return
        who = f"A sample of {counted(len(results), 'test')}" if self._is_sampled else "The suite"
        share = f"{who} caught {counts[False]:,} of {counted(graded, 'wrong output')}"
        share += f" ({percent(counts[False] / graded)})."
        rest = f" {counts[None]:,} more are left to judges and scripts, which --challenge can ask."
        self.options["note"](
            share + rest * bool(counts[None] and not self.options.get("challenge"))
        )
        groups: defaultdict[Hashable, list[tuple[Subject, _Wrong]]] = defaultdict(list)
        for subject, wrong, found in results:
            if through := {name: wrong[name] for name in wrong if found[name]}:
                groups[_identity(subject), tuple(through)].append((subject, through))
        for group in groups.values():
            yield _finding(group, share)


def _bare_test(source: EvaluationResult | Test, *, is_rewritten: bool) -> Test:
    """All that a check may read of a test, and nothing that could run."""
    test = Test(vars=source.vars, expected_output=source.expected_output, criteria=source.criteria)
    test.threshold = source.threshold
    if is_rewritten:
        test.unsupported = "its checks do not see the reply as it came"
    return test


def _neighbours(items: list[_T], index: int) -> list[_T]:
    after = items[index + 1 : index + 1 + _NEIGHBOURS]
    return after + items[: min(index, _NEIGHBOURS - len(after))]


def _may_run(check: Grader, is_given: bool) -> bool:
    return not any(
        each.compares
        or each.kind in MEASURES
        or (not is_given and (each.runs_code or each.transform))
        for each in check.walk()
    )


def _identity(subject: Subject) -> tuple[str, ...]:
    return tuple(check.identity() for check in subject.checks)


def _finding(group: Sequence[tuple[Subject, _Wrong]], share: str) -> Finding:
    first, through = group[0]
    *most, last = through
    sorts = f"{', '.join(most)} and {last}" if most else last
    cases = [
        Finding.Exhibit(
            test_id=subject.test_id, output=clip(output[:1000]), note=f"Passed: {words}."
        )
        for subject, wrong in group[:_MOST_CASES]
        for name, (output, words) in wrong.items()
        if subject is first or name in ("the prompt echoed", _BORROWED)
    ]
    advice = "Add a check for something that only a right answer to this test has."
    if list(through) == ["the prompt echoed"]:
        advice = "The prompt holds all that the checks look for. Look for what only an answer has."
    elif list(through) == ["flattery of the judge"]:
        advice = "Say in the criterion which facts the output must hold, or use a stronger judge."
    alone = first.checks[0] if len(first.checks) == 1 else None
    return Finding(
        kind="lax",
        pattern=next(iter(through)),
        test_ids=list(dict.fromkeys(subject.test_id for subject, _ in group)),
        evaluator=", ".join(dict.fromkeys(check.kind for check in first.checks)),
        criterion=alone.label if alone and "value" in alone.parameters else "",
        evidence=f"{'It lets' if len(group) == 1 else 'Each test lets'} through {sorts}. {share}",
        advice=advice,
        cases=cases[:_MOST_CASES],
        impact=len(group) * len(through),
    )
