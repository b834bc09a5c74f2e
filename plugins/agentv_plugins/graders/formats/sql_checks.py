"""`is-sql` and `contains-sql`."""

from __future__ import annotations

import re

from pydantic import Field, field_validator

from agentv_core import Context, Keys, SubScore, to_json
from agentv_plugins.toolkit.check_options import Options
from agentv_plugins.toolkit.checks import DataGrader, unless
from agentv_plugins.toolkit.data.fences import split_fences
from agentv_plugins.toolkit.data.patterns import check_pattern, matches

_BANNED = " is not allowed"
_VERBS = "select|insert|update|delete|drop|alter|truncate|merge"
_STATEMENT = re.compile(rf"(?m)^[ \t]*(?:{_VERBS}|{_VERBS.upper()})\s")
"""With a capital first letter alone, it is prose."""
_VERB = re.compile(rf"(?i)\b(?:{_VERBS}|create|copy|grant|call|exec|execute)\s")
"""A block of SQL that has none is a part of a query, as an explanation may quote it."""
_NOT_CODE = re.compile(r"--.*|'[^'\n]*'")
_DIALECTS = {
    **{name: name for name in ("athena", "bigquery", "duckdb", "hive", "mysql", "oracle")},
    **{name: name for name in ("postgres", "redshift", "snowflake", "sqlite", "trino", "tsql")},
    "db2": "",
    "flinksql": "spark",
    "mariadb": "mysql",
    "noql": "mysql",
    "postgresql": "postgres",
    "transactsql": "tsql",
}


class SqlRules(Options):
    """The dialect, and what the statements may touch."""

    database_type: str = Field(default="MySQL", description="Such as PostgreSQL or Sqlite.")
    allowed_tables: list[str] = Field(default=[], description="Patterns for `verb::db::table`.")
    allowed_columns: list[str] = Field(
        default=[], description="Patterns for `verb::table::column`; `null` is unqualified."
    )

    @field_validator("database_type")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name.lower() not in _DIALECTS:
            raise ValueError(Keys.unknown("database type", name.lower(), _DIALECTS))
        return name

    @field_validator("allowed_tables", "allowed_columns")
    @classmethod
    def _compile(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            check_pattern(pattern)
        return patterns

    def fault(self, sql: str) -> str | None:
        from agentv_plugins.graders.formats import sql as reader

        try:
            statements = reader.parse(sql, _DIALECTS[self.database_type.lower()])
        except ValueError as error:
            return f"not {self.database_type}: {error}"
        named = [parts for rule in self.allowed_columns if len(parts := rule.split("::")) == 3]
        columns = self.allowed_columns + [f"{verb}::null::{column}" for verb, _, column in named]
        for allowed, uses in ((self.allowed_tables, reader.tables), (columns, reader.columns)):
            for use in dict.fromkeys(uses(statements)) if allowed else ():
                if not any(matches(f"^(?:{pattern})$", use, "i") for pattern in allowed):
                    return use + _BANNED
        return None


class _Sql(DataGrader):
    value: SqlRules | None = Field(
        default=None,
        description="The database, such as PostgreSQL, and patterns for what the SQL may use, as "
        "`verb::db::table` and `verb::table::column`.",
    )

    @field_validator("value", mode="before")
    @classmethod
    def _is_an_object(cls, value: object) -> object:
        if value and not isinstance(value, (dict, SqlRules)):
            raise ValueError("must be an object, such as {databaseType: PostgreSQL}")
        return value or None

    def _fault(self, sql: str) -> str | None:
        return (self.value or SqlRules()).fault(sql)

    def _says(self, claim: str) -> str:
        return f"{claim} under {to_json(self.parameters['value'])}" if self.value else claim


class IsSql(_Sql):
    """The whole output is valid SQL. It is read as MySQL unless you give a `database_type`."""

    reads_whole_reply = True

    def compute_score(self, ctx: Context) -> bool | SubScore:
        return unless(self._fault(ctx.output))

    def describe(self) -> str:
        return self._says("Output is valid SQL")


def _has_a_statement(label: str | None, block: str) -> bool:
    return bool((_VERB if label else _STATEMENT).search(_NOT_CODE.sub("", block)))


class ContainsSql(_Sql):
    """A code block in the output, marked as SQL or not marked, passes `is-sql`.

    If the output has no such block, the whole output must pass. With allow lists, no block may
    break them, or hold a statement that cannot be read.
    """

    def compute_score(self, ctx: Context) -> bool | SubScore:
        blocks = [
            (label, code)
            for label, code in split_fences(ctx.output)
            if not label or "sql" in label or label in _DIALECTS
        ]
        has_lists = self.value and (self.value.allowed_tables or self.value.allowed_columns)
        faults = []
        for label, sql in dict.fromkeys(blocks or [("", ctx.output)]):
            faults.append(fault := self._fault(sql))
            if fault and has_lists and (fault.endswith(_BANNED) or _has_a_statement(label, sql)):
                return unless(fault)
        return None in faults or unless(faults[-1])

    def describe(self) -> str:
        return self._says("Output contains valid SQL")
