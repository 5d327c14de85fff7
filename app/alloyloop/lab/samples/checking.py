"""Checking a new sample against the record, before anything is stored."""

from collections.abc import Sequence

from sqlalchemy import select

from alloyloop.errors import BadInput, within
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.chambers import same_day
from alloyloop.lab.measurements import kinds
from alloyloop.lab.samples import states
from alloyloop.lab.samples.entries import SampleEdit, SampleIn
from alloyloop.lab.samples.lineage import (
    Context,
    LayerRecord,
    Lineage,
    SampleRecord,
    TreatmentRecord,
)
from alloyloop.lab.samples.step_entries import MAX_TREATMENTS, DepositionIn, LayerIn, TreatmentIn
from alloyloop.lab.tables.base import get, now
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import Layer
from alloyloop.science.composition import Composition, elements_in, normalised, worst_difference
from alloyloop.science.stack import is_layer_of

MAX_GENERATIONS = 20  # pieces of pieces
_SAME_ALLOY_AT_PERCENT = 0.05
_NEAR_ITS_AIM_AT_PERCENT = 10


def check(
    context: Context, entry: SampleIn, parent: Lineage | None = None, as_spot: bool | None = None
) -> Lineage:
    """Check an entry. Only reads.

    `parent` is for a spot or a piece whose parent is not stored yet. `as_spot` says which of the
    two it is, where the entry's position and its parent's spots are not to decide that.
    """
    sample = SampleRecord(
        *(entry.name, entry.process, entry.nominal_at_percent, entry.notes, entry.tags),
        *(entry.failed, entry.excluded, entry.campaign_id, entry.recommendation_id),
        *(entry.x_mm, entry.y_mm, now()),
    )
    if entry.parent_id and not parent:
        parent = _parent(context, entry.parent_id)
    lineage = Lineage(sample, [], [], [], parent)
    if lineage.parent:
        spot = _is_spot(context, entry, lineage.parent) if as_spot is None else as_spot
        _descend(lineage, lineage.parent, entry, spot)
    elif entry.cut_at_step is not None:
        raise BadInput("Only a piece has a step at which it was cut.", "cut_at_step")
    if entry.layers:
        sample.nominal_at_percent = nominal_of(entry)
    lineage.layers = layers_of(context, entry)
    check_sputtered(lineage.layers, sample.process)
    if sample.recommendation_id or sample.campaign_id:
        _follow_pick(context, sample)
    for at, treatment in enumerate(entry.treatments):
        with within(f"treatments.{at}"):
            lineage.treatments.append(next_treatment(context, lineage, treatment))
    for at, measurement in enumerate(entry.measurements):
        with within(f"measurements.{at}"):
            step = lineage.step_for(measurement)
            lineage.measurements.append(kinds.evaluated(context, measurement, step))
    return lineage


def nominal_of(entry: SampleIn | SampleEdit) -> Composition | None:
    """The film layer's nominal composition is the sample's own."""
    aim = entry.nominal_at_percent
    for at, layer in enumerate(entry.layers or ()):
        if layer is _film_among(entry):
            own, named = layer.nominal_at_percent, elements_in(layer.name or "")
            if aim and (not _agree(aim, own) if own else named and named.isdisjoint(aim)):
                field = f"layers.{at}.{'nominal_at_percent' if own else 'name'}"
                raise BadInput("This differs from the sample's nominal composition.", field)
            return aim or own
    return aim


def layers_of(context: Context, entry: SampleIn | SampleEdit) -> list[LayerRecord]:
    if entry.deposition:
        with within("deposition"):
            return [_layer(context, entry.deposition)]
    layers = []
    for at, given in enumerate(entry.layers or ()):
        with within(f"layers.{at}"):
            layers.append(layer := _layer(context, given))
        layer.position, layer.name = at, given.name
        if given is not _film_among(entry):
            layer.role, layer.nominal_at_percent = given.role, given.nominal_at_percent
    return layers


def next_treatment(context: Context, lineage: Lineage, entry: TreatmentIn) -> TreatmentRecord:
    if lineage.is_spot:
        raise BadInput("A spot is treated with its wafer. Treat the wafer, or cut a piece.")
    step = len(lineage.all_treatments) + 1
    if step > MAX_TREATMENTS:
        raise BadInput(f"A sample can have at most {MAX_TREATMENTS} treatments.")
    values = context.conditions(entry.conditions, "treatment")
    return TreatmentRecord(step, entry.name, values, entry.treated_at, entry.note)


def check_sputtered(layers: Sequence[LayerRecord | Layer], process: str) -> None:
    if process != "sputtering" and any(layer.guns for layer in layers):
        raise BadInput("Only a sputtered sample has gun settings.", "process")


def check_no_layers(entry: SampleIn | SampleEdit, as_spot: bool) -> None:
    if entry.deposition or entry.layers:
        whose = "A spot shares its wafer's" if as_spot else "A piece shares its parent's"
        raise BadInput(f"{whose} deposition.", "deposition" if entry.deposition else "layers")


def check_shares_process(process: str, parents: str, as_spot: bool) -> None:
    if process != parents:
        whose = "A spot shares its wafer's" if as_spot else "A piece shares its parent's"
        raise BadInput(f"{whose} process, which is {parents}.", "process")


def _film_among(entry: SampleIn | SampleEdit) -> LayerIn:
    """The marked layer; or else the only one, or the only one of the sample's own alloy."""
    layers: Sequence[LayerIn] = entry.layers or ()
    found = [layer for layer in layers if layer.role == "film" or len(layers) == 1]
    if not found and (aim := entry.nominal_at_percent):
        found = [x for x in layers if is_layer_of(aim, x.name, x.nominal_at_percent)]
    if len(found) != 1:
        raise BadInput(
            "Mark one layer as the film under study: give it the role “film”, or a star, "
            "as in Ta(3)/*CoFeB(1)/MgO(2).",
            "layers",
        )
    return found[0]


def _agree(aim: Composition, other: Composition, within: float = _SAME_ALLOY_AT_PERCENT) -> bool:
    return worst_difference(normalised(aim), normalised(other)) < within


def _layer(context: Context, entry: DepositionIn) -> LayerRecord:
    guns, deposited_at = {}, entry.deposited_at
    if chamber_id := entry.chamber_id:
        chamber = (mounted := context.guns(chamber_id)).chamber
        if chamber.state == "archived" and not context.editing:
            raise BadInput(
                f"{chamber.name} is retired. Bring it back to log a run in it.", "chamber_id"
            )
        guns = mounted.lit_settings(entry.guns)
        if deposited_at:
            by_date = [name for name, setting in guns.items() if not setting.target_id]
            deposited_at = same_day.run_time(chamber, by_date, deposited_at, entry.target_change)
    values = context.conditions(entry.conditions, "deposition")
    for name, value in entry.field_conditions().items():
        if values.setdefault(name, value) != value:
            raise BadInput("This is given twice, with different values.", name)
    return LayerRecord(0, "film", None, None, chamber_id, deposited_at, guns, values)


def _parent(context: Context, parent_id: int) -> Lineage:
    if get(context.db, Sample, parent_id, "parent_id").state == "archived":
        raise BadInput("That sample is archived. Restore it first.", "parent_id")
    return context.lineage(parent_id)


def _is_spot(context: Context, entry: SampleIn, parent: Lineage) -> bool:
    """A spot has a place, is on a wafer with spots, or is meant to be another alloy than that.

    Any other child is a piece, whatever was measured on it.
    """
    if entry.cut_at_step is not None or entry.treatments:
        return False
    if (entry.x_mm, entry.y_mm) != (None, None):
        return True
    if aim := entry.nominal_at_percent:
        meant, film = parent.sample.nominal_at_percent, states.summarise(context, parent)[-1].film
        near = _SAME_ALLOY_AT_PERCENT if meant else _NEAR_ITS_AIM_AT_PERCENT
        if not ((parents := meant or film) and _agree(aim, parents, near)):
            return True
    spots = select(Sample.id).filter_by(wafer_id=parent.id, state="live")
    return parent.id is not None and context.db.scalar(spots.limit(1)) is not None


def _descend(lineage: Lineage, parent: Lineage, entry: SampleIn, as_spot: bool) -> None:
    sample = lineage.sample
    check_no_layers(entry, as_spot)
    if "process" in entry.model_fields_set:
        check_shares_process(entry.process, parent.sample.process, as_spot)
    sample.process = parent.sample.process
    if as_spot and parent.is_spot:
        raise BadInput("That sample is itself a spot on a wafer.", "parent_id")
    if parent.generation >= MAX_GENERATIONS:
        raise BadInput(f"A film can be cut again at most {MAX_GENERATIONS} times.", "parent_id")
    if not as_spot:
        step = len(parent.all_treatments) if entry.cut_at_step is None else entry.cut_at_step
        sample.cut_at_step = parent.checked_step(step, "cut_at_step")


def _follow_pick(context: Context, sample: SampleRecord) -> None:
    db = context.db
    if sample.recommendation_id:
        pick = get(db, Recommendation, sample.recommendation_id, "recommendation_id")
        if sample.campaign_id not in (None, pick.campaign_id):
            raise BadInput("That recommendation is another campaign's.", "recommendation_id")
        sample.campaign_id = pick.campaign_id
        sample.nominal_at_percent = sample.nominal_at_percent or pick.at_percent
        sample.tags = recommendations.with_required_tags(db, pick, sample.tags)
    elif sample.campaign_id:
        get(db, Campaign, sample.campaign_id, "campaign_id")
