"""Finds the script in a command, and the steps in that."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

Command = str | list[str]
"""A shell line, or a program and its arguments."""

_SHELL = r"(?:/[\w/]*/)?(?:ba|z)?sh(?: +-\w+)*? +-\w*c(?= )"
_WRAPPED = re.compile(
    rf"""\s*(?P<shell>{_SHELL}) +(?:'(?P<single>[^']*)'|"(?P<double>(?:[^"$`\\]|\\.)*)")"""
    r"(?P<rest>(?: (?:[^|;&\n]|>&)*)?\s*)",
    re.DOTALL,
)
_SHEBANG = re.compile(r"\s*#! ?\S*(?:/|env +)(?P<shell>(?:ba|z)sh)(?P<flags>(?: +-\w+)*) *\n")
_OPERATORS = ("|", "|&", "&&", "||")
_JOINED = ("list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect")
_REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_start")
_STATEMENT = re.compile(
    r"list|pipeline|subshell|(?:\w+_)?command|\w+_statement|function_definition"
)
_BLOCKS = (
    *("subshell", "compound_statement", "function_definition", "if_statement", "case_statement"),
    *("for_statement", "c_style_for_statement", "while_statement"),
)
_ENDS_A_CONDITION = ("then", "do_group")


@dataclass
class Part:
    """A program with its arguments and redirections, or a block such as a loop."""

    node: Node
    before: str
    """The operator that joins it to the part before, if there is one."""
    is_negated: bool
    end: int
    words: str


class Step(NamedTuple):
    """Parts that are joined by `|`, `&&` or `||`."""

    parts: list[Part]
    is_read: bool
    """The script does something with its status, or runs it in the background."""
    is_final: bool
    """Its status becomes that of the script."""

    @property
    def pipelines(self) -> list[list[Part]]:
        found: list[list[Part]] = []
        for part in self.parts:
            if part.before.startswith("|") and part.before != "||":
                found[-1].append(part)
            else:
                found.append([part])
        return found


@dataclass
class Script:
    shell: str
    flags: list[str]
    text: str
    rest: Command
    """The arguments or redirections that follow it."""

    @classmethod
    def of(cls, command: Command) -> Script | None:
        """A shell line itself, or what it or a list of arguments hands to `sh -c`."""
        if isinstance(command, list):
            if not (found := re.match(_SHELL, " ".join(command))):
                return None
            shell, *flags = found[0].split()
            text, *rest = command[len(flags) + 1 :] or [""]
            return cls(shell, flags, text, rest) if command[0] == shell else None
        if found := _SHEBANG.match(command):
            return cls(found["shell"], [*found["flags"].split(), "-c"], command, [])
        if not (found := _WRAPPED.fullmatch(command)):
            return cls("sh", ["-c"], command, [])
        shell, *flags = found["shell"].split()
        text = found["single"] or re.sub(r'\\([$`"\\])', r"\1", found["double"] or "")
        return cls(shell, flags, text, found["rest"].rstrip() or [])

    def command(self, shell: Sequence[str] = ()) -> Command:
        """It as a command, perhaps for another shell."""
        words = [*(shell or [self.shell]), *self.flags, self.text]
        return shlex.join(words) + self.rest if isinstance(self.rest, str) else words + self.rest

    def steps(self) -> list[Step]:
        """All but those inside `$(...)`. A script that cannot be parsed has none."""
        if not re.search(r"[|;\n]", self.text.strip()):
            return []
        import tree_sitter_bash
        from tree_sitter import Language, Parser

        root = Parser(Language(tree_sitter_bash.language())).parse(self._source).root_node
        return [] if root.has_error else [*self._steps(root, is_read=False, is_final=True)]

    def inserting(self, prologue: str, texts: Sequence[tuple[int, str]]) -> Script:
        """The script with each text at its place, which is counted in bytes."""
        source = bytearray(self._source)
        for place, text in sorted(texts, key=itemgetter(0))[::-1]:
            source[place:place] = text.encode(errors="replace")
        return replace(self, text=prologue + source.decode())

    @property
    def _source(self) -> bytes:
        return self.text.encode(errors="replace")

    def _words(self, start: int, end: int) -> str:
        return self._source[start:end].decode()

    def _steps(self, block: Node, *, is_read: bool, is_final: bool) -> Iterator[Step]:
        if self._words(block.start_byte, block.end_byte).startswith("((") and block.parent:
            return
        is_condition = block.type in ("if_statement", "elif_clause", "while_statement")
        is_read |= block.type == "function_definition"
        is_final &= block.type != "do_group"
        inside = [node for node in block.children if node.type != "comment"]
        if block.type == "c_style_for_statement":  # its head is arithmetic
            inside = inside[-1:]
        for index, node in enumerate(inside):
            is_condition &= node.type not in _ENDS_A_CONDITION
            if not _runs(node):
                if node.type in ("do_group", "elif_clause", "else_clause", "case_item"):
                    yield from self._steps(node, is_read=is_read, is_final=is_final)
                continue
            later = inside[index + 1 :]
            following = next((each for each in later if _runs(each)), None)
            read = is_read or is_condition or [each.type for each in later[:1]] == ["&"]
            read = read or bool(following and self._reads_status(following))
            parts = self._parts(node)
            yield (step := Step(parts, read, is_final and following is None))
            for part in parts:
                is_tested = part.is_negated or any(
                    each.before in ("&&", "||") for each in parts[parts.index(part) + 1 :]
                )
                if part.node.type in _BLOCKS:
                    yield from self._steps(
                        part.node, is_read=read or is_tested, is_final=step.is_final
                    )

    def _reads_status(self, node: Node) -> bool:
        first_line = self._words(node.start_byte, node.end_byte).partition("\n")[0]
        return "$?" in first_line or "PIPESTATUS" in first_line

    def _parts(self, statement: Node) -> list[Part]:
        """In the order of the text. The parser's own grouping is wrong around redirections."""
        parts: list[Part] = []
        before, is_negated = "", False
        for node in _flattened(statement):
            if node.type in _OPERATORS:
                before, is_negated = node.type, is_negated and node.type in ("|", "|&")
            elif node.type == "!":
                is_negated = True
            elif parts and not before:
                parts[-1].end = node.end_byte
                parts[-1].words = self._words(parts[-1].node.start_byte, node.end_byte)
            else:
                words = self._words(node.start_byte, node.end_byte)
                parts.append(Part(node, before, is_negated, node.end_byte, words))
                before = ""
        return parts


def _runs(node: Node) -> bool:
    return bool(_STATEMENT.fullmatch(node.type)) or node.type.startswith("variable_assignment")


def _flattened(node: Node) -> Iterator[Node]:
    if node.type in _JOINED:
        for child in node.children:
            yield from _flattened(child)
    elif node.type in (*_OPERATORS, "!", *_REDIRECTS) or _runs(node):
        yield node
