"""A run's gun settings, checked against the chamber that it was made in."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS, number
from alloyloop.lab.samples.step_entries import GunSettingIn
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.chambers import Chamber, Gun, Target
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import Layer
from alloyloop.lab.tables.values import Conditions, GunSetting
from alloyloop.science.composition import Composition
from alloyloop.science.deposition.chamber import Range
from alloyloop.science.deposition.physics import STRAY_ELEMENTS

_TRACE_AT_PERCENT = 1.0
_SUSPECT_MTORR = 1000  # a judgement
#: A power or flow this many times outside its range is taken for a slip, and no model learns it.
SLIP_FACTOR = 1.25
#: Joins a sample to its film layer, if that has gun settings.
IS_RUN = (Layer.sample_id == Sample.id) & (Layer.role == "film") & Layer.chamber_id.is_not(None)


class LitGun(NamedTuple):
    gun: Gun
    target: Target  # as it was that day
    setting: GunSetting


class Guns:
    """A chamber's guns and targets, read from their rows once for any number of runs."""

    def __init__(self, chamber: Chamber) -> None:
        self.chamber = chamber
        self._by_name = {gun.name: gun for gun in chamber.guns}
        self._unchanged = {g.name: g.targets[0] for g in chamber.guns if len(g.targets) == 1}

    def lit_settings(self, entries: Mapping[str, GunSettingIn]) -> dict[str, GunSetting]:
        """The settings of the guns that were on, in the chamber's own spelling and order."""
        given: dict[str, GunSetting] = {}
        for typed, entry in entries.items():
            name = typed if typed in self._by_name else self._spelling(typed)
            if name in given:
                raise BadInput(f"{name} is given twice.", f"guns.{typed}")
            setting = given[name] = entry.stored
            if setting.target_id or setting.power_w is None:
                _check_fits(self._by_name[name], setting, f"guns.{typed}")
        lit = {
            name: one
            for name in self._by_name
            if (one := given.get(name)) and (one.current_a if one.power_w is None else one.power_w)
        }
        if not lit:
            raise BadInput("At least one gun must be on.", "guns")
        return lit

    def lit(
        self,
        settings: Mapping[str, GunSetting],
        deposited_at: datetime | None,
        entered_at: datetime,
    ) -> list[LitGun]:
        return [
            LitGun(
                gun,
                self._unchanged.get(name) or _target(gun, settings[name], deposited_at, entered_at),
                settings[name],
            )
            for name, gun in self._by_name.items()
            if name in settings
        ]

    def _spelling(self, typed: str) -> str:
        for name in self._by_name:
            if name.casefold() == typed.casefold():
                return name
        message = f"{self.chamber.name} has no gun “{typed}”. It has {', '.join(self._by_name)}."
        raise BadInput(message, f"guns.{typed}")


def lit_guns(
    chamber: Chamber,
    settings: Mapping[str, GunSetting],
    deposited_at: datetime | None,
    entered_at: datetime,
) -> list[LitGun]:
    """For a single run."""
    return Guns(chamber).lit(settings, deposited_at, entered_at)


def _check_fits(gun: Gun, setting: GunSetting, field: str) -> None:
    if setting.target_id and all(target.id != setting.target_id for target in gun.targets):
        raise BadInput(f"That target was never on {gun.name}.", f"{field}.target_id")
    if setting.power_w is None and (setting.current_a is None or not gun.target.current_a):
        dial = "current_a" if gun.target.current_a else "power_w"
        raise BadInput("This is required.", f"{field}.{dial}")


def setting_flags(lit: Sequence[LitGun], slack: float = 1) -> list[str]:
    """Where the settings contradict the hardware. With `slack`, only powers that far out."""
    found = []
    for gun, target, setting in lit:
        amps, volts = setting.current_a, setting.voltage_v
        watts = setting.power_w or (amps and volts and amps * abs(volts))
        if amps and _is_outside(amps, target.current_a, slack):
            found.append(f"{gun.name} ran at {amps:g} A, outside its target's safe range.")
        if watts and _is_outside(watts, target.power_w, slack):
            found.append(f"{gun.name} ran at {watts:g} W, outside its target's safe range.")
        angle, tilt = setting.angle, gun.angle
        if slack == 1 and angle is not None and tilt and angle not in tilt:
            found.append(f"{gun.name} cannot tilt to {angle:g} {tilt.unit}.")
    return found


def gas_flags(chamber: Chamber, conditions: Conditions, slack: float = 1) -> list[str]:
    """Where a reactive gas flowed outside the chamber's range, or `slack` times outside it, and a
    pressure that looks like mTorr given as Torr."""
    found = [
        f"{REACTIVE_FLOWS[name]}₂ flowed at {sccm:g} sccm, "
        f"outside the chamber's range of {safe.text('sccm')}."
        for name, safe in chamber.gas_flows.items()
        if (sccm := number(conditions, name)) and _is_outside(sccm, safe, slack)
    ]
    if (mtorr := number(conditions, "pressure_mtorr") or 0) >= _SUSPECT_MTORR:
        found.append(f"{mtorr:g} mTorr is far above a usual sputtering pressure. Check its unit.")
    return found


def _is_outside(value: float, safe: Range | None, slack: float) -> bool:
    if safe and slack != 1:
        safe = Range(safe.min / slack, safe.max * slack)
    return safe is not None and value not in safe


def reading_flags(lit: Sequence[LitGun], reading: Composition) -> list[str]:
    """Where a measured film contradicts the guns that were on."""
    found, expected = [], set[str]()
    for gun, target, _ in lit:
        expected.update(own := target.at_percent)
        if reading.keys().isdisjoint(own):
            found.append(f"Gun {gun.name} was on, but the film has no {' or '.join(own)}.")
    for element, share in reading.items():
        if share >= _TRACE_AT_PERCENT and not (element in expected or element in STRAY_ELEMENTS):
            found.append(f"The film has {share:.1f} at.% {element}, but no {element} gun was on.")
    return found


def _target(
    gun: Gun, setting: GunSetting, deposited_at: datetime | None, entered_at: datetime
) -> Target:
    named = (target for target in gun.targets if target.id == setting.target_id)
    return next(named, None) or gun.target_for(deposited_at, entered_at)


def last_run(db: Session, chamber_id: int | None = None) -> Sample | None:
    """The run entered most recently, in this chamber or in any.

    One with a setting that looks mistyped is passed over, since this fills in the next run's form.
    """
    runs = select(Sample).join(Layer, IS_RUN).where(Sample.state == "live")
    if chamber_id:
        runs = runs.where(Layer.chamber_id == chamber_id)
    for sample in db.scalars(runs.order_by(Layer.sample_id.desc()).limit(20)):
        run = sample.deposition
        assert run and run.chamber_id
        chamber = get(db, Chamber, run.chamber_id)
        lit = lit_guns(chamber, run.guns, run.deposited_at, sample.created_at)
        flags = setting_flags(lit) + gas_flags(chamber, run.conditions)
        if not flags and (run.confirmed or not sample.set_aside):
            return sample
    return None
