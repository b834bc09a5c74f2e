"""`when`: a check that applies only to the tests that have a value, or that are in a category."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentv_core import SuiteError, clip, to_text
from agentv_plugins.loaders.suites.reading.fields import (
    ABSENT,
    is_blank,
    paths_in,
    suggestion,
    value_at,
)
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import listed

_MOST_NAMED = 500
"""How many other names and values are kept, to suggest the one that was meant."""
_SHAPES = (
    "must be the name of a column, such as `expected_output`, "
    "or names with their values, such as `{category: billing}`"
)


def subject(variables: Mapping[str, Any], metadata: Any, expected: Any) -> dict[str, Any]:
    """All that a condition can name in one test."""
    whole = {"vars": variables, "metadata": metadata or {}}
    return {**whole, **(metadata or {}), **variables, "expected_output": expected}


def _words(value: Any) -> dict[str, str]:
    """Each item of a value, by its text without letter case. A blank value has only ''."""
    texts = [to_text(item).strip() for item in listed(value) if not is_blank(item) and item != {}]
    return {text.casefold(): text for text in texts} or {"": ""}


@dataclass
class _Term:
    """One name, and the values that it may have. With `None`, it may have any."""

    name: str
    allowed: dict[str, str] | None
    exists: bool = False
    unseen: set[str] = field(default_factory=set)
    _names: set[str] = field(default_factory=set)
    _values: set[str] = field(default_factory=set)

    def holds(self, test: Mapping[str, Any]) -> bool:
        value = value_at(test, self.name)
        self.exists |= value is not ABSENT
        if not self.exists and len(self._names) < _MOST_NAMED:
            self._names.update(p for p in paths_in(test) if p.partition(".")[0] != "vars")
        words = _words(value)
        if self.allowed is None:
            return "" not in words
        if self.unseen:
            self.unseen -= words.keys()
            if len(self._values) < _MOST_NAMED:
                self._values.update(clip(text, 60) for text in words.values() if text)
        return not words.keys().isdisjoint(self.allowed)

    def complaints(self) -> Iterator[str]:
        if not self.exists:
            yield f"no test has '{self.name}'{suggestion(self.name, self._names)}"
        elif self.allowed:
            for value in sorted(self.allowed[word] for word in self.unseen):
                yield f"'{self.name}' is '{value}' in no test{suggestion(value, self._values)}"


def _terms(written: Any) -> list[_Term]:
    if not isinstance(written, dict):
        if not listed(written) or not all(isinstance(n, str) and n for n in listed(written)):
            raise SuiteError(_SHAPES)
        return [_Term(name, None) for name in listed(written)]
    if not written or any(isinstance(v, dict) or v == [] for v in written.values()):
        raise SuiteError(_SHAPES)
    terms = []
    for name, values in written.items():
        choices = values if isinstance(values, list) else [values]
        allowed = {word: text for each in choices for word, text in _words(each).items()}
        terms.append(_Term(str(name), allowed, unseen=allowed.keys() - {""}))
    return terms


class Condition:
    """A `when`, and what the tests have shown of it so far."""

    def __init__(self, written: Any, origin: Origin) -> None:
        self.origin = origin
        with origin.blamed():
            self.terms = _terms(written)
        # A check for the rows that lack a value is a fallback, which no row may need.
        self._was_met = any(term.allowed and "" in term.allowed for term in self.terms)

    def holds(self, test: Mapping[str, Any]) -> bool:
        verdicts = [term.holds(test) for term in self.terms]  # each has to see every test
        self._was_met |= all(verdicts)
        return all(verdicts)

    def complaints(self) -> list[str]:
        found = [text for term in self.terms for text in term.complaints()]
        if found or self._was_met:
            return found
        names = " and ".join(f"'{term.name}'" for term in self.terms)
        return [f"no test has what it asks of {names}, so the check would never run"]
