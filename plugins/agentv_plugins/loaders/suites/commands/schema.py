"""`agentv schema`: the JSON Schema of suite files, with every installed check in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import click
from pydantic import AliasChoices
from pydantic.json_schema import models_json_schema

from agentv_core import Grader, Keys, SuiteError, Target, registry
from agentv_plugins.loaders.suites.vocabulary import (
    CHOICES,
    COLUMNS,
    DIALECTS,
    EXECUTION,
    OPTIONS,
    PROMPT,
    ROOT,
    SCENARIO,
    SIMULATED_USER,
    TEST,
    TURN,
)
from agentv_plugins.toolkit.files.references import SCHEME
from agentv_plugins.toolkit.installed import graders_by_class

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_OBJECT: Schema = {"type": "object"}
_FLAG: Schema = {"type": "boolean"}
_SHARE: Schema = {"type": ["number", "string"], "minimum": 0, "maximum": 1}
_COUNT: Schema = {"type": ["integer", "string"], "minimum": 1}
_LATER: Schema = {"type": "string", "pattern": r"\{\{|^" + SCHEME}
"""A template or a file, whose value is known only when the suite is loaded."""


def _ref(name: str, description: str = "") -> Schema:
    return {"$ref": f"#/$defs/{name}", **({"description": description} if description else {})}


def _some(schema: Schema, description: str) -> Schema:
    return {"description": description, "anyOf": [schema, {"type": "array", "items": schema}]}


def _camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)


def _closed(properties: Mapping[str, Schema]) -> Schema:
    spelt = {key: value for name, value in properties.items() for key in (name, _camel(name))}
    return {"type": "object", "properties": {**spelt, "$ref": _TEXT}, "additionalProperties": False}


def _block(keys: Keys, **typed: Schema) -> Schema:
    """The loader's own list of keys, so that the two cannot drift apart."""
    return _closed({key: typed.get(name, {}) for key, name in keys.names.items()})


def _in_both_spellings(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_in_both_spellings(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    spelt = {key: _in_both_spellings(value) for key, value in schema.items()}
    if keys := spelt.get("properties"):
        spelt["properties"] = keys | {_camel(key): value for key, value in keys.items()}
    return spelt


def _configs() -> Iterator[Schema]:
    """For each kind of target that describes its `config`, the ids that it has that for."""
    ids: dict[type[Target], list[str]] = {}
    for entry in registry.entries("targets"):
        with suppress(SuiteError):  # `agentv plugins` reports one that does not load
            if isinstance(kind := entry.value, type) and issubclass(kind, Target):
                ids.setdefault(kind, []).extend(entry.name.split())
    for kind, names in ids.items():
        if config := kind.config_schema():
            pattern = "|".join(re.escape(name).replace(r"\*", ".*") for name in names)
            yield {
                "if": {"properties": {"id": {"pattern": f"^({pattern})$"}}, "required": ["id"]},
                "then": {"properties": {"config": _in_both_spellings(config)}},
            }


def _blocks() -> dict[str, Schema]:
    checks = _ref("checks", "What the output must satisfy.")
    group: Schema = {"type": ["object", "array", "string"]}
    columns = _block(
        COLUMNS, **dict.fromkeys(COLUMNS.names, _TEXT) | {"vars": group, "metadata": group}
    )
    columns["description"] = "The column or field that holds each part of a test."
    file = {"type": "object", "required": ["path"], "properties": {"columns": columns}}
    test = {"anyOf": [_TEXT, _ref("test"), file]}
    tests = _some(test, "Tests, and files of them: YAML, JSON, JSONL, CSV, XLSX or a generator.")
    threshold = {**_SHARE, "description": "Pass on the weighted score, not on every check."}
    prompt = {"anyOf": [_TEXT, _block(PROMPT), {"type": "array"}, _OBJECT]}
    common: dict[str, Schema] = {"description": _TEXT, "metadata": _OBJECT, "threshold": threshold}
    common |= {"assert": checks, "execution": _ref("settings")}
    return {
        "provider": {
            "description": f"An id such as `openai:gpt-5`, `{SCHEME}agent.py` or `echo`.",
            "type": ["string", "object"],
            "properties": {"id": _TEXT, "label": _TEXT, "config": _OBJECT, "transform": _TEXT},
            "if": {
                "properties": {"id": {"pattern": "^(promptfoo:)?simulated-user$"}},
                "required": ["id"],
            },
            "then": {
                "properties": {"config": _block(SIMULATED_USER, max_turns=_COUNT, stateful=_FLAG)}
            },
            "allOf": list(_configs()),
        },
        "checks": {"type": "array", "items": {"anyOf": [_TEXT, _ref("check"), _ref("checks")]}},
        "condition": {
            "description": "Applies the check only to tests with this column, or these values.",
            "type": ["string", "array", "object"],
            "items": _TEXT,
        },
        "settings": _block(
            EXECUTION,
            threshold=threshold,
            max_concurrency=_COUNT,
            cache=_FLAG,
            skip_defaults=_FLAG,
            min_pass_rate=_SHARE,
            min_test_pass_rate=_SHARE,
            **{"assert": checks},
        ),
        "test": _block(
            TEST,
            vars={"type": ["object", "string", "array"], "description": "Fills the prompts."},
            provider=_ref("provider", "Replaces the suite's targets."),
            options=_block(OPTIONS, provider=_ref("provider", "The judge."), transform=_TEXT),
            run=_ref("settings"),
            turns={
                "type": "array",
                "minItems": 1,
                "description": "What the user says, in order, with the checks on each reply.",
                "items": _block(TURN, **{"assert": checks}) | {"required": ["input"]},
            },
            **{key: {"enum": list(choices)} for key, choices in CHOICES.items()},
            window_size={**_COUNT, "description": "How many turns the target is sent."},
            stateful={**_FLAG, "description": "The target remembers, so send only what is new."},
            **common,
        ),
        "suite": _block(
            ROOT,
            dialect={"enum": list(DIALECTS), "description": "Whose rules the file follows."},
            prompts=_some(prompt, "Templates, chats, or files of them."),
            providers=_some(_ref("provider"), "The systems under test."),
            tests=tests,
            scenarios=_some(
                {"anyOf": [_TEXT, _block(SCENARIO, config=tests, tests=tests)]},
                "Crosses two lists of tests.",
            ),
            default_test={"anyOf": [_TEXT, _ref("test")], "description": "Laid under every test."},
            evaluate_options=_ref("settings"),
            command_line_options=_ref("settings"),
            **common,
        ),
    }


def _linked(schema: Any) -> Any:
    """Fields that hold checks or a provider, pointed at their definitions."""
    if isinstance(schema, list):
        return [_linked(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "x-agentv" in schema:
        return _ref(schema["x-agentv"], schema.get("description", ""))
    return {key: _linked(value) for key, value in schema.items()}


def _check(cls: type[Grader], generated: Schema) -> Schema:
    properties = {"when": _ref("condition")}
    needed = []
    for name, info in cls.model_fields.items():
        alias = info.validation_alias
        aliases = [
            a
            for a in (alias.choices if isinstance(alias, AliasChoices) else [alias])
            if isinstance(a, str)
        ]
        own = next(
            generated["properties"][k] for k in (*aliases, name) if k in generated["properties"]
        )
        about = {key: own.pop(key) for key in ("description", "default") if key in own}
        own.pop("title", None)
        others = [_LATER, *([_SHARE] if name == "required" else [])]
        properties |= {key: {**about, "anyOf": [own, *others]} for key in aliases or [name]}
        if info.is_required():
            spellings = dict.fromkeys(s for key in aliases or [name] for s in (key, _camel(key)))
            needed.append({"anyOf": [{"required": [key]} for key in spellings]})
    schema = _closed(properties) | ({"allOf": needed} if needed else {})
    schema["additionalProperties"] = cls.model_config.get("extra") == "allow"
    return {"description": generated.get("description", ""), **schema}


def suite_schema() -> Schema:
    graders = graders_by_class()
    refs, generated = models_json_schema([(cls, "validation") for cls in graders])
    definitions: Schema = _linked(generated["$defs"])
    types, cases = [], []
    for cls, names in graders.items():
        ref = refs[cls, "validation"]
        key = ref["$ref"].rpartition("/")[2]
        definitions[key] = _check(cls, definitions[key])
        both = [*names, *(f"not-{name}" for name in names)]
        types += [{"const": name, "description": definitions[key]["description"]} for name in both]
        spelt = sorted({*both, *(name.replace("-", "_") for name in both)})
        cases.append(
            {"if": {"properties": {"type": {"enum": spelt}}, "required": ["type"]}, "then": ref}
        )
    other_spellings = {"type": "string", "pattern": f"^(not-)?{SCHEME}|[_/]|(@|-at-)[0-9]+$"}
    definitions["check"] = {
        "type": "object",
        "properties": {
            "type": {"anyOf": [*types, other_spellings]},
            "include": {
                **_TEXT,
                "description": "A file of checks, a template, or an installed package's bundle.",
                "examples": [entry.name for entry in registry.entries("bundles")],
            },
        },
        "anyOf": [{"required": [key]} for key in ("type", "include", "$ref")],
        "allOf": cases,
    }
    definitions |= _blocks()
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "agentv suite"}
    return {**header, **definitions.pop("suite"), "$defs": definitions}


def schema_text() -> str:
    return json.dumps(suite_schema(), ensure_ascii=False) + "\n"


@click.command("schema", short_help="Print the JSON Schema of suites, for an editor.")
def command() -> None:
    """Print the JSON Schema of suite files. It covers the checks of every installed plugin."""
    click.echo(schema_text(), nl=False)
