"""A list of criteria, judged in one call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentv_core import CriterionResult, SubScore, clip, to_text
from agentv_plugins.toolkit.judging.asking import SINGLE, Form, record
from agentv_plugins.toolkit.judging.items import PASS_MARK, TOP, Item
from agentv_plugins.toolkit.judging.verdicts import VERDICT_KEYS, Verdict, stated

_TASK = (
    "Judge each criterion by itself. Reply in JSON only, mapping each label "
    '({labels}) to "reason" (brief) and '
)
_PASS = '"pass" (true if the criterion is true of the output, else false)'
RATING = '"rating" (a whole number from 0 to 10)'
_MET = record(**{"reason": "string", "pass": "boolean"})
RATED = record(reason="string", rating="integer")
_WHOLE_RATINGS = [spelling for n in range(TOP + 1) for spelling in (n, str(n))]
"""A judge that was asked for a rating may call it `score`. Its 1 is then one tenth."""
WRAPPERS = ("criteria", "checks", "results")


class Checklist:
    """Several criteria as one question: its `text`, its `form`, and how to `read` the reply."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = {f"c{number}": item for number, item in enumerate(items, 1)}
        self._alone = items[0] if len(items) == 1 else None
        keys = {*VERDICT_KEYS, *self.items, *WRAPPERS, "rating"}
        if self._alone and not self._alone.bands:
            self.text, self.form = self._alone.question, Form(SINGLE.task, SINGLE.schema, keys)
            return
        self.text = "\n".join(f"{label}: {item.question}" for label, item in self.items.items())
        rated = [bool(item.bands) for item in items]
        wanted = RATING if all(rated) else _PASS
        if any(rated) and not all(rated):
            wanted += f" or, where the criterion asks for a rating, {RATING}"
        task = f"{_TASK.format(labels=', '.join(self.items))}{wanted}."
        entries = {label: RATED if item.bands else _MET for label, item in self.items.items()}
        self.form = Form(task, record(**entries), keys)

    def read(self, found: dict[str, Any]) -> list[CriterionResult]:
        """Every criterion's result. An overall score that the judge volunteers is ignored."""
        entries = entries_in(found)
        if self._alone and "c1" not in entries:
            if "rating" in found:
                return [self._alone.answered(found)]
            if self._alone.bands and found.get("score") in _WHOLE_RATINGS and not stated(found):
                return [self._alone.answered({**found, "rating": found["score"]})]
            return [self._alone.judged(Verdict.read(found))]
        results = []
        for label, item in self.items.items():
            if not isinstance(entry := entries.get(label), dict):
                raise ValueError(f"it leaves out the criterion '{clip(item.text, 60)}'")
            results.append(item.answered(entry))
        return results


def entries_in(found: dict[str, Any]) -> dict[str, Any]:
    """The entries by label, also when a judge without a schema wraps or lists them."""
    inner = next(
        (found[key] for key in WRAPPERS if isinstance(found.get(key), (dict, list))), found
    )
    if isinstance(inner, dict):
        return inner
    entries: dict[str, Any] = {}
    for entry in inner:
        if isinstance(entry, dict):
            label = "c" + to_text(entry.get("id", entry.get("label"))).lower().removeprefix("c")
            if entries.setdefault(label, entry) != entry:
                raise ValueError(f"it judges {clip(label, 20)} twice")
    return entries


def pass_mark(items: Sequence[Item]) -> float | None:
    """A list needs one if it has no gate at all, or a rating that nothing else could fail."""
    weighed = [item for item in items if item.weight]
    is_gated = any(item.gate is not None and (item.gate or item.bands) for item in weighed)
    is_loose = any(item.gate is None and item.required is None for item in weighed)
    return PASS_MARK if weighed and (is_loose or not is_gated) else None


def scored(results: Sequence[CriterionResult], threshold: float | None) -> SubScore:
    """The rubric's node."""
    deciding = [result for result in results if result.weight or result.required]
    unmet = [result for result in deciding if not result.satisfied]
    reason = results[0].reason
    if len(results) > 1:
        reason = f"{len(deciding) - len(unmet)} of {len(deciding)} criteria met" + "".join(
            f"; {'present' if r.passed else 'unmet'}: {r.criterion}"
            + (f" ({r.reason})" if r.reason else "")
            for r in unmet
        )
    node = SubScore.from_criteria(results, threshold, reason=reason or None)
    node.passed = node.passed and not any(result.required for result in unmet)
    return node
