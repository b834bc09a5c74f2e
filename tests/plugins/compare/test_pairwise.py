import json
import re

import pytest

from agentv_core import AgentVError, ToolCall, evaluate
from agentv_plugins.compare import compare
from support.model_server import ModelServer, Reply
from support.stored_runs import case as row
from support.stored_runs import erred, store


def shown(prompt):
    """The two outputs, in the order in which the judge sees them."""
    return re.findall(r"<output-[ab]-\w+>\n(.*?)\n</output", prompt.replace("\\n", "\n"), re.DOTALL)


def likes_good(prompt):
    """It picks the output that says "good", and the first if both do."""
    first, second = ("good" in text for text in shown(prompt))
    return json.dumps({"winner": "A" if first else "B" if second else "tie", "reason": "so"})


def stored(name, *rows):
    return store(rows).folder.rename(name)


def test_each_pair_is_judged_in_both_orders(answering):
    outputs = {
        "win": ("bad", "good and long"),
        "short win": ("bad and long", "good"),
        "loss": ("good and long", "bad"),
        "tie": ("bad", "poor"),
        "flip": ("good", "good too"),
        "same": ("good", "good"),
    }
    runs = [answering({name: both[side] for name, both in outputs.items()}) for side in (0, 1)]
    found = compare(*runs, criterion="Is good", judge=likes_good).pairwise
    (rate,) = found.win_rates
    assert (rate.wins, rate.losses, rate.ties, rate.flips, rate.identical) == (2, 1, 3, 1, 1)
    assert (rate.win_rate, rate.flip_rate, rate.longer_rate) == (3.5 / 6, 1 / 5, 5 / 8)
    assert rate.interval[0] < 0.5 < rate.win_rate < rate.interval[1]
    assert ([change.test_id for change in found.losses], found.spend.calls) == (["loss"], 10)


def test_a_judge_that_always_picks_the_first_finds_no_winner(answering):
    runs = [answering({f"t{n}": f"{said} {n}" for n in range(10)}) for said in ("old", "new")]
    (rate,) = compare(*runs, criterion="?", judge=lambda _: '{"winner": "A"}').pairwise.win_rates
    assert (rate.ties, rate.win_rate, rate.flip_rate) == (10, 0.5, 1)


def test_progress_is_reported(answering):
    runs, told = [answering({"a": said, "b": said}) for said in ("bad", "good")], []
    compare(*runs, criterion="?", judge=likes_good, progress=lambda *both: told.append(both))
    assert told == [(1, 2), (2, 2)]


def test_repeats_and_clusters_do_not_narrow_the_interval(answering):
    def width(tests, repeats, **options):
        about = {f"t{n}": {"topic": n % 4} for n in range(tests)}
        runs = [
            answering({t: [said] * repeats for t in about}, about=about) for said in ("bad", "good")
        ]
        (rate,) = compare(*runs, criterion="?", judge=likes_good, **options).pairwise.win_rates
        assert rate.wins == tests * repeats
        return rate.interval[1] - rate.interval[0]

    assert width(4, 3) == pytest.approx(width(4, 1)) == width(12, 1, cluster_by="topic")
    assert width(12, 1) < width(4, 1)


def test_the_command_asks_the_suites_judge_and_caches_its_replies(agentv, suite):
    with ModelServer(lambda call: likes_good(call.text)) as server:
        for said in ("bad", "good"):
            tests = [{"id": f"t{n}", "vars": {"n": n}} for n in range(8)]
            default = {"options": {"provider": server.provider()}}
            suite(*tests, prompts=[said + " {{ n }}"], defaultTest=default)
            agentv("eval")
        done = agentv(
            "compare", "--judge", "Is good", "-o", "c.json", env={"AGENTV_GRADER": "echo"}
        )
        assert (done.returncode, len(server.calls)) == (0, 16), done.text
        assert re.search(r"echo +8 +0 +0 +100% .* better", done.stdout)
        assert "No verdict" not in done.stdout
        assert all("Is good" in call.text for call in server.calls)
        spend = compare(criterion="Is good").pairwise.spend
        assert (spend.calls, spend.cached, spend.cached_usage.input) == (0, 16, 1600)
    with open("c.json", encoding="utf-8") as file:
        assert json.load(file)["pairwise"]["win_rates"][0]["wins"] == 8


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (erred("t", vars={"n": 1}), "the later run has no output"),
        (row("t", "good", vars={"n": 2}), "different questions"),
        (row("t", "good", vars={"n": 1}, files=["map.png"]), "attachments"),
        (row("t", "baffling", vars={"n": 1}), "unusable reply"),
    ],
)
def test_a_pair_that_cannot_be_judged_is_no_tie(later, cause):
    def judge(prompt):
        return "Who knows?" if "baffling" in prompt else likes_good(prompt)

    before = stored("a", row("t", "bad", vars={"n": 1}), row("u", "bad"))
    found = compare(before, stored("b", later, row("u", "good")), criterion="?", judge=judge)
    (rate,) = found.pairwise.win_rates
    assert (rate.wins, rate.ties, rate.errors, rate.win_rate) == (1, 0, 1, 1)
    assert cause in found.pairwise.errors[0].reason
    assert found.exit_code(fail_on_regression=False) == 3


def test_a_judge_that_refuses_the_key_is_not_billed(answering):
    runs = [answering({"t": said}) for said in ("bad", "good")]
    with ModelServer(Reply("bad key", status=401)) as server:
        found = compare(*runs, criterion="?", judge=server.provider()).pairwise
    assert ("401" in found.errors[0].reason, found.spend.calls) == (True, 0)
    assert found.win_rates[0].win_rate is None


@pytest.mark.parametrize("said", ["Done.", ""])
@pytest.mark.parametrize(
    "work",
    [lambda text: {"tool_calls": [ToolCall(tool=text)]}, lambda text: {"file_changes": f"+{text}"}],
)
def test_the_judge_sees_what_agents_did(said, work):
    def judge(prompt):
        return json.dumps({"winner": "A" if prompt.index("tidy") < prompt.index("messy") else "B"})

    runs = [stored(text, row("t", said, **work(text))) for text in ("messy", "tidy")]
    assert compare(*runs, criterion="?", judge=judge).pairwise.win_rates[0].wins == 1


def test_the_judge_sees_whole_conversations():
    suite = {"tests": [{"id": "t", "turns": [{"input": "Hello"}, {"input": "Goodbye"}]}]}
    runs = [evaluate(suite, target=lambda _, said=said: said) for said in ("bad", "good")]
    asked = []
    found = compare(*runs, criterion="?", judge=lambda text: asked.append(text) or likes_good(text))
    assert found.pairwise.win_rates[0].wins == 1
    assert all("user: Hello" in text and "user: Goodbye" in text for text in shown(asked[0]))


def test_the_judge_is_never_guessed(answering, monkeypatch):
    runs = [answering({"t": said}) for said in ("bad", "good")]
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    with pytest.raises(AgentVError, match="no judge at hand"):
        compare(*runs, criterion="Is good")
    with pytest.raises(AgentVError, match="needs a criterion"):
        compare(*runs, judge=likes_good)
    monkeypatch.setenv("AGENTV_GRADER", "echo")
    assert compare(*runs, criterion="Is good").pairwise.judge == "echo"
