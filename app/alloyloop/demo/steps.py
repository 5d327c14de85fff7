"""A simulated spin Hall device, which is a stack, and an anneal series on pieces of one glass."""

import math

from sqlalchemy.orm import Session

from alloyloop.lab.definitions import conditions, properties
from alloyloop.lab.samples import pieces, samples
from alloyloop.lab.samples.entries import PieceIn, SampleIn
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.learning import campaigns
from alloyloop.learning.search import batches
from alloyloop.learning.search.spec import PropertySpec

CRYSTALLISES_AT_C = 450
_SEARCH = {
    "kind": "property",
    "name": "Simulated anneal of Cu-Zr",
    "elements": ["Cu", "Zr"],
    "candidates": ["Cu50Zr50"],
    "conditions": [{"name": "anneal_temperature_c", "min": 300, "max": 700, "step": 10}],
    "objectives": [{"property": "resistivity", "goal": "target", "target": 110}],
    "batch_size": 2,
}


def fill(db: Session) -> None:
    atmosphere = {
        "name": "atmosphere",
        "of": "treatment",
        "choices": ["vacuum", "Ar"],
        "title": "Atmosphere",
    }
    conditions.define(db, conditions.ConditionIn.model_validate(atmosphere))
    properties.define(db, properties.PropertyIn(name="phase", choices=["amorphous", "crystalline"]))
    samples.add(db, _device())
    glass = {"name": "Simulated Cu-Zr glass", "nominal_at_percent": "Cu50Zr50"}
    grown = {"substrate": "Si", "temperature_c": 25, "thickness_nm": 200}
    entry = glass | {"tags": ["simulated"], "deposition": grown, "measurements": _results(25)}
    parent = samples.add(db, SampleIn.model_validate(entry))
    pieces.cut(db, parent.id, [_annealed(celsius) for celsius in (300, 400, 500, 600)])
    campaigns.start(db, PropertySpec.model_validate(_SEARCH))


def simulate(db: Session, pick: Recommendation) -> Sample:
    """Anneal a Cu-Zr film as a pick says, and measure its resistivity."""
    resistivity = _resistivity(float(pick.conditions["anneal_temperature_c"]))
    results = {"values": {"resistivity": resistivity}, "tags": ["simulated"]}
    return batches.record(db, pick.id, batches.ResultsIn.model_validate(results))


def _device() -> SampleIn:
    angles = [
        {"kind": "property", "name": "sha", "value": angle}
        | {"conditions": {"measurement_temperature_k": kelvin}}
        for kelvin, angle in [(10, -0.15), (300, -0.12)]
    ]
    entry = {"name": "Simulated Hall bar", "layers": "*W(3)/CoFeB(1)/MgO(2)/Ta(2)"}
    return SampleIn.model_validate(entry | {"tags": ["simulated"], "measurements": angles})


def _annealed(celsius: int) -> PieceIn:
    anneal = {"anneal_temperature_c": celsius, "anneal_duration_min": 60, "atmosphere": "vacuum"}
    entry = {"name": f"Simulated Cu-Zr, {celsius} °C", "treatments": [{"conditions": anneal}]}
    return PieceIn.model_validate(
        entry | {"tags": ["simulated"], "measurements": _results(celsius)}
    )


def _glassy_share(celsius: float) -> float:
    return 1 / (1 + math.exp(min((celsius - CRYSTALLISES_AT_C) / 15, 50)))


def _resistivity(celsius: float) -> float:
    return round(70 + 110 * _glassy_share(celsius), 1)


def _results(celsius: float) -> list[object]:
    glassy = _glassy_share(celsius)
    return [
        {"kind": "diffraction", "fwhm": round(0.05 + 0.63 * glassy, 3)},
        {"kind": "property", "name": "resistivity", "value": _resistivity(celsius)},
        {
            "kind": "property",
            "name": "phase",
            "value": "amorphous" if glassy > 0.5 else "crystalline",
        },
    ]
