"""The measurements in each row of a sheet."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from statistics import median
from typing import NamedTuple, cast

from alloyloop.errors import BadInput
from alloyloop.formats.samples.bodies import Amounts, MeasurementBody, Unit, Value
from alloyloop.formats.samples.cells import Values
from alloyloop.formats.samples.shares import UNIT_NAMES, shares
from alloyloop.formats.samples.units import NON_UNITS
from alloyloop.science.composition import parse_formula
from alloyloop.science.diffraction.label import fwhm_from_degrees, q_from_degrees
from alloyloop.science.elements import symbol

_SUBSTRATE_ELEMENTS = {"Si", "O", "Al", "Mg", "N"}


class Occasion(NamedTuple):
    """When and how the measurements in a row were made."""

    measured_at: str | None = None
    note: str | None = None
    confirmed: bool | None = None
    conditions: tuple[tuple[str, Value], ...] = ()

    def body(self) -> MeasurementBody:
        given = self._asdict() | {"conditions": dict(self.conditions)}
        return cast(MeasurementBody, {field: value for field, value in given.items() if value})


class Analysis(NamedTuple):
    """What the points of one composition measurement have in common."""

    technique: str
    unit: Unit | None
    thin_film_corrected: bool | None
    left_out: tuple[str, ...]
    reading: str | None  # tells two analyses of one sample apart
    occasion: Occasion | None

    def body(self, points: list[Amounts], step: int | None) -> MeasurementBody:
        body: MeasurementBody = {"kind": "composition", "technique": self.technique}
        if len(points) == 1 and self.unit:
            body[self.unit] = points[0]
        else:
            body["points"], body["unit"] = points, self.unit
        if self.thin_film_corrected is not None:
            body["thin_film_corrected"] = self.thin_film_corrected
        if self.left_out:
            body["left_out"] = list(self.left_out)
        if step is not None:
            body["step"] = step
        return body | self.occasion.body() if self.occasion else body


def points(values: Values) -> list[list[tuple[Analysis, Amounts]]]:
    """Each row's analysis points: one for each technique that the columns name."""
    found: list[list[tuple[Analysis, Amounts]]] = [[] for _ in values.sheet.rows]
    options, occasions = values.options, _occasions(values)
    techniques, corrected = values.of("technique", str), values.of("thin_film_corrected", bool)
    left_outs, readings = values.parsed("left_out", _elements), values.of("reading", str)
    for hint, rows in _by_technique(values):
        substrate = _substrate(values, [share for _, share in rows])
        least_film = _least_film(values, rows, substrate)
        for i, (unit, share) in enumerate(rows):
            left_out = left_outs[i] or substrate
            if (_film_in(share, left_out) > least_film) if left_out else share:
                analysis = Analysis(
                    hint or techniques[i] or options.technique or "other",
                    unit,
                    options.thin_film_corrected if corrected[i] is None else corrected[i],
                    left_out,
                    readings[i],
                    occasions[i],
                )
                found[i].append((analysis, share))
    return found


def others(values: Values) -> Iterator[tuple[int, MeasurementBody]]:
    """Every measurement that is no composition, each with the index of its row."""
    occasions = _occasions(values)
    for i, body in chain(_diffraction(values), _properties(values), _of_other_kinds(values)):
        yield i, (body | occasion.body() if (occasion := occasions[i]) else body)


def _occasions(values: Values) -> list[Occasion | None]:
    if not any("measurement" in (column.part, column.hint) for column in values.sheet.columns):
        return [None] * len(values.sheet.rows)
    conditions = (tuple(row.items()) for row in values.conditions("measurement"))
    dates, notes = values.of("measured_at", str), values.of("note", str)
    return list(map(Occasion, dates, notes, values.of("confirmed", bool), conditions))


def _by_technique(values: Values) -> Iterator[tuple[str, list[tuple[Unit | None, Amounts]]]]:
    sheet = values.sheet
    for hint in dict.fromkeys(sheet.columns[at].hint for at in sheet.places("amount")):
        places = [at for at in sheet.places("amount") if sheet.columns[at].hint == hint]
        yield hint, amounts_with_unit(values, places)
    if sheet.has("measured_formula"):
        films = values.parsed("measured_formula", parse_formula)
        yield "", [("at_percent", film or {}) for film in films]


def amounts_with_unit(values: Values, places: list[int]) -> list[tuple[Unit | None, Amounts]]:
    """Each row's amounts and their unit. Of a row that gives both units, the at.%."""
    sheet, problems = values.sheet, values.problems
    stated = {UNIT_NAMES[sheet.columns[at].unit] for at in places if sheet.columns[at].unit}
    unstated = min(stated) if len(stated) == 1 else values.options.unit
    by_unit: dict[Unit | None, list[int]] = defaultdict(list)
    for at in places:
        by_unit[UNIT_NAMES.get(sheet.columns[at].unit, unstated)].append(at)
    if None in by_unit:
        question = "The file does not say whether its amounts are in at.% or wt.%. Which are they?"
        problems.ask("unit", question, sheet.headings[min(by_unit[None])])
    first, *others = sorted(by_unit, key=str)
    rows = [(first, share) for share in shares(values, by_unit[first], first)]
    for unit in others:
        for i, share in enumerate(shares(values, by_unit[unit], unit)):
            if not rows[i][1]:
                rows[i] = (unit, share)
            elif share.keys() - rows[i][1].keys():
                mixed = "Some amounts are in at.% and others in wt.%. Give them all in one unit."
                problems.error(mixed, sheet.rows[i].number)
    return rows


def _substrate(values: Values, rows: list[Amounts]) -> tuple[str, ...]:
    if values.options.leave_out is not None:
        try:
            return _elements(values.options.leave_out)
        except BadInput as error:
            raise BadInput(str(error), "leave_out") from None
    if not values.sheet.may_see_substrate:
        return ()
    suspects = _SUBSTRATE_ELEMENTS & {element for share in rows for element in share}
    # A map that runs past the film's edge shows what the substrate is made of.
    bare = {element for share in rows if share.keys() <= suspects for element in share}
    if bare and any(share.keys() - suspects for share in rows):
        values.problems.note(
            f"Some spots hold only {' and '.join(sorted(bare))}, so that is taken for the "
            "substrate and left out of the film.",
            option="leave_out",
        )
        return tuple(sorted(bare))
    if suspects:
        question = f"Which of {', '.join(sorted(suspects))} come from the substrate, if any?"
        values.problems.ask("leave_out", question)
    return ()


def _film_in(share: Amounts, left_out: tuple[str, ...]) -> float:
    return sum(amount for element, amount in share.items() if element not in left_out)


def _least_film(
    values: Values, rows: list[tuple[Unit | None, Amounts]], substrate: tuple[str, ...]
) -> float:
    """Past a map's edge, a trace of noise would otherwise be scaled up to a whole film."""
    if not substrate or not values.sheet.may_see_substrate or not values.sheet.has("x_mm"):
        return 0
    films = [film for _, share in rows if (film := _film_in(share, substrate))]
    return median(films) / 10 if films else 0


def _elements(text: str) -> tuple[str, ...]:
    return tuple(sorted({symbol(w) for w in re.findall(r"\w+", text) if w.lower() != "none"}))


def _diffraction(values: Values) -> Iterator[tuple[int, MeasurementBody]]:
    sheet, wavelength = values.sheet, values.options.wavelength
    columns = (sheet.columns[at] for at in sheet.places("fwhm", "fwhm_error", "peak_q"))
    in_degrees = {column.role for column in columns if column.unit == "deg"}
    if in_degrees and not wavelength:
        values.problems.ask("wavelength", "Which X-ray wavelength are the degrees for?")
    elif sheet.has("fwhm", "label"):
        for i, given in enumerate(values.part("diffraction", MeasurementBody)):
            if "label" in given and not sheet.is_export:
                given.setdefault("label_reason", "Labelled in an imported table.")
            try:
                if "fwhm" in given or "label" in given:
                    if in_degrees and wavelength:
                        _from_degrees(cast(dict[str, float], given), in_degrees, wavelength)
                    yield i, {"kind": "diffraction", **given}
            except BadInput as error:
                values.problems.error(str(error), sheet.rows[i].number)


def _from_degrees(given: dict[str, float], in_degrees: set[str], wavelength: float) -> None:
    two_theta = given.get("peak_q") if "peak_q" in in_degrees else None
    for role in (role for role in in_degrees - {"peak_q"} if given.get(role)):
        if two_theta is None:
            raise BadInput("A width in degrees needs the peak's position in degrees of 2θ.")
        given[role] = fwhm_from_degrees(given[role], two_theta, wavelength)
    if two_theta is not None:
        given["peak_q"] = q_from_degrees(two_theta, wavelength)


def _properties(values: Values) -> Iterator[tuple[int, MeasurementBody]]:
    sheet = values.sheet
    for at in sheet.places("property"):
        name, unit = sheet.columns[at].of, sheet.columns[at].unit
        errors = [
            cast(list[float | None], values.at(other))
            for other in sheet.places("uncertainty")
            if sheet.columns[other].of == name and sheet.columns[other].unit in ("", unit)
        ]
        if not errors and values.known.properties[name].type == "number":
            errors = [cast(list[float | None], values.uncertainties(at))]
        for i, value in enumerate(values.at(at)):
            if value is not None:
                body: MeasurementBody = {"kind": "property", "name": name, "value": value}
                if unit and unit not in NON_UNITS.values():
                    body["unit"] = unit
                if errors and (uncertainty := errors[0][i]) is not None:
                    body["uncertainty"] = uncertainty
                yield i, body


def _of_other_kinds(values: Values) -> Iterator[tuple[int, MeasurementBody]]:
    """A row's filled fields of one kind are one measurement."""
    entries: dict[tuple[int, str], dict[str, Value]] = defaultdict(dict)
    for at in values.sheet.places("field"):
        kind, name = values.sheet.columns[at].of.split(": ")
        for i, value in enumerate(values.at(at)):
            if value is not None:
                entries[i, kind][name] = value
    for (i, kind), entry in entries.items():
        yield i, cast(MeasurementBody, entry | {"kind": kind})
