"""ROUGE-1, ROUGE-L and ROUGE-S, each as an F1 score."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from math import comb

from agentv_core import NoVerdictError
from agentv_plugins.graders.overlap.tokens import sentences_of, words_of

MAX_WORK = 5_000_000
"""ROUGE-L and ROUGE-S grow with the product of the two lengths. This is a few seconds of it."""


def _f1(shared: int, output: int, reference: int) -> float:
    return 2 * shared / (output + reference) if shared else 0.0


def _limit(work: float) -> None:
    if work > MAX_WORK:
        raise NoVerdictError("the output and the value are too long to compare; use rouge-n")


def unigrams(output: str, reference: str) -> float:
    ours, theirs = Counter(words_of(output)), Counter(words_of(reference))
    return _f1((theirs & ours).total(), ours.total(), theirs.total())


def _places(words: list[str]) -> dict[str, int]:
    """For each word, a bit for every place that it has."""
    places: dict[str, int] = {}
    for place, word in enumerate(words):
        places[word] = places.get(word, 0) | 1 << place
    return places


def _common(words: list[str], places: dict[str, int], length: int) -> Iterator[int]:
    """The places in a reference sentence of its longest subsequence in common with `words`.

    Hyyrö's bit-parallel table: a clear bit in a row marks where the common length goes up.
    """
    rows = [full := (1 << length) - 1]
    for word in words:
        hits = rows[-1] & places.get(word, 0)
        rows.append((rows[-1] + hits | rows[-1] - hits) & full)
    for word in reversed(words):
        hits = places.get(word, 0)
        length = ((hits | ~rows.pop()) & (1 << length) - 1).bit_length()
        if not length:
            return
        if hits >> length - 1 & 1:
            length -= 1
            yield length


def subsequences(output: str, reference: str) -> float:
    """A reference sentence earns the union of what it has in common with each output sentence."""
    ours, theirs = sentences_of(output), sentences_of(reference)
    unused = Counter(chain.from_iterable(ours))
    sizes = unused.total(), sum(map(len, theirs))
    if ours == theirs:
        return _f1(sizes[0], *sizes)
    _limit(sizes[0] * (len(theirs) + sizes[1] / 200))
    shared = 0
    for sentence in theirs:
        places = _places(sentence)
        earned = {place for words in ours for place in _common(words, places, len(sentence))}
        for word in (sentence[place] for place in earned):
            shared += unused[word] > 0
            unused[word] -= 1
    return _f1(shared, *sizes)


def _pair_counts(words: list[str], lanes: dict[str, int]) -> Iterator[memoryview]:
    """For each word, how often each other word comes before it.

    A row of counts is one integer with 64 bits for each word, so adding rows is one addition.
    """
    rows, seen = dict.fromkeys(lanes, 0), 0
    for word in words:
        if word in lanes:
            rows[word] += seen
            seen += 1 << 64 * lanes[word]
    for row in rows.values():
        yield memoryview(row.to_bytes(8 * len(lanes), sys.byteorder)).cast("Q")


def skip_bigrams(output: str, reference: str) -> float:
    ours, theirs = (list(chain.from_iterable(sentences_of(text))) for text in (output, reference))
    if ours and ours == theirs:  # a single word has no pairs
        return 1.0
    lanes = {word: lane for lane, word in enumerate(set(ours) & set(theirs))}
    _limit(len(lanes) * (len(lanes) / 4 + (len(ours) + len(theirs)) / 200))
    rows = zip(_pair_counts(ours, lanes), _pair_counts(theirs, lanes), strict=True)
    shared = sum(sum(map(min, left, right)) for left, right in rows)
    return _f1(shared, comb(len(ours), 2), comb(len(theirs), 2))
