"""The examples in the docs run, and what the docs point to exists."""

import re
import shlex
import subprocess
import sys
import tomllib
from itertools import pairwise
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from agentv_plugins.toolkit.files.documents import parse_yaml
from support.places import EXAMPLES, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGHS = ("quickstart.md", "plugins.md", "hooks.md", "calibration.md")
"""Pages whose `sh` blocks make sense in order, in an empty folder."""
CALL_TESTS = "\nfor name, test in list(globals().items()):\n    name.startswith('test_') and test()"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, kind):
    return [part for token in tokens(page) for part in token.children or () if part.type == kind]


@each_page
def test_examples(page, write, agentv, distribution):
    """A block that opens with `# name.ext` is saved as that file, and entry points are installed.

    A command exits with 0, unless its line ends in a comment such as `# exits with 1`.
    """
    for block in (token for token in tokens(page) if token.type == "fence"):
        language, code = block.info, block.content
        named = re.match(r"# ([\w./-]+\.\w+)\n", code)
        path = write(named[1] if named else f"example.{language}", code.encode())
        if language == "python":
            subprocess.run([sys.executable, "-c", code + CALL_TESTS], check=True)
        elif language == "yaml" and isinstance(data := parse_yaml(code), dict) and "tests" in data:
            done = agentv("validate", path)
            assert done.returncode == 0, done.text
        elif language == "toml" and (project := tomllib.loads(code).get("project")):
            distribution(f"example{block.map[0]}", project["entry-points"], ".")
        elif language == "sh" and page.name in WALKTHROUGHS:
            for line in code.splitlines():
                done = agentv(*shlex.split(line, comments=True)[1:])
                stated = re.search(r"# exits with (\d)$", line)
                assert done.returncode == (int(stated[1]) if stated else 0), done.text


def anchors(page):
    """Those that GitHub gives the headings."""
    found = []
    for token, words in pairwise(tokens(page)):
        if token.type == "heading_open":
            text = "".join(part.content for part in words.children).lower()
            found.append(re.sub(r"[^\w -]", "", text).replace(" ", "-"))
    return [f"{a}-{n}" if (n := found[:i].count(a)) else a for i, a in enumerate(found)]


@each_page
def test_links(page):
    links = [link.attrs["href"] for link in inline(page, "link_open")]
    for link in links + [image.attrs["src"] for image in inline(page, "image")]:
        if not re.match(r"\w+:", link):
            name, _, anchor = unquote(link).partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_architecture_names_what_exists_and_every_package():
    """A path there is code with a `/` or an ending such as `.py`, from the root or a package."""
    named = [code.content for code in inline(ROOT / "docs/architecture.md", "code_inline")]
    packages = (ROOT / "agentv_core", ROOT / "plugins/agentv_plugins")
    found = set()
    for name in named:
        if re.fullmatch(r"[\w./-]+(/[\w.-]*|\.(py|md|toml|ini))", name):
            places = {base / name for base in (ROOT, *packages) if (base / name).exists()}
            assert places, name
            found |= places | {parent for place in places for parent in place.parents}
    for package in packages:
        inside = {path.parent for path in package.glob("*/**/__init__.py")}
        shallow = {path for path in inside if package in path.parents[:2]}
        assert (shallow | set(package.glob("[!_]*.py"))) - found == set()


def test_the_example_suites_are_valid(agentv):
    done = agentv("validate", *(path for path in EXAMPLES.iterdir() if path.name != "acme-plugin"))
    assert done.returncode == 0, done.text
