from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from alloyloop.lab.tables.base import Base, Entered, Json, Key, TypedJson, now
from alloyloop.lab.tables.values import Conditions, GunSetting

CampaignStatus = Literal["active", "paused", "finished"]
PickStatus = Literal["proposed", "taken", "done", "dismissed", "superseded"]


class Campaign(Entered):
    __tablename__ = "campaigns"

    kind: Mapped[str]
    name: Mapped[str]
    status: Mapped[CampaignStatus] = mapped_column(default="active")
    inputs: Mapped[list[str]]  # the keys of the data that it learns from
    awaits: Mapped[list[str]]  # what its samples need measured: properties by name, or "XRD"
    spec: Mapped[Json]  # what is wanted; each kind has its own shape

    @property
    def proposes_settings(self) -> bool:
        """Its picks are gun settings, for the chamber that its spec names."""
        return "holds" in self.spec


class Recommendation(Base):
    """A pick, with the prediction as it was made."""

    __tablename__ = "recommendations"
    __table_args__ = (Index(None, "campaign_id", "status"),)

    id: Mapped[Key]
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)
    revision: Mapped[int]  # of the record that it was made from; picks of one round share it
    rank: Mapped[int]
    at_percent: Mapped[dict[str, float]]  # the film to aim for
    chamber_id: Mapped[int | None] = mapped_column(ForeignKey("chambers.id"))
    guns: Mapped[dict[str, GunSetting] | None] = mapped_column(TypedJson(dict[str, GunSetting]))
    conditions: Mapped[Conditions] = mapped_column(JSON, default=dict)  # of any step
    # The property or glass pick that this recipe is for.
    origin_id: Mapped[int | None] = mapped_column(ForeignKey("recommendations.id"), index=True)
    prediction: Mapped[Json]
    reason: Mapped[str]

    status: Mapped[PickStatus] = mapped_column(default="proposed")
    decided_by: Mapped[str | None] = mapped_column(index=True)
    decided_at: Mapped[datetime | None]
    dismissed_because: Mapped[str | None]  # or why a taken recipe was withdrawn
