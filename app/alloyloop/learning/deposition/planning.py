"""What campaigns that propose gun settings have in common."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, within
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.campaigns.campaigns import Spec
from alloyloop.lab.campaigns.recipes import HoldIn, RecipePrediction
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS
from alloyloop.lab.fields import Id, Name, Positive
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.values import Conditions, GunSetting
from alloyloop.learning.deposition import chamber_model, logbook
from alloyloop.learning.deposition.chamber_model import Knowledge
from alloyloop.learning.deposition.logbook import Logbook
from alloyloop.science.composition import Composition, formula
from alloyloop.science.deposition.chamber import NOMINAL_VOLTS, Gun, Hold, Run
from alloyloop.science.deposition.model import Selectable
from alloyloop.science.deposition.recipe import Recipe
from alloyloop.science.deposition.space import check_holds

MAX_BATCH_SIZE = 12


class ChamberSpec(Spec):
    chamber_id: Id
    batch_size: Annotated[int, Field(ge=1, le=MAX_BATCH_SIZE)] = 1
    model: Selectable = "rates"
    holds: dict[Name, HoldIn] = Field(default_factory=dict, max_length=50, description="By gun.")
    pressure_mtorr: Positive | None = Field(None, description="By default, the chamber's usual.")

    def holds_on(self, guns: Iterable[Gun]) -> dict[str, Hold]:
        """A power or a current that was set for another target is not applied."""
        mounted = {gun.name: formula(gun.target.at_percent) for gun in guns}
        return {
            name: Hold(
                hold.power_w or (hold.current_a and NOMINAL_VOLTS * hold.current_a),
                hold.angle,
                hold.max_power_w or (hold.max_current_a and NOMINAL_VOLTS * hold.max_current_a),
            )
            if hold.for_target in (None, mounted.get(name))
            else Hold(angle=hold.angle)
            for name, hold in self.holds.items()
        }

    def lapsed_holds(self, guns: Iterable[Gun]) -> list[str]:
        return [
            f"The limit that this campaign puts on {gun.name} was set for {hold.for_target}, and "
            f"is not applied to {mounted}. Edit the campaign to set a new one."
            for gun in guns
            if (hold := self.holds.get(gun.name)) and hold.for_target
            if hold.for_target != (mounted := formula(gun.target.at_percent))
        ]


class GunCampaignScores(BaseModel):
    progress: str
    model: str = Field(description="The kind of model that made the picks.")


def inputs(spec: ChamberSpec) -> list[str]:
    return [revisions.chamber_key(spec.chamber_id)]


def checked_guns(db: Session, spec: ChamberSpec) -> list[Gun]:
    chamber = get(db, Chamber, spec.chamber_id, "chamber_id")
    if chamber.state == "archived":
        raise BadInput(f"{chamber.name} is retired.", "chamber_id")
    guns = logbook.guns_of(chamber)
    for gun in guns:
        hold = spec.holds.get(gun.name, HoldIn())
        watts, amps = hold.power_w or hold.max_power_w, hold.current_a or hold.max_current_a
        if watts if gun.set_by_current else amps:
            with within(f"holds.{gun.name}"):
                raise BadInput(f"{gun.name} is set by {'current' if watts else 'power'}.")
    check_holds(guns, spec.holds_on(guns))
    return guns


def knowledge(db: Session, spec: ChamberSpec, reactive: bool = False) -> Knowledge:
    """Only the default model knows of reactive gases, so it stands in for the others there."""
    if spec.model == "rates" or reactive:
        return chamber_model.knowledge(db, spec.chamber_id)
    return Knowledge.fit(chamber_model.knowledge(db, spec.chamber_id).trusted_log(), spec.model)


def usual_conditions(known: Knowledge, spec: ChamberSpec, reactive: bool = False) -> Conditions:
    pressure, argon = known.experience.usual_atmosphere(reactive)
    usual = {"pressure_mtorr": spec.pressure_mtorr or pressure, "ar_flow_sccm": argon}
    return {name: value for name, value in usual.items() if value}


def held(db: Session, campaign: Campaign, log: Logbook) -> list[Run]:
    """The campaign's taken and dismissed settings, unless they name a gun that is gone."""
    names = {gun.name for gun in log.guns}
    return [
        logbook.planned_run(log.guns, pick.guns, pick.conditions)
        for pick in recommendations.of(db, campaign.id, "taken", "dismissed")
        if pick.guns and pick.guns.keys() <= names
    ]


def proposal(
    log: Logbook, recipe: Recipe, conditions: Conditions, target: Composition | None = None
) -> Proposal[RecipePrediction]:
    """Its composition becomes the sample's nominal one, so it is the target only if in reach."""
    lit = [gun for gun in log.guns if gun.name in recipe.settings]
    duration, pressure = recipe.duration_min, conditions.get("pressure_mtorr")
    prediction = RecipePrediction(
        at_percent=recipe.film,
        target_at_percent=target,
        chance=recipe.chance,
        reachable=recipe.reachable,
        limiting_gun=recipe.limiting_gun,
        notes=recipe.notes,
        next_step=recipe.next_step,
        pressure_mtorr=float(pressure) if pressure else None,
        duration_min=float(f"{duration.value:.3g}") if duration else None,
        duration_interval_min=(duration.low, duration.high) if duration else None,
        targets={gun.name: formula(gun.target.at_percent) for gun in lit},
        angle_units={gun.name: gun.angle.unit for gun in lit if gun.angle},
    )
    guns = {
        gun.name: GunSetting(
            current_a=round(setting.power_w / NOMINAL_VOLTS, 6), angle=setting.angle
        )
        if gun.set_by_current
        else GunSetting(power_w=setting.power_w, angle=setting.angle)
        for gun in lit
        for setting in [recipe.settings[gun.name]]
    }
    flows = recipe.flows_sccm
    conditions = conditions | {n: flows[gas] for n, gas in REACTIVE_FLOWS.items() if gas in flows}
    if prediction.duration_min:
        conditions["duration_min"] = prediction.duration_min
    expected = {element: estimate.value for element, estimate in recipe.film.items()}
    aim = target if target and recipe.reachable else expected
    return Proposal(aim, recipe.reason, prediction, log.chamber_id, guns, conditions=conditions)
