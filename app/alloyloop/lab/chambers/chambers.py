"""Chambers, their guns, and what was mounted when."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict
from alloyloop.lab import summary
from alloyloop.lab.campaigns import recipes
from alloyloop.lab.chambers import same_day
from alloyloop.lab.chambers.entries import (
    BreakIn,
    ChamberEdit,
    ChamberIn,
    GunIn,
    TargetChange,
    TargetIn,
)
from alloyloop.lab.definitions import conditions
from alloyloop.lab.storage import history, revisions
from alloyloop.lab.storage.database import author
from alloyloop.lab.tables.base import RowState, get, now
from alloyloop.lab.tables.bookkeeping import Change
from alloyloop.lab.tables.chambers import USUAL_CONDITIONS, Break, Chamber, Gun, Target
from alloyloop.lab.tables.steps import Layer
from alloyloop.science.composition import formula, normalised
from alloyloop.science.deposition.chamber import Range, Tilt


def every(db: Session, state: RowState = "live") -> list[Chamber]:
    return list(db.scalars(select(Chamber).filter_by(state=state).order_by(Chamber.id)))


def add(db: Session, entry: ChamberIn) -> Chamber:
    _check_name_is_free(db, entry.name)
    chamber = Chamber(conditions=list(USUAL_CONDITIONS), gas_flows={}, created_by=author(db))
    _assign(chamber, _chamber_fields(db, chamber, entry))
    chamber.guns = [_new_gun(db, gun) for gun in entry.guns]
    db.add(chamber)
    db.flush()
    revisions.touch(db, revisions.chamber_key(chamber.id))
    return chamber


def edit(db: Session, chamber_id: int, entry: ChamberEdit) -> Chamber:
    chamber = get(db, Chamber, chamber_id)
    history.check_version(db, chamber, entry.version)
    if len(entry.guns) < len(chamber.guns):
        raise BadInput("A gun cannot be removed, since runs may have used it.", "guns")
    if entry.name.casefold() != chamber.name.casefold():
        _check_name_is_free(db, entry.name)
    before, held = _described(chamber), _materials(chamber)
    renamed = {gun.name: new.name for gun, new in zip(chamber.guns, entry.guns, strict=False)}
    if any(old != new and new in renamed for old, new in renamed.items()):
        raise BadInput("Keep the guns in their order: one cannot take another's name.", "guns")
    for gun, new in zip(chamber.guns, entry.guns, strict=False):
        _assign(gun, _gun_fields(new))
        _assign(gun.target, _target_fields(new))
    chamber.guns += [_new_gun(db, gun) for gun in entry.guns[len(chamber.guns) :]]
    _assign(chamber, _chamber_fields(db, chamber, entry))
    db.flush()
    after = _described(chamber)
    fields = dict.fromkeys(before | after)
    history.note(db, chamber, fields | before, fields | after)
    if any(old != new for old, new in renamed.items()):
        recipes.rename_guns(db, chamber, renamed)
    return _changed(db, chamber, held)


def change_target(db: Session, gun_id: int, entry: TargetChange) -> Chamber:
    gun = get(db, Gun, gun_id)
    mounted_at = entry.mounted_at or now()
    if (mounted_at - now()).total_seconds() > 600:
        raise BadInput("Log a target change once it is done, not ahead of it.", "mounted_at")
    if gun.target.current_a and not entry.current_a:
        raise BadInput(f"{gun.name} is set by current. Give the target's safe range.", "current_a")
    for new, old in (entry.power_w, gun.target.power_w), (entry.current_a, gun.target.current_a):
        if new and old and "step" not in new.model_fields_set:
            new.step = old.step
    chamber = get(db, Chamber, gun.chamber_id)
    held = _materials(chamber)
    same_day.place_runs(db, gun, mounted_at, entry.target_change)
    fields = _target_fields(entry) | {"mounted_at": mounted_at, "note": entry.note}
    db.add(Target(gun_id=gun.id, created_by=author(db), **fields))
    db.flush()
    db.expire(gun, ["targets"])
    chamber.version += 1  # an edit begun before this would put the old target back
    return _changed(db, chamber, held)


def archive_target(db: Session, target_id: int, archived: bool) -> Chamber:
    """Take back a target change that was logged by mistake."""
    target = get(db, Target, target_id)
    if target.mounted_at is None:
        raise Conflict("A gun's first target can be corrected, but not taken back.")
    chamber = get(db, Chamber, get(db, Gun, target.gun_id).chamber_id)
    held = _materials(chamber)
    history.set_archived(db, target, archived)
    chamber.version += 1
    return _changed(db, chamber, held)


def retire(db: Session, chamber_id: int, retired: bool) -> Chamber:
    """It takes no more runs and gives no more recipes. Its samples stay as they are."""
    chamber = get(db, Chamber, chamber_id)
    if not retired and chamber.state != "live":
        _check_name_is_free(db, chamber.name)
    history.set_archived(db, chamber, retired)
    for campaign in recipes.campaigns_on(db, chamber) if retired else ():
        if campaign.status == "active" and campaign.proposes_settings:
            history.edit(db, campaign, None, status="paused")
    return _changed(db, chamber)


def mark_break(db: Session, chamber_id: int, entry: BreakIn) -> Chamber:
    chamber = get(db, Chamber, chamber_id)
    chamber.breaks.append(Break(at=entry.at or now(), note=entry.note, created_by=author(db)))
    return _changed(db, chamber)


def archive_break(db: Session, break_id: int, archived: bool) -> Chamber:
    marked = get(db, Break, break_id)
    history.set_archived(db, marked, archived)
    return _changed(db, get(db, Chamber, marked.chamber_id))


def changes(db: Session, chamber: Chamber) -> list[Change]:
    targets = [target for gun in chamber.guns for target in gun.targets]
    return history.of(db, [chamber, *targets, *chamber.breaks])


def _changed(db: Session, chamber: Chamber, held: Mapping[int, str] | None = None) -> Chamber:
    """Runs are flagged, and recipes stand, against the hardware, so its changes reach them.

    `held` gives the material that each gun held before, by its id.
    """
    db.flush()
    recipes.withdraw_misfits(db, chamber)
    if held:
        now_held = _materials(chamber)
        changed = (gun for gun in chamber.guns if held.get(gun.id) not in (None, now_held[gun.id]))
        recipes.tie_holds(db, chamber, {gun.name: held[gun.id] for gun in changed})
    revisions.touch(db, revisions.chamber_key(chamber.id))
    summary.refresh(
        db, db.scalars(select(Layer.sample_id).filter_by(chamber_id=chamber.id).distinct())
    )
    return chamber


def _new_gun(db: Session, entry: GunIn) -> Gun:
    target = Target(**_target_fields(entry), created_by=author(db))
    return Gun(**_gun_fields(entry), targets=[target], created_by=author(db))


def _materials(chamber: Chamber) -> dict[int, str]:
    return {gun.id: formula(gun.target.at_percent) for gun in chamber.guns}


def _check_name_is_free(db: Session, name: str) -> None:
    for other in db.scalars(select(Chamber.name).filter_by(state="live")):
        if other.casefold() == name.casefold():
            raise Conflict(f"There is already a chamber named {other}.", "name")


def _chamber_fields(db: Session, chamber: Chamber, entry: ChamberIn) -> dict[str, object]:
    """A gas that is given a range is put on the run form, since its flow has to be logged."""
    flows, shown = chamber.gas_flows, chamber.conditions
    if entry.gas_flows is not None:
        flows = {name: Range(**dict(limits)) for name, limits in entry.gas_flows.items()}
    if entry.conditions is not None:
        known = conditions.by_name(db)
        chosen = [conditions.named(known, name, "conditions") for name in entry.conditions]
        if wrong := [one.label for one in chosen if one.of != "deposition"]:
            raise BadInput(f"{wrong[0]} is not a condition of a deposition.", "conditions")
        shown = [one.name for one in chosen]
    own = {"conditions": list(dict.fromkeys([*shown, *flows])), "gas_flows": flows}
    return entry.model_dump(include={"name", "run_steps", "limits_confirmed"}) | own


def _gun_fields(entry: GunIn) -> dict[str, object]:
    angle = Tilt(**dict(entry.angle)) if entry.angle else None
    return entry.model_dump(include={"name", "supply", "position_deg"}) | {"angle": angle}


def _target_fields(entry: TargetIn) -> dict[str, object]:
    return {
        "at_percent": normalised(entry.target),
        "power_w": Range(**dict(entry.power_w)),
        "current_a": Range(**dict(entry.current_a)) if entry.current_a else None,
    }


def _assign(row: object, fields: Mapping[str, object]) -> None:
    for field, value in fields.items():
        setattr(row, field, value)


def _described(chamber: Chamber) -> dict[str, object]:
    """Everything that an edit can change, by names that read well in the history."""
    names = "name", "run_steps", "limits_confirmed", "conditions", "gas_flows"
    fields = {name: getattr(chamber, name) for name in names}
    for at, gun in enumerate(chamber.guns, 1):
        own = {field: getattr(gun, field) for field in ("name", "supply", "angle", "position_deg")}
        own |= {"target": gun.target.at_percent, "power_w": gun.target.power_w}
        own |= {"current_a": gun.target.current_a}
        fields |= {f"gun {at} {field}": value for field, value in own.items()}
    return fields
