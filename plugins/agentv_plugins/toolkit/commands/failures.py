"""The failures and errors of a run, in a bounded number of lines."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from agentv_core import EvaluationResult, SubScore, clip
from agentv_plugins.toolkit.display.console import say_wrapped
from agentv_plugins.toolkit.display.deciding import deciders
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.display.wording import column, counted, title_of

FAILURES_SHOWN = 15
CAUSES_SHOWN = 8
_LINES_PER_CASE = 5
_MOST_COUNTED = 1000


@dataclass(eq=False, repr=False)
class FailureList:
    shown: list[EvaluationResult] = field(default_factory=list)
    failed: int = 0
    failing_checks: Counter[str] = field(default_factory=Counter)
    causes: dict[str, list[str]] = field(default_factory=dict)
    """For each error message, the first few cases that had it."""
    errors: Counter[str] = field(default_factory=Counter)

    def add(self, row: EvaluationResult) -> None:
        if row.status == "fail":
            self.failed += 1
            if len(self.shown) < FAILURES_SHOWN:
                # Masked first, since a secret that is cut in two is no longer recognised.
                self.shown.append(row.without_secrets()[0])
            for node in deciders(row):
                if isinstance(node, SubScore):
                    name = node.metric or node.description or node.name
                    if name in self.failing_checks or len(self.failing_checks) < _MOST_COUNTED:
                        self.failing_checks[name] += 1
        elif row.status == "error":
            cause = _cause(row)
            if cause not in self.causes and len(self.causes) >= _MOST_COUNTED:
                cause = "other causes"
            self.errors[cause] += 1
            if len(names := self.causes.setdefault(cause, [])) < 3 and row.test_id not in names:
                names.append(row.test_id)

    def show(self, *, several_columns: bool) -> None:
        if self.shown:
            self._show_failures(several_columns)
        if self.errors:
            say_wrapped(
                f"Errors: {counted(self.errors.total(), 'case')} reached no verdict",
                "yellow",
                bold=True,
            )
            for cause, count in self.errors.most_common(CAUSES_SHOWN):
                names = ", ".join(clip(name, 40) for name in self.causes[cause])
                more = f" ({count:,} cases in all)" if count > len(self.causes[cause]) else ""
                say_wrapped(f"  ! {names}{more}", "yellow")
                say_wrapped(f"      {clip(cause, 500)}")
            if (others := len(self.errors) - CAUSES_SHOWN) > 0:
                say_wrapped(f"  … and {counted(others, 'other cause')}")
            say_wrapped()

    def _show_failures(self, several_columns: bool) -> None:
        say_wrapped("Failures", "red", bold=True)
        for row in self.shown:
            say_wrapped(f"  ✗ {_title(row, several_columns)}", "red")
            for line in shortfalls(row, _LINES_PER_CASE):
                say_wrapped(f"      {line}")
            say_wrapped(f"      output: {clip(row.output, 110) or '(empty)'}", "bright_black")
        if (others := self.failed - len(self.shown)) > 0:
            say_wrapped(f"  … and {others:,} more. The checks that failed most:")
            for name, count in self.failing_checks.most_common(5):
                say_wrapped(f"  {count:>9,} × {clip(name, 100)}")
        say_wrapped()


def _cause(row: EvaluationResult) -> str:
    """The row's error, after the type of the check that met it, if one did."""
    kinds = [node.type for node in row.walk() if node.error == row.error and not node.children]
    return ": ".join(filter(None, [*kinds[:1], row.error])) or "no verdict"


def _title(row: EvaluationResult, several_columns: bool) -> str:
    title = title_of(row)
    if several_columns:
        title += f" on {column(row)}"
    return f"{title}, repeat {row.repeat + 1}" if (row.repeats or 1) > 1 else title
