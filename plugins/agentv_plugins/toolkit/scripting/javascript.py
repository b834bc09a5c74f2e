"""Users' inline JavaScript, and the QuickJS engine that runs it unless it needs Node."""

from __future__ import annotations

import json
import re
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from agentv_core import SuiteError, in_thread, redact
from agentv_plugins.toolkit.scripting import node_host
from agentv_plugins.toolkit.scripting.errors import encode, timed_out, unwrap
from agentv_plugins.toolkit.scripting.es_modules import tokens
from agentv_plugins.toolkit.scripting.node_needs import NODE_GLOBALS, Need, need_of
from agentv_plugins.toolkit.scripting.python_worker import INLINE

TIME_LIMIT = 5
"""Seconds, unless the suite or the run sets another limit."""
MEMORY_LIMIT = 512 * 2**20
QUICK = 0.02
"""Seconds for which a snippet may hold up the event loop before it is moved to a thread."""

_FUNCTION = re.compile(r"(?:async\s+)?(?:function\b|(?:\([^()]*\)|[\w$]+)\s*=>)")
_DECLARATION = re.compile(r"\b(?:for\s*\(\s*)?(?:const|let|var)\s+[\w$]+\s*(?:=(?!=))?")
_MAY_LEAVE_A_TRACE = re.compile(
    r"(?<![=!<>])=(?![=>])|<<=|>>=|\+\+|--|\\u|\b(?:for|delete|eval|Function|constructor|prototype"
    r"|__\w+|this|global\w*|Reflect|call|apply|bind|assign|define\w+|set[A-Z]\w*|freeze|seal"
    r"|prevent\w+|getPrototypeOf|async|Promise|import)\b"
)
"""Whatever could change a global or a built-in, or still be running after the code has returned."""
_kept = threading.local()


@cache
def _runtime() -> bytes:
    import quickjs

    calling, runtime = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("calling.cjs", "runtime.js")
    )
    source = f"""((calling, NODE_GLOBALS) => {{
        ((exports) => {{{calling}}})(calling);{runtime}
    }})({{}}, {json.dumps(sorted(NODE_GLOBALS))})"""
    return bytes(quickjs.Context().compile(source))


def syntax_error(script: str) -> str | None:
    """Why a script does not compile. Nothing is run."""
    import quickjs

    if not hasattr(_kept, "compiler"):
        _kept.compiler = quickjs.Context()
    try:
        _kept.compiler.compile(script)
    except (quickjs.JSException, ValueError) as error:
        line = re.search(r"<input>:(\d+)", str(error))
        place = f" (line {line[1]})" if line and script.count("\n") > 1 else ""
        return str(error).partition("\n")[0] + place
    return None


class Engine:
    """One set of JavaScript globals. It must stay on the thread that made it."""

    def __init__(self) -> None:
        import quickjs

        self.context = quickjs.Context()
        self.context.set_memory_limit(MEMORY_LIMIT)
        self.context.eval_bytecode(_runtime())
        self._start, self._poll, self._printed = (
            self.context.eval(f"__agentv.{name}") for name in ("start", "poll", "printed")
        )

    def run(self, call: str, timeout: float) -> dict[str, Any] | None:
        """The reply to a call, or `None` if it takes too long. The engine is then unusable."""
        import quickjs

        context, deadline = self.context, monotonic() + timeout
        context.set_time_limit(timeout)
        try:
            self._start(call)
            while (left := deadline - monotonic()) > 0:
                context.set_time_limit(left)
                if context.execute_pending_job():
                    continue
                if isinstance(state := self._poll(), str):
                    for line in json.loads(self._printed() or "[]"):
                        print(redact(line), file=sys.stderr)
                    return dict(json.loads(state))
                if state / 1000 > left:
                    break
                sleep(state / 1000)
        except (quickjs.JSException, quickjs.StackOverflow, MemoryError) as error:
            if "interrupted" not in (cause := str(error).partition("\n")[0]):
                return {"broken": f"the JavaScript engine stopped: {cause}"}
        return None


def _run_in_used_engine(call: str, timeout: float) -> dict[str, Any] | None:
    """For code that leaves no trace. Making an engine takes far longer than most checks do."""
    engine = vars(_kept).pop("engine", None) or Engine()
    if (reply := engine.run(call, timeout)) and "broken" not in reply:
        _kept.engine = engine
    return reply


@dataclass(frozen=True, slots=True)
class Snippet:
    """Inline code. In QuickJS, no call sees what another did."""

    parameters: str
    body: str
    problem: str | None = None
    """Why it does not compile."""
    need: Need | None = None
    leaves_no_trace: bool = False
    folder: Path = Path()
    env: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)

    def placed(self, folder: Path, env: Mapping[str, str]) -> Snippet:
        """The code as part of a suite, whose folder it imports from and whose `env` it sees."""
        return replace(self, folder=folder.absolute(), env=dict(env)) if self.need else self

    def require(self) -> Snippet:
        """Raise `SuiteError` for what can be seen to be wrong without running the code."""
        if self.problem:
            raise SuiteError(f"the JavaScript does not compile: {self.problem}")
        if node_host.chosen(self.need, self.env):
            node_host.inspect(self.folder / INLINE, self.need, self.env, self.body)
        return self

    @property
    def time_limit(self) -> float:
        """The usual seconds for one call."""
        return node_host.TIME_LIMIT if node_host.chosen(self.need, self.env) else TIME_LIMIT

    async def call(self, args: Sequence[Any], timeout: float) -> Any:
        """What the code returns for these arguments, within `timeout` seconds."""
        request = {"parameters": self.parameters, "body": self.body, "args": args}
        if node_host.chosen(self.need, self.env):
            file = self.folder / INLINE
            return (await node_host.call_node(file, self.need, request, timeout, self.env)).value
        call = encode(request)
        # A snippet can touch nothing outside its engine, so starting it again is harmless.
        run = _run_in_used_engine if self.leaves_no_trace else Engine().run
        reply = run(call, min(QUICK, timeout))
        if (reply := reply or await in_thread(lambda: Engine().run(call, timeout))) is None:
            raise timed_out(timeout)
        return unwrap(reply).value


@lru_cache(maxsize=4096)
def snippet(source: str, parameters: str, *, lenient: bool = False) -> Snippet:
    """One line is an expression, and several are a function's body.

    `lenient` also takes a whole function, an expression of several lines and a body of one.
    """
    first = None
    for body in _readings(source, parameters, lenient):
        if (problem := _body_error(body, parameters)) is None:
            need = need_of(body, "the JavaScript", parameters=parameters)
            code = _allowing_await(body)
            is_pure = not _MAY_LEAVE_A_TRACE.search(_DECLARATION.sub("", code))
            return Snippet(parameters, code, need=need, leaves_no_trace=is_pure)
        first = first or problem
    if re.match(r"\s*return\b", source) and "\n" not in source.strip():
        first = "one line is an expression, so leave out `return`"
    elif _body_error(source, parameters) is None:
        first = f"{first}; one line is an expression, so write statements on several lines"
    return Snippet(parameters, source, first)


def _allowing_await(body: str) -> str:
    waits = "await" in body and any(text == "await" for text, _ in tokens(body))
    return f"return (async () => {{{body}\n}})()" if waits else body


def _body_error(body: str, parameters: str) -> str | None:
    return syntax_error(f"(function ({parameters}) {{{_allowing_await(body)}\n}})")


def _readings(source: str, parameters: str, lenient: bool) -> Iterator[str]:
    code = source.strip().rstrip("; \t")
    if lenient and _FUNCTION.match(code):
        yield f"return ({code}\n)({parameters})"
    if "\n" in code:
        if lenient and not _body_error(f"return ({code}\n)", parameters):
            yield f"return ({code}\n)"
        yield source
        return
    if re.match(r"(?:const|let|var)\s", code):
        # The last semicolon that ends a statement is the last with whole statements before it.
        ends = [found.end() for found in re.finditer(";", code)]
        for end in reversed(ends):
            if not _body_error(f"{{{code[:end]}}}", parameters):
                yield f"{code[:end]} return {code[end:]}"
                break
        yield source
    yield f"return {code}"
    if lenient:
        yield source
