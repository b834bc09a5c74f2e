"""Calibrating from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Unpack

from agentv_core import AgentVError, Run, RunOptions, clip, open_run, reaches, run_sync
from agentv_plugins.calibration.agreement import Agreement, JudgeAgreement, of_check, of_judge
from agentv_plugins.calibration.change import Change, change, verdicts_by_label
from agentv_plugins.calibration.observations import Observations
from agentv_plugins.calibration.report import BAR, FEWEST_LABELS, Calibration, Disagreement
from agentv_plugins.calibration.trials import find_judges, trial
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.display.reporting import caveats
from agentv_plugins.toolkit.display.wording import counted
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.labels.correction import COLUMN, with_labels
from agentv_plugins.toolkit.labels.estimates import corrections
from agentv_plugins.toolkit.labels.matches import Matches
from agentv_plugins.toolkit.labels.matching import SKIPPED, Labels
from agentv_plugins.toolkit.labels.reading import LabelSource

RunSource = str | os.PathLike[str] | Run | None


def labelled(run: RunSource, labels: LabelSource) -> Run:
    """The run with these labels, so that the reports it exports have the corrected pass rates."""
    return with_labels(open_run(run), Labels.read(labels))


def calibrate(
    run: RunSource = None,
    labels: LabelSource | None = None,
    *,
    column: str | None = None,
    baseline: RunSource = None,
    judges: Sequence[object] = (),
    min_kappa: float | None = None,
    **options: Unpack[RunOptions],
) -> Calibration:
    """Set the verdicts of a run, by default the latest, against people's labels.

    `labels` is a file, or rows with a file's columns. Without it, they are in the tests' `column`,
    by default `human_label`. `baseline` is an earlier run of the same outputs. Each of `judges`
    grades the labelled outputs too, with the `options` of `evaluate`.
    """
    return run_sync(
        acalibrate(
            run,
            labels,
            column=column,
            baseline=baseline,
            judges=judges,
            min_kappa=min_kappa,
            **options,
        )
    )


async def acalibrate(
    run: RunSource = None,
    labels: LabelSource | None = None,
    *,
    column: str | None = None,
    baseline: RunSource = None,
    judges: Sequence[object] = (),
    min_kappa: float | None = None,
    **options: Unpack[RunOptions],
) -> Calibration:
    """The async form of `calibrate`."""
    if min_kappa is not None and not 0 <= min_kappa <= 1:
        raise AgentVError(f"min_kappa must be from 0 to 1, not {min_kappa!r}")
    bar = BAR if min_kappa is None else min_kappa
    run = open_run(run)
    given = _labels(run, labels, column)
    before, seen = Observations(), Observations()
    earlier = None if baseline is None else given.match(open_run(baseline), see=before.see)
    matches = given.match(run, earlier, seen.see)
    overall = Agreement.of(seen.own, bar)
    judged = Agreement.of(seen.judged, bar) if seen.has_judge else None
    checks = [of_check(group, bar) for group in seen.by_check()]
    scored = {name: of_judge(name, found, bar) for name, found in seen.by_judge().items()}
    disagreements = [Disagreement.of(e, run) for e in seen.own if e.verdict == (not e.label)]
    problems, obstacles = (
        matches.problems,
        list(_obstacles(run, matches, overall, judged, min_kappa)),
    )

    changes: list[Change] = []
    if earlier:
        changes = _changes(before, seen, [check.title for check in checks])
        if not changes:
            obstacles.append(
                "No label fits both runs. To grade the same outputs anew, use `agentv regrade`."
            )
    for name, judge in find_judges(run, listed(judges) if matches.labelled else ()).items():
        found, lacks = await trial(run, matches, judge, options)
        scored[name] = of_judge(name, found, bar)
        errors = [each.reason for each in found if each.verdict is None]
        problems += [
            f"{name}: {clip(why.removeprefix(f'{name}: '), 300)}" for why in [*lacks, *errors[:1]]
        ]
        if not found:
            obstacles.append(f"{name} was not asked: no labelled check can be put to a new judge.")
        elif not scored[name].labelled:
            obstacles.append(f"{name} gave no verdict on a labelled output.")

    return Calibration(
        overall=overall,
        judged=judged,
        checks=checks,
        judges=list(scored.values()),
        corrected=corrections(run, matches),
        disagreements=disagreements,
        changes=changes,
        problems=problems,
        notes=[*(earlier.notes if earlier else ()), *matches.notes, *_notes(run, seen)],
        min_kappa=min_kappa,
        bar=bar,
        cheapest=_cheapest(list(scored.values()), bar),
        obstacles=obstacles,
    )


def _labels(run: Run, source: LabelSource | None, column: str | None) -> Labels:
    if source is None:
        labels = Labels.in_tests(run, column or COLUMN)
        lack = f"no test has a label in '{column or COLUMN}'; name a file of labels with --labels"
    elif column:
        raise AgentVError("the labels are either in a file or in a column of the tests; name one")
    else:
        labels = Labels.read(source)
        lack = f"{labels.file or 'the list'} has no labels; write pass or fail under 'label'"
    if not labels:
        raise AgentVError(lack)
    return labels


def _changes(before: Observations, after: Observations, titles: Sequence[str]) -> list[Change]:
    found = [change("overall", verdicts_by_label(before.own), after.own)]
    old = verdicts_by_label(before.checks)
    found += [change(t, old, group) for t, group in zip(titles, after.by_check(), strict=True)]
    return [each for each in found if each]


def _obstacles(
    run: Run,
    matches: Matches,
    overall: Agreement,
    judged: Agreement | None,
    min_kappa: float | None,
) -> Iterator[str]:
    lost = sum(label.test_id in matches.tests for label, _ in matches.unused)
    if not overall.labelled:
        yield (
            f"No label could be set against a verdict in {shown(run.path)}. If the labels are "
            "for another run, name that one; `agentv runs` lists them."
        )
    elif min_kappa is None:
        return
    elif overall.no_verdict:
        yield (
            "The gate is not met, as there is no verdict for "
            f"{counted(overall.no_verdict, 'label')}. "
            "Run those cases again with `agentv eval --retry-errors`."
        )
    elif skipped := sum(why == SKIPPED for _, why in matches.unused):
        yield (
            f"The gate is not met, as the checks of {counted(skipped, 'label')} were skipped. "
            "Grade them with `agentv eval --resume --no-economy`."
        )
    elif lost > overall.labelled:
        yield (
            f"The gate is not met, as {counted(lost, 'label')} for this run's tests could not be "
            f"used, and only {overall.labelled:,} could. Label the present outputs."
        )
    elif overall.labelled < FEWEST_LABELS:
        yield f"The gate needs {FEWEST_LABELS} labels, and has {overall.labelled}."
    elif overall.tpr is None or overall.tnr is None:
        yield "The gate needs labels of both pass and fail."
    elif judged and (judged.labelled < FEWEST_LABELS or None in (judged.tpr, judged.tnr)):
        yield (
            f"The gate needs {FEWEST_LABELS} labels, of both pass and fail, on verdicts that a "
            "judge gave. Label more of the cases that pass their plain checks."
        )


def _notes(run: Run, seen: Observations) -> Iterator[str]:
    yield from caveats(run)
    if seen.has_skips:
        yield (
            "Under --economy, some checks and judges saw only the cases that others left open. "
            "Regrade without it to measure them on all."
        )
    if count := seen.ambiguous:
        yield (
            f"A case with several judged checks does not say which one its label is about "
            f"({counted(count, 'label')}). To measure each check, name it in a `check` column."
        )


def _cheapest(judges: Sequence[JudgeAgreement], bar: float) -> str | None:
    """Only a judge that graded all that the others did can take their place."""
    most = max((judge.labelled for judge in judges), default=0)
    checks = {name for judge in judges for name in judge.checks}
    costs = {
        judge.name: judge.cost_per_case_usd
        for judge in judges
        if judge.labelled == most >= FEWEST_LABELS and not judge.no_verdict
        if set(judge.checks) == checks
        if judge.kappa is not None and reaches(judge.kappa, bar)
        if judge.cost_per_case_usd is not None
    }
    return min(costs, key=costs.__getitem__) if costs and len(judges) > 1 else None
