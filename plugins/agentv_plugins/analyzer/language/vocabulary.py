"""A compact way to write lists of words, and the words that hold an English sentence together."""

from __future__ import annotations


def _plural(word: str) -> str:
    if word.endswith("y") and word[-2] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def _forms(word: str) -> list[str]:
    base = word.rstrip("~*")
    if word.endswith("~"):
        return [base, _plural(base)]
    if word.endswith("*"):
        stems = (base.removesuffix("e"), base + base[-1])
        past = _plural(base).removesuffix("s") + "d" if base.endswith("y") else base
        return [base, _plural(base), past, *(s + end for s in stems for end in ("ed", "ing"))]
    return [word]


def words(text: str) -> frozenset[str]:
    """Words separated by spaces. `a~` is a noun with its plural, and `a*` a verb in all forms."""
    return frozenset(form for word in text.split() for form in _forms(word))


def _adverb(word: str) -> str:
    if word.endswith("le"):
        return word[:-1] + "y"
    return word[:-1] + "ily" if word.endswith("y") else word + "al" * word.endswith("ic") + "ly"


def adjectives(text: str) -> frozenset[str]:
    """Words separated by spaces, each with its adverb."""
    return frozenset(form for word in text.split() for form in (word, _adverb(word)))


FUNCTION_WORDS = words(
    """a an the this that these those its it their they them our your my his her he she we you one
    all any both each either every few many more most much neither no none other another same
    several some such only just also even still very really quite too not never always nor and or
    but yet so if unless when whenever where while whether because since although though than then
    as like about above across after against along alongside among around at before behind below
    between beyond by despite during except for from in inside instead into near of off on onto out
    outside over per plus through throughout to toward towards under until up upon versus via vs
    with within without who whom whose which what why how there am is are be was were been being do
    does did done has have had having can cannot could may might must shall should will would ought
    don't doesn't didn't isn't aren't first last least once twice again based given considering
    regarding using including rather"""
)
"""They relate things to each other, or count them. Every other word names or describes one."""
