"""Cost, tokens and time, worded so that columns can be compared.

The target and its judges are kept apart, and a reply from the cache counts at its original price.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentv_core import Spend, Totals
from agentv_plugins.toolkit.display.wording import counted, dollars, duration, mean_time, money

if TYPE_CHECKING:
    from agentv_core import Finding


def price(spend: Spend) -> str:
    """What all of these replies cost when they were new."""
    replayed = Spend(
        calls=spend.cached, known_cost_usd=spend.cached_cost_usd, unpriced=spend.cached_unpriced
    )
    return money(spend, replayed)


def _parties(totals: Totals) -> dict[str, Spend]:
    """`other party` is whoever plays the other side of a dialogue."""
    return {
        "target": totals.target_spend,
        "judge": totals.judge_spend,
        "other party": totals.other_spend,
    }


def spent(totals: Totals) -> str:
    """What all the new calls cost, to whomever they went."""
    return money(*_parties(totals).values())


def spent_usd(totals: Totals) -> float | None:
    """The same as a number. `None` if the price of some call is not known."""
    spends = _parties(totals).values()
    return None if any(s.unpriced for s in spends) else sum(s.known_cost_usd or 0 for s in spends)


def costs(totals: Totals, whole: Totals) -> dict[str, str]:
    """The cost of each party and, if the `whole` run used the cache, what was `spent`."""
    parties = _parties(totals).items()
    cached = any(spend.cached for spend in _parties(whole).values())
    return {
        **{
            f"{who} cost": price(spend) + _coverage(totals, spend) if _replies(spend) else ""
            for who, spend in parties
        },
        "spent": spent(totals) if cached else "",
        "from the cache": ", ".join(
            counted(spend.cached, f"{who} call") for who, spend in parties if spend.cached
        ),
    }


def tokens(totals: Totals) -> dict[str, str]:
    figures = {}
    for who, spend in _parties(totals).items():
        count = spend.usage.total + spend.cached_usage.total
        figures[f"{who} tokens"] = f"{count:,}{_coverage(totals, spend)}" if count else ""
    return figures


def latency(totals: Totals) -> str:
    spend = totals.target_spend
    if spend.duration_ms:
        return mean_time(spend.duration_ms, totals.cases)
    return "not timed (cached)" if spend.cached else ""


def first_token(totals: Totals) -> str:
    """The mean time to first token, or nothing if no reply was streamed."""
    return mean_time(totals.first_token_ms, totals.cases) if totals.first_token_ms else ""


def is_metered(totals: Totals) -> bool:
    """Whether any call had a price or used tokens, as those of plain code do not."""
    return any(
        spend.known_cost_usd or spend.unpriced or spend.cached_cost_usd or spend.cached_unpriced
        for spend in _parties(totals).values()
    )


def saving(saved: Finding.Savings) -> str:
    """The calls, tokens, money and time that a run would no longer spend."""
    parts = [counted(saved.calls, "judge call")] if saved.calls else []
    parts += [counted(saved.tokens, "token")] if saved.tokens else []
    parts += [dollars(saved.cost_usd)] if saved.cost_usd else []
    parts += [duration(saved.duration_ms)] if saved.duration_ms else []
    return ", ".join(parts)


def saved_by(finding: Finding) -> str:
    """What acting on a finding saves, or nothing. A `cost` finding gives only an upper bound."""
    if not (finding.savings and (saved := saving(finding.savings))):
        return ""
    return f"{'up to ' * (finding.kind == 'cost')}{saved} per run"


def _replies(spend: Spend) -> int:
    return spend.calls + spend.cached


def _coverage(totals: Totals, spend: Spend) -> str:
    """A target that failed to answer some cases is not the cheaper for it."""
    replies = _replies(spend) if spend is totals.target_spend else totals.cases
    return f" ({replies:,} of {counted(totals.cases, 'case')})" if replies < totals.cases else ""
