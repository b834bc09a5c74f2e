"""Signs that a criterion is about what an output means, which no plain check can see."""

from __future__ import annotations

import re

from agentv_plugins.analyzer.language.literals import CALL, LITERAL, mask

_SIGNS = (
    # A claim can be paraphrased or denied.
    r"\b(?:explain|describ|clarif|warn|advis|recommend|suggest|identif|acknowledg|tell)\w*",
    r"\b(?:mention|state|note|say|show|indicate|confirm)\w* (?:that|why|how|what)\b",
    rf"^(?:states|notes) (?!.{{0,20}}{LITERAL}$)|{LITERAL} that |\band (?:his|her|its|their) ",
    # A condition, a contrast or an order relates two things.
    r"\b(?:when|unless|where|because)\b|(?<!fail)(?<!pass)(?<!fails)(?<!passes)(?<!only) if\b",
    r"\b(?:instead|rather than|before|then|followed by|in (?:order|sequence))\b|[(,] ?not (?!a )",
    rf"\b(?:mention|name|reference)s? .*{LITERAL}.* as (?!specified|requested)",
    # An open list has members that nobody wrote down.
    r"\b(?:such as|etc|or (?:an? |some )?(?:similar|equivalent|other|specific|comparable))\b",
    # A good answer often shows the code that it avoids.
    rf"(?:\bnot|n't|never) (?:use|call|import|pass|run)s? {LITERAL}",
    # Code must play this part, and not merely be there.
    rf"^(?:\w+ ){{0,3}}(?:use|call)s? {LITERAL}.* (?:for|to|with|from|at|on|as an?|as the) ",
)
_MEANING = re.compile("|".join(_SIGNS))
_ABOUT_LETTERS = re.compile(rf"\b(?:word|phrase|string|term|character)s? {LITERAL}")


def needs_understanding(criterion: str) -> bool:
    """Whether a check could agree with the judge on any few outputs, and still be wrong."""
    said = mask(criterion[:2000]).text
    return bool(CALL.search(criterion) or _MEANING.search(_ABOUT_LETTERS.sub("text", said)))
