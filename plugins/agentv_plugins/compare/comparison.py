"""Compares two runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from statistics import fmean
from typing import Unpack

from agentv_core import AgentVError, Keys, Run, run_sync
from agentv_plugins.compare.choosing import Source, choose_runs, chosen, narrowing
from agentv_plugins.compare.estimates import Sample
from agentv_plugins.compare.grouping import Grouping
from agentv_plugins.compare.listing import LISTED, list_changes, unpaired
from agentv_plugins.compare.model import Comparison, Difference, Pairwise
from agentv_plugins.compare.obstacles import note_obstacles
from agentv_plugins.compare.options import CompareOptions
from agentv_plugins.toolkit.comparing.changes import Pair, paired
from agentv_plugins.toolkit.comparing.pairing import same_tests
from agentv_plugins.toolkit.comparing.regrading import has_edited_checks
from agentv_plugins.toolkit.comparing.run_index import Cell, RunIndex
from agentv_plugins.toolkit.files.references import shown

_SAMPLED = 100


def compare(
    a: Source | None = None, b: Source | None = None, **options: Unpack[CompareOptions]
) -> Comparison:
    """Compare the run `b` with the earlier run `a`, by default the last two of a suite."""
    for key in options.keys() - CompareOptions.__annotations__.keys():
        raise AgentVError(Keys.unknown("option", key, CompareOptions.__annotations__))
    grouping = Grouping(options.get("group_by"), options.get("cluster_by"))
    old, new = choose_runs(a, b, options)
    before = RunIndex(old, chosen(old, options.get("target_a"), options.get("prompt_a")))
    later_columns = chosen(new, options.get("target_b"), options.get("prompt_b"))
    after = RunIndex(new, later_columns, grouping.keys)
    grouping.require_keys(after)
    found = Comparison(before=_name(old), after=_name(new))
    if not (pairs := paired(before, after)):
        advice = "give each test an `id`, if these are the right runs"
        if any(same_tests(before.tests, after.tests)):
            advice = narrowing(before, after) or advice
        raise AgentVError(f"{found.before} and {found.after} have no case in common; {advice}")
    gone = _left(before, [each.before for each in pairs])
    added = _left(after, [each.after for each in pairs])
    limit = options.get("limit", LISTED)
    found.only_before = unpaired(gone, "before", limit)
    found.only_after = unpaired(added, "after", limit)
    note_obstacles(found, (before, after), pairs, gone, added, is_named=a is not None)
    list_changes(found, pairs, limit)
    _add_differences(found, pairs, grouping)
    found.notes = [*(f"{found.before}: {note}" for note in before.caveats), *_notes(found, pairs)]
    if options.get("criterion") is not None or options.get("judge"):
        found.pairwise = _judged(pairs, new, grouping, options)
    return found


def _judged(
    pairs: Sequence[Pair], later: Run, grouping: Grouping, options: CompareOptions
) -> Pairwise:
    from agentv_plugins.compare.judges import find_judge
    from agentv_plugins.compare.pairwise import judge_pairs

    if not (criterion := (options.get("criterion") or "").strip()):
        raise AgentVError(
            "the judge needs a criterion; say what makes an output better with --judge, "
            "or as `criterion=` in Python"
        )
    judge = find_judge(later, options.get("judge"))
    return run_sync(judge_pairs(pairs, criterion, judge, grouping, options))


def _name(run: Run) -> str:
    return shown(run.folder if run.path.name == "results.jsonl" else run.path)


def _left(side: RunIndex, cells: Sequence[Cell]) -> list[Cell]:
    taken = set(cells)
    return [cell for cell in side.cells() if cell not in taken]


def _add_differences(found: Comparison, pairs: Sequence[Pair], grouping: Grouping) -> None:
    columns = defaultdict(list)
    for each in pairs:
        if each.kind != "no_verdict":
            columns[each.label].append(each)
    for label, column in columns.items():
        found.differences.append(_difference(label, None, column, grouping))
        for name, group in grouping.split(column, lambda each: each.after):
            found.groups.append(_difference(label, name, group, grouping))


def _difference(
    target: str, group: str | None, pairs: Sequence[Pair], grouping: Grouping
) -> Difference:
    befores, afters = [each.before.rate for each in pairs], [each.after.rate for each in pairs]
    changes = Sample(least=-1)
    for each, before, after in zip(pairs, befores, afters, strict=True):
        changes.add(after - before, cluster=grouping.cluster(each.after))
    return Difference(
        target=target,
        group=group,
        tests=len(pairs),
        clusters=changes.clusters,
        before=fmean(befores),
        after=fmean(afters),
        difference=changes.mean,
        interval=changes.interval,
        standard_error=changes.standard_error,
        detectable=changes.detectable,
        regraded=sum(each.kind == "regraded" for each in pairs),
    )


def _notes(found: Comparison, pairs: Sequence[Pair]) -> list[str]:
    notes = []
    if found.regraded_down or found.regraded_up:
        notes.append(
            "A regraded test has the same output as before, so the target did not change: its "
            "checks were edited, or a judge answered otherwise. `agentv calibrate` tells which "
            "checks agree better with people. A gate counts a worse verdict all the same, so "
            "first grade the earlier run by the new checks with `agentv regrade`."
        )
    moved = islice((p for p in pairs if p.kind in ("regressed", "fixed")), _SAMPLED)
    if any(each.output_changed and has_edited_checks(each.before, each.after) for each in moved):
        notes.append(
            "Some tests have both another output and edited checks, so either may be the cause. "
            "To tell which, grade the earlier run by the new checks with `agentv regrade`."
        )
    once = (p for p in pairs if p.kind == "regressed" and p.before.graded == p.after.graded == 1)
    asked_again = next(
        (each.after for each in once if each.before.prompt == each.after.prompt), None
    )
    # A target that reports tokens is a model, which may answer the same prompt otherwise.
    if asked_again and (found.fixed or next(asked_again.rows()).usage):
        notes.append(
            "Each test ran once, so a flaky one looks like a regression or a fix. To tell them "
            "apart, make both runs with --repeat 5 or more."
        )
    return notes
