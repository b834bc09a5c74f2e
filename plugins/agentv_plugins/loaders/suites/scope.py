"""The scope in which a suite file's prompts and checks are built."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from agentv_core import Grader, Scope, SuiteError
from agentv_plugins.loaders.suites.dialects.checks import CheckRewriter, is_whole
from agentv_plugins.toolkit.data.filling import lone_value


@dataclass(slots=True, eq=False, repr=False)
class SuiteScope(Scope):
    whole_values: bool = False
    """As in AgentV's direct dialect, a lone `{{ name }}` may stand for a list or an object."""

    def render(self, value: Any) -> Any:
        if isinstance(value, str) and self.variables is not None and "{{" in value:
            if self.whole_values and (whole := lone_value(value, self.variables)) is not None:
                return whole
            value = self._as_template(value)
        return Scope.render(self, value)

    def _as_template(self, text: str) -> str:
        return text

    def instantiate(
        self, cls: type[Grader], spec: dict[str, Any], templated: bool = True
    ) -> Grader:
        """With `whole_values`, vars also reach the objects that a check leaves as they are."""
        for key in ("value", "config") if templated and self.whole_values else ():
            if isinstance(written := spec.get(key), dict):
                try:
                    if key == "config" or cls.render_field(key, written, self) is written:
                        spec = {**spec, key: self.render(written)}
                except SuiteError as error:
                    raise error.under(key) from None
        return Scope.instantiate(self, cls, spec, templated)

    def _keys(self, specs: list[Any]) -> Iterator[bytes]:
        """Those of checks as they are written. Raises `ValueError` for one that holds an object."""
        return map(marshal.dumps, zip(specs) if self.variables is None else specs, repeat(2))

    def known(self, specs: Any) -> list[Grader] | None:
        """The checks, if earlier tests had each of them. Most do, and so need no rewriting."""
        try:
            return (
                [*map(self.built.__getitem__, self._keys(specs))] if type(specs) is list else None
            )
        except (KeyError, ValueError):
            return None

    def graders(self, specs: object) -> list[Grader]:
        rewriter = self.rewrite_checks
        if not isinstance(rewriter, CheckRewriter) or not isinstance(specs, list):
            return Scope.graders(self, specs)
        if self.depth or rewriter.defaults or not all(map(is_whole, specs)):
            return self._rewritten(specs, rewriter)
        try:
            keys = [*self._keys(specs)]
        except ValueError:
            return self._rewritten(specs, rewriter)
        checks = []
        for index, key in enumerate(keys):
            if (check := self.built.get(key)) is None:
                try:
                    (check,) = self._rewritten([specs[index]], rewriter)
                except SuiteError as error:
                    error.path = error.path and (index, *error.path[1:])
                    raise
                if self.is_shared(check) and not rewriter.hides_templates:
                    self.built[key] = check
            checks.append(check)
        return checks

    def _rewritten(self, specs: list[Any], rewriter: CheckRewriter) -> list[Grader]:
        if self.depth and rewriter.splices(specs):
            rewriter.hides_templates = True
        try:
            return Scope.graders(self, specs)
        except SuiteError as error:
            raise rewriter.relocated(error, specs) from None
        finally:
            if rewriter.hides_templates:
                self.built.clear()
