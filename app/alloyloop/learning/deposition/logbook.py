"""A chamber's part of the record, as the science reads it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import cast

from sqlalchemy import Row, Select, select
from sqlalchemy.orm import Session

from alloyloop.lab.chambers import depositions
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS, number
from alloyloop.lab.samples import films
from alloyloop.lab.samples.usable import STATES_AS_READ
from alloyloop.lab.tables import chambers as tables
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.lab.tables.samples import Measurement
from alloyloop.lab.tables.steps import Layer
from alloyloop.lab.tables.values import Conditions, GunSetting
from alloyloop.science.composition import elements_in
from alloyloop.science.deposition.chamber import (
    NOMINAL_VOLTS,
    Gun,
    Range,
    Run,
    Setting,
    Supply,
    Target,
    WildRun,
)
from alloyloop.science.deposition.dials import Dials
from alloyloop.science.deposition.suspects import suspects

_NAMED_SUBSTRATES = {"silicon": "Si", "glass": "SiO2", "quartz": "SiO2", "sapphire": "Al2O3"}
_MAX_AWAITED = 100


@dataclass(frozen=True)
class Logbook:
    """`runs` has one for each layer with settings: the undated first, and then the rest by date.

    `awaited` are those whose film is still to be measured. Those `set_aside` are not learned.
    """

    chamber_id: int
    guns: list[Gun]
    flow_ranges: dict[str, Range]  # by element
    runs: Sequence[Run] = ()
    awaited: Sequence[Run] = ()
    set_aside: Sequence[WildRun] = ()
    breaks: Sequence[datetime] = ()
    measured_count: int = 0


def without_runs(chamber: tables.Chamber) -> Logbook:
    flows = {REACTIVE_FLOWS[name]: limits for name, limits in chamber.gas_flows.items()}
    return Logbook(chamber.id, guns_of(chamber), flows)


def read(db: Session, chamber_id: int) -> Logbook:
    chamber = get(db, tables.Chamber, chamber_id, "chamber_id")
    log, rows = without_runs(chamber), _layers(db, chamber_id)
    runs, set_aside, unmeasured = [], [], set()
    mounted = depositions.Guns(chamber)
    for row in rows:
        lit = mounted.lit(row.guns, row.deposited_at, row.created_at)
        slips = depositions.setting_flags(lit, depositions.SLIP_FACTOR)
        slips += depositions.gas_flags(chamber, row.conditions, depositions.SLIP_FACTOR)
        if slips and not row.confirmed:
            set_aside.append(WildRun(row.sample_id, None, slips[0]))
            continue
        run = _run(row, lit)
        if row.role == "film":
            run = _with_reading(run, row)
            unmeasured |= set() if run.film else {id(run)}
        runs.append(run)
    awaited = [run for run in runs if id(run) in unmeasured][-_MAX_AWAITED:]
    runs = _with_reading_details(db, chamber_id, runs)
    suspect = {id(run): wild for run, wild in suspects(log.guns, runs)}
    runs = [run for run in runs if id(run) not in suspect]
    measured = {r.sample_id for r in runs if r.film or r.thickness_nm or r.quartz_nm_per_min}
    return replace(
        log,
        runs=runs,
        awaited=awaited,
        set_aside=[*set_aside, *suspect.values()],
        breaks=[marked.at for marked in chamber.breaks if marked.state == "live"],
        measured_count=len(measured),
    )


def guns_in(db: Session, chamber_id: int) -> list[Gun]:
    return guns_of(get(db, tables.Chamber, chamber_id, "chamber_id"))


def guns_of(chamber: tables.Chamber) -> list[Gun]:
    return [
        Gun(
            gun.name,
            Target(gun.target.id, gun.target.at_percent),
            cast(Supply, gun.supply),
            Range(*(NOMINAL_VOLTS * x for x in vars(amps).values()))
            if amps
            else gun.target.power_w,
            gun.angle,
            set_by_current=bool(amps),
        )
        for gun in chamber.guns
        for amps in [gun.target.current_a]
    ]


def settings_of(
    guns: Mapping[str, GunSetting], by_current: Collection[str] = ()
) -> dict[str, Setting]:
    """From the `guns` of a layer or a recommendation. `by_current` names the guns so set."""

    def power_w(name: str, gun: GunSetting) -> float:
        if gun.power_w is not None and name not in by_current:
            return gun.power_w
        return NOMINAL_VOLTS * (
            gun.current_a or (gun.power_w or 0) / abs(gun.voltage_v or NOMINAL_VOLTS)
        )

    return {name: Setting(power_w(name, gun), gun.angle) for name, gun in guns.items()}


def planned_run(
    guns: Sequence[Gun], settings: Mapping[str, GunSetting], conditions: Conditions
) -> Run:
    """What these settings and conditions would be on today's targets."""
    by_current = [gun.name for gun in guns if gun.set_by_current]
    return _in_atmosphere(Run(0, settings_of(settings, by_current), {}, None), conditions)


def dials_of(
    chamber: tables.Chamber, settings: Mapping[str, GunSetting], conditions: Conditions
) -> Dials:
    guns = guns_of(chamber)
    return Dials.of_runs(guns, [planned_run(guns, settings, conditions)])


def flows_of(conditions: Conditions) -> dict[str, float]:
    """The reactive gases that flow, in sccm by element."""
    return {gas: sccm for name, gas in REACTIVE_FLOWS.items() if (sccm := number(conditions, name))}


def _in_atmosphere(run: Run, conditions: Conditions) -> Run:
    if not conditions:
        return run
    pressure, argon = number(conditions, "pressure_mtorr"), number(conditions, "ar_flow_sccm")
    return replace(run, pressure_mtorr=pressure, argon_sccm=argon, flows_sccm=flows_of(conditions))


def _layers(db: Session, chamber_id: int) -> Sequence[Row]:
    """Each with its sample's state as deposited."""
    state = STATES_AS_READ.c
    columns = state.created_at, state.film, state.film_grade, state.composition_source
    follows_recipe = Recommendation.chamber_id.is_not(None).label("follows_recipe")
    return db.execute(
        select(Layer.__table__, *columns, state.properties, follows_recipe)
        .add_columns(state.confirmed.label("confirmed_kinds"))
        .join(STATES_AS_READ, (state.sample_id == Layer.sample_id) & (state.step == 0))
        .outerjoin(Recommendation, Recommendation.id == state.recommendation_id)
        .where(Layer.chamber_id == chamber_id)
        .order_by(Layer.deposited_at.asc().nulls_first(), Layer.sample_id, Layer.position)
    ).all()


def _deposited_in(chamber_id: int) -> Select:
    return select(Layer.sample_id).filter_by(chamber_id=chamber_id)


def _run(row: Row, lit: Sequence[depositions.LitGun]) -> Run:
    measured = row.properties.get("thickness") if row.role == "film" else None
    measured_nm = measured.number if measured and measured.number > 0 else None
    # A recipe's own thickness and time would only repeat the model's guess back to it.
    intended_nm = None if row.follows_recipe else number(row.conditions, "thickness_nm")
    sputtered = (element for _, target, _ in lit for element in target.at_percent)
    run = Run(
        row.sample_id,
        settings_of(row.guns, [gun.name for gun, target, _ in lit if target.current_a]),
        {gun.name: Target(target.id, target.at_percent) for gun, target, _ in lit},
        None,
        row.deposited_at,
        duration_min=number(row.conditions, "duration_min"),
        thickness_nm=measured_nm or intended_nm,
        thickness_is_intended=not measured_nm,
        quartz_nm_per_min={n: gun.rate_nm_min for n, gun in row.guns.items() if gun.rate_nm_min},
        substrate=_substrate_elements(row.conditions.get("substrate", "")).intersection(sputtered),
        voltage_v={name: abs(gun.voltage_v) for name, gun in row.guns.items() if gun.voltage_v},
        confirmed=row.confirmed,
    )
    return _in_atmosphere(run, row.conditions)


def _with_reading(run: Run, state: Row) -> Run:
    if state.film_grade not in films.MEASURED:  # only a reading tells of the guns
        return run
    return replace(
        run,
        film=state.film,
        biased=state.film_grade == "biased",
        technique=state.composition_source,
        confirmed=run.confirmed or "composition" in (state.confirmed_kinds or ()),
    )


@lru_cache(256)
def _substrate_elements(substrate: str) -> frozenset[str]:
    """Of `Si(100)`, `MgO`, `SiO2/Si` or `c-plane sapphire`. Other words give none."""
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", substrate)
    return frozenset().union(*(elements_in(_NAMED_SUBSTRATES.get(w.lower(), w)) for w in words))


def _with_reading_details(db: Session, chamber_id: int, runs: list[Run]) -> list[Run]:
    """Each reading's total. A thin-film correction has told the film's silicon from the wafer's."""
    if not any(run.film and (run.biased or run.substrate) for run in runs):
        return runs
    readings = select(
        *(Measurement.sample_id, Measurement.name, Measurement.result["total"].as_float()),
        Measurement.entry["thin_film_corrected"].as_boolean(),
    ).filter_by(kind="composition", state="live", step=0)
    totals: dict[tuple[int, str], float] = {}
    corrected = set()
    in_chamber = Measurement.sample_id.in_(_deposited_in(chamber_id))
    for sample_id, technique, total, is_corrected in db.execute(readings.where(in_chamber)):
        percent = total if total > 1.15 else 100 * total  # shares may be fractions
        totals[sample_id, technique] = max(percent, totals.get((sample_id, technique), 0))
        corrected |= {sample_id} if is_corrected else set()
    return [
        replace(run, substrate=frozenset())
        if run.sample_id in corrected
        else replace(run, reading_total=totals.get((run.sample_id, run.technique)))
        for run in runs
    ]
