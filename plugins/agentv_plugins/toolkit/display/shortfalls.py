"""Why a case failed or erred, in a line for each check that decided it."""

from __future__ import annotations

from collections.abc import Iterator

from agentv_core import CriterionResult, EvaluationResult, SubScore, clip
from agentv_plugins.toolkit.display.deciding import (
    Whole,
    counted_parts,
    deciders,
    mark_name,
    misses_mark,
    needs_all,
    score_of,
)
from agentv_plugins.toolkit.display.wording import counted, number, printable

_WIDTH = 300


def shortfalls(row: EvaluationResult, most: int | None = None) -> list[str]:
    """Why a case failed or erred, in printable lines, of which the first names the deciding check.

    There is a line for each check that counted against the case, up to `most`. Then there is one
    for each rule that applied, unless it was only that every check must pass.
    """
    if row.status not in ("fail", "error"):
        return []
    checks: list[str] = []
    rules: list[str] = []
    for path, part in _blamed(row, ""):
        if isinstance(part, CriterionResult):
            checks.append(_unmet(path, part))
        elif not deciders(part):
            checks.append(_own_fault(path, part))
        elif part.error is None and (text := _breach(part)):
            rules.append(_line(path, text))
    if most is not None and len(checks) > most:
        checks[most:] = [f"… and {len(checks) - most:,} more"]
    return checks + rules[:most] + skips(row)


def skips(row: EvaluationResult) -> list[str]:
    """A line for the checks that `--economy` skipped, if it skipped any."""
    return [f"skipped: {counted(row.skipped, 'judged check')}"] if row.skipped else []


def _blamed(whole: Whole, path: str) -> Iterator[tuple[str, Whole | CriterionResult]]:
    yield path, whole
    for part in deciders(whole):
        if isinstance(part, CriterionResult):
            yield path, part
        else:
            name = part.name or part.type or "check"
            yield from _blamed(part, f"{path} › {name}" if path else name)


def _line(path: str, expected: str | None, why: str | None = None) -> str:
    parts = dict.fromkeys(clip(part, _WIDTH) for part in (expected, why) if part)
    said = " — ".join(parts) or "failed"
    return printable(f"{clip(path, _WIDTH)}: {said}" if path else said)


def _below(score: float, mark: str, least: float) -> str:
    shown = number(score) if round(score, 2) < least else f"{score:.9g}"
    return f"score {shown} is below the {mark} of {least:g}"


def _missed(whole: Whole) -> str | None:
    if whole.threshold is None or not misses_mark(whole):
        return None
    return _below(score_of(whole), mark_name(whole), whole.threshold)


def _breach(whole: Whole) -> str | None:
    """How the parts that decided broke the rule of their test, set or rubric."""
    parts = counted_parts(whole)
    said = [_missed(whole)] if len(parts) > 1 or isinstance(parts[0], SubScore) else []
    if isinstance(whole, SubScore) and whole.children:
        if whole.aggregation is None:
            said.append(whole.reason)
        elif whole.aggregation not in ("weighted", "all") and not needs_all(whole):
            met = sum(part.satisfied for part in parts)
            said.append(f"{met} of {len(parts)} passed, combined by '{whole.aggregation}'")
    has_optional = not needs_all(whole) and not all(part.required for part in parts)
    if (first := deciders(whole)[0]).required and not first.satisfied and has_optional:
        noun = "check must pass" if isinstance(first, SubScore) else "criterion must be met"
        said.insert(0, f"a required {noun}, whatever the score")
    return "; ".join(filter(None, said))


def _own_fault(path: str, whole: Whole) -> str:
    if whole.error is not None:
        return _line(path, whole.error or "no verdict")
    if isinstance(whole, EvaluationResult):
        lack = "no verdict" if whole.status == "error" else "failed, and no reason was stored"
        return _missed(whole) or lack
    if whole.weight < 0:
        return _line(path, f"penalty incurred: {whole.description or whole.type}", whole.reason)
    if whole.passed:
        return _line(path, f"passed, but with a score of {number(whole.value)}", whole.reason)
    expected = whole.description and f"expected: {whole.description}"
    if expected and whole.reason and "\n" in expected:  # code, which would bury its own reason
        expected = clip(expected, _WIDTH // 3)
    if whole.negated:
        missed = _missed(whole) if mark_name(whole) == "min_score" else None
        expected = expected or "expected not to pass"
    else:
        missed = _missed(whole)
    return _line(path, expected, "; ".join(filter(None, (missed, whole.reason))))


def _unmet(path: str, line: CriterionResult) -> str:
    label = "penalty incurred" if line.weight < 0 else "partly met" if line.passed else "not met"
    missed = None
    if line.score is not None and line.min_score is not None and not line.passed:
        missed = _below(line.score, "min_score", line.min_score)
    return _line(path, f"{label}: {line.criterion}", "; ".join(filter(None, (missed, line.reason))))
