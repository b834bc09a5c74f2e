"""Reads a phrase that lists literals, as in: the `--force` flag or the short option `-f`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from agentv_plugins.analyzer.checks import SLOT
from agentv_plugins.analyzer.language.literals import LITERAL, Literal, Masked, is_choice
from agentv_plugins.analyzer.language.qualities import LOOSE
from agentv_plugins.analyzer.language.vocabulary import FUNCTION_WORDS, words

TEXTS = words(
    """word~ phrase~ string~ substring~ text~ term~ token~ keyword~ sentence~ literal~ character~"""
)
"""Nouns which say that the very letters are meant."""
HEADINGS = words("heading~ header~ section~")
SORTS = words(
    """value~ command~ subcommand~ flag~ option~ tool~ function~ method~ class~ package~ library~
    module~ crate~ namespace~ interface~ parameter~ argument~ property~ attribute~ annotation~
    decorator~ macro~ directive~ statement~ clause~ operator~ call~ event~ endpoint~ route~ hook~
    component~ element~ variable~ constant~ setting~ field~ key~ file~ script~ directory~ folder~
    path~ url~ link~ domain~ address~ number~ code~ id~ identifier~ name~ tag~ label~ marker~ api~
    placeholder~ symbol~ row~ line~ block~ definition~ syntax title~ citation~ usage skill~
    form~ instruction~ email output arg~ sentinel~ helper~ trailer~ footer~ attribution"""
).union(TEXTS, HEADINGS)
"""What a literal can be. Any other noun, as in "the `eval` risk", is a demand of its own."""
_HEDGES = words(
    """example sample similar equivalent related analogous comparable missing unused optional
    empty non-empty nonempty non-null non-zero blank unique populated numeric"""
)
_OPENING = re.compile(r"(?:both|either|(?:at least 1|1|any|all) of(?: these| the following)?):? ")
BETWEEN = re.compile(r",? (?:and|or|nor) |, ")
_STANDS_FOR_MORE = re.compile(r"\.\.\.|…|<[\w -]+>|\{\w+\}|(?<!#)\[[a-z ]+\]|\w\*|-\*|\b[XN]+\b")
_MOST_WORDS = 4


@dataclass(frozen=True, slots=True)
class Phrase:
    literals: list[Literal]
    choice: bool
    """Any one of them will do."""
    sorts: frozenset[str]
    """The nouns that say what they are."""
    is_qualified: bool
    """Other words describe them, which a check will not see."""


def is_remark(said: str) -> bool:
    """Whether these words only describe, and neither relate, count, hedge nor ask for a quality."""
    return all(
        re.fullmatch("[a-z][a-z-]*", word)
        and not (word in FUNCTION_WORDS or word in LOOSE or word in _HEDGES)
        for word in said.split()
    )


def _item(said: str, masked: Masked) -> tuple[Literal, list[str]] | None:
    """The one literal of a noun phrase, and the words around it."""
    said = re.sub(f"^(?:the|an?) |(?::| (?:titled|named|called))(?= {LITERAL})", "", said)
    marks = re.findall(LITERAL, said)
    # A name beside code only describes it, as in "the Terraform `count` argument".
    spelt = [mark for mark in marks if masked.within(mark)[0].kind not in ("name", "capitals")]
    if len(marks := spelt or marks) != 1:
        return None
    before, after = said.split(marks[0])
    sides = re.sub(LITERAL, "", before).split(), after.split()
    label = sides[0] + sides[1]
    if any(side and side[-1] not in SORTS for side in sides) or len(label) > _MOST_WORDS:
        return None
    [literal] = masked.within(marks[0])
    # In "`make` rebuilds files" it is a subject, and in "the GPU upgrade path" it only describes.
    if len(sides[1]) > 1 and (sides[1][0].endswith("s") or literal.kind in ("name", "capitals")):
        return None
    return (literal, label) if is_remark(" ".join(label)) else None


def read_phrase(said: str, masked: Masked, *, negated: bool) -> Phrase | None:
    """`None` if it holds anything but literals and the words that introduce them."""
    listing = said[opening.end() :] if (opening := _OPENING.match(said)) else said
    parts = BETWEEN.split(listing)
    items = [item for part in parts if (item := _item(part, masked))]
    label = {word for _, around in items for word in around}
    if negated and label & TEXTS and not opening:  # to avoid the words A and B is to use neither
        said = said.replace(" and ", " or ")
    if len(items) < len(parts) or (choice := is_choice(said, len(items), negated=negated)) is None:
        return None
    literals = [literal for literal, _ in items]
    if any(not x.text.strip() or _STANDS_FOR_MORE.search(SLOT.sub("", x.text)) for x in literals):
        return None
    return Phrase(literals, choice, SORTS & label, bool(label - SORTS - {"exact", "following"}))
