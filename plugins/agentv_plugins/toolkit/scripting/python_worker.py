"""The program of a Python host: it runs a user's file, or inline snippets, for agentv.

It may run under the user's own interpreter, so it imports only the standard library, and as little
of that as it can. Requests and replies are lines of JSON. All of the user's code runs on the main
thread, and a call is announced before any of it runs.
"""

from __future__ import annotations

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # or this file's neighbours would hide the user's modules

import json
import os
import threading
from collections.abc import Collection, Sequence
from enum import Enum
from functools import lru_cache, reduce
from queue import SimpleQueue
from time import perf_counter
from types import CodeType, FunctionType, GeneratorType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INLINE = "<inline>"
"""The name that stands for a file when the code is written in the suite."""
_ONLY_AST = 0x400
_VARARGS = 0x04
_COROUTINE = 0x80
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")
_TEXTS = (".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt", ".yaml", ".yml", ".toml")
"""Prompts and settings. Other data may be a cache or a log, whose change is no edit."""
_MOST_TEXTS = 200
_WRITING = os.O_WRONLY | os.O_RDWR
_SCALARS = {"date", "time", "timedelta", "Decimal", "Fraction", "UUID", "PurePath"}
_ENVELOPE = {"output", "error", "pass", "pass_", "passed"}


@lru_cache(maxsize=4096)
def compile_snippet(body: str) -> CodeType:
    """Code that defines `main(output, context)`. Grafted, since indenting would alter strings."""
    tree: Any = compile("def main(output, context): pass", INLINE, "exec", _ONLY_AST)
    parsed: Any = compile(body, INLINE, "exec", _ONLY_AST, dont_inherit=True)
    tree.body[0].body = parsed.body or tree.body[0].body
    code: CodeType = compile(tree, INLINE, "exec", dont_inherit=True)
    return code


class NotDataError(TypeError):
    """A result holds something that is neither text nor data."""


def _plain(value: Any) -> Any:
    kind = type(value)
    for method in ("model_dump", "tolist"):
        if hasattr(kind, method):
            return getattr(value, method)()
    if hasattr(kind, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(kind, "keys"):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    if any(base.__name__ in _SCALARS for base in kind.__mro__):
        return str(value)
    if isinstance(value, Collection) and not isinstance(value, (bytes, bytearray, type)):
        return list(value)
    if hasattr(value, "cr_code"):
        value.close()  # or Python would warn of it as well
    raise NotDataError(f"it returned a value of type {kind.__name__}, not text or data")


def _lenient(value: Any) -> Any:
    try:
        return _plain(value)
    except NotDataError:
        return str(value) or repr(value)


_encode = json.JSONEncoder(default=_lenient).encode
_encode_data = json.JSONEncoder(default=_plain).encode
_decode = json.JSONDecoder().decode


def require_data(result: Any) -> None:
    """Raise unless a result is text or data. What an envelope has beside its output may be more."""
    if isinstance(result, dict) and result.keys() & _ENVELOPE:
        result = result.get("output")
    if isinstance(result, float) and not abs(result) < float("inf"):
        raise NotDataError(f"it returned {result}, not a finite number")
    if not isinstance(result, (str, int)):
        _encode_data(result)


def arranged(names: list[str], args: list[Any]) -> list[Any]:
    """The arguments for fewer parameters than there are. `context` always means the last."""
    return [args[-1] if name in ("context", "ctx") else args[i] for i, name in enumerate(names)]


def _fitted(function: Any, args: list[Any]) -> list[Any]:
    """As many of the arguments as the function takes."""
    if isinstance(function, FunctionType) and not function.__code__.co_flags & _VARARGS:
        names = list(function.__code__.co_varnames[: function.__code__.co_argcount])
        needed = len(names) - len(function.__defaults__ or ())
    else:
        from inspect import signature

        given = signature(function).parameters.values()
        if any(each.kind == each.VAR_POSITIONAL for each in given):
            return args
        names = [each.name for each in given if each.kind < each.VAR_POSITIONAL]
        needed = sum(each.default is each.empty for each in given if each.name in names)
    if len(names) >= len(args):
        return args
    while len(names) > max(needed, 1) and names[-1] not in ("options", "context", "ctx"):
        names.pop()
    return arranged(names, args)


class _UnusableError(Exception):
    """There is no function to call."""


class _Lacking(dict):  # type: ignore[type-arg]  # the user's Python may be old
    """A part of a check's context. A check that took what it lacks for nothing would pass."""

    path: Sequence[str] = ()

    def __reduce__(self) -> Any:  # another process does not have this class
        return dict, (dict(self),)

    def __missing__(self, key: str) -> Any:
        self.get(key)
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        if key in self.path[-1:]:
            said = ".".join(self.path)
            advice = "read `toolCalls`, or have `transformResponse` return what you need"
            raise _UnusableError(f"agentv does not keep context.{said}; {advice}")
        return super().get(key, default)


def _forbid_unkept(context: dict[str, Any]) -> None:
    for path in context.pop("__unkept", ()):
        *above, owner, name = path
        holder = reduce(lambda on, key: on[key], above, context)
        if owner in holder and name not in holder[owner]:
            holder[owner] = _Lacking(holder[owner])
            holder[owner].path = path


class _Worker:
    def __init__(self, path: str) -> None:
        self.path = path
        self.requests = os.fdopen(os.dup(0), "rb")
        self.replies = os.fdopen(os.dup(1), "wb")
        self.module: ModuleType | None = None
        self.loop: Any = None
        self.tasks: set[Any] = set()
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        self.ran: list[str] = []
        """Files of code that ran, or failed to compile, and that agentv is yet to hear of."""
        self.seen: set[str] = {INLINE}
        self.read: dict[str, bool] = {}
        """The prompts and settings that the code opened, and whether agentv has heard of each."""
        self.written: set[str] = set()
        self.workspaces: tuple[str, ...] = ()

    def run(self) -> None:
        # The user's code reads nothing and prints to stderr, so it cannot touch the protocol.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: os.dup2(0, self.replies.fileno()))
        sys.path.insert(len(sys.path) if self.inline else 0, os.path.dirname(self.path))
        sys.path.append(os.getcwd())
        sys.argv = [self.path]
        sys.addaudithook(self.audit)
        threading.Thread(target=self.listen, daemon=True).start()
        try:
            self.load()
        except _UnusableError:
            self.send({"loaded": False})
        else:
            self.send({"loaded": True})
        while request := self.inbox.get():
            self.begin(request)
            while self.tasks and self.inbox.empty():
                self.loop.run_forever()

    @property
    def inline(self) -> bool:
        return self.path.endswith(INLINE)

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        """Sees all code that is loaded, also by ways that leave nothing in `sys.modules`."""
        if event in ("exec", "compile", "import"):
            name = getattr(args[0], "co_filename", None) if event == "exec" else args[1]
            self.note(name)
        elif event == "subprocess.Popen":
            words = args[1] if isinstance(args[1], (list, tuple)) else [args[1]]
            for word in " ".join(str(each)[:1000] for each in words).split():
                if word.endswith(_SCRIPTS):
                    self.note(os.path.join(os.fsdecode(args[2] or ""), word))
        elif event == "open" and (path := str(args[0])).endswith(_SCRIPTS + _TEXTS):
            if args[2] & _WRITING:
                self.written.add(os.path.abspath(path))
            elif path.endswith(_TEXTS) and len(self.read) < _MOST_TEXTS:
                self.read.setdefault(os.path.abspath(path), False)

    def note(self, name: object) -> None:
        if isinstance(name, str) and name not in self.seen:
            self.seen.add(name)
            self.ran.append(os.path.abspath(name))

    def listen(self) -> None:
        for line in self.requests:
            self.inbox.put(_decode(line.decode()))
            if self.loop:
                self.loop.call_soon_threadsafe(self.loop.stop)
        self.inbox.put(None)

    def load(self) -> None:
        if self.module or self.inline:
            return
        name = os.path.splitext(os.path.basename(self.path))[0]
        if name in sys.modules or name in getattr(sys, "stdlib_module_names", ()):
            name += "_script"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = self.path
        try:
            with open(self.path, "rb") as file:
                exec(compile(file.read(), self.path, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            sys.modules.pop(name, None)
            raise _UnusableError(f"it cannot be loaded: {self.explain(error)}") from None
        self.module = module

    def find(self, code: str) -> Any:
        if self.inline:
            names: dict[str, Any] = {"json": json, "__name__": "inline", "__file__": self.path}
            exec(compile_snippet(code), names)
            return names["main"]
        self.load()
        found = reduce(lambda owner, name: getattr(owner, name, None), code.split("."), self.module)
        if not callable(found):
            raise _UnusableError(f"there is no function named '{code}'")
        return found

    def begin(self, request: dict[str, Any]) -> None:
        for name, value in request["environ"].items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        if request["args"] and isinstance(context := request["args"][-1], dict):
            self.enter(context.get("workspace_path"))
            _forbid_unkept(context)
        try:
            function = self.find(request["code"])
            function = function if request["call"] else self.try_imports
            args = _fitted(function, request["args"])
            if request["edits"] and (given := next((a for a in args if isinstance(a, dict)), None)):
                request["edited"] = given, list(given)
            flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
            self.send({"id": request["id"], "started": True, "shares": bool(flags & _COROUTINE)})
            request["began"] = perf_counter()
            value = function(*args)
            if not hasattr(value, "__await__") and not hasattr(value, "__anext__"):
                self.finish(request, value)
                return
        except BaseException as error:
            self.fail(request, error)
            return
        self.loop = self.loop or __import__("asyncio").new_event_loop()
        self.tasks.add(task := self.loop.create_task(self.settle(request, value)))
        task.add_done_callback(self.tasks.remove)
        task.add_done_callback(lambda _: self.loop.stop())
        self.loop.stop()  # one turn, so that it begins before the next call is announced
        self.loop.run_forever()

    def try_imports(self, code: str) -> None:
        try:
            exec(code, dict(vars(self.module)))
        except ImportError as error:
            raise _UnusableError(f"it cannot run: {self.explain(error)}") from None

    def enter(self, workspace: object) -> None:
        """Forget what was imported from other cases' workspaces, or it would stand in for ours."""
        if not isinstance(workspace, str) or not os.path.isabs(workspace):
            return
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if str(file).startswith(self.workspaces):
                del sys.modules[name]
        sys.path[:] = [p for p in sys.path if not f"{p}{os.sep}".startswith(self.workspaces)]
        self.workspaces = (*self.workspaces[-63:], workspace + os.sep)

    async def settle(self, request: dict[str, Any], value: Any) -> None:
        try:
            if hasattr(value, "__await__"):
                value = await value
            if request["collect"] and hasattr(value, "__anext__"):
                value = [item async for item in value]
            self.finish(request, value)
        except BaseException as error:  # SystemExit would stop the loop for every call
            self.fail(request, error)

    def finish(self, request: dict[str, Any], value: Any) -> None:
        if request["collect"] and isinstance(value, (GeneratorType, map, filter)):
            value = list(value)
        if "edited" in request and not isinstance(value, (dict, list)):
            given, keys = request["edited"]
            value = {k: v for k, v in given.items() if k in keys or isinstance(v, dict)}
        took = (perf_counter() - request["began"]) * 1000
        require_data(value)
        self.send({"id": request["id"], "value": value, "duration_ms": round(took, 2)})

    def fail(self, request: dict[str, Any], error: BaseException) -> None:
        broken = "began" not in request or self.is_own_fault(error)
        self.send({"id": request["id"], "broken" if broken else "threw": self.explain(error)})

    def is_own_fault(self, error: BaseException) -> bool:
        """Whether the script is wrong, rather than the output that it read or ran."""
        codes = [code for code, _ in _frames(error) if not code.co_filename.startswith("<frozen")]
        if not isinstance(error, Exception) or isinstance(error, (MemoryError, _UnusableError)):
            return True
        if len(codes) == 1:  # the arguments did not fit
            return isinstance(error, TypeError) and not isinstance(error, NotDataError)
        if not self.is_source(codes[-1].co_filename):
            return False
        if isinstance(error, SyntaxError):
            return self.is_source(error.filename or "")
        return (
            isinstance(error, (NameError, ImportError))
            or (isinstance(error, AttributeError) and str(error).startswith("module '"))
            or any(c.co_name == "<module>" and self.is_source(c.co_filename) for c in codes)
        )

    def is_source(self, name: str) -> bool:
        """False for code that is an output, as with `exec(output)` or an agent's file."""
        made = (path := os.path.abspath(name)) in self.written or path.startswith(self.workspaces)
        return name == INLINE or (os.path.isfile(name) and not made)

    def explain(self, error: BaseException) -> str:
        if isinstance(error, (_UnusableError, NotDataError)):
            return str(error)
        lines = [line for code, line in _frames(error) if code.co_filename in (self.path, INLINE)]
        place = f" (line {lines[-1]})" if lines else ""
        if isinstance(error, ModuleNotFoundError):
            place += f"; install it for {sys.executable}, or set AGENTV_PYTHON"
        return f"{type(error).__name__}: {error}".rstrip(": ") + place

    def send(self, reply: dict[str, Any]) -> None:
        if count := len(self.ran):
            files = [name for name in self.ran[:count] if self.is_source(name)]
            reply.update(files=files, stdlib=os.path.dirname(os.__file__))
        if new := [name for name, is_heard in self.read.copy().items() if not is_heard]:
            self.read.update(dict.fromkeys(new, True))
            reply["read"] = [n for n in new if "-packages" not in n and self.is_source(n)]
        self.replies.write(_encode(reply).encode() + b"\n")
        self.replies.flush()
        del self.ran[:count]


def _frames(error: BaseException) -> list[tuple[CodeType, int]]:
    found, frame = [], error.__traceback__
    while frame:
        found.append((frame.tb_frame.f_code, frame.tb_lineno))
        frame = frame.tb_next
    return found


if __name__ == "__main__":
    _Worker(sys.argv[1]).run()
