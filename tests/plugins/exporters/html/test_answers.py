import json
import random

import pytest
from playwright.sync_api import expect

from agentv_core import ToolCall
from support.stored_runs import case

LEFT_EDGE = """(node, word) => {
    const texts = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    while (!texts.nextNode().data.includes(word));
    const range = new Range(), at = texts.currentNode.data.indexOf(word);
    range.setStart(texts.currentNode, at);
    range.setEnd(texts.currentNode, at + word.length);
    return range.getBoundingClientRect().left;
}"""


def test_two_whole_answers_are_read_together_with_their_differences_marked(show):
    answers = {"x": "elm in 30 days.", "y": "oak", "z": "elm in two weeks."}
    rows = [case("t", "same " * 5000 + text, target=on) for on, text in answers.items()]
    page = show(rows, "#case=t&on=x")
    page.get_by_label("Compare with").select_option("z")
    expect(page.locator(".versus pre")).to_have_text([rows[0].output, rows[2].output])
    expect(page.locator("ins")).to_have_text(["30 days"])
    expect(page.locator("del")).to_have_text(["two weeks"])


def test_what_is_not_marked_is_the_same_in_both_answers(show):
    rng = random.Random(1)
    pieces = ["a", "b", "cd", " ", " ", "\n", ".", "é", "😀", "漢", "שלום"]
    rows = [
        case(f"t{n}", "." + "".join(rng.choices(pieces, k=rng.randrange(40))), target=on)
        for n in range(15)
        for on in "xy"
    ]
    page = show(rows, "#order=suite&case=t0&on=x&with=y")
    unmarked = """nodes => nodes.map(node => {
        const copy = node.cloneNode(true);
        copy.querySelectorAll("ins, del").forEach(marked => marked.remove());
        return copy.textContent.replaceAll(" ", "");
    })"""
    for n in range(15):
        expect(page.locator("#detail-title")).to_contain_text(f"t{n}")
        sides = page.locator(".versus pre")
        assert sides.all_text_contents() == [row.output for row in rows[2 * n : 2 * n + 2]]
        assert len(set(sides.evaluate_all(unmarked))) == 1
        page.keyboard.press("j")


def test_a_long_number_keeps_its_digits(show):
    call = ToolCall(tool="lookup", input={"id": 1234567890123456789})
    page = show([case("t", "elm", tool_calls=[call])], "#q=1234567890123456789")
    page.locator(".cell").click()
    expect(page.locator(".call summary")).to_contain_text('{"id":1234567890123456789}')
    expect(page.locator(".call pre")).to_contain_text('"id": 1234567890123456789')


@pytest.mark.parametrize("words", [["iPhone", "הוא", "מכשיר", "טוב"], ["اشتريت", "iPhone", "أمس"]])
def test_hebrew_and_arabic_read_from_the_right_around_a_latin_word(show, words):
    page = show([case("t", " ".join(words))], "#case-1")
    for place in ("dialog pre", ".cell .preview"):
        edges = [page.locator(place).evaluate(LEFT_EDGE, word) for word in words]
        assert edges == sorted(edges, reverse=True)


def test_a_long_answer_has_no_box_to_scroll_and_keeps_the_focus(show):
    page = show([case("t", "a line of elm\n" * 2000 + "the end")], "#case-1")
    page.get_by_role("button", name="Show all").press("Enter")
    answer = page.locator("dialog pre")
    expect(answer).to_be_focused()
    expect(answer).to_contain_text("the end")
    assert answer.evaluate("node => node.scrollHeight == node.clientHeight")


def test_json_is_laid_out_and_keeps_its_spelling(show):
    data = {"a": [1, {}, []], 'b":{,': {"c": "\\"}, "id": 1234567890123456789}
    text = json.dumps(data, separators=(",", ":"))
    page = show([case("t", text)], "#case-1")
    assert page.locator("dialog pre").text_content() == json.dumps(data, indent=2)
    page.get_by_role("button", name="Text").click()
    expect(page.locator("dialog pre")).to_have_text(text)


def test_markdown_is_drawn_and_its_html_links_and_images_stay_text(show):
    markup = "<img src=x.png><script>document.title=1</script>"
    text = (
        f"# Title\n\n**bold** snake_case_name {markup}\n\n1. one\n   - inner\n2. two\n\n"
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n```html\n<b>*code*</b>\n```\n\n"
        "[site](other.html) ![picture](x.png)"
    )
    page = show([case("t", text)], "#case-1")
    page.get_by_role("button", name="Markdown").click()
    drawn = page.locator(".markdown")
    parts = {"h4": "Title", "strong": "bold", "ol ul": "inner", "pre": "<b>*code*</b>"}
    for selector, content in {**parts, "td": ["1", "2"]}.items():
        expect(drawn.locator(selector)).to_have_text(content)
    expect(drawn).to_contain_text(f"snake_case_name {markup}")
    expect(drawn).to_contain_text("site (other.html)")
    expect(drawn.locator("a, img, script, b")).to_have_count(0)


def test_markdown_loses_no_word(show):
    rng = random.Random(2)
    marks = ["*", "**", "_", "`", "\n", "\n\n", "\n- ", "\n  1. ", "\n> ", "\n# ", "|", "\n|-|\n"]
    marks += ["\n```", "[", "](", ")", "~~", " ", "\n---\n", "\\"]
    texts = ["".join(f"{rng.choice(marks)}w{n}w" for n in range(30)) for _ in range(300)]
    page = show([case("t", "elm")])
    drawn = page.evaluate("texts => texts.map(text => markdown(text).textContent)", texts)
    for text, shown in zip(texts, drawn, strict=True):
        assert all(f"w{n}w" in shown for n in range(30)), text
