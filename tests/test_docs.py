"""The examples in the docs run, and what the docs point to exists."""

import json
import os
import re
import subprocess
import sys
import tomllib
from itertools import pairwise
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from agentv_plugins.toolkit.files.documents import parse_yaml
from support.coding_agents import load_skill, require
from support.model_server import ModelServer, verdict
from support.places import AGENTV, EXAMPLES, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
WALKTHROUGHS = (
    "history.md",
    "quickstart.md",
    "plugins.md",
    "hooks.md",
    "calibration.md",
    "comparing.md",
    "reports.md",
)
"""Pages, beside the tutorials, whose `sh` blocks make sense in order, in an empty folder."""
NEEDS_AN_AGENT = ROOT / "docs/tutorials/skill.md"
CALL_TESTS = "\nfor name, test in list(globals().items()):\n    name.startswith('test_') and test()"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, kind):
    return [part for token in tokens(page) for part in token.children or () if part.type == kind]


def shell(line):
    """What a line prints. It exits with 0, unless it ends in a comment such as `# exits with 1`."""
    path = os.pathsep.join([os.path.dirname(AGENTV), os.environ["PATH"]])
    done = subprocess.run(
        line,
        shell=True,
        env={**os.environ, "PATH": path, "COLUMNS": "100"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    stated = re.search(r"# exits with (\d)$", line)
    assert done.returncode == (int(stated[1]) if stated else 0), done.stdout
    return done.stdout


def words(printed):
    """Without the times, and the spaces that line them up."""
    return " ".join(re.sub(r"[+-]?\d[\d.]* ?m?s\b", "", printed).split())


@pytest.fixture
def follow(write, agentv, distribution):
    """Does what a page says, and holds it to the output that it shows after a command.

    A block that opens with `# name.ext`, or has that as its `title`, is saved as that file.
    """

    def follow(page):
        runs_commands, printed = page.name in WALKTHROUGHS or page.parent.name == "tutorials", ""
        for block in (token for token in tokens(page) if token.type == "fence"):
            (language, _, title), code = block.info.partition(" title="), block.content
            named = re.match(r"# ([\w./-]+\.\w+)\n", code)
            name = title.strip('"') or (named[1] if named else f"example.{language}")
            path = write(name, code.encode())
            if language == "python":
                subprocess.run([sys.executable, "-c", code + CALL_TESTS], check=True)
            elif language == "yaml" and isinstance(data := parse_yaml(code), dict):
                if "tests" in data:
                    done = agentv("validate", path)
                    require(*re.findall(r"needs the program `(\w+)`", done.text))
                    assert done.returncode == 0, done.text
            elif language == "toml" and (project := tomllib.loads(code).get("project")):
                distribution(f"example{block.map[0]}", project["entry-points"], ".")
            elif language == "text" and printed and not named:
                for line in code.splitlines():
                    assert words(line.rstrip("…")) in words(printed), printed
            is_run = language == "sh" and runs_commands
            printed = "".join(map(shell, code.splitlines())) if is_run else ""

    return follow


@each([page for page in PAGES if page != NEEDS_AN_AGENT])
def test_examples(page, follow):
    follow(page)


def test_the_tutorial_on_a_coding_agent(follow, monkeypatch):
    require("claude", "bwrap")

    def model(call):
        seen = json.dumps(call.body)
        if call.model == "gpt-5":
            return {**verdict(call), "c1": verdict(call, "[SHOP-7] Fix" in seen)["c1"]}
        if "[SHOP-12]" in seen:
            return "[SHOP-7] Fix a typo"
        if "Use when asked to write" in seen and "SHOP-7" in seen:
            return load_skill("claude-code", "commit-style")(call)
        return "Fix a typo"

    with ModelServer(model) as server:
        for vendor in ("ANTHROPIC", "OPENAI"):
            monkeypatch.setenv(f"{vendor}_API_KEY", "sk-made-up-0123456789abcdef")
            monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
        follow(NEEDS_AN_AGENT)


def test_the_readme_shows_real_output():
    """That of an example, and an excerpt of what the tutorial is held to."""
    blocks = {t.info: t.content for t in tokens(ROOT / "README.md") if t.type == "fence"}
    command, *lines = blocks["console"].splitlines()
    printed = words(shell(command.removeprefix("$ ").replace("examples", f"'{EXAMPLES}'")))
    assert [line for line in lines if words(line.rstrip("…")) not in printed] == []
    assert blocks["text"] in (ROOT / "docs/calibration.md").read_text("utf-8")


def anchors(page):
    """Those that GitHub gives the headings."""
    found = []
    for token, words in pairwise(tokens(page)):
        if token.type == "heading_open":
            text = "".join(part.content for part in words.children).lower()
            found.append(re.sub(r"[^\w -]", "", text).replace(" ", "-"))
    return [f"{a}-{n}" if (n := found[:i].count(a)) else a for i, a in enumerate(found)]


@each(PAGES)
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


def test_every_field_and_option_is_described():
    for name in ("checks.md", "commands.md"):
        rows = (ROOT / "docs" / name).read_text("utf-8").splitlines()
        assert [row for row in rows if row.endswith("|  |")] == []
