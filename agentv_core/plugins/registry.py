"""Looks up what plugins provide, and calls their hooks."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from agentv_core.common.errors import SuiteError
from agentv_core.common.keys import unknown
from agentv_core.plugins.entries import BUILT_IN, Entry, canonical, settle
from agentv_core.plugins.manager import DISABLED, Manager

_WILDCARD = re.compile(r"\[.*\]|[*?]")


def _fits(text: str, pattern: str) -> bool:
    """A pattern is slow to compile, and most are ruled out by their plain parts."""
    return all(part in text for part in _WILDCARD.split(pattern)) and fnmatchcase(text, pattern)


class Registry:
    """The class of `registry`. It reads the entry points when it is first asked something."""

    hookspecs: object
    """The module that specifies the hooks. It names every layer's types, so it sets itself here."""

    canonical = staticmethod(canonical)

    def __init__(self) -> None:
        self.local: list[object] = []
        """The plugins that `register` added."""
        self._tables: dict[str, dict[str, list[Entry]]] = {}
        self._chosen: dict[tuple[str, str], Entry] = {}
        self._implementers: dict[str, list[str]] = {}
        self._callers: dict[str, Callable[..., Any]] = {}
        self._forgetters: list[Callable[[], None]] = []

    @cached_property
    def _manager(self) -> Manager:
        manager = Manager(self.hookspecs)
        for plugin in self.local:
            manager.admit(plugin, None, None)
        return manager

    def register(self, plugin: object) -> None:
        """Add a module or object of hooks that is not installed as a distribution."""
        self._manager.admit(plugin, None, None)
        self.local.append(plugin)
        self._changed()

    def unregister(self, plugin: object) -> None:
        """Take away what `register` added."""
        self._manager.unregister(plugin)
        self.local.remove(plugin)
        self._changed()

    def disable(self, *names: str) -> None:
        """Turn off plugins, here and in child processes, by their name or their distribution's."""
        os.environ[DISABLED] = ",".join(filter(None, (os.environ.get(DISABLED), *names)))
        self.__dict__.pop("_manager", None)
        self._changed()

    def on_change(self, forget: Callable[[], None]) -> None:
        """Have a cache of what plugins made cleared whenever the plugins change."""
        self._forgetters.append(forget)

    def _changed(self) -> None:
        for known in (self._tables, self._chosen, self._implementers, self._callers):
            known.clear()
        for forget in self._forgetters:
            forget()

    @property
    def plugins(self) -> list[tuple[str, str, bool]]:
        """The distribution and name of each installed plugin, and whether it is enabled."""
        enabled = set(map(id, self._manager.points))
        installed = self._manager.installed
        return [(p.dist.name if p.dist else "", p.name, id(p) in enabled) for p in installed]

    @property
    def broken(self) -> dict[str, str]:
        """The cause for each module of hooks that could not be used."""
        self.entries("graders")
        return self._manager.broken

    def broken_note(self) -> str:
        """A remark for a "not found" message, when a plugin out of use may be the reason."""
        causes = "; ".join(f"{plugin}: {cause}" for plugin, cause in self._manager.broken.items())
        note = f" (these plugins could not be loaded: {causes})" if causes else ""
        return note + (f" (disabled: {names})" if (names := os.environ.get(DISABLED)) else "")

    def call(self, hook: str, **arguments: object) -> Any:
        """Call a hook through pluggy: its first answer, or for some hooks the list of them all."""
        if (caller := self._callers.get(hook)) is None:
            caller = self._callers[hook] = self._manager.caller(f"agentv_{hook}")
        return caller(**arguments)

    def require(self, hook: str, **arguments: object) -> Any:
        """The first answer to a hook that some plugin must answer."""
        if (answer := self.call(hook, **arguments)) is None:
            raise SuiteError(f"no plugin answers the hook agentv_{hook}{self.broken_note()}")
        return answer

    def implementers(self, hook: str) -> list[str]:
        """The distributions that implement a hook. What `register` added is `local`."""
        if (names := self._implementers.get(hook)) is None:
            manager = self._manager
            impls = getattr(manager.hook, f"agentv_{hook}").get_hookimpls()
            origins = {id(origin): origin for origin in (manager.origins[i.plugin] for i in impls)}
            names = self._implementers[hook] = [
                BUILT_IN if origin is manager.own else canonical(origin.name) if origin else "local"
                for origin in origins.values()
            ]
        return names

    def _table(self, kind: str) -> dict[str, list[Entry]]:
        if kind not in self._tables:
            table: dict[str, list[Entry]] = {}
            for entry in self._manager.entries(kind):
                table.setdefault(canonical(entry.name), []).append(entry)
            self._tables[kind] = table
        return self._tables[kind]

    def entries(self, kind: str) -> list[Entry]:
        """Everything of one kind. Each has a `name` and a `distribution`, and a lazy `value`."""
        return [entry for holders in self._table(kind).values() for entry in holders]

    def has(self, kind: str, name: str) -> bool:
        """Whether anything of this kind has the name."""
        return canonical(name).rpartition("/")[2] in self._table(kind)

    def load(self, kind: str, name: str) -> Any:
        """What a name, or `distribution/name`, stands for."""
        if (entry := self._chosen.get((kind, name))) is None:
            distribution, _, bare = canonical(name).rpartition("/")
            holders = self._table(kind).get(bare, [])
            if distribution:
                holders = [entry for entry in holders if entry.distribution == distribution]
            if not holders:
                what = "check type" if kind == "graders" else kind.removesuffix("s")
                problem = unknown(what, name, self._table(kind))
                advice = "" if ";" in problem else "; `agentv plugins` lists those installed"
                raise SuiteError(problem + advice + self.broken_note())
            entry = self._chosen[kind, name] = settle(name, holders)
        return entry.value

    def matching(self, kind: str, text: str) -> list[list[Entry]]:
        """The entries whose patterns match, in groups of equal specificity, the best first."""
        ranks: dict[int, list[Entry]] = {}
        for entry in self.entries(kind):
            fits = [p for p in entry.name.lower().split() if _fits(text.lower(), p)]
            if fits:
                ranks.setdefault(max(len(p.replace("*", "")) for p in fits), []).append(entry)
        return [ranks[rank] for rank in sorted(ranks, reverse=True)]

    def match(self, kind: str, text: str) -> Any | None:
        """What the most specific matching pattern stands for."""
        if not (groups := self.matching(kind, text)):
            return None
        chosen, own = settle(text, groups[0]), self._manager.own
        # A built-in `*` only takes what is left over, so nothing is taken away from it.
        passed_over = (entry for group in groups[1:] for entry in group if entry.name != "*")
        if chosen.origin is not own and any(entry.origin is own for entry in passed_over):
            message = f"the plugin {chosen.distribution} handles '{chosen.name}' in place of agentv"
            warnings.warn(message, stacklevel=1)
        return chosen.value


registry = Registry()
"""Everything that plugins provide. A hook or a kind is named without its `agentv_`."""
