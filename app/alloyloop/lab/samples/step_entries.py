"""A sample's layers and treatments, as they are entered."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from alloyloop.errors import BadInput
from alloyloop.lab import time_zone
from alloyloop.lab.chambers.same_day import Side
from alloyloop.lab.definitions.conditions import ConditionsIn
from alloyloop.lab.fields import Alloy, Amount, Entry, Id, Line, Moment, Name, Number, Positive
from alloyloop.lab.tables.steps import LayerRole
from alloyloop.lab.tables.values import Conditions, GunSetting
from alloyloop.science.stack import MAX_LAYERS, parse_stack

MAX_TREATMENTS = 200
#: Conditions that are also fields of a deposition, in requests and in replies.
FIELD_CONDITIONS = (
    *("pressure_mtorr", "duration_min", "substrate"),
    *("temperature_c", "rotation", "thickness_nm"),
)


class GunSettingIn(Entry):
    power_w: Amount | None = Field(
        None, description="For a gun set by current, `current_a` will do."
    )
    angle: Number | None = None
    rate_nm_min: Positive | None = Field(None, description="A quartz monitor's rate for this gun.")
    voltage_v: Number | None = None
    current_a: Amount | None = None
    target_id: Id | None = Field(None, description="Only where the run's date does not tell.")

    @cached_property
    def stored(self) -> GunSetting:
        """An import's runs share one entry for each setting, and so one of these."""
        return GunSetting(**vars(self))


GunSettings = Annotated[dict[Name, GunSettingIn], Field(max_length=50)]


class DepositionIn(Entry):
    chamber_id: Id | None = Field(None, description="Give it with `guns`, or leave both out.")
    guns: GunSettings = Field(default_factory=dict, description="Guns not listed were off.")
    deposited_at: Moment | None = None
    target_change: Side | None = Field(
        None, description="For a bare date on the day of a target change: when the run was made."
    )
    pressure_mtorr: Positive | None = None
    duration_min: Positive | None = None
    substrate: Name | None = None
    temperature_c: Annotated[Number, Field(ge=-273.15)] | None = None
    rotation: bool | None = None
    thickness_nm: Positive | None = Field(None, description="As intended, not as measured.")
    conditions: ConditionsIn = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.guns and not self.chamber_id:
            raise BadInput("Say which chamber the guns are in.", "chamber_id")
        return self

    def field_conditions(self) -> Conditions:
        given = vars(self)
        return {name: given[name] for name in FIELD_CONDITIONS if given[name] is not None}


class LayerIn(DepositionIn):
    role: LayerRole = Field("other", description="The one `film` is the layer under study.")
    name: Name | None = Field(None, description="As people write it, such as CoFeB.")
    nominal_at_percent: Alloy | None = None


def layers_from_text(text: str) -> list[LayerIn]:
    """Below the marked film, the first layer is the seed. Above it, the last is the cap."""
    typed = parse_stack(text)
    roles: list[LayerRole] = ["film" if one.marked or len(typed) == 1 else "other" for one in typed]
    if "film" in roles:
        roles[0] = "seed" if roles[0] == "other" else "film"
        roles[-1] = "cap" if roles[-1] == "other" else "film"
    return [
        LayerIn.model_construct(
            role=role,
            name=one.name,
            nominal_at_percent=one.at_percent,
            thickness_nm=one.thickness_nm,
        )
        for role, one in zip(roles, typed, strict=True)
    ]


def _from_text(given: object) -> object:
    return layers_from_text(given) if isinstance(given, str) else given


Layers = Annotated[
    list[LayerIn],
    Field(max_length=MAX_LAYERS, description="From the substrate up, or `Ta(3)/*CoFeB(1)/MgO(2)`."),
    BeforeValidator(_from_text, json_schema_input_type=list[LayerIn] | str),
]


def _as_early_as_it_may_be(moment: datetime) -> datetime:
    """A date with no time does not show that a result of that day came before the treatment."""
    return time_zone.start_of_day(moment) if isinstance(moment, time_zone.DateOnly) else moment


class TreatmentIn(Entry):
    name: Name = "anneal"
    conditions: ConditionsIn = Field(default_factory=dict)
    treated_at: Annotated[Moment, AfterValidator(_as_early_as_it_may_be)] | None = None
    note: Line = ""
