"""An agent's `config`, under one name for each setting."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from agentv_core import Keys, Scope, SuiteError
from agentv_plugins.toolkit.call_options import CALL_KEYS


class Settings(BaseModel, coerce_numbers_to_str=True):
    model: str | dict[str, Any] = ""
    login: bool = False
    vendor: str = ""
    api_key: str = ""
    api_key_envar: str = ""
    api_base_url: str = ""
    skills: list[str] = []
    sandbox: Literal["auto", "bubblewrap", "none"] = "auto"
    readable: list[str] = []
    working_dir: str = ""
    executable: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    system_prompt: str = ""
    reasoning_effort: str = ""
    max_turns: PositiveInt | None = None
    max_budget_usd: PositiveFloat | None = None
    disallowed_tools: list[str] = []
    permission_mode: Literal["default", "plan", "acceptEdits", "dontAsk", "bypassPermissions"] = (
        "acceptEdits"
    )
    custom_system_prompt: str = ""
    custom_allowed_tools: list[str] | None = None
    append_allowed_tools: list[str] = []
    setting_sources: list[Literal["user", "project", "local"]] | None = None
    sandbox_mode: Literal["read-only", "workspace-write", "danger-full-access"] = "workspace-write"
    network_access_enabled: bool = False
    web_search_enabled: bool = False
    cli_config: dict[str, Any] = {}
    agent: str = "build"
    tools: str | list[str] | None = None


_ONLY_FOR = {
    **dict.fromkeys(("permission_mode", "custom_system_prompt"), ("claude-code",)),
    **dict.fromkeys(("custom_allowed_tools", "append_allowed_tools"), ("claude-code",)),
    **dict.fromkeys(("sandbox_mode", "network_access_enabled", "web_search_enabled"), ("codex",)),
    "setting_sources": ("claude-code",),
    "login": ("claude-code", "codex"),
    "reasoning_effort": ("claude-code", "codex", "pi"),
    "disallowed_tools": ("claude-code", "opencode", "pi"),
    "agent": ("opencode",),
    "tools": ("pi",),
}
_WITHOUT_EFFECT = (
    *("log_dir", "log_format", "stream_log", "skip_git_repo_check", "copy_working_dir"),
    *("approval_policy", "allow_all_tools", "bypass_permissions", "enable_streaming"),
    "allow_dangerously_skip_permissions",
)
"""Each case has a copy of its own, its row is the log, and nobody is there to be asked."""
_KEYS = Keys(
    "an agent's config",
    (*Settings.model_fields, *_WITHOUT_EFFECT, *CALL_KEYS),
    aliases={
        **dict.fromkeys(("subprovider", "provider_id"), "vendor"),
        **dict.fromkeys(("append_system_prompt", "instructions"), "system_prompt"),
        **dict.fromkeys(("model_reasoning_effort", "thinking", "effort"), "reasoning_effort"),
        **dict.fromkeys(("command", "binary", "codex_path_override"), "executable"),
        "path_to_claude_code_executable": "executable",
        "base_url": "api_base_url",
        "cwd": "working_dir",
        "cli_env": "env",
        "arguments": "args",
    },
    refused={
        **dict.fromkeys(
            ("mcp", "plugins", "hooks", "agents", "permission"),
            "is not supported; give the program's own form of it in `args` or `cli_config`",
        ),
        **dict.fromkeys(
            ("output_format", "output_schema"),
            "is not supported; ask for the format in the prompt, and check it with `is-json`",
        ),
        "additional_directories": "is not supported: an agent writes only to its workspace; "
        "list folders that it may read under `readable`",
        "allowed_tools": "is not read; write `custom_allowed_tools` to allow only these, "
        "or `append_allowed_tools` to allow them too",
        "persist_threads": "is not supported: each case starts afresh; write a conversation",
    },
)


def read_settings(agent: str, config: Mapping[str, Any], warn: Callable[[str], None]) -> Settings:
    given = {key: value for key, value in config.items() if value is not None and value != ""}
    found = _KEYS.read(given, warn)
    written = {_KEYS.names.get(Keys.snake(key)): key for key in given}
    for name in found:
        if agent not in _ONLY_FOR.get(name, (agent,)):
            raise SuiteError(f"is not a setting of {agent}", written[name])
    if found.get("bypass_permissions") is False:
        found.setdefault("permission_mode", "default")
    if isinstance(words := found.get("executable"), list) and words:
        found |= {"executable": words[0], "args": [*words[1:], *found.get("args", ())]}
    if isinstance(skills := found.get("skills"), str):  # Promptfoo's `all`: the workspace's own
        found["skills"] = [] if skills == "all" else [skills]
    if found.get("sandbox") is False:
        found["sandbox"] = "none"
    try:
        return Settings(**found)
    except ValidationError as error:
        mistake = Scope.mistake(error, "it")
        name = str(mistake.path[0])
        raise SuiteError(mistake.message, written.get(name, name)) from None


def settings_schema() -> dict[str, Any]:
    """Each setting in all its spellings. Any may be text, which a variable fills in."""
    typed = Settings.model_json_schema()["properties"]
    typed["executable"] = {"type": "array"}
    typed["sandbox"] = {"anyOf": [typed["sandbox"], {"const": False}]}
    typed["env"] = {"type": "object"}
    typed["args"] = {"type": "array"}
    return {
        "properties": {
            key: {"anyOf": [typed[name], {"type": ["string", "null"]}]} if name in typed else {}
            for key, name in sorted(_KEYS.names.items())
        }
    }
