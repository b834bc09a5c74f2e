"""Bounds on what calls will cost, from their prices and from replies that were seen before."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from math import sqrt

from agentv_core import Prompt, Request, Response, Target, Test

LONGEST_REPLY = {"target": 2000, "judge": 1000, "user": 500}
"""In tokens, for a provider that has no limit of its own and no reply to go by."""

_BYTES_PER_TOKEN = 4
_INPUT_ERROR = 1.5
"""How far a prompt's tokens may be from the target's own estimate, as a factor either way."""
_FRAMING = 20
"""The tokens that a vendor may add around the messages."""
_DOUBT = {"target": 3, "judge": 1.5, "user": 3}
"""How much further the length of replies may move when the prompt is another."""
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

Range = tuple[float, float]


def tokens_in(text: str) -> float:
    return len(text.encode(errors="replace")) / _BYTES_PER_TOKEN


class Prices:
    """A target's prices for one token, which its estimates imply."""

    def __init__(self, target: Target, *, embeds: bool) -> None:
        self._target = target

        def probe(tokens: int, reply: int) -> float | None:
            text = " the" * tokens
            prompt = Prompt(text, config={"max_tokens": reply})
            return target.estimate(Request(prompt, Test(), embed=[text] if embeds else None))

        base = probe(1000, 1)
        self.is_known = base is not None
        self.input = ((probe(2000, 1) or 0) - (base or 0)) / 1000
        self.output = (probe(1000, 2) or 0) - (base or 0)

    def input_cost(self, request: Request) -> float:
        """The cost of a request without its reply."""
        prompt = request.prompt
        one_token = replace(prompt, config={**(prompt.config or {}), "max_tokens": 1})
        cost = self._target.estimate(replace(request, prompt=one_token)) or 0
        return max(0, cost - self.output)


@dataclass
class Seen:
    """Sums over replies like those that are to come."""

    replies: int = 0
    written: float = 0
    """Tokens that were billed as output, thinking included."""
    shown: float = 0
    """Tokens of the answers alone."""
    priced: int = 0
    cost: float = 0
    billed_input: float = 0
    guessed_input: float = 0
    """For the replies whose request is known: what it cost, and what we would have guessed."""

    def add(self, reply: Response) -> None:
        self.replies += 1
        self.shown += (shown := tokens_in(reply.text))
        self.written += reply.usage.output if reply.usage else shown
        self.priced += reply.cost_usd is not None
        self.cost += reply.cost_usd or 0


@dataclass(eq=False)
class Line:
    """The calls to one provider in one column."""

    role: str
    target: Target
    prices: Prices
    seen: Seen = field(default_factory=Seen)
    """Replies to this very column's requests."""
    similar: Seen = field(default_factory=Seen)
    """Replies of a provider with the same label, to any request."""
    cached: int = 0
    fewest: int = 0
    most: int = 0
    least_input_cost: float = 0
    most_input_cost: float = 0
    unguessed: float = 0
    """Tokens that the estimates may have left out."""
    limit: int | None = None
    quoted_least: Counter[Line] = field(default_factory=Counter)
    quoted_most: Counter[Line] = field(default_factory=Counter)
    """How many of a judge's requests lack the output, which each of these lines has yet to give."""

    def learn(self, reply: Response, request: Request | None) -> None:
        self.seen.add(reply)
        self.similar.add(reply)
        if request and reply.usage and self.prices.is_known:
            self.seen.billed_input += reply.usage.input * self.prices.input
            self.seen.guessed_input += self.prices.input_cost(request)

    def add(self, request: Request, *, certain: bool, awaits: Line | None = None) -> None:
        input_cost = self.prices.input_cost(request) if self.prices.is_known else 0
        self.most += 1
        self.fewest += certain
        self.most_input_cost += input_cost
        self.least_input_cost += input_cost * certain
        self.unguessed += _FRAMING
        if request.prompt.make or request.prompt.files:
            self.unguessed += LONGEST_REPLY["target"] * max(1, len(request.prompt.files))
        settings = {**self.target.settings, **(request.prompt.config or {})}
        if limit := next(filter(None, map(settings.get, _LIMITS)), None):
            self.limit = max(self.limit or 0, int(limit))
        if awaits:
            self.quoted_most[awaits] += 1
            self.quoted_least[awaits] += certain

    @property
    def is_guess(self) -> bool:
        """Whether nothing bounds the length of its replies but `LONGEST_REPLY`."""
        unseen = not (self.limit or self.seen.replies or self.similar.replies)
        return bool(unseen and self.most and self.prices.output)

    def _around(self, total: str, count: str = "replies") -> Range | None:
        """Bounds on the mean of one of `Seen`'s sums. They widen when there is little to go by."""
        for seen, doubt in ((self.seen, 1), (self.similar, _DOUBT[self.role])):
            if size := getattr(seen, count):
                mean = getattr(seen, total) / size
                factor = doubt * (1.2 + 1.5 * sqrt(1 / size + 1 / max(1, self.most)))
                return mean / factor, mean * factor
        return None

    def _length(self, total: str) -> Range:
        low, high = self._around(total) or (0, self.limit or LONGEST_REPLY[self.role])
        return min(low, self.limit or low), min(high, self.limit or high)

    def cost(self) -> Range | None:
        """`None` if the price is unknown."""
        if not self.most or self.target.instant:
            return 0, 0
        prices, seen = self.prices, self.seen
        if not prices.is_known:
            each = self._around("cost", "priced")
            return each and (each[0] * self.fewest, each[1] * self.most)
        if seen.guessed_input:
            scale = seen.billed_input / seen.guessed_input
            error = 1.1 + 0.5 / sqrt(seen.replies)
            low, high = self.least_input_cost * scale / error, self.most_input_cost * scale * error
        else:
            low = self.least_input_cost / _INPUT_ERROR
            high = self.most_input_cost * _INPUT_ERROR + self.unguessed * prices.input
        for line, count in self.quoted_most.items():
            shortest, longest = line._length("shown")
            low += self.quoted_least[line] * shortest * prices.input / _INPUT_ERROR
            high += count * longest * prices.input * _INPUT_ERROR
        shortest, longest = self._length("written")
        return (
            low + self.fewest * shortest * prices.output,
            high + self.most * longest * prices.output,
        )
