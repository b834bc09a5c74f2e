"""What is no answer is never graded, and a check that did not do its job never passes."""

import asyncio

import pytest

from agentv_core import (
    Checks,
    Grader,
    Response,
    Scope,
    SubScore,
    Target,
    TargetError,
    Usage,
    combine_weighted,
    evaluate,
    grade,
    grade_all,
)

NO_FAULT = {"type": "not-contains", "value": "sorry"}


def suite(*checks, count=1, **keys):
    tests = [{"vars": {"n": n}, "assert": list(checks)} for n in range(count)]
    return {"prompts": ["{{ n }}"], "tests": tests, **keys}


class Paid(Target):
    cacheable = True
    calls = 0

    async def call(self, request):
        self.calls += 1
        await asyncio.sleep(0)
        reply = Response(usage=Usage(input=5), cost_usd=1, **self.config["reply"])
        if self.config.get("fails"):
            raise TargetError("it broke", partial=reply)
        return reply


@pytest.mark.parametrize(
    "config",
    [
        {"reply": {"output": "", "finish_reason": "length"}},
        {"reply": {"output": "<think>hm</think>\n", "finish_reason": "length"}},
        {"reply": {"output": "<think>hm</think>"}},
        {"reply": {"output": "<think>Paris or"}},
        {"reply": {"output": "<|channel|>analysis<|message|>Paris or"}},
        {"reply": {"output": "Half of", "finish_reason": "error"}},
        {"reply": {"output": "Half of", "finish_reason": "SAFETY"}},
        {"reply": {"output": "", "refused": True}},
        {"reply": {"output": None}},
        {"reply": {"output": b"sorry"}},
        {"reply": {"output": iter(["sorry"])}},
        {"reply": {"output": ValueError("down")}},
        {"reply": {"output": "Half of"}, "fails": True},
    ],
)
def test_no_answer_is_an_error_that_is_billed_and_not_cached(config):
    target = Paid("paid", config=config)
    for _ in range(2):
        run = evaluate(suite(NO_FAULT, count=5), target=target, budget_usd=2)
        assert [(row.status, row.answered) for row in run] == [("error", False)] * 2
        assert run.summary.totals.target_spend.known_cost_usd == 2
    assert target.calls == 4


def test_a_partial_answer_is_graded_and_counted():
    target = Paid("paid", config={"reply": {"output": "Half of", "finish_reason": "length"}})
    totals = evaluate(suite(NO_FAULT), target=target).summary.totals
    assert (totals.passed, totals.truncated) == (1, 1)


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Paris or Lyon</think>Lyon.",
        "\n<THINKING>Paris</THINKING>\n<think>Paris?</think>\n\nLyon.",
        "Paris or Lyon\n</think>\n\nLyon.",
        "[THINK]Paris?[/THINK]Lyon.",
        "<|channel|>analysis<|message|>Paris?<|end|><|channel|>final<|message|>Lyon.<|return|>",
        "analysisParis?assistantfinalLyon.",
    ],
)
def test_checks_see_the_answer_and_transforms_the_whole_reply(reply):
    paris = {"type": "contains", "value": "Paris"}
    result = grade(reply, [paris])
    assert (result.status, result.output, result.raw_output) == ("fail", "Lyon.", reply)
    assert not grade(reply, [{**paris, "transform": "output"}])
    assert grade(reply, [{**paris, "transform": "output.replace(/[<>[]|final/g, '')"}])
    shown = {"id": "mock", "config": {"response": reply, "showThinking": True}}
    assert evaluate(suite(paris), target=shown)


@pytest.mark.parametrize(
    "answer", ["Wrap it in <think> and </think> tags.", "Close it with `</think>`, sorry."]
)
def test_an_answer_about_thinking_is_left_whole(answer):
    assert grade(answer, [{"type": "equals", "value": answer}])


def test_only_a_pass_is_true():
    broken = {"type": "python", "value": "None"}
    assert grade("fine", [NO_FAULT])
    assert not any([grade("sorry", [NO_FAULT]), grade("x", []), grade("x", [broken])])
    assert not evaluate(suite(NO_FAULT), target=lambda _: "sorry")


class Throws(Grader):
    def compute_score(self, ctx):
        return SubScore(value=0, passed=False, raised=True)


@pytest.mark.parametrize(
    "check",
    [
        Throws(negate=True),
        Throws(min_score=0),
        Throws(weight=-1),
        {"type": "not-assert-set", "assert": [Throws()]},
        {"type": "not-assert-set", "assert": [{"type": "assert-set", "assert": [Throws()]}]},
        {"type": "assert-set", "weight": -1, "assert": [Throws(), NO_FAULT]},
    ],
)
@pytest.mark.parametrize("threshold", [None, 0.6])
def test_no_negation_passes_a_script_that_threw(check, threshold):
    assert grade("x", [check, NO_FAULT], threshold=threshold).status == "fail"


def test_a_large_score_outweighs_nothing_and_is_still_reported():
    checks = [{"type": "python", "value": "30", "metric": "n"}, {"type": "contains", "value": "y"}]
    result = grade("x", checks, threshold=0.9)
    assert (result.status, result.score, result.named_scores) == ("fail", 0.5, {"n": 30})


class House(Grader):
    rules: Checks = [{"type": "contains", "value": "{{ n }}"}]  # noqa: RUF012

    @property
    def members(self):
        return self.rules

    async def compute_score(self, ctx):
        return combine_weighted(await grade_all(self.rules, ctx))


def test_a_group_s_default_checks_are_built_for_each_test():
    assert grade("{{ n }}", [House()])
    scopes = [Scope(variables={"n": n}) for n in "ab"]
    checks = [scope.instantiate(House, {"type": "house"}) for scope in scopes]
    assert [grade("a", [check]).status for check in checks] == ["pass", "fail"]
