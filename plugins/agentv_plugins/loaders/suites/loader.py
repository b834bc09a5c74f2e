"""Opens a suite file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentv_core import Loader, LoadOptions, Suite, SuiteError, registry, to_text
from agentv_plugins.loaders.suites.dialects.settings import RUNS_SERIALLY
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.providers.assignment import Assignment
from agentv_plugins.loaders.suites.tests.builder import Builder
from agentv_plugins.loaders.suites.tests.walk import Walk
from agentv_plugins.loaders.suites.vocabulary import ALIASES
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.files.documents import parse_json, parse_yaml
from agentv_plugins.toolkit.files.references import (
    JAVASCRIPT,
    TYPESCRIPT,
    read_text,
    resolve,
    shown,
    without_scheme,
)


class SuiteLoader(Loader):
    usual_names = (
        *("promptfooconfig.yaml", "promptfooconfig.yml", "promptfooconfig.json"),
        *(f"promptfooconfig{suffix}" for suffix in JAVASCRIPT + TYPESCRIPT),
        *("EVAL.yaml", "EVAL.yml", "*.eval.yaml", "*.eval.yml"),
    )

    def load(self, path: Path, options: LoadOptions) -> Suite | None:
        suffix = path.suffix.lower()
        if suffix in JAVASCRIPT + TYPESCRIPT:
            from agentv_plugins.loaders.suites.code_config import read_config

            data = read_config(path, options.overrides.get("env_files", ()))
            return _suite(data, path, repr(data), options)
        if suffix == ".jsonl":
            return self._load_lines(path, options)
        data, text = _read(path)
        return _suite(data, path, text, options)

    def _load_lines(self, path: Path, options: LoadOptions) -> Suite:
        """A bare file of tests, with its settings in the YAML file of the same name."""
        sidecar = path.with_suffix(".yaml")
        data, text = _read(sidecar) if sidecar.is_file() else ({}, "")
        own = [each for each in listed(data.get("tests")) if _maps_columns(each, path)]
        data = {key: value for key, value in data.items() if ALIASES.get(key, key) != "tests"}
        source = sidecar if text else path
        suite = _suite({**data, "tests": own or path.name}, source, text, options)
        suite.name = Path(shown(path.absolute())).as_posix()
        return suite

    def load_data(self, data: Mapping[str, Any], options: LoadOptions) -> Suite | None:
        # What another loader made of a file is data: it has no placeholders or pointers to find.
        text = "" if options.source else repr(data)
        return _suite(dict(data), options.source, text, options)


def _maps_columns(item: Any, path: Path) -> bool:
    """Whether an item of `tests` gives the `columns` of this file."""
    has_columns = isinstance(item, dict) and "columns" in item
    return has_columns and resolve(without_scheme(str(item.get("path"))), path.parent) == path


def _read(path: Path) -> tuple[dict[str, Any], str]:
    text = read_text(path)
    data = (parse_json if path.suffix.lower() == ".json" else parse_yaml)(text, shown(path))
    if not isinstance(data, dict):
        found = "empty" if data is None else "a list" if isinstance(data, list) else "one value"
        raise SuiteError(f"{path}:1: a suite is a mapping with 'tests', but this file is {found}")
    return data, text


def _suite(data: dict[str, Any], path: Path | None, text: str, options: LoadOptions) -> Suite:
    if options.describe_only:
        from agentv_plugins.loaders.suites.describing import describe

        return _assembled(*describe(data, path, text, options), settings={})
    # As written, since a mistake anywhere in the file may keep it from being read properly.
    named = listed(data.get("outputPath") or data.get("output_path"))
    options.reports += [Path(without_scheme(name)) for name in named if isinstance(name, str)]
    document = Document(data, path, text, options)
    assignment = Assignment(document)
    assignment.read()
    settings = {**document.settings.run_options(), "outputs": _outputs(document)}
    if document.root.get("extensions"):
        from agentv_plugins.loaders.suites.extensions import Draft
        from agentv_plugins.toolkit.drafts import SuiteDraft

        document.stash[SuiteDraft] = draft = Draft(document, assignment)
        suite = _assembled(document, draft.provisional_tests(), settings)
        suite.provisional = True
    else:
        suite = _assembled(document, Walk(document, Builder(document, assignment)), settings)
    suite.targets, suite.judge = assignment.declared, assignment.judge
    suite.find_target = assignment.providers.find
    return suite


def _assembled(document: Document, tests: Walk, settings: dict[str, Any]) -> Suite:
    root, origin = document.root, document.origin
    if (threshold := document.default.given.get("threshold")) is not None:
        settings["threshold"] = threshold
    if RUNS_SERIALLY.search(document.text):
        settings["jobs"] = 1
    derive = None
    if root.get("derived_metrics"):
        from agentv_plugins.loaders.suites.dialects.derived import deriver

        here = origin.at("derived_metrics")
        with here.blamed():
            derive = deriver(
                listed(root["derived_metrics"]), lambda text: document.warn(text, here)
            )
    tags = root.get("tags")
    return Suite(
        tests=tests,
        name=Path(shown(origin.path.absolute())).as_posix() if origin.path else "",
        description=to_text(root.get("description") or root.get("name") or "").strip(),
        tags=tags if isinstance(tags, dict) else dict.fromkeys(map(str, listed(tags)), True),
        derive=derive,
        settings=settings,
        stash=document.stash,
        targets_key="providers",
        judge_key="defaultTest.options.provider",
    )


def _outputs(document: Document) -> list[Path]:
    """As in Promptfoo, these paths start at the working folder."""
    written, here = document.root.get("output_path"), document.origin.at("output_path")
    if not written:
        written, here = document.settings.get("output"), document.settings.origin("output")
    paths = []
    for name in listed(written or None):
        if not isinstance(name, str):
            raise here.blame(SuiteError("must be a file's name, or a list of them"))
        if "://" in (name := without_scheme(name)) or not registry.match("exporters", name):
            document.warn(f"no exporter writes {name}, so it is left out; see -o in --help", here)
        else:
            paths.append(resolve(name, Path()))
    return paths
