"""Sentences, and words as the Penn Treebank splits them."""

from __future__ import annotations

import re

_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff1f]")
_QUOTE = re.compile(r"""(?P<opens>``|(?<![^\s(\[{<])"(?=\S))|"|''""")
_PUNCTUATION = re.compile(r"\.\.\.|--|[:,](?!\d)|[][;@#$%&?!(){}<>]")
_FINAL_STOP = re.compile(r"(?<=[^.])(?<!\b[a-z]\.[a-z])\.(?=[])}>'\s]*+\Z)")
_CLOSING_APOSTROPHE = re.compile(r"(?<=[^'])'(?!\S)")
_CLITIC = re.compile(r"(?:'[smd]|'ll|'re|'ve|n't)(?!\S)")
_FUSED = re.compile(
    r"\b(?:can(?=not\b)|d(?='ye\b)|(?:gim|lem)(?=me\b)|(?:gon|wan)(?=na\b)|got(?=ta\b))"
    r"|(?<!\S)'t(?=(?:is|was)\b)"
)
_ABBREVIATION = re.compile(
    r"(?:mrs?|ms|dr|prof|sr|jr|st|mt|vs|gen|gov|sen|rep|rev|capt|lt|sgt|col|fig|e\.g|i\.e|cf"
    r"|approx|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|[a-z](?:\.[a-z])++|.*\.\.)\."
)


def spaced(text: str) -> str:
    """Chinese and Japanese have no spaces, so each of their characters counts as a word."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def words_of(sentence: str) -> list[str]:
    """In lower case, with punctuation apart. A full stop is apart only at the end."""
    text = _QUOTE.sub(lambda quote: " `` " if quote["opens"] else " '' ", sentence.lower())
    for pattern in (_PUNCTUATION, _FINAL_STOP, _CLOSING_APOSTROPHE, _CLITIC, _FUSED):
        text = pattern.sub(r" \g<0> ", text)
    return text.split()


def sentences_of(text: str) -> list[list[str]]:
    """The words of each sentence."""
    sentences: list[list[str]] = []
    for line in re.sub("[\u3002\uff01\uff1f]", "\\g<0>\n", text).splitlines():  # CJK stops
        sentences.append([])
        for chunk in line.split():
            word = chunk.rstrip("\"'”’").lstrip("\"'“‘([").lower()
            numbers_an_item = not sentences[-1] and word[:-1].isdecimal()
            sentences[-1].append(chunk)
            is_stop = word.endswith(".") and not (numbers_an_item or _ABBREVIATION.fullmatch(word))
            if is_stop or word.endswith(("!", "?")):
                sentences.append([])
    return [words_of(" ".join(chunks)) for chunks in sentences if chunks]
