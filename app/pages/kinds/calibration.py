from sqlalchemy.orm import Session

from app.lab.tables.base import Json, get
from app.lab.tables.campaigns import Campaign
from app.lab.tables.chambers import Chamber
from app.learning.kinds.calibration import CalibrationSpec
from app.pages.gun_campaigns import form_context
from app.science.deposition.model import MODELS

__all__ = ["form_context", "page_context"]


def page_context(db: Session, campaign: Campaign, spec: CalibrationSpec) -> Json:
    return {"chamber": get(db, Chamber, spec.chamber_id), "models": MODELS}
