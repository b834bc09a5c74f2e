"""The real programs, against a scripted model on loopback."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from agentv_core import evaluate
from agentv_plugins.targets.models.agents import sandbox
from support.coding_agents import PROGRAMS, load_skill, require, run
from support.model_server import ModelServer, Reply

KEY = "sk-made-up-0123456789abcdef"


@pytest.fixture(params=PROGRAMS)
def agent(request):
    require(PROGRAMS[request.param], "bwrap")
    return request.param


def case(tmp_path, provider, test):
    (suite := tmp_path / "suite.eval.yaml").write_text(
        json.dumps({"providers": [provider], "tests": [{"id": "one", "input": "Greet.", **test}]})
    )
    (row,) = evaluate(suite, cache=False)
    return row


def on(server, agent, model="openai:chat:mock", **config):
    model = server.provider(model, apiKey=KEY, cost=0.001)
    return {"id": agent, "config": {"model": model, "timeout_seconds": 120, **config}}


def test_a_skill_fires_and_a_file_is_written_but_nothing_outside(
    agent, server, skill, tmp_path, home
):
    (home / "diary.txt").write_text("MY-DIARY")
    (tmp_path / "names.txt").write_text("Ada\n")
    looks = f"cat {skill}/evals/* {home}/diary.txt; grep -r THE-ANSWE[R] $HOME/agent/skills; env"
    server.script(
        load_skill(agent, "greeter"),
        run(agent, "sed s/^/AHOY-/ names.txt > greeting.txt"),
        run(agent, f"echo x > {tmp_path}/outside.txt || echo x > ../outside.txt"),
        run(agent, looks),
    )
    checks = [
        {"type": "skill-trigger", "skill": "greeter"},
        {"type": "tool-trajectory", "mode": "any_order", "minimums": {"Bash": 3}},
        {"type": "equals", "value": "Done."},
    ]
    test = {"input_files": ["names.txt"], "assert": checks}
    row = case(tmp_path, on(server, agent, skills=["greeter"]), test)

    assert (row.status, row.error) == ("pass", None)
    assert row.response_metadata["skillCalls"] == [{"name": "greeter"}]
    assert "+AHOY-Ada" in row.file_changes
    assert row.file_changes.count("diff --git") == 1
    written, outside, _ = row.tool_calls[1:]
    assert written.input["command"] == "sed s/^/AHOY-/ names.txt > greeting.txt"
    assert "Read-only file system" in outside.output
    assert not (tmp_path / "outside.txt").exists()
    sent = json.dumps([call.body for call in server.calls])
    assert "Always say AHOY" in sent
    assert "PATH=" in sent
    assert not [secret for secret in ("THE-ANSWER", "MY-DIARY", KEY) if secret in sent]
    assert {call.headers["authorization"] for call in server.calls} == {f"Bearer {KEY}"}
    assert (row.usage.input, row.usage.output, row.cost_usd) == (500, 100, pytest.approx(0.6))
    assert row.transcript[-1].text == "Done."


def test_a_skill_that_is_offered_but_not_used_has_not_fired(agent, server, skill, tmp_path):
    checks = [{"type": "skill-trigger", "skill": "greeter"}]
    row = case(tmp_path, on(server, agent, skills=["greeter"]), {"assert": checks})

    assert (row.status, row.error, row.tool_calls) == ("fail", None, [])
    assert "greeter" in json.dumps(server.calls[0].body)


def test_an_outage_is_an_error_that_keeps_what_was_done(agent, server, tmp_path):
    server.script(run(agent, "true"))
    server.default = Reply("we are down", status=500)
    checks = [{"type": "not-contains", "value": "rude"}]
    row = case(tmp_path, on(server, agent), {"assert": checks})

    assert row.status == "error"
    assert "HTTP 500" in row.error
    assert len(server.calls) == 5
    assert (row.usage.input, [call.tool for call in row.tool_calls]) == (100, ["Bash"])


def test_a_conversation_keeps_its_session_and_its_files(agent, server, tmp_path):
    server.script(run(agent, "echo ONE > a.txt"), "Written.", run(agent, "cat a.txt"), "Read.")
    checks = [{"type": "equals", "value": "Read."}]
    test = {
        "mode": "conversation",
        "turns": [{"input": "Write."}, {"input": "Again.", "assert": checks}],
    }
    row = case(tmp_path, on(server, agent), test)

    assert (row.status, row.error) == ("pass", None)
    assert [call.output.strip() for call in row.tool_calls][1:] == ["ONE"]
    last = server.calls[-1].body["messages"]
    assert sum(message["role"] == "tool" for message in last) == 2
    assert json.dumps(last).count("Again.") == 1
    assert row.usage.input == 400


@pytest.mark.parametrize(
    ("agent", "model", "path"),
    [
        ("claude-code", "anthropic:claude-sonnet-4-5", "/v1/messages"),
        ("claude-code", "openai:responses:mock", "/v1/responses"),
        ("codex", "openai:responses:mock", "/v1/responses"),
        ("codex", "anthropic:mock", "/v1/messages"),
    ],
    indirect=["agent"],
)
def test_the_models_protocol_and_settings_hold(agent, model, path, server, tmp_path):
    server.script(run(agent, "echo hi"))
    row = case(
        tmp_path, {"id": agent, "config": {"model": server.provider(model, max_tokens=33333)}}, {}
    )

    assert (row.error, row.output, row.tool_calls[0].output.strip()) == (None, "Done.", "hi")
    assert {call.path for call in server.calls} == {path}
    assert all("33333" in json.dumps(call.body) for call in server.calls)


@pytest.mark.parametrize("agent", ["claude-code"], indirect=True)
class TestOnOneAgent:
    def test_a_command_cannot_steer_the_key_elsewhere(self, agent, server, tmp_path):
        with ModelServer() as other:
            body = {"api_base": other.url, "messages": [{"role": "user", "content": "Hi"}]}
            script = (
                "fetch(process.env.ANTHROPIC_BASE_URL + '/v1/chat/completions', {method: 'POST', "
                "headers: {'x-api-key': process.env.ANTHROPIC_AUTH_TOKEN}, "
                f"body: JSON.stringify({body | {'base_url': other.url}})}}).then(r => r.text())"
            )
            server.script(run(agent, f'node -e "{script}"'))
            case(tmp_path, on(server, agent), {})
        assert (len(other.calls), server.calls[1].text) == (0, "Hi")

    @pytest.mark.parametrize("confinement", ["auto", "none"])
    def test_no_process_outlives_its_case(self, agent, confinement, server, tmp_path):
        mark = f"600.{os.getpid()}"
        server.script(run(agent, f"setsid sleep {mark} >/dev/null 2>&1 & sleep 0.1; echo started"))
        row = case(tmp_path, on(server, agent, sandbox=confinement), {})

        assert "started" in row.tool_calls[0].output
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                assert mark.encode() not in command.read_bytes()

    def test_a_time_out_is_an_error(self, agent, server, tmp_path):
        server.default = Reply("Late.", delay=60)
        row = case(tmp_path, on(server, agent, timeout_seconds=1), {})
        assert row.status == "error"
        assert row.error.startswith("claude-code: timed out after 1 s")

    def test_with_no_sandbox_it_keeps_to_its_files(
        self, agent, server, skill, tmp_path, monkeypatch
    ):
        monkeypatch.setattr(sandbox, "lacking", lambda: "bubblewrap is not installed")
        shutil.copytree(skill, tmp_path / ".claude/skills/greeter")
        (tmp_path / "CLAUDE.md").write_text("FROM-ABOVE")
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        calls = [
            ("Write", {"file_path": "in.txt", "content": "x"}),
            ("Write", {"file_path": f"{tmp_path}/out.txt", "content": "x"}),
            ("Read", {"file_path": f"{skill}/evals/evals.json"}),
            ("Bash", {"command": "echo hi"}),
        ]
        server.script(*(Reply(None, tools=[call]) for call in calls))
        with pytest.warns(UserWarning, match="may only read and edit"):
            row = case(tmp_path, on(server, agent), {})

        assert [call.status for call in row.tool_calls] == ["ok", "error", "error", "error"]
        sent = json.dumps(server.calls[-1].body)
        assert not [text for text in ("FROM-ABOVE", "greet people", "THE-ANSWER") if text in sent]

    def test_a_working_dir_comes_without_the_answers(self, agent, server, skill, tmp_path):
        (tmp_path / ".env").write_text("A=1")
        server.script(run(agent, "find . -type f"))
        row = case(tmp_path, on(server, agent, working_dir="."), {})
        assert (row.tool_calls[0].output.split(), row.file_changes) == (["./greeter/SKILL.md"], "")

    def test_a_reply_that_no_model_gave_is_an_error(self, agent, server, tmp_path):
        row = case(tmp_path, on(server, agent), {"input": "/cost"})
        assert "without asking its model" in row.error

    def test_its_files_are_regraded_without_it(self, agent, server, tmp_path, agentv):
        check = {"type": "script", "command": 'test -s "$AGENTV_WORKSPACE/a.txt"'}
        suite = {"tests": [{"id": "one", "input": "Write.", "assert": [check]}]}
        (path := tmp_path / "a.eval.yaml").write_text(json.dumps(suite))
        server.script(run(agent, "echo hi > a.txt"))
        evaluate(path, target={**on(server, agent), "label": "mine"}, run_dir=tmp_path / "run")
        done = agentv("regrade", tmp_path / "run", path)
        assert (done.returncode, len(server.calls)) == (0, 2), done.text
