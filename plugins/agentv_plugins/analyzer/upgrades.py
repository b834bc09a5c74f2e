"""Judged criteria that a plain check can replace."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from agentv_core import Finding, Judgement, Pool, Rule, clip, mean_interval, redact, to_text
from agentv_plugins.analyzer import limits
from agentv_plugins.analyzer.checks import Doubt, opposite
from agentv_plugins.analyzer.criteria import caveats, in_place_of, rubrics, slots_of
from agentv_plugins.analyzer.language.cores import read_cores
from agentv_plugins.analyzer.language.framing import headline
from agentv_plugins.analyzer.language.reader import read
from agentv_plugins.analyzer.reasons import cited, only_looks_for
from agentv_plugins.analyzer.replay import SAMPLE, Trial, best, stored
from agentv_plugins.analyzer.spending import saved_by_dropping, weight

MOST_CASES = 5
MOST_EXPLAINED = 1000
"""Criteria whose reasons are read, which is slow. Those with the most verdicts go first."""

_FRAGMENT = re.compile(r"\w{1,3}|[$€£]?[\d.,]{1,4}(?:%.*| [a-z].*)?")
_READ_FIRST = " Read the disagreeing cases first: a judge often miscounts or overlooks."
_FENCED = (
    " The judge passes JSON in a code fence, and `is-json` does not; to allow one, "
    "write `contains-json`."
)
_DEMANDS = {
    "substring": "a given text",
    "prefix": "how the output starts",
    "suffix": "how the output ends",
    "exact": "the exact output",
    "pattern": "a format that a pattern describes",
    "count": "how often something occurs",
    "length": "a length",
    "case": "letter case",
    "json": "the validity or shape of JSON",
    "json field": "the value of a JSON field",
}


def _word(passed: bool) -> str:
    return "passed" if passed else "failed"


def _exhibit(run: Judgement, found: str, *, wanted: bool) -> Finding.Exhibit:
    passed = run.passed == wanted
    check = f"The check {_word(not passed)} it" + f" ({clip(found, 80)})" * bool(found)
    judge = f"the judge {_word(passed)} it" + f": {clip(run.reason)}" * bool(run.reason)
    output = clip(run.output or "")
    return Finding.Exhibit(
        test_id=run.test_id, target=run.target, output=output, note=f"{check}; {judge}"
    )


@cache
def _lowest_agreement(agreed: int, distinct: int) -> float:
    return mean_interval({(1, 1): agreed, (0, 1): distinct - agreed})[0]


def _proof(trial: Trial, pool: Pool) -> str:
    """What the replay shows, and how little."""
    runs = trial.runs
    if not runs:
        why = (
            "The outputs were not stored, or are of conversations"
            if pool.runs
            else "A suite has no outputs"
        )
        return f"{why}, so this rests on the wording alone and was not replayed."
    said = [f"Replay agrees with the judge on {len(runs) - len(trial.misses):,} of {len(runs):,}."]
    if len(runs) < len(pool.runs):
        said.append(f"{len(pool.runs) - len(runs):,} more had no output to replay.")
    if (distinct := len({run.output for run in runs})) < 30:
        agreed = max(distinct - len({run.output for run, _ in trial.misses}), 0)
        low = _lowest_agreement(agreed, distinct)
        outputs = (
            "1 distinct output proves" if distinct == 1 else f"{distinct} distinct outputs prove"
        )
        said.append(f"{outputs} little: true agreement could be as low as {low:.0%}.")
    if len({run.passed for run in runs}) == 1:
        verdict = _word(runs[0].passed == pool.wanted)
        said.append(f"The judge {verdict} them all, so the other verdict is untested.")
    elif all(run.score in (0, 1) for run in runs):
        said.append("Its scores were only ever 0 or 1.")
    return " ".join(said)


def _finding(kind: str, pool: Pool, trial: Trial, evidence: str, advice: str) -> Finding:
    checks = list(trial.reading.checks) if pool.wanted else [opposite(trial.reading.checks)]
    total = len(trial.runs)
    return Finding(
        kind=kind,
        test_ids=list(pool.test_ids),
        evaluator=pool.evaluator,
        criterion=pool.criterion,
        pattern=trial.reading.pattern,
        evidence=evidence,
        advice=advice,
        suggestion=in_place_of(pool, checks),
        replay=Finding.Replay(agree=total - len(trial.misses), total=total),
        cases=[_exhibit(*miss, wanted=pool.wanted) for miss in trial.misses[:MOST_CASES]],
        impact=(len(pool.runs) or len(pool.test_ids)) / 2 + 3 * len(trial.misses),
    )


def _on_fences(trial: Trial) -> str:
    is_fenced = any(run.passed and "```" in (run.output or "") for run, _ in trial.misses)
    return _FENCED if is_fenced and trial.reading.pattern == "json" else ""


def upgrade(pool: Pool, trial: Trial, source: str) -> Finding:
    alone = all(role.alone for role in pool.roles)
    advice = (
        "Replace the judged check with the suggestion."
        if alone
        else "Take this criterion out of its rubric, and add the suggestion."
    )
    advice += caveats(pool)
    if trial.misses:
        advice += _on_fences(trial) or _READ_FIRST
    evidence = f"{source} {_proof(trial, pool)}"
    finding = _finding("upgrade", pool, trial, evidence, advice)
    finding.impact *= 2
    if pool.runs:
        finding.savings = saved_by_dropping(pool.runs)
        finding.impact += weight(finding.savings)
    return finding


def is_swappable(pool: Pool) -> bool:
    """A negated list passes if any one line fails, so no line of it can be swapped by itself."""
    if pool.transformed or any(role.bound for role in pool.roles):
        return False
    return pool.wanted or all(role.alone for role in pool.roles)


def _seeks_a_fragment(pool: Pool, slots: frozenset[str]) -> bool:
    """A var cannot go into a pattern, and a plain search finds 15 in 150, or Go in good."""
    values = (to_text(run.vars[name]) for run in pool.runs for name in slots)
    return any(map(_FRAGMENT.fullmatch, values))


def by_size(pools: Sequence[Pool]) -> list[Pool]:
    return sorted(rubrics(pools), key=lambda pool: -len(pool.runs))


async def examine(pool: Pool, rank: int) -> tuple[Finding, bool] | None:
    """What the wording or the judge's reasons show, and whether that is beyond doubt.

    `rank` is its place in `by_size`.
    """
    if not is_swappable(pool):
        return None
    slots, runs = slots_of(pool), stored(pool.runs)
    if readings := read(redact(pool.criterion), slots):
        if readings[0].pattern == "substring" and _seeks_a_fragment(pool, slots):
            return None
        if (trial := await best(readings, runs, slots)) is None:
            return None
        source = f"The whole criterion is about {_DEMANDS[trial.reading.pattern]}."
        is_sure = trial.reading.doubt == Doubt.NONE
        if trial.convinces:
            return upgrade(pool, trial, source), is_sure
        advice = (
            "Read the cases. If the judge is wrong, use the suggestion. If it is right, "
            "the criterion means more than it says, so reword it."
        ) + _on_fences(trial)
        evidence = f"{source} {_proof(trial, pool)}"
        return (_finding("disagreement", pool, trial, evidence, advice), True) if is_sure else None
    if rank >= MOST_EXPLAINED:
        return None
    whole = redact(pool.criterion) if runs else ""
    if (criterion := headline(whole)) != whole:
        trial = await best([r.doubted(Doubt.MUCH) for r in read(criterion, slots)], runs, slots)
        if trial and trial.convinces:
            source = f"Apart from how to grade, it is about {_DEMANDS[trial.reading.pattern]}."
            return upgrade(pool, trial, source), False
    passing = [run.output or "" for run in runs[:SAMPLE] if run.passed]
    for core in read_cores(criterion, passing, slots) if passing else ():
        if not ((trial := await best(core.readings, runs, slots)) and trial.convinces):
            continue
        demand = _DEMANDS[trial.reading.pattern]
        if core.is_telling:
            source = f"The criterion spells out {demand}, and says little else."
            return upgrade(pool, trial, source), False
        if only_looks_for(trial.reading, criterion, runs):
            source = f"The criterion says more, but the judge's reasons are only about {demand}."
            return upgrade(pool, trial, source), False
    trial = await best(cited(pool.criterion, runs), runs)
    if trial and trial.convinces:
        value = trial.reading.checks[0].get("value")
        sought = f": “{clip(to_text(value), 80)}”" if value else ""
        demand = _DEMANDS[trial.reading.pattern]
        source = f"The criterion does not say so, but the judge keeps citing {demand}{sought}."
        return upgrade(pool, trial, source), False
    return None


class Upgrades(Rule):
    """Plain checks from a criterion's wording or the judge's reasons, proved by replay."""

    kinds = ("upgrade", "disagreement")

    async def findings(self, pools: Sequence[Pool]) -> list[Finding]:
        if self.options.get("model"):  # `Proposals` reports them
            return []
        findings, upgrades = [], 0
        for rank, pool in enumerate(ordered := by_size(pools)):
            if upgrades == limits.MOST_OF_A_KIND:
                self.options["warn"](
                    f"only the first {upgrades:,} `upgrade` findings are given; "
                    f"{len(ordered) - rank:,} more criteria were not examined for one"
                )
                break
            if found := await examine(pool, rank):
                findings.append(found[0])
                upgrades += found[0].kind == "upgrade"
        return findings
