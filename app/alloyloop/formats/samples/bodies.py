"""What the reader makes of a table: the JSON of `POST /samples`, with names in place of ids."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

Value = bool | float | str
Amounts = dict[str, float]  # by element
Unit = Literal["at_percent", "wt_percent"]


class GunBody(TypedDict, total=False):
    power_w: float
    angle: float
    rate_nm_min: float
    voltage_v: float
    current_a: float
    target_id: int


class GunHardware(NamedTuple):
    """What a table says of a gun itself, in one run."""

    target: str | None = None
    supply: str | None = None
    angle_unit: str | None = None


class LayerBody(TypedDict, total=False):
    role: str
    name: str
    nominal_at_percent: Amounts
    deposited_at: str
    conditions: dict[str, Value]
    guns: dict[str, GunBody]
    # The record turns the chamber's name and the hardware into ids.
    chamber: str
    hardware: dict[str, GunHardware]
    chamber_id: int


class TreatmentBody(TypedDict, total=False):
    name: str
    conditions: dict[str, Value]
    treated_at: str
    note: str


class MeasurementBody(TypedDict, total=False):
    kind: str
    step: int  # a key of the draft's treatments, or 0 for the film before them
    measured_at: str
    note: str
    conditions: dict[str, Value]
    confirmed: bool
    unit: str | None

    technique: str
    at_percent: Amounts
    wt_percent: Amounts
    points: list[Amounts]
    thin_film_corrected: bool
    left_out: list[str]

    fwhm: float
    fwhm_error: float
    peak_q: float
    label: str
    label_reason: str

    name: str
    value: Value
    uncertainty: float


class SampleBody(TypedDict, total=False):
    name: str
    process: str
    nominal_at_percent: Amounts
    notes: str
    tags: list[str]
    failed: bool
    excluded: bool
    recommendation_id: float
    x_mm: float
    y_mm: float
    cut_at_step: float
    deposition: LayerBody  # the one layer, or the film of the draft's stack
    layers: list[LayerBody]
    measurements: list[MeasurementBody]


@dataclass(slots=True)
class Draft:
    """A sample as a table gives it."""

    row: int
    body: SampleBody
    code: str | None = None
    wafer: str | None = None  # of a spot
    wafer_code: str | None = None
    cut_from: str | None = None  # of a piece
    cut_from_code: str | None = None
    stack: str | None = None  # as in Ta(3)/*CoFeB(1)/MgO(2)
    treatments: dict[int, TreatmentBody] | None = None  # by the table's own count, from 1

    @property
    def name(self) -> str:
        return self.body.get("name", "")

    @property
    def layers(self) -> list[LayerBody]:
        return (
            [self.body["deposition"]] if "deposition" in self.body else self.body.get("layers", [])
        )
