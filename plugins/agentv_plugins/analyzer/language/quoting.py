"""Puts quotation marks around the texts that a criterion spells out without them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from agentv_plugins.analyzer.language.literals import listed
from agentv_plugins.analyzer.language.phrases import BETWEEN, SORTS
from agentv_plugins.analyzer.language.vocabulary import FUNCTION_WORDS
from agentv_plugins.analyzer.language.weakness import concrete

_PATTERN = re.compile(
    r"(?i)\b(regexp?|regular expression|pattern):? (?:/(.+)/|([^\s\"'`“/]\S*?))\.?$"
)
_HEADING = re.compile(r"(?<= )#{1,4}(?: [A-Z][\w-]*)+(?= (?:section|head(?:ing|er))\b)")
_WORDS = re.compile(
    r"(?:(?<=one of: )\w+(?:, \w+)+|(?<=exactly the number )\d+|(?<=exactly )\d+"
    r"|(?<=the word )[a-z]+)(?=\.?$)"
)
_STOP_INSIDE = re.compile(r'(\bwords? (?:"\w+,?",? (?:and |or )?)*"[a-z]+)\."$')
"""American writers put a sentence's full stop inside its last quotation."""
_SLUGS = re.compile(
    r"(?:(?<=[Rr]eferences )|(?<=[Nn]ames )|(?<=[Pp]oints to ))(?=[a-z\d]+-)"
    rf"{listed('[a-z][a-z0-9-]+')}(?=$| (?:for|as|skills?)\b)"
)
"""Names such as `seo-audit`. After "mentions", such a word may be a mere topic."""
_TOPICS = re.compile(rf"(?<=[Mm]entions ){listed('[a-z]+')}$|(?<=mention ){listed('[a-z]+')}$")
_ABSTRACT = re.compile(r"(?:ity|ing|ion|[ae]nc[ey]|ness|ment|ty|al|ive|[^s]s)$")
"""An idea has other names, where a thing has few."""
_COMMAND = re.compile(
    r"(?:[\w ]+: |(?:[Ss]hows|[Mm]entions|[Rr]uns|[Ii]nvokes) (?:the )?)(?=[a-z])"
)
_SIGNS_OF_A_COMMAND = re.compile(r"(?i) --?\w|\bcommand\b|^(?:run|invoke)s .*\w[/_.]\w")


def _each_quoted(listing: str, mark: str = '"') -> str:
    return re.sub(
        r"(?:^|(?<=, )|(?<= or )|(?<= and ))(?!and |or )[\w-]+", rf"{mark}\g<0>{mark}", listing
    )


def with_quotes(criterion: str) -> str:
    """Around a pattern, a heading or a word, where the wording shows that it is one."""
    text = _HEADING.sub(r"`\g<0>`", _PATTERN.sub(r"\1 `\2\3`", criterion))
    return _WORDS.sub(lambda bare: _each_quoted(bare[0]), _STOP_INSIDE.sub(r'\1".', text))


def _topics(found: re.Match[str]) -> str:
    topics = BETWEEN.split(found[0])
    are_things = concrete(" ".join(topics)) == topics and not any(map(_ABSTRACT.search, topics))
    return _each_quoted(found[0]) if are_things else found[0]


def with_likely_quotes(demand: str, passing: Sequence[str]) -> str:
    """Around a name or a command too. The `passing` outputs show where a command ends."""
    demand = _TOPICS.sub(_topics, _SLUGS.sub(lambda found: _each_quoted(found[0], "`"), demand))
    if not (lead := _COMMAND.match(demand)):
        return demand
    said = demand[lead.end() :].split(" ")
    for count in range(len(said), 1, -1):
        text, after = " ".join(said[:count]), said[count:]
        if (
            re.fullmatch(r"(?!\w+ing )[\w ./=:-]+", text)
            and FUNCTION_WORDS.isdisjoint(said[:count])
            and said[count - 1] not in SORTS
            and _SIGNS_OF_A_COMMAND.search(" ".join([lead[0], text, *after[:1]]))
            and all(text in output for output in passing)
        ):
            kept = [word for word in after if not re.fullmatch("<.+>", word)]  # a placeholder
            return " ".join([f"{lead[0]}`{text}`", *kept])
    return demand
