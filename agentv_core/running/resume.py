"""Decides which rows of an earlier attempt still stand, and which answers can be graded again."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from agentv_core.common.errors import AgentVError
from agentv_core.common.secrets import redact
from agentv_core.model.results import EvaluationResult
from agentv_core.model.summary import Summary
from agentv_core.running.options import RunOptions
from agentv_core.running.turns import can_go_on
from agentv_core.storage.history import RESULTS, SUMMARY
from agentv_core.storage.journal import FILES, GRADING, UNGRADED, changed_users, file_uses
from agentv_core.storage.migration import read_row
from agentv_core.storage.run_folder import RunFolder
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Case

_FLAGS = {
    "judge": "--grader",
    "targets": "--target",
    "vars": "--var",
    "providers_file": "--providers",
    "env_files": "--env-file",
}

Keep = Callable[[EvaluationResult], None]
_Place = tuple[str, str, int, str | None, str | None]
"""The suite, the test's id, the repeat, and the labels of the target and the prompt.

A label is `None` if no case has it any more, since any other may have taken its place.
"""
_Asked = tuple[str, str, int]
"""The test's id, the key of what was asked of whom, and the repeat."""


def _places(case: Case) -> Iterator[_Place]:
    """Where the rows would stand that this case replaces."""
    test = redact(case.suite), redact(case.test_id), case.repeat
    for target in (redact(case.target.label), None):
        for prompt in (redact(case.prompt.label), None):
            yield *test, target, prompt


def resumed_options(folder: Path, suites: Sequence[Suite], options: RunOptions) -> RunOptions:
    """The caller's options over those of the run. Refuses to go on with what is another run."""
    try:
        before = Summary.model_validate_json((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return options
    names = [suite.name for suite in before.suites]
    if not {redact(suite.name) for suite in suites} >= set(names):
        raise AgentVError(
            f"the run in {folder} was of {', '.join(names)}; name the same suites from the same "
            "working folder, or give another run with --run-dir"
        )
    if lacking := set(before.replaced).difference(*(suite.replaced for suite in suites)):
        flags = " and ".join(sorted(_FLAGS.get(name, f"--{name}") for name in lacking))
        raise AgentVError(f"the run in {folder} was started with {flags}; give that again")
    kept: dict[str, Any] = {**before.options, "description": before.description}
    if before.state == "stopped" and options.get("resume"):  # it is asked to go past its budget
        kept.pop("budget_usd", None)
    if not (folder / FILES).exists():  # format 1 has the repeats in its rows alone
        kept["repeat"] = min((row.repeats or 1 for _, row in _rows(folder / RESULTS)), default=None)
    if (fewer := options.get("repeat")) and fewer < (kept.get("repeat") or 1):
        raise AgentVError(
            f"the run in {folder} has {kept['repeat']} repeats, and {fewer} would drop some of "
            "its rows; start a new run"
        )
    return cast("RunOptions", kept | {k: v for k, v in options.items() if v is not None})


def _rows(path: Path) -> Iterator[tuple[int, EvaluationResult]]:
    """Each whole row of a file, with its offset."""
    offset = 0
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError):
                yield offset, read_row(line if line.endswith(b"\n") else b"")
            offset += len(line)


def _line(path: Path, offset: int) -> bytes:
    with path.open("rb") as lines:
        lines.seek(offset)
        return lines.readline()


@dataclass(slots=True, eq=False, repr=False)
class _Wanted:
    """How many of today's cases have one key and repeat, and their test's gate and place."""

    repeats: int
    min_pass_rate: float | None
    test_index: int
    group: str
    cases: int = 0
    selected: int = 0
    volatile: bool = False


class Resumption:
    """Compares a run folder with today's cases, by content. Only `apply` changes the folder."""

    def __init__(
        self,
        folder: Path,
        everything: Iterable[Case],
        options: RunOptions,
        keep: Keep,
        outdated: set[str],
        *,
        selects_all: bool,
    ) -> None:
        """`keep` is given each row that stands."""
        self._folder, self._keep = folder, keep
        self._again = {"error": options.get("retry_errors"), "fail": options.get("retry_failures")}
        self._grades_all = not options.get("economy")
        self._wanted: dict[tuple[str, int], _Wanted] = {}
        select = options.get("select")
        self._select = select
        unselected: list[tuple[list[_Place], _Wanted]] = []
        targets, prompts = set(), set()
        changing = {GRADING}
        for case in everything:
            name = (case.key, case.repeat)
            wanted = self._wanted.setdefault(
                name, _Wanted(case.repeats, case.test.min_pass_rate, case.test_index, case.group)
            )
            wanted.cases += 1
            wanted.volatile = any(c.volatile for top in case.test.checks for c in top.walk())
            if not select or select(case):
                wanted.selected += 1
            else:
                unselected.append(([*_places(case)], wanted))
            targets.add(case.target.label)
            prompts.add(case.prompt.label)
            if not case.target.caches[0]:
                changing.add(redact(case.target.label))
        self._targets, self._prompts = {*map(redact, targets)}, {*map(redact, prompts)}
        # Format 1 does not say what code it ran, so any of it may have changed.
        self._stale = changed_users(folder) if (folder / FILES).exists() else changing
        self._stale |= outdated
        self._kept: Counter[tuple[str, int]] = Counter()
        self._standing: set[int] = set()
        self._regated = False
        self._set_aside: set[_Place] = set()
        self._grouped: dict[str, list[int]] = defaultdict(list)
        """The offsets of rows that stand only if their whole group does."""
        self._answers: dict[_Asked, list[tuple[Path, int]]] = defaultdict(list)
        self._begun: dict[_Asked, list[tuple[Path, int]]] = {}
        """The last that is known of each conversation that was broken off."""
        for offset, row in _rows(folder / UNGRADED):
            self._keep_answer(row, folder / UNGRADED, offset)
        for offset, row in _rows(folder / RESULTS):
            self._sift(row, offset)
        self._sift_groups()
        if selects_all:
            self._set_aside.clear()
        for places, wanted in unselected:  # the run had these, and a filter must not lose them
            wanted.selected += not self._set_aside.isdisjoint(places)
        self.kept = self._kept.total()
        self.left = sum(max(0, w.selected - self._kept[n]) for n, w in self._wanted.items())

    def _sift(self, row: EvaluationResult, offset: int) -> None:
        answers = self._answers.get((row.test_id, row.input_key, row.repeat), [])
        if answers and answers[0][0].name == UNGRADED:  # its grading did end
            del answers[0]
        if row.answered:
            self._begun.pop((row.test_id, row.input_key, row.repeat), None)
        name = (row.key, row.repeat)
        wanted = self._wanted.get(name)
        retried = self._again.get(row.status) and (wanted is None or wanted.selected)
        current = self._stale.isdisjoint((GRADING, row.target)) and not (wanted and wanted.volatile)
        current = current and not (row.skipped and self._grades_all)
        if wanted and current and not retried and self._kept[name] < wanted.cases:
            self._kept[name] += 1
            if wanted.group:
                self._grouped[wanted.group].append(offset)
            else:
                self._stand(row, offset)
        else:
            self._put_aside(row)
            if not retried or row.status == "error":
                self._keep_answer(row, self._folder / RESULTS, offset)

    def _put_aside(self, row: EvaluationResult) -> None:
        target = row.target if row.target in self._targets else None
        prompt = row.prompt_label if row.prompt_label in self._prompts else None
        self._set_aside.add((row.suite, row.test_id, row.repeat, target, prompt))

    def _stand(self, row: EvaluationResult, offset: int) -> None:
        self._standing.add(offset)
        self._regated |= self._regate(row)
        self._keep(row)

    def _sift_groups(self) -> None:
        """Outputs that are compared are graded again together, though only some are asked again."""
        broken = {
            w.group for name, w in self._wanted.items() if w.group and self._kept[name] < w.cases
        }
        for group, offsets in self._grouped.items():
            for offset in offsets:
                row = read_row(_line(self._folder / RESULTS, offset))
                if group in broken:
                    self._kept[row.key, row.repeat] -= 1
                    self._put_aside(row)
                    self._keep_answer(row, self._folder / RESULTS, offset)
                else:
                    self._stand(row, offset)

    def _keep_answer(self, row: EvaluationResult, file: Path, offset: int) -> None:
        if row.masked or row.target in self._stale:
            return
        if row.answered:
            self._answers[row.test_id, row.input_key, row.repeat].append((file, offset))
        elif row.turns:
            self._begun[row.test_id, row.input_key, row.repeat] = [(file, offset)]

    def _regate(self, row: EvaluationResult) -> bool:
        """A verdict outlives a change in its test's place, or in how often it runs or must pass."""
        wanted = self._wanted[row.key, row.repeat]
        before = row.repeats, row.min_pass_rate, row.test_index
        now = wanted.repeats, wanted.min_pass_rate, wanted.test_index
        row.repeats, row.min_pass_rate, row.test_index = now
        return before != now

    def apply(self, folder: RunFolder) -> None:
        """Set aside the rows that no longer stand. It is safe to kill at any point."""
        with folder.replacing(UNGRADED) as file:
            for places in (*self._begun.values(), *self._answers.values()):
                for index, place in enumerate(places):
                    places[index] = (folder.path / UNGRADED, file.tell())
                    file.write(_line(*place))
        folder.sift(self._standing)
        if self._regated:
            with folder.replacing(RESULTS) as file:
                for _, row in _rows(folder.results):
                    self._regate(row)
                    file.write(row.to_line())
        current = [use for use in file_uses(folder.path) if use.used_by not in self._stale]
        with folder.replacing(FILES) as file:
            file.writelines(dict.fromkeys(use.to_line() for use in current))

    def remaining(self, everything: Iterable[Case]) -> Iterator[Case]:
        """The cases that are left, each with the answer that it has already, if any."""
        for case in everything if self.left else ():
            if (
                self._select
                and not self._select(case)
                and self._set_aside.isdisjoint(_places(case))
            ):
                continue
            if self._kept[case.key, case.repeat] > 0:
                self._kept[case.key, case.repeat] -= 1
                continue
            asked = (redact(case.test_id), case.input_key, case.repeat)
            # Checks on a folder need the target to fill it again, and a hook may ask another thing.
            if case.test.workspace is None and case.test.around is None:
                row = None
                if places := self._answers.get(asked):
                    case.stored = (row := read_row(_line(*places.pop()))).response()
                elif (places := self._begun.get(asked)) and can_go_on(case.target):
                    case.begun = (row := read_row(_line(*places.pop()))).response()
                case.stored_row = row if case.test.follow else None
            yield case
