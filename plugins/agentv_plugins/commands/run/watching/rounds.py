"""The rounds of a watch. Each resumes the one before, so only what a save touched is run."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path
from time import time_ns

from agentv_core import Evaluation, Run, RunOptions, Suite, Target, redact, run_sync, to_json
from agentv_plugins.commands.run.watching.changes import Change, Outcomes, changes, outcomes
from agentv_plugins.commands.run.watching.files import Files, is_glob
from agentv_plugins.commands.run.watching.mentions import (
    alike,
    files_below,
    is_own_code,
    may_write,
    mentioned,
    text_of,
)
from agentv_plugins.toolkit.scripting.hosts import restart_hosts

_CHECKS = ""
"""Stands beside the targets' labels for the code that grades."""


@dataclass
class Round:
    """What came of the start of a watch, or of a save."""

    saved: list[Path]
    """The files that started it. None did for the first."""
    run: Run | None = None
    """Every round rewrites the same run, so read its rows before taking the next."""
    error: Exception | None = None
    """Why there is no run, such as a mistake in the suite."""
    changes: list[Change] = field(default_factory=list)
    """Since the last round that had a run."""


class Watch:
    def __init__(
        self,
        load: Callable[[], tuple[Sequence[Suite], RunOptions]],
        run: Callable[[Evaluation], Run],
        *,
        outputs: Sequence[str | os.PathLike[str]] | None,
        also: Sequence[str | os.PathLike[str]],
        warn: Callable[[str], None],
    ) -> None:
        """A save to any of `also`, which are files or folders, asks every target again."""
        self._load, self._run, self._outputs = load, run, outputs
        self._also = [os.path.abspath(path) for path in also]
        self.files = Files(warn)
        self._latest: Evaluation | None = None
        self._outcomes: Outcomes | None = None
        self._tracked: dict[str, set[str]] = defaultdict(set)
        """The files that were read or run, each with the targets whose answers rest on it."""
        self._guessed: dict[str, set[str]] = defaultdict(set)
        """The same for those that code may read unseen. Resuming knows nothing of these."""
        self._logs: set[str] = set()
        """Those of them that it may write instead."""
        self._outdated: set[str] = set()

    def rounds(self, announce: Callable[[list[Path]], None] = lambda _: None) -> Iterator[Round]:
        """`announce` is told of each save before its round is run."""
        saved: set[str] = set()
        while True:
            began = time_ns()
            with Evaluation.preparing() as read:
                done = self._round(saved)
            self._survey(done, read)
            paths, logs = {*self._tracked, *self._guessed}, self._logs - self._tracked.keys()
            saved = self.files.follow(paths, logs, self._suite_files(), began)
            for path in saved:  # we cannot tell which version of it ran
                self._outdated |= self._tracked.get(path, set())
            self._warm_up()
            yield done
            saved |= self.files.wait(at_once=bool(saved))
            if unseen := saved & self._guessed.keys():
                self._outdated.update(*(self._guessed[path] for path in unseen))
                restart_hosts()
            announce(_named(saved))

    def _round(self, saved: Collection[str]) -> Round:
        done = Round(_named(saved))
        try:
            with Evaluation.preparing(self._outputs):
                evaluation = self._plan(*self._load())
            done.run, self._latest = self._run(evaluation), evaluation
        except Exception as error:
            done.error = error
            return done
        self._outdated.clear()
        before, self._outcomes = self._outcomes, outcomes(done.run)
        done.changes = [] if before is None else changes(before, self._outcomes)
        return done

    def _plan(self, suites: Sequence[Suite], options: RunOptions) -> Evaluation:
        is_own_run = not any(map(options.get, ("resume", "retry_errors", "retry_failures")))
        if latest := self._latest:
            is_same = {suite.name for suite in suites} >= {suite.name for suite in latest.suites}
            options = {
                **options,
                "run_dir": latest.folder if is_same else None,
                "retry_errors": is_same,
                "resume": False,
                "retry_failures": False,
            }
        evaluation = Evaluation(suites, options)
        evaluation.outdated, evaluation.selects_all = set(self._outdated), is_own_run
        for target in _own(evaluation):  # the cache knows nothing of what their code imports
            target.caches = False, False
        return evaluation

    def _suite_files(self) -> set[str]:
        suites = self._latest.suites if self._latest else ()
        return {os.path.abspath(suite.path) for suite in suites if suite.path}

    def _survey(self, done: Round, read: Collection[str]) -> None:
        """A round that went wrong did not read all that it would, so the earlier files stay."""
        if is_whole := done.run is not None and not done.run.summary.totals.errors:
            self._tracked.clear()
            for path in [path for path, users in self._guessed.items() if not users]:
                del self._guessed[path]
        for path in read:
            self._tracked.setdefault(path, set())
        if latest := self._latest:
            for user, paths in Run(latest.folder).code_used().items():
                for path in paths:
                    self._tracked[path].add(user)
            self._guess(latest)
        if done.error and not self._tracked:
            raise done.error  # no save could mend it
        if not is_whole:  # the fault may be in a module that could not be imported
            for pattern in alike(filter(is_own_code, self._tracked)):
                for name in (pattern, *glob(pattern)):
                    self._guessed.setdefault(name, set())

    def _guess(self, latest: Evaluation) -> None:
        suites = self._suite_files()
        folders = {os.getcwd(), *map(os.path.dirname, suites)}
        labels = {redact(label) for _, label, _ in latest.plan.columns}
        texts = [
            (text_of(path), {os.path.dirname(path)}, users)
            for path, users in self._tracked.items()
            if is_own_code(path)
        ]
        for target in _own(latest):
            users = {redact(target.label)} & labels or {_CHECKS}
            texts.append((f"{target.id} {to_json(target.config)}", set(), users))
        found = [
            (path, users)
            for text, own, users in texts
            for path in mentioned(text, folders | own, suites)
        ]
        writers = {user for text, _, users in texts if may_write(text) for user in users or [None]}
        self._logs = {path for path, users in found if writers.intersection(users or [None])}
        for top in self._also:
            below = [*files_below(top)]
            found += [(path, labels | {_CHECKS}) for path in [*below, *alike(below)] or [top]]
        left_out = suites | set(map(os.path.abspath, latest.outputs))
        for path, users in found:
            if path not in left_out and not Path(path).is_relative_to(latest.folder.absolute()):
                self._guessed[path] |= users

    def _warm_up(self) -> None:
        """After a round from the cache, the first new call would wait for a slow import."""
        for target in self._latest.plan.called if self._latest else ():
            if target.cacheable:
                with suppress(Exception):  # the call itself will report it
                    run_sync(target.start())


def _named(saved: Collection[str]) -> list[Path]:
    """A glob is named only if no file is."""
    return sorted(map(Path, [path for path in saved if not is_glob(path)] or saved))


def _own(evaluation: Evaluation) -> list[Target]:
    """The targets and judges that are not models."""
    return [target for target in evaluation.plan.called if not target.cacheable]
