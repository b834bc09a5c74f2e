"""A run's exit status in words, with its reasons, for the top of every report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from agentv_core import Summary, Totals, clip
from agentv_plugins.toolkit.display.wording import counted, percent, some_of


def headline(summary: Summary, *, readable: bool = True) -> tuple[str, str]:
    """`readable`: none of the rows was damaged."""
    code, totals = summary.exit_code, summary.totals
    if summary.state != "complete" or not readable:
        return "error", "Incomplete"
    if totals.errors:
        return "error", "Has errors"
    if code == 1:
        return "fail", "Failed"
    if code:
        return "error", "A suite is unchecked" if totals.pass_rate else "Nothing checked"
    return ("pass", "Passed") if totals.pass_rate else ("unchecked", "Unchecked, as allowed")


def reasons(summary: Summary) -> list[str]:
    """What the counts of passes and failures leave unsaid about the exit status."""
    totals = summary.totals
    notes = [] if totals.cases else ["No case ran."]
    if summary.unchecked_suites and not summary.allow_unchecked:
        where = some_of([clip(name, 60) or "the suite" for name in summary.unchecked_suites])
        notes.append(f"Nothing was checked in {where}. Add checks, or give --allow-unchecked.")
    elif totals.unchecked:
        notes.append(f"Unchecked: {counted(totals.unchecked, 'case')} had no checks.")
    if summary.state == "complete" and not totals.errors:
        notes += _gates(summary)
    elif summary.gates:
        notes.append("The required pass rate is not applied until every case has a verdict.")
    if totals.skipped:
        notes.append(
            f"Skipped: {counted(totals.skipped, 'judged check')} could not change a verdict. "
            "Scores cover only the checks that were graded."
        )
    if totals.truncated:
        notes.append(
            f"Cut off: {counted(totals.truncated, 'answer')} reached the token limit, "
            "and only the part that came was graded."
        )
    return notes


def _gates(summary: Summary) -> Iterator[str]:
    totals, gates = summary.totals, summary.gates
    if not gates:
        if totals.failed and not totals.failing_tests:
            yield "Every test passed enough of its repeats."
        return
    missed: dict[tuple[str | None, float], list[str]] = defaultdict(list)
    for gate in gates:
        names = missed[gate.suite, gate.min_pass_rate]
        if not gate.met:
            label = clip(Totals.label_of(gate.target, gate.prompt_label), 80)
            has = "no verdicts" if gate.pass_rate is None else percent(gate.pass_rate)
            names.append(f"{label} ({has})")
    for (suite, least), names in missed.items():
        where = f" in {clip(suite, 60)}" if suite and len(summary.suites) > 1 else ""
        outcome = f"{some_of(names)} fell short" if names else "every target met it"
        yield f"The required pass rate{where} is {percent(least)}, and {outcome}."
    gated = {gate.suite for gate in gates}
    failing = dict.fromkeys(part.suite for part in summary.outcomes if part.failing_tests)
    if None not in gated and (names := [clip(name, 60) for name in failing if name not in gated]):
        yield f"Tests failed in {some_of(names)}, where no pass rate is set and all must pass."
    if totals.gated_failures:
        yield f"{counted(totals.gated_failures, 'test')} passed too few repeats."
