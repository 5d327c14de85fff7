from collections import Counter
from typing import Annotated

from fastapi import Query, Request, Response

from alloyloop.jobs import wafer_fits
from alloyloop.lab.chambers import chambers
from alloyloop.lab.samples import names, pieces, treatments
from alloyloop.lab.samples.entries import SampleIn
from alloyloop.lab.tables.base import LARGEST_ID, get
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.wafers import composition_maps, grid, overview, plans, spots
from alloyloop.lab.wafers.plans import PlanIn
from alloyloop.lab.wafers.spots import MapKind, Turn
from alloyloop.pages.diffraction import diffraction as diffraction_pages
from alloyloop.pages.diffraction import wafer_figures
from alloyloop.web.access import needs
from alloyloop.web.definitions import Definitions
from alloyloop.web.forms import Form
from alloyloop.web.pattern_forms import MapForm, WaferPatterns, read
from alloyloop.web.rendering import page, redirect, reload
from alloyloop.web.routing import Reading, Writing, new_router

router = new_router()

_LISTED = 50


@router.get("/wafers")
def wafer_list(
    request: Request, db: Reading, offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0
) -> Response:
    found = overview.listing(db, offset, _LISTED + 1)
    older = offset + _LISTED if found[_LISTED:] else None
    return page(request, "wafers/list.html", wafers=found[:_LISTED], older=older)


@router.post("/wafers")
def start_wafer(request: Request, db: Writing, form: Form) -> Response:
    is_answered, entry = form.data.pop(names.ANSWER_FIELD, None), form.parse(SampleIn)
    if not is_answered:
        names.ask_if_taken(db, [entry.name])
    return redirect(request, f"/wafers/{spots.start(db, entry).id}")


@router.get("/wafers/plan")
def plan_page(request: Request, db: Reading, at_percent: str = "") -> Response:
    return page(request, "wafers/plan.html", chambers=chambers.every(db), at_percent=at_percent)


@router.post("/wafers/plan")
@needs("viewer")
def plan_wafer(request: Request, db: Reading, form: Form) -> Response:
    plan = plans.plan(db, form.parse(PlanIn))
    elements = list(plan.films[0])
    return page(
        request,
        "wafers/_plan.html",
        plan=plan,
        ranges={e: sorted(film[e] for film in plan.films) for e in elements},
        figures=wafer_figures.planned(plan),
    )


@router.get("/wafers/{wafer_id:int}")
def wafer_page(
    request: Request,
    db: Reading,
    wafer_id: int,
    show: str = "",
    spot: int = 0,
    step: int | None = None,
) -> Response:
    wafer = get(db, Sample, wafer_id)
    if wafer.wafer_id:
        return redirect(request, f"/wafers/{wafer.wafer_id}?spot={wafer.id}")
    steps = range(wafer.cut_at_step or 0, wafer.step + 1)
    seen = overview.overview(db, wafer, step if step in steps else None)
    defined = Definitions(request)
    quantities = wafer_figures.quantities(seen, defined.properties, defined.conditions)
    show = show if show in quantities else next(iter(quantities), "")
    chosen = get(db, Sample, spot) if any(one.id == spot for one in seen.spots) else None
    return page(
        request,
        "wafers/wafer.html",
        wafer=wafer,
        steps=steps,
        treatments=treatments.of(db, wafer),
        pieces=pieces.of(db, wafer),
        seen=seen,
        off_centre=not grid.surrounds_centre(seen.spots),
        modelled=[one for one in seen.spots if one.composition_source == "model"],
        labels=Counter(one.label for one in seen.spots if one.label),
        quantities=quantities,
        show=show,
        figures=show and wafer_figures.measured(wafer_id, seen, show, quantities[show], spot),
        spot=chosen,
        pattern=chosen and diffraction_pages.latest_pattern(db, chosen, seen.step),
        job=wafer_fits.latest(db, wafer_id),
        **diffraction_pages.choices(db),
    )


@router.post("/wafers/{wafer_id:int}/patterns")
def add_patterns(db: Writing, upload: WaferPatterns) -> Response:
    wafer_fits.request(db, upload)
    return reload()


@router.post("/wafers/{wafer_id:int}/compositions")
def add_compositions(request: Request, db: Writing, wafer_id: int, form: MapForm) -> Response:
    form.earlier_values = form.earlier_values or "ask"
    notes = composition_maps.add_map(db, wafer_id, read(form.file), form)
    return page(request, "wafers/_added.html", notes=notes)


@router.post("/wafers/{wafer_id:int}/turn")
def turn_map(db: Writing, form: Form, wafer_id: int) -> Response:
    spots.turn(db, wafer_id, form.parse(Turn))
    return reload()


@router.post("/wafers/{wafer_id:int}/clear")
def clear_map(db: Writing, wafer_id: int, layer: MapKind, step: int | None = None) -> Response:
    spots.clear(db, wafer_id, layer, step)
    return reload()
