"""The reference of check types, made from their classes."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from agentv_core import Grader, Scope, to_json
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.installed import graders_by_class

_PREFACE = """\
# Checks

A check is one entry under a test's `assert`. Its `type` says what it checks, and its other fields
depend on the type:

```yaml
assert:
  - {type: contains, value: "{{ city }}"}
  - {type: not-icontains, value: sorry}
  - {type: word-count, value: {max: 50}}
```

Every check gives a verdict and a score from 0 to 1. Write `not-` before any type to reverse the
verdict and subtract the score from 1. Text in a field is a template, so it can use the test's vars.
In `field-accuracy` and in a tool's expected arguments, a value that is only a placeholder, such as
`"{{ n }}"`, also matches the number, boolean or other data that prints so. A `transform` is not a
template. In a Promptfoo suite, neither is `config`, a schema or an object given to `equals`.
You may write `_` for `-` in a type, and camelCase for snake_case in a field's name.

`agentv plugins reference` prints this page, with the checks of any plugins that you have installed.
"""
_WORDS = {"string": "text", "boolean": "true or false", "object": "mapping", "array": "list"}


def _kind(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "x-agentv" in schema:
        return str(schema["x-agentv"])
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
    if "anyOf" in schema:
        kinds = [_kind(each, definitions) for each in schema["anyOf"] if each.get("type") != "null"]
        return " or ".join(dict.fromkeys(kinds))
    if "properties" in schema:
        return f"`{{{', '.join(schema['properties'])}}}`"
    if schema.get("items"):
        return f"list of {_kind(schema['items'], definitions)}"
    kind = schema.get("type", "any")
    return " or ".join(_WORDS.get(k) or k for k in listed(kind))


def _fields(cls: type[Grader], skipped: Collection[str] = ()) -> Iterator[str]:
    schema = cls.model_json_schema()
    common = {} if cls is Grader else Grader.model_json_schema()["properties"]
    own = {n: f for n, f in schema["properties"].items() if f != common.get(n) and n not in skipped}
    if own:
        yield from ("", "| Field | Takes | Default | Meaning |", "|---|---|---|---|")
    for name, field in own.items():
        default = "" if field.get("default") in (None, "") else f"`{to_json(field['default'])}`"
        default = "required" if name in schema.get("required", ()) else default
        cells = (
            f"`{name}`",
            _kind(field, schema.get("$defs", {})),
            default,
            field.get("description", ""),
        )
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _family(cls: type[Grader]) -> str:
    """The first line about the package that a class lives in."""
    package = sys.modules[cls.__module__.rpartition(".")[0] or cls.__module__]
    return (package.__doc__ or package.__name__).partition("\n")[0].removesuffix(".")


def reference(types: Sequence[str] = ()) -> str:
    names = graders_by_class()
    families: dict[str, list[type[Grader]]] = {}
    for cls in [Scope.grader_class(name) for name in types] or names:
        families.setdefault(_family(cls), []).append(cls)
    lines = []
    if not types:
        lines += [_PREFACE, "| Family | Types |", "|---|---|"]
        for family, classes in sorted(families.items()):
            links = (
                f"[`{names[c][0]}`](#{names[c][0].replace(':', '').replace('@', '')})"
                for c in classes
            )
            lines.append(f"| {family} | {', '.join(links)} |")
        lines += ["", "Every check takes these fields:", *_fields(Grader, ("type",))]
    for cls in (cls for _, classes in sorted(families.items()) for cls in classes):
        first, *others = names[cls]
        lines += ["", f"## `{first}`", "", inspect.cleandoc(cls.__doc__ or "")]
        if others:
            lines += ["", f"Also spelt {', '.join(f'`{name}`' for name in others)}."]
        lines += _fields(cls)
    return "\n".join(lines).strip() + "\n"
