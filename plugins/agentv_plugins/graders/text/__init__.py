"""Checks on the text of an output."""

from agentv_core import hookimpl


@hookimpl
def agentv_graders() -> dict[str, object]:
    return {
        "contains": f"{__name__}.substrings:Contains",
        "icontains": f"{__name__}.substrings:IContains",
        "contains-any": f"{__name__}.substring_lists:ContainsAny",
        "icontains-any": f"{__name__}.substring_lists:IContainsAny",
        "contains-all": f"{__name__}.substring_lists:ContainsAll",
        "icontains-all": f"{__name__}.substring_lists:IContainsAll",
        "starts-with": f"{__name__}.exact:StartsWith",
        "ends-with": f"{__name__}.exact:EndsWith",
        "equals": f"{__name__}.exact:Equals",
        "regex": f"{__name__}.regex:Regex",
        "word-count": f"{__name__}.counts:WordCount",
        "char-count": f"{__name__}.counts:CharCount",
        "line-count": f"{__name__}.counts:LineCount",
        "is-refusal": f"{__name__}.refusal:IsRefusal",
    }
