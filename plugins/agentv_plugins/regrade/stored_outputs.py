"""A run's rows, to be found again by what was asked. Only their offsets stay in memory."""

from __future__ import annotations

from collections import defaultdict

from agentv_core import Case, EvaluationResult, NoVerdictError, Response, Run, redact, to_json

Name = tuple[object, ...]
"""Something that a row can be found by. Only its hash is kept."""
Repeats = dict[int, int]
"""The offset of each repeat of one test with one prompt on one target."""


def _names(
    where: Case | EvaluationResult, label: str, target: str, text: str, variables: str
) -> list[Name]:
    """From the most exact to the loosest: a test may have been renamed, or its provider edited."""
    asked = (target, text, variables)
    keys = [where.input_key, asked] if where.input_key else [asked]
    place = (where.suite, where.test_id, label)
    owners = ((place, where.test_key), place, where.test_id, None)
    return [(owner, key) for owner in owners for key in keys]


def _by_id(test_id: str, target: str) -> Name:
    """All there is to go by in the rows of a tool that does not always store the prompt."""
    return ("id", test_id, target)


def _place(test_id: str, target: str, label: str, variables: str | None) -> Name:
    return ("place", test_id, target, label, variables)


def _has_thinking(text: str) -> bool:
    try:
        return "<" in text and Response(output=text).answer != text
    except NoVerdictError:
        return False


class StoredOutputs:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.targets: dict[str, dict[str, None]] = defaultdict(dict)
        """For each suite, the labels of its targets."""
        self.tests: dict[str, dict[int, Repeats]] = defaultdict(dict)
        """For each suite, its cases."""
        self.showing_thinking: set[str] = set()
        """The targets whose thinking the checks saw."""
        self.rewritten: set[str] = set()
        """Those with an output that is not the reply as it came."""
        self.repeats = 1
        self._offsets: dict[int, int] = {}
        self._found: dict[int, int | None] = {}
        """What `find` has answered, since each case is walked more than once."""
        for offset, row in run.skim():
            self._add(offset, row)

    def _add(self, offset: int, row: EvaluationResult) -> None:
        self.repeats = max(self.repeats, row.repeat + 1)
        self.targets[row.suite][row.target] = None
        if _has_thinking(row.output) and self.run.row_at(offset).subscores:
            self.showing_thinking.add(row.target)
        if row.raw_output is not None and row.output != row.response().text:
            self.rewritten.add(row.target)
        variables = to_json(row.vars)
        names = _names(row, row.prompt_label, row.target, row.prompt or "", variables)
        tests, name = self.tests[row.suite], hash(names[0])
        if row.repeat in tests.get(name, ()):  # the suite has the same test twice
            name = hash((name, offset))
        tests.setdefault(name, {})[row.repeat] = offset
        if not row.prompt and not row.input_key:
            names = [*names[:-1], _by_id(row.test_id, row.target)]
        names += [_place(row.test_id, row.target, row.prompt_label, v) for v in (None, variables)]
        for each in names:
            self._offsets.setdefault(hash((each, row.repeat)), offset)

    @property
    def labels(self) -> list[str]:
        """Those of all the run's targets."""
        return list({label: None for own in self.targets.values() for label in own})

    def find(self, case: Case) -> int | None:
        """The offset of the row that answers the case."""
        if (key := hash((case.key, case.repeat))) not in self._found:
            self._found[key] = self._search(case)
        return self._found[key]

    def _search(self, case: Case) -> int | None:
        text, variables = redact(case.prompt.text), to_json(redact(dict(case.test.vars)))
        target, label = case.target.label, case.prompt.label
        names = _names(case, label, target, text, variables)
        if len(case.test.prompts) == 1:
            names.append(_by_id(case.test_id, target))
        if case.prompt.make:  # its text is not known until it runs, and is compared then
            names.append(_place(case.test_id, target, label, variables))
        if case.test.follow or case.test.output is not None:  # its vars come later, or ask nothing
            names.append(_place(case.test_id, target, label, None))
        offsets = (self._offsets.get(hash((name, case.repeat))) for name in names)
        return next((offset for offset in offsets if offset is not None), None)

    def was_run(self, case: Case) -> bool:
        """Whether the run had this case, if perhaps with another prompt."""
        place = _place(case.test_id, case.target.label, case.prompt.label, None)
        return hash((place, case.repeat)) in self._offsets or self.find(case) is not None
