"""A sample's fields, layers and treatments as one flat list of values, to compare and to change."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import cast

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.formats.samples.vocabulary import CONDITION_HEADINGS
from alloyloop.lab import summary, time_zone
from alloyloop.lab.definitions import conditions
from alloyloop.lab.samples import samples, treatments
from alloyloop.lab.samples.entries import SampleEdit
from alloyloop.lab.samples.lineage import Context, LayerRecord, Lineage, TreatmentRecord
from alloyloop.lab.samples.step_entries import TreatmentIn
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import Treatment
from alloyloop.science.composition import Composition, formula, normalised, worst_difference
from alloyloop.validation import validate

# Such as ("notes",), ("layers", "0", "guns", "G1", "power_w") or ("treatments", "1", "name").
# Layers are counted from the film, which so keeps its place when a stack is built round it.
Path = tuple[str, ...]
Fields = dict[Path, JsonValue]

EMPTY: dict[str, JsonValue] = {
    "nominal_at_percent": None,
    "notes": "",
    "tags": [],
    "failed": False,
    "excluded": False,
}
_SAME_FORMULA_AT_PERCENT = 0.05
_DATES = ("deposited_at", "treated_at")
_UNITS = {"power_w": "W", "voltage_v": "V", "current_a": "A", "rate_nm_min": "nm/min"}
_WORDS = {
    "nominal_at_percent": "formula",
    "deposited_at": "date",
    "treated_at": "date",
    "chamber_id": "chamber",
    "failed": "failed mark",
    "excluded": "excluded mark",
    "power_w": "power",
    "voltage_v": "voltage",
    "current_a": "current",
    "rate_nm_min": "rate",
    "target_id": "target",
    "notes": "note",
} | {name: heading for name, (heading, _) in CONDITION_HEADINGS.items()}


class Edit(BaseModel):
    """None stands for an empty field."""

    sample_id: int
    path: Path
    before: JsonValue
    after: JsonValue

    @property
    def is_correction(self) -> bool:
        return self.before is not None and self.path != ("tags",) and self.path[-1] != "role"

    @property
    def is_of_guns(self) -> bool:
        """A layer's chamber and its guns' settings make sense only together."""
        return self.path[0] == "layers" and self.path[2] in ("guns", "chamber_id")

    @property
    def what(self) -> str:
        """The field in words."""
        path, name = self.path, _WORDS.get(self.path[-1], self.path[-1])
        name = f"{path[3]} {name}" if self.is_of_guns and path[3:] else name
        if path[0] == "treatments":
            return f"{name} of treatment {path[1]}"
        if path[0] == "layers" and (offset := int(path[1])):
            return f"{name} of layer {abs(offset)} {'above' if offset > 0 else 'below'} the film"
        return name


def fields_of(lineage: Lineage) -> Fields:
    """Those that are filled."""
    own = {name: getattr(lineage.sample, name) for name in EMPTY}
    fields = dict(_flattened({name: value for name, value in own.items() if value}, ()))
    for treatment in lineage.treatments:
        fields |= treatment_fields(treatment)
    return fields | layer_fields(lineage.layers)


def layer_fields(layers: Sequence[LayerRecord]) -> Fields:
    film = next((layer.position for layer in layers if layer.role == "film"), 0)
    by_offset = {
        str(layer.position - film): to_jsonable_python(layer, exclude={"position", "confirmed"})
        for layer in layers
    }
    return dict(_flattened(by_offset, ("layers",)))


def treatment_fields(treatment: TreatmentRecord) -> Fields:
    own = to_jsonable_python(treatment, exclude={"step"})
    return dict(_flattened(own, ("treatments", str(treatment.step))))


def differences(sample_id: int, stored: Fields, given: Fields) -> Iterator[Edit]:
    """An empty cell changes nothing, but a run's guns and a stack's layers are listed whole."""
    listed = {path[:length] for path in given for length in (2, 3, 4)}
    is_stack = any(path[0] == "layers" and path[1] != "0" for path in given)
    dropped: Fields = {
        path: None
        for path in stored
        if (path[2:3] == ("guns",) and path[:3] in listed and path[:4] not in listed)
        or (is_stack and path[0] == "layers" and path[:2] not in listed)
    }
    for path, after in sorted((given | dropped).items()):
        before = stored.get(path)
        if path == ("tags",):
            tags = cast(list[str], before or []) + cast(list[str], after or [])
            after = cast(JsonValue, list(dict.fromkeys(tags)) or None)
        # A stored run names its target only where its date does not tell.
        is_implied = (
            path[-1] == "target_id" and not before and any(p[:4] == path[:4] for p in stored)
        )
        if not is_implied and not _is_same(path[-1], before, after):
            yield Edit(sample_id=sample_id, path=path, before=before, after=after)


def shown(context: Context, edit: Edit) -> tuple[str, str]:
    """The value before and after, in words."""
    name = edit.path[-1]
    defined = (
        context.once(conditions.by_name).get(name.casefold()) if "conditions" in edit.path else None
    )
    unit = defined.unit if defined else _UNITS.get(name, "")

    def words(value: JsonValue) -> str:
        if isinstance(value, bool) or (value is None and isinstance(edit.before, bool)):
            return "yes" if value else "no"
        if isinstance(value, dict):
            return formula(cast(Composition, value))
        if isinstance(value, str):
            return f"{_local(value):%Y-%m-%d %H:%M}" if name in _DATES else f"“{value[:60]}”"
        if name == "chamber_id" and isinstance(value, int):
            return context.chamber(value).name
        return "none" if value is None else f"{value:g} {unit}".strip()

    return words(edit.before), words(edit.after)


def apply(db: Session, edits: Sequence[Edit]) -> None:
    """Make the edits, with their history. The caller remodels any wafers."""
    by_sample: dict[int, Fields] = defaultdict(dict)
    for edit in edits:
        by_sample[edit.sample_id][edit.path] = edit.after
    summary.refresh(db, by_sample, touch_all=True)  # for the keys that they are about to leave
    for ids in chunks(list(by_sample)):
        context = Context(db, editing=True)
        context.lineages(ids)
        for sample in db.scalars(select(Sample).where(Sample.id.in_(ids))).all():
            _apply(context, sample, by_sample[sample.id])
    summary.refresh(db, by_sample, touch_all=True)


def _apply(context: Context, sample: Sample, changed: Fields) -> None:
    db, nested = context.db, _nested(fields_of(context.lineage(sample.id)) | changed)
    sent: dict[str, object] = {
        name: nested.get(name, empty) for name, empty in EMPTY.items() if (name,) in changed
    }
    if any(path[0] == "layers" for path in changed):
        layers = cast(dict[str, dict[str, object]], nested.get("layers", {}))
        if layers:
            layers["0"] = layers.get("0", {}) | {"role": "film"}
        sent["layers"] = [layers[offset] for offset in sorted(layers, key=int)]
    if sent:
        samples.assign(context, sample, validate(SampleEdit, sent | {"version": sample.version}))
    for step in {path[1] for path in changed if path[0] == "treatments"}:
        live = select(Treatment).filter_by(sample_id=sample.id, step=int(step), state="live")
        if row := db.scalar(live):
            entry = validate(TreatmentIn, cast(dict[str, object], nested["treatments"])[step])
            treatments.edit(db, row.id, row.version, entry)


def _is_same(name: str, before: JsonValue, after: JsonValue) -> bool:
    if before is None or after is None or before == after:
        return before == after
    if isinstance(before, dict):
        aims = (normalised(cast(Composition, aim)) for aim in (before, after))
        return worst_difference(*aims) < _SAME_FORMULA_AT_PERCENT
    if name in _DATES:
        was, now = _local(str(before)), _local(str(after))
        is_bare = now.time() == time(0 if name == "treated_at" else 12)  # a date with no time
        return was.date() == now.date() if is_bare else abs(was - now) < timedelta(minutes=1)
    if isinstance(before, str) and isinstance(after, str):
        return after in before if name == "notes" else before.casefold() == after.casefold()
    return isinstance(before, float) and isinstance(after, float) and math.isclose(before, after)


def _local(written: str) -> datetime:
    return time_zone.local(datetime.fromisoformat(written))


def _flattened(nested: Mapping[str, object], path: Path) -> Iterator[tuple[Path, JsonValue]]:
    for key, value in nested.items():
        if isinstance(value, dict) and (key != "nominal_at_percent" or path[2:]):
            yield from _flattened(value, (*path, key))
        elif value is not None and value != "":
            yield (*path, key), cast(JsonValue, value)


def _nested(fields: Fields) -> dict[str, object]:
    nested: dict[str, object] = {}
    for (*parents, key), value in fields.items():
        if value is not None:
            inner = nested
            for parent in parents:
                inner = cast(dict[str, object], inner.setdefault(parent, {}))
            inner[key] = value
    return nested
