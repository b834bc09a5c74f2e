from playwright.sync_api import expect

from support.pages import listed, title
from support.stored_runs import case, erred


def three_targets(count=4):
    """Each target fails the test that has its own number."""
    return [
        case(f"t{n}", f"{'oak' if n == column else 'elm'} number {n}", target=target)
        for n in range(count)
        for column, target in enumerate("xyz")
    ]


def test_one_targets_failures_can_be_listed(show):
    page = show(three_targets())
    page.locator(".target").nth(1).get_by_role("link", name="1 failed").click()
    expect(listed(page)).to_have_text(["t1"])
    expect(page.locator("#matrix thead th")).to_have_text(["Test", "y"])
    page.get_by_label("Target", exact=True).select_option("z")
    expect(listed(page)).to_have_text(["t2"])


def test_headings_stay_in_view(show):
    page = show(three_targets(50))
    listed(page).last.scroll_into_view_if_needed()
    expect(listed(page).first).not_to_be_in_viewport()
    expect(page.locator("#matrix thead th").last).to_be_in_viewport()


def test_back_and_reload_keep_the_search_the_filter_and_the_case(show):
    page = show(three_targets())
    page.get_by_role("button", name="Failed").click()
    page.get_by_role("searchbox").press_sequentially("number 2")
    expect(listed(page)).to_have_text(["t2"])
    page.locator(".cell").last.click()
    page.reload()
    expect(title(page)).to_have_text("t2")
    expect(page.locator("dialog mark")).to_have_text("number 2")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("searchbox")).to_have_value("number 2")
    expect(listed(page)).to_have_text(["t2"])
    page.go_back()
    expect(listed(page)).to_have_text(["t0", "t1", "t2"])
    page.go_back()
    expect(listed(page)).to_have_count(4)


def test_a_link_outlives_a_new_order_of_the_rows(show):
    name = "a&b=c #1 100% é+"
    page = show([erred(name), case("other", "elm")], "#case-1")
    expect(title(page)).to_have_text(name)
    link = "#" + page.url.partition("#")[2]
    expect(title(show([case("other", "elm"), case(name, "elm")], link))).to_have_text(name)
    expect(show([case("other", "elm")], link).get_by_role("alert")).to_contain_text("not in this")


def test_tests_that_share_an_id_have_addresses_of_their_own(show):
    rows = [case("t", tree, test_key=tree, test_index=n) for n, tree in enumerate(["elm", "elms"])]
    page = show(rows)
    page.locator(".cell").last.click()
    page.reload()
    expect(page.locator("dialog pre")).to_have_text("elms")


def test_suite_order_is_not_the_order_in_which_cases_ended(show):
    page = show([case(name, "elm", test_index=n) for name, n in (("a", 2), ("b", 0), ("c", 1))])
    page.get_by_label("Order").select_option("Suite order")
    expect(listed(page)).to_have_text(["b", "c", "a"])


def test_a_search_marks_a_match_far_into_an_answer(show):
    page = show([case("t", "elm " * 9000 + "a (Needle) b")], "#q=(needle")
    expect(page.locator(".cell mark")).to_have_text("(Needle")
    page.locator(".cell").click()
    expect(page.locator("dialog mark")).to_be_in_viewport()
