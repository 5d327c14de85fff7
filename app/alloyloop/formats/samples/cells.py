"""A column's cells as values in the stored unit, with a problem for each that cannot be read."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar, cast

from alloyloop.errors import BadInput
from alloyloop.formats.numbers import Exact, HoursAndMinutes, number
from alloyloop.formats.samples import dates
from alloyloop.formats.samples.bodies import Value
from alloyloop.formats.samples.columns import Column
from alloyloop.formats.samples.known import Known, Quantity
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.problems import Problems
from alloyloop.formats.samples.sheet import Sheet
from alloyloop.formats.samples.units import UNITS, alike, convert, folded, spelled
from alloyloop.formats.samples.vocabulary import ROLES, Part
from alloyloop.formats.writing import unguarded

BALANCE = "balance"  # an amount given as whatever is left of 100
MISSING = "missing"  # an amount or a power marked as not known, which is not the same as zero

T = TypeVar("T")

_MISSING = {"na", "nan", "null", "tbd", "unknown", "nm", "notmeasured"}
NOTHING = {"nd", "bd", "bdl", "off", "none", "aborted", "abort"}
_UNTREATED = {"asdeposited", "asdep", "asdepo", "asgrown", "asis", "rt", "no", "untreated"}
_YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "x", "on"), True),
    **dict.fromkeys(("no", "n", "false", "0", "off"), False),
}
_WITH_UNIT = re.compile(r"([-+−]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*([^\d\s.,:]\D*)")
# 120 ± 5, and 120(5) with the uncertainty in its last digits. Either may have a unit after it.
_PLUS_MINUS = re.compile(r"([^±]*\d)\s*(?:±|\+/?-)\s*(\d[\d.,]*(?:[eE][-+]?\d+)?)(\D*)")
_CONCISE = re.compile(r"([-+−]?\d+(?:[.,](\d+))?)\((\d+)\)(\D*)")
_DURATION = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MAX_TEXT_LENGTH, _MAX_VALUE_LENGTH = 25_000, 200


@dataclass(frozen=True)
class Values:
    """A sheet read column by column, each list with one value a row, or None."""

    sheet: Sheet
    options: Options
    problems: Problems
    known: Known = field(default_factory=Known)
    _read: dict[int, list[Value | None]] = field(default_factory=dict)

    def at(self, at: int) -> list[Value | None]:
        if at not in self._read:
            self._read[at] = self._plain_numbers(at) or self._each(at, self._reader(at))
        return self._read[at]

    def of(self, role: str, _: type[T]) -> list[T | None]:
        at = self.sheet.place(role)
        return [None] * len(self.sheet.rows) if at is None else cast(list[T | None], self.at(at))

    def parsed(self, role: str, parse: Callable[[str], T]) -> list[T | None]:
        at = self.sheet.place(role)
        if at is None:
            return [None] * len(self.sheet.rows)
        return self._each(at, lambda cell: None if is_missing(cell) else parse(cell))

    def part(self, part: Part, _: type[T]) -> list[T]:
        """Each row's filled cells of one part of a sample, by role."""
        places = [at for at, column in enumerate(self.sheet.columns) if column.part == part]
        return cast(list[T], self._rows({at: self.sheet.columns[at].role for at in places}))

    def uncertainties(self, at: int) -> list[Value | None]:
        """Those that are written in the values' own cells."""
        cells, read = self.sheet.cells(at), self._reader(at)
        found: dict[str, Value | None] = {}
        for cell in (cell for cell in set(cells) if "±" in cell or "(" in cell or "+" in cell):
            with suppress(BadInput):  # the value's own problem says why
                found[cell] = (spread := _split(cell[:_MAX_VALUE_LENGTH])[1]) and read(spread)
        return list(map(found.get, cells))

    def conditions(self, stage: str) -> list[dict[str, Value]]:
        columns = self.sheet.columns
        places = (at for at in self.sheet.places("condition") if columns[at].hint == stage)
        return self._rows({at: columns[at].of for at in places})

    def _rows(self, keys: dict[int, str]) -> list[dict[str, Value]]:
        rows: list[dict[str, Value]] = [{} for _ in self.sheet.rows]
        for at, key in keys.items():
            for row, value in zip(rows, self.at(at), strict=True):
                if value is not None:  # only notes can have several columns
                    row[key] = f"{row[key]}\n{value}" if key in row else value
        return rows

    def _quantity(self, column: Column) -> Quantity:
        if column.part not in ("property", "condition", "field"):
            role = ROLES[column.role]
            keeps_unit = column.part in ("composition", "nominal") or column.role == "angle"
            stored = (
                column.unit if keeps_unit or column.unit == "deg" else next(iter(role.units), "")
            )
            return Quantity(stored, type=role.type)
        defined = self.known.defined(column.role)[column.of]
        # The record converts a property, so that its entry keeps the unit that it came in.
        return (
            defined._replace(unit=column.unit)
            if column.part == "property" and column.unit
            else defined
        )

    def _plain_numbers(self, at: int) -> list[Value | None] | None:
        """The quick way, for a column of nothing but digits and decimal points."""
        column, cells = self.sheet.columns[at], self.sheet.cells(at)
        quantity = self._quantity(column)
        is_as_stored = quantity.type == "number" and column.unit in ("", quantity.unit)
        if not is_as_stored or self.sheet.table.decimal_mark != ".":
            return None
        text = ",".join(cells).encode()  # the cells themselves lie far apart in memory
        if len(text.translate(None, b"0123456789.")) != len(cells) - 1:
            return None
        try:
            numbers = [float(x) if x else None for x in text.split(b",")]
        except ValueError:
            return None
        return None if sum(filter(None, numbers)) == math.inf else list(numbers)

    def _reader(self, at: int) -> Callable[[str], Value | None]:
        column = self.sheet.columns[at]
        quantity = self._quantity(column)
        if quantity.type == "number":
            return partial(_number, column, quantity.unit, self.sheet.table.decimal_mark)
        if quantity.type == "text":
            text = str if self.sheet.table.sheet else unguarded
            is_optional = column.part in ("property", "condition") and not self.sheet.is_export
            return lambda cell: None if is_optional and is_missing(cell) else text(cell)
        if quantity.type == "json":
            return _json
        if column.role == "failed" and column.hint == "status":
            return lambda cell: says_failed(cell) or None
        if quantity.type == "time":
            return lambda cell: None if is_missing(cell) else dates.time_of_day(cell)
        if quantity.type == "date":
            day_first = dates.comes_day_first(set(self.sheet.cells(at)))
            if day_first is None and (day_first := self.options.day_first) is None:
                question = "In dates like 01/02/2024, does the day or the month come first?"
                self.problems.ask("day_first", question, self.sheet.headings[at])
                return lambda cell: None
            return lambda cell: None if is_missing(cell) else dates.moment(cell, day_first)
        choices = ROLES[column.role].choices or {
            key: choice for choice in quantity.choices for key in (folded(choice), choice)
        }
        return partial(_choice, _YES_NO if quantity.type == "yes_no" else choices)

    def _each(self, at: int, read: Callable[[str], T | None]) -> list[T | None]:
        """None where the cell is empty or unreadable. Logs repeat themselves, so read each once."""
        cells = self.sheet.cells(at)
        values: dict[str, T | None] = {"": None}
        faults = {}
        is_text = self._quantity(self.sheet.columns[at]).type in ("text", "json")
        longest = _MAX_TEXT_LENGTH if is_text else _MAX_VALUE_LENGTH
        for cell in set(cells) - {""}:
            try:
                if len(cell) > longest:
                    raise BadInput(f"This cell has more than {longest:,} characters.")
                values[cell] = read(cell)
            except BadInput as error:
                values[cell], faults[cell] = None, str(error)
        if faults:
            for row, cell in zip(self.sheet.rows, cells, strict=True):
                if cell in faults:
                    self.problems.error(faults[cell], row.number, self.sheet.headings[at])
        return list(map(values.__getitem__, cells))


def is_missing(cell: str) -> bool:
    return not cell.strip("-–—?") or folded(cell) in _MISSING or folded(cell) == "none"


def value_part(cell: str) -> str:
    """Without its uncertainty or a percent sign."""
    return _split(cell[:_MAX_VALUE_LENGTH])[0].removesuffix("%")


def is_balance(cell: str) -> bool:
    return folded(cell) in ("bal", BALANCE, "rest", "rem")


def is_untreated(cell: str) -> bool:
    return folded(cell) in _UNTREATED


def names_a_system(cell: str) -> bool:
    """True of `Ta-Zr`, which gives the elements but not their shares."""
    return re.fullmatch(r"[A-Z][a-z]?( ?[-–] ?[A-Z][a-z]?)+", cell) is not None


def says_failed(cell: str) -> bool:
    return folded(cell).startswith(("fail", "abort"))


def cell_unit(cell: str) -> str:
    """The unit after a cell's number, or "". A duration such as 0:30:00 needs none."""
    match = _WITH_UNIT.fullmatch(_split(cell[:_MAX_VALUE_LENGTH])[0])
    return match[2] if match else "min" if cell.count(":") == 2 else ""


def _json(cell: str) -> Value:
    try:
        return json.loads(unguarded(cell))
    except (ValueError, RecursionError):
        raise BadInput("This must be JSON, such as [1.5, 2].") from None


def _choice(choices: Mapping[str, Value], cell: str) -> Value | None:
    for key in (cell, unguarded(cell), folded(cell)):
        if key and key in choices:
            return choices[key]
    if is_missing(cell):
        return None
    names = ["yes", "no"] if choices is _YES_NO else dict.fromkeys(map(str, choices.values()))
    raise BadInput(f"“{cell[:30]}” is none of: {', '.join(names)}.")


def _number(column: Column, stored: str, mark: str, cell: str) -> float | str | None:
    is_share = column.role in ("amount", "nominal")
    adds_up, word, unit = is_share or column.role == "power_w", folded(cell), column.unit or stored
    if is_share or isinstance(cell, Exact):  # no share reaches a thousand
        mark = "," if "," in cell else "."
    if adds_up and word in NOTHING:
        return 0.0
    if is_missing(cell):
        return MISSING if adds_up and cell.strip("-–—") else None
    if is_share and is_balance(cell):
        return BALANCE
    if is_untreated(cell) and (column.part == "treatment" or column.hint == "treatment"):
        return None
    if word == "rt" and stored in ("°C", "K"):  # room temperature, which is no number
        return None
    if isinstance(cell, HoursAndMinutes) and column.unit in ("min", "mm:ss") and cell >= "01":
        raise BadInput(
            f"“{cell[:5]}” is hours and minutes in the workbook, but the heading says "
            f"{column.unit}. Type the number of minutes, or choose the unit h:mm for this column."
        )
    cell, _ = _split(cell)
    if (clock := _DURATION.fullmatch(cell)) and "min" in alike(stored):
        return convert(_seconds(clock, column.unit), "s", stored)
    if written := _WITH_UNIT.fullmatch(cell):
        if written[2] == "%" and (is_share or not unit):
            return float(f"{number(written[1], mark) / (1 if is_share else 100):.12g}")
        if own := spelled(written[2], alike(unit)):
            cell, unit = written[1], own
        elif is_share and UNITS.get(folded(written[2])) == column.unit:
            cell = written[1]
    value = number(cell, mark)
    if value < 0 and adds_up:
        raise BadInput(f"{cell} is negative.")
    return convert(value, unit, stored)


def _split(cell: str) -> tuple[str, str | None]:
    """A value and its uncertainty, each with any unit."""
    if both := _PLUS_MINUS.fullmatch(cell):
        return both[1] + both[3], both[2] + both[3]
    if both := _CONCISE.fullmatch(cell):
        return both[1] + both[4], f"{both[3]}e-{len(both[2] or '')}{both[4]}"
    return cell, None


def _seconds(clock: re.Match[str], unit: str) -> float:
    """Of two parts, the first is in the heading's unit."""
    if clock[3] is None and unit not in ("h", "h:mm", "min", "mm:ss"):
        raise BadInput(f"“{clock[0]}” can be hours or minutes. Write it like 0:30:00.")
    sixtieths = 60 * int(clock[1]) + int(clock[2])
    return (
        sixtieths if clock[3] is None and unit[0] == "m" else 60 * sixtieths + float(clock[3] or 0)
    )
