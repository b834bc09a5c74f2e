import json
import random
import re
from pathlib import Path

import pytest

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.documents import dump_yaml

HEAD = "prompts: ['Hi {{ name }}']\nproviders: [echo]\n"
TEST = HEAD + "tests:\n  - vars:\n      name: a\n"


@pytest.mark.parametrize("command", ["eval", "validate"])
@pytest.mark.parametrize(
    ("suite", "said"),
    [
        (TEST + "    asert: []", r"suite.yaml:6: .*did you mean 'assert'"),
        (TEST + "      assert: [{type: is-json}]", r"suite.yaml:6: .*indented under 'vars'"),
        (TEST + "    assert:\n    - type: contians", r"suite.yaml:7: .*did you mean 'contains'"),
        (TEST.replace("{{ name", "{{ nmae"), r"suite.yaml:1: .*'nmae'.*did you mean 'name'"),
        (TEST + '    assert: [{type: javascript, value: "let a;\\n!a"}]', "needs a `return`"),
        (HEAD + "tests: empty.yaml", r"suite.yaml:3: .*empty.yaml holds no tests"),
        (HEAD + "tests: file://none/*.yaml", r"suite.yaml:3: .*no file matches"),
    ],
)
def test_nothing_is_green_for_checking_nothing(write, agentv, command, suite, said):
    write("empty.yaml", "")
    done = agentv(command, write("suite.yaml", suite).name)
    assert done.returncode == 2
    assert re.search(said, done.text), done.text
    assert not list(Path().glob(".agentv/results/*"))


def test_an_empty_selection_or_analysis_is_not_green(write, agentv):
    write("promptfooconfig.yaml", TEST)
    assert agentv("eval", "--filter-pattern", "absent").returncode == 2
    assert agentv("analyze", write("results.jsonl", "")).returncode == 2


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        (TEST + "    assert: [{type: contains, value: ''}]", r"suite.yaml:6: "),
        (
            HEAD + "defaultTest:\n  assert: [{type: contains, value: '{{ name }}'}]\n"
            "tests:\n- vars: {name: a}\n- vars: {name: ''}",
            r"suite.yaml:4: .*rendered from.*\(for suite.yaml:7\)",
        ),
        (
            TEST + "    id: deep\n    assert:\n    - include: two.yaml\n    - type: assert-set\n"
            "      assert:\n      - include: two.yaml\n      - {type: regex, value: (}",
            r"suite.yaml:12: tests\[0\].assert\[1\].assert\[1\].value: .*in the test 'deep'",
        ),
        (
            TEST + "    assert: [{type: assert-set, assert: [{include: bad.yaml}]}]",
            r"bad.yaml:2: \[1\].type: unknown",
        ),
        (
            TEST + "    assert: [$ref: '#/assertionTemplates/a']\n"
            "assertionTemplates:\n  a:\n    type: regex\n    value: (",
            r"suite.yaml:10: ",
        ),
        (TEST + "    assert: [$ref: '#/assertionTemplates/a']", r"suite.yaml:6: .*unknown name"),
        (HEAD + "tests: cases.yaml", r"cases.yaml:4: .*in the test 'second'"),
        (HEAD + "tests: cases.jsonl", r"cases.jsonl:3: not valid JSON"),
        (TEST + "defaultTest: file://default.yaml", r"default.yaml:2: threshold: must be a number"),
        (TEST + "defaultTest:\n  vars: {doc: file://absent.txt}", r"suite.yaml:7: .*absent.txt"),
        (TEST + "defaultTest:\n  options:\n    repeat: 0", r"suite.yaml:8: "),
        (TEST + "evaluateOptions:\n  delay: soon", r"suite.yaml:7: .*must be a number"),
        ("prompts: file://prompts.txt", r"prompts.txt:3: bad template"),
        ("prompts: ['{{ n.f() }}']\ntests:\n- vars: {n: 1}", r"suite.yaml:1: .*for suite.yaml:3"),
        ("prompts: [a]\nproviders:\n- id: echo\n  temperature: 0", r"suite.yaml:4: .*misplaced"),
        ("prompts: [a]\nproviders: [{id: echo, prompts: [b]}]", r"suite.yaml:2: .*unknown prompt"),
        (TEST + "    providers: [ecko]", r"suite.yaml:6: .*did you mean 'echo'"),
        (
            TEST + "    assert:\n    - type: is-json\n    - {type: is-xml, weight: -1}",
            r"suite.yaml:8: ",
        ),
        (TEST + "    assert: [{type: latency, threshold: fast}]", '.*must be a number, not "fast"'),
        (TEST + "    assert: [{type: is-json, negate: maybe}]", ".*must be true or false, not"),
        (TEST + "    assert: [{type: tool-call-f1, value: []}]", ".*value: must not be empty"),
        (TEST + "    assert: [{type: xyzzy}]", ".*'xyzzy'; `agentv plugins` lists"),
        (TEST + "    vars: {}", r"suite.yaml:6: the key 'vars' is given twice"),
    ],
)
def test_a_mistake_is_named_by_its_file_and_line(write, mistake, suite, said):
    write("two.yaml", "- type: is-json\n- type: is-xml")
    write("bad.yaml", "- type: is-json\n- type: is-jsno")
    write("cases.yaml", "- vars: {name: a}\n- description: second\n  assert:\n  - type: equals")
    write("cases.jsonl", '{"vars": {"name": "a"}}\n\n{"vars": ')
    write("default.yaml", "vars: {}\nthreshold: high")
    write("prompts.txt", "Fine\n---\n{{ broken")
    assert re.match(said, message := mistake(suite)), message


@pytest.mark.parametrize(
    "suite",
    [
        TEST + "redteam: {plugins: [harmful]}",
        TEST + "environment: {type: docker}",
        TEST + "    assert: [{type: classifier}]",
        TEST + "tracing: {enabled: true}",
        TEST + "evaluateOptions: {maxEvalTimeMs: 5}",
        TEST + "execution: {trials: {count: 2, strategy: mean}}",
        "prompts: [langfuse://greeting]",
        "prompts: [a]\nproviders: [{id: cli, command: x, batch_requests: true}]",
    ],
)
def test_what_is_lacking_is_refused_by_name(mistake, suite):
    assert re.match(r"suite.yaml:\d+: .*agentv does not support.*; \w+", mistake(suite))


def test_a_warning_about_a_key_has_the_line_of_that_key(load, warned):
    suite = """
        prompts: [a]
        providers:
          - id: echo
            colour: red
        evaluateOptions:
          flavour: 1
        tests:
          - assert:
              - type: is-json
                ticket: 7
    """
    list(load(suite).tests)
    assert {each.split("'")[1]: each.split(":")[1] for each in warned} == {
        "colour": "5",
        "flavour": "7",
        "ticket": "11",
    }


@pytest.mark.parametrize(
    ("text", "warnings"),
    [("{% if vip %}{{ vip }}{% endif %}", 1), ("{{ vip | upper }}", 1), ("{{ other | upper }}", 0)],
)
def test_a_var_that_was_meant_as_a_template(load, warned, text, warnings):
    list(load(HEAD + f"tests:\n- vars: {{vip: a, name: '{text}'}}").tests)
    assert sum("sent as written" in each for each in warned) == warnings


def test_each_warning_is_given_once_with_its_line(load, warned):
    tests = "- {id: a, vars: {name: a}, owner: me}\n- {id: a, owner: you}\n"
    list(load(HEAD + "passRateThreshold: 1\ntests:\n" + tests).tests)
    assert warned == [
        "suite.yaml:3: 'passRateThreshold' is not a key of a suite and is ignored",
        "suite.yaml:5: 'owner' is not a key of a test and is ignored",
        "suite.yaml:6: an earlier test also has the id 'a'; give each test its own",
        "suite.yaml:6: 'name' is not defined for every test, and renders empty",
    ]


def test_several_mistakes_are_reported_together(mistake):
    assert len(mistake(HEAD + "tests:\n" + "- asert: []\n" * 500).splitlines()) == 10


CHECK = {"type": "contains", "value": "a", "weight": 1, "metric": "m", "transform": "output"}
SHARED = {
    "description": "d",
    "vars": {"v": "a"},
    "threshold": 0.5,
    "metadata": {"k": 1},
    "assert": [CHECK, {"type": "assert-set", "assert": [{"$ref": "#/assertionTemplates/t"}]}],
    "options": {"prefix": "p", "repeat": 2, "provider": "mock", "rubricPrompt": "r"}
    | {"transform": "output", "transformVars": "({})", "disableVarExpansion": True},
}
WORKSPACE = {"template": ".", "env": {"A": "b"}, "setup": [{"command": ["true"], "cwd": "."}]}
WHOLE_SUITES = [
    {
        "description": "d",
        "tags": {"a": "b"},
        "env": {"A": "{{ env.HOME }}"},
        "prompts": ["{{v}}", {"raw": "r", "label": "l", "id": "i", "config": {"a": 1}}],
        "providers": [
            {
                "id": "echo",
                "label": "e",
                "config": {"delay": 1},
                "prompts": ["l"],
                "env": {"A": "b"},
            },
            {"id": "mock", "transform": "output", "delay": 1},
        ],
        "assertionTemplates": {"t": CHECK},
        "defaultTest": SHARED,
        "tests": [{**SHARED, "providers": ["e"], "prompts": ["l"], "providerOutput": "o"}],
        "scenarios": [{"config": [{"vars": {"w": 1}}], "tests": [{"provider": "echo"}]}],
        "derivedMetrics": [{"name": "n", "value": "m * 2"}],
        "evaluateOptions": {"repeat": 1, "delay": 1, "cache": True, "timeoutMs": 5},
        "commandLineOptions": {"grader": "mock", "envPath": None},
        "outputPath": ["r.json"],
    },
    {
        "name": "n",
        "metadata": {"a": 1},
        "defaults": {"grader": "mock"},
        "input": [{"role": "system", "content": "s"}],
        "input_files": ["suite.yaml"],
        "assertions": ["Is kind", {"include": "t.yaml"}],
        "workspace": {**WORKSPACE, "hooks": {"before_all": {"command": "true", "timeout_ms": 5}}},
        "execution": {
            "target": "echo",
            "trials": {"count": 2, "strategy": "pass_all"},
            "workers": 2,
        },
        "providers": [
            {"name": "m", "provider": "mock", "grader_target": "echo", "runtime": "host"}
        ],
        "tests": [
            {
                "id": "t",
                "criteria": "c",
                "rubrics": ["r"],
                "input": [{"role": "user", "content": [{"type": "text", "value": "a"}]}],
                "expected_output": [
                    {"role": "assistant", "content": [{"type": "text", "value": "a"}]}
                ],
                "execution": {"targets": ["m"], "skip_defaults": False, "evaluators": [CHECK]},
                "workspace": WORKSPACE,
            },
            {"path": "cases.yaml", "config": {}},
        ],
    },
]
ODD_VALUES = [None, True, 0, -1.5, 10**30, "", "x", "x" * 300, "\0", "file://", "{{", "{{ env.Z }}"]
ODD_VALUES += [
    [],
    [None],
    [[1]],
    ["x"],
    [{}],
    {},
    {"x": 1},
    {"id": []},
    {"role": {}},
    {"$ref": "#"},
]


def places(value, trail=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*trail, key)
        if isinstance(item, (dict, list)):
            yield from places(item, (*trail, key))


@pytest.mark.parametrize("whole", WHOLE_SUITES)
def test_no_wrong_value_anywhere_gives_a_traceback(write, load, whole):
    write("t.yaml", "- type: is-json")
    write("cases.yaml", "- input: a")
    load(dump_yaml(whole))
    chance, faults = random.Random(1), []
    for trail in places(whole):
        for odd in chance.sample(ODD_VALUES, 10):
            parent = suite = json.loads(json.dumps(whole))
            for key in trail[:-1]:
                parent = parent[key]
            parent[trail[-1]] = odd
            try:
                load(json.dumps(suite, indent=1))
            except SuiteError as error:
                if not re.match(r"\S+\.yaml:\d+: |nothing to run", str(error)):
                    faults.append((trail, odd, str(error)))
            except Exception as error:
                faults.append((trail, odd, repr(error)))
    assert not faults, "\n".join(str(f)[:200] for f in faults)


@pytest.mark.parametrize("meant", ["defaultTest", "default_test"])
def test_a_suggested_key_is_in_the_style_of_the_slip(mistake, meant):
    assert f"did you mean '{meant}'?" in mistake(f"prompts: [hi]\ntests: [{{}}]\n{meant}s: {{}}")
