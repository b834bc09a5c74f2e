"""Stored runs with labels. Every label here is made up."""

import random

from support.judged_rows import judged, row, save

RUBRIC = "Is right"


def labels_for(verdicts, **columns):
    return [{"test_id": f"t{n}", "label": said, **columns} for n, said in enumerate(verdicts)]


def run_of(verdicts, name="results.jsonl", output="answer {n}", **fields):
    """A results file with one judged check, whose tests are t0, t1 and so on."""
    rows = [
        row(f"t{n}", output.format(n=n), judged(RUBRIC, said, f"reason {n}"), **fields)
        for n, said in enumerate(verdicts)
    ]
    return save(rows, name)


def shuffled_pairs(tp, fn, fp, tn):
    """The labels and the verdicts of this confusion matrix, in a seeded order."""
    pairs = [(True, True)] * tp + [(True, False)] * fn + [(False, True)] * fp
    pairs += [(False, False)] * tn
    random.Random(0).shuffle(pairs)
    return [label for label, _ in pairs], [verdict for _, verdict in pairs]


def draw(rng, count, rate, tpr, tnr):
    """Pairs of a label and a verdict, from a judge with these error rates."""
    cells = [(True, True), (True, False), (False, True), (False, False)]
    weights = [rate * tpr, rate * (1 - tpr), (1 - rate) * (1 - tnr), (1 - rate) * tnr]
    return rng.choices(cells, weights, k=count)
