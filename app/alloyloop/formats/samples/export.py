"""Samples as a table that the reader turns back into the same values.

A sample takes one row, and a further row for each further layer, treatment, point or repeat.
"""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple, cast

from alloyloop.formats.samples.bodies import Draft, LayerBody, MeasurementBody, Value
from alloyloop.formats.samples.columns import Column
from alloyloop.formats.samples.known import Known, field_heading
from alloyloop.formats.samples.vocabulary import ROLES
from alloyloop.formats.writing import Cell
from alloyloop.science.composition import formula

Key = tuple[str, str, str]  # a column's role, subject and unit
Cells = dict[Key, Cell]

_KEYS = {name: (name, "", next(iter(role.units), "")) for name, role in ROLES.items()}
_CODE, _NAME, _WAFER, _WAFER_CODE = (_KEYS[r] for r in ("code", "name", "wafer", "wafer_code"))
# For each part of a sample, the columns of its fields.
_OF_SAMPLE, _OF_LAYER, _OF_TREATMENT, _OF_OCCASION, _OF_ANALYSIS, _OF_DIFFRACTION = (
    {name: key for name, key in _KEYS.items() if ROLES[name].part == part}
    for part in ("sample", "layer", "treatment", "measurement", "composition", "diffraction")
)
_OF_LAYER["name"] = _KEYS["layer_name"]
_OF_TREATMENT |= {"name": _KEYS["treatment"], "note": _KEYS["treatment_note"]}
_OF_OCCASION["step"] = _KEYS["treatment_number"]
_OCCASION = {*_OF_OCCASION, "conditions"}
_PARTS = (
    *("identity", "sample", "nominal", "layer", "deposition", "gun", "treatment"),
    *("composition", "diffraction", "property", "field", "measurement"),
)
_SUMMARIES = [("summary", name, "") for name in ("film", "flags", "label")]


class Exported(NamedTuple):
    """A sample, and what the record makes of it. An import passes over the last three."""

    draft: Draft
    film: str | None = None
    flags: str | None = None
    label: str | None = None


def table(samples: Iterable[Exported], known: Known, built_in: Known) -> list[list[Cell]]:
    """The header and the rows. An empty lab, which knows only `built_in`, can read them too."""
    rows = []
    for sample in samples:
        own = _rows(sample.draft, known)
        for key, said in zip(_SUMMARIES, sample[1:], strict=True):
            if said:
                own[0][key] = said
        rows += own
    used = {_CODE, _NAME}.union(*rows)
    if _KEYS["x_mm"] in used:  # without it, the table would be read as one wafer's map
        used.add(_WAFER)
    columns = {key: Column(*key, hint=_stage(key, known)) for key in used}
    keys = sorted(used, key=lambda key: _order(columns[key]))
    header: list[Cell] = [
        f"summary: {key[1]}" if key in _SUMMARIES else columns[key].heading(known, built_in)
        for key in keys
    ]
    places = {key: at for at, key in enumerate(keys)}
    grid = [header]
    for row in rows:  # most of a row is empty
        cells: list[Cell] = [None] * len(keys)
        grid.append(cells)
        for key, cell in row.items():
            cells[places[key]] = cell
    return grid


def condition_heading(name: str, known: Known) -> str:
    defined = known.conditions[name]
    return Column("condition", name, defined.heading_unit, defined.of or "").heading(known)


def _stage(key: Key, known: Known) -> str:
    return (key[0] == "condition" and known.conditions[key[1]].of) or ""


def _order(column: Column) -> tuple[object, ...]:
    if column.part is None:
        return len(_PARTS), column.of
    side_by_side = column.of if column.part in ("gun", "property") else ""
    rank = -1 if column.role in ("code", "name") else _PARTS.index(column.hint or column.part)
    return rank, side_by_side, list(ROLES).index(column.role), column.unit, column.of


def _rows(sample: Draft, known: Known) -> list[Cells]:
    body, layers = sample.body, sample.layers
    rows = _result_rows(sample, known)
    while len(rows) < (len(layers) or 1):
        rows.append({})
    first = rows[0]
    _put(first, body, _OF_SAMPLE)
    if sample.wafer:
        first[_WAFER], first[_WAFER_CODE] = sample.wafer, sample.wafer_code
    if sample.cut_from:
        first[_KEYS["cut_from"]], first[_KEYS["cut_from_code"]] = (
            sample.cut_from,
            sample.cut_from_code,
        )
    for element, share in body.get("nominal_at_percent", {}).items():
        first["nominal", element, "at%"] = share
    for at, layer in enumerate(layers):
        _put_layer(rows[at], layer, known)
        if "layers" in body:
            rows[at][_KEYS["layer"]] = at + 1
    for row in rows:
        row[_CODE], row[_NAME] = sample.code, body["name"]
    return rows


def _put_layer(row: Cells, layer: LayerBody, known: Known) -> None:
    _put(row, layer, _OF_LAYER)
    _put_conditions(row, layer.get("conditions", {}), known)
    if nominal := layer.get("nominal_at_percent"):
        row[_KEYS["layer_formula"]] = formula(nominal, 10)
    for gun, setting in layer.get("guns", {}).items():
        target, supply, angle_unit = layer["hardware"][gun]
        row["target", gun, ""] = target
        if supply:
            row["supply", gun, ""] = supply
        for role, value in setting.items():
            if role != "target_id" and isinstance(value, float | int):
                row[role, gun, (angle_unit or "") if role == "angle" else _KEYS[role][2]] = value


def _result_rows(sample: Draft, known: Known) -> list[Cells]:
    """Results share a row only if they share a state, a date, a note and conditions."""
    measured, treatments = sample.body["measurements"], sample.treatments or {}
    analyses = [one for one in measured if one["kind"] == "composition"]
    if not treatments and all(map(_OCCASION.isdisjoint, measured)):
        return _side_by_side(measured, analyses, known)
    by_occasion: dict[tuple[int, tuple[tuple[Key, Cell], ...]], list[MeasurementBody]] = {}
    for measurement in measured:
        shared: Cells = {}
        _put(shared, measurement, _OF_OCCASION)
        _put_conditions(shared, measurement.get("conditions", {}), known)
        by_occasion.setdefault((measurement.get("step", 0), tuple(shared.items())), []).append(
            measurement
        )
    rows: list[Cells] = []
    for step in sorted({*treatments, *(step for step, _ in by_occasion)}):
        own = [
            row | dict(occasion)
            for (at, occasion), results in by_occasion.items()
            if at == step
            for row in _side_by_side(results, analyses, known)
        ] or [{}]
        if step in treatments:
            own[0][_KEYS["treatment_number"]] = step
            _put(own[0], treatments[step], _OF_TREATMENT)
            _put_conditions(own[0], treatments[step].get("conditions", {}), known)
        rows += own
    return rows


def _side_by_side(
    measured: list[MeasurementBody], analyses: list[MeasurementBody], known: Known
) -> list[Cells]:
    """Each quantity's points and repeats run down its own columns."""
    rows: list[Cells] = []
    used: dict[str, int] = {}
    for one in measured:
        if one["kind"] == "composition":
            reading = [*map(id, analyses)].index(id(one)) + 1 if len(analyses) > 1 else None
            quantity, own = "", _points(one, reading)
        elif one["kind"] == "diffraction":
            quantity, own = " XRD", [{}]
            _put(own[0], one, _OF_DIFFRACTION)
        elif one["kind"] != "property":
            quantity, own = f" {one['kind']}", [_fields(one, known)]
        else:
            quantity, unit = one["name"], known.properties[one["name"]].heading_unit
            own = [{("property", quantity, unit): one["value"]}]
            if one.get("uncertainty") is not None:
                own[0]["uncertainty", quantity, unit] = one["uncertainty"]
        at = used.get(quantity, 0)
        used[quantity] = at + len(own)
        for row in rows[at : at + len(own)]:
            row |= own.pop(0)
        rows += own
    return rows


def _fields(measurement: MeasurementBody, known: Known) -> Cells:
    cells: Cells = {}
    for name, value in measurement.items():
        if defined := known.fields.get(heading := field_heading(measurement["kind"], name)):
            plain = json.dumps(value) if defined.type == "json" else cast(Value, value)
            cells["field", heading, ""] = _cell(plain)
    return cells


def _points(analysis: MeasurementBody, reading: int | None) -> list[Cells]:
    shared: Cells = {_KEYS["reading"]: reading} if reading else {}
    _put(shared, analysis, _OF_ANALYSIS)
    by_weight = "wt_percent" in analysis or analysis.get("unit") == "wt_percent"
    unit = "wt%" if by_weight else "at%"
    points = analysis.get("points") or [analysis["wt_percent" if by_weight else "at_percent"]]
    return [{("amount", e, unit): x for e, x in point.items()} | shared for point in points]


def _put(row: Cells, fields: Mapping[str, object], keys: Mapping[str, Key]) -> None:
    """Each of these fields that is filled."""
    for field, value in fields.items():
        if value is None or field not in keys:
            continue
        if type(value) is float or (type(value) is str and value):
            row[keys[field]] = value
        elif isinstance(value, list | int):
            row[keys[field]] = ", ".join(value) if isinstance(value, list) else _cell(value)


def _put_conditions(row: Cells, conditions: Mapping[str, Value], known: Known) -> None:
    for name, value in conditions.items():
        row["condition", name, known.conditions[name].heading_unit] = _cell(value)


def _cell(value: Value) -> Cell:
    return "yes" if value is True else "no" if value is False else value
