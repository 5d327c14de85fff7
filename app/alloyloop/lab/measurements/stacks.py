"""A sample's layers, as a diffraction fit needs them."""

from collections import defaultdict
from contextlib import suppress

from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab.definitions import conditions
from alloyloop.lab.samples import provenance
from alloyloop.lab.samples.provenance import MadeLayer
from alloyloop.lab.tables.samples import Sample
from alloyloop.science.composition import Composition, formula, normalised, parse_formula
from alloyloop.science.diffraction.layers import Material, Stack


def stack_of(db: Session, sample: Sample) -> Stack | None:
    """None for a single layer. A repeat of the film's own material counts as the film."""
    if "stack" not in sample.conditions:
        return None
    by_material: dict[str, list[MadeLayer]] = defaultdict(list)
    for layer in provenance.layers_of(db, sample):
        made_of = _made_of(layer)
        by_material[formula(made_of) if made_of else layer.name or layer.role].append(layer)
    film, others = Material("film", {}, None), []
    for key, layers in by_material.items():
        each_nm = [conditions.number(layer.conditions, "thickness_nm") or 0 for layer in layers]
        thickness_nm, made_of = sum(each_nm) if all(each_nm) else None, _made_of(layers[0])
        if any(layer.role == "film" for layer in layers):
            root = db.get_one(Sample, sample.root_id or sample.id)
            measured_nm = conditions.number(root.conditions, "thickness_nm")
            made_of = made_of or (normalised(root.film) if root.film else {})
            film = Material("film", made_of, thickness_nm or measured_nm)
        else:
            role = layers[0].role if layers[0].role in ("seed", "cap") else "layer"
            name = (layers[0].name or key)[:40]
            others.append(
                Material(name if name == role else f"{name} {role}", made_of, thickness_nm)
            )
    return Stack(film, others)


def _made_of(layer: MadeLayer) -> Composition:
    """From its nominal composition, or else its one target, or else its name. Empty if unknown."""
    if layer.nominal_at_percent:
        return normalised(layer.nominal_at_percent)
    targets = {gun.target for gun in layer.guns}
    is_reactive = any(layer.conditions.get(flow) for flow in conditions.REACTIVE_FLOWS)
    with suppress(BadInput):
        if len(targets) == 1 and not is_reactive:
            return parse_formula(targets.pop())
        if layer.name:
            return parse_formula(layer.name)
    return {}
