"""A suite's `prompts`: inline, from files, as chats, or made by a function."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from agentv_core import Case, Prompt, Scope, SuiteError, clip, digest, track_file
from agentv_plugins.loaders.suites.dialects.inputs import as_messages, build_prompt
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import PROMPT, mapping, refuse_unsupported
from agentv_plugins.toolkit.data.filling import fill, lone_value, named_in
from agentv_plugins.toolkit.data.values import is_chat, listed, strict_json, strings_in
from agentv_plugins.toolkit.files.documents import parse_json, parse_yaml
from agentv_plugins.toolkit.files.references import (
    Reference,
    expand,
    is_file,
    is_reference,
    read_text,
    resolve,
    shown,
    split_reference,
)

_PATH = r"(?i)[^\n{}]+\.(?:txt|md|j2|jinja2?|njk|prompt|jsonl?|ya?ml|csv|py|[cm]?[jt]s)"
_TEXT_KEYS = ("content", "text", "template", "body", "value", "message", "system", "user")
_ELSEWHERE = r"(?:portkey|langfuse|helicone)://|exec:(?=\S*[./]\S*$)"
_GLOB = r"[\w./-]+/[\w.-]*\*[\w.*/-]*"
_SEPARATOR = r"(?m)^[ \t]*---[ \t]*$"
FUNCTION_TIME_LIMIT = 300


@dataclass(eq=False, repr=False)
class WrittenPrompt:
    body: Any
    """A template; or JSON-like data, such as a chat, whose strings are templates; or a function."""
    origin: Origin
    label: str = ""
    id: str = ""
    config: Mapping[str, Any] = field(default_factory=dict)
    filters: tuple[tuple[str, Any], ...] = ()

    @cached_property
    def texts(self) -> list[str]:
        return list(strings_in(self.body))

    @cached_property
    def printed(self) -> set[str]:
        """The vars that it needs."""
        with self.origin.blamed():
            compiled = (Scope.template(text, self.filters) for text in self.texts)
            names = {name for template in compiled for name in template.printed}
        if "vars" in names:
            names |= set(re.findall(r"\{\{\s*vars\.(\w+)[\w.]*\s*\}\}", " ".join(self.texts)))
        return names - {"vars", "env"}

    @cached_property
    def in_single_braces(self) -> set[str]:
        """The names that it has only as `{name}`, which prints nothing."""
        text = " ".join(self.texts)
        return set(re.findall(r"(?<!\{)\{(\w+)\}(?!\})", text)) - named_in(text)

    def may_differ(self, made: Prompt, variables: Mapping[str, Any]) -> bool:
        """Whether `whole_values` could matter to what a model is sent."""
        return bool(made.messages or made.files or not isinstance(self.body, str)) or bool(
            lone_value(self.body, variables)
        )

    def render(self, scope: Scope, *, whole_values: bool) -> Prompt:
        """`whole_values`: a lone placeholder may stand for messages, as in AgentV's files."""
        body, variables = self.body, scope.variables or {}
        if isinstance(body, Reference):
            maker = _Maker(body, self.label, self.config, scope.env)
            return Prompt(f"{body} {digest(body.path)}", label=self.label, make=maker)
        whole = isinstance(body, str) and lone_value(body, variables)
        if whole and (whole_values or is_chat(whole)):
            prompt = build_prompt(as_messages(whole), (), scope.base_dir, self.label)
        elif whole_values and is_chat(body):
            chat = [
                {**scope.render(message), "content": whole}
                if (whole := lone_value(str(message.get("content")), variables))
                else scope.render(message)
                for message in body
            ]
            prompt = build_prompt(chat, (), scope.base_dir, self.label)
        else:
            prompt = _finished(scope.render(body), self.label)
            if whole_values and prompt.messages:
                prompt = build_prompt(prompt.messages, (), scope.base_dir, self.label)
        prompt.config = self.config or None
        return prompt


def _structured(text: str) -> Any:
    """The data that text holds, if it is JSON or a YAML chat. Otherwise the text."""
    start = text[:200].lstrip()
    try:
        if start.startswith(("[", "{")):
            return strict_json(text)
        if start.startswith("- role:") and is_chat(chat := parse_yaml(text)):
            return chat
    except ValueError:
        pass
    return text


def _finished(rendered: Any, label: str) -> Prompt:
    if not isinstance(rendered, str):
        text = json.dumps(rendered, ensure_ascii=False, indent=2, default=str)  # as in Promptfoo
        return Prompt(text, rendered if is_chat(rendered) else None, label)
    chat = _structured(rendered) if rendered[:200].lstrip().startswith(("[", "-")) else None
    return Prompt(rendered, chat if is_chat(chat) else None, label)


@dataclass
class _Maker:
    source: Reference
    label: str
    config: Mapping[str, Any]
    env: Mapping[str, str]

    async def __call__(self, case: Case) -> Prompt:
        from agentv_plugins.toolkit.scripting.user_code import call_file

        variables = dict(case.test.vars)
        provider = {"id": case.target.public["id"], "label": case.target.label}
        context = {"vars": variables, "provider": provider, "config": self.config}
        limit = case.test.timeout or FUNCTION_TIME_LIMIT
        made = await call_file(self.source, "get_prompt", [context], timeout=limit, env=self.env)
        config = {**self.config, **(case.prompt.config or {})}
        if isinstance(made, dict) and "prompt" in made:
            made, config = made["prompt"], {**config, **(made.get("config") or {})}
        if not made:
            raise SuiteError(f"{self.source} returned no prompt")
        # The function has mixed vars into its text, so it is data now, and no longer a template.
        return replace(_finished(fill(made, variables), self.label), config=config or None)


def read_prompts(written: Any, origin: Origin, scope: Scope) -> list[WrittenPrompt]:
    """Every prompt, labelled so that no two are alike. A lone one needs no label."""
    if isinstance(written, dict) and not {"raw", "id", "prompt", "messages"} & written.keys():
        written = [{"id": name, "label": label} for name, label in written.items()]
    prompts: list[WrittenPrompt] = []
    for index, entry in enumerate([written] if is_chat(written) else listed(written)):
        with origin.at(index).blamed():
            prompts += _read_entry(entry, origin.at(index), scope)
    if len(prompts) > 1:
        for prompt in prompts:
            prompt.label = prompt.label or prompt.id or clip(" ".join(prompt.texts), 40)
        holders, seen = Counter(prompt.label for prompt in prompts), Counter[str]()
        for prompt in prompts:
            if holders[prompt.label] > 1:
                seen[prompt.label] += 1
                prompt.label += f" #{seen[prompt.label]}"
    return prompts


def _read_entry(entry: Any, origin: Origin, scope: Scope) -> list[WrittenPrompt]:
    given = PROMPT.read(entry, scope.warn) if isinstance(entry, dict) else {"raw": entry}
    refuse_unsupported(given)
    in_file = given.get("file") or given.get("function")
    body = given.get("raw") or given.get("messages") or in_file or given.get("id")
    unread = [key for key in _TEXT_KEYS if isinstance(entry, dict) and entry.get(key)]
    if unread and body == given.get("id") and not _names_file(str(body), scope.base_dir):
        raise SuiteError("is not read, so the prompt's id would be sent; write 'raw'", unread[0])
    if not isinstance(body, (str, list, dict)) or not str(body).strip():
        raise SuiteError("a prompt must be text, a list of messages or a file, and not empty")
    if isinstance(body, str) and ":" in body and (service := re.match(_ELSEWHERE, body)):
        raise SuiteError(f"agentv does not support {service[0]} prompts; use a prompt function")
    if isinstance(body, str) and (in_file or _names_file(body, scope.base_dir)):
        name, function = split_reference(body)
        paths = expand(name, scope.base_dir)
        sources = [Reference(path, function) for path in paths]
        found = [p for each in sources for p in _in_file(each, scope.base_dir, not in_file)]
        if not found:
            raise SuiteError(f"{name} holds no prompt")
        for source in (p.body for p in found if isinstance(p.body, Reference)):
            if not scope.describe_only:
                from agentv_plugins.toolkit.scripting.user_code import check_file

                check_file(source, scope.env, "get_prompt")
    else:
        found = [WrittenPrompt(_structured(body) if isinstance(body, str) else body, origin)]
    for prompt in found:
        own_id = given.get("id") if given.get("id") != body else None
        prompt.label = str(given.get("label") or prompt.label)
        prompt.id = str(own_id or prompt.id)
        prompt.config = mapping(given, "config")
        prompt.filters = scope.filters
    return found


def _names_file(text: str, base_dir: Path) -> bool:
    if is_reference(text):
        return True
    name = split_reference(text)[0]
    if len(name) > 250 or not ("." in name and re.fullmatch(_PATH, name)):
        return "/" in name and bool(re.fullmatch(_GLOB, name) or is_file(resolve(name, base_dir)))
    # A sentence may end in a file's name: "Summarise report.md".
    return not re.search(r"\s|://", name) or is_file(resolve(name, base_dir))


def _in_file(source: Reference, base_dir: Path, splits: bool) -> Iterator[WrittenPrompt]:
    """With `splits`, a line of `---` in a text file starts another prompt."""
    path = source.path
    name = (path.relative_to(base_dir) if path.is_relative_to(base_dir) else path).as_posix()
    if path.is_dir():
        for inner in sorted(filter(Path.is_file, path.glob("[!.]*"))):
            yield from _in_file(Reference(inner), base_dir, splits)
    elif source.is_code:
        track_file(path)
        name += f":{source.function}" if source.function else ""
        yield WrittenPrompt(source, Origin(path, line=0), id=name)
    elif source.suffix == ".csv":
        from agentv_plugins.toolkit.tables.rows import read_table

        for line, row in read_table(path, ("prompt", "label")):
            body = _structured(row.get("prompt") or next(iter(row.values())))
            yield WrittenPrompt(body, Origin(path, line=line), row.get("label", ""), name)
    elif source.suffix == ".jsonl":
        for line, text in enumerate(read_text(path).split("\n"), 1):
            if text.strip():
                body = parse_json(text, shown(path), line)
                yield WrittenPrompt(body, Origin(path, line=line), id=name)
    else:
        text = read_text(path)
        for body, start in _bodies(text, source, splits):
            yield WrittenPrompt(body, Origin(path, line=text.count("\n", 0, start) + 1), id=name)


def _bodies(text: str, source: Reference, splits: bool) -> Iterator[tuple[Any, int]]:
    """Each prompt in a file, and where it starts."""
    if source.suffix == ".txt":
        start = 0
        for part in filter(None, map(str.strip, re.split(_SEPARATOR, text) if splits else [text])):
            yield _structured(part), (start := text.index(part, start))
            start += len(part)
    elif text.strip():
        is_data = source.suffix in (".json", ".yaml", ".yml")
        yield _parsed(text, source) if is_data else _structured(text), 0


def _parsed(text: str, source: Reference) -> Any:
    try:
        parse = parse_json if source.suffix == ".json" else parse_yaml
        return parse(text, shown(source.path))
    except SuiteError:
        # With tags outside its strings, it becomes JSON or YAML only when it is rendered.
        if re.search(r"\{%|[:\[,-]\s*\{\{", text):
            return text
        raise
