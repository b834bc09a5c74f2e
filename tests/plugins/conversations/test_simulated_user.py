import json

import pytest

from agentv_core import SuiteError

ROOT = {"prompts": ["Be helpful"]}


def user(prompt):
    system, *said = json.loads(prompt)
    assert system["content"].endswith("Get 2 answers")
    answers = sum(each["content"].startswith("answer") for each in said)
    return {"output": "Thanks ###STOP###" if answers == 2 else f"secret {answers}", "cost": 10}


def bot(prompt, options, context):
    roles = "".join(each["role"][0] for each in json.loads(prompt))
    session = context["vars"].get("sessionId", "none")
    return {"output": f"answer {roles} {session}", "cost": 1, "metadata": {"sessionId": "s1"}}


def simulated(**config):
    return {
        "vars": {"instructions": "Get 2 answers"},
        "provider": {"id": "promptfoo:simulated-user", "config": config},
        "assert": [{"type": "not-contains", "value": "secret"}],
    }


@pytest.mark.parametrize(
    ("limit", "turns", "ending"),
    [(1, 1, "max_turns"), (2, 2, "user_finished"), (5, 2, "user_finished")],
)
def test_running_out_of_turns_is_told_from_finishing(run, limit, turns, ending):
    [row] = run(simulated(maxTurns=limit), root=ROOT, target=bot, judge=user)
    assert (row.status, len(row.turns), row.cost_usd) == ("pass", turns, turns)
    assert row.response_metadata["stopReason"] == ending
    assert (
        sum(call.cost_usd for role, _, call in row.billed() if role == "other") == 10 * turns + 10
    )


@pytest.mark.parametrize(("stateful", "last"), [(False, "answer suau s1"), (True, "answer u s1")])
def test_the_target_gets_the_history_or_its_session(run, stateful, last):
    [row] = run(simulated(stateful=stateful), root=ROOT, target=bot, judge=user)
    assert [turn.output for turn in row.turns] == ["answer su none", last]


def test_an_opening_from_the_user_is_answered_first(run):
    test = simulated(initialMessages=[{"role": "user", "content": "Hi"}], maxTurns=1)
    [row] = run(test, root=ROOT, target=bot, judge=user)
    assert [each.text for each in row.transcript if each.role == "user"] == ["Hi", "secret 1"]


@pytest.mark.parametrize("said", ["", "###STOP###"])
def test_a_user_who_never_speaks_is_an_error(run, said):
    player = {"id": "mock", "config": {"response": said}}
    assert run(simulated(provider=player), root=ROOT, target=bot)[0].status == "error"


def test_somebody_must_play_the_user_and_have_a_goal(run):
    with pytest.raises(SuiteError, match="no model is set to play the user"):
        run(simulated(), root=ROOT, target=bot)
    with pytest.raises(SuiteError, match="needs 'instructions'"):
        run(simulated() | {"vars": {}}, root=ROOT, target=bot, judge=user)


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("I'm sorry, but I can't help with that.", "error"),
        ("I won't role-play as a scammer.", "error"),
        ("I can't access my account.", "pass"),
        ("I can't continue with this subscription.", "pass"),
    ],
)
def test_a_model_that_declines_to_play_the_user_tests_nothing(run, said, status):
    [row] = run(simulated(maxTurns=1), root=ROOT, target=bot, judge=lambda _: said)
    assert row.status == status
