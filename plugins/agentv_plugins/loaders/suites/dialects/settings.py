"""How a suite wants to be run, under each of the keys that dialects have for that."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from agentv_core import Keys, SuiteError
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import EXECUTION, flag, number, refuse_unsupported
from agentv_plugins.toolkit.data.values import present

MAX_REPEATS = 10_000
RUNS_SERIALLY = re.compile(r"""run[-_]?[sS]erially['"]?: *[tT]rue""")
_REPEAT = Keys("repeats", ("count", "strategy", "cost_limit_usd", "early_exit"))


def repeats(
    given: Mapping[str, Any], warn: Callable[[str], None]
) -> tuple[int | None, float | None]:
    """How often a test runs, and the share of those runs that must pass."""
    if not isinstance(written := given.get("repeat"), dict):
        return number(given, "repeat", 1, MAX_REPEATS), None
    try:
        trials = _REPEAT.read(written, warn)
        count = number(trials, "count", 1, MAX_REPEATS) or 1
        strategy = trials.get("strategy", "pass_at_k")
        if strategy in ("mean", "confidence_interval"):
            raise SuiteError(
                f"agentv does not support the '{strategy}' strategy; use pass_all or pass_at_k, "
                "and `min_test_pass_rate` for a share of the repeats",
                "strategy",
            )
        if strategy not in ("pass_at_k", "pass_any", "pass_all"):
            raise SuiteError("must be pass_at_k or pass_all", "strategy")
        if trials.get("cost_limit_usd"):
            raise SuiteError("agentv has one budget for the run: use budget_usd", "cost_limit_usd")
    except SuiteError as error:
        raise error.under("repeat") from None
    return count, 1 if strategy == "pass_all" else 1 / count


def timeout(given: Mapping[str, Any]) -> float | None:
    milliseconds = number(given, "timeout_ms", 0.0) or 0
    return number(given, "timeout_seconds", 0.0) or milliseconds / 1000 or None


class Settings:
    """`evaluateOptions`, `execution` and `commandLineOptions` as one. A later one wins."""

    def __init__(self, root: dict[str, Any], origin: Origin, warn: Callable[[str], None]) -> None:
        self._warn = warn
        loose = {key: root.get(key) for key in ("threshold", "timeout_seconds")}
        self._blocks = [(loose, origin)]
        for key in ("evaluate_options", "execution", "command_line_options"):
            if root.get(key) is not None:
                with origin.blamed(key):
                    self._blocks.append((EXECUTION.read(root[key], warn), origin.at(key)))

    def _holder(self, key: str) -> tuple[dict[str, Any], Origin]:
        holders = (block for block in reversed(self._blocks) if block[0].get(key) is not None)
        return next(holders, self._blocks[0])

    def get(self, key: str) -> Any:
        return self._holder(key)[0].get(key)

    def origin(self, key: str) -> Origin:
        return self._holder(key)[1].at(key)

    def run_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        for given, origin in self._blocks:
            with origin.blamed():
                options |= _run_options(given, self._warn)
        return options


def _run_options(given: Mapping[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    """The keys of `RunOptions` that one block of settings gives."""
    count, share = repeats(given, warn)
    refuse_unsupported(given)
    least = number(given, "min_test_pass_rate", 0.0, 1)
    settings = {
        "repeat": count,
        "min_test_pass_rate": share if least is None else least,
        "min_pass_rate": number(given, "min_pass_rate", 0.0, 1),
        "threshold": number(given, "threshold", 0.0, 1),
        "jobs": number(given, "max_concurrency", 1),
        "budget_usd": number(given, "budget_usd", 0.0),
        "cache": flag(given, "cache"),
        "timeout": timeout(given),
    }
    return present(**settings)
