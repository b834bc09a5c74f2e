"""The top of a suite file: its dialect, its environment, and all that its tests share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from agentv_core import Keys, LoadOptions, SuiteError, conceal
from agentv_plugins.loaders.suites.dialects.layers import (
    Layer,
    Layers,
    read_layer,
    require_runnable,
)
from agentv_plugins.loaders.suites.dialects.recognition import recognise
from agentv_plugins.loaders.suites.dialects.settings import Settings
from agentv_plugins.loaders.suites.prompts import read_prompts
from agentv_plugins.loaders.suites.reading.environment import Environment
from agentv_plugins.loaders.suites.reading.notices import Notices
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.reading.pointers import Pointers
from agentv_plugins.loaders.suites.scope import SuiteScope
from agentv_plugins.loaders.suites.switches import switched_defaults
from agentv_plugins.loaders.suites.variables import Variables
from agentv_plugins.loaders.suites.vocabulary import ROOT, mapping, refuse_unsupported
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import is_reference, resolve, shown, without_scheme

_DATA = ("vars", "provider_output")
_READ_LATER = ("prompts", "provider", "providers", "target", "targets", "grader")
_NOT_VARS = {"env", "vars"}
_MENTIONS_ENV = re.compile(r"\{\{(?:-?\s*env\b|(?<=\$..))")


def _are_providers(value: Any) -> bool:
    """Judges under names of their own, where `graders` would otherwise be a slip for `assert`."""
    named = value.values() if isinstance(value, dict) else [None]
    return all(isinstance(each, dict) and "id" in each and "type" not in each for each in named)


class Document:
    scope_class: ClassVar[type[SuiteScope]] = SuiteScope

    def __init__(
        self, data: dict[str, Any], path: Path | None, text: str, options: LoadOptions
    ) -> None:
        """`text` is the file as written, which shows cheaply what need not be looked for."""
        self.options, self.text = options, text
        self.origin = origin = Origin(path)
        self.base_dir = path.absolute().parent if path else Path.cwd()
        self.notices = Notices(options.warn, origin)
        self.warn = self.notices.warn
        self.pointers = Pointers(data, self.base_dir)
        self._mentions_env = False
        self.stash: dict[object, Any] = {}
        """The suite's."""
        with origin.blamed():
            root = self._read_root(self.pointers.expand(data) if "$ref" in text else data)
            self.dialects = recognise(data, root, path.name if path else "", text)
            self._older = "prompts" not in root
            self.environment = self._read_environment(root)
            self.root = self._with_environment({**root, "env": None}, text)
            self.settings = Settings(self.root, origin, self.warn)
            self.scope = self.scope_class(
                self.base_dir, env=self.environment.overlay, warn=self.warn
            )
            if filters := mapping(self.root, "nunjucks_filters"):
                from agentv_plugins.loaders.suites.filters import read_filters

                self.scope.filters = read_filters(
                    filters, origin.at("nunjucks_filters"), self.scope
                )
            self._read_prompts()
            self._read_shared()

    def _read_root(self, data: Any) -> dict[str, Any]:
        if isinstance(data, dict):  # such keys only hold YAML anchors, or what pointers name
            held = {key for key in self.pointers.named if Keys.snake(key) not in ROOT.names}
            held |= {"graders"} if _are_providers(data.get("graders")) else set()
            data = {
                key: value
                for key, value in data.items()
                if key not in held and not str(key).startswith(("_", "x-", "."))
            }
        root = ROOT.read(data, self.warn)
        for key in ("prompts", "tests"):
            if self.options.overrides.get(key):
                root[key] = list(self.options.overrides[key])
        if self.options.overrides.get("skip-redteam") and root.pop("redteam", None):
            root.setdefault("tests", [])  # its prompts alone are no test
        self._require_supported(root)
        return root

    def _require_supported(self, given: dict[str, Any]) -> None:
        refuse_unsupported(given)

    def _require_runnable(self, layer: Layer) -> None:
        require_runnable(layer, self.warn)

    def _read_environment(self, root: dict[str, Any]) -> Environment:
        settings = Settings(root, self.origin, self.warn)
        named = [resolve(str(name), self.base_dir) for name in listed(settings.get("env_path"))]
        own = mapping(root, "env")
        with settings.origin("env_path").blamed():
            files = [*named, *self.options.overrides.get("env_files", ())]
            return Environment(self.base_dir, files, own)

    def _with_environment(self, data: Any, text: str) -> Any:
        if not _MENTIONS_ENV.search(text):
            return data
        self._mentions_env = True
        skip, types = _DATA + _READ_LATER, self.dialects.with_id.is_agentv or self._older
        return self.environment.expand(data, older=self._older, skip=skip, types=types)

    def _in_vars(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Vars with their `{{ env.X }}` replaced."""
        for value in () if self.options.source else variables.values():
            if _MENTIONS_ENV.search(value if type(value) is str else str(value)):
                break
        else:
            return variables
        filled: dict[str, Any] = self.environment.expand(variables)
        conceal({name: value for name, value in filled.items() if value != variables[name]})
        return filled

    @property
    def template_env(self) -> Mapping[str, str]:
        """What templates can print as `env`."""
        return self.environment.variables

    def _read_prompts(self) -> None:
        written = self.root.get("prompts")
        if isinstance(written, (str, list)) and self._mentions_env:
            written = [
                self._with_environment(item, item) if is_reference(item) else item
                for item in listed(written)
            ]
        self.prompts = read_prompts(written, self.origin.at("prompts"), self.scope)
        first = " ".join(self.prompts[0].texts) if self.prompts else ""
        self.variables = Variables(
            self.base_dir, self.scope.env, self._in_vars, first, self.scope.warn
        )

    def _read_shared(self) -> None:
        """`shared` runs from the most general layer to the most particular."""
        root, origin = self.root, self.origin
        self.shared: list[Layer] = []
        has_timeout = any(map(self.settings.get, ("timeout_ms", "timeout_seconds")))
        env = self.environment.variables
        if self.prompts and (switched := switched_defaults(env, has_timeout=has_timeout)):
            self.shared.append(self.layer(switched, origin, is_own=False))
        if (checks := self.settings.get("assert")) is not None:
            block = origin.at(self.settings.origin("assert").keys[0])
            self.shared.append(self.layer({"assert": checks}, block, is_own=False))
        if whole := {key: root[key] for key in ("assert", "metadata", "governance") if key in root}:
            self.shared.append(self.layer(whole, origin, is_own=False))
        default, here = root.get("default_test"), origin.at("default_test")
        if isinstance(default, str):
            with here.blamed():
                path = resolve(without_scheme(default), self.base_dir)
                if not (default := read_document(path)):
                    raise SuiteError(f"{shown(path)} is empty, so no test would get its checks")
            here = Origin(path)
            self.text += f" {default}"
            self.notices.at = here
            with here.blamed():
                default = self._with_environment(default, str(default))
        self._under_default = self.shared
        self.use_default(default, here)

    def use_default(self, default: Any, here: Origin) -> None:
        self.default = self.layer({} if default is None else default, here, is_own=False)
        given = self.default.given
        given.update(id=None, description=None)  # they name one test, and are not inherited
        given["vars"] = given["vars"] | self.options.overrides.get("vars", {})
        if default or given["vars"]:
            self.shared = [*self._under_default, self.default]

    def layer(self, written: Any, origin: Origin, *, is_own: bool = True) -> Layer:
        self.notices.at = origin
        try:
            layer = read_layer(written, origin, self.variables.read, self.warn, is_own=is_own)
            if not layer.is_plain:
                self._require_runnable(layer)
        except SuiteError as error:
            raise origin.blame(error) from None
        return layer

    def layers(self, own: list[Layer]) -> Layers:
        """A test's own layers over the shared ones."""
        return Layers(self.shared, own, self.dialects, has_prompts=bool(self.prompts))

    @cached_property
    def names_used(self) -> set[str]:
        """Words in the suite's templates and scripts that may be the names of vars."""
        text = " ".join([self.text, *(text for prompt in self.prompts for text in prompt.texts)])
        printed = re.findall(r"(?:\{\{-?\s*|\bvars\W{1,7}(?:get\W+)?)([A-Za-z_]\w*)", text)
        fallback = () if self.prompts else ("prompt", "input")
        return {*printed, *fallback}.union(*(p.printed for p in self.prompts)) - _NOT_VARS
