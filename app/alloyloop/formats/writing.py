"""Tables as CSV or xlsx, in which text stays text."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from string import ascii_uppercase
from xml.sax.saxutils import escape, quoteattr

from pydantic_core import to_json

from alloyloop.errors import BadInput

Cell = str | float | None

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 1_048_576, 16_384  # Excel's limits
_ROWS_AT_ONCE = 250

# A spreadsheet that expects another separator starts a new cell after any of these, quoted or not.
_CELL_START = r"""((?:^|[;,\t\r\n])[ "]*)"""
_FORMULA = r"""(?='*[=+\-@＝＋－＠])"""
_NEEDS_GUARD = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)

# XML cannot hold these characters, so a workbook writes them as _x0001_, and must escape that too.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_PLAIN = re.compile(r"(?! )[-A-Za-z0-9 .,()]*(?<! )")  # needs no escapes
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_STYLES = (  # style 1 is bold
    f"<styleSheet {_MAIN}><fonts>"
    '<font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills><borders><border/></borders>'
    '<cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/><xf fontId="1" applyFont="1"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)


def heading(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def column_letters(at: int) -> str:
    """A for 0, and AA for 26."""
    return (column_letters(at // 26 - 1) if at >= 26 else "") + ascii_uppercase[at % 26]


def guarded(text: str) -> str:
    """With an apostrophe wherever a spreadsheet could start a formula."""
    return _NEEDS_GUARD.sub(r"\1'", text)


def unguarded(text: str) -> str:
    return _GUARDED.sub(r"\1", text) if "'" in text else text


def as_csv(rows: Iterable[Sequence[Cell]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def as_xlsx(
    rows: Sequence[Sequence[Cell]], title: str = "Samples", max_rows: int = MAX_SHEET_ROWS
) -> bytes:
    """Rows that do not fit on a sheet go on to further sheets, each under the first row.

    The XML of ECMA-376 is written directly, which is several times as fast as XlsxWriter.
    """
    header = rows[0]
    if len(header) > MAX_SHEET_COLUMNS:
        raise BadInput(f"A workbook holds at most {MAX_SHEET_COLUMNS:,} columns. Export as CSV.")
    starts = range(1, max(len(rows), 2), max_rows - 1)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, xml in _package(title, len(starts)).items():
            book.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>{xml}')
        for number, start in enumerate(starts, 1):
            pieces = _sheet(header, rows[start : start + max_rows - 1])
            with book.open(f"xl/worksheets/sheet{number}.xml", "w") as part:
                part.writelines(map(str.encode, pieces))
    return file.getvalue()


def _package(title: str, sheet_count: int) -> dict[str, str]:
    """Each part of a workbook but its sheets."""

    def relations(links: Iterable[tuple[str, str]]) -> str:
        listed = "".join(
            f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
            for n, (kind, target) in enumerate(links, 1)
        )
        return (
            f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
        )

    numbers = range(1, sheet_count + 1)
    parts = [
        *(("worksheet", f"worksheets/sheet{n}.xml") for n in numbers),
        ("styles", "styles.xml"),
    ]
    types = "".join(
        f'<Override PartName="/xl/{name}" ContentType="{_MEDIA_TYPE}.{kind}+xml"/>'
        for kind, name in [("sheet.main", "workbook.xml"), *parts]
    )
    names = (quoteattr(title if n == 1 else f"{title} {n}") for n in numbers)
    sheets = "".join(
        f'<sheet name={name} sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(names, 1)
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": relations([("officeDocument", "xl/workbook.xml")]),
        "xl/_rels/workbook.xml.rels": relations(parts),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/styles.xml": _STYLES,
    }


def _sheet(header: Sequence[Cell], rows: Sequence[Sequence[Cell]]) -> Iterator[str]:
    columns = list(map(column_letters, range(len(header))))
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{min(len(str(cell)), 60) + 4}" customWidth="1"/>'
        for n, cell in enumerate(header, 1)
    )
    yield (
        f'<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        f"</sheetView></sheetViews><cols>{widths}</cols><sheetData>"
    )
    yield _rows([header], 1, columns, style=' s="1"')
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield _rows(rows[start : start + _ROWS_AT_ONCE], start + 2, columns)
    yield "</sheetData></worksheet>"


def _rows(rows: Sequence[Sequence[Cell]], first: int, columns: list[str], style: str = "") -> str:
    """Column by column, since most columns are empty in any one stretch of an export."""
    numbers = list(map(str, range(first, first + len(rows))))
    parts = [[f'<row r="{number}">' for number in numbers]]
    for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
        if cells.count(None) < len(cells):
            start, end = f'<c r="{column}', f'"{style}'
            filled = zip(numbers, _contents(cells), strict=True)
            parts.append([rest and f"{start}{number}{end}{rest}" for number, rest in filled])
    parts.append(["</row>"] * len(rows))
    return "".join(chain.from_iterable(zip(*parts, strict=True)))


def _contents(cells: Sequence[Cell]) -> list[str]:
    """All of each cell's element after its place and its style, or "" if it is empty."""
    if any(issubclass(kind, str) for kind in set(map(type, cells))):
        once = {cell: _content(cell) for cell in set(cells)}
        return list(map(once.__getitem__, cells))
    numbers = to_json(cells).decode()[1:-1].split(",")  # several times as fast as `repr`
    return [f"><v>{number}</v></c>" if number != "null" else "" for number in numbers]


def _content(cell: Cell) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else f"><v>{cell!r}</v></c>"
    if _PLAIN.fullmatch(cell):
        return f' t="inlineStr"><is><t>{cell}</t></is></c>'
    safe = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(cell))
    return f' t="inlineStr"><is><t xml:space="preserve">{safe}</t></is></c>'
