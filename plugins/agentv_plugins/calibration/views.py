"""A calibration at the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agentv_core import clip, reaches
from agentv_plugins.calibration.agreement import Agreement, JudgeAgreement
from agentv_plugins.calibration.change import Change
from agentv_plugins.calibration.kappa import MOST_LABELS
from agentv_plugins.calibration.report import FEWEST_LABELS, Calibration, Disagreement
from agentv_plugins.toolkit.commands.figures import show_corrections
from agentv_plugins.toolkit.display.console import say_wrapped, table
from agentv_plugins.toolkit.display.wording import bounds, counted, dollars, duration, percent

_SHOWN = 10
_NAME_WIDTH = 40


def show(found: Calibration) -> None:
    if found.overall.labelled:
        _show_agreement(found)
        _show_disagreements(found.disagreements)
        show_corrections(found.corrected)
        _show_changes(found.changes)
        _show_costs(found)
        say_wrapped(f"The verdicts {_standing(found.overall, found.bar)}", bold=True)
        _show_weakest(found)
    for shortfall in found.shortfalls[:_SHOWN]:
        say_wrapped(shortfall, "red")
    for obstacle in found.obstacles:
        say_wrapped(obstacle, "yellow")
    if found.min_kappa is not None and found.passed:
        say_wrapped(f"Kappa reaches the gate of {found.min_kappa:g}.", "green")


def _show_agreement(found: Calibration) -> None:
    counts = found.overall.confusion
    table(
        [
            ["", "verdict: pass", "verdict: fail"],
            ["label: pass", f"{counts.tp:,} (TP)", f"{counts.fn:,} (FN)"],
            ["label: fail", f"{counts.fp:,} (FP)", f"{counts.tn:,} (TN)"],
        ]
    )
    say_wrapped()
    parts: list[tuple[str, Agreement]] = [("overall", found.overall)]
    parts += [(clip(check.title, _NAME_WIDTH), check) for check in found.checks[:_SHOWN]]
    parts += [(clip(f"judge {judge.name}", _NAME_WIDTH), judge) for judge in found.judges]
    heading = ["", "labels", "TP/FN/FP/TN", "kappa", "TP rate", "TN rate"]
    table([heading, *([name, *_figures(part)] for name, part in parts)])
    _say_rest(len(found.checks), "check")
    for line in _biases(parts):
        say_wrapped(line)
    say_wrapped()


def _figures(part: Agreement) -> list[str]:
    def rate(value: float | None, name: str) -> str:
        return "none" if value is None else f"{percent(value)} ({bounds(*part.intervals[name])})"

    labels = f"{part.labelled:,}" + f" (+{part.no_verdict:,} errors)" * bool(part.no_verdict)
    counts = "/".join(str(count) for _, count in part.confusion)
    return [labels, counts, _kappa(part), rate(part.tpr, "tpr"), rate(part.tnr, "tnr")]


def _kappa(part: Agreement) -> str:
    if part.kappa is None:
        return "none"
    low, high = part.intervals["kappa"]
    return f"{part.kappa:.2f} ({low:.2f} to {high:.2f})"


def _biases(parts: Sequence[tuple[str, Agreement]]) -> Iterator[str]:
    """Parts that rest on the same verdicts are told of once."""
    said = set()
    for name, part in parts:
        if (bias := part.length_bias) and bias.favours and bias.z not in said:
            said.add(bias.z)
            yield (
                f"{'The judging' if name == 'overall' else name} favours {bias.favours} outputs. "
                f"It passes {percent(bias.longer.judged)} of the longer half, where people pass "
                f"{percent(bias.longer.people)}, and {percent(bias.shorter.judged)} of the "
                f"shorter half, where they pass {percent(bias.shorter.people)}."
            )
    if not said and parts[0][1].length_bias:
        yield "These labels show no bias towards long or short outputs."


def _say_rest(count: int, noun: str) -> None:
    if count > _SHOWN:
        say_wrapped(f"… and {counted(count - _SHOWN, f'more {noun}')}, which --json lists.")


def _show_disagreements(found: Sequence[Disagreement]) -> None:
    if not found:
        return
    say_wrapped(counted(len(found), "disagreement"), bold=True)
    several = len({(each.target, each.prompt_label) for each in found}) > 1
    for each in found[:_SHOWN]:
        where = [each.test_id, *[each.target, each.prompt_label] * several, each.check]
        say_wrapped(f"  {' · '.join(clip(part, 60) for part in where if part)} ({each.place})")
        say_wrapped(f"    output:  {each.output}")
        for who, said, why in (
            ("verdict:", each.verdict, each.reason),
            ("label:  ", each.label, each.note),
        ):
            say_wrapped(f"    {who} {said}" + f" — {clip(why, 300)}" * bool(why))
    _say_rest(len(found), "disagreement")
    say_wrapped()


def _show_changes(changes: Sequence[Change]) -> None:
    if not changes:
        return
    rows = [
        [
            clip(each.name, _NAME_WIDTH),
            f"{each.labelled:,}",
            " → ".join(
                "none" if k is None else f"{k:.2f}" for k in (each.kappa_before, each.kappa_after)
            ),
            f"{each.low:+.2f} to {each.high:+.2f}",
            f"{each.now_right:,}",
            f"{each.now_wrong:,}",
            each.verdict,
        ]
        for each in changes[: _SHOWN + 1]
    ]
    table([["", "labels", "kappa", "gain (95%)", "now right", "now wrong", ""], *rows])
    _say_rest(len(changes) - 1, "check")
    if (verdict := changes[0].verdict) == "unclear":
        say_wrapped("These labels do not show that either run agrees better than the other.")
    else:
        colour = "green" if verdict == "better" else "red"
        say_wrapped(f"The second run agrees {verdict} with the labels than the first.", colour)
    say_wrapped()


def _show_costs(found: Calibration) -> None:
    if len(found.judges) < 2:
        return
    heading = [
        "",
        "kappa",
        f"against {found.bar:g}",
        "cost of 1,000 cases",
        "tokens each",
        "time each",
    ]
    table([heading, *map(_costs, found.judges)])
    if found.cheapest:
        say_wrapped(f"The cheapest judge whose kappa reaches {found.bar:g} is {found.cheapest}.")
    say_wrapped()


def _costs(judge: JudgeAgreement) -> list[str]:
    cost, more = judge.cost_per_case_usd, judge.more_labels
    return [
        clip(judge.name, _NAME_WIDTH),
        _kappa(judge),
        f"needs {counted(more, 'more label')}" if more else judge.standing,
        "unknown" if cost is None else dollars(1000 * cost),
        f"{judge.tokens_per_case:,.0f}" if judge.tokens_per_case else "",
        duration(judge.ms_per_case),
    ]


def _show_weakest(found: Calibration) -> None:
    """Plain checks, or good ones, can lift the overall kappa far above that of a poor judge."""
    weak = [
        check
        for check in found.checks
        if check.labelled >= FEWEST_LABELS and check.confusion != found.overall.confusion
        if check.kappa is None or not reaches(check.kappa, found.bar)
    ]
    if weak:
        check = min(weak, key=lambda each: 1 if each.kappa is None else each.kappa)
        title = clip(check.title, _NAME_WIDTH)
        say_wrapped(f"Those of “{title}” alone {_standing(check, found.bar)}", "yellow")


def _standing(part: Agreement, bar: float) -> str:
    assert part.agreement is not None
    start = f"agree with {percent(part.agreement)} of {counted(part.labelled, 'label')}"
    if part.tpr is None or part.tnr is None:
        lacking = "pass" if part.tpr is None else "fail"
        return f"{start}, but that shows little until some outputs are labelled {lacking}."
    start += f", with a kappa of {_kappa(part)}."
    if part.standing != "unsettled":
        side = "above" if part.standing == "good" else "below"
        return f"{start} That is {part.standing}: all of the interval is {side} {bar:g}."
    if part.more_labels is None:
        return f"{start} That is too near {bar:g} for {MOST_LABELS:,} more labels to settle."
    more = counted(part.more_labels, "more label")
    return f"{start} About {more} would settle whether it reaches {bar:g}."
