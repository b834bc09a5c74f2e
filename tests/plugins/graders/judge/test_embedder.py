import json
import re

import pytest

from agentv_core import SuiteError, evaluate

TEST = {"assert": [{"type": "similar", "value": "Oslo"}, "Names a city"]}


def test_both_models_come_from_the_command_line(server, write, agentv):
    write("EVAL.yaml", json.dumps({"prompts": ["Oslo"], "providers": ["echo"], "tests": [TEST]}))
    env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "made-up"}
    models = ("--grader", "openai:chat:judge", "--embedder", "openai:embedding:vectors")
    for command in (("eval", *models), ("regrade",)):
        done = agentv(*command, "--no-cache", env=env)
        assert done.returncode == 0, done.text
    assert sorted(call.model for call in server.calls) == ["judge", "judge", "vectors", "vectors"]


@pytest.mark.parametrize(
    ("check", "flag"),
    [
        (TEST["assert"][0], "--embedder"),
        ({"type": "assert-set", "assert": TEST["assert"][:1]}, "--embedder"),
        (TEST["assert"][1], "--grader"),
    ],
)
def test_a_missing_model_is_asked_for_by_its_own_flag(check, flag):
    with pytest.raises(SuiteError) as raised:
        evaluate({"prompts": ["Oslo"], "tests": [{"assert": [check]}]}, target="echo")
    assert re.findall(r"--\w+", str(raised.value)) == [flag]


def test_it_replaces_the_suites_model_and_not_a_tests(server):
    def options(name):
        return {"options": {"provider": {"embedding": server.provider(f"openai:embedding:{name}")}}}

    suite = {
        "prompts": ["Oslo"],
        "defaultTest": options("suite"),
        "tests": [TEST, {**TEST, **options("test")}],
    }
    given = server.provider("openai:embedding:given")
    run = evaluate(suite, target="echo", judge=lambda _: {"pass": True}, embedder=given)
    assert all(row.passed for row in run)
    assert sorted(call.model for call in server.calls) == ["given", "test"]
