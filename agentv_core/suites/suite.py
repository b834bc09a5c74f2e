"""What every loader produces, whatever the dialect of its file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentv_core.common.batches import in_batches
from agentv_core.common.tracking import listener, tracking
from agentv_core.model.identity import TestIds
from agentv_core.model.target import PROVIDED, Target
from agentv_core.suites.crossing import cross
from agentv_core.suites.linking import Links
from agentv_core.suites.test import Case, Test

_DEFAULTS = {
    "threshold": "threshold",
    "repeat": "repeat",
    "timeout": "timeout",
    "min_pass_rate": "min_test_pass_rate",
}
"""Fields of a test, and the options that they fall back on."""


@dataclass(kw_only=True, eq=False)
class Suite:
    """Tests, and the targets to run them on."""

    tests: Iterable[Test]
    """Walked more than once: to find mistakes, then to run. A loader may read its file anew."""
    targets: Sequence[Target] = ()
    judge: Target | None = None
    name: str = ""
    description: str = ""
    path: Path | None = None
    tags: Mapping[str, Any] = field(default_factory=dict)
    derive: Callable[[Mapping[str, float]], Mapping[str, float]] | None = None
    """Further metrics, from one column's sums of named scores and its `__count` of cases."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Values for keys of `RunOptions` that the caller leaves unset."""
    find_target: Callable[[object], Target] | None = None
    """Resolves the names that `--target` and `--grader` give, if the suite defines any."""
    targets_key: str = ""
    """The key under which its file would name targets, for the message when it has none."""
    judge_key: str = ""
    """The same for its judge."""
    files: set[str] = field(default_factory=set)
    """The absolute path of each file that it has read, as `track_file` reports them."""
    replaced: Sequence[str] = ()
    """The parts of it that the caller replaced, such as `targets`."""
    provisional: bool = False
    """Its tests are not final until `agentv_around_plan` is entered, which only a real run does."""
    local: bool = False
    """Its cases share what a hook has set up, so they run in the process that started the run."""
    stash: dict[object, Any] = field(default_factory=dict)
    """What its loader leaves for other plugins."""

    def named_tests(self) -> Iterator[tuple[str, Test]]:
        """Each test with the id that its rows have."""
        ids = TestIds()
        for test in self._walk():
            if not (name := test.id or test.description):
                own = test.prompts[0].text if not test.vars and test.prompts else ""
                on = " ".join(target.label for target in test.targets or ())
                name = ids.derive(test.vars, own if test.output is None else test.output, on)
            yield name, test

    def cases(
        self, options: Mapping[str, Any] | None = None, *, keyed: bool = True
    ) -> Iterator[Case]:
        """Every case under these `RunOptions`, selected or not. Ids and keys need `keyed`."""
        given = {**self.settings, **(options or {})}
        defaults = {
            name: given[key] for name, key in _DEFAULTS.items() if given.get(key) is not None
        }
        if given.get("economy"):  # a derived metric would take a skipped score for 0
            defaults["economy"] = "batch" if self.derive else "skip"
        if defaults.get("repeat") == 1:  # as if unset, which saves a copy of every test
            del defaults["repeat"]
        tests = self.named_tests() if keyed else (("", test) for test in self._walk())
        links = Links()
        for index, (name, written) in enumerate(tests):
            unset = defaults and {k: v for k, v in defaults.items() if getattr(written, k) is None}
            test = replace(written, **unset) if unset else written
            targets = self.targets or [PROVIDED] if test.targets is None else test.targets
            if test.recorded:
                targets = [PROVIDED]
            cases = cross(self.name, test, name, index, targets, test.judge or self.judge)
            if test.needs or test.provides:
                self.local = True  # such a test is built anew from its file, which stays here
                links.add(cases)
            else:
                yield from cases
        yield from links.grouped(given.get("select") if keyed else None)

    def _walk(self) -> Iterator[Test]:
        """The tests. The files that are read to make them are added to the suite's own."""
        with tracking(self.files.add):
            batches, note = in_batches(iter(self.tests)), listener.get()
        while True:
            token = listener.set(note)
            try:
                tests = next(batches, None)
            finally:
                listener.reset(token)
            if tests is None:
                return
            yield from tests
