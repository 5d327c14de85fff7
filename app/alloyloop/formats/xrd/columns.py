"""Columns of numbers under any header: csv, xy, xye, dat, Fit2D's chi, pyFAI, or a workbook."""

import csv
import math
import re
from contextlib import suppress
from itertools import chain, repeat

import numpy as np

from alloyloop.errors import BadInput
from alloyloop.formats.numbers import decimal_mark, is_number, number
from alloyloop.formats.samples.hidden import none_hidden
from alloyloop.formats.table import Row, read_table
from alloyloop.formats.text import decode
from alloyloop.formats.xrd import header, layouts, positions
from alloyloop.formats.xrd.layouts import Sheet
from alloyloop.formats.xrd.scan import EXPORT_ADVICE, MAX_POINTS, SOURCE_COMMENT, LazyScan
from alloyloop.science.diffraction.pattern import MIN_POINTS, Array

MAX_HEADER_LINES = 2_000
_MAX_NAME_ROWS, _MAX_LINE = 6, 130_000
_GAPS = {"", "nan", "-nan", "inf", "-inf", "na", "n/a", "#n/a"}


def scans(data: bytes) -> list[LazyScan]:
    if data.startswith(b"PK"):
        lines = ["\t".join(row.cells) for row in none_hidden(read_table(data)).rows]
    else:
        lines = _text(data).splitlines()
    if len(lines) > 2 * MAX_POINTS + MAX_HEADER_LINES:
        raise BadInput(f"A pattern can have at most {MAX_POINTS:,} points.")
    return layouts.scans_of(_across_rows(lines) or _down_columns(lines))


def _down_columns(lines: list[str]) -> Sheet:
    start = _first_row(lines)
    if re.match(r"[\t,;]", lines[start]) and not re.match(r"[\t,;]", lines[start + 1]):
        start += 1  # spots' numbers, beside an empty corner
    values = _values(lines, start)
    half = len(values) // 2
    if np.array_equal(values[:half], values[half:], equal_nan=True):
        values = values[:half]  # a script that appends was run twice
    above = [line for line in lines[:start] if line.strip() and not line.startswith(SOURCE_COMMENT)]
    names = [_cells(line[:_MAX_LINE], values.shape[1]) for line in above[-_MAX_NAME_ROWS:]]
    worded = [line[:5000] for line in above if re.search(r"[^\W\d]", line)]
    return Sheet(values, [row for row in names if row], worded)


def _cells(line: str, width: int) -> list[str] | None:
    """A line's cells, if it has one for each column. A wide table's last may be missing."""
    line = line.lstrip("#! ")
    splits = [next(csv.reader([line], delimiter=mark)) for mark in "\t;|," if mark in line]
    for cells in (*splits, re.split(r"\s{2,}", line.strip()), line.split()):
        if len(cells) >= width - (width > 3) and not "".join(cells[width:]).strip():
            return [*map(str.strip, cells), ""][:width]
    return None


def _across_rows(lines: list[str]) -> Sheet | None:
    """A table with the positions along its top and a pattern in each row, turned on its side."""
    for at, line in enumerate(lines[:60]):
        if len(line) < 2 * MIN_POINTS or len(re.findall(r"\d+", line)) < MIN_POINTS:
            continue
        cells = read_table(line).rows[0].cells
        lead = max((i + 1 for i, cell in enumerate(cells) if not is_number(cell)), default=0)
        if len(cells) - lead < MIN_POINTS:
            continue
        first_column = [
            re.split(r"[\t; ]|,(?!\d+[\t; ])", one)[0] for one in lines[at + 1 : at + 60]
        ]
        if not _are_positions(cells[lead:]) or _are_positions(first_column):
            return None
        return _turned(lines, at, lead)
    return None


def _are_positions(cells: list[str]) -> bool:
    """Unlike spots' numbers they have fractions, and unlike counts they move in even steps."""
    if len(cells) < MIN_POINTS or not all(map(is_number, cells)):
        return False
    mark = decimal_mark(cells) or ","
    x = np.array([number(cell, mark) for cell in cells])
    steps = np.abs(np.diff(x))
    return layouts.runs_one_way(x) and bool((x % 1).any() and (steps[1:] <= 3 * steps[:-1]).all())


def _turned(lines: list[str], at: int, lead: int) -> Sheet:
    """`lead` columns of names and stage positions come before the patterns."""
    table = read_table("\n".join(lines[at:]))
    top, *rows = table.rows
    rows = [row for row in rows if len(row.cells) > lead + 1 and row.cells != top.cells]
    wanted = [True] * (len(top.cells) - lead)
    mark = table.decimal_mark or ","
    values = [_row(Row(line, cells[lead:]), at, wanted, mark) for line, cells in (top, *rows)]
    names = [[row.cells[column] for row in (top, *rows)] for column in range(lead)]
    # The corner may name the positions, as “2theta” does, and not the column under it.
    corners = [row[0] for row in names if header.names_position(row[0])]
    names = [row for row in names if positions.coordinate(row[0]) or row is names[0]]
    above = [line[:5000] for line in lines[:at] if re.search(r"[^\W\d]", line)]
    return Sheet(np.array(values).T, names, above + corners[:1])


def _text(data: bytes) -> str:
    try:
        return decode(data)
    except BadInput as error:
        raise BadInput(f"This file's format is not known. {EXPORT_ADVICE}") from error


def _first_row(lines: list[str]) -> int:
    """Where five rows of numbers begin. Fit2D's line with the count of points is not one."""
    run: list[int] = []
    for at, line in enumerate(lines[:MAX_HEADER_LINES]):
        if _starts_with_two_numbers(line):
            run.append(at)
            if len(run) == 5:
                return run[0]
        elif re.search(r"[^\W\d]", line) and not (run and re.match(r"\s*\d", line)):
            run.clear()
    raise BadInput(f"This file has no columns of numbers. {EXPORT_ADVICE}")


def _starts_with_two_numbers(line: str) -> bool:
    words = re.findall(r'[^\s,;|"]+', line[:300].replace("nan", "0"))
    return len(words) > 1 and is_number(words[0]) and is_number(words[1])


def _values(lines: list[str], start: int) -> Array:
    first = lines[start]
    if "." in first and ";" not in first:
        # Most files are this plain, and a wafer has half a million rows.
        try:
            return np.loadtxt(lines[start:], delimiter="," if "," in first else None, ndmin=2)
        except ValueError:
            pass
    body = ["" if line.lstrip().startswith("#") else line for line in lines[start:]]
    table = read_table("\n".join(body))
    rows = table.rows
    while rows and not is_number(rows[-1].cells[0]):  # a footer
        rows.pop()
    if not rows:
        raise BadInput(f"The columns cannot be told apart. {EXPORT_ADVICE}")
    # No position runs into thousands, so the mark in 20,015 is a decimal one.
    mark = table.decimal_mark or ("," if any("," in row.cells[0] for row in rows) else ".")
    numeric = [is_number(cell) or cell.lower() == "nan" for cell in rows[0].cells]
    return np.array([_row(row, start, numeric, mark) for row in rows])


def _row(row: Row, lines_above: int, numeric: list[bool], mark: str) -> list[float]:
    if mark == "." and len(row.cells) == len(numeric) > MIN_POINTS:
        with suppress(ValueError):  # most rows of a wide table are this plain
            return list(map(float, row.cells))
    try:
        if any(map(is_number, row.cells[len(numeric) :])):
            raise BadInput("It has more numbers than the first row.")
        return [
            number(cell, mark) if wanted and cell.lower() not in _GAPS else math.nan
            for wanted, cell in zip(numeric, chain(row.cells, repeat("")), strict=False)
        ]
    except BadInput as error:
        raise BadInput(f"Line {row.number + lines_above}: {error}") from error
