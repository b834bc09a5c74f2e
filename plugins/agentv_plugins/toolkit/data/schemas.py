"""JSON Schema, with JavaScript's patterns. Nothing is ever fetched. Import it on first use."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import jsonschema
from jsonschema import ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from agentv_core import Keys, NoVerdictError, SuiteError, clip, json_safe
from agentv_plugins.toolkit.data.patterns import check_pattern, matches
from agentv_plugins.toolkit.data.schema_formats import FORMATS
from agentv_plugins.toolkit.data.values import listed

Errors = Iterator[ValidationError]

_NOTES = {
    *("$schema", "$id", "$comment", "$defs", "$anchor", "$dynamicAnchor", "$recursiveAnchor"),
    *("$vocabulary", "definitions", "title", "description", "default", "examples", "deprecated"),
    *("readOnly", "writeOnly", "contentMediaType", "contentEncoding", "contentSchema"),
    *("then", "else", "nullable", "propertyOrdering", "property_ordering"),
}
"""Keywords that check nothing by themselves."""


def _pattern(_: Any, pattern: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and not matches(pattern, value, "u"):
        yield ValidationError(f"{value!r} does not match {pattern}")


def _pattern_properties(validator: Any, patterns: Any, value: Any, schema: Any) -> Errors:
    for key, item in value.items() if isinstance(value, dict) else ():
        for pattern, inner in patterns.items():
            if matches(pattern, key, "u"):
                yield from validator.descend(item, inner, path=key)


def _additional_properties(validator: Any, inner: Any, value: Any, schema: Any) -> Errors:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key, item in value.items() if isinstance(value, dict) else ():
        if key not in named and not any(matches(pattern, key, "u") for pattern in patterns):
            if inner is False:
                yield ValidationError(f"the property {key!r} is not allowed")
            else:
                yield from validator.descend(item, inner, path=key)


def _unique_items(_: Any, wanted: bool, value: Any, schema: Any) -> Errors:
    """By hashing: the library compares every pair of objects."""
    if wanted and isinstance(value, list):
        distinct = {json.dumps(item, sort_keys=True) for item in json_safe(value)}
        if len(distinct) < len(value):
            yield ValidationError("an item is repeated")


def _multiple_of(validator: Any, unit: float, value: Any, schema: Any) -> Errors:
    """In decimal, so that 19.99 is a multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(unit)):
        yield ValidationError(f"{value} is not a multiple of {unit}")


def _type(validator: Any, types: Any, value: Any, schema: Any) -> Errors:
    names = listed(types)
    excused = value is None and schema.get("nullable") is True
    if not excused and not any(validator.is_type(value, name) for name in names):
        yield ValidationError(f"must be of type {' or '.join(names)}")


def _format(validator: Any, name: str, value: Any, schema: Any) -> Errors:
    kind, fits = FORMATS[name]
    if validator.is_type(value, kind) and not fits(value):
        yield ValidationError(f"{value!r} is not a valid {name}")


_KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "uniqueItems": _unique_items,
    "multipleOf": _multiple_of,
    "type": _type,
    "format": _format,
}


@cache
def _adapted(draft: Any) -> Any:
    # Not `extend`, which would keep draft 7's habit of ignoring keywords beside a `$ref`.
    return validators.create(
        meta_schema=draft.META_SCHEMA,
        validators={**draft.VALIDATORS, **_KEYWORDS},
        type_checker=draft.TYPE_CHECKER,
        id_of=draft.ID_OF,
    )


def _audit(resource: Resource[Any], resolver: Any, keywords: set[str]) -> None:
    """Refuse what would otherwise check nothing, or fail only on some outputs."""
    if not isinstance(schema := resource.contents, dict):
        return
    resolver = resolver.in_subresource(resource)
    for key in schema:
        if key not in keywords and not key.startswith("x-"):
            raise SuiteError(Keys.unknown("schema keyword", key, keywords))
    if "format" in schema and schema["format"] not in FORMATS:
        raise SuiteError(Keys.unknown("format", schema["format"], FORMATS))
    for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
        if pattern:
            check_pattern(pattern, "u")
    if "$ref" in schema:
        try:
            resolver.lookup(schema["$ref"])
        except Unresolvable:
            message = f"the $ref '{schema['$ref']}' is not within the schema; nothing is fetched"
            raise SuiteError(message) from None
    for inner in resource.subresources():
        _audit(inner, resolver, keywords)


@lru_cache(maxsize=1024)
def validator_of(schema_text: str) -> Any:
    """The validator for a schema given as JSON; draft 7 unless it says otherwise.

    Raises `SuiteError` for a bad schema.
    """
    schema = json.loads(schema_text)
    draft: Any = jsonschema.Draft7Validator
    if isinstance(schema, dict) and "$schema" in schema:
        # Left in, it would make a `$ref` to the root switch to the library's own validator.
        declared = {"$schema": str(schema.pop("$schema"))}
        draft = validators.validator_for(declared, default=draft)
    try:
        draft.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        raise SuiteError(f"not a valid JSON Schema: {_explained(error)}") from None
    root = specification_with(draft.ID_OF(draft.META_SCHEMA)).create_resource(schema)
    keywords = {*draft.VALIDATORS, *draft.META_SCHEMA["properties"], *_NOTES}
    if "unevaluatedItems" in keywords:
        keywords |= {"minContains", "maxContains"}
    _audit(root, Registry().resolver_with_root(root), keywords)
    return _adapted(draft)(schema, registry=Registry())


def schema_error(schema_text: str, value: object) -> str | None:
    """The first way in which a value breaks the schema, if it does."""
    try:
        error = next(validator_of(schema_text).iter_errors(value), None)
    except RecursionError:
        raise NoVerdictError("the data or the schema is nested too deeply to check") from None
    return None if error is None else _explained(error)


def _explained(error: Any) -> str:
    place = error.json_path.removeprefix("$").removeprefix(".")
    message = error.message.replace(repr(error.instance), clip(repr(error.instance), 60))
    return clip(f"{place}: {message}" if place else message)
