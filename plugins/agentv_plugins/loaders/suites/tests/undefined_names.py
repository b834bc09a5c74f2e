"""Finds names that prompts print but tests do not define."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentv_core import Keys, SuiteError
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.toolkit.data.filling import defines, named_in

_MOST_NAMES = 10_000


class PromptNames(dict[str, Any]):
    """What a prompt can print. Anything else renders empty, and is noted."""

    lacking: tuple[str, ...] = ()

    def __missing__(self, path: str) -> None:
        if path not in self.lacking:
            self.lacking += (path,)


@dataclass(eq=False, repr=False)
class Usage:
    """What the tests have shown so far."""

    _defined: set[str] = field(default_factory=set)
    _lacking: dict[str, tuple[Origin, Origin]] = field(default_factory=dict)
    """For each dotted name that a test lacks: the prompt that prints it, and that test."""
    _unfilled: dict[Origin, tuple[Any, Origin]] = field(default_factory=dict)
    """Shared checks that were taken as text, each with the test that has no vars for them."""
    _filled: dict[Origin, str] = field(default_factory=dict)
    """Shared checks that printed a part of some test with no vars, each with that part's name."""

    awaited: set[str] = field(default_factory=set)
    """Vars that will hold an earlier test's output, whose parts cannot be known yet."""

    def saw(self, variables: Mapping[str, Any]) -> None:
        if len(self._defined) < _MOST_NAMES:
            self._defined.update(variables)

    def lacks(self, paths: Iterable[str], prompt: Origin, test: Origin) -> None:
        for path in paths:
            self._lacking.setdefault(path.removeprefix("vars."), (prompt, test))

    def forget_lacking(self) -> None:
        self._lacking.clear()
        self._unfilled.clear()

    def filled(self, names: Iterable[str], origin: Origin) -> None:
        self._filled[origin] = min(names)

    def left_unfilled(self, checks: Any, origin: Origin, test: Origin) -> None:
        self._unfilled.setdefault(origin, (checks, test))

    def report(
        self, warn: Callable[[str, Origin], None], every: Iterable[Mapping[str, Any]]
    ) -> Iterator[SuiteError]:
        """A name that no test defines is a mistake. `every` test's vars are read only in doubt."""
        for origin, (checks, test) in self._unfilled.items():
            if part := self._filled.get(origin):
                message = f"prints '{part}', but the test at {test.place()} has none"
                yield origin.blame(SuiteError(message))
            for name in sorted(named_in(str(checks)) & self._defined):
                message = f"prints '{name}', but the test at {test.place()} has no vars"
                yield origin.blame(SuiteError(message))
        self._find_inside(every)
        names = sorted(name for name in map(str, self._defined) if "." not in name)
        for path, (prompt, test) in sorted(self._lacking.items()):
            head = path.partition(".")[0]
            if head != path and head in self._lacking and head not in self._defined:
                continue
            if head != path and head in self.awaited:
                continue
            if path in self._defined:
                warn(f"'{path}' is not defined for every test, and renders empty", test)
            else:
                yield prompt.blame(SuiteError(_complaint(path, names)))

    def _find_inside(self, every: Iterable[Mapping[str, Any]]) -> None:
        """Notes the dotted names that some test has."""
        doubted = {
            p for p in self._lacking if "." in p and not p.startswith("env.")
        } - self._defined
        for variables in every if doubted else ():
            text = repr(variables)
            for path in doubted - self._defined:
                # What a loop or a filter gives has no path from the vars, only its last key.
                head, key = path.partition(".")[0], path.rpartition(".")[2]
                if (
                    defines(variables, path)
                    if head in self._defined and "*" not in path
                    else f"'{key}':" in text or f'"{key}":' in text
                ):
                    self._defined.add(path)
            if doubted <= self._defined:
                return


def _complaint(path: str, names: list[str]) -> str:
    if path == "_conversation":
        return "prints _conversation, which exists only in the `prompts` of a test without turns"
    if path.startswith("env."):
        return f"prints '{path}', which is not set here; set it, or write `| default('')` after it"
    near = "." not in path and Keys.nearest(path, names, cutoff=0.6)
    known = f"; the tests define: {', '.join(names[:8])}" if names and "." not in path else ""
    hint = f"; did you mean '{near}'?" if near else known
    return f"prints '{path}', which no test defines{hint}"
