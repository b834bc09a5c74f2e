from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from agentv_core import (
    CriterionResult,
    Finding,
    Rule,
    SubScore,
    ToolCall,
    aggregate,
    evaluate,
    open_run,
    registry,
)
from agentv_plugins.exporters.html import findings
from support.pages import listed
from support.places import ROOT
from support.stored_runs import HAS_ELM, case, erred, four_outcomes, rubric, store, with_nodes

FIXTURES = ROOT / "tests/fixtures"


def test_the_overview_shows_coverage_and_keeps_errors_apart(show):
    rows = [*four_outcomes(), case("good", "elm", target="other", named_scores={"tone": 0.25})]
    page = show(rows, state="interrupted", planned=8)
    card = page.locator(".target").first
    for text in ("50%", "2 of 4 graded", "95% interval", "1 failed", "1 errored", "unknown"):
        expect(card).to_contain_text(text)
    expect(page.locator("#caveats")).to_contain_text("This run was interrupted: 5 of 8 cases ran.")
    expect(page.locator("#verdict")).to_contain_text("Incomplete")
    expect(page.locator("#chart td")).to_have_text(["not reported", "0.25 1 of 1 case"])


def test_filter_search_and_pages(show):
    rows = [case(f"t{n}", "elm " * 3000 + f"needle-{n}.") for n in range(60)]
    page = show([*rows, case("bad", "oak"), erred("broken")])
    expect(listed(page).first).to_have_text("bad")
    page.get_by_role("button", name="Next page").click()
    expect(page.locator("#count")).to_have_text("51–62 of 62 tests")
    page.get_by_role("button", name="Errors").click()
    expect(listed(page)).to_have_text(["broken"])
    page.get_by_role("button", name="All").click()
    page.get_by_role("searchbox").fill("NEEDLE-57.")
    expect(listed(page)).to_have_text(["t57"])
    page.locator(".cell").click()
    expect(page.get_by_role("dialog")).to_contain_text("needle-57.")


def test_a_case_shows_its_whole_tree(show):
    votes = [rubric(name, name, kind=name == "a") for name in "abc"]
    call = ToolCall(tool="lookup", input={"id": 7}, output="shipped")
    tree = aggregate("weighted", [aggregate("majority", votes)], 0.9)
    page = show([with_nodes("t", tree, prompt="Where is it?", tool_calls=[call])], "#case-1")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("lookup").click()
    said = ["Where is it?", "shipped", "must reach the threshold of 0.9", "1 of 3 passed"]
    for text in (*said, "judges split", "about kind"):
        expect(dialog).to_contain_text(text)
    expect(dialog.get_by_role("img", name="Not met")).to_have_count(2)
    expect(page.locator(".target")).to_contain_text("Judges split")


def test_the_required_criterion_is_blamed_and_its_rule_is_shown(show):
    lines = [
        CriterionResult(criterion="Is warm", passed=False),
        CriterionResult(criterion="Is long", passed=True, weight=8),
        CriterionResult(criterion="Is safe", passed=False, required=True, score=0.5, min_score=0.7),
    ]
    page = show([with_nodes("t", SubScore.from_criteria(lines, 0.6, name="r", type="llm-rubric"))])
    expect(page.locator(".why")).to_contain_text(
        "Is safe — score 0.50 is below the min_score of 0.7"
    )
    page.locator(".cell").click()
    decided = page.locator("dialog .line", has=page.locator(".decided"))
    expect(decided.locator("span")).to_have_text(
        ["Is safe", "required", "min_score 0.7", "decided", "0.50"]
    )
    expect(page.locator(".tree .rule")).to_contain_text("every required criterion must be met")


def test_a_check_that_economy_skipped_has_no_verdict_or_score(show):
    checks = [*HAS_ELM, {"type": "llm-rubric", "value": "Is kind", "provider": "echo"}]
    run = evaluate(
        {"prompts": ["oak"], "providers": ["echo"], "tests": [{"assert": checks}]}, economy=True
    )
    page = show(list(run), "#case-1")
    skipped = page.locator("dialog .tree > li", has_text="Is kind")
    expect(skipped.get_by_role("img")).to_have_accessible_name("Skipped")
    expect(skipped.locator(".value")).to_have_text("skipped")
    expect(page.get_by_role("dialog")).to_contain_text("0 of 1 passed, 1 skipped")
    expect(page.locator("#caveats")).to_contain_text("Skipped: 1 judged check")


@pytest.mark.parametrize("count", [20, 200])
def test_a_late_repeat_that_failed_has_its_mark(show, count):
    trees = ["oak" if n == count - 3 else "elm" for n in range(count)]
    page = show([case("t", tree, repeat=n, repeats=count) for n, tree in enumerate(trees)])
    expect(page.locator(".cell .mark.fail")).to_have_count(1)
    expect(page.locator(".cell .preview")).to_have_text("oak")


def test_an_unreadable_row_is_left_out_and_named(visit):
    run = store([case("good", "elm"), case("bad", "oak"), case("worse", "oak")])
    *kept, last = run.path.read_bytes().splitlines()
    run.path.write_bytes(b"\r\n".join([*kept, last.replace(b'"value":0.0', b'"value":7'), b"{"]))
    run.export("a.html")
    page = visit()
    expect(listed(page)).to_have_text(["bad", "good"])
    expect(page.locator("#caveats")).to_contain_text("2 unreadable rows")


def test_repeats_share_a_cell(show):
    page = show(
        [case("t", tree, repeat=n, repeats=3) for n, tree in enumerate(["elm", "oak", "elm"])]
    )
    expect(page.locator(".cell")).to_contain_text("2 of 3 passed")
    expect(page.locator(".target")).to_contain_text("pass@3")
    page.locator(".cell").click()
    expect(page.locator("dialog pre")).to_have_text("oak")
    page.get_by_role("button", name="Repeat 3").click()
    expect(page.locator("dialog pre")).to_have_text("elm")


def test_the_keyboard_reaches_a_case_and_comes_back(show):
    page = show([case(test, "elm", target=target) for test in "ab" for target in "xy"])
    for key in ("/", "Tab", "Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail-title")).to_contain_text("Passb")
    expect(page.locator("#detail-facts")).to_contain_text("y ·")
    page.keyboard.press("k")
    expect(page.locator("#detail-facts")).to_contain_text("x ·")
    page.keyboard.press("Escape")
    expect(page.locator(".cell").last).to_be_focused()


def test_markup_in_a_run_stays_text(show):
    text = "</script><!--<script>document.title=1</script><img src=x.png> 1<2 $script \u2028"
    row = case(text, text, target=text, vars={text: text}, named_scores={text: 1})
    page = show([row, with_nodes("t", rubric(text, **{text: False}))], "#case-1")
    expect(page.locator("dialog pre")).to_have_text(text)
    expect(listed(page).first).to_have_text(text)
    assert page.locator("img").count() == 0


def test_both_themes_fit_a_phone(show):
    page = show([case("a" * 90, "b" * 900, target=target * 70) for target in "xyz"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 360
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")
    page.get_by_role("button", name="Light theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 248, 250)")


@pytest.fixture
def only_rule(monkeypatch):
    """Makes the analyzer run one rule, whose findings come from a function."""

    def only_rule(find):
        class Only(Rule):
            def findings(self, pools):
                return find(pools)

        entries, rule = registry.entries, SimpleNamespace(value=Only)
        monkeypatch.setattr(registry, "entries", lambda k: [rule] if k == "rules" else entries(k))

    return only_rule


def test_findings_lead_to_their_tests(show, only_rule):
    said = {"evidence": "<b>seen</b>", "advice": "Swap it", "suggestion": [{"type": "is-json"}]}
    only_rule(lambda pools: [Finding(kind="upgrade", test_ids=[*pools[0].test_ids], **said)])
    page = show([with_nodes("judged", rubric(kind=False)), case("plain", "elm")])
    for text in ("upgrade", "<b>seen</b>", "Swap it", "- type: is-json"):
        expect(page.locator("#findings")).to_contain_text(text)
    page.locator("#findings").get_by_role("link", name="judged").click()
    expect(page.locator("#detail-title")).to_contain_text("judged")


def test_a_finding_can_be_copied_and_cites_its_repeat(show, only_rule):
    finding = Finding(
        kind="cost",
        test_ids=["t"],
        evidence="Slow",
        advice="Swap it",
        suggestion=[{"type": "is-json"}],
        savings=Finding.Savings(calls=3),
        cases=[Finding.Exhibit(test_id="t", target="model", repeat=2, output="elm")],
    )
    only_rule(lambda pools: [finding])
    page = show([case("t", "elm", repeat=n, repeats=4) for n in range(4)])
    expect(page.locator("#findings")).to_contain_text("up to 3 judge calls per run")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "- type: is-json\n"
    page.get_by_role("link", name="t · model, repeat 3").click()
    expect(page.get_by_role("button", name="Repeat 3")).to_have_attribute("aria-pressed", "true")


def test_the_findings_of_a_large_run_say_that_they_cover_a_sample(show, only_rule, monkeypatch):
    monkeypatch.setattr(findings, "_MOST_CASES", 50)
    monkeypatch.setattr(findings, "_SAMPLE", 30)
    seen = []
    only_rule(lambda pools: seen.extend(run.test_id for run in pools[0].runs) or [])
    rows = [with_nodes(f"t{n}", rubric(kind=False), target=on) for n in range(45) for on in "xy"]
    page = show(rows)
    assert 10 < len(seen) < 60
    assert all(seen.count(test) == 2 for test in seen)
    expect(page.locator("#findings")).to_contain_text(f"a sample: {len(seen)} of 90 cases")
    expect(page.locator("#count")).to_have_text("45 tests")


def test_a_broken_rule_does_not_cost_the_report(show, only_rule):
    only_rule(lambda pools: 1 / 0)
    page = show(four_outcomes())
    expect(page.locator("#findings")).to_contain_text("could not run: ZeroDivisionError")
    expect(listed(page)).to_have_count(4)


def test_a_conversation_scored_by_its_best_turn_states_that_all_must_pass(show):
    turns = [{"input": said, "assert": HAS_ELM} for said in ("elm", "oak")]
    suite = {"tests": [{"turns": turns, "aggregation": "max"}]}
    page = show(list(evaluate(suite, target=lambda prompt: prompt[-3:])), "#case-1")
    expect(page.get_by_role("dialog")).to_contain_text("Highest score · 1 of 2 passed")
    assert set(page.locator(".rule").all_text_contents()) == {"Every check must pass."}


@pytest.mark.parametrize(
    "results", sorted(FIXTURES.rglob("results.jsonl")), ids=lambda path: path.parent.name
)
def test_every_case_of_an_older_format_opens(visit, results):
    run = open_run(results)
    run.export("a.html")
    page = visit()
    for number, row in enumerate(run, 1):
        page.evaluate("number => location.hash = `case-${number}`", number)
        expect(page.locator("#detail-title")).to_contain_text(row.status.capitalize() + row.test_id)
        expect(page.locator("dialog .tree > li > div > .line > b")).to_have_text(
            [n.name for n in row.walk()]
        )
        details = page.locator("dialog .tree details")
        expect(details).to_have_count(sum(bool(n.metadata or n.named_scores) for n in row.walk()))


def test_a_report_without_cases_opens(show):
    page = show([], state="interrupted")
    expect(page.locator("#verdict")).to_contain_text("Incomplete")
    page.get_by_role("link", name="Label outputs").click()
    expect(page.locator("#label-case")).to_have_text("No case has an output to label.")


def test_a_conversation_reads_as_a_chat_with_each_turns_verdict(show):
    turns = [
        {"input": said, "assert": [{"type": "contains", "value": "ok"}]} for said in ("ok", "<b>")
    ]
    rows = list(evaluate({"tests": [{"turns": turns}]}, target=lambda prompt: prompt[-3:]))
    page = show(rows, "#case-1")
    expect(page.locator(".chat .from-user .said")).to_have_text(["ok", "<b>"])
    expect(page.locator(".chat .from-assistant .badge")).to_contain_text(["Pass", "Fail"])
