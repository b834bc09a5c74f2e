"""Reads SQL with sqlglot, which forgives much that a database would not. That is refused here."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType  # type: ignore[attr-defined]

from agentv_core import NoVerdictError, clip


def _kinds(names: str) -> frozenset[TokenType]:
    return frozenset(TokenType[name] for name in names.split())


_STATEMENTS = (
    *(exp.Query, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Alter),
    *(exp.TruncateTable, exp.Use, exp.Set, exp.Show, exp.Describe, exp.Grant, exp.Revoke),
    *(exp.Transaction, exp.Commit, exp.Rollback, exp.Pragma, exp.Comment, exp.Declare),
    *(exp.Analyze, exp.Copy, exp.Execute, exp.Semicolon),
)
_UNPARSED = re.compile(
    r"""CALL\s+[\w.`]+\s*(?:\(.*\))? | (?:UN)?LOCK\s+TABLES?\b.* | RENAME\s+TABLE\s.+
    | VACUUM(?:\s+\w+)? | (?:CREATE|ALTER|DROP)\s+(?:OR\s+REPLACE\s+)?
      (?:TRIGGER|TYPE|EXTENSION|USER|ROLE|PROCEDURE|FUNCTION|SEQUENCE)\s.+""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
"""Statements that sqlglot has no grammar for, and that are taken on their opening words."""
_WRAPPER = re.compile(r"(?i)\s*(?:EXPLAIN(?:\s+ANALYZE|\s+QUERY\s+PLAN)?|(REPLACE)(?=\s+INTO))\s")

_ENDS = _kinds("SEMICOLON R_PAREN FROM WHERE GROUP_BY ORDER_BY HAVING LIMIT UNION COMMA")
_NEED_MORE = _kinds("COMMA SELECT ALIAS GROUP_BY ORDER_BY SET ON JOIN LIMIT IN DOT")
_CLAUSES = {
    TokenType[name]: rank
    for rank, name in enumerate(("FROM", "WHERE", "GROUP_BY", "HAVING", "ORDER_BY", "LIMIT"))
}
_FOREIGN = {
    "bigquery": {"ILIKE", "FETCH", "RETURNING", "=="},
    "mysql": {"::", "ILIKE", "FETCH", "RETURNING", "==", "[", "{"},
    "postgres": {"==", "`"},
    "sqlite": {"::", "ILIKE", "FETCH"},
    "tsql": {"ILIKE", "RETURNING", "==", "`"},
}
"""Other dialects' words."""
_QUOTED = _kinds("STRING IDENTIFIER")
_RESERVED = frozenset({"from", "group", "order", "select", "table", "where"})


@cache
def _parser_class(dialect: str) -> Any:
    """The dialect's parser, without its log message about statements that it cannot read."""
    base = Dialect.get_or_raise(dialect).parser_class
    return type("Parser", (base,), {"_warn_unsupported": lambda _: None})


def _check_tokens(tokens: list[Token], dialect: str) -> None:
    reached = [-1]  # the last clause at each depth of brackets
    for token, after in pairwise([*tokens, Token(TokenType.SEMICOLON, "")]):
        kind = token.token_type
        if kind not in _QUOTED and token.text.upper() in _FOREIGN.get(dialect, ()):
            raise ValueError(f"unexpected {token.text}")
        spare_comma = kind is TokenType.COMMA and dialect in ("bigquery", "duckdb", "snowflake")
        is_value = kind in (TokenType.SET, TokenType.ON) and after.token_type is TokenType.SEMICOLON
        is_setting = is_value and tokens[0].token_type in (TokenType.SET, TokenType.PRAGMA)
        if kind in _NEED_MORE and after.token_type in _ENDS and not (spare_comma or is_setting):
            raise ValueError(f"something is missing after {token.text}")
        if kind is TokenType.L_PAREN:
            reached.append(-1)
            if after.token_type is TokenType.COMMA:
                raise ValueError("something is missing after (")
        elif kind is TokenType.R_PAREN and len(reached) > 1:
            reached.pop()
        elif kind in (TokenType.SELECT, TokenType.SEMICOLON, TokenType.UPDATE):
            reached[-1] = -1
        elif kind in _CLAUSES and kind is not TokenType.FROM:
            if _CLAUSES[kind] < reached[-1]:
                raise ValueError(f"{token.text} is out of order")
            reached[-1] = _CLAUSES[kind]


def _check_statement(statement: Any, sql: str, dialect: str) -> None:
    if isinstance(statement, exp.Command):
        if _UNPARSED.fullmatch(statement.sql()):
            return
    elif isinstance(statement, _STATEMENTS) and _is_complete(statement, dialect):
        return
    raise ValueError(f"not a statement: {clip(sql, 60)}")


def _is_complete(statement: Any, dialect: str) -> bool:
    if isinstance(statement, exp.Insert):
        return any(map(statement.args.get, ("expression", "default", "source")))
    if isinstance(statement, exp.Delete):
        return bool(statement.this)
    if isinstance(statement, exp.Copy):
        return bool(statement.args.get("files"))
    if isinstance(statement, exp.Analyze):
        return dialect != "mysql" or bool(statement.args.get("kind"))
    if isinstance(statement, exp.Use):
        return statement.this is not None and not statement.this.alias
    if isinstance(statement, exp.Transaction):
        modes = statement.args.get("modes") or ()
        return all(re.match("(?i)isolation|read|with|(not )?deferrable", mode) for mode in modes)
    if isinstance(statement, (exp.Update, exp.Set)):
        return bool(statement.expressions) and not any(
            isinstance(item, exp.Column) for item in statement.expressions
        )
    return True


def _is_malformed(node: Any, dialect: str) -> bool:
    match node:
        case exp.Select():
            return not node.expressions
        case exp.Alias():
            return isinstance(node.this, exp.Star)
        case exp.Column():
            return not node.table and node.name.lower() in _RESERVED and not node.this.quoted
        case exp.In():
            return dialect != "sqlite" and not any(v for k, v in node.args.items() if k != "this")
        case exp.Insert(this=exp.Schema() as schema, expression=exp.Values() as rows):
            return any(len(row.expressions) != len(schema.expressions) for row in rows.expressions)
        case exp.Create(this=exp.Schema() as schema, expression=None) if dialect != "sqlite":
            return any(isinstance(column, exp.Identifier) for column in schema.expressions)
        case exp.OnConflict():
            is_mysql = bool(node.args.get("duplicate"))
            return is_mysql != (dialect == "mysql") or dialect in ("tsql", "bigquery")
    return isinstance(node, exp.GenerateSeries) and dialect == "mysql"


def parse(sql: str, dialect: str) -> list[Any]:
    """The statements. Raises `ValueError` unless that is all there is."""
    if wrapper := _WRAPPER.match(sql):
        sql = ("INSERT " if wrapper[1] else "") + sql[wrapper.end() :]
    grammar = Dialect.get_or_raise(dialect)
    try:
        tokens = grammar.tokenize(sql)
        _check_tokens(tokens, dialect)
        if tokens and tokens[0].token_type is TokenType.FROM and dialect != "duckdb":
            raise ValueError("unexpected FROM")
        statements = list(filter(None, _parser_class(dialect)(dialect=grammar).parse(tokens, sql)))
    except SqlglotError as error:
        where = error.errors[0] if isinstance(error, ParseError) and error.errors else {}
        near = f"line {where['line']}, near {where['highlight']!r}" if where else str(error)
        raise ValueError(clip(near, 120)) from None
    except RecursionError:
        raise NoVerdictError("the SQL is nested too deeply to check") from None
    if all(isinstance(statement, exp.Semicolon) for statement in statements):
        raise ValueError("there is no statement")
    for statement in statements:
        _check_statement(statement, sql, dialect)
        for node in statement.walk():
            if _is_malformed(node, dialect):
                raise ValueError(f"malformed: {clip(node.sql(), 60)}")
    return statements


def _verb(statement: Any) -> str:
    return "truncate" if isinstance(statement, exp.TruncateTable) else str(statement.key)


def _nodes(statements: Sequence[Any]) -> Iterator[tuple[Any, str]]:
    """Every node, with the verb of the innermost statement around it."""
    pending = [(statement, "select") for statement in reversed(statements)]
    while pending:
        node, verb = pending.pop()
        if isinstance(node, exp.Query):
            verb = "select"
        elif isinstance(node, _STATEMENTS):
            verb = _verb(node)
        elif isinstance(node, exp.Into):
            verb = "create"
        yield node, verb
        pending += [(child, verb) for child in node.iter_expressions(reverse=True)]


def _names_a_cte(table: Any) -> bool:
    """Inside a `WITH`, only the queries before it have names, unless it is recursive."""
    node = table
    while not table.db and (parent := node.parent):
        if isinstance(parent, exp.With):
            known = parent.expressions[: (node.index or 0) + parent.recursive]
        else:
            known = [] if isinstance(node, exp.With) else getattr(parent, "ctes", [])
        if any(cte.alias == table.name for cte in known):
            return True
        node = parent
    return False


def tables(statements: Sequence[Any]) -> Iterator[str]:
    """Each use of a table, as `verb::db::table`."""
    for node, verb in _nodes(statements):
        if isinstance(node, exp.Table) and verb == "select" and _names_a_cte(node):
            continue
        if isinstance(node, exp.Table) and (node.name or node.db):  # or else a whole schema
            yield f"{verb}::{node.db or 'null'}::{node.name or '(.*)'}"
        elif isinstance(node, exp.Command):  # it may touch anything
            yield f"{node.name.lower()}::null::(.*)"


def _orders_by_an_alias(column: exp.Column) -> bool:
    """Only as a whole term is it sure to mean the result's column, and not the table's."""
    order = column.parent and column.parent.parent
    if column.table or not (isinstance(order, exp.Order) and isinstance(order.parent, exp.Select)):
        return False
    return any(each.alias == column.name for each in order.parent.expressions)


def columns(statements: Sequence[Any]) -> Iterator[str]:
    """Each use of a column, as `verb::table::column`. All columns at once are `(.*)`."""
    for statement in statements:
        aliases = {table.alias: table.name for table in statement.find_all(exp.Table)}
        aliases.pop("", None)
        for node, verb in _nodes([statement]):
            if isinstance(node, exp.Column):
                if _orders_by_an_alias(node):
                    continue
                owner = aliases.get(node.table, node.table) or "null"
                assigned = node.arg_key == "this" and isinstance(node.parent.parent, exp.Update)  # type: ignore[union-attr]
                name = "(.*)" if node.is_star else node.name
                yield f"{verb if assigned else 'select'}::{owner}::{name}"
            elif isinstance(node, exp.Star) and isinstance(node.parent, exp.Select):
                yield "select::null::(.*)"
            elif isinstance(node, exp.Table) and verb in ("drop", "truncate"):
                yield f"{verb}::{node.name or 'null'}::(.*)"
            elif isinstance(node, (exp.Insert, exp.Delete)):
                listed = node.this.expressions if isinstance(node.this, exp.Schema) else []
                table = node.this.this if listed else node.this
                for name in [column.name for column in listed] or ["(.*)"]:
                    yield f"{verb}::{table.name}::{name}"
