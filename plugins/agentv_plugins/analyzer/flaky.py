"""Verdicts that change between repeats, or between judges."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from sys import getsizeof, intern
from typing import Any, NamedTuple

from agentv_core import EvaluationResult, Finding, Pool, Rule, SubScore, clip
from agentv_plugins.analyzer.diagnosis.marks import exhibit
from agentv_plugins.analyzer.pooling import MOST_CRITERIA, is_judged
from agentv_plugins.analyzer.trees import wording

MOST_CASES = 4
_KEPT = 400
"""Characters of an output or a reason to hold, of which the start is shown."""
_ROOM = 20_000_000
"""Bytes of such texts. Later repeats are still compared, but not quoted."""


class _Verdict(NamedTuple):
    name: str
    criterion: str
    judged: bool
    passed: bool
    reason: str


class _Repeat(NamedTuple):
    number: int
    status: str
    answer: int | None
    """A hash of all that the target did. `None` if that was not stored."""
    cached: bool
    output: str
    error: str
    verdicts: list[_Verdict]


_bare = lru_cache(maxsize=1024)(_Verdict)


def _verdicts(row: EvaluationResult, *, quoted: bool) -> list[_Verdict]:
    found, pending = [], row.subscores[::-1]
    while pending:
        node = pending.pop()
        if (children := node.children) and node.aggregation != "majority":
            pending += children[::-1]
        elif node.has_verdict and node.weight:
            voter = children[0] if children else node
            if not quoted:
                found.append(_bare(node.name, "", is_judged(voter), node.passed, ""))
                continue
            reason = (node.reason or "")[:_KEPT]
            found.append(_Verdict(node.name, wording(voter), is_judged(voter), node.passed, reason))
    return found


def _exhibit(case: tuple[str, ...], repeat: _Repeat, note: str) -> Finding.Exhibit:
    return Finding.Exhibit(
        test_id=case[0],
        target=case[1],
        prompt_label=case[2],
        repeat=repeat.number,
        output=clip(repeat.output),
        note=clip(note),
    )


def _flaky(case: tuple[str, ...], repeats: int, **fields: Any) -> Finding:
    return Finding(kind="flaky", test_ids=[case[0]], impact=2 * repeats, **fields)


def _flips(case: tuple[str, ...], repeats: list[_Repeat]) -> Iterator[Finding]:
    """Checks that gave both verdicts to one and the same answer."""
    seen: defaultdict[tuple[int, int, str], dict[bool, tuple[_Repeat, _Verdict]]] = defaultdict(
        dict
    )
    for repeat in repeats:
        if repeat.answer is not None and repeat.status != "error":
            for place, verdict in enumerate(repeat.verdicts):
                seen[repeat.answer, place, verdict.name][verdict.passed] = (repeat, verdict)
    for both in {key[1:]: both for key, both in seen.items() if len(both) == 2}.values():
        verdict = both[True][1]
        who = "judge" if verdict.judged else "check"
        yield _flaky(
            case,
            len(repeats),
            pattern=who,
            evaluator=verdict.name,
            criterion=verdict.criterion,
            evidence=f"The {who} both passed and failed the same output of {case[1]}.",
            advice="Make the criterion concrete, use a plain check, or let several judges vote."
            if verdict.judged
            else "It depends on something besides the output, such as time. Give it more margin.",
            cases=[
                _exhibit(case, repeat, f"{'Passed' if passed else 'Failed'}. {said.reason}")
                for passed, (repeat, said) in both.items()
            ],
        )


def _varies(case: tuple[str, ...], graded: list[_Repeat]) -> Iterator[Finding]:
    """Different answers, each with a steady verdict of its own."""
    statuses: defaultdict[int | None, set[str]] = defaultdict(set)
    for repeat in graded:
        statuses[repeat.answer].add(repeat.status)
    unknown = None in statuses
    steady = [repeat for repeat in graded if unknown or len(statuses[repeat.answer]) == 1]
    examples = {repeat.status: repeat for repeat in steady}
    if len(examples) < 2:
        return
    failed = next((verdict for verdict in examples["fail"].verdicts if not verdict.passed), None)
    count = (
        f"{sum(r.status == 'pass' for r in graded)} of {len(graded)} repeats on {case[1]} passed"
    )
    yield _flaky(
        case,
        len(graded),
        pattern="unknown" if unknown else "model",
        evaluator=failed.name if failed else "",
        criterion=failed.criterion if failed else "",
        evidence=f"{count}. The outputs were not stored, so the cause cannot be told."
        if unknown
        else f"{count}, with different outputs: the model varies.",
        advice="If the failing output is fine, loosen the check. If not, fix the prompt, "
        "or gate on a pass rate.",
        cases=[_exhibit(case, r, f"{status.capitalize()}ed.") for status, r in examples.items()],
    )


class Flaky(Rule):
    """Tells a judge that flips from a model that varies, and both from errors."""

    kinds = ("flaky", "cached")

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._cases: defaultdict[tuple[str, ...], list[_Repeat]] = defaultdict(list)
        self._room = _ROOM

    def see_row(self, row: EvaluationResult) -> None:
        if row.repeats == 1 or row.status == "unchecked":
            return
        calls = [(call.tool, call.input) for call in row.tool_calls or ()]
        answer = hash((row.output, repr(calls), row.file_changes)) if row.answered else None
        case = (row.test_id, row.target, row.prompt_label, row.suite, row.key or row.test_key)
        kept = _KEPT * (self._room > 0)
        output, error = row.output[:kept], (row.error or "")[:kept]
        verdicts = _verdicts(row, quoted=bool(kept))
        if kept:
            self._room -= sum(map(getsizeof, (output, error, *chain.from_iterable(verdicts))))
        status = intern(row.status)
        self._cases[case].append(
            _Repeat(row.repeat, status, answer, row.cached, output, error, verdicts)
        )

    def findings(self, pools: Sequence[Pool]) -> Iterator[Finding]:
        copied: dict[str, None] = {}
        for case, repeats in self._cases.items():
            if len(repeats) < 2:
                continue
            yield from _flips(case, repeats)
            graded = [repeat for repeat in repeats if repeat.status != "error"]
            yield from _varies(case, graded)
            if errors := [repeat for repeat in repeats if graded and repeat.status == "error"]:
                yield _flaky(
                    case,
                    len(errors),
                    pattern="errors",
                    evidence=f"{len(errors)} of {len(repeats)} repeats on {case[1]} were errors.",
                    advice="This is the provider or a script, not the answers. Fix the cause.",
                    cases=[_exhibit(case, errors[0], errors[0].error)],
                )
            elif len({r.answer for r in graded}) == 1 and sum(not r.cached for r in graded) <= 1:
                copied[case[0]] = None
        if copied:
            yield Finding(
                kind="cached",
                test_ids=list(copied),
                evidence="The repeats are one output replayed from a cache, so they prove nothing "
                "about the model's stability.",
                advice="Run again with --no-cache.",
                impact=len(copied) / 2,
            )


def _majorities(nodes: Sequence[SubScore]) -> Iterator[SubScore]:
    for node in nodes:
        if children := node.children:
            if node.aggregation == "majority" and node.has_verdict:
                yield node
            yield from _majorities(children)


class Votes(Rule):
    """Criteria on which the judges of one vote disagree."""

    kinds = ("disagreement",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._votes: Counter[tuple[str, str]] = Counter()
        self._split: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._cases: defaultdict[tuple[str, str], list[Finding.Exhibit]] = defaultdict(list)

    def see_row(self, row: EvaluationResult) -> None:
        for node in _majorities(row.subscores):
            if not (voters := node.graded_children) or not all(map(is_judged, voters)):
                continue
            if len({wording(voter) for voter in voters if voter.criteria}) > 1:
                continue  # a majority of different checks, not of judges
            key = (node.name, wording(voters[0]))
            if len(self._votes) >= MOST_CRITERIA and key not in self._votes:
                continue
            self._votes[key] += 1
            if len({voter.passed for voter in voters}) == 1:
                continue
            self._split[key].append(row.test_id)
            if len(self._cases[key]) < MOST_CASES:
                note = ", ".join(
                    f"{v.name} {'passed' if v.passed else 'failed'} it" for v in voters
                )
                self._cases[key].append(exhibit(row, note))

    def findings(self, pools: Sequence[Pool]) -> Iterator[Finding]:
        for key, tests in self._split.items():
            yield Finding(
                kind="disagreement",
                pattern="votes",
                test_ids=list(dict.fromkeys(tests)),
                evaluator=key[0],
                criterion=key[1],
                evidence=f"The judges disagreed in {len(tests):,} of {self._votes[key]:,} votes.",
                advice="Read the cases, decide them yourself, and say so in the criterion.",
                cases=self._cases[key],
                impact=2 * len(tests),
            )
