"""A wafer's position table, and which pattern file belongs to which of its rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from alloyloop.errors import BadInput
from alloyloop.formats.numbers import is_number, number
from alloyloop.formats.samples.hidden import none_hidden
from alloyloop.formats.table import Row, Table, read_table
from alloyloop.formats.xrd.scan import MAX_SCANS, Place
from alloyloop.science.diffraction.pattern import Array
from alloyloop.science.elements import symbol

MAX_DISTANCE_MM = 1000
_COORDINATE = re.compile(
    r"(?:plate|stage|sample|sam|motor|pos|position)?([xy])(?:pos|position)?(mm|cm|[uμ]m|in)?"
)
_MM = {None: 1, "mm": 1, "cm": 10, "um": 0.001, "μm": 0.001, "in": 25.4}
_KEYS = (
    *("file", "filename", "pattern", "image", "spot", "spotno", "spotnumber", "spotid", "scan"),
    *("scanno", "scannumber", "frame", "point", "index", "number", "no", "id", "name"),
)
# An element and one of its lines: V_alpha1, Co Kα, Zr-L, Fe counts, XRF Ni.
_FLUORESCENCE = re.compile(
    r"(?:xrf|roi)[\W_]+([a-z]{1,2})|([a-z]{1,2})[\W_]+"
    r"(?:[klm]?[\W_]?(?:alpha|beta|α|β)\d?|[klm][ab]?\d?|counts|cps|xrf|roi)(?:[\W_]+(?:counts|cps)\W*)?"
)


class Coordinate(NamedTuple):
    axis: str  # x or y
    mm: float  # in one of its units


@dataclass(frozen=True)
class PositionTable:
    places: dict[str, Place]  # by a spot's number, or a file's name
    is_keyed: bool  # if not, the rows are numbered from 1
    fluorescence: dict[str, Array]  # by element: the counts at each place, NaN where there are none


def coordinate(heading: str) -> Coordinate | None:
    match = _COORDINATE.fullmatch(_letters(heading))
    return Coordinate(match[1], _MM[match[2]]) if match else None


def read_positions(data: bytes) -> PositionTable:
    try:
        return _positions(none_hidden(read_table(data)))
    except BadInput as error:
        raise BadInput(str(error), "positions") from error


def _positions(table: Table) -> PositionTable:
    at, key, axes = _header(table.rows)
    headings = table.rows[at].cells
    rows = [row for row in table.rows[at + 1 :] if len(row.cells) > 1 and row.cells != headings]
    under = ["".join(row.cells[column : column + 1]) for row in rows[:1] for column, _ in axes]
    units = [_MM.get(_letters(cell)) for cell in under]
    if under and not re.search(r"\d", "".join(under)):  # units under the headings
        axes = [(column, unit or mm) for (column, mm), unit in zip(axes, units, strict=True)]
        del rows[0]
    if not 0 < len(rows) <= MAX_SCANS:
        raise BadInput(f"A position table has 1 to {MAX_SCANS:,} rows under its header.")
    places: dict[str, Place] = {}
    kept = []
    for count, (line, cells) in enumerate(rows, 1):
        try:
            if len(cells) <= max(key or 0, *(column for column, _ in axes)):
                raise BadInput("It needs a spot, an x and a y.")
            if not (name := str(count) if key is None else cells[key]):
                raise BadInput("It needs a spot, an x and a y.")
            x, y = (number(cells[column], table.decimal_mark) * mm for column, mm in axes)
            if max(abs(x), abs(y)) > MAX_DISTANCE_MM:
                raise BadInput("That is over a metre away. Give the unit, as in “x (µm)”.")
            if _plain(name) not in places:
                kept.append(cells)
            if places.setdefault(_plain(name), (x, y)) != (x, y):
                raise BadInput(f"“{name[:40]}” already has another position.")
        except BadInput as error:
            raise BadInput(f"Row {line}: {error}") from error
    return PositionTable(places, key is not None, _fluorescence(headings, kept, table.decimal_mark))


def _header(rows: list[Row]) -> tuple[int, int | None, list[tuple[int, float]]]:
    """The header's row, the key's column, and the column and scale of x and of y."""
    for at, row in enumerate(rows[:60]):
        if row.cells[0] in ("#", "#L") and len(row.cells) > len(rows[-1].cells):
            del row.cells[0]  # a comment sign, which stands over no column
        names = list(map(_letters, row.cells))
        found = [(one, i) for i, name in enumerate(names) if (one := coordinate(name))]
        # A bare Y may be yttrium, so a heading that says more, or the one after x, comes first.
        found.sort(key=lambda pair: names[pair[1]] == "y" and names[pair[1] - 1] != "x")
        x, y = (next(((i, one.mm) for one, i in found if one.axis == xy), None) for xy in "xy")
        if x and y:
            return at, next((names.index(name) for name in _KEYS if name in names), None), [x, y]
    raise BadInput("A position table needs the columns “x_mm”, “y_mm”, and “spot” or “file”.")


def _fluorescence(headings: list[str], rows: list[list[str]], mark: str) -> dict[str, Array]:
    """Each element's counts, summed over its lines."""
    counts: dict[str, Array] = defaultdict(lambda: np.zeros(len(rows)))
    for column, heading in enumerate(headings):
        if match := _FLUORESCENCE.fullmatch(heading.casefold()):
            cells = ("".join(row[column : column + 1]) for row in rows)
            try:
                element = symbol(match[1] or match[2])
                values = [number(cell, mark) if is_number(cell) else np.nan for cell in cells]
            except BadInput:  # some other counter, whose name only looks like an element's
                continue
            counts[element] += values
    return dict(counts)


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _plain(key: str) -> str:
    """A whole number without its padding or exponent, or a file's name without its folder."""
    if re.fullmatch(r"\d{1,15}(?:[.,]0*|(?:[.,]\d+)?[eE]\+?0*\d)?", key):
        return f"{float(key.replace(',', '.')):.0f}"
    return PureWindowsPath(key).name.casefold()


def match_files(names: Sequence[str], table: PositionTable) -> list[Place | None]:
    """Each file's place: by its name, or by the number in it that changes from file to file."""
    places = table.places
    paths = [PureWindowsPath(name.casefold()) for name in names]
    by_name = [places.get(path.name) or places.get(_plain(path.stem)) for path in paths]
    found = by_name if any(by_name) else _by_number(paths, places)
    if not table.is_keyed and not (all(found) and len(set(found)) == len(places)):
        raise BadInput(
            f"The table has {len(places)} rows and no “spot” or “file” column, so it needs "
            f"patterns that are numbered from 1 to {len(places)}. Add one of those columns.",
            "positions",
        )
    return found


def _by_number(paths: list[PureWindowsPath], places: dict[str, Place]) -> list[Place | None]:
    # Counted from the end, so that a prefix of another length shifts nothing.
    numbers = [dict(enumerate(map(_plain, re.findall(r"\d+", p.stem)[::-1]))) for p in paths]
    slots = Counter(
        slot for slot, value in {pair for own in numbers for pair in own.items()} if value in places
    )
    if not slots:
        raise BadInput(
            "No file's name holds a spot number from the position table. "
            "Add a “file” column with the names.",
            "positions",
        )
    (slot, most), *others = slots.most_common()
    for other, count in others:
        if count >= 0.8 * most and any(own.get(slot) != own.get(other) for own in numbers):
            raise BadInput(
                f"More than one number in names like “{paths[0].name[:60]}” could be the spot's. "
                "Add a “file” column to the position table.",
                "positions",
            )
    return [places.get(own.get(slot, "")) for own in numbers]
