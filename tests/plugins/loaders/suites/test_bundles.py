"""Checks that a package publishes for others to `include`."""

import json
import sys

import pytest

from agentv_core import grade, hookimpl


@pytest.fixture
def publish(write, plug):
    def publish(checks):
        path = write("site/house/safety.yaml", json.dumps(checks))

        class Plugin:
            @hookimpl
            def agentv_bundles(self):
                return {"house-safety": path, "house-lost": path.with_name("lost.yaml")}

        plug(Plugin())

    return publish


def suite(*checks):
    test = {"vars": {"topic": "tea"}, "assert": list(checks)}
    return json.dumps({"prompts": ["hello"], "providers": ["echo"], "tests": [test]})


def test_a_bundles_files_are_found_beside_it(publish, write, run):
    write("word.txt", "the suite's own")
    write("site/house/word.txt", "hello")
    write("site/house/check.py", "def get_assert(output, context):\n    return output == 'hello'")
    write("site/house/command.py", "print('{\"score\": 1}')")
    write("site/house/parts/more.yaml", "- {type: equals, value: 'file://../word.txt'}")
    checks = [
        {"type": "equals", "value": "file://word.txt"},
        {"type": "python", "value": "file://check.py"},
        {"type": "script", "command": [sys.executable, "command.py"]},
        {"type": "assert-set", "assert": [{"include": "parts/more.yaml"}]},
        {"$ref": "parts/more.yaml#/0", "value": "hello"},
    ]
    publish({"assert": checks})
    (row,) = run(suite({"include": "house_safety"}, {"type": "equals", "value": "file://word.txt"}))
    assert [node.passed for node in row.subscores] == [True] * 5 + [False]
    assert grade("hello", [{"include": "house-safety"}])
    assert not grade("bye", [{"include": "house-safety"}])


def test_a_bundle_may_have_checks_for_categories_that_a_team_lacks(publish, run, warned):
    publish([{"type": "contains", "value": "doctor", "when": {"topic": "health"}}])
    assert [row.status for row in run(suite({"include": "house-safety"}))] == ["unchecked"]
    assert "a check of this bundle is left out: 'topic' is 'health' in no test" in warned[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("house-safty", "did you mean 'house-safety'?"),
        ("house-lost", "the bundle 'house-lost' must be the Path of a file"),
        ("house-safety", "site/house/safety.yaml:1: [0].type: unknown check type 'contians'"),
    ],
)
def test_a_mistake_is_named(publish, mistake, name, message):
    publish([{"type": "contians", "value": "x"}])
    assert message in mistake(suite({"include": name}))
