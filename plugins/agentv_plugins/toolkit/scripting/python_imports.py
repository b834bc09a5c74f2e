"""The imports inside a user's Python that are sure to run, which `validate` can try beforehand."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

_IMPORTS = (ast.Import, ast.ImportFrom)


def imports_in_snippet(body: str) -> str:
    return _sure(ast.parse(body).body)


def imports_in_function(path: Path, name: str) -> str:
    """Those before its first call, since a call such as `django.setup()` may prepare for them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(path.read_bytes()).body
    except SyntaxError:  # it may be for another version of Python
        return ""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    found = {each.name: each for each in statements if isinstance(each, functions)}.get(name)
    if found is None or found.decorator_list:
        return ""
    return _sure(takewhile(lambda each: not _has(each, ast.Call, ast.Raise), found.body))


def _has(statement: ast.stmt, *kinds: type[ast.AST]) -> bool:
    return any(isinstance(node, kinds) for node in ast.walk(statement))


def _sure(statements: Iterable[ast.stmt]) -> str:
    """The imports, with the plain lines that say where modules are."""
    kept: list[str] = []
    pending: list[str] = []
    for statement in statements:
        line = ast.unparse(statement)
        if isinstance(statement, _IMPORTS):
            kept += [*pending, line]
            pending = []
        elif _has(statement, ast.Return, *_IMPORTS):
            break
        elif "sys.path" in line or "chdir" in line:
            names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            if not isinstance(statement, ast.Expr) or names - {"sys", "os", "str", "__file__"}:
                break
            pending.append(line)
    return "\n".join(kept)
