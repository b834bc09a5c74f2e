"""The suites that a command line names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from agentv_core import Loader, LoadOptions, Suite, SuiteError, load_suites, track_file
from agentv_plugins.toolkit.commands.flags import loading, option
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.files.references import as_reference, is_reference, without_scheme

LOADING = (
    "targets",
    "providers",
    "prompts",
    "tests",
    "variables",
    "env_files",
    "judge",
    "embedder",
    "skip_redteam",
)
"""The flags that replace a part of a suite."""


def read_loading(flags: dict[str, Any]) -> LoadOptions:
    """Takes the options of `LOADING` out of `flags`."""
    targets, providers = list(flags.pop("targets")), flags.pop("providers")
    if providers and not providers.lower().endswith((".yaml", ".yml", ".json")):
        targets, providers = [*targets, providers], None  # Promptfoo's meaning of --providers
    if missing := [file for file in flags["env_files"] if not file.exists()]:
        raise SuiteError(f"--env-file names {missing[0]}, which does not exist")
    overrides = {
        "prompts": [_from_here(name) for name in flags.pop("prompts")],
        "tests": [_from_here(name) for name in flags.pop("tests")],
        "vars": dict(flags.pop("variables")),
        "env_files": flags.pop("env_files"),
        "embedder": provider_from_here(flags.pop("embedder")),
        "skip-redteam": flags.pop("skip_redteam"),
        "providers_file": providers and Path(without_scheme(providers)).absolute(),
    }
    return LoadOptions(
        targets=[provider_from_here(name) for name in targets],
        judge=provider_from_here(flags.pop("judge", None)),
        overrides=overrides,
        warn=warn,
    )


def saved_loading(saved: dict[str, Any]) -> LoadOptions:
    """The options that an earlier command had, from its flags of `LOADING` as they were typed."""
    parser = click.command()(loading(option("--grader", "judge")(lambda: None)))
    return read_loading(parser.make_context("", [], default_map=saved).params)


def read_flags(flags: dict[str, Any]) -> tuple[list[Any], LoadOptions]:
    """Takes the suites, and the options of `LOADING`, out of `flags`."""
    options = read_loading(flags)
    sources: list[Any] = [*flags.pop("suites"), *flags.pop("config")]
    if not sources:
        try:
            sources += Loader.find()
        except SuiteError:
            if not options.overrides["prompts"] and not options.overrides["tests"]:
                raise
            sources.append({})
    return sources, options


def provider_from_here(name: str | None) -> str | None:
    return _from_here(name) if name and is_reference(name) else name


def _from_here(name: str) -> str:
    """A path on the command line starts at the working folder, not at the suite's."""
    bare = without_scheme(name)
    is_path = bare != name or (
        len(bare) < 250 and "{{" not in bare and " " not in bare and "." in bare
    )
    if not is_path:
        return name
    track_file(bare)
    return as_reference(str(Path(bare).absolute()))


def load(flags: dict[str, Any]) -> list[Suite]:
    return load_suites(*read_flags(flags))
