"""Every hook that a plugin can implement.

A plugin is a module of functions marked `@hookimpl`, named in the `agentv` entry-point group.
It is imported on every run, so it should only announce things: a table's values may be
`"module:attribute"` strings, which are imported when first used. One grader needs no hooks at all,
only a line in the `agentv.graders` group.

Where a table's keys are patterns, a key holds one or more globs, separated by spaces. Letter case
is ignored and the most specific match wins.

pluggy makes every call, so `tryfirst`, `trylast` and `wrapper` work as they do in pytest. Where the
first answer counts, an outsider is asked before a built-in, and returns `None` to leave it to that.

An `around` hook is a generator, plain or async, that yields once. It may also return a context
manager of either sort, or `None`. It sees an exception from inside, but cannot swallow it.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from agentv_core.calling.session import Session
from agentv_core.grading.context import Context
from agentv_core.grading.grader import Grader
from agentv_core.grading.scope import Filters, Scope, Template
from agentv_core.model.results import EvaluationResult
from agentv_core.model.target import Request, Target
from agentv_core.plugins.registry import registry
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Case, Test

if TYPE_CHECKING:
    from agentv_core.analysis import Analysis
    from agentv_core.running.evaluation import Evaluation
    from agentv_core.running.options import RunOptions
    from agentv_core.storage.run import Run
    from agentv_core.suites.loader import LoadOptions

hookspec = pluggy.HookspecMarker("agentv")
hookimpl = pluggy.HookimplMarker("agentv")
"""Marks a function as a hook. It takes pluggy's `tryfirst`, `trylast` and `wrapper`."""

registry.hookspecs = sys.modules[__name__]

Table = Mapping[str, object]
"""What a hook that offers things returns: by name, each thing or a "module:name" path to it."""


@hookspec
def agentv_graders() -> Table:
    """`Grader` subclasses, or plain typed functions, by the `type` that suites give."""


@hookspec
def agentv_bundles() -> Table:
    """The `Path`s of files of checks, by the name that suites give to `include`."""


@hookspec
def agentv_aggregators() -> Table:
    """`Aggregator` functions, by the name that a set gives as its `aggregator`."""


@hookspec
def agentv_loaders() -> Table:
    """`Loader` subclasses, by patterns for the names of the suite files they read."""


@hookspec
def agentv_result_loaders() -> Table:
    """`ResultLoader` subclasses, by patterns for the names of other tools' result files."""


@hookspec
def agentv_exporters() -> Table:
    """`Exporter` subclasses, by patterns for the names of the files they write."""


@hookspec
def agentv_targets() -> Table:
    """`Target` subclasses, by patterns for the provider ids they answer to."""


@hookspec
def agentv_executors() -> Table:
    """`Executor` subclasses, by the name given to `--executor`."""


@hookspec
def agentv_commands() -> Table:
    """Click commands, by the word that follows `agentv`."""


@hookspec
def agentv_rules() -> Table:
    """The analyzer's `Rule` subclasses, by name."""


@hookspec(firstresult=True)
def agentv_build_grader(spec: dict[str, Any], scope: Scope) -> Grader | None:
    """Build a check in place of the class that its `type` names, or for a type that has none.

    Every check is offered, so decline quickly. A `not-` has already become `negate`.
    """


@hookspec(firstresult=True)
def agentv_build_checks(specs: Sequence[Any], scope: Scope, test: Test) -> list[Grader] | None:
    """Build the list of checks that `grade` was given, if it needs more than `scope.graders`."""


@hookspec
def agentv_misplaced_keys() -> Mapping[str, str]:
    """Keys that a check refuses unless it has such a field, each with the rest of the message."""


@hookspec(firstresult=True)
def agentv_plain_checks(sentences: list[str]) -> dict[str, Any] | None:
    """The one check that the plain strings of an `assert` list stand for."""


@hookspec(firstresult=True)
def agentv_build_target(spec: object, scope: Scope) -> Target | None:
    """Make a target of what is given as a provider: an id, a definition or a function."""


@hookspec(firstresult=True)
def agentv_find_judge(name: str | None, scope: Scope) -> Target | None:
    """Outside a suite file, the judge that the project gives this name, or else its default one."""


@hookspec(firstresult=True)
def agentv_converse(test: Test, spec: dict[str, Any]) -> Test | None:
    """Make a conversation of a test. The `type` in `spec` is `turns` or `simulated-user`."""


@hookspec(firstresult=True)
def agentv_call_options(config: Mapping[str, Any]) -> Target.CallOptions | None:
    """Read the limits, retries and caching in the `config` of a target, however it was made."""


@hookspec(firstresult=True)
def agentv_template(text: str, filters: Filters) -> Template | None:
    """Compile the text of a prompt or of a check's parameter."""


@hookspec(firstresult=True)
def agentv_transform(source: str, scope: Scope | None) -> Callable[[Context], Any] | None:
    """Compile the `transform` of a provider, a test or a check."""


@hookspec(firstresult=True)
def agentv_cache(folder: Path) -> Session.Cache | None:
    """Open the store of replies that lives in `folder`."""


@hookspec(firstresult=True)
def agentv_analyze(source: object, options: Mapping[str, Any]) -> Awaitable[Analysis] | None:
    """Show a run or a suite to the rules, and gather their findings."""


@hookspec(firstresult=True)
def agentv_regrade(
    run: Run, suites: Sequence[Any], loading: LoadOptions, options: RunOptions
) -> Evaluation | None:
    """Plan the grading of a run's outputs by these suites, or with none, by its stored checks."""


@hookspec
def agentv_around_plan(suite: Suite, folder: Path | None) -> object:
    """Around a whole run, for each `provisional` suite, whose `tests` it may replace.

    `folder` is where the rows will be saved, if anywhere. An exception before the `yield` stops
    the run before any call.
    """


@hookspec
def agentv_around_run(suites: Sequence[Suite]) -> object:
    """Around all the cases of a run, in the process that started it.

    An exception before the `yield` stops the run before any call.
    """


@hookspec
def agentv_around_suite(suite: Suite) -> object:
    """Around the cases of one suite, in the process that started the run.

    No other suite's cases run meanwhile. An exception before the `yield` makes its cases errors.
    """


@hookspec
def agentv_around_case(case: Case) -> object:
    """Around one case, in the process that runs it. After the `yield`, `case.result` is its row.

    An exception on either side makes the case an error.
    """


@hookspec
def agentv_around_call(target: Target, request: Request) -> object:
    """Around each attempt to call a target or a judge. A cached reply needs none.

    `request.judging` is `None` unless it is for a judge. After the `yield`, `request.reply` is set.
    """


@hookspec
def agentv_result(result: EvaluationResult) -> None:
    """A case has its final row, with secrets masked. Called in the process that started the run."""
