from datetime import datetime
from typing import Literal

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from alloyloop.lab.tables.base import Base, Json, Key, now

JobStatus = Literal["waiting", "running", "done", "failed", "cancelled"]


class ModelVersion(Base):
    __tablename__ = "model_versions"
    __table_args__ = (
        Index(None, "key", "revision", unique=True),
        Index(None, "build", "key", "revision"),
    )

    id: Mapped[Key]
    key: Mapped[str]
    revision: Mapped[int]  # it has learned every write up to this reading of the clock
    # A digest of the code that made it. SQLite keeps it behind `state`, so only its index is read.
    build: Mapped[str] = mapped_column(server_default="", deferred=True)
    trained_at: Mapped[datetime] = mapped_column(default=now)
    seconds: Mapped[float]
    seed: Mapped[int]
    sample_count: Mapped[int]
    scores: Mapped[Json]
    state: Mapped[bytes | None] = mapped_column(deferred=True)  # dropped from old versions


class TrainingFailure(Base):
    """Why a model's latest training failed. The next success removes it."""

    __tablename__ = "training_failures"

    key: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    at: Mapped[datetime]
    message: Mapped[str]


class Job(Base):
    """Long work that someone asked for, such as a wafer's fits or a screen."""

    __tablename__ = "jobs"

    id: Mapped[Key]
    kind: Mapped[str] = mapped_column(index=True)
    fingerprint: Mapped[str] = mapped_column(index=True)  # of the build, kind and parameters
    revision: Mapped[int]
    status: Mapped[JobStatus] = mapped_column(default="waiting", index=True)
    starts: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0)
    message: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    finished_at: Mapped[datetime | None]
    parameters: Mapped[Json]
    result: Mapped[Json | None] = mapped_column(deferred=True)


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    build: Mapped[str] = mapped_column(server_default="")
    started_at: Mapped[datetime]
    seen_at: Mapped[datetime]
