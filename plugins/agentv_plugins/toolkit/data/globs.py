"""Globs for choosing tests and targets by name."""

from __future__ import annotations

from fnmatch import fnmatchcase


def is_like(text: str, glob: str) -> bool:
    """Whether a glob matches. A name with brackets in it also matches itself."""
    return text == glob or fnmatchcase(text, glob)
