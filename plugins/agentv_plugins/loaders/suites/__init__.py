"""Suite files: Promptfoo's configs and both dialects of AgentV's, which share most of a shape."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentv_core import Grader, Scope, Suite, Target, Test, hookimpl
from agentv_plugins.loaders.suites.indirect import is_indirect


@hookimpl
def agentv_loaders() -> dict[str, object]:
    code = "*.js *.cjs *.mjs *.ts *.cts *.mts"
    return {f"*.yaml *.yml *.json *.jsonl {code}": f"{__name__}.loader:SuiteLoader"}


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {
        "init": f"{__name__}.commands.init:command",
        "schema": f"{__name__}.commands.schema:command",
    }


@hookimpl
def agentv_misplaced_keys() -> dict[str, str]:
    return {
        **dict.fromkeys(("vars", "options", "tests"), "belongs to a test, not to a check"),
        **dict.fromkeys(("assert", "assertions"), "belongs to a test or a set, not to this check"),
        "when": "is read only in a suite's checks and their `assert` lists; move it there",
    }


@hookimpl
def agentv_build_checks(specs: Sequence[Any], scope: Scope, test: Test) -> list[Grader] | None:
    if not is_indirect(specs):
        return None
    from agentv_plugins.loaders.suites.tests.selection import checks_for

    return checks_for(test, list(specs), scope)


@hookimpl
def agentv_build_target(spec: object, scope: Scope) -> Target | None:
    if callable(spec):
        return None
    from agentv_plugins.loaders.suites.providers.targets import build_target

    return build_target(spec, scope)


@hookimpl
def agentv_find_judge(name: str | None, scope: Scope) -> Target | None:
    from agentv_plugins.loaders.suites.providers.judges import find_judge

    return find_judge(name, scope)


@hookimpl
def agentv_around_suite(suite: Suite) -> object:
    """Keeps what a workspace's `before_all` made until the suite's last case has ended."""
    if shared := suite.stash.get("workspaces"):
        suite.local = suite.local or shared.in_use
    return shared and shared.kept()


@hookimpl
def agentv_call_options(config: Mapping[str, Any]) -> Target.CallOptions:
    from agentv_plugins.toolkit.call_options import read_call_options

    return read_call_options(config)
