"""A provider's definition in any dialect, and the files that hold definitions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentv_core import SuiteError
from agentv_plugins.loaders.suites.reading.environment import folders_above
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import mapping
from agentv_plugins.toolkit.data.values import snake_keys
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import (
    DOCUMENTS,
    PlacedError,
    expand,
    is_reference,
    resolve,
    shown,
    without_scheme,
)

_FILES = (".agentv/config.yaml", ".agentv/providers.yaml", ".agentv/targets.yaml", "targets.yaml")
_BACKENDS = {
    "openai": "openai:chat",
    "azure": "azure:chat",
    "azure-openai": "azure:chat",
    "anthropic": "anthropic",
    "gemini": "google",
    "google": "google",
    "google-gemini": "google",
    "openrouter": "openrouter",
}
"""AgentV's names for model vendors, whose model is a setting, and the ids that they become."""
_NOT_SETTINGS = ("id", "label", "config", "env", "transform", "prompts", "runtime")
_SURELY_SETTINGS = ("api_key", "api_base_url", "temperature", "max_tokens", "model")
_UNSUPPORTED = {
    "fallback_targets": "fallback targets; list each as a provider, or raise `max_retries`",
    **dict.fromkeys(
        ("batch_requests", "provider_batching"),
        "one call for a batch of tests; have the command answer one test",
    ),
}

Placed = tuple[Any, Origin]


@dataclass(eq=False, repr=False)
class Catalogue:
    """The providers that `.agentv/` defines. The nearest file that has a name wins."""

    named: dict[str, tuple[dict[str, Any], Origin]] = field(default_factory=dict)
    defaults: dict[str, Placed] = field(default_factory=dict)
    """The `provider` and the `grader` of suites that name none."""

    @classmethod
    def find(cls, base_dir: Path, given: Path | None) -> Catalogue:
        catalogue = cls()
        above = (folder / name for folder in folders_above(base_dir) for name in _FILES)
        for path in [given] if given else filter(Path.is_file, above):
            data = read_document(path)
            with Origin(path).blamed():
                if isinstance(data, dict):
                    catalogue._add_defaults(data, path)
                if not isinstance(data, dict) or {"providers", "targets"} & data.keys():
                    catalogue._add_providers(data, path)
        if given and not catalogue.named:
            raise PlacedError(f"{shown(given)}:1: it defines no 'targets' or 'providers'")
        return catalogue

    def _add_defaults(self, data: Mapping[str, Any], path: Path) -> None:
        defaults = data.get("defaults")
        if isinstance(defaults, str):
            defaults = read_document(resolve(without_scheme(defaults), path.parent))
        for role, name in mapping({"defaults": defaults}, "defaults").items():
            here = Origin(path, ("defaults", role))
            self.defaults.setdefault("provider" if role == "target" else role, (name, here))

    def _add_providers(self, data: Any, path: Path) -> None:
        for entry, here in _in_document(data, Origin(path)):
            for written, origin in definitions(entry, here, path.parent):
                given = _as_mapping(written) if isinstance(written, (str, dict)) else {}
                if name := given.get("label") or given.get("name") or given.get("id"):
                    self.named.setdefault(str(name), (given, origin))


def is_definition_file(spec: Any) -> bool:
    return is_reference(spec) and spec.lower().endswith(DOCUMENTS)


def definitions(spec: Any, origin: Origin, base_dir: Path) -> list[Placed]:
    """The definition itself, or those in the files that it names."""
    if not is_definition_file(spec):
        return [(spec, origin)]
    with origin.blamed():
        paths = expand(without_scheme(spec), base_dir)
        found = [each for path in paths for each in _in_document(read_document(path), Origin(path))]
        if not found or any(is_definition_file(inner) for inner, _ in found):
            raise SuiteError(
                f"{spec} must hold definitions of providers, each with an 'id', and not name other "
                "such files"
            )
    return found


def _in_document(data: Any, origin: Origin) -> list[tuple[Any, Origin]]:
    for key in ("providers", "targets"):
        if isinstance(data, dict) and key in data:
            data, origin = data[key], origin.at(key)
    if isinstance(data, list):
        return [(item, origin.at(index)) for index, item in enumerate(data)]
    return [] if data is None else [(data, origin)]


def _as_mapping(spec: Any) -> dict[str, Any]:
    if isinstance(spec, str):
        return {"id": spec}
    if not isinstance(spec, dict):
        raise SuiteError("a provider must be an id, or a mapping with an 'id'")
    if len(spec) == 1 and "id" not in spec and isinstance(inner := next(iter(spec.values())), dict):
        return {"label": inner.get("id"), **inner, "id": next(iter(spec))}
    return spec


def uniform(spec: Any, *, flat: bool) -> dict[str, Any]:
    """A definition as `{id, label, config, ...}`. With `flat`, settings may stand beside `id`."""
    given = snake_keys(_as_mapping(spec))
    for key in given.keys() & ("assert", "assertions"):
        raise SuiteError(f"'{key}' is misplaced: it belongs in a test or in 'defaultTest'", key)
    if given.get("hooks"):
        why = "agentv does not run a provider's hooks; put them in the suite's `workspace.hooks`"
        raise SuiteError(why, "hooks")
    config = dict(mapping(given, "config"))
    if flat and not (given.get("provider") or given.get("id")):
        raise SuiteError("needs a 'provider', or an 'id', that says what kind of target it is")
    if "provider" in given:  # AgentV's older shape: a name, and a backend
        label = given.pop("name", None) or given.get("label") or given.get("id")
        given |= {"label": label, "id": given.pop("provider")}
        flat = True
    name = given.get("id")
    if flat or str(name).removeprefix("agentv:") in (*_BACKENDS, "cli", "mock"):
        given.pop("use_target", None)
        config = {key: given.pop(key) for key in list(given) if key not in _NOT_SETTINGS} | config
    if (runtime := given.pop("runtime", None)) not in (None, "host", {"mode": "host"}):
        raise SuiteError(
            f"agentv runs providers on the host only, not in {runtime}; "
            "use a `cli` provider whose command starts it",
            "runtime",
        )
    for key, what in _UNSUPPORTED.items():
        if config.pop(key, None) or given.pop(key, None):
            raise SuiteError(f"agentv does not support {what}", key)
    for key in given.keys() & _SURELY_SETTINGS:
        raise SuiteError(f"'{key}' is misplaced: it belongs under the provider's 'config'", key)
    if not isinstance(name, str):
        return {**given, "config": config}
    if vendor := _BACKENDS.get(name.lower()):
        keys = ("model", "deployment", "deployment_name", "deploymentName")
        if not (model := next(filter(None, [config.pop(key, None) for key in keys]), None)):
            raise SuiteError(f"'{name}' needs a 'model'")
        name = f"{vendor}:{model}"
    elif re.match("https?:(?!//)", name):  # what follows the colon only tells providers apart
        given["label"], name = given.get("label") or name, name.partition(":")[0]
    return {**given, "id": name.removeprefix("agentv:"), "config": config}
