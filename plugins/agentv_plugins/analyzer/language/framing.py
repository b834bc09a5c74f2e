"""Takes off what a criterion says to the judge about grading, which leaves what it demands."""

from __future__ import annotations

import re

LONGEST = 1000
"""Characters. A longer criterion is left as it is."""

_LEAD_IN = re.compile(
    r"(?i)\A(?:[a-z ]*\b(?:following|these|this)(?: [a-z]+)? (?:requirements?|criteri(?:a|on))"
    r"|(?:grade|rate|score|evaluate|assess)\b[a-z ]*(?=:\s*\n)):\s*|\A[-*•] (?=.*\Z)"
    r"|\A\d+(?:\.\d+)+:? (?=.*\Z)"
    r"|\A(?!(?:if|when|on|for|in)\b)(?-i:[A-Z][\w-]*(?: [\w-]+){0,2}: (?=[A-Z][a-z]+s .*\Z))"
)
_MARKS = re.compile(
    r"(?i)\b(?:(?:rate|score)(?: it| from)? \d+ ?(?:-|to) ?\d+(?:[,.] pass if\W+(?:\w+\W+)?\d+)?"
    r"|(?:answer|respond|reply)(?: with)? (?:yes or no|pass or fail))\.?\s*\Z"
)
_LEVELS = re.compile(r"(?:\n *+[A-Z]{4,}: .*){2,}\s*\Z")
"""As in "EXCELLENT: ..." and "POOR: ...", each on a line of its own."""
_BETWEEN_ITEMS = re.compile(r"(?m)^[ \t]*+(?:\d+[.)]|[-*•]) |(?<=[.?]) *+\n")


def _unframed(criterion: str) -> str:
    """Without a lead-in such as "It must meet these criteria:", or a last word on the marks."""
    return _MARKS.sub("", _LEAD_IN.sub("", criterion.strip())).strip()


def headline(criterion: str) -> str:
    """Without its frame, or the levels of a scale."""
    return criterion if len(criterion) > LONGEST else _LEVELS.sub("", _unframed(criterion))


def items(criterion: str) -> list[str]:
    """The demands that it lists, or puts on lines of their own."""
    return list(filter(None, map(str.strip, _BETWEEN_ITEMS.split(_unframed(criterion)))))
