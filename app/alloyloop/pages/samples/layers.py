"""The rows of the run form that describe a stack."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, Field

from alloyloop.errors import BadInput, within
from alloyloop.lab.fields import Elements, Entry, Prose
from alloyloop.lab.samples.step_entries import layers_from_text
from alloyloop.lab.tables.base import Json
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import LayerRole
from alloyloop.lab.tables.values import Conditions, GunSetting
from alloyloop.science.composition import (
    Composition,
    elements_in,
    formula,
    normalised,
    worst_difference,
)
from alloyloop.science.stack import layer_shares
from alloyloop.web.forms import Form
from alloyloop.web.routing import new_router

router = new_router()

_SAME_AT_PERCENT = 0.01
_IN_THE_FILMS_ROW = ("role", "name", "nominal_at_percent", "thickness_nm")


class LayerRow(BaseModel):
    """A layer that the form starts with: a sample's, or a recipe's."""

    role: LayerRole
    name: str | None
    nominal_at_percent: Composition | None
    chamber_id: int | None = None
    deposited_at: datetime | None = None
    guns: dict[str, GunSetting] = {}
    conditions: Conditions

    @property
    def material(self) -> str:
        """What its one box shows: its name, unless its composition says more."""
        if self.role == "film" or not self.nominal_at_percent:
            return self.name or ""
        with suppress(BadInput):
            if (
                self.name
                and (named := layer_shares(self.name))
                and worst_difference(named, normalised(self.nominal_at_percent)) < _SAME_AT_PERCENT
            ):
                return self.name
        return formula(self.nominal_at_percent, 4)


class _TypedStack(Entry):
    stack: Prose
    sputtered: Elements = Field(default_factory=list)


class _SpeltOut(BaseModel):
    role: LayerRole
    material: str | None
    thickness_nm: float | None


def rows_of(sample: Sample | None, pick: Recommendation | None) -> list[LayerRow]:
    """A single layer has no rows."""
    if sample:
        rows = [LayerRow.model_validate(one, from_attributes=True) for one in sample.layers]
    else:
        rows = [LayerRow(**one) for one in (pick.prediction.get("layers", []) if pick else [])]
        for row in rows:
            row.chamber_id = pick.chamber_id if pick and row.guns else None
    return rows if rows[1:] else []


@router.post("/samples/stack")
def spell_out_stack(form: Form) -> list[_SpeltOut]:
    """With no star, the film is the one layer with just the elements of the guns that are on."""
    typed = form.parse(_TypedStack)
    layers = layers_from_text(typed.stack)
    lit = [at for at, x in enumerate(layers) if elements_in(x.name or "") == {*typed.sputtered}]
    if len(lit) == 1 and all(layer.role != "film" for layer in layers):
        layers[0].role, layers[-1].role, layers[lit[0]].role = "seed", "cap", "film"
    return [_SpeltOut(role=x.role, material=x.name, thickness_nm=x.thickness_nm) for x in layers]


def read_rows(fields: Json, started_with: Sequence[LayerRow]) -> int:
    """Make a form's rows into a sample's `layers`, in place. Gives the position of the film.

    The settings in the form's main part, `deposition`, are the film's.
    """
    rows, run = fields["layers"], fields.pop("deposition", {})
    films = [at for at, row in enumerate(rows) if row.get("role") == "film"]
    if len(films) != 1:
        raise BadInput("Say which one of the layers is the film under study.", "layers.0.role")
    has_aim = "guns" in run or bool(fields.keys() & {"nominal_at_percent", "recommendation_id"})
    was = {str(at): row for at, row in enumerate(started_with)}
    for at, row in enumerate(rows):
        with within(f"layers.{at}"):
            _read_material(row, was.get(row.pop("was", "")), has_aim)
        if "guns" in row and "deposited_at" in run and "version" not in fields:
            row.setdefault("deposited_at", run["deposited_at"])
    rows[films[0]] = run | {key: x for key, x in rows[films[0]].items() if key in _IN_THE_FILMS_ROW}
    return films[0]


def field_on_the_form(field: str, film: int) -> str:
    """Where the form has the field that a refusal of `layers` names."""
    inner = field.removeprefix(f"layers.{film}.")
    if inner != field and inner.partition(".")[0] not in _IN_THE_FILMS_ROW:
        return f"deposition.{inner}"
    return re.sub(r"^(layers\.\d+)\.(name|nominal_at_percent)\b.*", r"\1.material", field)


def _read_material(row: Json, was: LayerRow | None, has_aim: bool) -> None:
    material, is_film = row.pop("material", "").strip(), row.get("role") == "film"
    if was and material == was.material and is_film == (was.role == "film"):
        row |= {"name": was.name, "nominal_at_percent": None if is_film else was.nominal_at_percent}
    elif material:
        # A film that is called TiN is not 50:50 if its guns or its aim say what it is.
        only_names_it = is_film and has_aim and not re.search(r"\d", material)
        with within("material"):
            shares = None if only_names_it else layer_shares(material)
        row |= {"name": material, "nominal_at_percent": shares}
    elif not is_film and "guns" not in row:
        raise BadInput("Say what this layer is made of, or remove it.", "material")
