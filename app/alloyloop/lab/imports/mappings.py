"""What the reader needs to know of the lab, including the column mappings that people saved."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import NotFound
from alloyloop.formats.samples.known import Known, Quantity, SavedMapping, field_heading
from alloyloop.formats.samples.vocabulary import KINDS_WITH_ROLES, ValueType
from alloyloop.lab.chambers import chambers
from alloyloop.lab.definitions import conditions, lookup, properties
from alloyloop.lab.measurements.kind import MeasurementEntry
from alloyloop.lab.measurements.kinds import KINDS
from alloyloop.lab.storage import lab_settings
from alloyloop.lab.tables.definitions import Condition, Definition
from alloyloop.lab.tables.samples import Sample

_SETTING = "import_mappings"

_COLUMN_TYPES: dict[object, ValueType] = {
    "number": "number",
    "integer": "number",
    "boolean": "yes_no",
    "string": "text",
}


def _fields_of_other_kinds() -> Iterator[tuple[str, Quantity]]:
    """A list, or anything else that does not fit one cell, is written there as JSON."""
    for kind in sorted(KINDS.keys() - KINDS_WITH_ROLES):
        for name, schema in KINDS[kind].entry.model_json_schema()["properties"].items():
            if name not in MeasurementEntry.model_fields:
                first, *rest = {one.get("type") for one in schema.get("anyOf", [schema])} - {"null"}
                type_ = "json" if rest else _COLUMN_TYPES.get(first, "json")
                yield field_heading(kind, name), Quantity(type=type_)


#: What every lab knows.
BUILT_IN = Known(
    {name: Quantity(unit) for name, unit in properties.BUILT_IN.items()},
    {name: Quantity(one.unit, (), one.of, one.type) for name, one in conditions.BUILT_IN.items()},
    fields=dict(_fields_of_other_kinds()),
)


def known(db: Session) -> Known:
    names = db.scalars(select(Sample.name).filter_by(state="live", wafer_id=None))
    return Known(
        {one.name: _quantity(one) for one in properties.every(db, archived_too=True)},
        {one.name: _quantity(one) for one in lookup.every(db, Condition, archived_too=True)},
        guns=frozenset(gun.name for chamber in chambers.every(db) for gun in chamber.guns),
        samples=frozenset(name.casefold() for name in names),
        mappings=saved(db),
        fields=BUILT_IN.fields,
    )


def _quantity(defined: Definition) -> Quantity:
    choices, former = tuple(defined.choices or ()), tuple(defined.former_names or ())
    if isinstance(defined, Condition):
        return Quantity(defined.unit, choices, defined.of, defined.type, former)
    return Quantity(defined.unit, choices, None, "choice" if choices else "number", former)


def saved(db: Session) -> list[SavedMapping]:
    return list(map(SavedMapping.model_validate, lab_settings.read(db, _SETTING).get("saved", [])))


def save(db: Session, name: str, headings: list[str], mapping: dict[str, str]) -> None:
    """Keep a mapping for files that have all of these headings."""
    every, new_id = saved(db), lab_settings.read(db, _SETTING).get("last_id", 0) + 1
    earlier = next((one.mapping for one in every if one.headings == headings), {})
    new = SavedMapping(id=new_id, name=name, headings=headings, mapping=earlier | mapping)
    _write(db, [*(one for one in every if one.headings != headings), new], new_id)


def forget(db: Session, mapping_id: int) -> None:
    kept = [one for one in saved(db) if one.id != mapping_id]
    if len(kept) == len(saved(db)):
        raise NotFound(f"There is no saved mapping {mapping_id}.")
    _write(db, kept, lab_settings.read(db, _SETTING)["last_id"])


def _write(db: Session, mappings: list[SavedMapping], last_id: int) -> None:
    value = {"last_id": last_id, "saved": [one.model_dump() for one in mappings]}
    lab_settings.write(db, _SETTING, value)
