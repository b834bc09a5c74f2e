"""Counts the calls of a run that has not happened, leaving out those that are cached or shared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from agentv_core import Case, EvaluationResult, Prompt, Request, Response, Session, Target
from agentv_plugins.commands.run.dry_run.pricing import Line, Prices, Seen
from agentv_plugins.commands.run.dry_run.rehearsal import judge_calls, known_reply

_STAND_IN = Response(output="x")
_EXCHANGE = " word" * 200
"""Stands for one turn of a conversation's history."""
_MOST_REMEMBERED = 20_000_000
"""Characters of the latest run's outputs that are held in memory."""


class Forecast:
    def __init__(self, session: Session, latest: Iterable[EvaluationResult]) -> None:
        self.lines: dict[tuple[object, ...], Line] = {}
        self._session = session
        self._has_cache = bool(session.cache_dir and session.cache_dir.exists())
        self._asked: set[int] = set()
        self._similar: dict[tuple[str, str], Seen] = defaultdict(Seen)
        self._earlier: dict[tuple[str, int], Response] = {}
        room = _MOST_REMEMBERED
        for row in (row for row in latest if row.answered):
            self._similar["target", row.target].add(reply := row.response())
            if (room := room - len(reply.text) - 1000) > 0:
                self._earlier[row.input_key, row.repeat] = reply
            for role, name, call in row.billed():
                if role == "judge" and (call.usage or call.cost_usd is not None):
                    self._similar[role, name].add(
                        Response(usage=call.usage, cost_usd=call.cost_usd)
                    )

    async def add(self, case: Case) -> None:
        test = case.test
        reply = case.stored if isinstance(case.stored, Response) else None
        if reply is None and test.output is not None:
            reply = Response.of(test.output)
        request = Request(case.prompt, test, case.repeat, test_index=case.test_index)
        request.fresh = any(c.needs_fresh_call for top in test.checks for c in top.walk())
        earlier = self._earlier.get((case.input_key, case.repeat))
        line = None
        is_late = bool(case.prompt.make or test.follow)
        if reply is None and test.dialogue:
            line = self._add_turns(case, request)
        elif reply is None:
            line = self._line("target", case.target, request, case)
            if not is_late:
                reply = await known_reply(self._session, case.target, request)
            if sample := reply or earlier:
                line.learn(sample, request)
            is_new = reply is None and (test.follow or self._is_first(case.target, request))
            if case.target.instant or is_new:
                line.add(request, certain=not (is_late and self._has_cache))
            else:
                line.cached += 1
        if not any(check.all_judges for check in test.checks):
            return
        if reply is not None and not (test.workspace or is_late or test.dialogue):
            await self._judge_known(case, reply)
        else:
            await self._judge_unknown(
                case, request, line, None if test.dialogue else reply or earlier
            )

    def _add_turns(self, case: Case, request: Request) -> Line:
        """The most calls that a conversation may take. Each has the replies so far in it."""
        test, line = case.test, self._line("target", case.target, request, case)
        done = len(case.begun.turns or ()) if case.begun else 0
        is_cached = self._has_cache and self._shares(case.target, request)
        for number in range(done, test.max_turns):
            prompt = Prompt(case.prompt.text + _EXCHANGE * number, config=case.prompt.config)
            line.add(replace(request, prompt=prompt), certain=number == done and not is_cached)
        for party in filter(None, (own or case.judge for own in test.parties)):
            for number in range(done, test.max_turns + 1):
                asked = replace(request, prompt=Prompt(case.prompt.text + _EXCHANGE * (number + 1)))
                self._line("user", party, asked, case).add(asked, certain=False)
        return line

    async def _judge_known(self, case: Case, reply: Response) -> None:
        for call in await judge_calls(self._session, case, reply, real=True):
            line = self._line("judge", call.target, call.request, case)
            if call.reply:
                line.learn(call.reply, call.request)
            is_shared = call.is_real and not self._is_first(call.target, call.request)
            if is_shared or (call.reply and call.reply.cached):
                line.cached += 1
            else:
                line.add(call.request, certain=call.is_real and not call.may_be_skipped)

    async def _judge_unknown(
        self, case: Case, request: Request, source: Line | None, earlier: Response | None
    ) -> None:
        """At best, the output is one that was judged before; at worst, each is new."""
        # Unless its reply would have been cached, the target may be about to repeat itself.
        repeats = self._has_cache and not self._shares(case.target, request)
        if earlier and self._has_cache:
            repeats = False
            for call in await judge_calls(self._session, case, earlier, real=False):
                repeats |= bool(call.reply or _is_transformed(case) or not call.is_real)
                if call.reply:
                    line = self._line("judge", call.target, call.request, case)
                    line.learn(call.reply, call.request)
        is_plain = not (case.test.dialogue or case.test.follow)
        is_shared = is_plain and self._shares(case.target, request)
        origin = _signature(case.target, request) if is_shared else None
        for call in await judge_calls(self._session, case, _STAND_IN, real=False):
            judge, asked = call.target, call.request
            line = self._line("judge", judge, asked, case)
            if call.is_real and origin and not self._is_first(judge, asked, origin):
                line.cached += 1
            else:
                may_be_cached = repeats and self._shares(judge, asked)
                certain = call.is_real and self._is_first(judge, asked) and not may_be_cached
                line.add(asked, certain=certain and not call.may_be_skipped, awaits=source)

    def _line(self, role: str, target: Target, request: Request, case: Case) -> Line:
        embeds = request.embed is not None
        key = (role, target.label, target.fingerprint, embeds, case.suite, case.prompt.label)
        if (line := self.lines.get(key)) is None:
            line = self.lines[key] = Line(role, target, Prices(target, embeds=embeds))
            line.similar = self._similar[role, target.label]
        return line

    def _shares(self, target: Target, request: Request) -> bool:
        """Whether one reply would serve every request like this one."""
        caches = target.caches[request.judging is not None]
        return bool(caches and self._session.cache_dir and not request.fresh)

    def _is_first(self, target: Target, request: Request, origin: int | None = None) -> bool:
        """Whether no request so far would answer this one. `origin` tells unknown outputs apart."""
        if not self._shares(target, request):
            return True
        before = len(self._asked)
        self._asked.add(hash((_signature(target, request), origin)))
        return len(self._asked) > before


def _is_transformed(case: Case) -> bool:
    inner = (check.transform for top in case.test.checks for check in top.walk())
    return any((case.target.transform, case.test.transform, case.test.workspace, *inner))


def _signature(target: Target, request: Request) -> int:
    prompt = replace(request.prompt, label="", make=None)
    inputs = request.test.vars if request.prompt.make else target.inputs(request)
    rest = (request.schema, request.embed, request.repeat, request.vote, inputs)
    return hash((target.fingerprint, repr((prompt, rest))))
