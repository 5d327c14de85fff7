"""Inserting thousands of rows at once, column by column.

SQLAlchemy prepares values row by row, which takes longer than SQLite does to store them. Here the
same conversions are made for a whole column, and only once for a column that has one value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import chain, repeat
from operator import attrgetter, is_, is_not
from typing import TYPE_CHECKING

from sqlalchemy import JSON, Column, ColumnDefault, Connection, Dialect, Table, insert

from alloyloop.lab.storage.database import json_bytes
from alloyloop.lab.tables.base import Base, TypedJson

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Columns = dict[str, Sequence[object]]

_MIN_ROWS = 100
_ROWS_IN_A_STATEMENT = 50  # SQLite then opens the table and its indexes once for all of them


def columns_of(records: Sequence["DataclassInstance"]) -> Columns:
    """Each field of these dataclasses, as a list."""
    names = [field.name for field in fields(records[0])] if records else []
    return {name: list(map(attrgetter(name), records)) for name in names}


def as_rows(columns: Columns) -> list[dict[str, object]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def insert_columns(
    connection: Connection, model: type[Base], columns: Columns, shared: Mapping[str, object]
) -> None:
    """Insert the rows in order. `shared` has the values that are the same in all of them."""
    table, dialect = model.__table__, connection.dialect
    assert isinstance(table, Table)
    count = len(next(iter(columns.values()), ()))
    if count < _MIN_ROWS or dialect.name != "sqlite":
        if count:
            connection.execute(insert(table), [{**row, **shared} for row in as_rows(columns)])
        return
    varying = {name: x for name, x in columns.items() if not _is_uniform(x)} or columns
    first = _defaults(table) | {name: x[0] for name, x in columns.items()} | dict(shared)
    same = {name: value for name, value in first.items() if name not in varying}
    _execute(
        connection,
        table,
        {name: _converted(table.c[name], [value], dialect)[0] for name, value in same.items()},
        {name: _converted(table.c[name], values, dialect) for name, values in varying.items()},
    )


def _converted(column: Column, values: Sequence[object], dialect: Dialect) -> Sequence[object]:
    if isinstance(column.type, JSON | TypedJson) and all(map(is_not, values, repeat(None))):
        return list(map(bytes.decode, map(json_bytes, values)))
    convert = column.type.dialect_impl(dialect).bind_processor(dialect)
    return list(map(convert, values)) if convert else values


def _defaults(table: Table) -> dict[str, object]:
    return {
        column.name: default.arg(None) if default.is_callable else default.arg
        for column in table.columns
        if isinstance(default := column.default, ColumnDefault)
    }


def _is_uniform(values: Sequence[object]) -> bool:
    first = values[0]
    if first in ({}, []):
        return values.count(first) == len(values)
    return all(map(is_, values, repeat(first)))


def _execute(
    connection: Connection, table: Table, same: dict[str, object], varying: Columns
) -> None:
    quote, width = connection.dialect.identifier_preparer.quote, len(varying)
    names, marks = ", ".join(map(quote, [*same, *varying])), f"({', '.join('?' * width)})"
    cells = list(chain.from_iterable(zip(*varying.values(), strict=True)))
    size = width * _ROWS_IN_A_STATEMENT
    parts = [cells[start : start + size] for start in range(0, len(cells), size)]
    for alike in filter(None, [parts[:-1], parts[-1:]]):  # the last may be shorter
        rows = ", ".join([marks] * (len(alike[0]) // width))
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({names}) SELECT {'?, ' * len(same)}* FROM (VALUES {rows})",
            [(*same.values(), *part) for part in alike],
        )
