"""A patch that puts the proven upgrades into a suite's files."""

from __future__ import annotations

import difflib
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from agentv_core import Finding, Grader, Keys, Suite, SuiteError, Test, clip, conceal, redact
from agentv_plugins.analyzer.checks import SLOT, Spec
from agentv_plugins.toolkit.files.documents import dump_yaml, parse_yaml
from agentv_plugins.toolkit.files.references import shown

_Edit = tuple[int, int, str]
"""The start and end of some text, and what takes its place."""

_OF_ITS_ROLE = frozenset({"name", "description", "metric", "weight", "required", "when"})
"""Keys that stay as they were written."""


class _LeftOutError(Exception):
    """Why an upgrade has to be made by hand."""


class _File:
    def __init__(self, path: Path) -> None:
        self.name = Path(shown(path.resolve()))
        self.is_json = path.suffix.lower() == ".json"
        if self.name.is_absolute():
            raise _LeftOutError("its file is outside the working folder")
        if not self.is_json and path.suffix.lower() not in (".yaml", ".yml"):
            raise _LeftOutError("it is not written in YAML or JSON")
        self.edits: dict[int, list[_Edit]] = {}
        """By where the check starts, since several tests may share one."""
        self._lists: defaultdict[int, list[tuple[SequenceNode, Node]]] = defaultdict(list)
        try:
            self._original = path.read_bytes().decode()
            self.text = self._original.removeprefix("\ufeff")  # the parser does not count it
            source = self.text.replace("\t", " ") if self.is_json else self.text
            pending, seen = [yaml.compose(source, yaml.CSafeLoader)], set()
        except (OSError, ValueError, yaml.YAMLError):
            raise _LeftOutError("its file cannot be read") from None
        while pending:
            if id(node := pending.pop()) in seen:
                continue
            seen.add(id(node))
            if isinstance(node, SequenceNode):
                pending += node.value
                for item in node.value:
                    self._lists[item.start_mark.line + 1].append((node, item))
            elif isinstance(node, MappingNode):
                pending += [value for _, value in node.value]

    def _source(self, node: Node) -> str:
        """As it is written, without the blank lines that a block takes in."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
            end = last.start_mark.index + len(self._source(last))
            return self.text[node.start_mark.index : end]
        return self.text[node.start_mark.index : node.end_mark.index].rstrip()

    def _end(self, node: Node) -> int:
        return int(node.start_mark.index) + len(self._source(node))

    def _inline(self, value: Any, *, in_flow: bool = False) -> str:
        if isinstance(value, str) and not self.is_json:
            written = dump_yaml([value])[2:].rstrip("\n")
            if "\n" not in written and (not in_flow or re.fullmatch(r"[\w-]+", written)):
                return written
        elif isinstance(value, dict) and not self.is_json:
            pairs = (
                f"{self._inline(k, in_flow=True)}: {self._inline(v, in_flow=True)}"
                for k, v in value.items()
            )
            return f"{{{', '.join(pairs)}}}"
        return json.dumps(value, ensure_ascii=False)

    def replace(self, line: int, criterion: str, check: Spec, *, is_alone: bool) -> None:
        """Only a check that still says the criterion, word for word, is replaced."""
        for siblings, item in self._lists.get(line, ()):
            if isinstance(item, ScalarNode):
                for each in siblings.value:
                    if isinstance(each, ScalarNode) and each.value.strip() == criterion:
                        start = each.start_mark.index
                        self._require_own(each)
                        self.edits[start] = [(start, self._end(each), self._inline(check))]
                        return
            elif (
                isinstance(item, MappingNode)
                and is_alone
                and any(
                    isinstance(value, ScalarNode) and value.value.strip() == criterion
                    for _, value in item.value
                )
            ):
                self.edits[item.start_mark.index] = list(self._rewritten(item, check))
                return
        raise _LeftOutError("it is one line of a rubric, or its text is written elsewhere")

    def _require_own(self, node: Node) -> None:
        source = self._source(node)
        if source.startswith("&") and (isinstance(node, ScalarNode) or "<<" in self.text):
            raise _LeftOutError("other parts of the file may build on its anchor")

    def _rewritten(self, item: MappingNode, check: Spec) -> Iterator[_Edit]:
        self._require_own(item)
        for key, value in item.value:
            self._require_own(value)
            if key.value == "<<" or value.start_mark.index < key.start_mark.index:
                raise _LeftOutError("it is built from an anchor")
        first, end = item.value[0][0].start_mark, self._end(item.value[-1][1])
        try:
            written = parse_yaml(" " * item.start_mark.column + self._source(item))
        except SuiteError:
            raise _LeftOutError("it is built from an anchor") from None
        if conceal(written) != written:
            raise _LeftOutError("the patch would show a secret")
        new = [
            f"{self._inline(key)}: {self._inline(value, in_flow=bool(item.flow_style))}"
            for key, value in check.items()
            if key not in _OF_ITS_ROLE
        ]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        below = newline + re.sub(r"\S", " ", self.text[first.index - first.column : first.index])
        stays = [Keys.snake(key.value) in _OF_ITS_ROLE for key, _ in item.value]
        spans = [(key.start_mark.index, self._end(value)) for key, value in item.value]
        if item.flow_style:
            kept = [self.text[a:b] for (a, b), stay in zip(spans, stays, strict=True) if stay]
            gap = below if "\n" in self.text[first.index : end] else " "
            yield first.index, end, f",{gap}".join(new + kept)
            return
        going = [span for span, stay in zip(spans, stays, strict=True) if not stay]
        for index, (start, stop) in enumerate(going):
            taken = new[index:] if index == len(going) - 1 else new[index : index + 1]
            if not taken and not self.text[stop:].partition("\n")[0].strip():
                yield self.text.rindex(newline, 0, start), stop, ""  # no comment holds the line
            else:
                yield start, stop, below.join(taken)

    def diff(self) -> str:
        text = self.text
        for start, end, new in sorted(chain.from_iterable(self.edits.values()), reverse=True):
            text = text[:start] + new + text[end:]
        versions = self._original, self._original.removesuffix(self.text) + text
        before, after = (io.StringIO(each, newline="\n").readlines() for each in versions)
        name = self.name.as_posix() + "\t" * (" " in str(self.name))
        # One line of context is enough for git, and more might show a key that stands nearby.
        lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", n=1)
        ending = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + ending for line in lines)


def _matches(finding: Finding, test: Test) -> Iterator[tuple[Grader, str]]:
    """The test's checks that hold the criterion, each with the words that it has for it."""
    filled = SLOT.sub(lambda slot: str(test.vars.get(slot[1], slot[0])), finding.criterion)
    for check in (inner for top in test.checks for inner in top.walk()):
        parts = [part.strip() for part in check.describe_parts()] if check.judged else []
        if filled in parts or finding.criterion in parts:
            is_template = finding.criterion in str(check.templates.get("value", ""))
            yield check, finding.criterion if is_template or check.templates else filled


def _place(finding: Finding, test: Test, open_file: Callable[[Path], _File]) -> None:
    assert finding.suggestion
    if not (found := list(_matches(finding, test))):
        raise _LeftOutError("none of the test's checks has these words")
    for check, words in found:
        kind = f"not-{check.kind}" if check.negate else check.kind
        is_renamed = re.sub(r"-\d+$", "", finding.evaluator) in (check.kind, f"not-{check.kind}")
        if len({each.negate for each, _ in found}) > 1 or check.transform:
            raise _LeftOutError("the test uses it in another way too")
        if is_renamed and not finding.evaluator.startswith(kind):
            raise _LeftOutError("its negation has changed since the run")
        if check.min_score == 0 or check.threshold == 0:
            raise _LeftOutError("its pass mark of 0 would be lost")
        if any(each.compares for each in test.checks):
            raise _LeftOutError("another check ranks the outputs, perhaps by its type or its score")
        is_alone = len(check.describe_parts()) == 1
        if not is_alone and (test.threshold is not None or check not in test.checks):
            raise _LeftOutError("taking it out of its rubric would shift the weights")
        if not (test.locate and (place := test.locate(check))):
            raise _LeftOutError("it is not written in a file")
        open_file(place[0]).replace(place[1], words, finding.suggestion[0], is_alone=is_alone)


def patch(findings: Sequence[Finding], suites: Sequence[Suite], warn: Callable[[str], None]) -> str:
    """An upgrade is proven if it was replayed, and agreed with the judge every time."""
    waiting: defaultdict[str, list[Finding]] = defaultdict(list)
    left_out: dict[tuple[str, str], None] = {}
    for finding in (each for each in findings if each.kind == "upgrade"):
        replay = finding.replay
        if replay and replay.agree == replay.total > 0 and len(finding.suggestion or ()) == 1:
            for test_id in finding.test_ids:
                waiting[test_id].append(finding)
        else:
            left_out[finding.criterion, "replay does not prove it"] = None
    files: dict[Path, _File] = {}

    def open_file(path: Path) -> _File:
        if (path := path.resolve()) not in files:
            files[path] = _File(path)
        return files[path]

    unseen = set(waiting)
    for test_id, test in (named for suite in suites for named in suite.named_tests()):
        unseen.discard(test_id)
        for finding in waiting.get(test_id, ()):
            try:
                _place(finding, test, open_file)
            except _LeftOutError as why:
                left_out[finding.criterion, str(why)] = None
    for finding in (each for test_id in sorted(unseen) for each in waiting[test_id]):
        left_out[finding.criterion, "the suite no longer has its test"] = None
    for criterion, reason in left_out:
        warn(f"not in the patch: “{clip(criterion, 80)}”, as {reason}")
    diffs = {file.name: file.diff() for file in files.values()}
    for name in [name for name, diff in diffs.items() if redact(diff) != diff]:
        warn(f"not in the patch: {name}, as the patch would show a secret")
        del diffs[name]
    return "".join(diffs.values())
