import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from agentv_core import AgentVError, Response, evaluate
from agentv_plugins.history import show
from agentv_plugins.toolkit.display.console import side_by_side
from support.places import ROOT


def loud(prompt):
    return prompt.upper()


@pytest.fixture
def shown(capsys, monkeypatch):
    def shown(*run, width=100, **choice):
        monkeypatch.setenv("COLUMNS", str(width))
        show(*run, **choice)
        return capsys.readouterr().out

    return shown


def test_targets_stand_side_by_side_with_outputs_and_trees(suite, case, shown):
    evaluate(suite(case("greets", "yes please")), target=["echo", loud])
    name, prompt, heading, outputs, checks, *_ = shown().splitlines()
    assert (name, prompt) == ("greets", "  prompt: yes please")
    assert [part.split()[:2] for part in heading.split("│")] == [["PASS", "echo"], ["FAIL", "loud"]]
    assert outputs.split() == ["output:", "yes", "please", "│", "output:", "YES", "PLEASE"]
    assert "FAIL  contains" in checks.split("│")[1]
    narrow = shown(width=60)
    assert "│" not in narrow
    assert "← decided" in narrow


def test_cases_come_in_the_order_of_the_suite(suite, case, shown):
    run = evaluate(suite(case("b"), case("a")), repeat=2)
    run.path.write_text("".join(reversed(run.path.read_text().splitlines(keepends=True))))
    names = [line for line in shown().splitlines() if "repeat" in line]
    assert names == [f"{test} (repeat {n})" for test in "ba" for n in (1, 2)]


def test_tests_are_chosen_by_id_target_and_status(agentv, suite, case, shown):
    evaluate(suite(case("a[1]"), case("b-1", "no"), case("b-2")), target=["echo", loud])
    done = agentv("show", "--test-id", "b-*", "--target", "echo", "--status", "fail")
    assert done.returncode == 0
    assert [word in done.stdout for word in ("b-1", "b-2", "a[1]", "loud")] == [1, 0, 0, 0]
    assert "Shown: 2 of 6 cases." in shown(test_ids="a[1]")
    with pytest.raises(AgentVError, match="unknown target 'lout'; did you mean 'loud'"):
        show(targets=["lout"])
    assert agentv("show", "--test-id", "b-1", "--test-id", "zebra").returncode == 2


def test_a_long_output_is_cut_unless_it_is_asked_for(suite, case, shown):
    evaluate(suite(case("long", "yes\n" * 100 + "the end")))
    assert "the end" not in shown()
    assert "--full shows all" in shown()
    assert "the end" in shown(full=True)
    assert "the end" in shown(test_ids=["long"])


def test_a_mapped_column_is_shown_once(tmp_path, shown):
    (tmp_path / "rows.csv").write_text("Question,Reply,Answer,Topic\nWhere?,yes,Lima,travel\n")
    columns = {"input": "Question", "output": "Reply", "expected_output": "Answer"}
    evaluate({"tests": [{"path": str(tmp_path / "rows.csv"), "columns": columns}]})
    assert [shown().count(text) for text in ("Where?", "Lima", "travel")] == [1, 1, 1]
    assert "Answer: Lima" in shown(full=True)


def test_an_output_stays_text(suite, case, shown, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", key := "sk-test-8f3k2m9x7q1w5e4r")
    evaluate(suite(case("a")), target=lambda _: f"\x1b[2J{key}\rno\nPASS echo")
    text = shown()
    assert r"\x1b[2J" in text
    assert "| PASS echo" in text
    assert not any(each in text for each in (key, "\x1b", "\r"))


def test_tool_calls_and_errors_are_shown(suite, case, shown):
    def agent(prompt):
        if prompt == "boom":
            raise ValueError("no such order")
        return Response(output="yes", tool_calls=[{"tool": "find", "input": {"id": 10**18 + 1}}])

    evaluate(suite(case("a"), case("b", "boom")), target=agent)
    assert 'tool call: find {"id":1000000000000000001}' in (text := shown())
    assert "no such order" in text


def test_a_conversation_is_shown_turn_by_turn(shown):
    evaluate({"tests": [{"turns": [{"input": "hi"}, {"input": "bye"}]}]}, target=lambda _: "ok")
    said = ["user: hi", "assistant: ok", "user: bye", "output: ok"]
    assert [line.strip() for line in shown().splitlines()[2:6]] == said


@pytest.mark.parametrize(
    "results", sorted((ROOT / "tests/fixtures").rglob("results.jsonl")), ids=lambda p: p.parent.name
)
def test_stored_runs_of_every_format_are_shown(results, shown):
    assert "output:" in shown(results)


@given(st.lists(st.lists(st.text("ab |\t日本é", max_size=60), max_size=3), min_size=2, max_size=2))
def test_columns_line_up_and_lose_no_letter(columns):
    lines = [line.partition("│") for line in side_by_side(columns, 12)]
    assert all(cell_len(left) == 13 and cell_len(right) <= 13 for left, _, right in lines)
    for column, side in zip(columns, (0, 2), strict=True):
        letters = filter(str.isalpha, "".join(line[side] for line in lines))
        assert [*letters] == [*filter(str.isalpha, "".join(column))]
