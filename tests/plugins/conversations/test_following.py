import asyncio

import pytest

from agentv_core import Grader, SuiteError, evaluate, hookimpl
from agentv_plugins.regrade import regrade

CHAT = {"prompts": ["{% for t in _conversation %}{{ t.output }} {% endfor %}{{ q }}"]}
PLAIN = {"prompts": ["{{ q }}"]}


def ask(q, talk=None, store=None, **more):
    test = {"description": q, "vars": {"q": q}, **more}
    test |= {"metadata": {"conversationId": talk}} if talk else {}
    return test | ({"options": {"storeOutputAs": store}} if store else {})


def upper(prompt):
    if prompt.endswith("die"):
        raise RuntimeError("down")
    return prompt.split()[-1].upper()


def marked(prompt):
    return f"{prompt.split()[-1]}!"


@pytest.fixture
def run(run):
    return lambda *tests, **options: run(*tests, name="promptfooconfig.yaml", **options)


def test_each_conversation_target_and_repeat_has_its_own_history(run):
    tests = ask("a", "x"), ask("b", "y"), ask("c", "x"), ask("d", "x")
    rows = run(*tests, root=CHAT, target=[upper, marked], repeat=2)
    asked = sorted(row.prompt for row in rows if row.test_id in "bd")
    assert asked == ["A C d"] * 2 + ["a! c! d"] * 2 + ["b"] * 4


def test_each_config_of_a_scenario_is_a_conversation(write):
    suite = {
        **CHAT,
        "scenarios": [
            {"config": [{"vars": {"n": 1}}, {"vars": {"n": 2}}], "tests": [ask("a"), ask("b")]}
        ],
    }
    assert sorted(row.prompt for row in evaluate(suite, target=upper)) == ["A b", "A b", "a", "a"]


def test_conversations_run_side_by_side(run):
    meeting = asyncio.Barrier(2)

    async def waits(prompt):
        await asyncio.wait_for(meeting.wait(), 20)
        return "ok"

    rows = run(ask("a", "x"), ask("b", "x"), ask("c", "y"), ask("d", "y"), root=CHAT, target=waits)
    assert [row.output for row in rows] == ["ok"] * 4


def test_what_follows_a_dead_turn_is_an_error(run):
    rows = run(ask("die"), ask("b"), root=CHAT, target=upper)
    assert rows[1].error == "it follows the test 'die', which gave no answer"


def test_the_transcript_is_the_whole_conversation(run, plug):
    seen = []

    class Note(Grader):
        def compute_score(self, ctx):
            seen.append([each.text for each in ctx.transcript])
            return True

    class Plugin:
        @hookimpl
        def agentv_graders(self):
            return {"note": Note}

    plug(Plugin())
    run(ask("a"), ask("b", **{"assert": [{"type": "note"}]}), root=CHAT, target=upper)
    assert seen == [["a", "A", "A b", "B"]]


def test_a_stored_output_reaches_prompts_and_checks_of_its_own_target(run):
    check = {"assert": [{"type": "icontains", "value": "{{ x }}"}]}
    rows = run(ask("a", store="x"), ask("say {{ x }}", **check), root=PLAIN, target=[upper, marked])
    later = {(row.prompt, row.status) for row in rows if row.subscores}
    assert later == {("say A", "pass"), ("say a!", "pass")}


def test_a_stored_output_is_data_and_keeps_its_shape(run):
    first = ask("a") | {"options": {"storeOutputAs": "x", "transform": "({n: '{' + '{ 7*7 }}'})"}}
    check = {"assert": [{"type": "contains", "value": "{{ x.n }}"}]}
    rows = run(first, ask("{{ x.n }}", **check), root=PLAIN, target="echo")
    assert (rows[1].output, rows[1].status) == ("{{ 7*7 }}", "pass")


def test_a_tests_own_var_beats_a_stored_one(run):
    own = {"vars": {"q": "{{ x }}", "x": "mine"}}
    rows = run(ask("a", store="x"), own, root=PLAIN, target="echo")
    assert {row.output for row in rows} == {"a", "mine"}


def test_an_output_passes_to_a_test_with_another_prompt(run):
    root = {"prompts": [{"label": "one", "raw": "{{ q }}"}, {"label": "two", "raw": "got {{ x }}"}]}
    tests = ask("a", store="x", prompts=["one"]), ask("b", prompts=["two"])
    assert run(*tests, root=root, target="echo")[1].output == "got a"


def test_a_name_that_nothing_stores_is_a_mistake(run):
    check = {"assert": [{"type": "contains", "value": "{{ fruit }} {{ friut }}"}]}
    with pytest.raises(SuiteError, match="friut"):
        run(ask("a", store="fruit"), ask("b", **check), root=PLAIN, target="echo")


def test_selecting_a_turn_runs_those_before_it(run):
    tests = ask("a", "x"), ask("b", "y"), ask("c", "x"), ask("d", "x")
    rows = run(*tests, root=CHAT, target=upper, select=lambda case: case.test_id == "c")
    assert [row.prompt for row in rows] == ["a", "A c"]


def test_resuming_asks_again_only_from_where_the_conversation_changed(run, write):
    calls, state = write("calls", ""), write("state", "die")

    def flaky(prompt):
        with open("calls", "a") as log, open("state") as now:
            log.write(said := prompt[-1])
            return upper(now.read() if said == "b" else said)

    check = {"assert": [{"type": "not-equals", "value": "OLD"}]}
    tests, options = (ask("a"), ask("b", **check), ask("c")), {"root": CHAT, "target": flaky}
    run(*tests, **options, run_dir="run")
    state.write_text("old")
    run(*tests, **options, run_dir="run", retry_errors=True)
    state.write_text("new")
    rows = run(*tests, **options, run_dir="run", retry_failures=True)
    assert (calls.read_text(), rows[-1].prompt) == ("abbcbc", "A NEW c")


def test_regrading_follows_the_stored_answers(run, write):
    check = {"assert": [{"type": "equals", "value": "{{ x }}"}]}
    run(ask("a", store="x"), ask("b {{ x }}", **check), root=CHAT, target=upper, run_dir="run")
    assert [row.status for row in regrade("run")] == ["unchecked", "pass"]


def test_hooks_and_scoring_functions_get_what_earlier_tests_left(run, write):
    code = """
        def beforeEach(context, about):
            context["test"]["vars"]["q"] += "s"
            return context

        def decide(scores, context):
            return {"pass": False, "score": 0.5, "reason": "no"}
    """
    write("own.py", code)
    scored = {"assert": [{"type": "icontains", "value": "{{ x }}"}]}
    scored["assertScoringFunction"] = "file://own.py:decide"
    for more, asked in [({}, "A A"), ({"extensions": ["file://own.py:beforeEach"]}, "AS ASs")]:
        rows = run(ask("a", store="x"), ask("{{ x }}", **scored), root=CHAT | more, target=upper)
        assert (rows[1].prompt, rows[1].score) == (asked, 0.5)


def test_a_quote_in_a_reply_does_not_break_a_chat_written_as_json(run):
    said = '{% for t in _conversation %}{"role": "assistant", "content": "{{ t.output }}"},'
    root = {"prompts": ["[" + said + '{% endfor %}{"role": "user", "content": "{{ q }}"}]']}
    rows = run(ask("a"), ask("b"), root=root, target=lambda prompt: 'It is "so".\nYes')
    assert [each["content"] for each in rows[1].messages] == ['It is "so".\nYes', "b"]


def test_a_stored_output_replaces_an_inherited_var():
    tests = [ask("first", store="d"), ask("then {{ d }}")]
    default = {"vars": {"d": "none"}, "options": {"transformVars": "({...vars, z: 1})"}}
    suite = {**PLAIN, "providers": ["echo"], "defaultTest": default, "tests": tests}
    assert [row.output for row in evaluate(suite, jobs=1)] == ["first", "then first"]
