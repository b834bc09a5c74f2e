"""With `--model`: a model proposes checks and near misses, and the judge tries to refute them."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from agentv_core import (
    AgentVError,
    Context,
    Finding,
    Judgement,
    NoVerdictError,
    Pool,
    Rule,
    Runner,
    Scope,
    Session,
    SuiteError,
    Target,
    clip,
)
from agentv_plugins.analyzer.checks import Doubt, Reading, is_inert, strings
from agentv_plugins.analyzer.criteria import in_place_of, slots_of
from agentv_plugins.analyzer.forecast import forecast
from agentv_plugins.analyzer.judges import Bench, benches
from agentv_plugins.analyzer.language.literals import mask
from agentv_plugins.analyzer.language.meaning import needs_understanding
from agentv_plugins.analyzer.language.weakness import Weakness, concrete, weakness
from agentv_plugins.analyzer.questions import NEAR_MISSES, Review, question, review_in
from agentv_plugins.analyzer.replay import Trial, replay, stored
from agentv_plugins.analyzer.upgrades import by_size, examine, is_swappable, upgrade
from agentv_plugins.analyzer.weak import weak_finding
from agentv_plugins.toolkit.display.wording import counted

MOST_ASKED = 500
"""Criteria. Those with the most verdicts go first."""
FEWEST_OF_A_VERDICT = 2
"""Near misses that the judge must pass, and as many that it must fail. A split needs one less."""
_SHORTEST_CRITERION = 3
"""Words."""
_OF_THE_JUDGE = ("provider", "votes")


def _keeps_subject(criterion: str, rewritten: Sequence[str]) -> bool:
    subject, said = concrete(criterion), " ".join(rewritten).lower()
    is_whole = all(len(text.split()) >= _SHORTEST_CRITERION for text in rewritten)
    return is_whole and 2 * sum(word[:5] in said for word in subject) >= len(subject)


def _checks_it_all(criterion: str, checks: Sequence[object], *, is_read: bool) -> bool:
    """Whether the checks can be all that the criterion means, whatever a few outputs show.

    `is_read` says that the fixed rules have found a plain check in it too.
    """
    sought = re.sub("[^a-z]", "", "".join(strings(checks)).lower())
    spelt = [each.text for each in mask(criterion[:2000]).literals if each.kind == "code"]
    names = (re.findall("[a-z]{3,}", text.lower()) for text in spelt)
    is_left_out = any(parts and not any(part in sought for part in parts) for parts in names)
    return not is_left_out and (is_read or not needs_understanding(criterion))


def _weak(pool: Pool, review: Review | None) -> Finding | None:
    found = weakness(pool.criterion)
    if review is None or "weak" not in review.model_fields_set:
        return weak_finding(pool, found) if found else None
    if not review.weak:
        return None
    rewritten = (review.rewrite or [])[:3]
    kept = rewritten if _keeps_subject(pool.criterion, rewritten) else []
    return weak_finding(pool, found or Weakness(review.weak, ()), kept, by_model=not found)


async def _ruled(bench: Bench, outputs: Sequence[str], session: Session) -> list[Judgement]:
    blank = Judgement("", "", "", False, 0, "", dict(bench.test.vars), 0, False, None, None, None)
    rulings = await asyncio.gather(
        *(bench.rule(output, session) for output in outputs), return_exceptions=True
    )
    runs = []
    for output, ruling in zip(outputs, rulings, strict=True):
        if isinstance(ruling, BaseException):
            raise ruling
        runs.append(replace(blank, output=output, passed=ruling[0], reason=ruling[1]))
    return runs


def _split(pool: Pool, trial: Trial, bench: Bench, rest: str, tried: str) -> Finding:
    judge = {key: value for key, value in bench.check.parameters.items() if key in _OF_THE_JUDGE}
    checks = [*trial.reading.checks, {"type": "llm-rubric", "value": rest, **judge}]
    return Finding(
        kind="split",
        pattern="model",
        test_ids=list(pool.test_ids),
        evaluator=pool.evaluator,
        criterion=pool.criterion,
        evidence=f"A model split it into a plain part and a judged one. {tried} The plain part "
        f"holds for {counted(len(trial.runs), 'stored output')} that the judge passed.",
        advice=f"Replace it with the suggestion, which leaves the judge the rest: “{rest}”",
        suggestion=in_place_of(pool, checks),
        replay=Finding.Replay(agree=len(trial.runs), total=len(trial.runs)),
        impact=(len(pool.runs) or len(pool.test_ids)) / 2,
    )


async def _tested(
    pool: Pool, review: Review, bench: Bench, session: Session, *, is_read: bool
) -> Finding | None:
    """The proposal, if it survives. The free tests come first."""
    slots, rest = slots_of(pool), (review.rest or "").strip()
    outputs = list(dict.fromkeys(filter(str.strip, review.near_misses or ())))[:NEAR_MISSES]
    if not (review.checks and is_swappable(pool)) or len(outputs) < 2 * FEWEST_OF_A_VERDICT:
        return None
    is_usable = pool.wanted and len(rest.split()) >= _SHORTEST_CRITERION and is_inert(rest, slots)
    if not (is_usable if rest else _checks_it_all(pool.criterion, review.checks, is_read=is_read)):
        return None
    reading = Reading(tuple(review.checks), "model", Doubt.MUCH)
    trial = await replay(reading, [r for r in stored(pool.runs) if r.passed or not rest], slots)
    if trial is None or trial.misses:
        return None
    rulings = await _ruled(bench, outputs, session)
    challenge = await replay(reading, rulings, slots)
    passes = sum(run.passed for run in rulings)
    if challenge is None or min(passes, len(rulings) - passes) < FEWEST_OF_A_VERDICT - bool(rest):
        return None
    agreed = f"the judge on all {len(outputs)} near misses, which were written to part them."
    if not rest:
        source = f"A model proposed this. It agrees with {agreed}"
        finding = None if challenge.misses else upgrade(pool, trial, source)
    else:
        differs = {run.output: run.passed for run, _ in challenge.misses}
        if any(differs.values()):  # the plain part fails what the whole passes
            return None
        held = [run for run in rulings if run.passed or run.output in differs]
        again = await _ruled(bench.on(rest), [run.output or "" for run in held], session)
        if [run.passed for run in again] != [run.passed for run in held]:
            return None
        finding = _split(pool, trial, bench, rest, f"Together they agree with {agreed}")
    if finding:
        finding.cases = [
            Finding.Exhibit(
                test_id="near miss",
                output=clip(run.output or ""),
                note=f"Both {'passed' if run.passed == pool.wanted else 'failed'} it.",
            )
            for run in {run.passed: run for run in rulings}.values()
        ]
    return finding


class Proposals(Rule):
    """What `Upgrades` and `WeakCriteria` report, when there is a model to ask."""

    kinds = ("upgrade", "split", "disagreement", "weak")

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._failures: list[str] = []

    async def findings(self, pools: Sequence[Pool]) -> list[Finding]:
        if not self.options.get("model"):
            return []
        found: list[Finding | None] = []
        asked: list[tuple[Pool, Finding | None]] = []
        left = 0
        for rank, pool in enumerate(by_size(pools)):
            own, is_sure = await examine(pool, rank) or (None, False)
            if not is_sure and len(asked) < MOST_ASKED:
                asked.append((pool, own))
            else:
                found += [own, _weak(pool, None)]
                left += not is_sure
        if left:
            self.options["warn"](
                f"the model was asked about {MOST_ASKED} criteria, and not {left:,} more"
            )
        return list(filter(None, found + await self._ask(asked)))

    async def _ask(self, asked: Sequence[tuple[Pool, Finding | None]]) -> list[Finding | None]:
        options, pools = self.options, [pool for pool, _ in asked]
        model = Scope().target(options["model"])
        judged = benches(pools, options.get("suite"), options.get("grader"))
        async with aclosing(Runner({"cache": options.get("cache", True)})) as runner:
            if announce := options.get("announce"):
                announce(forecast(model, pools, judged, runner.session))
            if options.get("dry_run"):
                return [each for pool, own in asked for each in (own, _weak(pool, None))]
            for target in (model, *(judge for bench in judged for judge in bench.panel)):
                if target.unready:
                    raise SuiteError(target.unready)
            reviews = (
                self._review(*pair, model, bench, runner.session)
                for pair, bench in zip(asked, judged, strict=True)
            )
            found = [each for both in await asyncio.gather(*reviews) for each in both]
        if self._failures and len(self._failures) == len(asked):
            raise AgentVError(f"no criterion could be reviewed: {self._failures[0]}")
        if self._failures:
            count = f"{len(self._failures):,} of {len(asked):,}"
            options["warn"](f"{count} criteria could not be reviewed: {self._failures[0]}")
        return found

    async def _review(
        self, pool: Pool, own: Finding | None, model: Target, bench: Bench, session: Session
    ) -> list[Finding | None]:
        try:
            ctx = Context("", judge=model, session=session)
            review = await ctx.ask(question(pool), parse=review_in)
            tested = await _tested(pool, review, bench, session, is_read=own is not None)
            return [tested, _weak(pool, review)]
        except NoVerdictError as error:
            self._failures.append(str(error))
            return [own, _weak(pool, None)]
