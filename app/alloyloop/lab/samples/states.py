"""A sample's states: what it was after each step. They are worked out here alone."""

from collections import defaultdict
from collections.abc import Sequence

from alloyloop.lab.chambers import depositions
from alloyloop.lab.definitions import conditions
from alloyloop.lab.measurements import compositions
from alloyloop.lab.measurements.kind import Measured, Summary
from alloyloop.lab.measurements.kinds import KINDS
from alloyloop.lab.samples import films
from alloyloop.lab.samples.lineage import Context, LayerRecord, Lineage, TreatmentRecord
from alloyloop.lab.tables.values import Conditions
from alloyloop.science.composition import elements_in, formula, normalised, worst_difference
from alloyloop.science.deposition.physics import GASES, STRAY_ELEMENTS
from alloyloop.science.stack import FILM_MARK, stack_text

_MAX_GAP_AT_PERCENT = 10
_MAX_GAP_BETWEEN_PIECES_AT_PERCENT = 5
_MAX_THIN_NM = 1000
_ANNEAL = ("anneal_temperature_c", "anneal_duration_min")
_CARRIED_ON = (
    *("at_percent", "composition_source", "film", "film_grade"),
    *("film_flagged", "unintended", "contaminated"),
)


def summarise(context: Context, lineage: Lineage) -> list[Summary]:
    """Fill in the lineage's states, oldest first, and its flags.

    A composition and a thickness carry on, through a treatment or a cut, until they are measured
    again. Widths, labels and properties belong to the one state in which they were measured.
    """
    if lineage.states:
        return lineage.states
    at_step: dict[int, list[Measured]] = {}
    for measured in lineage.measurements:
        at_step.setdefault(measured.step, []).append(measured)
        lineage.flags += KINDS[measured.kind].flags(measured)
    film_guns: list[depositions.LitGun] = []
    for layer in lineage.layers:
        lit = _lit(context, lineage, layer)
        if layer.role == "film":
            film_guns = lit
        if layer.chamber_id and not layer.confirmed:
            chamber = context.guns(layer.chamber_id).chamber
            lineage.flags += depositions.setting_flags(lit)
            lineage.flags += depositions.gas_flags(chamber, layer.conditions)
    if lineage.recorded_flags and not all(layer.confirmed for layer in lineage.layers):
        lineage.flags += lineage.recorded_flags
    before, treatments = _state_at_cut(context, lineage), lineage.all_treatments
    for step in range(lineage.first_step, len(treatments) + 1):
        counted = _without_slips(lineage, at_step.get(step, []))
        if lineage.read_on_pieces:
            counted += _shared_by_pieces(lineage, step, counted)
        state = _measured(context, step, counted)
        state.conditions = _conditions(lineage.root, treatments[:step], state, before)
        if state.at_percent and (found := _clean(context, lineage, state, counted, film_guns)):
            lineage.flags += [flag for flag in found if flag not in lineage.flags]
        if not state.film:
            _fall_back(lineage, state, before)
        lineage.states.append(before := state)
    return lineage.states


def _state_at_cut(context: Context, lineage: Lineage) -> Summary | None:
    if not lineage.parent or lineage.is_spot:  # a spot's composition is not its wafer's
        return None
    states = summarise(context, lineage.parent)
    return states[min(lineage.first_step - lineage.parent.first_step, len(states) - 1)]


def _without_slips(lineage: Lineage, measurements: list[Measured]) -> list[Measured]:
    """Leave out, and flag, a repeat that contradicts all the others while those agree.

    Of two that contradict each other, the later one stands, since it may be a correction.
    """
    if len(measurements) < 2 or len({x.name for x in measurements}) == len(measurements):
        return measurements
    repeats = defaultdict(list)
    for one in measurements:
        if not KINDS[one.kind].flags(one):
            repeats[one.kind, one.name, frozenset(one.conditions.items())].append(one)
    for first, *rest in repeats.values():
        contradicts, describe = KINDS[first.kind].contradicts, KINDS[first.kind].averaged_as
        if not (rest and contradicts and describe):
            continue
        against_first = [one for one in rest if contradicts(first, one)]
        slip = first if len(against_first) == len(rest) else next(iter(against_first), None)
        others = [one for one in (first, *rest) if one is not slip]
        if (
            slip
            and not slip.confirmed
            and all(contradicts(slip, one) and not contradicts(others[-1], one) for one in others)
        ):
            lineage.flags.append(
                f"Its {slip.quantity} of {describe(slip.result)} is far from its repeat, "
                f"{describe(others[-1].result)}, and is left out of the mean."
            )
            measurements = [one for one in measurements if one is not slip]
    return measurements


def _shared_by_pieces(lineage: Lineage, step: int, own: Sequence[Measured]) -> list[Measured]:
    """A state with no reading has those of the pieces cut from it, if the film is even."""
    if any(one.kind == "composition" for one in own):
        return []
    if any(layer.conditions.get("rotation") is False for layer in lineage.root.layers):
        return []
    usable = [x for x in lineage.read_on_pieces if x.step == step and compositions.grade(x)]
    gaps = (worst_difference(usable[0].result.at_percent, x.result.at_percent) for x in usable)
    return usable if all(gap <= _MAX_GAP_BETWEEN_PIECES_AT_PERCENT for gap in gaps) else []


def _measured(context: Context, step: int, measurements: Sequence[Measured]) -> Summary:
    state = Summary(step)
    by_kind: dict[str, list[Measured]] = {}
    for one in measurements:
        by_kind.setdefault(one.kind, []).append(one)
    for name in KINDS:
        if own := by_kind.get(name):
            KINDS[name].summarise(context, own, state)
            if own[0].confirmed and all(one.confirmed for one in own):
                state.confirmed = [*(state.confirmed or ()), name]
    return state


def _conditions(
    root: Lineage, treatments: Sequence[TreatmentRecord], state: Summary, before: Summary | None
) -> Conditions:
    """The film layer's and the treatments'. The latest holds, but of anneals the hottest does."""
    found: Conditions = {}
    for layer in root.layers:
        if layer.role == "film":
            found |= layer.conditions
    if len(root.layers) > 1:
        found["stack"] = stack_text(map(_in_stack, root.layers))
        if "substrate" in root.layers[0].conditions:
            found.setdefault("substrate", root.layers[0].conditions["substrate"])
    if treatments:
        found["treatments"] = ", ".join(dict.fromkeys(one.name.casefold() for one in treatments))
        for treatment in treatments:
            found |= treatment.conditions
        if anneals := [one.conditions for one in treatments if _ANNEAL[0] in one.conditions]:
            hottest = max(reversed(anneals), key=lambda anneal: anneal[_ANNEAL[0]])
            found.pop(_ANNEAL[1], None)
            found |= {name: hottest[name] for name in _ANNEAL if name in hottest}
    thickness = state.properties.get("thickness")
    if thickness and thickness.number > 0:
        found["thickness_nm"] = thickness.number
    elif before and "thickness_nm" in before.conditions:
        found["thickness_nm"] = before.conditions["thickness_nm"]
    return found


def _in_stack(layer: LayerRecord) -> tuple[str, float | None]:
    """The film's own alloy and thickness are left out, so that a series shares one stack."""
    if layer.role == "film":
        return FILM_MARK, None
    nominal = layer.nominal_at_percent and formula(normalised(layer.nominal_at_percent))
    name = layer.name or nominal or layer.role
    return name.replace(" ", ""), conditions.number(layer.conditions, "thickness_nm")


def _clean(
    context: Context,
    lineage: Lineage,
    state: Summary,
    measurements: Sequence[Measured],
    film_guns: Sequence[depositions.LitGun],
) -> list[str]:
    """Tell the film from the other layers and from strays. Gives what contradicts its run."""
    assert state.at_percent
    found: list[str] = []
    root, reading = lineage.root, state.at_percent
    if len(root.layers) > 1:
        others = (layer for layer in root.layers if layer.role != "film")
        beside = set().union(*(_elements(context, root, layer) for layer in others))
        meant = _meant(context, lineage)
        state.at_percent = reading = films.without(reading, beside - meant)
        corrected = any(one.entry.get("thin_film_corrected") for one in measurements)
        if state.film_grade == "measured" and beside & meant and reading.keys() - beside:
            state.film_grade = "measured" if corrected else "biased"
    if film_guns and "composition" not in (state.confirmed or ()):
        found = depositions.reading_flags(film_guns, reading)
        state.film_flagged |= bool(found)
    read_low = state.film_grade == "biased" and compositions.read_low(state, measurements)
    if read_low and (why := _against_low_reading(context, lineage, state)):
        found.append(f"No model learns from that reading, since {why}.")
        state.film_grade = None
    if state.film_grade:
        state.film = reading
        if lineage.sample.process != "computed" and not STRAY_ELEMENTS.isdisjoint(reading):
            state.film, unintended = films.cleaned(reading, _meant(context, lineage))
            state.unintended = unintended or None
            state.contaminated = films.is_contaminated(unintended)
    return found


def _against_low_reading(context: Context, lineage: Lineage, state: Summary) -> str | None:
    """A thin film reads low in every element. A reading with one missing or mistyped does too.

    With a run, the chamber's model is the judge of a mistyped amount.
    """
    reading, expected = state.at_percent or {}, _meant(context, lineage) - GASES
    if (conditions.number(state.conditions, "thickness_nm") or 0) > _MAX_THIN_NM:
        return "the film is too thick to read so low"
    if not expected:
        return "no run or nominal composition says which elements it should have"
    if missing := sorted(expected - reading.keys()):
        return f"it lacks {' and '.join(missing)}"
    nominal = lineage.sample.nominal_at_percent
    if nominal and not any(layer.guns for layer in lineage.root.layers):
        film = films.cleaned(reading, set(nominal)).film
        if worst_difference(film, normalised(nominal)) > _MAX_GAP_AT_PERCENT:
            return "it is also far from the nominal composition"
    return None


def _fall_back(lineage: Lineage, state: Summary, before: Summary | None) -> None:
    """With no usable reading of its own, a state has the one before it, or else the nominal."""
    nominal = lineage.sample.nominal_at_percent
    if before and before.at_percent and not (nominal and before.composition_source == "nominal"):
        own_reading = state.at_percent and (state.at_percent, state.composition_source)
        for name in _CARRIED_ON:
            setattr(state, name, getattr(before, name))
        if own_reading:
            state.at_percent, state.composition_source = own_reading
    elif nominal:
        state.film, state.film_grade = normalised(nominal), "nominal"
        state.at_percent = state.at_percent or state.film
        state.composition_source = state.composition_source or "nominal"


def _meant(context: Context, lineage: Lineage) -> set[str]:
    """The elements that the film was meant to hold."""
    elements = set(lineage.sample.nominal_at_percent or ())
    for layer in lineage.layers:
        if layer.role == "film":
            elements |= _elements(context, lineage, layer)
    return elements | _meant(context, lineage.parent) if lineage.parent else elements


def _elements(context: Context, root: Lineage, layer: LayerRecord) -> set[str]:
    elements = set(layer.nominal_at_percent or (layer.name and elements_in(layer.name)) or ())
    elements.update(*(target.at_percent for _, target, _ in _lit(context, root, layer)))
    flows = conditions.REACTIVE_FLOWS.items()
    return elements | {gas for flow, gas in flows if layer.conditions.get(flow)}


def _lit(context: Context, root: Lineage, layer: LayerRecord) -> list[depositions.LitGun]:
    if not layer.chamber_id:
        return []
    guns = context.guns(layer.chamber_id)
    return guns.lit(layer.guns, layer.deposited_at, root.sample.created_at)
