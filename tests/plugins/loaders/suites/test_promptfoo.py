import json
from pathlib import Path

import pytest

from agentv_core import evaluate

ECHO = "providers: [echo]\n"


def test_prompt_files_globs_and_separators(write, asked):
    write("p/a.txt", "One {{x}}\n---\n\n---\r\n Two {{x}} \n")
    write("p/b.md", "Three\n---\n{{x}}")
    write("rows.csv", "prompt,label\nFour {{x}},four\n")
    write("lines.jsonl", '"Five {{x}}"\n')
    prompts = "prompts: ['file://p/*', rows.csv, lines.jsonl, 'Summarise report.md']\n"
    assert asked(ECHO + prompts + "tests: [{vars: {x: 1}}]") == [
        *("One 1", "Two 1", "Three\n---\n1", "Four 1", "Five 1", "Summarise report.md")
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("chat.json", '[{"role": "user", "content": "Say \\"{{ q }}\\"\\n"}]'),
        ("chat.yaml", '- role: user\n  content: |\n    Say "{{ q }}"\n'),
        ("chat.json", '[{"role": "user", "content": {{ (\'Say "\' + q + \'"\\n\') | dump }}}]'),
    ],
)
def test_vars_cannot_break_a_chat(write, load, name, text):
    write(name, text)
    question = 'a "b"\n\\ c'
    tests = f"tests: [{{vars: {{q: {json.dumps(question)}}}}}]"
    (test,) = load(f"{ECHO}prompts: [file://{name}]\n{tests}").tests
    assert test.prompts[0].messages == [{"role": "user", "content": f'Say "{question}"\n'}]


def test_a_json_prompt_is_printed_as_promptfoo_prints_it(asked):
    suite = ECHO + """prompts: ['{"q": "{{q}}"}']\ntests: [{vars: {q: é}}]"""
    assert asked(suite) == ['{\n  "q": "é"\n}']


def test_prompt_and_var_functions_and_generators(write, run):
    write(
        "make.py",
        """
        def ask(context):
            return [{"role": "user", "content": context["vars"]["note"]}]

        def get_var(name, prompt, others):
            return {"output": f"{name} {others['n']}\\n"}

        def generate_tests(config):
            return [{"vars": {"n": n}} for n in range(config["count"])]
        """,
    )
    rows = run("""
        prompts: [file://make.py:ask]
        providers: [echo]
        defaultTest: {vars: {note: file://make.py}, options: {suffix: "!"}}
        tests: {path: file://make.py, config: {count: 2}}
    """)
    assert [row.messages[0]["content"] for row in rows] == ["note 0!", "note 1!"]


def test_labels_limit_prompts_and_providers(write, run):
    write("both.txt", "B1\n---\nB2")
    rows = run("""
        prompts: [{raw: A, label: a}, {id: file://both.txt, label: b}]
        providers: [{id: echo, label: one, prompts: [b]}, {id: echo, label: two}]
        tests: [{id: x, providers: [one]}, {id: y, prompts: [a]}]
    """)
    assert [(row.test_id, row.target, row.output) for row in rows] == [
        *(("x", "one", "B1"), ("x", "one", "B2"), ("y", "two", "A"))
    ]


def test_a_given_target_also_runs_tests_that_keep_to_some_providers(run):
    suite = "prompts: [A]\nproviders: [mock]\ntests: [{providers: [mock]}, {provider: mock}]"
    assert [row.output for row in run(suite, targets=["echo"])] == ["A", "A"]


def test_defaults_and_scenarios(load):
    suite = load("""
        prompts: ["{{a}} {{b}} {{c}}"]
        providers: [echo]
        defaultTest:
          description: shared
          vars: {a: default, b: default, c: default}
          metadata: {team: x}
          assert: [{type: contains, value: first}]
        tests: [{}]
        scenarios:
          - config:
              - {vars: {b: config, c: config}, assert: [{type: contains, value: second}]}
              - {}
            tests: [{vars: {c: test}, metadata: {n: 1}, assert: [{type: contains, value: third}]}]
    """)
    plain, full, bare = suite.tests
    assert (plain.description, plain.prompts[0].text) == ("", "default default default")
    assert (full.prompts[0].text, full.metadata) == ("default config test", {"team": "x", "n": 1})
    assert [check.value for check in full.checks] == ["first", "second", "third"]
    assert [check.value for check in bare.checks] == ["first", "third"]


@pytest.mark.parametrize("name", ["promptfooconfig.yaml", "suite.yaml", "shop.eval.yaml"])
def test_lists_of_text_multiply_a_test(asked, name):
    suite = """
        prompts: ["{{a}}{{b}}{{n}}"]
        providers: [echo]
        tests:
          - vars: {a: [x, y], b: [p, q], n: [1, 2]}
          - {vars: {a: [x, y], b: "", n: ""}, options: {disableVarExpansion: true}}
    """
    assert asked(suite, name) == ["xp1,2", "xq1,2", "yp1,2", "yq1,2", "x,y"]


def test_vars_from_files(write, asked):
    write("docs/a.txt", " A\n")
    write("docs/b.txt", "B {{ n }}")
    write("data.yaml", "k: [1, no]")
    write("dot.png", b"\x89PNG")
    write("vars.yaml", "v: from a file")
    suite = """
        prompts: ["{{v}}"]
        providers: [echo]
        tests:
          - vars: {v: "file://docs/*.txt", n: 2}
          - vars: {v: file://data.yaml}
          - vars: {v: file://dot.png}
          - vars: vars.yaml
    """
    image = "data:image/png;base64,iVBORw=="
    assert asked(suite) == ["A", "B 2", '{"k":[1,"no"]}', image, "from a file"]


def test_transforms_run_in_order_and_a_tests_replaces_the_default(run):
    rows = run("""
        prompts: ["{{v}}"]
        providers: [{id: echo, transform: output + 'p'}]
        defaultTest: {options: {transform: output + 'd'}}
        tests:
          - {vars: {v: a}, assert: [{type: equals, value: apdc, transform: output + 'c'}]}
          - vars: {v: b}
            options: {transform: output + 't', transformVars: "({v: vars.v + '!'})", prefix: <}
            assert: [{type: equals, value: <b!pt}]
          - {vars: {v: c}, providerOutput: "{{ env.HOME }}", assert: [{type: contains, value: env}]}
    """)
    assert [row.status for row in rows] == ["pass"] * 3


def test_pointers(write, run, warned):
    write("shared.yaml", "word: {type: contains, value: '{{ w }}'}\nall: [{$ref: '#/word'}]")
    write("more.yaml", "- {vars: {w: c}, assert: [{$ref: '#/assertionTemplates/json'}]}")
    rows = run("""
        prompts: ['["{{w}}"]']
        providers: [echo]
        _anchors: &unused 1
        schemas:
          words: {items: {$ref: '#/$defs/word'}, $defs: {word: {enum: [a, c]}}}
        assertionTemplates:
          json: {type: is-json, value: {$ref: '#/schemas/words'}}
        defaultTest: {assert: {$ref: 'shared.yaml#/all'}}
        tests:
          - {vars: {w: a}, assert: [{$ref: '#/assertionTemplates/json'}]}
          - {vars: {w: b}, assert: [{$ref: '#/assertionTemplates/json', metric: shape}]}
          - file://more.yaml
    """)
    assert [row.status for row in rows] == ["pass", "fail", "pass"]
    assert (rows[1].named_scores, warned) == ({"shape": 0}, [])


def test_a_set_that_includes_a_template_sees_each_tests_vars(write, run):
    write("word.yaml", "- {type: contains, value: '{{ w }}'}")
    rows = run("""
        prompts: ["{{ w }}"]
        providers: [echo]
        defaultTest: {assert: [{type: assert-set, assert: [include: word.yaml]}]}
        tests: [{vars: {w: a}}, {vars: {w: b}}]
    """)
    assert [row.status for row in rows] == ["pass", "pass"]


def test_each_check_counts_in_a_derived_metric(load):
    suite = load("""
        prompts: [abc]
        providers: [echo]
        derivedMetrics: [{name: precision, value: tp / (tp + fp)}]
        tests:
          - assert:
              - {type: contains, value: a, metric: tp}
              - {type: contains, value: b, metric: tp, weight: 2}
              - {type: contains, value: c, metric: fp}
    """)
    assert evaluate(suite).summary.columns[0].derived == {"precision": 0.75}


@pytest.mark.parametrize(
    ("variables", "code", "expected"),
    [
        ("{w: [a, b]}", "({q: vars.w.join('+'), w: ''})", ["a+b "]),
        ("{w: [a, b]}", "({...vars, q: vars.w.length})", ["2 a", "2 b"]),
        ("{w: [a, b], say: 'Say {{ w }}'}", "({q: vars.say + '!'})", ["Say a! a", "Say b! b"]),
        ("{w: [a, b], up: file://up.py}", "({q: vars.up.repeat(2)})", ["AA a", "BB b"]),
        ("{w: [file://t.txt, b]}", "({q: vars.w[0], w: ''})", ["text "]),
        ("{w: 1, q: 1}", "({q: true})", ["true 1"]),
        ("{w: 'a;b'}", "({q: vars.w.split(';')})", ["a a;b", "b a;b"]),
    ],
)
def test_lists_multiply_after_transform_vars(write, asked, variables, code, expected):
    write("up.py", "def get_var(name, prompt, others): return {'output': others['w'].upper()}")
    write("t.txt", "text")
    test = f'{{vars: {variables}, options: {{transformVars: "{code}"}}}}'
    assert (
        asked(f"prompts: ['{{{{q}}}} {{{{w}}}}']\nproviders: [echo]\ntests: [{test}]") == expected
    )


def test_transform_vars_has_a_uuid_for_each_test(load):
    suite = load("""
        prompts: ["{{ session }}"]
        providers: [echo]
        defaultTest: {options: {transformVars: "({session: context.uuid})"}}
        tests: [{vars: {a: 1}}, {vars: {a: 1}}]
    """)
    first, again = ([test.vars["session"] for test in suite.tests] for _ in range(2))
    assert first == again
    assert len(set(first)) == 2


@pytest.mark.parametrize("tests", ["[{vars: {$ref: v.yaml}}]", "file://in/tests.yaml"])
def test_vars_and_values_may_point_at_another_file(write, run, tests):
    write("v.yaml", "a: bad")
    write("in/v.yaml", "a: fine")
    write("in/tests.yaml", "- vars: {a: {$ref: 'v.yaml#/a'}}")
    [row] = run(f"""
        prompts: ["{{{{ a }}}}"]
        providers: [echo]
        defaultTest:
          vars: {{a: fine}}
          assert: [{{type: not-equals, value: {{$ref: v.yaml#/a}}}}]
        tests: {tests}
    """)
    assert (row.output, row.status) == ("bad", "fail")


def test_a_pointer_in_a_datasets_var_is_data(write, asked):
    write("t.json", '{"tests": [{"vars": {"a": {"$ref": "v.yaml"}}}]}')
    assert asked("prompts: ['{{ a }}']\nproviders: [echo]\ntests: t.json") == ['{"$ref":"v.yaml"}']


def test_a_scenarios_test_can_turn_the_default_checks_back_on(run):
    rows = run("""
        prompts: [a]
        providers: [echo]
        defaultTest: {assert: [{type: equals, value: b}]}
        scenarios:
          - config: [{options: {disableDefaultAsserts: true}}]
            tests: [{description: "off"}, {options: {disableDefaultAsserts: false}}]
    """)
    assert [row.status for row in rows] == ["unchecked", "fail"]


def test_settings_derived_metrics_and_outputs(load, warned):
    suite = load("""
        prompts: ["{{v}}"]
        providers: [echo]
        evaluateOptions: {repeat: 2, maxConcurrency: 3, cache: false, timeoutMs: 1500}
        outputPath: [out/r.json, r.nothing]
        derivedMetrics: [{name: rate, value: hit / __count}, {name: miss, value: 1 - rate}]
        defaultTest: {assert: [{type: equals, value: a, metric: hit}]}
        tests: [{vars: {v: [a, b, c, d]}}]
    """)
    assert suite.settings.items() >= {"jobs": 3, "cache": False, "timeout": 1.5}.items()
    assert suite.derive({"hit": 2, "__count": 8}) == {"rate": 0.25, "miss": 0.75}
    assert evaluate(suite).summary.totals.passed == 2
    assert Path("out/r.json").is_file()
    assert "no exporter writes r.nothing" in warned[0]


def test_an_http_provider_needs_no_prompts(load, warned):
    suite = load("""
        providers:
          - {id: "https:shop", config: {url: "http://127.0.0.1:9/", body: {q: "{{ question }}"}}}
        tests: [{vars: {question: Why?}}]
    """)
    assert ([target.label for target in suite.targets], warned) == (["https:shop"], [])


def test_a_provider_listed_twice_runs_twice(run):
    assert [row.target for row in run("prompts: [a]\nproviders: [echo, echo]")] == [
        *("echo #1", "echo #2")
    ]


def test_promptfoos_switches_are_heeded_or_refused(load, mistake, monkeypatch):
    suite = "prompts: ['{{ w | join }}']\nproviders: [echo]\ntests: [{vars: {w: [a, b]}}]"
    monkeypatch.setenv("PROMPTFOO_EVAL_TIMEOUT_MS", "500")
    [test] = load(suite + "\nenv: {PROMPTFOO_DISABLE_VAR_EXPANSION: true}").tests
    assert (test.prompts[0].text, test.timeout) == ("ab", 0.5)
    timed = load(suite + "\nevaluateOptions: {timeoutMs: 9000}")
    assert (timed.settings["timeout"], next(iter(timed.tests)).timeout) == (9, None)
    assert "PROMPT_SEPARATOR" in mistake(suite + "\nenv: {PROMPTFOO_PROMPT_SEPARATOR: ===}")
