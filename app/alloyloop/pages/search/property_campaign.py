from collections.abc import Mapping, Sequence

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict
from alloyloop.formats.samples.points import read_points
from alloyloop.lab.chambers import chambers
from alloyloop.lab.definitions import properties
from alloyloop.lab.fields import Elements, Entry, Id
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import Json
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.learning.engine import versions
from alloyloop.learning.search import batches
from alloyloop.learning.search.campaign_data import CampaignData
from alloyloop.learning.search.findings import Findings, points_of
from alloyloop.learning.search.spec import MAX_CANDIDATES, SPIN_HALL, Candidate, PropertySpec
from alloyloop.learning.search.stored import loaded
from alloyloop.pages.campaign_view import CampaignView, TemplateContext
from alloyloop.pages.search.figures import progress
from alloyloop.validation import validate
from alloyloop.web.display import typed

GOALS = {
    "max": "Maximise",
    "min": "Minimise",
    "max_abs": "Largest magnitude",
    "target": "Hit a value",
}


class _Start(Entry):
    template: str = ""
    wafer_id: Id | None = None


def form_context(
    db: Session, spec: PropertySpec | None, query: Mapping[str, str]
) -> TemplateContext:
    start = validate(_Start, {key: query[key] for key in _Start.model_fields if key in query})
    spots: list[Candidate] = []
    given: Json = spec.model_dump(exclude={"candidates"}) if spec else {}
    if not spec and start.template == "spin-hall":
        spec = PropertySpec.model_validate(SPIN_HALL)
        given = spec.model_dump(exclude={"candidates"})
    elif not spec and start.wafer_id:
        found = select(Sample.film).filter_by(wafer_id=start.wafer_id, state="live")
        films = list(filter(None, db.scalars(found.limit(MAX_CANDIDATES))))
        given = {"elements": list({e: 0 for film in films for e in film})}
        spots = [Candidate(at_percent=film) for film in films]
    numeric = {one.name: one.unit for one in properties.every(db) if not one.choices}
    return {
        "spec": spec,
        "given": given,
        "candidates": _as_lines(
            spec.candidates or [] if spec else spots, given.get("elements", [])
        ),
        "goals": GOALS,
        "units": numeric
        | {name: "" for name in (spec.properties if spec else ()) if name not in numeric},
        "chambers": chambers.every(db),
    }


def from_form(fields: Json) -> Json:
    """An objective counts only if it names a property. Any other row counts once it is typed in."""
    spec = dict(fields)
    spec["objectives"] = [row for row in _rows(fields, "objectives") if row.keys() - {"goal"}]
    if not spec["objectives"]:
        raise BadInput("Choose a property.", "objectives.0.property")
    spec["bounds"] = {}
    for row in _rows(fields, "bounds"):
        if not (element := str(row.pop("element", "")).strip().capitalize()):
            raise BadInput("A row of bounds names no element. Name one, or remove it.", "bounds")
        if spec["bounds"].setdefault(element, row) is not row:
            raise BadInput(f"{element} has two rows of bounds.", "bounds")
    if "candidates" in fields:
        try:
            elements = TypeAdapter(Elements).validate_python(fields.get("elements", []))
        except ValueError:
            return spec | {"candidates": None}  # the spec reports what is wrong with them
        spec["candidates"] = _from_lines(str(fields["candidates"]), elements)
    return spec


def page_context(db: Session, campaign: Campaign, spec: PropertySpec) -> TemplateContext:
    search = loaded(versions.latest(db, revisions.campaign_key(campaign.id)))
    if not search:
        return {"findings": None, "figures": {}}
    findings = search.findings

    def in_full() -> Findings:
        data = CampaignData.read(db, campaign, spec)
        columns = [one.property for one in findings.objectives]
        if spec.properties != columns + [limit.property for limit in findings.property_limits]:
            raise Conflict("The campaign was edited. Save the data once the model is current.")
        points = points_of(data, range(len(data.observations)))
        return findings.model_copy(update={"points": points, "elements": spec.elements})

    best = [point for point in findings.points if point.on_front]
    return {"findings": findings, "best": best, "figures": progress.figures(findings, in_full)}


def _result(db: Session, _: PropertySpec, pick: Recommendation, sample: Sample) -> Sample:
    return batches.result_sample(db, pick, sample)


def _rows(fields: Json, name: str) -> list[Json]:
    rows = fields.get(name)
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _as_lines(candidates: Sequence[Candidate], elements: list[str]) -> str:
    """A table with a column for each element. Any conditions follow a bar, as `name=value`."""
    lines = ["\t".join(elements)]
    for one in candidates:
        shares = "\t".join(typed(one.at_percent.get(element, 0)) for element in elements)
        lines.append(" | ".join([shares, *(f"{n}={typed(x)}" for n, x in one.conditions.items())]))
    return "\n".join(lines) if candidates else ""


def _from_lines(text: str, elements: list[str]) -> list[dict[str, object]]:
    lines = [line.split("|") for line in text.splitlines()]
    try:
        films = read_points("\n".join(line[0].rstrip(" ") for line in lines), elements)
    except BadInput as error:
        raise BadInput(str(error), "candidates") from None
    settings = [[part.partition("=") for part in line[1:]] for line in lines if line[1:]]
    if settings and (
        len(settings) != len(films) or not all(is_set for one in settings for _, is_set, _ in one)
    ):
        raise BadInput(
            "Give every candidate its conditions, as in Ta60 Zr40 | temperature_c=300.",
            "candidates",
        )
    return [
        {"at_percent": film, "conditions": {name.strip(): value for name, _, value in own}}
        for film, own in zip(films, settings or [[]] * len(films), strict=True)
    ]


VIEW = CampaignView(form_context, page_context, from_form, result=_result)
