import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from support.stored_runs import store

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"no browser on PATH: install one of {', '.join(names)}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens `a.html`. A script error or any other request fails the test."""
    page = browser.new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: "/a.html" in request.url or faults.append(request.url))

    def visit(link=""):
        page.goto("about:blank")
        page.goto(Path("a.html").resolve().as_uri() + link)
        return page

    yield visit
    page.close()
    assert faults == []


@pytest.fixture
def show(visit):
    """Opens the report of some rows."""

    def show(rows, link="", **summary):
        store(rows, **summary).export("a.html")
        return visit(link)

    return show
