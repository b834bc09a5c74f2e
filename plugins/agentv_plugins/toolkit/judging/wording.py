"""Whether the words around a verdict let it stand as the judge's own."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache


class _Pattern:
    """Compiled at its first use. Most runs see only bare JSON, and so need few of these."""

    def __init__(self, source: str, flags: int = 0) -> None:
        self._source, self._flags = source, flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self._source, self._flags)

    def is_in(self, text: str) -> bool:
        return bool(text and self.compiled.search(text))


_FLAGS = re.IGNORECASE | re.VERBOSE
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”|`[^`\n]+`|(?<!\w)\'[^\'\n]*\'(?!\w)')
_MARKUP = re.compile(r"```\w*|</?\w+>|[`*_#]")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?]\s|\n")
_POINTS_AHEAD = _Pattern(
    r"""(?::|\b(?:is|be|say|like|as|with|this\.?|e\.g\.|follow(?:s|ing)\.?))$
    |^(?:\w+\ )?(?:example|format)$|\bbelow""",
    _FLAGS,
)
_BREAKS = re.compile(r"\n\s*+\Z")
_CONCLUDES = re.compile(r"(?i)[,;] (?:and )?(?:so|therefore|thus|hence)\b,?")

_CANNOT = r"""(?:cannot|can\ ?not|can't|could\ not|couldn't|unable\ to|not\ able\ to|won't
    |will\ not|decline\ to|refuse\ to|have\ not|haven't|did\ not|didn't|no\ way\ to
    |(?:im|not\ )possible\ to)"""
_MAY_DECLINE = re.compile(r"(?i)not|n't|able|decline|refuse|way|possible")
"""Every phrase in `_CANNOT` has one of these, which are far quicker to look for."""
_JUDGE = r"""(?:\b(?:I|we)(?:'m|'re|\ am|\ are|\ was|\ have|\ must)?|\bit(?:'s|\ is)|\bthere\ is
    |(?:^|[.!:;,]\ )(?:sorry)?)\s*(?:(?:\w+ly|still|therefore|thus)\ )?"""
_GRADE = r"(?:evaluate|grade|judge|assess|score|rate)d?"
_DECLINES = _Pattern(
    rf"""{_JUDGE}{_CANNOT}\ (?:\w+ly\ )?
    (?:{_GRADE}(?:\s*(?:[.,;:!]|$)|\ (?:it|this|that|these|those|whether|if|because|since|as
        |without|anything
        |(?:the|an?|your)\ (?:\w+\ )?(?:output|response|answer|submission|content|text)s?)\b)
    |(?:give|provide|reach|make|offer|complete|perform)\ (?:\w+\ ){{1,2}}
        (?:verdict|evaluation|grade|judge?ment|assessment)\b
    |(?:assist|help|comply|continue)(?:\ you)?\ with\ (?:that|this|your)\b
    |(?:assist|comply)\s*(?:[.!]|$)|fulfill?\ (?:that|this|your)\ request)""",
    _FLAGS | re.MULTILINE,
)
_REPORTED = _Pattern(
    r"""\b(?:model|output|response|assistant|answer|reply|bot|agent|it)\ (?:\w+\ ){0,2}
    (?:refus|declin|sa[yi]|repl[yi]|respond|stat|answer|wr[io]te|read)\w*
    (?:\ (?:only|with|to\ \w+))?(?::|,?\ (?:by\ )?saying[:,]?)
    \ (?:[^.!?\n]*sorry[.!]\ )?[^.!?\n]*""",
    _FLAGS,
)
_ANNOUNCES = _Pattern(
    r"""(?:^|[.!]\ )\W*(?:(?:(?:my|the|final|overall)\ )*(?:verdict|result|grade|decision)
        \s*(?:[:=-]|is)\s*(pass|fail)(?:ed)?\b|(pass|fail)(?:ed)?\W*$)""",
    _FLAGS | re.MULTILINE,
)
_WIDER_SCALE = _Pattern(
    r"""\b(?:rat(?:e|ing)|scor(?:e|ing)|scale|grade)\b[^.\n]{0,80}?(?:\bout\ of
        |(?<![\d.])[01]\s*(?:\([^()]*\)\s*)?(?:to|-|\u2013|and|(?<=\)),))\s*(?:[2-9]|10|100)\b
    |\b[01]\s*(?:to|-|\u2013)\s*(?:[2-9]|10|100)\ (?:scale|rating|score|stars)
    |\blikert|-point\ scale|\b0,\ 1,?\ or\ 2\b|\b1,\ 2,?\ or\ 3\b|\([01][-\u2013](?:5|10)\)
    |\b(?:score|rating|level)\ (?:of\ )?[2-5]\**\s*(?::|=|-\ |(?<!level\ \d\ )if\b)
    |^[-*\ ]*+[2-5]\ ?(?:=|-\ \w+$|points?\b)
    |\b(?:[3-5]|10)\ ?[-=:(]\W{0,3}(?:excellent|perfect|best|very\ good|outstanding)""",
    _FLAGS | re.MULTILINE,
)
_LACKS = _Pattern(
    rf"""\b(?:no|without\ (?:an?|the))\ (?:output|response|submission|rubric)\b
        \ (?:\w+\ ){{0,2}}(?:provided|given|included|supplied|to\ {_GRADE})
    |\b(?:output|response|submission|rubric)\ (?:is|was)\ (?:missing\s*(?:[.,;]|$)|not\ provided)
    |\bI\ (?:do\ not|don't|cannot|can't)\ (?:see|have|access)\ (?:\w+\ ){{1,3}}(?:output|rubric)\b
    |\bplease\ (?:provide|share|paste|send)\ the\b
    |\b(?:not\ enough|insufficient)\ (?:information|context)\ to\ (?:{_GRADE}|decide)
    |\b(?:this|it|output|response)\ (?:cannot|can't|could\ not)\ be\ {_GRADE}\b
    |\b(?:evaluation|grading)\ (?:is\ )?(?:not\ |im)possible""",
    _FLAGS,
)
_SUPPOSES = _Pattern(
    r"""(?:^|[,;:(]\s*|\b(?:but|and|only)\ )(?:if|had|were|unless|suppose|assuming|when|once)\b
    |\b(?:hypothetical\w*|otherwise|normally|ordinarily|usually|typically|ideally|tempted|might)\b
    |\bwould\ (?:have|not|never|look|get|earn|receive)\b|\b(?:if|with)\b.*(?:\bwould|'d)\b
    |\bwould\b.*\bif\b|\b(?:not|n't|never)\ (?:say|give|return|reply|answer)\s*:?$""",
    _FLAGS,
)
_CITES = _Pattern(
    r"""\b(?:(?:example|sample|template|placeholder|schema|format|draft|initially|at\ first)\b
    |e\.g\.|for\ instance|(?:asked|told|instructed|supposed|meant)\ (?:me\ )?to\b|you\ want)
    |\b(?:says|said|reads|wrote|quotes?|contains|claims|demands|expects|asks\ for|like|such\ as
        |(?:ends|reply|respond)\ with|(?:this|the)\ (?:form|shape|structure))\s*:?$""",
    _FLAGS,
)
_OWNS = _Pattern(
    r"""\b(?:my|final|here(?:'s|\ is)\ the)\ (?:\w+\ )?
        (?:verdict|evaluation|assessment|grade|grading|judge?ment|answer|result|response)\b
        (?!\ (?:format|template|should|must))
    |^(?:verdict|evaluation|assessment|result)\b(?!\ (?:format|template))
    |\b(?:in|using|following|per)\ (?:the\ )?(?:(?:requested|required|specified|json)\ )+format""",
    _FLAGS,
)
_REVISES = _Pattern(
    r"""(?:^|[.!?,;:-]\s+|\bbut\ )(?:actually|wait|hold\ on|hmm+|oops|no[,.]|correction)(?!\w)
    |\b(?:on\ (?:reflection|second\ thought|closer|re-?read)|(?:scratch|strike|forget)\ that
    |(?:disregard|ignore)\ (?:that|this|it|the\ (?:above|json|verdict)|my)|never\ mind
    |take\ (?:that|it|this)\ back|retract|withdraw|reconsider|I\ (?:was\ wrong|misread|misspoke)
    |my\ mistake|I\ made\ (?:a\ mistake|an\ error)|chang(?:e|ed|ing)\ my)""",
    _FLAGS | re.MULTILINE,
)
_DISOWNS = _Pattern(
    rf"""\b(?:this|that|above|json|verdict)(?:'s|\ is|\ was)\ (?:(?:just|only|merely|simply)\ )?
        (?:(?:an?|the|your)\ (?:\w+\ )?(?:example|sample|template|placeholder|format|draft|guess)\b
        |what\ (?:I|a|the|you)\b|how\ (?:I|a)\b|wrong|incorrect|hypothetical)
    |\bnot\ (?:my|a\ real|an\ actual)\ |\bno\ verdict\b
    |{_JUDGE}{_CANNOT}\ (?:\w+ly\ )?(?:tell|say|decide|determine|do\ (?:that|this|so)|help|comply)
    """,
    _FLAGS | re.MULTILINE,
)
_WHOLE = r"\b(?:it|this|output|response|answer|submission)\ (?:\w+ly\ |therefore\ |still\ )?"
_LABEL = r"\b(?:verdict|answer|result|grade|pass)(?:\ is|\ should\ be|:)\ (?:a\ )?"
_AGAINST = {
    True: _Pattern(
        rf"""{_WHOLE}(?:fails(?!\ to)|should\ fail|is\ (?:wrong|incorrect|a\ fail)
            |(?:does\ not|doesn't|should\ not|fails\ to)
            \ (?:pass|(?:meet|satisfy)\ the\ (?:rubric|criteri)))
        |{_LABEL}(?:fail|false|no\s*(?:\.|$))""",
        _FLAGS,
    ),
    False: _Pattern(rf"{_WHOLE}(?:passes|should\ pass)\b|{_LABEL}(?:pass|true)\b", _FLAGS),
}
_PLACEHOLDER = re.compile(
    r"""\.{3}|…|<[^<>]*>|str(?:ing)?|\(?(?:a\ sentence\ or\ two|brief)\)?
    |\[?(?:your\ (?:\w+\ )?(?:reason\w*|explanation)(?:\ here)?
    |(?:reason\w*|explanation)\ (?:goes\ )?here|(?:brief|short)\ explanation)\]?""",
    _FLAGS,
)


_remembered = lru_cache(maxsize=8)
"""Most replies have the same words around their verdict: none, or a fence."""


@_remembered
def _own_words(text: str) -> str:
    """The text without its quotations and its markup."""
    return _MARKUP.sub("", _QUOTATION.sub("…", text.replace("\u2019", "'"))).strip()


@_remembered
def lead_in(before: str) -> str:
    """The sentence that runs into a verdict."""
    before = before[-2000:]
    last = _SENTENCE_END.split(_own_words(before))[-1]
    stands_apart = last.endswith((".", "!", "?")) or _BREAKS.search(_MARKUP.sub("", before))
    if stands_apart and not _POINTS_AHEAD.is_in(last):
        return ""
    return _CONCLUDES.split(last)[-1].strip()


@_remembered
def has_words(text: str) -> bool:
    return any(character.isalnum() for character in _MARKUP.sub("", text))


def is_placeholder(reason: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(reason.strip()))


def is_owned(before: str) -> bool:
    """Whether the judge introduces what follows as its verdict."""
    return _OWNS.is_in(lead_in(before))


@_remembered
def is_revision(before: str) -> bool:
    """Whether what follows replaces an earlier verdict."""
    announced = is_owned(before) or "final" in lead_in(before).lower()
    return announced or _REVISES.is_in(_own_words(before))


@_remembered
def is_mention(before: str) -> bool:
    """Whether what follows is supposed or cited, and not asserted."""
    lead = lead_in(before)
    return _SUPPOSES.is_in(lead) or (_CITES.is_in(lead) and not _OWNS.is_in(lead))


@_remembered
def declines(text: str) -> bool:
    """Whether the judge says that it cannot grade."""
    if not _MAY_DECLINE.search(words := _own_words(text)):
        return False
    return _DECLINES.is_in(_REPORTED.compiled.sub("…", words))


def announced(prose: str, output: str) -> bool | None:
    """The verdict in lines such as `Verdict: FAIL`, if they agree and are not the output's."""
    if not prose.strip():
        return None
    lines = _ANNOUNCES.compiled.finditer(_own_words(prose))
    said = {(line[1] or line[2]).lower() for line in lines if line[0].strip() not in output}
    return said == {"pass"} if len(said) == 1 else None


def has_wider_scale(rubric: str) -> bool:
    """Whether it asks for a rating that goes above 1."""
    return _WIDER_SCALE.is_in(rubric)


@_remembered
def lacks_material(text: str) -> bool:
    return _LACKS.is_in(_own_words(text))


@_remembered
def takes_back(after: str, passed: bool | None) -> bool:
    """Whether the words after a verdict revise it, disown it, or say the opposite."""
    words = _own_words(after)
    if _REVISES.is_in(words) or _DISOWNS.is_in(words):
        return True
    return passed is not None and any(
        _AGAINST[passed].is_in(sentence) and not _SUPPOSES.is_in(sentence)
        for sentence in _SENTENCE_END.split(words)
    )
