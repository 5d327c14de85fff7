"""A workbook's sheets as their owner sees them: merged cells filled in, and 40% not 0.4."""

import datetime
import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from alloyloop.errors import BadInput
from alloyloop.formats.numbers import Exact, HoursAndMinutes

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_MAX_UNZIPPED_BYTES = 300_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?=[^<>]*?\br="([A-Z]{1,3})(\d{1,9})")([^<>/]*)>')
_STYLE = re.compile(rb'\bs="(\d+)"')
_BUILT_IN_FORMATS = {
    "2": "0.00",
    "9": "0%",
    "10": "0.00%",
    "20": "h:mm",
}  # ECMA-376, part 1, 18.8.30
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # the parts of a format that scale nothing
_DIGITS_AND_WORDS = re.compile(r'(?:"([^"]*)")?[#,]*(0{1,20})(?:\.(0{0,20})#*)?(?:\\? ?"([^"]*)")?')
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) (?=[^<>]*?\b(?:hidden="(?:1|true)"|ht="0"))([^<>]*)>')
_PLACE = re.compile(rb'\b(r|min|max)="(\d{1,9})"')
_ODS_LAYOUT = re.compile(
    rb'value-type="percentage"|number-rows-spanned="(?!1")|visibility="(?:collapse|filter)"'
)

Display = Callable[[object], str | None]  # None if the format does not apply to the value


class Hidden(NamedTuple):
    """What a sheet holds but does not show, whether by hand or by a filter."""

    rows: frozenset[int] = frozenset()  # from 1
    columns: frozenset[int] = frozenset()  # from 0


class _Formats(NamedTuple):
    displays: dict[tuple[int, int], Display]  # by row and column, from 0
    struck_out: frozenset[int] = frozenset()
    hidden: Hidden = Hidden()


class Grid(NamedTuple):
    name: str
    rows: list[list[str]]
    continued: frozenset[int]  # the rows, from 1, into which a merged cell reaches from above
    struck_out: frozenset[int]  # the rows with a line through a filled cell
    hidden: Hidden
    has_formats: bool  # False in the binary kinds of workbook, whose formats cannot be read


def read_grids(data: bytes, max_cells: int) -> list[Grid]:
    """The visible sheets."""
    try:
        return list(_grids(data, max_cells))
    except BadInput:
        raise
    except Exception as error:  # zipfile, zlib and calamine each have errors of their own
        raise BadInput(
            "This is not a workbook, or it is damaged or has a password. Save it as xlsx or CSV.",
            "file",
        ) from error


def _grids(data: bytes, max_cells: int) -> Iterator[Grid]:
    formats: dict[str, _Formats] = {}
    is_ods = False
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_UNZIPPED_BYTES:
                raise BadInput("This workbook is too large. Split it into several files.", "file")
            is_ods = "content.xml" in archive.namelist()
            if is_ods and _ODS_LAYOUT.search(archive.read("content.xml")):
                message = "This sheet has merged, hidden or percent cells. Save it as xlsx."
                raise BadInput(message, "file")
            if "xl/workbook.xml" in archive.namelist():
                formats = _formats(archive, max_cells)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for found in book.sheets_metadata:
        if found.visible == SheetVisibleEnum.Visible and found.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(found.name, load_merged_cells=not is_ods)
            displays, struck_out, hidden = formats.get(found.name, _Formats({}))
            rows = _texts(sheet, displays)
            continued = frozenset() if is_ods else _fill_merged(rows, sheet, max_cells)
            yield Grid(found.name, rows, continued, struck_out, hidden, is_ods or bool(formats))


def _formats(archive: zipfile.ZipFile, max_cells: int) -> dict[str, _Formats]:
    """By sheet, the cells whose format changes what they say.

    Calamine gives no formats. It also allocates a sheet's whole rectangle, which one stray cell
    can make gigabytes, so the sheet's reach is checked on the way.
    """

    def elements(part: str, path: str) -> list[ElementTree.Element]:
        is_there = part in archive.namelist()
        return ElementTree.fromstring(archive.read(part)).findall(path) if is_there else []

    codes = _BUILT_IN_FORMATS | {
        one.attrib["numFmtId"]: one.attrib["formatCode"]
        for one in elements("xl/styles.xml", "{*}numFmts/{*}numFmt")
    }
    styles = {b"%d" % at: xf for at, xf in enumerate(elements("xl/styles.xml", "{*}cellXfs/{*}xf"))}
    displays = {
        key: display
        for key, style in styles.items()
        if (display := _display(codes.get(style.get("numFmtId", ""), "")))
    }
    struck_fonts = {
        str(at)
        for at, font in enumerate(elements("xl/styles.xml", "{*}fonts/{*}font"))
        if any(line.get("val") not in ("0", "false") for line in font.findall("{*}strike"))
    }
    struck = {key for key, style in styles.items() if style.get("fontId") in struck_fonts}
    parts = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:]
        for link in elements("xl/_rels/workbook.xml.rels", "{*}Relationship")
    }
    formats = {}
    for sheet in elements("xl/workbook.xml", "{*}sheets/{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        xml = archive.read(parts[link]) if parts.get(link) else b""
        if b"</f>" in xml and (formula := _UNCALCULATED.search(xml)):
            raise BadInput(
                f"The formula in {formula[1].decode()} of “{sheet.attrib['name']}” has no result "
                "yet. Open the workbook in a spreadsheet program, and save it.",
                "file",
            )
        cells = _FILLED_CELL.findall(xml)
        places = {letters: _column_number(letters) for letters in {cell[0] for cell in cells}}
        last = max(places, key=places.__getitem__, default=b"")
        height = max(map(int, {cell[1] for cell in cells}), default=0)
        if places.get(last, 0) * height > max_cells:
            reach = f"A sheet reaches to column {last.decode()} and row {height}."
            raise BadInput(f"{reach} It can have at most {max_cells:,} cells.", "file")
        styled = {
            (int(row) - 1, places[letters] - 1): style[1]
            for letters, row, attributes in (cells if displays or struck else ())
            if (style := _STYLE.search(attributes)) and (style[1] in displays or style[1] in struck)
        }
        formats[sheet.attrib["name"]] = _Formats(
            {place: displays[key] for place, key in styled.items() if key in displays},
            frozenset(down + 1 for (down, _), key in styled.items() if key in struck),
            _hidden(xml, [place - 1 for place in places.values()]),
        )
    return formats


def _hidden(xml: bytes, filled_columns: list[int]) -> Hidden:
    rows, columns = set(), set[int]()
    for kind, attributes in _HIDDEN.findall(xml):
        place = {name: int(number) for name, number in _PLACE.findall(attributes)}
        if kind == b"row":
            rows.add(place[b"r"])
        elif len(columns) < len(filled_columns):
            columns.update(at for at in filled_columns if place[b"min"] <= at + 1 <= place[b"max"])
    return Hidden(frozenset(rows), frozenset(columns))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _display(code: str) -> Display | None:
    if "%" in _LITERAL.sub("", code):
        return lambda value: Exact(f"{100 * value:.12g}%") if isinstance(value, float) else None
    if re.fullmatch(r"\[?hh?\]?:mm(;@)?", code):
        return lambda value: HoursAndMinutes(value) if isinstance(value, datetime.time) else None
    parts = _DIGITS_AND_WORDS.fullmatch(code)
    return partial(_as_shown, *parts.groups("")) if parts and code != "0" else None


def _as_shown(before: str, digits: str, decimals: str, after: str, value: object) -> str | None:
    """A name that shows as S-007 or 1.10, or a value that shows as 500 Å. Nothing is rounded."""
    if not isinstance(value, float) or "e" in (text := _text(value)):
        return None
    whole, point, fraction = text.partition(".")
    unit = f" {after.strip()}" if any(map(str.isalpha, after)) else ""
    fraction = fraction and fraction.ljust(len(decimals), "0")
    return Exact(before + whole.zfill(len(digits)) + point + fraction + unit)


def _texts(sheet: CalamineSheet, displays: dict[tuple[int, int], Display]) -> list[list[str]]:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [list(map(_text, row)) for row in values]
    for (down, across), display in displays.items():
        if down < len(values) and across < len(values[down]):
            rows[down][across] = display(values[down][across]) or rows[down][across]
    return rows


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return Exact(repr(value).removesuffix(".0"))
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet, max_cells: int) -> frozenset[int]:
    """A merged value holds for each row under it that has something of its own.

    A number also holds for each column. Text that is merged sideways is a title or a remark.
    """
    ranges = sheet.merged_cell_ranges
    filled = [any(row) for row in rows] if ranges else []
    continued: set[int] = set()
    cell_count = 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]) or not (value := rows[top][left]):
            continue
        width = right + 1 - left if isinstance(value, Exact) else 1
        below = range(top, min(bottom + 1, len(rows)))
        if (cell_count := cell_count + width * len(below)) > max_cells:
            raise BadInput("This sheet's merged cells overlap. Save it again as xlsx.", "file")
        for down in filter(filled.__getitem__, below):
            rows[down][left : left + width] = [value] * width
            continued.update([down + 1] if down > top else [])
    return frozenset(continued)
