"""Gives pluggy the installed plugins, such that a broken one takes no other down with it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import Any

import pluggy
from importlib_metadata import Distribution, EntryPoint, entry_points

from agentv_core.common.errors import AgentVError, explain
from agentv_core.common.keys import unknown
from agentv_core.plugins.entries import Entry, canonical

DISABLED = "AGENTV_DISABLE_PLUGINS"
_GROUPS = ("agentv", "agentv.graders", "agentv.bundles")


def _blamed(hook: str, impl: pluggy.HookImpl) -> Callable[..., object]:
    """An outsider's hook, whose crash is a message that names it."""
    function = impl.function

    def blamed(*arguments: object) -> object:
        try:
            return function(*arguments)
        except AgentVError:
            raise
        except Exception as error:
            module = getattr(function, "__module__", impl.plugin_name)
            raise AgentVError(f"the hook {hook} of {module} failed: {explain(error)}") from error

    return blamed


class Manager(pluggy.PluginManager):
    """pluggy's own loader stops at the first broken plugin, and drops one of two with one name."""

    def __init__(self, hookspecs: object) -> None:
        super().__init__("agentv")
        self.add_hookspecs(hookspecs)  # type: ignore[arg-type]
        self.broken: dict[str, str] = {}
        """The cause for each module of hooks that could not be used."""
        self.origins: dict[object, Distribution | None] = {}
        self._announcers: dict[tuple[str, int], Distribution | None] = {}
        # pluggy calls the last plugin first, so an outsider is asked before a built-in.
        for point in sorted(self.points, key=lambda point: point.dist is not self.own):
            if point.group == "agentv":
                try:
                    self.admit(point.load(), point.value, point.dist)
                except (Exception, SystemExit) as error:
                    self._note_broken(point.dist, point.value, error)

    @cached_property
    def installed(self) -> list[EntryPoint]:
        return [point for point in entry_points() if point.group in _GROUPS]

    @cached_property
    def own(self) -> Distribution | None:
        """agentv's distribution. Reading a name is slow, so it is told by what it announces."""
        ours = [point.dist for point in self.installed if point.value.startswith("agentv_plugins.")]
        return max(ours, key=ours.count, default=None)

    @cached_property
    def points(self) -> list[EntryPoint]:
        """The installed ones, less those disabled by their own name or their distribution's."""
        if not (disabled := set(canonical(os.environ.get(DISABLED, "")).replace(",", " ").split())):
            return self.installed
        names = [
            {canonical(p.name), canonical(p.dist.name if p.dist else "")} for p in self.installed
        ]
        for name in sorted(disabled.difference(*names)):
            warnings.warn(
                f"cannot disable an {unknown('plugin', name, set().union(*names))}", stacklevel=1
            )
        return [
            point for point, own in zip(self.installed, names, strict=True) if not own & disabled
        ]

    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Most of a module's names are Python's own, and pluggy is slow to rule each out."""
        return None if name.startswith("__") else super().parse_hookimpl_opts(plugin, name)

    def admit(self, plugin: object, name: str | None, origin: Distribution | None) -> None:
        """Register a plugin, or raise and leave no trace of it."""
        try:
            self.register(plugin, name)
            if origin is None or origin is not self.own:  # it looks at every hook each time
                self.check_pending()
            for hook in self.get_hookcallers(plugin) or ():
                for impl in hook.get_hookimpls():
                    if impl.plugin is plugin:
                        self._adapt(hook, impl, origin)
        except (pluggy.PluginValidationError, AgentVError):
            self.unregister(plugin)
            raise
        self.origins[plugin] = origin

    def _adapt(
        self, hook: pluggy.HookCaller, impl: pluggy.HookImpl, origin: Distribution | None
    ) -> None:
        wraps, function = impl.wrapper or impl.hookwrapper, impl.function
        if hook.name.startswith("agentv_around_"):
            if wraps:
                raise AgentVError(
                    f"{hook.name} is a context manager already; remove `wrapper=True`"
                )
            if iscoroutinefunction(function):
                raise AgentVError(f"{hook.name} is async, so it needs a `yield`")
        elif not wraps and hook.spec:
            is_async = iscoroutinefunction(function) and hook.name != "agentv_analyze"
            yields = isgeneratorfunction(function) and hook.spec.argnames
            if is_async or yields or isasyncgenfunction(function):  # its body would never run
                raise AgentVError(f"{hook.name} must be a plain function, with no async or yield")
            if not hook.spec.argnames:
                setattr(impl, "function", self._isolated(impl, origin))  # noqa: B010
            elif origin is not self.own:
                setattr(impl, "function", _blamed(hook.name, impl))  # noqa: B010

    def _isolated(self, impl: pluggy.HookImpl, origin: Distribution | None) -> Callable[[], Any]:
        """A table hook that notes whose entries these are, and gives none if it fails."""
        announce: Callable[[], Any] = impl.function

        def isolated() -> Mapping[str, object] | None:
            try:
                table = dict(announce() or {})
            except Exception as error:
                self._note_broken(origin, impl.plugin_name, error)
                return None
            self._announcers.update({(name, id(item)): origin for name, item in table.items()})
            return table

        return isolated

    def caller(self, name: str) -> Callable[..., Any]:
        """A hook. If its one answer can only come from one built-in, it is that very function."""
        hook: pluggy.HookCaller = getattr(self.hook, name)
        match hook.get_hookimpls():
            case [only] if hook.spec and hook.spec.opts.get("firstresult"):
                is_plain = only.argnames == hook.spec.argnames and not (
                    only.wrapper or only.hookwrapper
                )
                if is_plain and self.own and self.origins[only.plugin] is self.own:
                    return only.function
        return hook

    def entries(self, kind: str) -> list[Entry]:
        """What the entry points and the table hook of one kind announce."""
        found = [
            Entry(kind, point.name, f"{point.module}:{point.attr or ''}", point.dist)
            for point in self.points
            if point.group == f"agentv.{kind}"
        ]
        for table in reversed(self._tables(getattr(self.hook, f"agentv_{kind}"))):
            found += [
                Entry(kind, name, item, self._announcers.get((name, id(item))))
                for name, item in table.items()
            ]
        return found

    def _tables(self, hook: pluggy.HookCaller) -> list[dict[str, object]]:
        try:
            return [dict(table) for table in hook()]
        except Exception as error:  # the plain ones are isolated, so it is a wrapper's
            wrappers = [impl for impl in hook.get_hookimpls() if impl.wrapper or impl.hookwrapper]
            for impl in wrappers:
                self._note_broken(self.origins[impl.plugin], impl.plugin_name, error)
            tables: list[dict[str, object]] = self.subset_hook_caller(
                hook.name, [i.plugin for i in wrappers]
            )()
            return tables

    def _note_broken(self, origin: Distribution | None, module: str, error: BaseException) -> None:
        self.broken[f"{origin.name} ({module})" if origin else module] = explain(error)
