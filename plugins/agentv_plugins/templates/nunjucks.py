"""Nunjucks templates, run by Jinja's sandbox."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count, cycle, islice, takewhile
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, Undefined, nodes
from jinja2.runtime import LoopContext, Macro
from jinja2.sandbox import MAX_RANGE, SandboxedEnvironment
from jinja2.utils import Joiner, Namespace

from agentv_core import Keys, SuiteError, clip
from agentv_plugins.templates import javascript
from agentv_plugins.templates.filters import FILTERS, TESTS
from agentv_plugins.templates.needs import LACKING, Needs
from agentv_plugins.templates.syntax import WORDS, as_jinja
from agentv_plugins.templates.tree import SHARED, Adapter, names_in, printed_names, shared_names
from agentv_plugins.templates.undefined import undefined
from agentv_plugins.toolkit.data.values import ABSENT, printed

_Filters = tuple[tuple[str, Callable[..., Any]], ...]
_HANDLEBARS = (
    "; that is Handlebars, and templates are Nunjucks: write "
    "{% for item in items %}{{ item }}{% endfor %}, or {% if name %}...{% endif %}"
)


def _plain(value: Any) -> Any:
    return None if isinstance(value, Undefined) else value


def _operand(value: Any) -> Any:
    return math.nan if isinstance(value, Undefined) else value


def _compared(left: Any, how: str, right: Any) -> bool:
    convert = _plain if how in ("eq", "same", "in") else _operand
    return javascript.compare(how, convert(left), convert(right))


def _needed(value: Any, path: str, lacking: Callable[[str], None]) -> Any:
    if isinstance(value, Undefined):
        is_computed = path.endswith(".*") and value._undefined_name
        lacking(f"{path[:-1]}{value._undefined_name}" if is_computed else path)
    return value


def _given_plain_values(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*values: Any, **named: Any) -> Any:
        result = function(*map(_plain, values), **named)
        return ChainableUndefined() if result is None else result

    return call


@dataclass(slots=True)
class _Boxed:
    """Lends JavaScript's truth to a value while Python's `and`, `or` and `if` look at it."""

    value: Any

    def __bool__(self) -> bool:
        return javascript.truthy(self.value)


def _looped(items: Any, width: int) -> list[Any]:
    """What a `for` with `width` names goes through; 0 for a single name."""
    if isinstance(items, Mapping):
        items = list(items.items()) if width else []
    if not isinstance(items, (str, list, tuple)):
        return []
    return [[*item, *[None] * width][:width] for item in items] if width else list(items)


def _default(value: Any, fallback: Any = None, boolean: bool = False) -> Any:
    lacking = not javascript.truthy(value) if boolean else isinstance(value, Undefined)
    return fallback if lacking else value


def _dump(value: Any, spaces: Any = None) -> Any:
    return value if isinstance(value, Undefined) else FILTERS["dump"](value, spaces)


def _range(start: Any, stop: Any = None, step: Any = 1) -> list[float]:
    ends = (0, start) if stop is None else (start, stop)
    first, last, step = map(javascript.number, (*ends, step or 1))
    numbers = takewhile(lambda n: n < last if step > 0 else n > last, count(first, step))
    if len(taken := list(islice(numbers, MAX_RANGE + 1))) > MAX_RANGE:
        raise ValueError(f"a range may have at most {MAX_RANGE} numbers")
    return taken


def _cycler(*items: Any) -> dict[str, Any]:
    turns = cycle(items)
    return {"next": lambda: next(turns)}


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = javascript.OPERATORS

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, str) or isinstance(right, str):
            return javascript.calculate(operator, _plain(left), _plain(right))
        return javascript.calculate(operator, _operand(left), _operand(right))

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, (LoopContext, Namespace)):
            return super().getattr(obj, argument)
        if isinstance(obj, Undefined):
            return obj
        found = javascript.member(obj, _plain(argument))
        return self.undefined(name=printed(_plain(argument))) if found is ABSENT else found

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call(self, context: Any, function: Any, /, *values: Any, **named: Any) -> Any:
        given = values if isinstance(function, Macro) else map(_plain, values)
        return super().call(context, function, *given, **named)


@lru_cache(maxsize=16)
def _sandbox(own: _Filters) -> _Sandbox:
    sandbox = _Sandbox(
        undefined=ChainableUndefined,
        keep_trailing_newline=True,
        finalize=lambda value: printed(_plain(value)),
        optimized=False,
    )
    sandbox.globals = {"range": _range, "cycler": _cycler, "joiner": lambda by=",": Joiner(by)}
    sandbox.filters = {
        **{name: _given_plain_values(function) for name, function in FILTERS.items()},
        **dict.fromkeys(("default", "d"), _default),
        "dump": _dump,
        **{name: _given_plain_values(function) for name, function in own},
        "_boxed": _Boxed,
        "_unboxed": lambda box: box.value,
        "_compared": _compared,
        "_needed": _needed,
        "_looped": _looped,
        "_pattern": javascript.Pattern,
    }
    sandbox.tests = {
        **{name: _given_plain_values(function) for name, function in TESTS.items()},
        **dict.fromkeys(("null", "none"), lambda value: value is None),
        "defined": lambda value: not isinstance(value, Undefined),
        "undefined": lambda value: isinstance(value, Undefined),
    }
    return sandbox


def _check_names(tree: nodes.Template, sandbox: _Sandbox) -> None:
    for node in tree.find_all((nodes.Filter, nodes.Test)):
        is_filter = isinstance(node, nodes.Filter)
        known = sandbox.filters if is_filter else sandbox.tests
        if node.name not in known:
            public = [name for name in known if not name.startswith("_")]
            message = Keys.unknown("filter" if is_filter else "test", node.name, public)
            raise TemplateSyntaxError(message, node.lineno)


@lru_cache(maxsize=1024)
def _compiled(source: str, filters: _Filters) -> tuple[Template, list[str], set[str], set[str]]:
    """The template, and the names that it prints, that it reads and that its loops share."""
    sandbox = _sandbox(filters)
    tree = sandbox.parse(source)
    _check_names(tree, sandbox)
    needed = [name for name in printed_names(tree) if not name.startswith(WORDS)]
    names, shared = names_in(tree, "load"), shared_names(tree)
    Needs(tree).visit(tree)
    tree = Adapter(shared).visit(tree).set_lineno(1).set_environment(sandbox)
    return sandbox.from_string(tree), needed, names, shared


class Nunjucks:
    """A compiled template. Raises `SuiteError` if it is malformed, or fails to render."""

    def __init__(self, text: str, filters: _Filters = ()) -> None:
        self.text, self._filters = text, filters
        try:
            source, self._words = as_jinja(text)
            self._compiled, self.printed, self._names, self._shared = _compiled(source, filters)
        except TemplateSyntaxError as error:
            line = clip("".join(text.split("\n")[error.lineno - 1 : error.lineno]), 80)
            hint = _HANDLEBARS if "{{#" in line or "{{/" in line else ""
            raise SuiteError(f"bad template: {error.message} (in: {line}){hint}") from None
        except (RecursionError, SyntaxError):
            raise SuiteError("bad template: it is nested too deeply") from None

    def __reduce__(self) -> tuple[type[Nunjucks], tuple[str, _Filters]]:
        return Nunjucks, (self.text, self._filters)

    def render(self, variables: Mapping[str, Any]) -> str:
        used = {name: variables[name] for name in self._names if name in variables}
        if "self" in used:
            used["_self"] = used["self"]
        if self._shared:
            used[SHARED] = Namespace(used)
        used[LACKING] = partial(undefined, variables=variables, text=self.text)
        try:
            return self._compiled.render(used | self._words)
        except SuiteError:
            raise
        except Exception as error:
            raise SuiteError(f"the template '{clip(self.text, 60)}' failed: {error}") from None
