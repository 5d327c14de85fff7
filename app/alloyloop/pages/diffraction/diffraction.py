import math
from typing import NamedTuple, TypedDict, Unpack

import numpy as np
from fastapi import Request, Response
from sqlalchemy.orm import Session

from alloyloop.errors import NotFound, Refusal
from alloyloop.jobs import refit_all, relabel
from alloyloop.jobs.refit_all import RefitIn
from alloyloop.lab.measurements import (
    calibrations,
    diffraction,
    diffraction_settings,
    labels,
    patterns,
)
from alloyloop.lab.measurements.diffraction_settings import Instrument, ThresholdsIn
from alloyloop.lab.measurements.fitting import Fitted
from alloyloop.lab.measurements.labels import LabelIn, StateLabel
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.learning import Job
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.pages.figures import BLUE, GREEN, GREY, PINK, RED, Axis, Figure, Line, Shape, Trace
from alloyloop.science.diffraction.fit import WINDOW, Window
from alloyloop.science.diffraction.pattern import Array
from alloyloop.validation import validate
from alloyloop.web.access import needs
from alloyloop.web.forms import Form
from alloyloop.web.pattern_forms import CalibrationForm, PatternForm, RefitForm
from alloyloop.web.rendering import page, redirect, reload
from alloyloop.web.routing import Reading, Writing, new_router

router = new_router()

_MAX_POINTS_DRAWN = 3000


class UploadChoices(TypedDict):
    instruments: list[Instrument]
    window: Window


class DrawnPattern(NamedTuple):
    measurement: Measurement
    scans: dict[int, list[Measurement]]  # all of the sample's, by step
    states: dict[int, StateLabel]
    figure: Figure | None = None
    notice: str | None = None  # why there is no figure, or why it differs from the stored width


def choices(db: Session) -> UploadChoices:
    """What the fields of an upload offer."""
    return {"instruments": list(diffraction_settings.instruments(db).values()), "window": WINDOW}


def latest_pattern(db: Session, sample: Sample, step: int | None = None) -> DrawnPattern | None:
    """Of this state or the latest, by choice the pattern that counts. None for one typed width."""
    scans = labels.scans_by_step(sample)
    every = [one for at, rows in scans.items() if step in (None, at) for one in rows]
    shown = list(filter(patterns.has_pattern, every)) or every[1:]
    if not shown:
        return None
    counting = {state.width_measurement_id for state in labels.of_states(db, sample)}
    return drawn(db, sample, max(shown, key=lambda one: (one.step, one.id in counting, one.id)))


def drawn(db: Session, sample: Sample, measurement: Measurement) -> DrawnPattern:
    states = {state.step: state for state in labels.of_states(db, sample)}
    shown = DrawnPattern(measurement, labels.scans_by_step(sample), states)
    if not patterns.has_pattern(measurement):
        return shown
    try:
        fitted = patterns.fit_of(db, measurement)
    except Refusal as refusal:
        return shown._replace(notice=str(refusal))
    today, notice = fitted.fit.fwhm, None
    if not math.isclose(today or 0, measurement.result["fwhm"] or 0, rel_tol=0.02):
        gives = f"{today:.3g} 1/Å" if today else "no width"
        notice = (
            "The stored result is from an earlier version of the fit. The plot shows the present "
            f"version, which gives {gives}. Refit to store that."
        )
    return shown._replace(figure=figure(fitted), notice=notice)


def figure(fitted: Fitted, every_point: bool = False) -> Figure:
    fit, curves = fitted.fit, fitted.fit.curves
    data = curves.data if curves else fitted.pattern
    # Of each stretch the lowest point and the highest, so that no sharp peak is thinned away.
    thinned = len(data.q) > _MAX_POINTS_DRAWN and not every_point
    stride = 2 * len(data.q) // _MAX_POINTS_DRAWN + 1 if thinned else 1
    stretches = data.intensity[: len(data.q) // stride * stride].reshape(-1, stride)
    extremes = np.array([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    kept = np.unique(extremes + stride * np.arange(len(stretches)))
    q = data.q[kept]

    def trace(name: str, y: Array, **line: Unpack[Line]) -> Trace:
        digits = [float(f"{value:.6g}") for value in y.tolist()]
        return Trace(name=name, x=q.round(5), y=digits, mode="lines", hoverinfo="x+y", line=line)

    dots = Trace(mode="markers", marker={"size": 3, "color": "#8892a0"})
    traces, shapes = [trace("Data", data.intensity[kept]) | dots], []
    if curves:
        under = curves.background[kept]
        film = [peak.at(q) for peak in curves.film]
        substrate = sum((peak.at(q) for peak in curves.substrate), np.zeros_like(q))
        traces.append(trace("Background", under, color=GREY, dash="dash"))
        if curves.substrate:
            traces.append(trace("Not the film's", under + substrate, color=GREEN))
        if film[1:]:
            traces.append(trace("Other peaks", sum(film[1:], under), color=PINK))
        if fit.fwhm and fit.peak_q:
            traces.append(trace("First peak", under + film[0], color=BLUE))
            band = Shape(type="rect", yref="paper", y0=0, y1=1, fillcolor=f"{BLUE}1a")
            x0, x1 = fit.peak_q - fit.fwhm / 2, fit.peak_q + fit.fwhm / 2
            shapes.append(band | Shape(x0=x0, x1=x1, line={"width": 0}))
        traces.append(trace("Fit", sum(film, under + substrate), color=RED, width=1))
    x, y = Axis(title={"text": "Q, 1/Å"}), Axis(title={"text": "Intensity"})
    made = Figure(data=traces, layout={"xaxis": x, "yaxis": y, "shapes": shapes})
    if thinned:
        made["whole"] = lambda: figure(fitted, every_point=True)
    return made


@router.get("/diffraction")
def diffraction_page(request: Request, db: Reading) -> Response:
    limits = diffraction.thresholds(db)
    return page(
        request,
        "diffraction/settings.html",
        thresholds=limits,
        calibrations=calibrations.every(db),
        **choices(db),
    )


@router.post("/diffraction/fit")
@needs("viewer")
def try_pattern(request: Request, db: Reading, form: PatternForm) -> Response:
    fitted = form.tried(db)
    result = diffraction.result_of(fitted.entry())
    label = diffraction.label_of(result, diffraction.thresholds(db))
    return page(
        request, "diffraction/_tried.html", result=result, label=label, figure=figure(fitted)
    )


@router.get("/measurements/{measurement_id:int}/pattern")
def pattern_page(request: Request, db: Reading, measurement_id: int) -> Response:
    measurement = get(db, Measurement, measurement_id)
    if measurement.kind != "diffraction":
        raise NotFound("That is not a diffraction measurement.")
    sample = get(db, Sample, measurement.sample_id)
    shown = drawn(db, sample, measurement)
    return page(request, "diffraction/pattern.html", sample=sample, pattern=shown, **choices(db))


@router.post("/diffraction/refits")
def preview_refit_of_all(request: Request, db: Writing, instrument: str | None = None) -> Response:
    job = refit_all.preview(db, validate(RefitIn, {"instrument": instrument}))
    return redirect(request, f"/diffraction/refits/{job.id}")


@router.get("/diffraction/refits/{job_id:int}")
def refit_page(request: Request, db: Reading, job_id: int) -> Response:
    job = get(db, Job, job_id)
    if job.kind != refit_all.JOB.name:
        raise NotFound("That job is not a refit.")
    plan, result = refit_all.JOB.parameters_of(job), refit_all.JOB.result_of(job)
    return page(request, "diffraction/refit.html", job=job, plan=plan, result=result)


@router.post("/diffraction/refits/{job_id:int}/save")
def save_refit_of_all(request: Request, db: Writing, job_id: int) -> Response:
    return redirect(request, f"/diffraction/refits/{refit_all.save(db, job_id).id}")


@router.post("/diffraction/thresholds")
@needs("admin")
def set_thresholds(db: Writing, form: Form) -> Response:
    relabel.set_thresholds(db, form.parse(ThresholdsIn))
    return reload()


@router.post("/diffraction/instruments")
def remember_instrument(db: Writing, form: Form) -> Response:
    diffraction_settings.remember(db, form.parse(Instrument))
    return reload()


@router.post("/diffraction/instruments/forget")
def forget_instrument(db: Writing, name: str) -> Response:
    diffraction_settings.forget(db, name)
    return reload()


@router.post("/diffraction/calibrations")
def remember_calibration(db: Writing, form: CalibrationForm) -> Response:
    form.remember(db)
    return reload()


@router.post("/diffraction/calibrations/forget")
def forget_calibration(db: Writing, instrument: str) -> Response:
    calibrations.forget(db, instrument)
    return reload()


@router.post("/samples/{sample_id:int}/patterns")
def add_pattern(db: Writing, sample_id: int, form: PatternForm) -> Response:
    form.attach(db, sample_id)
    return reload()


@router.post("/measurements/{measurement_id:int}/refit")
def refit_pattern(db: Writing, measurement_id: int, form: RefitForm) -> Response:
    form.refit(db, measurement_id)
    return reload()


@router.post("/measurements/{measurement_id:int}/label")
def override_label(db: Writing, form: Form, measurement_id: int) -> Response:
    labels.override(db, measurement_id, form.parse(LabelIn))
    return reload()
