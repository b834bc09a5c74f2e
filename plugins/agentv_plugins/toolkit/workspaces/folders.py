"""A fresh working folder for each case."""

from __future__ import annotations

import re
import shutil
import warnings
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    nullcontext,
)
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agentv_core import Attachment, NoVerdictError, clip, digest, in_thread, to_json
from agentv_plugins.toolkit.finishing import to_its_end
from agentv_plugins.toolkit.scripting.command_files import script_digests, track_command
from agentv_plugins.toolkit.scripting.placeholders import fill
from agentv_plugins.toolkit.scripting.process import command_text, workspace_env
from agentv_plugins.toolkit.scripting.programs import anchored
from agentv_plugins.toolkit.scripting.shell_failures import run_script
from agentv_plugins.toolkit.workspaces import keeping
from agentv_plugins.toolkit.workspaces.diff import diff_folders
from agentv_plugins.toolkit.workspaces.opened import OPEN, Opened, outline
from agentv_plugins.toolkit.workspaces.shared import SharedFolders
from agentv_plugins.toolkit.workspaces.template import copy_template, template_files

TIME_LIMIT = 120
"""Seconds for one setup or teardown command."""

_WORKDIR = "AGENTV_ENVIRONMENT_WORKDIR"
_PLACEHOLDER = re.compile(r"\{\{\s*(workspace_path|test_id)\s*\}\}")


@dataclass
class Command:
    """A shell line or an argument list. It runs in the workspace unless it has a `cwd`."""

    command: str | list[str]
    cwd: Path | None = None
    timeout: float | None = None
    inside: str = field(default="", repr=False)
    """The folder of the workspace to run in."""


@dataclass
class FolderWorkspace:
    """A temporary copy of `template`, or an empty folder, prepared by the `setup` commands."""

    template: Path | None
    setup: Sequence[Command] = ()
    teardown: Sequence[Command] = ()
    base_dir: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    before_all: Sequence[Command] = ()
    """These prepare one copy of the template, which the cases' folders are copies of."""
    after_all: Sequence[Command] = ()
    shared: SharedFolders | None = field(default=None, repr=False, compare=False)
    """Keeps that copy from one case to the next."""
    workdir: str = ""
    """A folder that the preparation may make in the copy. If it does, the target works there."""
    left_out: Sequence[str] = ()
    """Files and folders of the template that the cases must not see."""
    test_files: Collection[Path] = field(default=(), repr=False, compare=False)
    """The files of the tests and their checks, also left out. The loader adds each as it reads."""

    def __post_init__(self) -> None:
        self._track()

    @property
    def _commands(self) -> Sequence[Command]:
        return (*self.before_all, *self.setup, *self.teardown, *self.after_all)

    def _track(self) -> None:
        for each in self._commands:
            track_command(each.command, self.env, self.base_dir / (each.cwd or ""), self.base_dir)

    @asynccontextmanager
    async def open(self, test_id: str) -> AsyncIterator[Path]:
        """A prepared folder for one case. It is torn down and removed afterwards."""
        self._track()
        async with AsyncExitStack() as stack:
            source = self._source
            if self.shared or self.before_all or self.after_all:
                source = await self.original(stack)
            copy = self._copy(source, self.setup, self.teardown, test_id, test_id)
            top, differs = await stack.enter_async_context(copy)
            inner = (top / self.workdir).resolve()
            folder = inner if inner.is_dir() and inner.is_relative_to(top) else top
            OPEN[folder] = Opened(top, self._source, await in_thread(lambda: outline(top)))
            stack.callback(OPEN.pop, folder)
            left_out = [*self.left_out, *self._test_files_inside()]
            for path in (top / name for name in left_out):
                shutil.rmtree(path, ignore_errors=True)
                path.unlink(missing_ok=True)
            if differs or left_out or self.setup or source != self._source:
                await _remember(folder)
            yield folder

    def _test_files_inside(self) -> list[str]:
        if not (self.test_files and self._source):
            return []
        root, files = self._source.resolve(), filter(Path.is_file, list(self.test_files))
        # A link that leads out of the template becomes a copy, so both of its ends count.
        places = (each for p in files for each in (p.resolve(), p.parent.resolve() / p.name))
        return [str(path.relative_to(root)) for path in places if root in path.parents]

    async def original(self, stack: AsyncExitStack) -> Path:
        """The folder that `before_all` prepared. Unless it is `shared`, `stack` tears it down."""
        once = (self.before_all, self.after_all)

        @asynccontextmanager
        async def make() -> AsyncIterator[Path]:
            async with self._copy(self._source, *once, "__before_all__", "__after_all__") as made:
                yield made[0]

        key = repr((self._source, any(once) and (once, self.env)))
        return await (self.shared or SharedFolders()).get(key, make, stack)

    @asynccontextmanager
    async def _copy(
        self,
        source: Path | None,
        setup: Sequence[Command],
        teardown: Sequence[Command],
        first_id: str,
        last_id: str,
    ) -> AsyncIterator[tuple[Path, bool]]:
        """The folder, and whether the copying itself made it differ from its source."""
        root = TemporaryDirectory(prefix="agentv-", ignore_cleanup_errors=True)
        folder = Path(root.name).resolve() / "workspace"
        try:
            differs = await to_its_end(in_thread(lambda: _copy_template(source, folder)))
            # A server that the setup starts lives as long as the folder.
            with ExitStack() as servers:
                try:
                    for command in setup:
                        await self._run("setup", command, folder, first_id, servers)
                    yield folder, differs
                finally:
                    await to_its_end(self._tear_down(teardown, folder, last_id))
        finally:
            await to_its_end(in_thread(root.cleanup))

    def changes(self, folder: Path) -> str:
        """Taken once, so that no check sees what another check left in the folder."""
        if (opened := OPEN[folder]).diff is None:
            opened.diff = diff_folders(opened.before, opened.top)
        return opened.diff

    def keep(self, folder: Path) -> dict[str, Any]:
        """The target's files, as data for the row."""
        return keeping.keep(OPEN[folder])

    def restore(self, folder: Path, kept: Mapping[str, Any], inputs: Sequence[Attachment]) -> None:
        """Put back what `keep` gave."""
        keeping.restore(folder, kept, inputs)

    @property
    def _source(self) -> Path | None:
        return self.base_dir / self.template if self.template else None

    async def _tear_down(self, commands: Sequence[Command], folder: Path, test_id: str) -> None:
        for command in commands:
            try:
                await self._run("teardown", command, folder, test_id, None)
            except NoVerdictError as error:
                # It ran after the checks, so their verdict does not rest on it.
                warnings.warn(f"{test_id}: {error}", stacklevel=1)

    async def _run(
        self, stage: str, command: Command, folder: Path, test_id: str, linger: ExitStack | None
    ) -> None:
        facts = {"workspace_path": str(folder), "test_id": test_id}
        cwd = self.base_dir / command.cwd if command.cwd else folder / command.inside
        line = anchored(command.command, self.base_dir, cwd)
        line, values = fill(line, _PLACEHOLDER, lambda found: facts[found[1]])
        try:
            done, doubt = await run_script(
                line,
                "setup" if stage == "setup" else "target",  # a teardown does all that it can
                cwd=cwd,
                timeout=command.timeout or TIME_LIMIT,
                env={**self.env, **values, **workspace_env(folder), _WORKDIR: str(folder)},
                stdin=to_json({**facts, "environment": {"type": "host", "workdir": str(folder)}}),
                linger=linger,
            )
            if done.exit_code:
                raise NoVerdictError(done.failure)
            if doubt and stage == "setup":
                raise NoVerdictError(doubt)
        except NoVerdictError as error:
            written = clip(command_text(command.command), 80)
            raise NoVerdictError(f"the workspace's {stage} `{written}`: {error}") from None

    @cached_property
    def _fingerprint(self) -> str:
        parts = [
            f"{name} {digest(path)}"
            for name, path in template_files(self._source)
            if not name.startswith(".agentv/")
        ]
        if self.before_all or self.after_all:
            parts.append(f"once: {len(self.before_all)} {len(self.after_all)}")
        parts += filter(None, [self.workdir, *(each.inside for each in self._commands)])
        for each in self._commands:
            folders = self.base_dir, self.base_dir / (each.cwd or "")
            parts += [repr(each), *script_digests(each.command, *folders)]
        return digest(*parts)

    def __str__(self) -> str:
        return f"workspace {self._fingerprint}"


@dataclass
class OpenWorkspace:
    """Stands for a workspace that a hook has opened for its case, and will close."""

    workspace: FolderWorkspace
    folder: Path

    def open(self, test_id: str) -> AbstractAsyncContextManager[Path]:
        return nullcontext(self.folder)

    def changes(self, folder: Path) -> str:
        return self.workspace.changes(folder)

    def keep(self, folder: Path) -> dict[str, Any]:
        return self.workspace.keep(folder)

    def restore(self, folder: Path, kept: Mapping[str, Any], inputs: Sequence[Attachment]) -> None:
        self.workspace.restore(folder, kept, inputs)

    async def forget_changes(self) -> None:
        """What is in the folder now is not the target's doing."""
        await _remember(self.folder)

    def __str__(self) -> str:
        return str(self.workspace)


def _copy_template(source: Path | None, folder: Path) -> bool:
    try:
        differs = bool(source and copy_template(source, folder))
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise NoVerdictError(f"cannot copy the workspace: {clip(str(error))}") from None
    return differs


async def _remember(folder: Path) -> None:
    """Keep the folder's state, to compare with in place of the template."""
    await to_its_end(in_thread(OPEN[folder].remember))
