"""Fitting a log's gun columns to a chamber, and setting a chamber up from its log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.samples.bodies import GunBody, GunHardware, LayerBody
from alloyloop.formats.samples.columns import Column
from alloyloop.formats.samples.problems import Problems
from alloyloop.formats.samples.units import folded
from alloyloop.lab.chambers import chambers
from alloyloop.lab.chambers.entries import MAX_STEPS, ChamberIn, TargetChange
from alloyloop.lab.fields import Moment
from alloyloop.lab.samples.step_entries import GunSettingIn
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.chambers import USUAL_CONDITIONS, Chamber, Gun, Target
from alloyloop.science.composition import Composition, elements_in, parse_formula, worst_difference
from alloyloop.science.deposition.chamber import NOMINAL_VOLTS
from alloyloop.validation import validate

FIRST_CHAMBER = "Chamber 1"
_MAX_TARGET_CHANGES = 500
_SAME_TARGET_AT_PERCENT = 0.2
_SAME_DAY = timedelta(hours=12)  # either side of noon
_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)
_SETTING = TypeAdapter(GunSettingIn)
_UNSAID = GunHardware()
_FLOWS = {"ar_flow_sccm", "n2_flow_sccm", "o2_flow_sccm"}


@dataclass(frozen=True)
class SetUp:
    """A chamber as its log shows it. The limits are the ranges seen, for someone to confirm."""

    entry: ChamberIn
    target_changes: list[tuple[int, TargetChange]]  # by the gun's place in the entry

    def build(self, db: Session) -> Chamber:
        chamber = chambers.add(db, self.entry)
        for at, change in self.target_changes:
            chambers.change_target(db, chamber.guns[at].id, change)
        db.refresh(chamber)
        return chamber


def default_chamber(existing: list[Chamber], runs: Sequence[LayerBody], problems: Problems) -> str:
    """The name of the only chamber that has the log's guns, or of the lab's first."""
    if not existing:
        return FIRST_CHAMBER
    labels = {label for run in runs for label in run["guns"]}
    fitting = [c.name for c in existing if all(_candidates(c, label) for label in labels)]
    if len(fitting) == 1:
        problems.note(f"The runs go to {fitting[0]}, which has these guns.", option="chamber")
        return fitting[0]
    why = "Several chambers have" if fitting else "No chamber has"
    problems.ask(
        "chamber",
        f"{why} guns for {', '.join(sorted(labels))}. Which chamber made these runs? "
        "A new name sets one up from the log.",
    )
    return ""


def set_up(name: str, runs: Sequence[LayerBody], columns: Sequence[Column]) -> SetUp:
    settings: dict[str, dict[str, list[GunBody]]] = defaultdict(lambda: defaultdict(list))
    mounted: dict[str, list[tuple[str, datetime]]] = defaultdict(list)  # on each gun, in turn
    said: dict[str, set[GunHardware]] = defaultdict(set)
    for moment, run in sorted(_timed(runs), key=lambda timed: timed[0]):
        hardware = run.get("hardware", {})
        for label, setting in run["guns"].items():
            said[label].add(own := hardware.get(label, _UNSAID))
            settings[label][target := own.target or label].append(setting)
            if not mounted[label] or mounted[label][-1][0] != target:
                mounted[label].append((target, min(moment, now())))
    if sum(map(len, mounted.values())) > _MAX_TARGET_CHANGES:
        raise BadInput(
            f"The log changes targets over {_MAX_TARGET_CHANGES} times. Is it in order of date?"
        )
    angles = {
        label: [one["angle"] for used in by_target.values() for one in used if "angle" in one]
        for label, by_target in settings.items()
    }
    usual_angle = Counter(angle for seen in angles.values() for angle in seen).most_common(1)
    in_order = dict.fromkeys(
        [*(c.of for c in columns if c.part == "gun" and c.of in mounted), *mounted]
    )
    guns, changes = [], []
    for at, label in enumerate(in_order):
        targets = {name: _target(label, name, used) for name, used in settings[label].items()}
        (first, _), *later = mounted[label]
        supplies = [one.supply for one in said[label]] + [
            c.hint for c in columns if c.of == label and c.part == "gun"
        ]
        supply = next((kind for kind in ("rf", "pulsed_dc") if kind in supplies), "dc")
        gun = {"name": label, "supply": supply, **targets[first]}
        if seen := angles[label]:
            units = {one.angle_unit for one in said[label]} - {None} or {
                _angle_unit(columns, label)
            }
            if len(units) > 1:
                raise BadInput(f"{label} of {name} has tilts in both degrees and mm.")
            aimed = min(max(usual_angle[0][0], min(seen)), max(seen))
            gun["angle"] = {**_range(seen), "aimed": aimed, "unit": units.pop() or "deg"}
        for target, mounted_at in later:
            changes.append(
                (at, validate(TargetChange, targets[target] | {"mounted_at": mounted_at}))
            )
        guns.append(gun)
    logged = {condition for run in runs for condition in run.get("conditions", ())}
    shown = [*USUAL_CONDITIONS, *sorted(logged & _FLOWS)]
    chamber = {"name": name, "guns": guns, "limits_confirmed": False, "conditions": shown}
    return SetUp(validate(ChamberIn, chamber), changes)


def _timed(runs: Sequence[LayerBody]) -> Iterator[tuple[datetime, LayerBody]]:
    """For the order of target changes alone, an undated run comes just after the row above it."""
    written = [run.get("deposited_at") for run in runs]
    dates, tick = {text: _date(text) for text in set(written)}, timedelta(seconds=1)
    moment = min(filter(None, dates.values()), default=now()) - tick * (len(runs) + 1)
    for text, run in zip(written, runs, strict=True):
        moment = dates[text] or moment + tick
        yield moment, run


def _target(label: str, target: str, settings: list[GunBody]) -> dict[str, object]:
    if elements_in(target):
        parse_formula(target)  # which says why, if the shares are in doubt
    else:
        raise BadInput(
            f"The log does not say what is on {label}. Add a column “{label} target”, "
            "say which element its columns are of, or set the chamber up first."
        )
    powers = [setting["power_w"] for setting in settings if "power_w" in setting]
    if len(powers) == len(settings):
        return {"target": target, "power_w": _range(powers)}
    driven = [setting for setting in settings if "current_a" in setting]
    powers += [abs(one["current_a"] * (one.get("voltage_v") or NOMINAL_VOLTS)) for one in driven]
    currents = _range([setting["current_a"] for setting in driven])
    return {"target": target, "power_w": _range(powers), "current_a": currents}


def _range(seen: list[float]) -> dict[str, float]:
    values = set(seen)
    whole = (s for s in (1, 0.5, 0.1) if all(abs(v / s - round(v / s)) < 1e-6 for v in values))
    step = next(whole, 0.01)
    while (max(values) - min(values)) / step > MAX_STEPS:  # as in a coater's 30 to 150 kW
        step *= 10
    return {"min": min(values), "max": max(values), "step": step}


def _angle_unit(columns: Sequence[Column], label: str) -> str:
    return next((c.unit for c in columns if c.role == "angle" and c.of == label), "")


class GunMatcher:
    """Names a log's guns as one chamber does: by the gun's name, or by what is on it."""

    def __init__(self, chamber: Chamber, columns: Sequence[Column]) -> None:
        self._chamber, self._chamber_id, self._columns = chamber, chamber.id, columns
        self._found: dict[tuple[str, GunHardware | None, str | None], tuple[str, int | None]] = {}
        self._entries: dict[tuple[int, int | None], object] = {}

    def placed(self, run: LayerBody) -> dict[str, object]:
        """The run as an entry of this chamber."""
        entry, hardware, date = dict(run), run.get("hardware", {}), run.get("deposited_at")
        entry.pop("chamber", None)
        entry.pop("hardware", None)
        guns = {}
        for label, setting in run["guns"].items():
            key = label, hardware.get(label), date
            name, target_id = self._found.get(key) or self._found.setdefault(key, self._gun(*key))
            if name in guns:
                raise BadInput(f"Two columns are for {name}, and both have it on.")
            shared = id(setting), target_id  # the reader gives like settings as one object
            if shared not in self._entries:
                self._entries[shared] = _setting_entry(setting | {"target_id": target_id})
            guns[name] = self._entries[shared]
        entry["chamber_id"], entry["guns"] = self._chamber_id, guns
        return entry

    def _gun(
        self, label: str, said: GunHardware | None, written: str | None
    ) -> tuple[str, int | None]:
        """The gun's name, and its target where the run's date does not tell that."""
        chamber, date, said = self._chamber, _date(written), said or _UNSAID
        wanted, guns = _composition(said.target or label), _candidates(chamber, label)
        mounted = [gun for gun in guns if _holds(gun.target_for(date, now()), wanted)]
        if len(mounted or guns) != 1:
            names = ", ".join(gun.name for gun in chamber.guns)
            raise BadInput(
                f"{chamber.name} has {'several guns' if guns else 'no gun'} for {label}. "
                f"Say which of {names} the column is of, or log the target on the chamber's page."
            )
        (gun,) = mounted or guns
        unit = said.angle_unit or _angle_unit(self._columns, label)
        is_by_row = sum(c.role == "angle" and c.of == label for c in self._columns) > 1
        if (said.angle_unit or (unit and not is_by_row)) and gun.angle and unit != gun.angle.unit:
            raise BadInput(f"{gun.name} tilts in {gun.angle.unit}, but the log is in {unit}.")
        once = [target for target in gun.targets if _holds(target, wanted)]
        if said.target and not once:
            raise BadInput(f"{said.target} was never on {gun.name}. Log the target change first.")
        changes = (target.mounted_at for target in gun.targets if target.mounted_at)
        if (
            mounted
            and date
            and "T" not in str(written)
            and any(abs(at - date) <= _SAME_DAY for at in changes)
        ):
            return gun.name, gun.target_for(date, now()).id
        return gun.name, once[-1].id if once and not mounted else None


def _setting_entry(given: Mapping[str, object]) -> object:
    """One that is refused stays as it is, so that the check of its run names the gun."""
    try:
        return validate(_SETTING, given)
    except BadInput:
        return given


def _candidates(chamber: Chamber, label: str) -> list[Gun]:
    def plain(name: str) -> str:
        return folded(name).replace("gun", "g")

    named = [gun for gun in chamber.guns if gun.name == label]
    named = named or [gun for gun in chamber.guns if plain(gun.name) == plain(label)]
    wanted = _composition(label)
    return named or [gun for gun in chamber.guns if any(_holds(t, wanted) for t in gun.targets)]


def _holds(target: Target, wanted: Composition | None) -> bool:
    if wanted is None or target.state != "live":
        return False
    return worst_difference(target.at_percent, wanted) < _SAME_TARGET_AT_PERCENT


@lru_cache(maxsize=256)
def _composition(text: str) -> Composition | None:
    try:
        return parse_formula(text)
    except BadInput:
        return None


def _date(written: str | None) -> datetime | None:
    return validate(_MOMENT, written) if written else None
