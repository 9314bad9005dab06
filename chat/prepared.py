"""The queries that every reply runs, turned into SQL once.

The ORM takes several times as long to build a simple query as SQLite takes to answer it.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import connection
from django.db.models import BigIntegerField, Expression, Field, QuerySet, TextField, UUIDField

P = ParamSpec("P")
Row = TypeVar("Row")

FIELDS: dict[type, "Field[Any, Any]"] = {
    int: BigIntegerField(),
    str: TextField(),
    UUID: UUIDField(),
}


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """For a function that only hands its arguments to filters, so it need not see their values.

    They are given by position, and annotated as one of `FIELDS`. Its queryset gives whole models,
    or the tuples of a plain `values_list`.
    """
    fields = [FIELDS[each.annotation] for each in inspect.signature(build).parameters.values()]

    @functools.cache
    def statement() -> _Statement:
        return _Statement(build(*map(_Slot, range(len(fields)))))  # type: ignore[arg-type,call-arg]

    def run(*arguments: Any) -> list[Any]:
        pairs = zip(fields, arguments, strict=True)
        return statement().rows([field.get_db_prep_value(a, connection) for field, a in pairs])

    return functools.wraps(build)(run)  # type: ignore[return-value]


class _Slot(Expression):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Statement:
    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        self._compiler = compiler = queryset.query.get_compiler(queryset.db)
        self._sql, self._parameters = compiler.as_sql()
        columns: list[Any] = [column for column, _, _ in compiler.select]
        self._converters = compiler.get_converters(columns)
        self._model = None if queryset.query.values_select else queryset.model
        self._names = [column.target.attname for column in columns] if self._model else []

    def rows(self, values: Sequence[Any]) -> list[Any]:
        parameters = [values[p.index] if isinstance(p, _Slot) else p for p in self._parameters]
        with connection.cursor() as cursor:
            cursor.execute(self._sql, parameters)
            rows = self._compiler.apply_converters(cursor.fetchall(), self._converters)
        if self._model:
            return [self._model.from_db(connection.alias, self._names, row) for row in rows]
        return list(map(tuple, rows))
