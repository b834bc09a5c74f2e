"""Keeps litellm from searching again and again for a price that it does not have.

The search is a third of litellm's time for a call, and always fails for a model of your own.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from agentv_plugins.targets.models import catalogue, wire


def _question(exchange: wire.Exchange) -> Hashable | None:
    """All that decides whether a reply has a price. A gateway may report one beside the tokens."""
    if not isinstance(usage := exchange.body.get("usage"), dict) or not usage:
        return None
    if catalogue.facts(exchange.arguments["model"]):
        return None
    asked = exchange.arguments["model"], exchange.arguments.get("api_base")
    is_reported = "x-litellm-response-cost" in exchange.headers
    return *asked, str(exchange.body.get("model")), is_reported, *usage


def remember_unpriced(logging_class: Any) -> None:
    """This holds only inside our own calls."""
    plain = logging_class.response_cost_calculator
    unpriced: set[Hashable] = set()

    def price(self: Any, *args: Any, **kwargs: Any) -> Any:
        exchange = wire.current()
        if (question := exchange and _question(exchange)) in unpriced:
            return None
        if (cost := plain(self, *args, **kwargs)) is None and question:
            unpriced.add(question)
        return cost

    logging_class.response_cost_calculator = price
