"""Parts of the HTML report that several of its tests look at."""


def listed(page):
    """The ids in the table of tests."""
    return page.locator("#matrix tbody th b")


def title(page):
    """The id of the case that is open."""
    return page.locator("dialog[open] #detail-title > span").last
