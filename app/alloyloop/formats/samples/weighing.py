"""Checking what the headings say against the values and the other columns.

A column whose reading is in doubt becomes unknown, and an unknown column of numbers is asked about.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from alloyloop.errors import BadInput
from alloyloop.formats.numbers import number
from alloyloop.formats.samples.cells import (
    NOTHING,
    cell_unit,
    is_balance,
    is_missing,
    is_untreated,
    names_a_system,
    says_failed,
    value_part,
)
from alloyloop.formats.samples.columns import IGNORED, UNKNOWN, Column
from alloyloop.formats.samples.known import Known
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.problems import Problems
from alloyloop.formats.samples.sheet import Sheet
from alloyloop.formats.samples.units import NON_UNITS, alike, convert, folded
from alloyloop.formats.samples.vocabulary import LATTICE_HEADING, LAYER_ROLES

# Symbols that also stand for a current, a voltage, a pressure, an index, a gas and so on.
_ALSO_QUANTITIES = {
    *"IVUPNKHBSCFWY",
    *("Ar", "He", "Ne", "Kr", "Xe", "Tc", "Tm", "Ra", "Re", "Pa", "Br"),
}
_MAX_DROPPED = 3  # columns that are tried away together, to find the rest that make a film
_PLAUSIBLE_GAP = 15  # of a total from 100: as far as the models still trust an analysis
_EXACT_GAP, _POOR_GAP = 1, 40
_MAX_WAFER_MM, _MAX_STAGE_MM, _MIN_MAP_MM = 450, 1000, 2
# Without guns beside them, these may as well describe a measurement or an anneal.
_VAGUE = re.compile(r"(date|time|duration|temp|pressure|starttime|ar$|n2$|o2$)")
_SETTING = re.compile(r"[tbhf]|.*(temp|field|angle|freq|time|bias|wavelength|current|voltage).*")
_STATUS = ("status", "runstatus", "outcome", "result")
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?", re.IGNORECASE)


def weighed(sheet: Sheet, options: Options, known: Known, problems: Problems) -> Sheet:
    sheet = sheet.with_columns(
        {at: _by_cells(sheet, at, known) for at in range(len(sheet.columns))}
    )
    if sheet.is_export:
        return sheet
    if sheet.format == "table":  # an instrument knows which of its columns are elements
        sheet = sheet.with_columns(dict(_without_false_elements(sheet, options)))
        _check_lone_element(sheet, problems)
    free = (at for at in range(len(sheet.columns)) if at not in sheet.mapped)
    sheet = sheet.with_columns({at: _by_neighbours(sheet, at, known) for at in free})
    return _with_position_unit(sheet, options, problems)


def _by_cells(sheet: Sheet, at: int, known: Known) -> Column:
    column = sheet.columns[at]
    if column.role == "formula" and at not in sheet.mapped:
        return UNKNOWN if all(map(names_a_system, sheet.examples(at) or [""])) else column
    is_status = column == UNKNOWN and folded(sheet.headings[at]) in _STATUS
    if is_status and not sheet.has("failed") and any(map(says_failed, set(sheet.cells(at)))):
        return Column("failed", hint="status")
    if column.role in ("amount", "nominal") and not column.unit and at not in sheet.mapped:
        words = [cell for cell in sheet.examples(at) if not is_missing(cell)]
        if words and all(word[0].isalpha() and not _is_amount_word(word) for word in words):
            return Column("target", column.of) if column.role == "nominal" else UNKNOWN
    if column.part not in ("property", "condition", "layer"):
        return column
    cells = [cell for cell in sheet.examples(at) if not is_missing(cell) and not is_untreated(cell)]
    is_free = at not in sheet.mapped and not sheet.is_export
    if column.role == "layer":
        fits = all(cell.isdigit() or folded(cell) in LAYER_ROLES for cell in cells)
        return column if fits or not is_free else UNKNOWN
    defined = known.defined(column.role).get(column.of)
    if column.part == "layer" or column.unit in NON_UNITS.values() or (defined and defined.choices):
        return column
    if cells and not any(re.match(r"\W*\d", cell) for cell in cells):
        if is_free:
            return column if re.search(r"\d", "".join(cells)) else UNKNOWN
        return column if defined or column.unit else replace(column, unit="choice")
    units = {cell_unit(cell) for cell in cells}
    if not column.unit and not defined and len(units) == 1:  # a new quantity, as in "5.2%"
        return replace(column, unit=units.pop())
    return column


def _is_amount_word(word: str) -> bool:
    return is_balance(word) or folded(word) in NOTHING


def _without_false_elements(sheet: Sheet, options: Options) -> Iterator[tuple[int, Column]]:
    """A heading that is only a symbol counts as an element if the totals bear that out."""
    places = [at for at in sheet.places("amount") if not sheet.columns[at].hint]
    by_weight = [at for at in places if sheet.columns[at].unit == "wt%"]
    if any(sheet.columns[at].unit == "at%" for at in places):  # each unit makes a whole film
        places = [at for at in places if at not in by_weight]
    bare = [at for at in places if not sheet.columns[at].unit and at not in sheet.mapped]
    if not bare or any(is_balance(cell) for at in places for cell in sheet.examples(at)):
        return
    some = sheet.rows[:: len(sheet.rows) // 300 + 1]
    amounts = {at: np.array([_size(row.cells[at : at + 1]) for row in some]) for at in places}
    if not any((column > 0).any() for column in amounts.values()):
        return
    targets = {column.of for column in sheet.columns if column.role == "power_w"}
    doubtful = [at for at in bare if sheet.columns[at].of in _ALSO_QUANTITIES - targets]

    def gap(dropped: tuple[int, ...]) -> float:
        """How far the usual total of the other columns is from 100, or from 1 in hundredths."""
        kept = [at for at in places if at not in dropped]
        totals = np.sum([amounts[at] for at in kept], axis=0)
        if not (totals > 0).any() or (
            set(kept) <= set(doubtful) and not _is_alloy(sheet, kept, totals)
        ):
            return np.inf
        made = totals[totals > 0]
        gaps = np.minimum(abs(made - 100), abs(100 * made - 100))
        return float(np.quantile(gaps, 0.5, method="lower"))

    if gap(()) <= _PLAUSIBLE_GAP:  # a letter is dropped only if the rest is a whole without it
        trials = _subsets([at for at in doubtful if np.median(amounts[at]) > 0])
        best = min([(), *trials], key=gap)
        dropped = best if gap(best) <= _EXACT_GAP < gap(()) - _EXACT_GAP / 2 else ()
    else:
        best = min([tuple(doubtful), *_subsets(bare[:20])], key=gap)
        dropped = best if gap(best) <= _PLAUSIBLE_GAP / 3 else tuple(bare)
        is_poor_analysis = (
            options.unit and len(places) > max(1, len(doubtful)) and gap(()) < _POOR_GAP
        )
        if is_poor_analysis and dropped != best:  # it is stored, and flagged
            return
    for at in dropped:
        is_y = sheet.columns[at].of == "Y" and sheet.has("x_mm") and not sheet.has("y_mm")
        yield at, Column("y_mm") if is_y else UNKNOWN


def _check_lone_element(sheet: Sheet, problems: Problems) -> None:
    """20 at.% of Zr, with nothing beside it, is a share of an alloy and not a film of pure Zr."""
    for places in (sheet.places("amount"), sheet.places("nominal")):
        if len(places) != 1 or places[0] in sheet.mapped:
            continue
        at, element = places[0], sheet.columns[places[0]].of
        sizes = [size for cell in sheet.examples(at) if (size := _size([cell]))]
        usual = float(np.median(sizes or [100]))
        is_only_target = {c.of for c in sheet.columns if c.role == "power_w"} == {element}
        if usual < 100 - _PLAUSIBLE_GAP and abs(usual - 1) > 0.02 and not is_only_target:
            problems.error(
                f"{element} is the only element here, and is not the whole film. Add a column for "
                "the rest, which can say “bal.”, or make this one a property or skip it.",
                column=sheet.headings[at],
            )


def _subsets(places: list[int]) -> Iterator[tuple[int, ...]]:
    return (some for size in range(1, _MAX_DROPPED + 1) for some in combinations(places, size))


def _is_alloy(sheet: Sheet, places: list[int], totals: np.ndarray) -> bool:
    """Whether letters such as W and N, which are all in doubt, can be a film by themselves."""
    has_current = any(sheet.columns[at].of == "I" for at in places)
    made = totals[totals > 0]
    return len(places) > 1 and not has_current and bool(np.std(made) < 0.05 * np.mean(made))


def _size(cells: list[str]) -> float:
    with suppress(BadInput, IndexError):
        return number(value_part(cells[0]), "," if "," in cells[0] else ".")
    return 0


def _by_neighbours(sheet: Sheet, at: int, known: Known) -> Column:
    column, heading = sheet.columns[at], folded(sheet.headings[at])
    is_of_run = column.part == "layer" or column.hint == "deposition"
    if (
        is_of_run
        and _VAGUE.match(heading)
        and not sheet.has("power_w", "chamber", "layer", "stack", "recommendation_id")
    ):
        return UNKNOWN
    if heading == "time" and any(map(_CLOCK.fullmatch, sheet.examples(at))):
        return UNKNOWN  # a duration, or the time of day
    if heading in ("x", "y") and not (sheet.has("x_mm") and sheet.has("y_mm")):
        return UNKNOWN if column.part == "sample" else column  # as in Fe(1-x)Co(x)
    is_new = column.role == "property" and column.of not in known.properties
    if is_new and sheet.headings[at] == LATTICE_HEADING and sheet.has("recommendation_id"):
        return IGNORED
    if is_new and _SETTING.fullmatch(folded(column.of)) and _has_repeated_names(sheet):
        return UNKNOWN  # as a property, it would make a sweep's values repeats of each other
    if column.role == "wafer" and heading == "parent" and not sheet.has("x_mm"):
        return Column("cut_from")
    if column.role == "property" and "#" in sheet.headings[at]:
        stem = folded(sheet.headings[at].partition("#")[0])
        if any(re.match(rf"{stem}[2-9]", folded(other)) for other in sheet.headings):
            return UNKNOWN  # one thickness for each layer of a fit
    if sheet.has("layer") and column.role == "formula" and not sheet.has("layer_formula"):
        return Column("layer_formula")
    if sheet.has("layer") and (column.role, column.of) == ("property", "thickness"):
        is_given = any(other.of == "thickness_nm" for other in sheet.columns)
        if not is_given and column.unit in ("", *alike("nm")):
            return Column("condition", "thickness_nm", column.unit, "deposition")
    return column


def _has_repeated_names(sheet: Sheet) -> bool:
    places = sheet.places("name", "code", "x_mm", "y_mm")
    return bool(places) and len(set(zip(*map(sheet.cells, places), strict=True))) < len(sheet.rows)


def _with_position_unit(sheet: Sheet, options: Options, problems: Problems) -> Sheet:
    """Positions with no unit are in mm, unless that gives a map of no wafer's size."""
    places = sheet.places("x_mm", "y_mm")
    units = [sheet.columns[at].unit for at in places]
    fallback: str = options.position_unit or max(units, default="") or "mm"
    spans, reach = [], 0.0
    for at, unit in zip(places, units, strict=True):
        values = [convert(_size([cell]), unit or fallback, "mm") for cell in sheet.examples(at)]
        spans.append(max(values, default=0) - min(values, default=0))
        reach = max([reach, *map(abs, values)])
    span = max(spans, default=0)
    if any(units):
        is_doubtful = reach > 5 * _MAX_STAGE_MM  # an industrial coater's pane is metres wide
    else:
        is_tiny = 0 < span < _MIN_MAP_MM and len(sheet.rows) > 2
        is_doubtful = span > _MAX_WAFER_MM or reach > _MAX_STAGE_MM or is_tiny
    if is_doubtful and not options.position_unit:
        size = f"be {span:,g} mm across" if span else f"lie {reach:,g} mm from its centre"
        question = f"In {fallback}, this map would {size}. Which unit are x and y in?"
        problems.ask("position_unit", question, sheet.headings[places[0]])
    settled = {
        at: replace(sheet.columns[at], unit=fallback)
        for at, unit in zip(places, units, strict=True)
        if (options.position_unit and is_doubtful) or (not unit and fallback != "mm")
    }
    return sheet.with_columns(settled)
