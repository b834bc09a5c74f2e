"""A suite's tests, in order. Unless they are few enough to keep, each walk reads them anew."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from typing import Any

from agentv_core import SuiteError, Test, track_file
from agentv_plugins.loaders.suites.datasets.sources import Sources, Written
from agentv_plugins.loaders.suites.dialects.layers import Layer, Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.tests.builder import Builder
from agentv_plugins.loaders.suites.tests.history import Stored
from agentv_plugins.loaders.suites.vocabulary import SCENARIO
from agentv_plugins.toolkit.files.references import PlacedError

MOST_MISTAKES = 10
_MOST_IDS = 20_000
"""Only so many ids are remembered to find repeats, so that memory stays flat."""
_MOST_KEPT = 48_000_000
"""Roughly the bytes that finished tests may take up, to spare building them for the next walk."""
_LARGEST_KEPT = 20_000
"""Building a test costs little beside the handling of this much text, so memory comes first."""


class Walk:
    def __init__(self, document: Document, builder: Builder) -> None:
        self._document = document
        self._builder = builder
        self._sources = Sources(
            document.base_dir, document.scope.env, lambda: document.names_used, document.pointers
        )
        self._kept: list[Test] | None = None
        self.tests: list[tuple[Any, Origin]] | None = None
        """In place of the suite's own."""

    def __iter__(self) -> Iterator[Test]:
        return self._build() if self._kept is None else iter(self._kept)

    def _build(self) -> Iterator[Test]:
        """Mistakes are gathered, and raised together at the end."""
        mistakes: list[SuiteError] = []
        kept: list[Test] = []
        room, recorded = 0 if self._document.options.walked_once else _MOST_KEPT, set[bool]()
        try:
            for test, row in self._tests(mistakes):
                recorded.add(test.recorded)
                if room > 0:
                    size = _size(test, row)
                    room = room - size if size < _LARGEST_KEPT else 0
                    kept.append(test)
                elif kept:
                    kept.clear()
                yield test
            if True in recorded and self._document.options.targets:
                self._heed_target(is_called=False in recorded)
        except SuiteError as error:
            mistakes.append(self._document.origin.blame(error))
        if mistakes := mistakes or self._undefined() or self._unmet():
            raise PlacedError("\n".join(dict.fromkeys(map(str, mistakes))))
        self._kept = kept if room > 0 else None

    def _heed_target(self, *, is_called: bool) -> None:
        """A target that the caller names must not seem to pass on outputs that it never gave."""
        advice = "to call it, remove 'output' from the file's 'columns'"
        if not is_called:
            raise SuiteError(f"the target is not called, since every test has its output; {advice}")
        self._document.warn(f"the target is not called for the tests that have an output; {advice}")

    def _undefined(self) -> list[SuiteError]:
        every = (test.vars for test, _ in self._tests([]))
        return [*self._builder.usage.report(self._document.warn, every)]

    def _unmet(self) -> list[SuiteError]:
        if not self._builder.conditions:
            return []
        from agentv_plugins.loaders.suites.tests.selection import unmet

        return [*unmet(self._builder.conditions, self._document.warn)]

    def _tests(self, mistakes: list[SuiteError]) -> Iterator[tuple[Test, Any]]:
        """Each test, with the row that it came from if it was in a line-based file."""
        document = self._document
        ids: set[str] = set()
        stored: Stored = {}
        origin = None
        files = self._builder.assignment.providers.test_files
        for above, written, origin in self._written():
            layers = None
            if origin.path and origin.path not in files:
                files.update(filter(None, (document.origin.path, origin.path, origin.file)))
            if origin.line == 0 and origin.path:  # a function made it
                track_file(origin.path)
            try:
                own = document.layer(written, origin)
                layers = document.layers(its_own := [*above, own])
                self._remark(written, own, None if above else ids)
                for test in self._built(layers, its_own, stored):
                    yield test, written if origin.line else None
            except SuiteError as error:
                mistakes.append(origin.blame(error, layers.note(origin, error) if layers else ""))
                if len(mistakes) >= MOST_MISTAKES:
                    return
        if origin is None:
            self._require_tests()

    def _require_tests(self) -> None:
        raise SuiteError("there are no tests; list some, or name a file of them", "tests")

    def _built(self, layers: Layers, own: list[Layer], stored: Stored | None) -> Iterator[Test]:
        document = self._document
        for test in self._builder.build(layers, stored):
            if test.workspace is not None:
                from agentv_plugins.loaders.suites.dialects.workspaces import share

                share(test.workspace, document.stash)
            yield test

    def _remark(self, written: Any, own: Layer, ids: set[str] | None) -> None:
        """Warn of an id that is among `ids`. The tests of a scenario repeat theirs by design."""
        if ids is not None and (name := own.given.get("id")) is not None:
            if str(name) in ids:
                message = f"an earlier test also has the id '{name}'; give each test its own"
                self._document.warn(message, own.origin.at("id"))
            elif len(ids) < _MOST_IDS:
                ids.add(str(name))

    def _written(self) -> Iterator[tuple[list[Layer], Any, Origin]]:
        """Each test as written, with its scenario's config if it has one."""
        document, walk = self._document, self._sources.walk
        root, origin = document.root, document.origin
        if self.tests is not None:
            yield from (([], test, here) for test, here in self.tests)
        elif "tests" in root:
            for test, here in walk(root["tests"], origin.at("tests")):
                yield [], test, here
        elif document.prompts and not root.get("scenarios"):
            yield [], {}, origin  # prompts that need no vars are a test by themselves
        for written, here in self._sources.scenarios(root.get("scenarios"), origin.at("scenarios")):
            document.notices.at = here
            with here.blamed():
                scenario = SCENARIO.read(written, document.warn)
            for config, place in _or_blank(walk(scenario.get("config"), here.at("config")), here):
                above = [document.layer(config, place)]
                for test, inner in _or_blank(walk(scenario.get("tests"), here.at("tests")), place):
                    yield above, test, inner


def _size(test: Test, row: Any) -> int:
    try:
        size = len(marshal.dumps(row, 2))
    except ValueError:  # it holds an object, such as a number that keeps its spelling
        size = len(repr(row))
    for prompt in test.prompts:
        size += len(prompt.text)
    return size + 500 + 500 * len(test.checks)


def _or_blank(written: Written, origin: Origin) -> Written:
    empty = True
    for item in written:
        empty = False
        yield item
    if empty:
        yield {}, origin
