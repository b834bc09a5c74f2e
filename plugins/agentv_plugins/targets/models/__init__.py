"""Language models, and coding agents that run on them, as targets and judges."""

from agentv_core import hookimpl


@hookimpl
def agentv_targets() -> dict[str, object]:
    from agentv_plugins.targets.models.agents import NAMES
    from agentv_plugins.targets.models.schemes import SCHEMES

    patterns = " ".join(f"{scheme}:*" for scheme in SCHEMES)
    agents = [" ".join(f"{name} {name}:*" for name in ids.split()) for ids in NAMES.values()]
    return {
        **dict.fromkeys((patterns, "*"), f"{__name__}.model:Model"),
        **dict.fromkeys(agents, f"{__name__}.agents.target:CodingAgent"),
    }
