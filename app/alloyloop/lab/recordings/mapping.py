"""Which chamber a recording is from, and which of its guns each source is."""

from datetime import datetime

from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.recordings import columns
from alloyloop.formats.recordings.columns import RecordingColumns
from alloyloop.formats.recordings.makers import maker_of
from alloyloop.formats.recordings.series import Series
from alloyloop.formats.recordings.traces import Source, Traces
from alloyloop.lab.chambers import chambers
from alloyloop.lab.definitions import conditions
from alloyloop.lab.storage import lab_settings
from alloyloop.lab.tables.base import get, now
from alloyloop.lab.tables.chambers import Chamber, Gun
from alloyloop.lab.tables.definitions import Condition
from alloyloop.science.composition import elements_in
from alloyloop.science.elements import symbol_of_name


def saved(db: Session, chamber: Chamber) -> RecordingColumns:
    """Guns and conditions go by their present names."""
    found = RecordingColumns.model_validate(lab_settings.read(db, _setting(chamber)))
    names, known = {str(gun.id): gun.name for gun in chamber.guns}, conditions.by_name(db)
    found.guns = {names[gun_id]: own for gun_id, own in found.guns.items()}
    found.conditions = {known[name.casefold()].name: h for name, h in found.conditions.items()}
    return found


def save(db: Session, chamber_id: int, entry: RecordingColumns) -> RecordingColumns:
    chamber, known = get(db, Chamber, chamber_id), conditions.by_name(db)
    ids = {gun.name.casefold(): str(gun.id) for gun in chamber.guns}
    for name in entry.guns:
        if name.casefold() not in ids:
            raise BadInput(f"{chamber.name} has no gun “{name}”.", f"guns.{name}")
    by_name = {}
    for name, heading in entry.conditions.items():
        defined = conditions.named(known, name, f"conditions.{name}")
        if not is_traceable(defined):
            raise BadInput(f"{defined.label} is not recorded over time.", f"conditions.{name}")
        by_name[defined.name] = heading
    if "pressure_mtorr" in by_name and not entry.pressure_unit:
        raise BadInput("Say which unit the pressure is recorded in.", "pressure_unit")
    guns = {ids[name.casefold()]: own for name, own in entry.guns.items()}
    stored = entry.model_copy(update={"guns": guns, "conditions": by_name})
    lab_settings.write(db, _setting(chamber), stored.model_dump(exclude_defaults=True))
    return saved(db, chamber)


def is_traceable(defined: Condition) -> bool:
    of_the_whole_layer = defined.name in ("duration_min", "thickness_nm")
    return defined.of == "deposition" and defined.type == "number" and not of_the_whole_layer


def candidates(db: Session, series: Series) -> list[Chamber]:
    """The chambers whose mapped columns it has. A known maker's may be from any with none."""
    mapped = {chamber: saved(db, chamber) for chamber in chambers.every(db)}
    fitting = [
        one for one, own in mapped.items() if own.guns and all(map(series.find, own.headings()))
    ]
    if fitting or not maker_of(series):
        return fitting
    return [chamber for chamber, own in mapped.items() if not own.guns]


def traces(db: Session, chamber: Chamber, series: Series) -> Traces:
    mapped = saved(db, chamber)
    if not mapped.guns and (maker := maker_of(series)):
        return maker.read(series, mapped)
    if not mapped.guns:
        raise BadInput(
            f"Say once which column is which in the recordings of {chamber.name}.", "columns"
        )
    return columns.read(series, mapped)


def gun_of(chamber: Chamber, source: Source, at: datetime | None) -> Gun:
    """By its name; or else by the target that it had that day; or else by its number."""
    for gun in chamber.guns:
        if gun.name == source.name and not source.material:
            return gun
    material = _elements(source.material)
    holders = [
        gun for gun in chamber.guns if gun.target_for(at, now()).at_percent.keys() == material
    ]
    numbered = [gun for gun in holders or chamber.guns if _digits(gun.name) == _digits(source.name)]
    if len(holders) == 1:
        return holders[0]
    if len(numbered) == 1 and (holders or not material):
        return numbered[0]
    held = f", which holds {source.material[:40]}" if source.material else ""
    advice = "Log its target change first." if material and not holders else "Map the columns."
    raise BadInput(
        f"It is not clear which gun of {chamber.name} is {source.name}{held}. {advice}",
        "chamber_id",
    )


def _elements(material: str) -> set[str]:
    """Of `Barium` or `Co20Fe60B20`. Any other words give none."""
    return {element} if (element := symbol_of_name(material)) else elements_in(material)


def _digits(name: str) -> str:
    return "".join(filter(str.isdigit, name))


def _setting(chamber: Chamber) -> str:
    return f"recording columns {chamber.id}"
