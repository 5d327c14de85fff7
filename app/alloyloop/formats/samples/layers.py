"""The layer that each row describes, and a sample's layers from its rows."""

from collections.abc import Sequence
from functools import cache
from itertools import repeat
from typing import cast

from alloyloop.errors import BadInput
from alloyloop.formats.samples.bodies import Amounts, Draft, GunBody, GunHardware, LayerBody, Value
from alloyloop.formats.samples.cells import MISSING, Values, is_missing
from alloyloop.formats.samples.units import folded
from alloyloop.formats.samples.vocabulary import LAYER_ROLES
from alloyloop.science.stack import FILM_MARK, is_layer_of, layer_shares, parse_stack, stack_text

_SETTINGS = ("angle", "rate_nm_min", "voltage_v", "current_a")
_WHICH_FILM = "Which layer is the film under study? Count from the substrate, starting at 1."


def row_layers(values: Values) -> list[tuple[str, LayerBody]]:
    """What each row calls its layer, which is "" in a table of single layers, and the layer."""
    cells, formulas = (
        values.part("layer", dict[str, str]),
        values.parsed("layer_formula", layer_shares),
    )
    has_names = values.sheet.has("layer_name") or values.sheet.is_export
    layers = []
    for given, nominal, conditions in zip(
        cells, formulas, values.conditions("deposition"), strict=True
    ):
        label, layer = given.pop("layer", ""), cast(LayerBody, given)
        if given:
            written, time = given.pop("layer_formula", ""), given.pop("time_of_day", "")
            is_name = not has_names if nominal else not is_missing(written)
            if name := given.pop("layer_name", "") or (is_name and written):
                layer["name"] = name
            if nominal:
                layer["nominal_at_percent"] = nominal
            if time and "T" not in layer.get("deposited_at", "T"):
                layer["deposited_at"] += f"T{time}"
        if label and folded(label) in LAYER_ROLES:
            layer.setdefault("role", LAYER_ROLES[folded(label)])
        if conditions:
            layer["conditions"] = conditions
        layers.append((label, layer))
    _add_guns(values, [layer for _, layer in layers])
    return layers


def _add_guns(values: Values, layers: list[LayerBody]) -> None:
    """The settings of the guns that were on. A run with no power at all has none."""
    sheet = values.sheet
    guns: list[dict[str, GunBody]] = [{} for _ in layers]
    places = [*sheet.places("power_w"), *sheet.places(*_SETTINGS)]
    # A log repeats its settings, and the runs share each, so that it is checked only once.
    setting_of = cache(_setting)
    for gun in dict.fromkeys(sheet.columns[at].of for at in places):
        own = [at for at in places if sheet.columns[at].of == gun]
        roles = repeat(tuple(sheet.columns[at].role for at in own))
        for on, setting in zip(guns, map(setting_of, roles, *map(values.at, own)), strict=True):
            if setting:
                on[gun] = setting
    for at in sheet.places("power_w"):
        for row, on, power in zip(sheet.rows, guns, values.at(at), strict=True):
            if power is MISSING and on:
                message = "The power is missing. Give it, or 0 if the gun was off."
                values.problems.error(message, row.number, sheet.headings[at])
    for layer, on in zip(layers, guns, strict=True):
        if on:
            layer["guns"] = on
    _add_hardware(values, layers)
    if any(sheet.columns[at].of == "" for at in sheet.places("power_w")):
        _name_by_target(values, layers)


def _setting(roles: tuple[str, ...], *cells: Value | None) -> GunBody | None:
    """None if the gun was off. One that is set by its current needs no power."""
    given = {role: cell for role, cell in zip(roles, cells, strict=True) if cell is not None}
    dial = given.get("power_w", given.get("current_a"))
    return cast(GunBody, given) if dial and dial is not MISSING else None


def _add_hardware(values: Values, layers: list[LayerBody]) -> None:
    """Guns of one name in two chambers may tilt in two units, each in its own column."""
    sheet = values.sheet
    tilted = [sheet.columns[at].of for at in sheet.places("angle")]
    for at in sheet.places("target", "supply", "angle"):
        column = sheet.columns[at]
        if column.role == "angle" and tilted.count(column.of) == 1:
            continue
        field = "angle_unit" if column.role == "angle" else column.role
        for row, layer, value in zip(sheet.rows, layers, values.at(at), strict=True):
            if value is not None and column.of in layer.get("guns", ()):
                hardware = layer.setdefault("hardware", {})
                known = hardware.get(column.of, GunHardware())
                if getattr(known, field):
                    values.problems.error(f"{column.of} has two tilts. Give one.", row.number)
                said = column.unit if column.role == "angle" else str(value)
                hardware[column.of] = known._replace(**{field: said})


def _name_by_target(values: Values, layers: list[LayerBody]) -> None:
    """A plain "power" is that of the gun with the row's target."""
    for row, layer in zip(values.sheet.rows, layers, strict=True):
        if setting := layer.get("guns", {}).pop("", None):
            hardware = layer.get("hardware", {}).pop("", GunHardware())
            if hardware.target:
                layer["guns"][hardware.target] = setting
            else:
                values.problems.error("This row gives a power, but no target.", row.number)


def join_guns(layer: LayerBody, later: LayerBody) -> None:
    """A log with a row for each gun: add a later row's guns to its layer, if they are others."""
    if later.get("guns", {}).keys().isdisjoint(layer.get("guns", ())):
        if guns := later.pop("guns", None):
            layer.setdefault("guns", {}).update(guns)
        if hardware := later.pop("hardware", None):
            layer.setdefault("hardware", {}).update(hardware)


def set_layers(draft: Draft, by_label: dict[str, LayerBody], values: Values) -> None:
    """Give a sample the layers of its rows: in the order of their numbers, or else of the rows."""
    if len(by_label) == 1 and "" in by_label and by_label[""].keys().isdisjoint(_OF_A_STACK):
        draft.body["deposition"] = by_label[""]
        return
    labels = list(by_label)
    if all(label.isdecimal() for label in labels):
        labels.sort(key=int)
        is_whole = [int(label) for label in labels] == list(
            range(int(labels[0]), int(labels[-1]) + 1)
        )
        is_whole &= int(labels[0]) <= 1
    else:
        is_whole = "" not in labels[1:] and (labels[0] != "" or len(labels) == 1)
    layers = draft.body["layers"] = [by_label[label] for label in labels]
    if (
        not is_whole
        or draft.stack
        or (len(layers) == 1 and layers[0].get("role", "film") != "film")
    ):
        message = (
            "Give each of this sample's layers one number, from the substrate up, with no gap."
        )
        values.problems.error(message, draft.row)
    elif len(layers) > 1 and all(layer.get("role") != "film" for layer in layers):
        alloys = [(layer.get("name"), layer.get("nominal_at_percent")) for layer in layers]
        if (film := _film_among(alloys, draft, values)) is not None:
            layers[film]["role"] = "film"


_OF_A_STACK = ("role", "name", "nominal_at_percent")


def mark_film(draft: Draft, values: Values) -> None:
    """Put a star on the film of a typed stack that has none."""
    try:
        layers = parse_stack(draft.stack or "")
    except BadInput as error:
        values.problems.error(str(error), draft.row)
        return
    if len(layers) > 1 and not any(layer.marked for layer in layers):
        film = _film_among([(layer.name, layer.at_percent) for layer in layers], draft, values)
        marked = (
            (FILM_MARK * (at == film) + x.name, x.thickness_nm) for at, x in enumerate(layers)
        )
        draft.stack = stack_text(marked)


def _film_among(
    alloys: Sequence[tuple[str | None, Amounts | None]], draft: Draft, values: Values
) -> int | None:
    """The one layer of the sample's own alloy, or else the one that a person names."""
    aim, chosen = draft.body.get("nominal_at_percent"), values.options.layer
    same = [at for at, alloy in enumerate(alloys) if aim and is_layer_of(aim, *alloy)]
    if len(same) == 1:
        return same[0]
    if chosen is None:
        values.problems.ask("layer", _WHICH_FILM)
    elif chosen > len(alloys):
        values.problems.error(f"This sample has no layer {chosen}.", draft.row)
    else:
        return chosen - 1
    return None
