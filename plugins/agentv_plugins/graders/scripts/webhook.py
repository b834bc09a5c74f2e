"""The `webhook` check."""

from __future__ import annotations

import asyncio

from pydantic import Field, field_validator

from agentv_core import Context, NoVerdictError, Scope, SubScore, SuiteError, conceal, to_json
from agentv_plugins.graders.scripts.place import RunsCode
from agentv_plugins.graders.scripts.verdicts import read_verdict
from agentv_plugins.toolkit.connections import connections
from agentv_plugins.toolkit.data.error_objects import has_error
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.scripting.errors import timed_out
from agentv_plugins.toolkit.web import send

TIME_LIMIT = 30


class Webhook(RunsCode):
    """A service is sent `{output, context}`, and answers `{pass, score, reason}`."""

    value: str = Field(description="The URL to post to.")

    # A result file that names a URL must not be able to send anything there.
    runs_code = True

    @field_validator("value")
    @classmethod
    def _concealed(cls, url: str) -> str:
        conceal(url)
        return url

    def require_runnable(self, scope: Scope) -> None:
        if not self.value.startswith(("http://", "https://")):
            raise SuiteError("must be a URL that starts with http:// or https://", "value")

    async def compute_score(self, ctx: Context) -> SubScore:
        context = {"prompt": ctx.prompt.text, "vars": ctx.vars}
        body = to_json({"output": ctx.value, "context": context})
        headers = {"content-type": "application/json"}
        limit = ctx.time_limit(TIME_LIMIT)
        await ctx.aresource(connections)
        try:
            async with ctx.session.own_code, asyncio.timeout(limit):
                reply = await send("POST", self.value, headers, body, self._place.env)
            if not reply.ok:
                raise reply.failure()
            if isinstance(result := strict_json(reply.text), dict) and has_error(result):
                raise NoVerdictError(f"the webhook reported an error: {reply.excerpt}")
            return read_verdict(result, self.threshold, gates_objects=True)
        except TimeoutError:
            raise timed_out(limit) from None
        except ValueError as error:
            raise NoVerdictError(f"the webhook's reply is no verdict: {error}") from None
