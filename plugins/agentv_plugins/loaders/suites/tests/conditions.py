"""`when`: a check that applies only to the tests that have a value, or that are in a category."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agentv_core import Keys, SuiteError, clip, to_text
from agentv_plugins.loaders.suites.reading.fields import (
    ABSENT,
    is_blank,
    paths_in,
    suggestion,
    value_at,
)
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.tables.categories import category

_MOST_NAMED = 500
"""How many other names and values are kept, to suggest the one that was meant."""
_LONGEST_LIST = 500
_SHORTEST_WORD = 5
_BOOLEANS = {True: ["true", "yes", "y", "1", *"✓✔✅☑"], False: ["false", "no", "n", "0", *"✗✘✖❌☐"]}
_NO_VALUE = tuple(map(category, ("", "n/a", "na", "-", "–", "—")))
_OF_FLAGS = (*_NO_VALUE, *_BOOLEANS[True], *_BOOLEANS[False])
_SHAPES = (
    "must be the name of a column, such as `expected_output`, "
    "or names with their values, such as `{category: billing}`"
)


def _texts(value: Any) -> list[str]:
    return [to_text(item).strip() for item in listed(value) if not is_blank(item) and item != {}]


def _items(text: str) -> list[str]:
    """A cell, and each category in it if it lists some, as in `a, b` or `['a', 'b']`."""
    parts = re.split(r"[;|\n]|,(?!\d{3}\b)", text) if len(text) <= _LONGEST_LIST else ()
    return [text, *filter(None, (part.strip(" \t\r[]'\"").removesuffix(".") for part in parts))]


def _words(texts: Iterable[str]) -> dict[str, str]:
    """Each text by its word. A blank value has only ''."""
    return {category(text): text for text in texts} or {"": ""}


def _spellings(value: Any) -> list[str]:
    words = [*_words(_texts(value))]
    return next((flag for flag in _BOOLEANS.values() if words in (flag[:1], flag[1:2])), words)


def _is_typo(word: str, meant: str) -> bool:
    """One wrong key, in a word too long to be a code: `biling` is a typo, and `plan_b` is not."""
    from rapidfuzz.distance import OSA

    wrong = set(word.split("_")) ^ set(meant.split("_"))
    return OSA.distance(word, meant) == 1 and max(map(len, wrong), default=0) >= _SHORTEST_WORD


def _digits(word: str) -> list[str]:
    return re.findall(r"\d", word)


@dataclass
class _Term:
    """One name, and the values that it may have. With `None`, it may have any."""

    name: str
    allowed: dict[str, list[str]] | None
    """Each value as it was written, with the words that match it."""
    exists: bool = False
    _names: set[str] = field(default_factory=set)
    _instead: set[str] = field(default_factory=set)
    """The names of the tests that lack this one."""
    _beside: set[str] = field(default_factory=set)
    """The names of the tests that have it."""
    _values: dict[str, str] = field(default_factory=dict)
    """The words that tests have, each with one spelling."""
    _counts: Counter[str] = field(default_factory=Counter)

    @cached_property
    def words(self) -> set[str]:
        return {word for words in (self.allowed or {}).values() for word in words}

    def holds(self, test: Mapping[str, Any]) -> bool:
        value = value_at(test, self.name)
        self.exists |= value is not ABSENT
        if len(names := self._instead if value is ABSENT else self._beside) < _MOST_NAMED:
            names.update(test)
        if not self.exists and len(self._names) < _MOST_NAMED:
            self._names.update(p for p in paths_in(test) if p.partition(".")[0] != "vars")
        if self.allowed is None:
            return bool(_texts(value))
        words = _words(item for text in _texts(value) for item in _items(text))
        is_met = not self.words.isdisjoint(words)
        for word, text in words.items():
            if word in self.words or (not is_met and len(self._values) < _MOST_NAMED):
                self._values.setdefault(word, clip(text, 60))
                self._counts[word] += 1
        return is_met

    def complaints(self) -> Iterator[str]:
        if not self.exists:
            yield f"no test has '{self.name}'{suggestion(self.name, self._names)}"
            return
        for value, words in (self.allowed or {}).items():
            if value and self._values.keys().isdisjoint(words):
                known = [*filter(None, self._values.values())]
                yield f"'{self.name}' is '{value}' in no test{suggestion(value, known)}"

    def slips(self, named: Collection[str]) -> Iterator[tuple[str, bool]]:
        """Names and values that resemble the condition's, and whether each is most likely a typo.

        `tier1` and `tier2` do not resemble each other.
        """
        for name in sorted(map(str, self._instead - self._beside)) if self.exists else ():
            own, other = category(self.name), category(name)
            if other not in named and _is_typo(other, own) and _digits(own) == _digits(other):
                message = (
                    f"some tests have '{name}' in place of '{self.name}', so this check leaves "
                    "them out; correct it, or if it is another name, give it a `when` of its own"
                )
                yield message, own.rstrip("s") != other.rstrip("s")  # a plural may be another var
        is_a_flag = [*(self.allowed or {}).values()] in ([_BOOLEANS[True]], [_BOOLEANS[False]])
        for word, text in self._values.items():
            if word in named:
                continue
            # Beside yes or no, a longer word may be a third category, such as "partly".
            is_a_mark = len(word) == 1 or not {"true", "false"}.isdisjoint(self.allowed or ())
            if is_a_flag and is_a_mark and word not in _OF_FLAGS:
                message = (
                    f"'{self.name}' is '{text}' in some tests, which is neither true nor false; "
                    "write yes or no there, or add it to the condition"
                )
                yield message, True
                continue
            meant = next((each for each in sorted(self.words) if _is_typo(word, each)), None)
            near = meant or Keys.nearest(word, self.words, cutoff=0.85)
            if near and _digits(near) == _digits(word):
                is_typo = near == meant and self._counts[word] <= self._counts[near]
                message = (
                    f"'{self.name}' is '{text}' in some tests, which this check leaves out; "
                    f"if that means '{near}', correct it or add it to the condition"
                )
                other = ", and if it is another category, name it in another check's `when`"
                yield message + other * is_typo, is_typo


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
        allowed = {"" if is_blank(each) else to_text(each): _spellings(each) for each in choices}
        terms.append(_Term(str(name), allowed))
    return terms


class Condition:
    """A `when`, and what the tests have shown of it so far."""

    def __init__(self, written: Any, origin: Origin) -> None:
        self.origin = origin
        with origin.blamed():
            self.terms = _terms(written)
        # A check for the rows that lack a value is a fallback, which no row may need.
        self._was_met = any("" in term.words for term in self.terms)

    def holds(self, test: Mapping[str, Any]) -> bool:
        verdicts = [term.holds(test) for term in self.terms]  # each has to see every test
        self._was_met |= all(verdicts)
        return all(verdicts)

    def complaints(self) -> list[str]:
        found = [text for term in self.terms for text in term.complaints()]
        if found or self._was_met:
            return found
        names = " and ".join(f"'{term.name}'" for term in self.terms)
        return [
            f"no test meets this condition on {names}, so the check would never run; "
            "correct it, or remove the check"
        ]
