"""Puts each pair of stored outputs to a judge, and counts who won."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from agentv_core import (
    BaseTest,
    Context,
    EvaluationResult,
    NoVerdictError,
    Prompt,
    Response,
    Runner,
    Session,
    Spend,
    Target,
    clip,
)
from agentv_plugins.compare.estimates import Sample
from agentv_plugins.compare.grouping import Grouping
from agentv_plugins.compare.listing import LISTED, entry
from agentv_plugins.compare.model import Change, Pairwise, WinRate
from agentv_plugins.compare.options import CompareOptions
from agentv_plugins.toolkit.comparing.changes import Pair
from agentv_plugins.toolkit.judging.asking import Asker
from agentv_plugins.toolkit.judging.pairs import Preference, prefer

_PAIRS_AT_ONCE = 16
_NO_REPLY = Response()


@dataclass(slots=True)
class _Match:
    """How the repeats of one test fared. `first` is the earlier run, and `second` the later."""

    pair: Pair
    counts: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)

    @property
    def lead(self) -> int:
        return self.counts["second"] - self.counts["first"]

    def add(self, outcome: str, reason: str) -> None:
        self.counts[outcome] += 1
        self.reasons.setdefault(outcome, clip(reason, 300))

    def add_picks(self, found: Preference, one: str, other: str) -> None:
        self.counts["asked"] += bool(found.picks)
        self.counts["identical"] += found.outcome == "equal" and not found.picks
        if len(one) != len(other):
            longer = "first" if len(one) > len(other) else "second"
            self.counts["longer"] += found.picks.count(longer)
            self.counts["picks"] += len(found.picks) - found.picks.count("equal")


@dataclass
class _Judging:
    criterion: str
    judge: Target
    session: Session
    meter: Spend.Meter = field(default_factory=Spend.Meter)

    async def play(self, pair: Pair) -> _Match:
        """Repeats meet in order. Those that one run has beyond the other's are left out."""
        match = _Match(pair)
        olds, news = (
            sorted(cell.rows(), key=lambda row: row.repeat) for cell in (pair.before, pair.after)
        )
        for old, now in zip(olds, news, strict=False):
            try:
                found = await self._prefer(old, now)
            except NoVerdictError as error:
                match.add("error", str(error))
            else:
                match.add(found.outcome, found.reason)
                match.add_picks(found, old.output, now.output)
        return match

    async def _prefer(self, old: EvaluationResult, now: EvaluationResult) -> Preference:
        for side, row in (("earlier", old), ("later", now)):
            if not row.answered:
                raise NoVerdictError(
                    f"the {side} run has no output: {row.error or 'none was saved'}"
                )
        if old.vars and now.vars and old.vars != now.vars:
            raise NoVerdictError("its vars were edited, so the outputs answer different questions")
        if old.files or now.files:
            raise NoVerdictError("the results do not hold the test's attachments")
        first, second = self._asker(old), self._asker(now)
        try:
            return await prefer(first, second, self.criterion)
        finally:
            for _, reply in (*first.ctx.calls, *second.ctx.calls):
                if reply != _NO_REPLY:
                    self.meter.add(reply)

    def _asker(self, row: EvaluationResult) -> Asker:
        asker = Asker.of(self._context(row))
        return replace(asker, seen={**asker.seen, "file_changes": row.file_changes or ""})

    def _context(self, row: EvaluationResult) -> Context:
        test = BaseTest(
            id=row.test_id,
            vars=row.vars,
            expected_output=row.expected_output,
            criteria=row.criteria,
            history=row.history or (),
        )
        return Context(
            row.output,
            row.vars,
            prompt=Prompt(row.prompt or "", row.messages),
            response=row.response(),
            test=test,
            judge=self.judge,
            session=self.session,
            turns=[Context(turn.text) for turn in row.turns or ()],
        )


async def judge_pairs(
    pairs: Sequence[Pair],
    criterion: str,
    judge: Target,
    grouping: Grouping,
    options: CompareOptions,
) -> Pairwise:
    """Which run's outputs meet the criterion better."""
    played: dict[Pair, _Match] = {}
    waiting = iter(pairs)
    jobs, limit = options.get("jobs"), options.get("limit", LISTED)
    report = options.get("progress") or (lambda _done, _total: None)

    async def work() -> None:
        for pair in waiting:
            played[pair] = await judging.play(pair)
            report(len(played), len(pairs))

    async with aclosing(Runner({"jobs": jobs, "cache": options.get("cache", True)})) as runner:
        judging = _Judging(criterion, judge, runner.session)
        await asyncio.gather(*(work() for _ in range(jobs or _PAIRS_AT_ONCE)))
    matches = [played[pair] for pair in pairs]
    columns = defaultdict(list)
    for match in matches:
        columns[match.pair.label].append(match)
    return Pairwise(
        criterion=criterion,
        judge=judge.label,
        win_rates=[_win_rate(label, None, column, grouping) for label, column in columns.items()],
        groups=[
            _win_rate(label, name, group, grouping)
            for label, column in columns.items()
            for name, group in grouping.split(column, lambda match: match.pair.after)
        ],
        wins=_listed([m for m in matches if m.lead > 0], "second", limit),
        losses=_listed([m for m in matches if m.lead < 0], "first", limit),
        errors=[entry(m.pair, m.reasons["error"]) for m in matches if m.counts["error"]],
        spend=judging.meter.total(),
    )


def _listed(matches: Sequence[_Match], outcome: str, limit: int | None) -> list[Change]:
    return [
        entry(match.pair, match.reasons[outcome], in_full=limit is None or place < limit)
        for place, match in enumerate(matches)
    ]


def _win_rate(
    target: str, group: str | None, matches: Sequence[_Match], grouping: Grouping
) -> WinRate:
    points, counts = Sample(), Counter[str]()
    for match in matches:
        counts.update(own := match.counts)
        ties = own["equal"] + own["split"]
        if size := own["first"] + own["second"] + ties:
            points.add(own["second"] + ties / 2, size, grouping.cluster(match.pair.after))
    return WinRate(
        target=target,
        group=group,
        wins=counts["second"],
        losses=counts["first"],
        ties=counts["equal"] + counts["split"],
        identical=counts["identical"],
        flips=counts["split"],
        errors=counts["error"],
        win_rate=points.mean if points.size else None,
        interval=points.interval if points.size else None,
        flip_rate=counts["split"] / counts["asked"] if counts["asked"] else None,
        longer_rate=counts["longer"] / counts["picks"] if counts["picks"] else None,
    )
