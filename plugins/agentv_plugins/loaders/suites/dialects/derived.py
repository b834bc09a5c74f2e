"""`derivedMetrics`: arithmetic over the sums of named scores."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from agentv_core import SuiteError

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sqrt", "log", "log2", "log10", "exp", "pow")},
    "min": min,
    "max": max,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda x, digits=0: math.floor(x * 10**digits + 0.5) / 10**digits,
    "sum": lambda *items: sum(items),
    "mean": lambda *items: sum(items) / len(items),
}

Formula = Callable[[Mapping[str, float]], float]


def _compile(node: ast.expr) -> Formula:
    match node:
        case ast.Constant(value=int() | float() as constant):
            return lambda _: float(constant)
        case ast.Name(id=name):
            return lambda known: known[name]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            function, operands = _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            function, operands = _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(id=called), operands, []) if called in _FUNCTIONS:
            function = _FUNCTIONS[called]
        case _:
            raise SyntaxError
    parts = [_compile(item) for item in operands]
    return lambda known: function(*(part(known) for part in parts))


def deriver(specs: list[Any], warn: Callable[[str], None]) -> Callable[..., dict[str, float]]:
    formulas = {}
    for index, spec in enumerate(specs):
        if not isinstance(spec, dict) or not {"name", "value"} <= spec.keys():
            raise SuiteError("needs a 'name' and a 'value'", index)
        if "threshold" in spec:
            why = "is not read: a derived metric only reports; to gate a run, set `min_pass_rate`"
            raise SuiteError(why, index, "threshold")
        try:
            text = " ".join(str(spec["value"]).replace("^", "**").split())
            formulas[str(spec["name"])] = _compile(ast.parse(text, mode="eval").body)
        except (SyntaxError, RecursionError):
            allowed = f"+ - * / % ^ and {', '.join(_FUNCTIONS)}"
            raise SuiteError(f"must be arithmetic, with {allowed}", index, "value") from None

    def derive(sums: Mapping[str, float]) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, formula in formulas.items():
            try:
                with suppress(ArithmeticError, TypeError, ValueError):
                    found[name] = formula({**sums, **found})
            except KeyError as missing:
                warn(f"the derived metric '{name}' needs {missing}, which no case reported")
        return found

    return derive
