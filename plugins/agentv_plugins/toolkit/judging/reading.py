"""Finds the judge's own final verdict in its reply. When in doubt, there is none.

Every function raises `ValueError` for an unusable reply, so that the judge is asked again.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from agentv_core import NoVerdictError, Response, to_json
from agentv_plugins.toolkit.data.error_objects import has_error
from agentv_plugins.toolkit.judging import wording
from agentv_plugins.toolkit.judging.loose_json import read_object
from agentv_plugins.toolkit.judging.verdicts import REASON_KEYS, reasons_in, stated

MOST_OBJECTS = 50

_LANDMARK = re.compile(
    r"""(?i)<(?P<closing>/?)(?P<tag>think|thinking|thought|reasoning)>"""
    r"""|\{(?=\s*+(?:["'/]|\w*+\s*+(?::|\Z)))"""
)
_NAMES_A_TAG = re.compile(r"""[`"'.,]| (?:tag|block|token|element|section|marker)""")
_ASKS_FOR_ERRORS = re.compile(r"""["'`]error["'`]|\berror: *(?:str|bool)""")
_FIRST_KEY = re.compile(r"""\{\s*["']?(\w*)""")
_ZERO_FRACTION = re.compile(r"\.0+\b")
_CLOSING_ONLY = re.compile(r"(?:[\s`]|</\w+>)*+")
_RUNS_ON = re.compile(r"""[`"']?,? *(?!because|since|as )[a-z]""")
_GIVES_EXAMPLES = re.compile(r"(?i)\b(?:examples?|e\.g|like|such as|format|form|structure)\b")


class Shown(NamedTuple):
    """What the judge was given, and so may quote."""

    output: str
    evidence: str
    """The output, and all else that came from the case."""
    prompt: str
    """The prompt's rubric and any examples of a reply. It may hold the evidence too."""


@dataclass(slots=True)
class _Written:
    """An object that looks like a verdict, and the prose up to its neighbours."""

    found: dict[str, Any]
    source: str
    before: str
    after: str = ""


def require_finished(reply: Response) -> None:
    if reply.refused or reply.finish_reason == "content_filter":
        raise ValueError("the judge or its vendor declined")
    if reply.is_cut_off:
        raise ValueError("it was cut off")


def prose_of(reply: Response) -> str:
    """The words of a reply that holds no JSON."""
    try:
        return reply.answer.strip()
    except NoVerdictError:
        raise ValueError("it never finished thinking") from None


def final_object(reply: Response, keys: Collection[str], shown: Shown) -> dict[str, Any]:
    """The last object with one of `keys`, if the judge asserts it and stands by it."""
    if isinstance(reply.output, bool):
        return {"pass": reply.output}
    if not (text := reply.text).strip():
        raise ValueError("it is empty")
    written = _scan(text, keys)
    if len(written) > MOST_OBJECTS:
        raise ValueError("it holds too many verdicts")
    fields = _fields(shown.evidence) if _may_hold(shown.evidence, written) else ""
    own = [each for each in written if not _is_copied(each.found, each.source, fields)]
    if not own:
        raise ValueError("its only verdict is a copy of one in the text that it was to grade")
    if not (own := [each for each in own if _is_asserted(each, shown.prompt)]):
        raise ValueError("it only quotes or supposes a verdict, and gives none of its own")
    final = own[-1]
    disputed = any(_differ(final.found, other.found, keys) for other in own)
    if _differ(final.found, written[-1].found, keys) or (
        disputed and not wording.is_revision(final.before)
    ):
        raise ValueError("it holds verdicts that disagree, and none is clearly final")
    place = next(index for index, each in enumerate(written) if each is final)
    before = "…".join(each.before for each in written[: place + 1])
    after = "…".join(each.after for each in written[place:])
    require_upheld(final.found, before, after, shown)
    if has_error(final.found) and not _ASKS_FOR_ERRORS.search(
        shown.prompt.replace(shown.output, "")
    ):
        raise ValueError("it reports an error")
    lead = "" if wording.is_revision(final.before) and len(written) > 1 else final.before
    return _as_announced(final.found, wording.announced(f"{lead}\n{after}", shown.output))


def _as_announced(found: dict[str, Any], announced: bool | None) -> dict[str, Any]:
    """A verdict in the prose must agree with the object's. Beside a bare score, a fail stands."""
    if announced is None:
        return found
    if (passed := stated(found)) is None and found.get("score") is not None:
        if not announced:
            return {**found, "pass": False}
        passed = found["score"] != 0
    if passed not in (None, announced):
        raise ValueError("it says both pass and fail")
    return found


def require_upheld(found: Mapping[str, Any], before: str, after: str, shown: Shown) -> None:
    """Raise if the judge's words, around its verdict or in it, say that it is none."""
    passed = stated(found)
    is_failure = passed is False or found.get("score") == 0
    prose = f"{before}\n{after}"
    # To find nothing to grade in an empty output is to fail it.
    if (shown.output.strip() or not is_failure) and (
        wording.lacks_material(prose) or any(map(wording.declines, (prose, *reasons_in(found))))
    ):
        raise ValueError("it says that it cannot grade the output")
    if wording.takes_back(after, passed):
        raise ValueError("it takes its verdict back")


def _is_asserted(each: _Written, prompt: str) -> bool:
    reasons = [reason for reason in reasons_in(each.found) if reason]
    if any(map(wording.is_placeholder, reasons)):
        return False
    if wording.is_mention(each.before) or _RUNS_ON.match(each.after):
        return False
    goes_on = wording.has_words(each.after)
    if "{" in prompt and _is_copied(each.found, each.source, offered := _fields(prompt)):
        # A prompt may offer the very replies to choose from. An example's sentence is no choice.
        lead = wording.lead_in(each.before)
        is_recited = len(lead.split()) > 2 and _fields(lead + each.source) in offered
        is_example = any(len(r.split()) > 2 for r in reasons) and _GIVES_EXAMPLES.search(prompt)
        return not (goes_on or is_recited or is_example)
    if reasons or not goes_on:
        return True
    return not re.search(r"\w[ `\"']*\Z", each.before[-20:]) or wording.is_owned(each.before)


def _scan(text: str, keys: Collection[str]) -> list[_Written]:
    """The verdicts outside any thinking. A tag inside a verdict's own text is not thinking."""
    verdicts: list[_Written] = []
    prose = ""
    position = start = broken = 0
    broken_after = adrift = False
    while mark := _LANDMARK.search(text, position):
        position = mark.end()
        if mark["closing"]:  # some models leave the opening tag out
            verdicts.clear()
            prose, start = "", position
        elif mark["tag"]:
            if closing := re.compile(f"(?i)</{mark['tag']}>").search(text, position):
                prose += text[start : mark.start()]
                position = start = closing.end()
            elif not (text[: mark.start()].strip() and _NAMES_A_TAG.match(text, position)):
                raise ValueError("it never finished thinking")
        elif read := read_object(text, mark.start()):
            found, position = read
            if any(key in found for key in keys):
                prose += text[start : mark.start()]
                if verdicts:
                    verdicts[-1].after = prose
                verdicts.append(_Written(found, text[mark.start() : position], prose))
                prose, start, broken_after = "", position, False
        else:
            broken_after, broken = True, broken + 1
            if after := _balanced(text, mark.start()):
                position = after
            elif _opens_verdict(text, mark.start(), keys):
                raise ValueError("its JSON is cut off or malformed")
            else:  # what follows may be a verdict, or may lie inside this
                adrift = True
            if broken > MOST_OBJECTS:
                break
    tail = prose + text[start:]
    if not verdicts and not broken_after:
        raise ValueError("it holds no JSON verdict")
    stray_key = tail and re.search(rf"""(?i)["'](?:{"|".join(keys)})["']\s*:""", tail)
    if broken_after or stray_key or (adrift and not _CLOSING_ONLY.fullmatch(tail)):
        raise ValueError("its JSON is cut off or malformed")
    verdicts[-1].after = tail
    return verdicts


def _balanced(text: str, start: int) -> int:
    depth = 0
    for brace in re.compile(r"[{}]").finditer(text, start):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return brace.end()
    return 0


def _opens_verdict(text: str, start: int, keys: Collection[str]) -> bool:
    first = _FIRST_KEY.match(text, start)
    return first is not None and first[1].lower() in (*keys, *REASON_KEYS)


def _may_hold(text: str, written: list[_Written]) -> bool:
    """Whether there is JSON in the text that could have a key of one of these."""
    if "{" not in text or "\\" in text:
        return "{" in text
    text = text.lower()
    return any(key in text or not key.isalpha() for each in written for key in each.found)


def _fields(text: str) -> str:
    """`,key:value,` for each field of the JSON in some text, however it is spaced or quoted."""
    if "\\" in text:
        text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), text)
        text = re.sub(r"\\+[nrt]?", " ", text.lower())
    bare = "".join(_ZERO_FRACTION.sub("", text.lower()).split())
    return bare.replace('"', "").replace("'", "").replace("{", ",").replace("}", ",")


def _is_copied(found: Mapping[str, Any], source: str, fields: str) -> bool:
    """Word for word, or respelt, or with some of its fields left out."""
    if not fields:
        return False
    parts = (to_json({key: value}) for key, value in found.items())
    return _fields(source) in fields or all(_fields(part) in fields for part in parts)


def _differ(one: Mapping[str, Any], other: Mapping[str, Any], keys: Collection[str]) -> bool:
    if one is other:
        return False
    shared = [key for key in keys if key in one and key in other]
    return not shared or any(one[key] != other[key] for key in shared)
