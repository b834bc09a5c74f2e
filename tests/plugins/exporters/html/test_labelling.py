import csv
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agentv_core import evaluate, open_run
from agentv_plugins.toolkit.labels.matching import Labels
from support.stored_runs import case

COLUMNS = ["test_id", "target", "prompt", "repeat", "check", "label", "note", "output_hash"]


def judge(prompt):
    return json.dumps({"reason": "So says the judge.", "pass": "elm" in prompt})


def judged_run(count=40, rubrics=("Names a tree",)):
    checks = [{"type": "llm-rubric", "value": text} for text in rubrics]
    tests = [
        {"id": f"t{n}", "vars": {"q": f"{'elm' if n % 2 else 'oak'} {n}"}, "assert": checks}
        for n in range(count)
    ]
    suite = {"prompts": ["{{q}}"], "providers": ["echo"], "tests": tests}
    return evaluate(suite, judge=judge, outputs=["a.html"])


def on_screen(page, place):
    expect(page.locator("#label-case h2")).to_contain_text(f"Case {place} of")
    return page.locator("#label-case h2 > span").last.text_content()


def saved(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as("labels.csv")
    with Path("labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_ten_cases_are_labelled_by_keyboard_and_calibrate_the_judge(agentv, visit):
    run = judged_run()
    page = visit()
    page.get_by_role("link", name="Label outputs").click()
    for place in range(1, 11):
        judge_passed = int(on_screen(page, place)[1:]) % 2 == 1
        assert "So says the judge" not in page.locator("body").inner_text()
        expect(page.locator(".mark:visible")).to_have_count(0)
        disagrees = place <= 2
        page.keyboard.press("p" if judge_passed != disagrees else "f")
        expect(page.locator("#label-verdict")).to_contain_text("So says the judge")
        if disagrees:
            expect(page.locator("#label-verdict")).to_contain_text("You disagree")
            page.keyboard.type('n=1+1, "perhaps" é\n')
        if place == 5:
            page.reload()
            on_screen(page, 5)
        page.keyboard.press("Enter")
    rows = saved(page)
    assert (list(rows[0]), len(rows)) == (COLUMNS, 10)
    assert {row["note"] for row in rows} == {"", '\'=1+1, "perhaps" é'}

    done = agentv("calibrate", run.folder, "--labels", "labels.csv", "--json")
    found = json.loads(done.stdout)
    assert (found["overall"]["labelled"], found["overall"]["agreement"]) == (10, 0.8)
    assert json.dumps('=1+1, "perhaps" é') in json.dumps(found)

    agentv("report", run.folder, "--labels", "labels.csv", "-o", "a.html")
    card = visit().locator(".target")
    expect(card.locator(".rate strong")).to_have_text("50%")
    shown = re.search(r"([\d.]+)% ([\d.]+)%–([\d.]+)%, 10 labels", card.inner_text())
    expected = [100 * found["corrected"][0][name] for name in ("value", "low", "high")]
    assert list(map(float, shown.groups())) == pytest.approx(expected, abs=1)


def test_one_check_of_several_can_be_labelled(agentv, visit):
    run = judged_run(4, ("Names a tree", "Is brief"))
    page = visit("#label=next")
    page.locator("#label-check").select_option(label="llm-rubric-2: Is brief (4)")
    expect(page.locator("#label-asked li")).to_have_text(["Is brief"])
    page.keyboard.press("p")
    expect(page.locator("#label-verdict")).not_to_contain_text("Names a tree")
    assert [row["check"] for row in saved(page)] == [next(iter(run)).subscores[1].id]
    done = agentv("calibrate", run.folder, "--labels", "labels.csv", "--json")
    assert [check["labelled"] for check in json.loads(done.stdout)["checks"]] == [1]


def test_the_sample_follows_the_seed_and_not_the_verdicts_or_the_order(show):
    def first_five(rows, link="#label=1"):
        page, found = show(rows, link), []
        for place in range(1, 6):
            found.append(on_screen(page, place))
            page.keyboard.press("j")
        return found

    rows = [case(f"t{n}", "elm") for n in range(60)]
    sample = first_five(rows)
    assert sample == first_five([case(row.test_id, "oak") for row in reversed(rows)])
    assert sample != first_five(rows, "#label=1&seed=2")


def test_a_label_stays_with_its_output(show):
    page = show([case("a", "elm"), case("b", "elm")], "#label=1")
    for place in (1, 2):
        on_screen(page, place)
        page.keyboard.type("pj")
    page = show([case("a", "elm"), case("b", "another elm")], "#label=next")
    expect(page.locator("#label-count")).to_have_text("1 of 2 labelled")
    assert [row["test_id"] for row in saved(page)] == ["a"]


def test_odd_names_and_several_suites_reach_the_labels_reader(show):
    names = ["=SUM(A1)", "-dash", 'a;b,"c"', "007", "@x", "שלום"]
    rows = [case(name, "elm", suite=suite, target="+t") for name in names for suite in "xy"]
    page = show(rows, "#label=1")
    for place in range(1, 13):
        on_screen(page, place)
        page.keyboard.type("pj")
    assert not any(cell.startswith(tuple("=+-@")) for row in saved(page) for cell in row.values())
    matches = Labels.read("labels.csv").match(open_run("run"))
    assert (len(matches.labelled), matches.problems) == (12, [])
