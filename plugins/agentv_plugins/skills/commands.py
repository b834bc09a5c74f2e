"""`agentv transpile` and `agentv convert`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import click

from agentv_core import AgentVError
from agentv_plugins.skills.reading import convert
from agentv_plugins.skills.writing import transpile, trigger_sets
from agentv_plugins.toolkit.commands.flags import FILE
from agentv_plugins.toolkit.display.console import say, warn
from agentv_plugins.toolkit.display.reporting import replacing
from agentv_plugins.toolkit.files.documents import dump_yaml


def _save(files: dict[Path, str], source: Path) -> None:
    if any(path.exists() and path.samefile(source) for path in files):
        raise AgentVError(f"that would overwrite {source} itself; write somewhere else")
    for path, text in files.items():
        differs = path.is_file() and path.read_bytes() != text.encode(errors="replace")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(text)
        say(f"{'Replaced' if differs else 'Wrote'} {path}")


@click.command("transpile", short_help="Export a suite as Agent Skills evals.json.")
@click.argument("file", type=FILE)
@click.option(
    "-d",
    "--out-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to. By default it is FILE's folder.",
)
@click.option("--stdout", is_flag=True, help="Print the one file instead of writing it.")
@click.option(
    "--expectations", is_flag=True, help="Name the list `expectations`, not `assertions`."
)
@click.option("--triggers", is_flag=True, help="Also write skill-creator's trigger sets.")
def transpile_command(
    file: Path, out_dir: Path | None, stdout: bool, expectations: bool, triggers: bool
) -> None:
    """Write FILE's tests as evals.json, one file for each skill. It needs no provider or key."""
    files: dict[str, Any] = transpile(
        file, key="expectations" if expectations else "assertions", warn=warn
    )
    if triggers:
        files = trigger_sets(files) if stdout else files | trigger_sets(files)
    texts = {
        name: json.dumps(data, ensure_ascii=False, indent=2) + "\n" for name, data in files.items()
    }
    if not stdout:
        _save({(out_dir or file.parent) / name: text for name, text in texts.items()}, file)
    elif len(texts) > 1:
        raise AgentVError(f"--stdout prints one skill, but {file} has {len(texts)}; use --out-dir")
    else:
        click.echo("".join(texts.values()), nl=False)


@click.command("convert", short_help="Turn an Agent Skills evals.json into a suite.")
@click.argument("file", type=FILE)
@click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write here instead of printing.",
)
def convert_command(file: Path, out: Path | None) -> None:
    """Print FILE, an Agent Skills evals.json, as a suite. `agentv eval` also runs it as it is."""
    text = dump_yaml(convert(file, warn=warn))
    if placeholder := re.search(r"\$\{\{\s*[A-Z_]+\s*\}\}|\{\{\s*env\b[^{}]*\}\}", text):
        warn(f"in a suite, {placeholder[0]} is replaced from the environment; in {file} it is text")
    if out:
        _save({out: text}, file)
    else:
        click.echo(text, nl=False)
