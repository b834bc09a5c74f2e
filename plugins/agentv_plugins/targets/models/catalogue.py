"""What litellm knows of vendors and prices, read from its files: importing it takes a second."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic_core import from_json


def _home() -> Path:
    spec = find_spec("litellm")
    return Path(spec.origin if spec and spec.origin else "").parent


@cache
def _models() -> dict[str, dict[str, Any]]:
    listed = from_json((_home() / "model_prices_and_context_window_backup.json").read_bytes())
    kept = ["litellm_provider", "mode", "input_cost_per_token", "output_cost_per_token"]
    kept += ["supports_prompt_caching", "prompt_cache_min_tokens"]
    return {name: {key: facts.get(key) for key in kept} for name, facts in listed.items()}


def names() -> list[str]:
    """The models that need no vendor in front."""
    return [name for name in _models() if "/" not in name]


def facts(model: str) -> dict[str, Any]:
    """The `litellm_provider`, `mode` and prices of a model. Empty if it is not listed."""
    vendor, _, bare = model.replace("/responses/", "/").partition("/")
    found = _models().get(f"{vendor}/{bare}" if bare else vendor)
    if found is None and str(_models().get(bare, {}).get("litellm_provider")).startswith(vendor):
        found = _models()[bare]
    return found or {}


@cache
def compatible() -> dict[str, dict[str, Any]]:
    """The vendors that litellm knows only by their address and their variables."""
    return dict(from_json((_home() / "llms" / "openai_like" / "providers.json").read_bytes()))


@cache
def vendors() -> frozenset[str]:
    """The words that may come before the slash in a model's name."""
    coded = {path.stem for path in (_home() / "llms").iterdir()}
    variants = {"ai21_chat", "anthropic_text", "azure_text", "cohere_chat", "custom_openai"}
    variants |= {"ollama_chat", "sagemaker_chat", "vertex_ai_beta", "watsonx_text"}
    variants |= {f"text-completion-{name}" for name in ("openai", "codestral", "inception")}
    return frozenset({*coded, *compatible(), *variants})
