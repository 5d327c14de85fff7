"""Any table (CSV, TSV, aligned text, a workbook, pasted cells) as rows of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from alloyloop.errors import BadInput
from alloyloop.formats import workbook
from alloyloop.formats.numbers import Exact, decimal_mark, is_number
from alloyloop.formats.text import decode

MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
TOO_LARGE = (
    f"A table can have at most {MAX_BYTES // 10**6} MB, {MAX_ROWS:,} rows and "
    f"{MAX_CELLS:,} cells. Split it into several files."
)

_SPACES = " "
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^\d\s][^\s]*[)\]](?!\S))?)')  # `Ti (at%)` is one


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it, from 1
    cells: list[str]  # stripped; a row ends at its last filled cell


@dataclass(frozen=True)
class Table:
    rows: list[Row]  # empty rows are left out
    decimal_mark: str  # for `numbers.number`
    sheet: str = ""
    is_spaced: bool = False  # only spaces part its cells, so an empty cell leaves no trace
    continued: frozenset[int] = frozenset()  # the rows that share a merged cell with one above
    struck_out: frozenset[int] = frozenset()  # the rows with a line through a filled cell
    hidden: workbook.Hidden = workbook.Hidden()  # noqa: RUF009
    has_formats: bool = True  # if not, a cell that shows 40% arrives as 0.4


def read_table(source: bytes | str) -> Table:
    """The table in a file or in pasted text; of a workbook, the first sheet that holds anything."""
    return read_tables(source)[0]


def read_tables(source: bytes | str) -> list[Table]:
    """One table for text, and one for each visible, filled sheet of a workbook."""
    if len(source) > MAX_BYTES:
        raise BadInput(TOO_LARGE, "file")
    if isinstance(source, bytes) and source.startswith(workbook.SIGNATURES):
        tables = list(map(_sheet_table, workbook.read_grids(source, MAX_CELLS)))
    else:
        tables = [_text_table(source if isinstance(source, str) else decode(source))]
    if filled := [table for table in tables if table.rows]:
        return filled
    raise BadInput("The table is empty.", "file")


def _table(rows: Iterable[Row], usual_mark: str, sheet: str = "") -> Table:
    kept, cell_count = [], 0
    for row in rows:
        cell_count += len(row.cells)
        while row.cells and not row.cells[-1]:
            row.cells.pop()
        if row.cells:
            kept.append(row)
        if len(kept) > MAX_ROWS or cell_count > MAX_CELLS:
            raise BadInput(TOO_LARGE, "file")
    cells = chain.from_iterable(row.cells for row in kept)
    typed = (cell for cell in cells if not isinstance(cell, Exact)) if sheet else cells
    return Table(kept, decimal_mark(typed, usual_mark), sheet)


def _sheet_table(grid: workbook.Grid) -> Table:
    table = _table((Row(at, cells) for at, cells in enumerate(grid.rows, 1)), ".", grid.name)
    return replace(
        table,
        continued=grid.continued,
        struck_out=grid.struck_out,
        hidden=grid.hidden,
        has_formats=grid.has_formats,
    )


def _text_table(text: str) -> Table:
    if max(text.count("\n"), text.count("\r")) > 10 * MAX_ROWS:  # some may be empty
        raise BadInput(TOO_LARGE, "file")
    separator = _separator(text[:100_000])
    if text.count(separator) > (10 if separator == _SPACES else 1) * MAX_CELLS:
        raise BadInput(TOO_LARGE, "file")
    # Semicolons come from countries where 1.550 may well be a thousand and more.
    table = _table(_split(text, separator, strict=True), "" if separator == ";" else ".")
    return replace(table, is_spaced=separator == _SPACES)


def _split(text: str, separator: str, strict: bool = False) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    if separator == _SPACES:
        for at, line in enumerate(lines, 1):
            plain = '"' not in line and "(" not in line and "[" not in line
            words = line.split() if plain else [a or b for a, b in _WORD.findall(line)]
            yield Row(at, words)
        return
    # The extra line comes back as a row of its own unless an open quotation mark swallows it.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    at = 1
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            yield Row(at, list(map(str.strip, cells)))
            at, last = reader.line_num + 1, at
        at = last
    except csv.Error:
        pass
    if strict:
        raise BadInput(f"Row {at} has an unclosed quotation mark or an overlong cell.", "file")


def _separator(start: str) -> str:
    """The separator that makes a rectangle, or else the one that frees the most numbers."""

    def rows(separator: str) -> list[list[str]]:
        filled = (row.cells for row in _split(start, separator) if any(row.cells))
        return list(islice(filled, 300))

    def score(separator: str) -> tuple[bool, int, int]:
        every = rows(separator)
        parted = [cells for cells in every if len(cells) > 1]
        alike = max(Counter(map(len, parted)).values(), default=0)
        return alike == len(every), sum(map(is_number, chain.from_iterable(parted))), alike

    best = max("\t;|,", key=score)
    by_best, by_spaces = rows(best), rows(_SPACES)
    spaced = 2 * sum(map(_is_spaced_numbers, by_spaces)) >= len(by_spaces)
    parted = [2 * sum(len(cells) > 1 for cells in split) for split in (by_best, by_spaces)]
    if parted[0] < len(by_best) < parted[1] and score(_SPACES) > score(best):
        return _SPACES
    if spaced and (best == "," or not parted[0]):
        return _SPACES
    return best


def _is_spaced_numbers(words: list[str]) -> bool:
    """True of `1,5 2,5`, whose commas are decimal marks."""
    numeric = [is_number(word) for word in words]
    return sum(numeric) > 1 and all(n or "," not in w for n, w in zip(numeric, words, strict=True))
