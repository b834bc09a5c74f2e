"""Sees whether a user's file has a function, without running any of it."""

from __future__ import annotations

import re
import symtable
import warnings
from collections.abc import Mapping
from functools import lru_cache

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.references import PYTHON, Reference, read_text, reading, shown
from agentv_plugins.toolkit.scripting.user_code import check_file

_MAY_DEFINE_ANY = re.compile(rb"import\s+\*|__getattr__|\bglobal(?:s\(| )")
_PASSES_ON = re.compile(r"\bexport\s*\*|(?:exports\s*=|\.\.\.)\s*require\(")
_LISTED = re.compile(r"\bexports\s*=\s*\{([\w$\s,:]*)\}")


def require_function(reference: Reference, default: str, env: Mapping[str, str]) -> None:
    """`check_file`, and raise `SuiteError` if the file plainly lacks the function."""
    path = check_file(reference, env).path
    name = (reference.function or default).partition(".")[0]
    if reference.suffix in PYTHON:
        with reading(path):
            found = _python_has(path.read_bytes(), name)
    else:
        found = _javascript_has(read_text(path), name if reference.function else "default")
    if not found:
        has = "has" if reference.suffix in PYTHON else "exports"
        hint = "" if reference.function else "; name one after a colon"
        raise SuiteError(f"{shown(path)} {has} no function named '{name}'{hint}")
    check_file(reference, env, default)


@lru_cache(maxsize=64)
def _python_has(source: bytes, name: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            table = symtable.symtable(source.decode("utf-8-sig", "replace"), "", "exec")
    except SyntaxError:  # it is for another interpreter, whose syntax is newer
        return name.encode() in source
    defined = (each.get_name() for each in table.get_symbols() if each.is_local())
    return name in defined or bool(_MAY_DEFINE_ANY.search(source))


def _javascript_has(source: str, name: str) -> bool:
    if name == "default" or _PASSES_ON.search(source) or "export" not in source:
        return "export" in source
    if source.count("exports") == 1 and (listed := _LISTED.search(source)):
        source = listed[1]
    return name in re.findall(r"[\w$]+", source)
