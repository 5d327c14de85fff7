"""Diffraction measurements: a peak's width, and the label that it earns."""

from collections.abc import Sequence
from math import inf
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, PlainSerializer, field_validator, model_validator
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.xrd.scan import Axis
from alloyloop.lab.definitions import conditions
from alloyloop.lab.fields import Amount, Entry, Id, Line, Name, Positive
from alloyloop.lab.measurements.kind import (
    Lookups,
    Measured,
    MeasurementEntry,
    MeasurementKind,
    Summary,
)
from alloyloop.lab.storage import lab_settings
from alloyloop.lab.tables.base import optional
from alloyloop.science.diffraction.label import (
    MAX_FWHM,
    Label,
    Thresholds,
    correlation_length,
    fwhm_from_degrees,
    label,
    q_from_degrees,
)
from alloyloop.science.diffraction.layers import Stack
from alloyloop.science.diffraction.neighbours import SharedBackground
from alloyloop.science.elements import SYMBOLS

MAX_SCAN_K = 373  # a scan on a hotter stage shows what the heat made of the film, not the state

# Dumped as JSON has it, so that an unchanged fit equals the stored one and makes no history.
QRange = Annotated[tuple[Positive, Positive], PlainSerializer(list, return_type=list[float])]


class FitRecord(Entry):
    """How a pattern was read and fitted: enough to do it again."""

    axis: Axis
    wavelength: Positive | None = None
    window: QRange
    blank_file_id: Id | None = None
    instrument: Name | None = None
    substrate: Line | None = None
    stack: Stack | None = Field(None, description="The sample's layers when it was fitted.")
    background_q: QRange | None = None
    background: Annotated[list[Amount], Field(min_length=4, max_length=200)] | None = Field(
        None, description="That of a spot's neighbours, at even steps over `background_q`."
    )
    hidden_peak: Amount | None = None
    inconclusive: Line | None = None
    reason: Line | None = Field(None, description="Why there is no width.")
    doubts: list[Line] = Field(default_factory=list, max_length=20)

    @field_validator("stack")
    @classmethod
    def _is_of_real_layers(cls, stack: Stack | None) -> Stack | None:
        for layer in [stack.film, *stack.others] if stack else ():
            amounts = [*layer.at_percent.values(), layer.thickness_nm or 1]
            if not (layer.at_percent.keys() <= set(SYMBOLS) and all(0 < x < inf for x in amounts)):
                raise BadInput("A layer needs element symbols, and amounts above zero.")
        return stack

    @property
    def shared_background(self) -> SharedBackground | None:
        if self.background and self.background_q and self.background_q[0] < self.background_q[1]:
            return SharedBackground(*self.background_q, self.background)
        return None


class DiffractionIn(MeasurementEntry):
    kind: Literal["diffraction"]
    fwhm: Amount | None = Field(None, description="In 1/Å, unless `fwhm_unit` says degrees.")
    fwhm_unit: Literal["q", "degrees"] = "q"
    fwhm_error: Amount | None = None
    peak_q: Positive | None = None
    two_theta_deg: Positive | None = None
    wavelength: Positive | None = Field(None, description="In Å.")
    label: Label | None = Field(None, description="Overrides the label that the width gives.")
    label_reason: Line | None = None
    fit: FitRecord | None = Field(None, description="Set when the width comes from a pattern.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.fwhm is None and self.label is None and self.fit is None:
            raise BadInput("Give a width or a label.", "fwhm")
        if self.fit and self.label and not self.label_reason:
            raise BadInput("Say why the fit's label is overridden.", "label_reason")
        if self.fwhm and self.two_theta_deg and "fwhm_unit" not in self.model_fields_set:
            raise BadInput(
                "With a position in degrees, say which unit the width is in.", "fwhm_unit"
            )
        return self


class DiffractionResult(BaseModel):
    """Widths and positions are in 1/Å."""

    fwhm: float | None
    fwhm_error: float | None
    peak_q: float | None
    correlation_length: float | None  # in Å
    label: Label | None = optional(None)  # given by a person
    label_reason: str | None = None
    reason: str | None = None  # why the fit gave no width
    doubts: list[str] = Field(default_factory=list)
    # The highest Bragg peak that the scan could have hidden, as a share of the halo's height.
    hidden_peak: float | None = None
    inconclusive: str | None = None  # why the width, if it is a glass's, gives no label


class Verdict(NamedTuple):
    """What one state's diffraction measurements come to. The numbers are places in their list."""

    label: Label | None
    width: int | None  # the one whose width counts
    override: int | None  # the one that a person labelled


def thresholds(db: Session) -> Thresholds:
    return Thresholds(**lab_settings.read(db, "thresholds"))


def result_of(entry: DiffractionIn) -> DiffractionResult:
    fwhm, error, peak_q = entry.fwhm or None, entry.fwhm_error, entry.peak_q
    if entry.two_theta_deg and entry.wavelength:
        peak_q = q_from_degrees(entry.two_theta_deg, entry.wavelength)
    if entry.fwhm and entry.fwhm_unit == "degrees":
        if entry.two_theta_deg is None or entry.wavelength is None:
            missing = "wavelength" if entry.two_theta_deg else "two_theta_deg"
            raise BadInput(
                "A width in degrees needs the peak's position and the wavelength.", missing
            )
        fwhm = fwhm_from_degrees(entry.fwhm, entry.two_theta_deg, entry.wavelength)
        error = error and error * fwhm / entry.fwhm
    return DiffractionResult(
        fwhm=fwhm,
        fwhm_error=error,
        peak_q=peak_q,
        correlation_length=fwhm and correlation_length(fwhm),
        label=entry.label,
        label_reason=entry.label and entry.label_reason,
        reason=entry.fit.reason if entry.fit else None,
        doubts=entry.fit.doubts if entry.fit else [],
        hidden_peak=entry.fit.hidden_peak if entry.fit else None,
        inconclusive=entry.fit.inconclusive if entry.fit else None,
    )


def label_of(result: DiffractionResult, limits: Thresholds) -> Label | None:
    """The label that the width alone gives."""
    return label(result.fwhm, limits, conclusive=not result.inconclusive) if result.fwhm else None


def verdict(scans: Sequence[Measured[DiffractionResult]], limits: Thresholds) -> Verdict:
    """The latest usable width counts, and the last label that a person gave, whatever came after.

    `scans` are in the order of their entry. Their dates decide only if each of them has one.
    """
    override = max((at for at, scan in enumerate(scans) if scan.result.label), default=None)
    usable = [
        at
        for at, scan in enumerate(scans)
        if scan.result.fwhm and not flags(scan) and not _is_hot(scan)
        if at == override or label_of(scan.result, limits)
    ]
    if all(dates := [scans[at].measured_at for at in usable]):
        usable = [at for _, at in sorted(zip(dates, usable, strict=True))]
    width = usable[-1] if usable else None
    if override is not None:
        return Verdict(scans[override].result.label, width, override)
    return Verdict(None if width is None else label_of(scans[width].result, limits), width, None)


def _is_hot(scan: Measured[DiffractionResult]) -> bool:
    return (conditions.number(scan.conditions, "measurement_temperature_k") or 0) > MAX_SCAN_K


def summarise(
    lookups: Lookups, scans: Sequence[Measured[DiffractionResult]], summary: Summary
) -> None:
    summary.label, width, _ = verdict(scans, lookups.once(thresholds))
    if width is not None:
        summary.fwhm, summary.fwhm_error = scans[width].result.fwhm, scans[width].result.fwhm_error


def flags(scan: Measured[DiffractionResult]) -> list[str]:
    if scan.entry.get("fwhm") == 0:
        return ["A width of zero is taken for a failed fit, and gives no label."]
    if (fwhm := scan.result.fwhm or 0) > MAX_FWHM and not scan.confirmed:
        return [f"A width of {fwhm:g} 1/Å is implausible, and gives no label. Is it in degrees?"]
    return []


KIND = MeasurementKind(
    DiffractionIn, DiffractionResult, lambda _, entry: ("XRD", result_of(entry)), flags, summarise
)
