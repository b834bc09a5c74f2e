"""An analysis for a terminal, and as Markdown."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from agentv_core import Analysis, Finding, clip
from agentv_plugins.analyzer.spending import savings, total
from agentv_plugins.toolkit.display.spending import saved_by, saving
from agentv_plugins.toolkit.display.wording import counted, markdown_text, printable
from agentv_plugins.toolkit.files.documents import dump_yaml

_TESTS_NAMED = 4
_COLOURS = {
    "upgrade": "green",
    "split": "green",
    "cost": "cyan",
    "flaky": "red",
    "vacuous": "red",
    "broken": "red",
}


def tally(findings: Sequence[Finding]) -> str:
    kinds = Counter(finding.kind for finding in findings)
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    return f"{counted(len(findings), 'finding')} ({listed})" if findings else "no findings"


def _headlines(analysis: Analysis) -> Iterator[str]:
    size = counted(analysis.rows, "row") if analysis.rows else counted(analysis.tests, "test")
    yield f"{analysis.source}: {size}, {tally(analysis.findings)}"
    yield from analysis.notes
    saved = [f.savings for f in analysis.findings if f.kind == "upgrade" and f.savings]
    together = savings(
        sum(each.calls for each in saved),
        total(each.tokens for each in saved),
        total(each.cost_usd for each in saved),
        total(each.duration_ms for each in saved),
    )
    if spent := saving(together):
        yield f"The upgrades would save {spent} in each uncached run."
    if not analysis.rows:
        yield "This is a suite. Analyze a run of it for replay, costs and flaky cases."


def _title(finding: Finding) -> str:
    criterion = clip(finding.criterion, 300)
    if criterion.startswith(f"{finding.evaluator}:"):
        return criterion
    return ": ".join(filter(None, (finding.evaluator, criterion))) or finding.pattern or ""


def _facts(finding: Finding) -> Iterator[tuple[str, str]]:
    tests = ", ".join(clip(test, 60) for test in finding.test_ids[:_TESTS_NAMED])
    more = len(finding.test_ids) - _TESTS_NAMED
    if finding.file:
        yield "File", f"{finding.file}:{finding.line}" if finding.line else finding.file
    yield "Tests", f"{tests} and {more:,} more" if more > 0 else tests
    yield "Evidence", finding.evidence
    for case in finding.cases:
        output = f"“{case.output}” " if case.output else ""
        yield "Case", f"{clip(case.test_id, 60)}: {output}{case.note}"
    if saved := saved_by(finding):
        yield "Saves", saved
    yield "Advice", finding.advice


def _hidden(analysis: Analysis, limit: int | None) -> str:
    rest = analysis.findings[limit:] if limit else []
    return f"Not shown: {tally(rest)}. Use --all or --json." if rest else ""


def show(analysis: Analysis, limit: int | None) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(markup=False, emoji=False, highlight=False)
    for finding in analysis.findings[:limit]:
        kind = Text(printable(finding.kind), f"bold {_COLOURS.get(finding.kind, 'yellow')}")
        console.print(Text.assemble(kind, "  ", (printable(_title(finding)), "bold")))
        for label, text in _facts(finding):
            lines = textwrap.wrap(printable(text), max(console.width - 12, 20))
            body = f"\n{'':11}".join(lines)
            console.print(Text.assemble((f"  {label:9}", "dim"), body), soft_wrap=True)
        if finding.suggestion:
            # Never wrapped, so that it can be pasted.
            source = printable(dump_yaml(finding.suggestion)).rstrip("\n")
            console.print(Text(textwrap.indent(source, " " * 11), "cyan"), soft_wrap=True)
        console.print()
    for line in filter(None, (_hidden(analysis, limit), *_headlines(analysis))):
        console.print(Text(printable(line)), soft_wrap=True)


def markdown(analysis: Analysis, limit: int | None) -> str:
    blocks = ["# Analysis of the checks", *map(markdown_text, _headlines(analysis))]
    for finding in analysis.findings[:limit]:
        title = " · ".join(filter(None, (finding.kind, _title(finding))))
        blocks.append(f"## {markdown_text(title)}")
        facts = _facts(finding)
        blocks.append("\n".join(f"- **{label}:** {markdown_text(text)}" for label, text in facts))
        if finding.suggestion:
            source = printable(dump_yaml(finding.suggestion))
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
            blocks.append(f"{fence}yaml\n{source}{fence}")
    return "\n\n".join(filter(None, (*blocks, _hidden(analysis, limit))))
