"""The judges that `.agentv/` defines, for Python code that has no suite file."""

from __future__ import annotations

from dataclasses import replace

from agentv_core import Scope, SuiteError, Target
from agentv_plugins.loaders.suites.providers.building import Providers
from agentv_plugins.loaders.suites.providers.definitions import Catalogue
from agentv_plugins.loaders.suites.reading.environment import Environment


def find_judge(name: str | None, scope: Scope) -> Target | None:
    """The judge of this name, or the default one. It is set up as it would be for a suite."""
    catalogue = Catalogue.find(scope.base_dir, None)
    if not (catalogue.named if name else "grader" in catalogue.defaults):
        return None
    environment = Environment(scope.base_dir, (), scope.env)
    providers = Providers(replace(scope, env=environment.overlay), environment)
    judge = providers.find(name) if name else providers.default("grader")
    if judge and (problem := judge.unready or judge.unset):
        raise SuiteError(problem)
    return judge
