"""`agentv validate`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import click

from agentv_core import Evaluation, Loader, LoadOptions, SuiteError, load_suites
from agentv_plugins.toolkit.commands.flags import loading, option
from agentv_plugins.toolkit.commands.suite_flags import read_flags
from agentv_plugins.toolkit.display.console import say, warn
from agentv_plugins.toolkit.display.wording import counted
from agentv_plugins.toolkit.scripting.trial import trying_code

_MAY_BE_SET_UP = re.compile(r"does not exist|No such file|ENOENT|refused|ECONNREFUSED")


@click.command("validate", short_help="Find the mistakes in suites, without running them.")
@loading
@option("--grader", "judge", metavar="ID", help="Use this judge instead of the suite's.")
def command(**flags: Any) -> None:
    """Check suites as `agentv eval` would before its first call. It needs no keys.

    It also loads their Python and JavaScript files, and looks for the programs that they run.
    """
    sources, options = read_flags(flags)
    mistakes = []
    for source in (each for s in sources for each in ([s] if s == {} else Loader.find(s))):
        try:
            total = _count_cases(source, replace(options, walked_once=True))
        except SuiteError as error:
            mistakes.append(str(error))
        else:
            say(f"{source or 'The suite'} is valid: {counted(total, 'case')}", "green")
    if mistakes:
        raise SuiteError("\n".join(mistakes))


def _count_cases(source: Any, options: LoadOptions) -> int:
    try:
        with trying_code(warn):
            return _checked(Evaluation(load_suites(source, options), {}))
    except SuiteError as error:
        if not _MAY_BE_SET_UP.search(str(error)):
            raise
        evaluation = Evaluation(load_suites(source, replace(options, warn=lambda _: None)), {})
        has_workspaces = any(case.test.workspace for group in evaluation.groups() for case in group)
        if not (has_workspaces or any(suite.provisional for suite in evaluation.suites)):
            raise
        total = _checked(evaluation)
        warn(f"{error}; the suite runs only if its hooks or its workspace supply that")
        return total


def _checked(evaluation: Evaluation) -> int:
    for problem in evaluation.plan.require_sound():
        warn(problem)
    return evaluation.plan.total
