"""`agentv plugins`."""

from __future__ import annotations

import keyword
import os
import re
from pathlib import Path
from string import Template
from typing import Any

import click

from agentv_core import AgentVError, Scope, SuiteError, registry
from agentv_plugins.commands.plugins.reference import reference
from agentv_plugins.toolkit.display.console import say, table

_KINDS = (
    *("graders", "bundles", "aggregators", "loaders", "result_loaders", "exporters"),
    *("targets", "executors", "rules", "commands"),
)


def _fault(entry: Any) -> str | None:
    try:
        if entry.kind == "graders":
            Scope.grader_class(entry.value)
        elif entry.kind == "bundles":
            if not (isinstance(entry.value, Path) and entry.value.is_file()):
                return f"the bundle '{entry.name}' is not the Path of a file: {entry.value!r}"
        else:
            _ = entry.value
    except SuiteError as error:
        return str(error)
    return None


@click.group("plugins", invoke_without_command=True, short_help="List plugins, or start a new one.")
@click.pass_context
def command(ctx: click.Context) -> None:
    """List everything that the installed plugins provide, and any that are broken."""
    if ctx.invoked_subcommand:
        return
    rows, faults = [["kind", "distribution", "version", "name"]], []
    for kind in _KINDS:
        entries = sorted(registry.entries(kind), key=lambda e: (e.distribution, e.name))
        names = [registry.canonical(entry.name) for entry in entries]
        for entry in entries:
            name = entry.name
            if (
                names.count(registry.canonical(name)) > 1
                and "*" not in name
                and entry.distribution != "agentv"
            ):
                name += f" (a shared name: write {entry.distribution}/{name})"
            if fault := _fault(entry):
                faults.append(fault)
                name += " (broken)"
            rows.append([kind[:-1].replace("_", " "), entry.distribution, entry.version, name])
    table(rows)
    say("\nPlugins, by the name that `agentv --disable-plugin` takes", bold=True)
    owners: dict[str, list[str]] = {}
    for distribution, name, enabled in registry.plugins:
        owners.setdefault(distribution, []).append(name if enabled else f"{name} (disabled)")
    for distribution, names in owners.items():
        say(f"  {distribution}: {', '.join(names)}")
    faults += [f"{plugin} cannot be loaded: {cause}" for plugin, cause in registry.broken.items()]
    if faults:
        say("\nBroken", "red", bold=True)
        for fault in faults:
            say(f"  {fault}")


@command.command("reference")
@click.argument("types", metavar="[TYPE]...", nargs=-1)
def reference_command(types: tuple[str, ...]) -> None:
    """Print the fields of these check types, or of all, as Markdown."""
    click.echo(reference(types), nl=False)


@command.command("new")
@click.argument("name")
def new_command(name: str) -> None:
    """Write an installable package with one grader, of the type NAME, and its test."""
    folder, kind = Path(name), registry.canonical(Path(name).name).removeprefix("agentv-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", kind) or kind.startswith("not-"):
        raise AgentVError(f"'{name}' must be letters, digits and hyphens, and not start with not-")
    if registry.has("graders", kind):
        raise AgentVError(f"the type '{kind}' exists already; choose another name")
    if folder.exists() and any(folder.iterdir()):
        raise AgentVError(f"{folder} exists already; choose another name, or move it away")
    # The prefix keeps the package from taking the name of another, such as `json`.
    distribution = f"agentv-{kind}"
    title = "".join(word.capitalize() for word in kind.split("-"))
    words = {
        "type": kind,
        "distribution": distribution,
        "module": distribution.replace("-", "_"),
        "cls": f"{title}Check"
        if keyword.iskeyword(title) or title in ("Grader", "Context")
        else title,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(Path(__file__).with_name("package_files").glob("*.txt")):
        path = folder / source.stem.replace("MODULE", words["module"])
        path.write_text(Template(source.read_text("utf-8")).substitute(words), "utf-8")
        say(f"Wrote {path}")
    local = os.path.join(".", folder)  # pip would download a bare name
    say(f"\nInstall and test it with: pip install -e {local} pytest && pytest {folder}")
