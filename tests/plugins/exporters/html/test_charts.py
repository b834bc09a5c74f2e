import gzip
import re
from base64 import b64decode
from pathlib import Path

from playwright.sync_api import expect

from agentv_core import Usage, evaluate, open_run
from support.pages import listed
from support.stored_runs import HAS_ELM, case, erred


def run_with(outputs=(), **answers):
    def bot(prompt):
        if answers[prompt] is None:
            raise RuntimeError("down")
        return answers[prompt]

    tests = [{"id": name, "vars": {"q": name}, "assert": HAS_ELM} for name in answers]
    return evaluate({"prompts": ["{{q}}"], "tests": tests}, target=bot, outputs=outputs)


def two_runs():
    run_with(worse="elm of old", better="oak", same="elm", reworded="elm", down="elm", gone="elm")
    return run_with(
        ["a.html"], worse="oak of old", better="elm", same="elm", reworded="elms", down=None, new=""
    )


def test_a_run_is_set_against_the_one_before_without_its_answers(visit):
    two_runs()
    page = visit()
    card = page.locator("#baseline")
    expect(card).to_contain_text("75% → 75% on 4 tests")
    expect(card).to_contain_text("lacks cases of 1 test")
    changes = {"regressed": "worse", "fixed": "better", "lost verdict": "down", "new": "new"}
    for change, test in changes.items():
        card.get_by_role("link", name=f"1 {change}").click()
        expect(listed(page)).to_have_text([test])
    page.get_by_role("button", name="Output changed").click()
    expect(listed(page)).to_have_text(["worse", "better", "reworded"])
    packs = re.findall(r'gzip">([^<]+)</script>', Path("a.html").read_text("utf-8"))
    rows = b"".join(gzip.decompress(b64decode(pack)) for pack in packs)
    assert b"oak of old" in rows
    assert b"elm of old" not in rows


def test_a_named_baseline_brings_its_answers(agentv, visit):
    two_runs()
    agentv("report", "-o", "a.html", "--baseline", "previous")
    page = visit("#case=worse")
    page.get_by_label("Compare with").select_option("baseline")
    expect(page.locator("ins")).to_have_text("oak")
    expect(page.locator("del")).to_have_text("elm")
    expect(page.locator(".versus header .badge")).to_contain_text(["Fail", "Pass"])
    page = visit("#case=better&with=baseline")
    expect(page.locator(".versus pre")).to_have_text(["elm", "oak"])


def test_the_trend_has_the_runs_up_to_this_one(visit):
    answers = [("oak", "oak"), ("elm", None), ("elm", "oak"), ("elm", "elm")]
    runs = [run_with(a=a, b=b) for a, b in answers]
    runs[2].export("a.html")
    dots = visit().locator("#trend circle")
    expect(dots).to_contain_text([": 0% of 2 cases", ": 100% of 1 case", ": 50% of 2 cases"])
    expect(dots).to_have_count(3)
    expect(dots.nth(1)).to_contain_class("hollow")
    runs[0].export("a.html")
    expect(visit().locator("#charts")).to_be_hidden()


def test_a_run_from_elsewhere_has_no_history_here(visit, monkeypatch, tmp_path):
    run_with(a="elm")
    (tmp_path / "other").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("other")
        folder = run_with(a="oak").folder.resolve()
    open_run(folder).export("a.html")
    expect(visit().locator("#charts")).to_be_hidden()


def test_pass_rate_against_cost_takes_no_unknown_price_for_free(show):
    rows = [
        *(case("a", "elm", target="dear", cost_usd=0.004), erred("b", target="dear")),
        case("a", "elm", target="cheap", cost_usd=0.001, cached=True),
        case("b", "oak", target="cheap", cost_usd=0.001),
        case("a", "elm", target="unpriced", usage=Usage(input=5)),
    ]
    card = show(rows).locator("#cost")
    expect(card.locator("circle")).to_have_text(["dear: 100% at $4.00", "cheap: 50% at $1.00"])
    expect(card.locator("circle").last).to_have_attribute("cx", "25%")
    expect(card).to_contain_text("a price or a verdict: unpriced")
