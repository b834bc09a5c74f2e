"""A test laid over what it inherits: the suite's defaults, and a scenario's config."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agentv_core import SuiteError, to_text
from agentv_plugins.loaders.suites.dialects.recognition import Dialects
from agentv_plugins.loaders.suites.dialects.settings import repeats, timeout
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import (
    NAME_THE_COLUMNS,
    OPTIONS,
    TEST,
    TEST_EXECUTION,
    flag,
    mapping,
    number,
    refuse_unsupported,
)
from agentv_plugins.toolkit.data.values import present
from agentv_plugins.toolkit.files.references import is_reference

_NOTHING: dict[str, Any] = {}
_PLAIN = frozenset({"id", "description", "vars", "assert", "input", "criteria", "expected_output"})
_BLOCKS = (("options", OPTIONS), ("execution", TEST_EXECUTION), ("run", TEST_EXECUTION))
_FLAGS = (
    "skip_defaults",
    "disable_default_asserts",
    "disable_var_expansion",
    "run_serially",
    "disable_conversation_var",
)
_SETS_UP = frozenset({"provider", "providers", "workspace", "environment"})
_CONVERSES = frozenset(
    ("turns", "mode", "aggregation", "on_turn_failure", "window_size", "stateful")
)


class Recorded(dict[str, Any]):
    """Vars that are taken as they are: none names a file or a var, and no list makes more tests."""

    has_output = False
    """The file that they come from holds the outputs too."""


_NONE_RECORDED = Recorded()


def is_simulated_user(provider: Any) -> bool:
    name = provider.get("id") if isinstance(provider, dict) else provider
    return name in ("promptfoo:simulated-user", "simulated-user")


@dataclass(slots=True, eq=False, repr=False)
class Layer:
    """One mapping in the shape of a test, with its keys read."""

    given: dict[str, Any]
    origin: Origin
    is_own: bool
    """It belongs to some tests, rather than to the whole suite."""
    checks: list[tuple[Any, Origin]]
    is_plain: bool
    """It has none of the rarer keys."""

    @property
    def skips_defaults(self) -> bool | None:
        """`None` if it does not say."""
        get = self.given.get
        said = (
            get("execution", _NOTHING).get("skip_defaults"),
            get("options", _NOTHING).get("disable_default_asserts"),
        )
        return None if said == (None, None) else any(said)

    @property
    def judge(self) -> Any:
        return _split_judge(self.given.get("options", _NOTHING).get("provider"))[0]


def read_layer(
    written: Any,
    origin: Origin,
    read_vars: Callable[[Any, Origin], dict[str, Any]],
    warn: Callable[[str], None],
    *,
    is_own: bool = True,
) -> Layer:
    given = TEST.read(written, warn)
    if origin.line and len(given) < len(written) and "vars" not in given:
        warn(f"this row has fields that a test does not have; {NAME_THE_COLUMNS}")
    is_plain = given.keys() <= _PLAIN
    key = "vars"
    try:
        given[key] = read_vars(given.get(key), origin)
        for key, keys in () if is_plain else _BLOCKS:
            if given.get(key) is not None:
                given[key] = _read_block(keys.read(given[key], warn))
    except SuiteError as error:
        raise error.under(key) from None
    checks = []
    if (specs := given.get("assert")) is not None:
        checks.append(
            (specs if isinstance(specs, list) else whole_list(specs), origin.at("assert"))
        )
    if not is_plain:
        given["threshold"] = number(given, "threshold", 0.0, 1)
        given["metadata"] = {**mapping(given, "metadata"), **_labels(given)}
        given["execution"] = execution = (given.get("execution") or {}) | (given.get("run") or {})
        given["options"] = given.get("options") or {}
        for key in ("providers", "prompts"):
            if given.get(key) == []:
                raise SuiteError(
                    "is empty, so the test would never run; list at least one, or remove the key",
                    key,
                )
        if execution.get("targets") == []:
            raise SuiteError(
                "is empty, so the test would never run; list at least one, or remove the key",
                "execution",
                "targets",
            )
        if given.get("rubrics"):
            rubric = {"type": "rubrics", "criteria": given["rubrics"]}
            checks.insert(0, ([rubric], origin.at("rubrics")))
        if execution.get("assert") is not None:
            checks.append((execution["assert"], origin.at("execution", "assert")))
    return Layer(given, origin, is_own, checks, is_plain)


def require_runnable(layer: Layer, warn: Callable[[str], None]) -> None:
    """Refuse the features that cannot be run."""
    for key, _ in reversed(_BLOCKS):  # what `run` holds is in `execution` too
        if block := layer.given.get(key):
            try:
                repeats(block, warn)
                refuse_unsupported(block)
            except SuiteError as error:
                raise error.under(key) from None
    refuse_unsupported(layer.given)


def _read_block(given: dict[str, Any]) -> dict[str, Any]:
    """Values are checked here, where it is known which layer holds them."""
    timeout(given)
    shares = {key: number(given, key, 0.0, 1) for key in ("threshold", "min_pass_rate")}
    return present(**{**given, **shares, **{key: flag(given, key) for key in _FLAGS}})


def whole_list(specs: Any) -> Any:
    """A file or a pointer may stand for the whole list of checks."""
    is_pointer = isinstance(specs, dict) and "$ref" in specs
    return [specs] if is_reference(specs) or is_pointer else specs


def _labels(given: dict[str, Any]) -> dict[str, Any]:
    return {key: given[key] for key in ("conversation_id", "governance", "tags") if given.get(key)}


class Layers:
    """The merged view. Vars, options and metadata merge by key; checks add up."""

    always_own_first = False

    def __init__(
        self,
        shared: Sequence[Layer],
        own: Sequence[Layer],
        dialects: Dialects,
        *,
        has_prompts: bool,
    ) -> None:
        """Both run from the most general layer to the most particular."""
        self._all = [*shared, *own]
        self.origin = own[-1].origin
        self._own = own
        given = own[-1].given
        self.recorded = given["vars"] if type(given["vars"]) is Recorded else _NONE_RECORDED
        if len(self._all) > 1:
            given = {}
            for layer in self._all:
                for key, value in layer.given.items():
                    if key in ("vars", "options", "metadata", "execution") and given.get(key):
                        given[key] = {**given[key], **value}
                    elif value is not None:
                        given[key] = value
        self.get = given.get
        self.vars: dict[str, Any] = given["vars"]
        self.options: dict[str, Any] = given.get("options", _NOTHING)
        self.execution: dict[str, Any] = given.get("execution", _NOTHING)
        self.metadata: dict[str, Any] | None = given.get("metadata")
        self.sets_up = not _SETS_UP.isdisjoint(given)
        self.has_turns = given.get("turns") is not None
        self.is_direct = not has_prompts and (given.get("input") is not None or self.has_turns)
        self.simulates_user = self.sets_up and is_simulated_user(given.get("provider"))
        self.converses = self.simulates_user or not _CONVERSES.isdisjoint(given)
        by_id = dialects.without_id if given.get("id") is None else dialects.with_id
        self.dialect = dialects.direct if self.is_direct else by_id
        self.own_first = self.dialect.is_agentv or self.always_own_first
        """AgentV's ways hold: a test's own checks come before shared ones."""
        self.skips_defaults = False
        # The suite's pass mark is one of its settings, which --threshold can replace.
        self.threshold: float | None = self.execution.get("threshold")
        for layer in own:
            if not layer.is_plain:
                if (skips := layer.skips_defaults) is not None:
                    self.skips_defaults = skips
                if layer.given["threshold"] is not None:
                    self.threshold = layer.given["threshold"]
        inherited = () if self.skips_defaults else shared
        ordered = (*reversed(own), *reversed(inherited)) if self.own_first else (*inherited, *own)
        self.checks: list[tuple[Any, Origin]] = []
        for layer in ordered:
            self.checks += layer.checks

    @property
    def name(self) -> str:
        return to_text(self.get("id") or self.get("description") or "")

    @property
    def scenario(self) -> str | None:
        """Tells the config of its scenario from the others, if it is in one."""
        if len(self._own) < 2:
            return None
        origin = self._own[0].origin
        return f"{origin.path and origin.path.name} {origin.keys} {origin.line}"

    def owns_var(self, name: str) -> bool:
        return any(name in layer.given["vars"] for layer in self._own)

    def check_defaults(self, judge_is_given: bool, embedder: object = None) -> dict[str, Any]:
        """The options that stand in for fields which a check leaves out."""
        defaults = {key: self.options.get(key) for key in ("rubric_prompt", "factuality")}
        judges, defaults["embedding"] = _split_judge(self.options.get("provider"))
        if embedder and not (defaults["embedding"] and self.holder("options", "provider").is_own):
            defaults["embedding"] = embedder
        if isinstance(judges, list):
            replaced = judge_is_given and not self.holder("options", "provider").is_own
            defaults["judges"] = None if replaced else judges
        return present(**defaults)

    def holder(self, key: str, inner: str | None = None) -> Layer:
        """The layer that a key's value comes from."""
        for layer in reversed(self._all):
            if (value := layer.given.get(key)) and (inner is None or inner in value):
                return layer
        return self._all[-1]

    def note(self, origin: Origin, error: SuiteError) -> str:
        """Names the test, unless the mistake is in a shared check and has nothing to do with it."""
        if self.origin.holds(origin):
            return f" (in the test '{self.name}')" if self.name else ""
        from_vars = "rendered from" in error.message or "the template" in error.message
        lacks_value = self.origin.line and error.message.startswith(("is empty", "the template"))
        hint = (
            "; to leave out the rows with no value, give the check a `when`" if lacks_value else ""
        )
        return f" (for {self.origin.place()}){hint}" if from_vars else ""


def _split_judge(written: Any) -> tuple[Any, Any]:
    """`options.provider` as the judge of text, and the provider of embeddings."""
    if isinstance(written, dict) and "id" not in written and {"text", "embedding"} & written.keys():
        return written.get("text"), written.get("embedding")
    return written, None
