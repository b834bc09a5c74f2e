"""Writes the reference pages from the source: `python docs/generate.py`."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import griffe

ROOT = Path(__file__).resolve().parent.parent
TOOLKIT = "agentv_plugins.toolkit"

SECTIONS = {
    "api": "Grading and evaluating",
    "storage": "Stored runs",
    "model": "Targets, messages and results",
    "grading": "Graders",
    "suites": "Suites and loaders",
    "hookspecs": "Plugins",
    "plugins": "Plugins",
    "running": "Running cases",
    "calling": "Running cases",
    "analysis": "Analysis",
    "common": "Errors and helpers",
}
"""The heading for each layer of the core, in the order that a reader needs them."""

API = """\
# API reference

These are all the names that `agentv_core` exports, and every hook. Import them from `agentv_core`
itself, since its modules may change. [Python](python.md), [plugins](plugins.md) and
[hooks](hooks.md) show them in use. `python docs/generate.py` writes this page from the source.
"""
HANDED = "The signatures above name these. They are not exported."
TOOLS = f"""\
# Toolkit reference

`{TOOLKIT}` holds what the built-in plugins share, and your [plugin](plugins.md) may use
it too. Import each name from the module that it is listed under. A name that is not on this page
is private. `python docs/generate.py` writes this page from the source.
"""
COMMANDS = """\
# Command reference

This page lists every command and option, as `agentv COMMAND --help` prints them. Wherever a command
takes a `RUN`, you can [name it in several ways](history.md). [Running suites](running.md) explains
the exit statuses. `python docs/generate.py` writes this page from the source.
"""


def load(package: str) -> griffe.Module:
    return griffe.load(package, search_paths=[ROOT, ROOT / "plugins"], allow_inspection=False)


def imported(folder: Path) -> set[str]:
    """The dotted names that the code in a folder takes from other modules."""
    found = set()
    for path in folder.rglob("*.py"):
        if "toolkit" in path.relative_to(folder).parts:
            continue
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        names = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        found |= {*names.values()} | {
            f"{names[node.value.id]}.{node.attr}"
            for node in nodes
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in names
        }
    return found


def _keyword(item: griffe.Object, name: str) -> object:
    """An argument of the `Field(...)` or `field(...)` that defines an attribute."""
    arguments = getattr(item.value, "arguments", ()) if item.is_attribute else ()
    return next((a.value for a in arguments if getattr(a, "name", None) == name), None)


def _words(item: griffe.Object) -> str:
    if item.docstring:
        return item.docstring.value
    return ast.literal_eval(str(_keyword(item, "description") or "''"))


def _signature(item: griffe.Object) -> str:
    if item.is_class:
        bases = ", ".join(map(str, item.bases))
        return f"{'@dataclass ' * ('dataclass' in item.labels)}class {item.name}" + (
            f"({bases})" if bases else ""
        )
    if item.is_function:
        text = re.sub(r"\((self|cls)(, |(?=\)))", "(", item.signature(), count=1)
        kinds = [kind for kind in ("classmethod", "staticmethod", "async") if kind in item.labels]
        return " ".join([*kinds, text])
    value = item.value
    if str(value).lower().startswith("field("):
        factory = _keyword(item, "default_factory")
        value = f"{factory}()" if factory else _keyword(item, "default")
        value = "..." if str(value).startswith("_") else value
    if item.parent.is_class and "class-attribute" not in item.labels and not item.annotation:
        value = None  # set by a method
    text = f"{item.name}: {item.annotation}" if item.annotation else item.name
    if "property" in item.labels:
        text = f"property {text}"
    elif item.parent.is_class and item.annotation and "instance-attribute" not in item.labels:
        text = f"classvar {text}"
    return f"{text} = {value}" if value is not None and len(str(value)) < 80 else text


def _members(item: griffe.Object) -> list[griffe.Object]:
    if item.is_attribute and isinstance(item.value, griffe.ExprCall):  # such as `registry`
        item = item.parent.members.get(str(item.value.function), item)
    if item.is_alias or not item.is_class:
        return []
    return [
        member
        for name, member in item.members.items()
        if (name == "__init__" and member.lineno) or not name.startswith(("_", "model_"))
    ]


def _entry(item: griffe.Object) -> Iterator[str]:
    signature = _signature(item)
    yield from (f"### `{item.name}`", f"`{signature}`" * (signature != item.name), _words(item))
    yield "\n".join(
        f"- `{_signature(member)}`" + re.sub(r"\s*\n\s*", " ", f" {_words(member)}").rstrip()
        for member in _members(item)
    )


def _handed(items: list[griffe.Object], core: griffe.Module) -> list[griffe.Object]:
    """The core's other types that these inherit from, hold in a field, take or return."""
    found = {}
    for item in items:
        parts = (item, *_members(item))
        types = [getattr(part, "annotation", None) for part in parts]
        types += [each.annotation for part in parts if part.is_function for each in part.parameters]
        for annotation in (*types, *getattr(item, "bases", ())):
            for name in annotation.iterate(flat=True) if hasattr(annotation, "iterate") else ():
                path = getattr(name, "canonical_path", "")
                if re.fullmatch(r"agentv_core\..*\.[A-Z]\w+", path):
                    found[path] = core.modules_collection[path]
    return sorted(
        (item for item in found.values() if item not in items), key=lambda item: item.name
    )


def _page(preface: str, sections: dict[str, tuple[str, Iterable[griffe.Object]]]) -> str:
    index, body = ["| Section | Names |", "|---|---|"], []
    for title, (words, items) in sections.items():
        anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        index.append(f"| [{title}](#{anchor}) | {', '.join(f'`{i.name}`' for i in items)} |")
        body += [f"## {title}", words, *(part for item in items for part in _entry(item))]
    return "\n\n".join(filter(None, [preface.strip(), "\n".join(index), *body])) + "\n"


def api() -> str:
    core = load("agentv_core")
    exports = [core[str(name)].final_target for name in core.exports]
    sections = {title: ("", []) for title in SECTIONS.values()}
    for item in exports:
        sections[SECTIONS[item.path.split(".")[1]]][1].append(item)
    hooks = [item for name, item in core["hookspecs"].members.items() if name.startswith("agentv_")]
    sections["Hooks"] = (_words(core["hookspecs"]), hooks)
    sections["Other types"] = (HANDED, _handed(exports, core))
    return _page(API, sections)


def toolkit() -> str:
    """Its public names are those that a built-in plugin uses."""
    plugins, sections = load("agentv_plugins"), {}
    for path in sorted(imported(ROOT / "plugins"), key=lambda path: path.rsplit(".", 1)):
        module, _, name = path.rpartition(".")
        if module.startswith(TOOLKIT) and not name.startswith("_"):
            owner = plugins.modules_collection[module]
            if owner.is_module and not (item := owner[name]).is_module:
                sections.setdefault(f"`{module}`", (_words(owner), []))[1].append(item)
    return _page(TOOLS, sections)


def checks() -> str:
    from agentv_plugins.commands.plugins.reference import reference

    return reference()


def _command(command: click.Command, ctx: click.Context) -> Iterator[str]:
    yield f"## `{ctx.command_path}`"
    yield f"```text\n{' '.join([ctx.command_path, *command.collect_usage_pieces(ctx)])}\n```"
    yield inspect.cleandoc(command.help or "").replace("\b\n", "")
    options = [p.get_help_record(ctx) for p in command.params if isinstance(p, click.Option)]
    if rows := [(f"`{usage}`", words) for usage, words in filter(None, options)]:
        cells = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)
        yield "| Option | Effect |\n|---|---|\n" + "\n".join(f"| {row} |" for row in cells)
    for name in command.list_commands(ctx) if isinstance(command, click.Group) else ():
        inner = command.get_command(ctx, name)
        yield from _command(inner, click.Context(inner, ctx, name))


def commands() -> str:
    from agentv_core.cli import shell

    parts = _command(shell, click.Context(shell, info_name="agentv"))
    return "\n\n".join(filter(None, [COMMANDS.strip(), *parts])) + "\n"


PAGES = {"api.md": api, "toolkit.md": toolkit, "checks.md": checks, "commands.md": commands}

if __name__ == "__main__":
    for page, make in PAGES.items():
        (ROOT / "docs" / page).write_text(make(), "utf-8", newline="\n")
