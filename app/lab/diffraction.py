"""Diffraction measurements: a peak's width, and the label that it earns."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from app.errors import BadInput
from app.lab import lab_settings
from app.lab.fields import Amount, Entry, Line, Positive
from app.lab.tables.base import Json
from app.science.diffraction.label import (
    Label,
    Thresholds,
    fwhm_from_degrees,
    label,
    q_from_degrees,
)


class DiffractionIn(Entry):
    kind: Literal["diffraction"]
    fwhm: Positive | None = Field(None, description="In 1/Å, unless `fwhm_unit` says degrees.")
    fwhm_unit: Literal["q", "degrees"] = "q"
    fwhm_error: Amount | None = None
    peak_q: Positive | None = None
    two_theta_deg: Positive | None = None
    wavelength: Positive | None = Field(None, description="In Å.")
    label: Label | None = Field(None, description="Overrides the label that the width gives.")
    label_reason: Line | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.fwhm is None and self.label is None:
            raise BadInput("Give a width or a label.", "fwhm")
        return self


def thresholds(db: Session) -> Thresholds:
    return Thresholds(**lab_settings.read(db, "thresholds"))


def result_of(entry: DiffractionIn) -> Json:
    """The width and position in 1/Å."""
    if entry.fwhm is None or entry.fwhm_unit == "q":
        return {"fwhm": entry.fwhm, "fwhm_error": entry.fwhm_error, "peak_q": entry.peak_q}
    if entry.two_theta_deg is None or entry.wavelength is None:
        missing = "wavelength" if entry.two_theta_deg else "two_theta_deg"
        raise BadInput("A width in degrees needs the peak's position and the wavelength.", missing)
    fwhm = fwhm_from_degrees(entry.fwhm, entry.two_theta_deg, entry.wavelength)
    return {
        "fwhm": fwhm,
        "fwhm_error": entry.fwhm_error and entry.fwhm_error * fwhm / entry.fwhm,
        "peak_q": q_from_degrees(entry.two_theta_deg, entry.wavelength),
    }


def best(
    measurements: Sequence[Mapping[str, Any]], limits: Thresholds
) -> tuple[float | None, Label | None]:
    """The width and label of the latest measurement."""
    entry, fwhm = measurements[-1]["entry"], measurements[-1]["result"]["fwhm"]
    return fwhm, entry.get("label") or (label(fwhm, limits) if fwhm else None)


def doubts(measurement: Mapping[str, Any]) -> list[str]:
    """Why a measurement is implausible in itself."""
    fwhm = measurement["result"]["fwhm"] or 0
    return [f"A width of {fwhm:g} 1/Å is implausible. Is it in degrees?"] if fwhm > 3 else []
