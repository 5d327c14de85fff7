"""A workbook's hidden rows and columns, which may be discarded runs or only out of the way."""

from dataclasses import replace

from alloyloop.errors import BadInput
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.problems import Problems, listed
from alloyloop.formats.table import Row, Table
from alloyloop.formats.writing import column_letters


def without_hidden(tables: list[Table]) -> list[Table]:
    if shown := [table for table in map(_as_shown, tables) if table.rows]:
        return shown
    raise BadInput("Every filled cell of this workbook is hidden.", "hidden")


def report_hidden(table: Table, options: Options, problems: Problems) -> None:
    """Ask about the filled ones, or say what is done with them."""
    if not table.has_formats:
        problems.note("Any hidden rows are read too, since this kind of workbook does not tell.")
    if not (said := _what_is_hidden(table)):
        return
    if options.hidden is None:
        problems.ask("hidden", f"{said} Should what is hidden be read, or skipped?")
    else:
        done = "read too" if options.hidden == "read" else "skipped"
        problems.note(f"{said} What is hidden is {done}.", option="hidden")


def none_hidden(table: Table) -> Table:
    """For a reader that has no way to ask."""
    if said := _what_is_hidden(table):
        raise BadInput(f"{said} Unhide what should be read, and delete the rest.", "file")
    return table


def _what_is_hidden(table: Table) -> str | None:
    rows = [row.number for row in table.rows if row.number in table.hidden.rows]
    columns = [column_letters(at) for at in sorted(table.hidden.columns)]
    parts = [
        f"{noun}{'s' * (len(places) > 1)} {listed(places)}"
        for noun, places in (("row", rows), ("column", columns))
        if places
    ]
    return f"The sheet hides {', and '.join(parts)}." if parts else None


def _as_shown(table: Table) -> Table:
    rows = []
    for number, cells in table.rows:
        shown = [cell for at, cell in enumerate(cells) if at not in table.hidden.columns]
        while shown and not shown[-1]:
            shown.pop()
        if shown and number not in table.hidden.rows:
            rows.append(Row(number, shown))
    return replace(table, rows=rows)
