"""What is refused before an agent runs."""

import json
import warnings

import pytest
from jsonschema import Draft202012Validator

from agentv_core import AgentVError, Scope, SuiteError, evaluate, load_suites, run_sync
from agentv_plugins.loaders.suites.commands.schema import suite_schema
from agentv_plugins.targets.models import adapter
from agentv_plugins.targets.models.agents import sandbox

MODEL = "openai:chat:gpt-4o"


@pytest.mark.parametrize(
    ("name", "config", "agent", "model"),
    [
        ("claude-cli", {"model": "sonnet", "max_turns": 3}, "claude-code", None),
        ("anthropic:claude-agent-sdk", {"model": MODEL}, "claude-code", "openai/gpt-4o"),
        ("openai:codex-sdk:gpt-4o", {"skip_git_repo_check": True}, "codex", "openai/gpt-4o"),
        ("codex", {"model": "anything", "login": True}, "codex", None),
        ("opencode:sdk", {"provider_id": "groq", "model": "m"}, "opencode", "groq/m"),
        ("pi-cli", {"subprovider": "openrouter", "model": "a/b"}, "pi", "openrouter/a/b"),
    ],
)
def test_other_tools_ids_and_settings(name, config, agent, model):
    target = Scope().target({"id": name, "config": config})
    assert (target.name, target.model and target.model.route.model) == (agent, model)


@pytest.mark.parametrize(
    ("name", "config", "said"),
    [
        ("pi", {}, "needs a `model`"),
        ("codex", {"sandbox": "off"}, "config.sandbox: must be"),
        ("codex", {"maxTurns": "lots"}, 'config.maxTurns: must be a whole number, not "lots"'),
        ("codex", {"skils": ["a"]}, "did you mean 'skills'"),
        ("codex", {"skills": ["a"]}, "has no SKILL.md"),
        ("codex", {"permission_mode": "plan"}, "not a setting of codex"),
        ("codex", {"model": "echo"}, "not a chat model"),
        ("codex", {"model": {"id": MODEL, "config": {"tool_choice": "none"}}}, "agent's to set"),
        ("codex", {"model": MODEL, "cli_config": {"model": "x"}, "mcp": {}}, "not supported"),
        ("claude", {"allowedTools": ["Read"]}, "write `custom_allowed_tools`"),
        ("claude", {"api_key": "sk-made-up-0123456789"}, "needs a `model`"),
    ],
)
def test_mistakes(name, config, said):
    with pytest.raises(SuiteError, match=said):
        Scope().target({"id": name, "config": config})


def test_an_edited_skill_is_another_target_but_its_evals_are_no_part_of_it(skill):
    def fingerprint():
        return Scope().target({"id": "codex", "config": {"skills": [str(skill)]}}).fingerprint

    first = fingerprint()
    (skill / "evals" / "evals.json").write_text("[]")
    assert fingerprint() == first
    (skill / "notes.md").write_text("More.")
    assert fingerprint() != first


def suite_on(tmp_path, provider):
    test = {"id": "a", "input": "Hi", "assert": [{"type": "contains", "value": "a"}]}
    (path := tmp_path / "a.eval.yaml").write_text(
        json.dumps({"providers": [provider], "tests": [test]})
    )
    return path


def test_without_a_sandbox_codex_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "lacking", lambda: "bubblewrap is not installed")
    with pytest.raises(AgentVError, match=r"needs a sandbox.*sandbox: none"):
        evaluate(suite_on(tmp_path, {"id": "codex", "config": {"executable": "true"}}))


@pytest.mark.parametrize(
    ("provider", "said"),
    [
        ({"provider": "copilot-cli", "model": "${{ UNSET }}"}, "not supported"),
        ({"provider": "copilot-cli", "base_url": "${{ UNSET }}"}, "not supported"),
        ({"provider": "nonsense", "model": "${{ UNSET }}"}, "unknown provider"),
        ({"provider": "${{ UNSET }}"}, None),
        ({"provider": "cli", "command": "${{ UNSET }}"}, None),
        ({"provider": "http", "url": "{{ env.UNSET }}", "body": "{{ prompt }}"}, None),
        ({"provider": "served", "base_url": "${{ UNSET }}"}, None),
        ({"provider": "claude", "model": "${{ UNSET }}"}, None),
    ],
)
def test_an_unset_variable_hides_no_unsupported_provider(tmp_path, provider, said):
    (suite,) = load_suites([suite_on(tmp_path, {"name": "a", **provider})])
    (target,) = suite.targets
    assert said in target.unready if said else (target.unready, bool(target.unset)) == (None, True)


def test_an_unset_url_in_a_file_of_targets_passes_validate(write, agentv):
    target = {"name": "web", "provider": "http", "url": "${{ UNSET }}", "body": "{{ prompt }}"}
    write(".agentv/targets.yaml", json.dumps({"targets": [target]}))
    write(
        "a.eval.yaml", "execution: {target: web}\ntests: [{input: Hi, assert: [{type: is-json}]}]"
    )
    assert agentv("validate", "a.eval.yaml").returncode == 0


@pytest.mark.parametrize("name", ["codex", "anthropic:claude-agent-sdk", "pi:openai:gpt-5"])
def test_the_schema_has_the_settings(name):
    schema = Draft202012Validator(suite_schema())

    def accepts(**config):
        return schema.is_valid({"providers": [{"id": name, "config": config}]})

    assert accepts(maxTurns=3, skills="all", sandbox=False, command=["a"], cli_env={"A": 1})
    assert not accepts(maxTurns=[3])
    assert not accepts(cwd=True)


def test_a_working_dir_comes_without_the_suite_or_its_datasets(write):
    write("data/wanted.txt", "THE-ANSWER")
    check = {"type": "equals", "value": "file://data/wanted.txt"}
    write("data/a.jsonl", json.dumps({"vars": {"q": "Hi"}, "assert": [check]}))
    write("data/b.csv", "q,__expected\nHo,THE-ANSWER\n")
    write("data/sales.csv", "region\n")
    suite = {
        "providers": [{"id": "codex", "config": {"working_dir": "."}}],
        "prompts": ["{{ q }}"],
        "tests": ["file://data/a.jsonl", "file://data/b.csv"],
    }
    (suite,) = load_suites(write("checks.yaml", json.dumps(suite)))
    first, _ = suite.cases()

    async def files():
        async with first.test.workspace.open("a") as folder:
            return [path.name for path in folder.rglob("*") if path.is_file()]

    assert run_sync(files()) == ["sales.csv"]


def test_pydantics_remarks_on_litellm_are_not_shown_whatever_reset_the_filters():
    pytest.importorskip("starlette")
    run_sync(adapter.load())
    with warnings.catch_warnings(record=True, action="always") as shown:
        adapter.endpoint(None)
        warnings.warn(
            "Item 'a' on TypedDict class 'B' is using the `ReadOnly` qualifier", stacklevel=1
        )
    assert not [each for each in shown if "ReadOnly" in str(each.message)]
