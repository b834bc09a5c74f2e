"""pytest's entry point."""

from __future__ import annotations

import os
from fnmatch import fnmatch
from functools import partial
from glob import glob
from pathlib import Path

import pytest

_NAMED = pytest.StashKey[set[Path]]()
"""The suites that `agentv_suites` matches from the root folder."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("agentv")
    group.addoption("--agentv", action="store_true", help="collect agentv suites as tests")
    group.addoption("--agentv-target", action="append", default=[], help="run suites on this")
    group.addoption("--agentv-grader", help="the judge, in place of the suites' own")
    group.addoption("--agentv-embedder", help="the embedding model, in place of the suites' own")
    group.addoption("--agentv-no-cache", action="store_true", help="call models afresh")
    group.addoption(
        "--agentv-allow-unchecked", action="store_true", help="accept suites with no checks"
    )
    parser.addini("agentv_suites", "patterns for the agentv suites to collect", type="args")


def pytest_configure(config: pytest.Config) -> None:
    """A gate must not be green because its suites were never found."""
    root, named = config.rootpath, set[Path]()
    is_narrowed = config.args_source == pytest.Config.ArgsSource.TESTPATHS
    searched = [root / name for name in config.args] if is_narrowed else [root]
    for pattern in config.getini("agentv_suites"):
        is_in_reach = partial(_is_in_reach, pattern=pattern, config=config)
        matches = (root / name for name in glob(pattern, root_dir=root, recursive=True))
        found = [*filter(is_in_reach, (suite for path in matches for suite in _suites(path)))]
        folders = () if found or os.path.isabs(pattern) else searched
        anywhere = (path for folder in folders for path in folder.rglob(pattern) if path.is_file())
        if not (found or any(map(is_in_reach, anywhere))):
            raise pytest.UsageError(
                f"agentv_suites: no suite that pytest would find matches '{pattern}'; "
                "name your files, as in evals/*.yaml, or remove it"
            )
        named.update(found)
    config.stash[_NAMED] = named
    if is_narrowed:  # `testpaths` would hide the others
        given = [*config.args, *(config.getoption("ignore") or ())]
        covered = [Path(name).absolute() for name in given]
        config.args += [
            str(path) for path in sorted(named) if not any(map(path.is_relative_to, covered))
        ]


def _suites(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    from agentv_core import Loader, SuiteError

    try:
        return Loader.find(path)
    except SuiteError:
        return []


def _is_passed_over(folder: str, config: pytest.Config) -> bool:
    """By default, pytest stays out of such folders as `.github`, `build` and `node_modules`."""
    return any(fnmatch(folder, pattern) for pattern in config.getini("norecursedirs"))


def _is_in_reach(suite: Path, pattern: str, config: pytest.Config) -> bool:
    """A folder that pytest passes over counts only if the pattern spells out its name."""
    folders = set(suite.parent.parts) - {*config.rootpath.parts, *Path(pattern).parts}
    return suite.suffix != ".py" and not any(_is_passed_over(each, config) for each in folders)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    named = config.stash[_NAMED] if _is_passed_over(collection_path.name, config) else ()
    return False if any(path.is_relative_to(collection_path) for path in named) else None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    patterns = parent.config.getini("agentv_suites")
    if file_path.suffix == ".py" or not (patterns or parent.config.getoption("agentv")):
        return None
    from agentv_plugins.testing.collection import collect

    return collect(file_path, parent, patterns, parent.config.stash[_NAMED])
