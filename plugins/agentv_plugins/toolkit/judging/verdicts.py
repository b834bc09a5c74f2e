"""What the fields of a verdict mean. A field that cannot be used raises `ValueError`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agentv_core import clip, json_safe, redact, to_json, to_text

VERDICT_KEYS = frozenset({"pass", "passed", "score"})
"""The keys that mark an object as a verdict."""
REASON_KEYS = ("reason", "reasoning", "explanation", "evidence")

_USUAL_KEYS = frozenset({"reason", "pass", "score"})
_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "y", "1"), True),
    **dict.fromkeys(("false", "no", "fail", "n", "0"), False),
}
_FLAG_KEYS = ("passes", "passing", "pass_", "is_pass", "ispass", "verdict")
_OUTCOME_KEYS = (*_FLAG_KEYS, "result", "status", "grade", "decision", "outcome", "judgment")
_OUTCOMES = {"pass": True, "passed": True, "fail": False, "failed": False}


@dataclass(frozen=True, slots=True)
class Verdict:
    """At least one of `passed` and `score` is there."""

    passed: bool | None
    score: float | None
    reason: str

    @classmethod
    def read(cls, found: Mapping[str, Any], threshold: float | None = None) -> Verdict:
        """With a `threshold`, the author has said how `pass` and `score` go together.

        Even then a fail does not earn full marks: its 1 may be the bottom of another scale.
        """
        score = None if found.get("score") is None else share(found["score"], "score", 1)
        if (passed := stated(found)) is None and score is None:
            raise ValueError("it has neither 'pass' nor 'score'")
        if threshold is None:
            require_consistent(passed, score)
        return cls(passed, 0 if passed is False and score == 1 else score, reason_of(found))

    @property
    def value(self) -> float:
        return float(bool(self.passed)) if self.score is None else self.score


def stated(found: Mapping[str, Any]) -> bool | None:
    """Whether it says pass or fail, if it says either."""
    if type(passed := found.get("pass")) is bool and found.keys() <= _USUAL_KEYS:
        return passed
    said = {truth(found[key]) for key in ("pass", "passed") if key in found}
    words = (to_text(found[key]).lower() for key in _OUTCOME_KEYS if key in found)
    said |= {found[key] for key in _FLAG_KEYS if isinstance(found.get(key), bool)}
    said |= {_OUTCOMES[word] for word in words if word in _OUTCOMES}
    if len(said) > 1:
        raise ValueError("it says both pass and fail")
    return said.pop() if said else None


def require_consistent(passed: bool | None, score: float | None) -> None:
    if passed is not None and score == float(not passed):
        end = "passes with the lowest" if passed else "fails with the highest"
        raise ValueError(f"it contradicts itself, as it {end} score")


def reasons_in(found: Mapping[str, Any]) -> Iterator[str]:
    """The reason for a verdict, and that for each entry if it is on a list."""
    pending: list[Any] = [found]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield reason_of(value)
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def truth(value: object) -> bool:
    if (meaning := _WORDS.get(to_text(value).strip().lower())) is None:
        raise ValueError(f"'pass' must be true or false, not {quoted(value)}")
    return meaning


def share(value: Any, name: str, top: int) -> float:
    """A number from 0 to `top`, as a part of `top`."""
    try:
        if not isinstance(value, bool) and 0 <= float(value) <= top:
            return float(value) / top
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"'{name}' must be a number from 0 to {top}, not {quoted(value)}")


def reason_of(found: Mapping[str, Any]) -> str:
    """The reason, under whichever of its usual names the judge gave it."""
    for key in REASON_KEYS:
        if reason := found.get(key):
            return to_text(reason)
    return ""


def quoted(value: object) -> str:
    """A value from a reply, short and without secrets, for a message."""
    written = repr(value) if isinstance(value, float) else to_json(redact(json_safe(value)))
    return clip(written, 60)
