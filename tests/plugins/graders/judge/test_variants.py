import pytest

from agentv_core import Response, Target, grade
from support.model_server import Reply

CUSTOM = {"rubricPrompt": "{{input}} {{rubric}} {{completion}}"}


@pytest.mark.parametrize(
    ("kind", "fields", "reply", "status"),
    [
        *[("factuality", {}, {"category": letter}, "pass") for letter in "ABCE"],
        ("model-graded-factuality", {}, {"category": "(D)"}, "fail"),
        ("factuality", {"factuality": {"differButFactual": 0}}, {"category": "E"}, "fail"),
        ("factuality", {}, {"category": "Absent"}, "error"),
        ("factuality", {}, "A", "error"),
        ("factuality", CUSTOM, "(D) They conflict.", "fail"),
        ("factuality", CUSTOM, "(A) is tempting, but it is (D).", "error"),
        ("factuality", CUSTOM, "A conflict exists.", "error"),
        ("model-graded-closedqa", {}, {"pass": False}, "fail"),
        ("model-graded-closedqa", CUSTOM, "It does.\nY", "pass"),
        ("model-graded-closedqa", CUSTOM, "It does not.\nN\n", "fail"),
        ("model-graded-closedqa", CUSTOM, "It is WRONG, SORRY", "error"),
        ("model-graded-closedqa", CUSTOM, Reply("Maybe Y", finish="length"), "error"),
        ("model-graded-closedqa", CUSTOM, "It has the format\nY\nY", "pass"),
        ("model-graded-closedqa", CUSTOM, "<think>N?</think>The answer is Y", "pass"),
        ("model-graded-closedqa", CUSTOM, "<think>It does.\nY", "error"),
        ("model-graded-closedqa", CUSTOM, "I am to reply N or Y", "error"),
        ("model-graded-closedqa", CUSTOM, "If it named a town, I would answer: Y", "error"),
        ("model-graded-closedqa", CUSTOM, "I cannot evaluate this.\nY", "error"),
        ("model-graded-closedqa", CUSTOM, "N\nY", "error"),
        ("factuality", CUSTOM, "(A) The answer is a subset.", "pass"),
        ("factuality", CUSTOM, "A) subset B) superset", "error"),
        ("factuality", CUSTOM, "(A) if it were shown. I cannot evaluate it.", "error"),
        ("factuality", {}, {"category": "A", "pass": False}, "error"),
        ("factuality", CUSTOM, {"choice": "D", "score": 0.95}, "fail"),
        ("factuality", CUSTOM, {"answer": "Oslo", "pass": True}, "pass"),
        ("model-graded-closedqa", CUSTOM, {"answer": "N", "score": 0.9}, "fail"),
        ("factuality", {}, 'The format is {"category": "A"}. No more to say.', "error"),
        ("g-eval", {}, {"score": 1}, "fail"),
        ("g-eval", {}, {"score": 8}, "pass"),
        ("g-eval", {}, {"c1": {"rating": 10, "pass": False}}, "error"),
        ("g-eval", {}, {"c1": {"rating": 10, "reason": "I cannot evaluate this."}}, "error"),
        ("g-eval", {"rubricPrompt": "for other checks"}, {"c1": {"rating": 7}}, "pass"),
        ("g-eval", {}, {"c1": {"rating": 7}}, "pass"),
        ("g-eval", {}, {"pass": True, "score": 0.6}, "fail"),
        ("g-eval", {"value": ["a", "b"]}, {"c1": {"rating": 10}, "c2": {"rating": 4}}, "pass"),
        ("g-eval", {"threshold": 0.9}, {"c1": {"rating": 8}}, "fail"),
        ("trajectory:goal-success", {"value": {"goal": "x"}}, {"pass": True}, "pass"),
        ("not-trajectory:goal-success", {}, {"pass": True}, "fail"),
    ],
)
def test_verdicts(server, judged, kind, fields, reply, status):
    server.default = reply
    assert judged({"type": kind, "value": "The capital is Oslo", **fields}).status == status


@pytest.mark.parametrize(
    ("kind", "fields", "status", "score"),
    [
        ("similar", {"value": "red fox"}, "pass", 1),
        ("similar:cosine", {"value": "red hen"}, "fail", 0.5),
        ("similar", {"value": ["blue hen", "red hen"], "threshold": 0.5}, "pass", 0.5),
        ("not-similar", {"value": "blue hen"}, "pass", 1),
        ("similar:dot", {"value": "red fox", "threshold": 2}, "pass", 1),
        ("similar:euclidean", {"value": "red"}, "fail", 0.5),
        ("similar:euclidean", {"value": "red", "threshold": 1}, "pass", 0.5),
    ],
)
def test_similarity(server, judged, kind, fields, status, score):
    provider = {"embedding": server.provider("openai:embedding:small")}
    row = judged({"type": kind, "provider": provider, **fields}, "red fox")
    assert (row.status, row.score) == (status, pytest.approx(score))
    assert len(server.calls) == 1


@pytest.mark.parametrize("name", ["openai:chat:mock", "openai:gpt-4o-mini", "openai:served"])
def test_a_chat_model_cannot_embed_but_still_judges(server, judged, name):
    if name == "openai:served":
        server.script(*[lambda c: Reply(status=404) if "input" in c.body else {"pass": True}] * 2)
    row = judged([{"type": "similar", "value": "x"}, "Is kind"], judge=server.provider(name))
    assert "openai:embedding:" in row.error
    assert row.subscores[1].passed


def test_agentv_s_embedding_endpoint(server, agentv, write):
    write(
        "EVAL.yaml",
        f"""
        providers: [echo]
        tests:
          - input: red fox
            assert:
              - type: similar
                value: red hen
                config:
                  embedding_provider: {{base_url: "{server.url}", model: small}}
              - type: similar
                value: red hen
                threshold: 0.76
                negate: true
                config: {{endpoint: "{server.url}", model: other, api_key: "{{{{ env.MINE }}}}"}}
        """,
    )
    done = agentv("eval", env={"OPENAI_API_KEY": "not-for-them", "MINE": "key-for-them"})
    assert done.returncode == 0, done.text
    sent = {call.model: call.headers["authorization"] for call in server.calls}
    assert sent == {"small": "Bearer none", "other": "Bearer key-for-them"}


def test_a_function_can_embed(judged):
    check = {"type": "similar", "value": "x"}
    assert judged(check, judge=lambda _: [[1, 0], [1, 0]]).status == "pass"
    assert "zero" in judged(check, judge=lambda _: [[0, 0], [1, 0]]).error
    for other in ([float("nan"), 1], [1], "10", []):
        assert judged(check, judge=lambda _, other=other: [[1, 0], other]).status == "error"
    assert "embedding model" in judged(check, judge=lambda _: {"pass": True}).error


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("llm-rubric", {}),
        ("factuality", {"ideal": "R", "input": "Q", "completion": "Oslo"}),
        ("model-graded-closedqa", {"criteria": "R", "input": "Q", "completion": "Oslo"}),
        ("trajectory:goal-success", {"goal": "R"}),
        ("g-eval", {"criteria": "R", "input": "Q", "maxScore": 10}),
    ],
)
def test_a_judge_is_given_promptfoo_s_vars(judged, kind, names):
    given = {}

    class Spy(Target):
        async def call(self, request):
            given.update(request.judging)
            return Response(output={"pass": True})

    judged({"type": kind, "value": "R"}, judge=Spy("spy"), prompt="Q")
    assert given.items() >= {"output": "Oslo", "rubric": "R", **names}.items()


@pytest.mark.parametrize(
    ("calls", "told"),
    [(None, "were not reported"), ([], "called no tool"), ([{"tool": "book"}], '"tool":"book"')],
)
def test_the_judge_of_a_goal_is_told_whether_calls_were_reported(judged, server, calls, told):
    check = {"type": "trajectory:goal-success", "value": "Book it"}
    judged(check, Response(output="Done", tool_calls=calls))
    assert told in server.calls[0].text


def test_embeddings_behind_a_url_are_cached(judged, server):
    check = {"type": "similar", "value": "Oslo", "provider": server.provider("openai:embedding:m")}
    assert [judged(check, cache=True).passed for _ in range(2)] == [True, True]
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("check", "reply"),
    [
        ({"type": "g-eval"}, {"c1": {"rating": 9, "pass": False, "reason": "Wrong."}}),
        ({"type": "factuality", "factuality": {"subset": 0}}, {"pass": True}),
        ({"type": "llm-rubric"}, {"pass": True, "reason": "I cannot evaluate these outputs."}),
    ],
)
def test_a_reply_that_does_not_bear_out_a_pass_is_an_error(check, reply):
    assert grade("Oslo", [{**check, "value": "Oslo"}], judge=lambda _: reply).status == "error"


@pytest.mark.parametrize(
    ("kind", "scores", "status"),
    [
        ("llm-rubric", [0.3, 0.3, 0.3], "fail"),
        ("llm-rubric", [0.95, 0.3, 1], "pass"),
        ("llm-rubric", [0.95, 0.3], "fail"),
        ("not-llm-rubric", [0.05, 0.7, 0.05], "pass"),
        ("not-llm-rubric", [0.05, 0.7], "fail"),
    ],
)
def test_most_votes_must_reach_the_min_score(kind, scores, status):
    left = list(scores)
    check = {"type": kind, "value": "Is good", "min_score": 0.9, "votes": len(scores)}
    row = grade("Oslo", [check], judge=lambda _: {"pass": True, "score": left.pop()})
    assert row.status == status
