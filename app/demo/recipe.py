"""A recipe campaign in the simulated chamber."""

from sqlalchemy.orm import Session

from app.demo.chamber import deposit as simulate
from app.lab import chambers
from app.learning import campaigns
from app.learning.kinds.recipe import RecipeSpec

__all__ = ["fill", "simulate"]


def fill(db: Session) -> None:
    spec = {
        "kind": "recipe",
        "name": "Equiatomic refractory alloy",
        "chamber_id": chambers.every(db)[0].id,
        "target_at_percent": "TiVZrNbTa",
        "tolerance_at_percent": 2,
        "thickness_nm": 200,
    }
    campaigns.start(db, RecipeSpec.model_validate(spec))
