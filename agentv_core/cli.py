"""The `agentv` command: a shell that finds its subcommands in the registry."""

from __future__ import annotations

import gc
import io
import signal
import sys
import warnings
from typing import Any

import click

from agentv_core.common.errors import AgentVError, explain
from agentv_core.common.keys import unknown
from agentv_core.common.secrets import redact, remember_environment
from agentv_core.plugins.registry import registry

CRASHED = 70
INTERRUPTED = 130


def _safe(text: str) -> str:
    """A message may quote a dataset or an output."""
    return AgentVError.printable(redact(text))


class _Shell(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({entry.name for entry in registry.entries("commands")})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not registry.has("commands", cmd_name):
            if ctx.resilient_parsing:
                return None
            ctx.fail(unknown("command", cmd_name, self.list_commands(ctx)) + registry.broken_note())
        try:
            command: click.Command = registry.load("commands", cmd_name)
        except AgentVError as error:
            cause = error

            def broken(**_: object) -> None:
                raise cause

            anything = {"ignore_unknown_options": True, "allow_extra_args": True}
            return click.Command(cmd_name, anything, broken, help="(cannot be loaded)")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise
        except (AgentVError, OSError) as error:
            named = isinstance(error, OSError) and error.filename
            message = f"{error.filename}: {error.strerror}" if named else explain(error)  # type: ignore[union-attr]
            click.echo(f"{click.style('error:', 'red', bold=True)} {_safe(message)}", err=True)
            ctx.exit(2)


def _disable(_ctx: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> None:
    if names:
        registry.disable(*names)


@click.group("agentv", cls=_Shell, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agentv", message="agentv %(version)s")
@click.option(
    "--disable-plugin",
    metavar="NAME",
    multiple=True,
    expose_value=False,
    callback=_disable,
    help="Turn off a plugin or a distribution, as `agentv plugins` names it. Repeatable.",
)
def shell() -> None:
    """Evaluate LLMs and agents, and get verdicts to gate a release on."""


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"{click.style('warning:', 'yellow')} {_safe(str(message))}", err=True)


def main() -> None:
    warnings.showwarning = _show_warning
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    remember_environment()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Rows make few cycles, so frequent collections would only walk the imports and the suite again.
    gc.freeze()
    gc.set_threshold(20_000, 100)
    try:
        shell()
    except Exception:
        import traceback

        # Status 1 would read as a failed check.
        click.echo(_safe(traceback.format_exc()), err=True)
        sys.exit(CRASHED)
    finally:
        gc.freeze()
