"""Criteria about JSON: that it parses, that it has some keys, or what a field holds."""

from __future__ import annotations

import json
import re

from agentv_plugins.analyzer.checks import Doubt, Reading, Spec
from agentv_plugins.analyzer.language.literals import LITERAL, Masked, listed

_KEY = rf"{LITERAL}|(?!(?:and|or|the|all|no|required|correct|expected|\w+ly)\b)[a-z]+"
_KEYS = r"(?:key|field|propert(?:y|ie))s?"
_JSON = re.compile(
    r"(?:(?:is|be|returns?|outputs?|produces?|(?:parses?|(?:is|be) (?:formatted|parsed)) as"
    r"|(?:is|be) (?:provided|given|written|presented|returned)) )?"
    r"(?:only )?(?:an? |in |the )?(?:(?:valid|well-formed|parse?able),? )*json"
    r"(?: (?P<type>object|array))?(?: format| output| response)?(?: only)?"
    r"(?: that (?:parses|can be parsed)(?: successfully| without errors)?)?"
    r"(?:,? (?:with|containing|(?:that|and) (?:has|contains|includes)"
    r"|(?P<part>has|contains|includes)) (?:the |an? )?(?:required )?"
    rf"(?:{_KEYS}:? (?P<keys>{listed(_KEY)})|(?P<leading>{listed(LITERAL)}) {_KEYS}))?"
)
_FIELD = re.compile(
    rf"(?:(?:the )?json (?:field|key|property) (?P<key>{_KEY}) (?:is|equals|(?:must|should) be)"
    rf"|(?:is )?(?:valid )?json with (?P<member>{LITERAL}):) "
    rf"(?P<value>{LITERAL}|true|false|null|0|-?[1-9]\d{{0,14}}(?:\.\d+)?)"
)


def _names(said: str, masked: Masked) -> list[str]:
    items = re.split(r",? and |, ", said)
    return [found[0].text if (found := masked.within(item)) else item for item in items]


def read_json(said: str, masked: Masked, *, negated: bool) -> list[Reading]:
    if negated:
        return []
    if found := _FIELD.fullmatch(said):
        [path] = _names(found["key"] or found["member"], masked)
        given = masked.within(found["value"])
        value = given[0].text if given else json.loads(found["value"])
        return [Reading(({"type": "field-accuracy", "value": {path: value}},), "json field")]
    if not (found := _JSON.fullmatch(said)):
        return []
    check: Spec = {"type": "is-json"}
    if keys := found["keys"] or found["leading"]:
        names = _names(keys, masked)
        if found["type"] == "array" or re.search(r"\bn?or\b", keys) or "." in "".join(names):
            return []
        check["value"] = {"type": "object", "required": names}
    elif found["type"]:
        check["value"] = {"type": found["type"]}
    return [Reading((check,), "json", Doubt.SOME if found["part"] else Doubt.NONE)]
