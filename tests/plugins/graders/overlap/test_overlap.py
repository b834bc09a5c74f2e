from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq

from agentv_core import grade

WORDS = st.lists(st.sampled_from(["red", "tea", "cup", "pot"]), min_size=2, max_size=12)


def score(kind, output, reference):
    return grade(" ".join(output), [{"type": kind, "value": " ".join(reference)}]).score


@given(WORDS, WORDS)
def test_rouge_l_of_one_sentence_is_its_longest_common_subsequence(output, reference):
    expected = 2 * LCSseq.similarity(output, reference) / (len(output) + len(reference))
    assert score("rouge-l", output, reference) == pytest.approx(expected)


@given(WORDS, WORDS)
def test_rouge_s_counts_every_ordered_pair(output, reference):
    ours, theirs = Counter(combinations(output, 2)), Counter(combinations(reference, 2))
    expected = 2 * (ours & theirs).total() / (ours.total() + theirs.total())
    assert score("rouge-s", output, reference) == pytest.approx(expected)


@given(WORDS, st.sampled_from(["rouge-n", "rouge-l", "rouge-s", "bleu", "gleu", "levenshtein"]))
def test_the_reference_itself_scores_one(words, kind):
    assert score(kind, words, words) == pytest.approx(1)


def test_rouge_l_does_not_mind_the_order_of_sentences():
    assert score("rouge-l", ["Dr. Ode left.", "Tea is hot!"], ["Tea is hot!", "Dr. Ode left."]) == 1


def test_texts_too_long_to_compare_have_no_verdict():
    check = {"type": "not-rouge-l", "value": "red tea. " * 3000}
    assert grade("hot pot. " * 3000, [check]).status == "error"


@pytest.mark.parametrize("kind", ["rouge-n", "rouge-l", "rouge-s", "bleu", "gleu"])
def test_text_without_spaces_is_compared_by_its_characters(kind):
    reference = "今天天气很好，我们去公园玩。"
    assert score(kind, "今天天气很好，我们去公园散步。", reference) > 0.7
    assert score(kind, "東京は日本の首都です。", reference) < 0.2
    assert score(kind, "Paris", "Paris") == 1


def test_a_chinese_full_stop_ends_a_sentence():
    assert score("rouge-l", "天气很好。我们去玩。", "我们去玩。天气很好。") == 1
