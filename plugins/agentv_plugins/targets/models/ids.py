"""Provider ids as suites write them, and the litellm model that each one means."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from agentv_core import Keys, SuiteError, registry
from agentv_plugins.targets.models import catalogue
from agentv_plugins.targets.models.schemes import SCHEMES
from agentv_plugins.targets.models.vendors import SERVED
from agentv_plugins.toolkit.files.references import SCHEME

_KINDS = {
    **dict.fromkeys(("chat", "messages", "converse"), "chat"),
    **dict.fromkeys(("embedding", "embeddings", "feature-extraction"), "embedding"),
    **dict.fromkeys(("completion", "text-generation"), "completion"),
    "responses": "responses",
}
_PREFIXES = {
    ("openai", "completion"): "text-completion-openai",
    ("azure", "completion"): "azure_text",
    ("ollama", "chat"): "ollama_chat",
}
_RUN_IT = "run it as a command, with `exec:` or `cli`"
_WRAP_IT = f"call it from a Python function, with `{SCHEME}provider.py`"
_AGENTS = (
    r"openai:codex-security|(?:copilot|gemini)-(?:cli|sdk|code|log)|copilot|pi-agent-sdk"
    r"|vscode(?:-insiders)?|openclaw|openinterpreter"
)
_LACKING = {
    _AGENTS: f"a coding agent other than claude-code, codex, opencode and pi; {_RUN_IT}",
    r"browser": f"a browser session; {_WRAP_IT}",
    r"wss?|websocket": f"a WebSocket service; {_WRAP_IT}",
    r"promptfoo|agentic|sequence": "built into Promptfoo",
    r"golang|ruby|package|transformers": f"code in another language; {_RUN_IT}",
    r"webhook|n8n|llama|localai": "an HTTP service; use `http`, or `openai:chat:` and `apiBaseUrl`",
    r"oobabooga(?:/.*)?": "read by litellm with no finish reason; use `openai:chat:`",
    r"mcp|a2a|slack|bedrock-agent|[a-z]+:(?:assistant|agents?|foundry-agent|chatkit|kb"
    r"|knowledge-base|realtime|live)": f"a hosted agent or tool; {_WRAP_IT}",
    r"elevenlabs|fal|[a-z]+:(?:image|video|audio|voice|speech|tts|transcription|moderation"
    r"|(?:text|token)-classification|sentence-similarity)": f"not a text model; {_WRAP_IT}",
}


@dataclass(frozen=True, slots=True)
class Route:
    """Where a provider's calls go."""

    vendor: str
    model: str
    """The name that litellm takes."""
    kind: str = ""
    """`chat`, `completion`, `responses` or `embedding`, if the id says."""

    @property
    def protocol(self) -> str:
        """The API that it speaks, or nothing where only litellm knows."""
        vendor, model = self.vendor, self.model
        if "/responses/" in model:
            return "responses"
        if model.startswith(("text-completion-", "azure_text/")):
            return "completion"
        if vendor == "anthropic" or (vendor.startswith("vertex_ai") and "claude" in model):
            return "messages"
        if vendor == "gemini" or (vendor.startswith("vertex_ai") and "gemini" in model):
            return "gemini"
        if vendor == "bedrock":
            return "converse" if re.search("claude|nova|llama|converse/", model) else ""
        return "ollama" if vendor.startswith("ollama") else "chat"


def route(name: str, *, model: str = "", api_format: str = "", has_url: bool = False) -> Route:
    """`model` is for an id that names none. With `has_url`, any name may be a served model."""
    for pattern, what in _LACKING.items():
        may_be_served = has_url and ":" not in name and pattern != _AGENTS
        if re.match(rf"(?:{pattern})(?::|$)", name) and not may_be_served:
            raise SuiteError(f"the provider '{name}' is not supported: it is {what}")
    scheme, colon, rest = name.partition(":")
    if vendor := SCHEMES.get(scheme.lower()):
        return _of_scheme(name, vendor, rest, model, api_format)
    vendor, slash, _ = scheme.partition("/")
    if vendor in catalogue.vendors() and slash:
        return _of_litellm(vendor, name, api_format)
    if vendor in catalogue.vendors() and colon:
        return _of_scheme(name, vendor, rest, model, api_format)
    if listed := catalogue.facts(name).get("litellm_provider"):
        vendor = re.sub(r"(?<=^vertex_ai)-.*|_converse$|_chat$", "", listed)
        # Given an endpoint and no vendor, litellm takes the vendor and the key from the address.
        return _of_litellm(vendor, name if "/" in name else f"{vendor}/{name}", api_format)
    # `llama3:8b` is a served model, but `opnai:chat:gpt-4o` is a slip.
    tagged = re.match(r"latest|\d", rest)
    slip = (
        colon and not tagged and (Keys.nearest(scheme, SCHEMES) or rest.partition(":")[0] in _KINDS)
    )
    if name.startswith("ft:"):
        return Route("openai", f"openai/{name}")
    if has_url and not slip:
        return replace(_of_litellm("openai", f"openai/{name}", api_format), vendor=SERVED)
    raise SuiteError(_unknown(name, vendor, "/" if slash else colon) + registry.broken_note())


def _of_litellm(vendor: str, name: str, api_format: str) -> Route:
    if vendor == "ai21":  # litellm would send a model that it does not list to OpenAI
        vendor, name = "ai21_chat", f"ai21_chat/{name.partition('/')[2]}"
    if api_format != "responses" or "/responses/" in name:
        return Route(vendor, name)
    return _of_scheme(name, vendor, f"responses:{name.partition('/')[2]}", "", "")


def _of_scheme(name: str, vendor: str, rest: str, model: str, api_format: str) -> Route:
    word, colon, after = rest.partition(":")
    if kind := _KINDS.get(word, ""):
        rest = after
    elif colon and (near := Keys.nearest(word, _KINDS)):
        raise SuiteError(f"unknown kind '{word}' in the provider '{name}'; did you mean '{near}'?")
    if not (rest := rest.strip() or model):
        raise SuiteError(f"the provider '{name}' names no model; write {name.rstrip(':')}:MODEL")
    if model and model != rest and vendor != "azure":  # there the id names a deployment
        raise SuiteError(
            f"the provider '{name}' and its `model: {model}` name different models; "
            "keep one of them"
        )
    if api_format and kind in ("", "chat"):
        kind = api_format
    if kind == "responses":
        return Route(vendor, f"{vendor}/responses/{rest}", kind)
    return Route(vendor, f"{_PREFIXES.get((vendor, kind), vendor)}/{rest}", kind)


def _unknown(name: str, head: str, separator: str) -> str:
    patterns = [p for entry in registry.entries("targets") for p in entry.name.split()]
    if separator == "/":
        known = list(catalogue.vendors())
    elif separator:
        known = [pattern.partition(":")[0] for pattern in patterns if ":" in pattern]
    else:
        known = [pattern for pattern in patterns if "*" not in pattern] + catalogue.names()
    if re.search(r"\.(?:py|[cm]?[jt]s)(?::\w+)?$", name):
        return f"unknown provider '{name}'; did you mean 'file://{name}'?"
    if re.match(r"(?:localhost|[\d.]+):\d", name):
        return f"unknown provider '{name}'; did you mean 'http://{name}'?"
    if near := Keys.nearest(head, known, cutoff=0.7):
        return f"unknown provider '{name}'; did you mean '{name.replace(head, near, 1)}'?"
    return (
        f"unknown provider '{name}'; write a model as openai:chat:MODEL, anthropic:MODEL or "
        "litellm's VENDOR/MODEL, or give its `apiBaseUrl`"
    )
