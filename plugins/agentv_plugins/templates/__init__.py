"""Templates as Nunjucks writes them."""

from typing import Any

from agentv_core import Template, hookimpl
from agentv_plugins.templates.slots import Slots


@hookimpl
def agentv_template(text: str, filters: tuple[tuple[str, Any], ...]) -> Template:
    if (slots := Slots.parse(text)) is not None:
        return slots
    from agentv_plugins.templates.nunjucks import Nunjucks

    return Nunjucks(text, filters)
