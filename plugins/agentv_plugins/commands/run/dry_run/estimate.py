"""`--dry-run`: the calls that a run would make, and what they would roughly cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from copy import copy
from itertools import chain

from agentv_core import (
    AgentVError,
    Evaluation,
    EvaluationResult,
    Runner,
    RunOptions,
    open_run,
    run_sync,
)
from agentv_plugins.commands.run.dry_run.forecast import Forecast
from agentv_plugins.commands.run.dry_run.pricing import LONGEST_REPLY, Line
from agentv_plugins.toolkit.display.console import say, table, warn
from agentv_plugins.toolkit.display.wording import counted, dollars


def _latest_rows(options: RunOptions) -> Iterator[EvaluationResult]:
    """Those of the run in `--run-dir`, or else of the latest, if there is either."""
    for source in (options.get("run_dir"), None):
        with suppress(AgentVError):
            yield from open_run(source)
            return


async def _forecast(evaluation: Evaluation) -> tuple[list[Line], int]:
    """The calls to come, and how many cases they are for."""
    left = 0
    async with aclosing(Runner(evaluation.options)) as runner:
        forecast = Forecast(runner.session, _latest_rows(evaluation.options))
        for case in chain.from_iterable(evaluation.groups()):
            left += 1
            await forecast.add(case)
    return [line for line in forecast.lines.values() if line.most or line.cached], left


def show_estimate(evaluation: Evaluation) -> None:
    for problem in evaluation.plan.require_sound():
        warn(problem)
    lines, count = run_sync(_forecast(evaluation))
    kept = evaluation.plan.total - count
    providers: dict[tuple[str, str], list[Line]] = defaultdict(list)
    for line in sorted(lines, key=lambda each: each.role == "judge"):
        providers[line.role, line.target.label].append(line)
    rows = [
        [*names, _calls(own), f"{sum(line.cached for line in own):,}", _cost(own)]
        for names, own in providers.items()
    ]
    if rows:
        table([["", "provider", "calls", "cached", "estimate"], *rows])
        say()
    calls = counted(sum(line.most for line in lines), "call")
    left = counted(count, "case") + (f", keeping {kept:,} from before" if kept else "")
    say(f"{left}, at most {calls} before retries. Cost: {_cost(lines)}.")
    if any(line.role == "judge" for line in lines):
        _show_other_way(evaluation, lines)
    say("Nothing was called.")
    if roles := dict.fromkeys(line.role for line in lines if line.is_guess):
        most = " and ".join(f"{LONGEST_REPLY[role]:,} tokens from a {role}" for role in roles)
        say(f"The range allows for replies of {most}. A run with `-n 5` would narrow it.")


def _show_other_way(evaluation: Evaluation, own: Sequence[Line]) -> None:
    """The same run with `--economy`, or without it if it was asked for, unless nothing differs."""
    economy = not evaluation.options.get("economy")
    other = copy(evaluation)
    other.options = {**evaluation.options, "economy": economy}
    lines, _ = run_sync(_forecast(other))
    if (_calls(lines), _cost(lines)) == (_calls(own), _cost(own)):
        return
    calls = counted(sum(line.most for line in lines), "call")
    say(f"{'With' if economy else 'Without'} --economy, at most {calls}. Cost: {_cost(lines)}.")


def _calls(lines: Sequence[Line]) -> str:
    counts = (sum(line.fewest for line in lines), sum(line.most for line in lines))
    return " to ".join(f"{count:,}" for count in dict.fromkeys(counts))


def _cost(lines: Iterable[Line]) -> str:
    costs = [line.cost() for line in lines]
    low, high = (sum(cost[end] for cost in costs if cost) for end in (0, 1))
    known = " to ".join(dict.fromkeys(dollars(end) if end else "$0" for end in (low, high)))
    if None not in costs:
        return known
    return f"{known}, and more at unknown prices" if high else "unknown"
