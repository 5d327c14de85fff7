from collections.abc import Mapping

from sqlalchemy.orm import Session

from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.chambers import chambers
from alloyloop.lab.glass import results
from alloyloop.lab.measurements import diffraction
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.learning.glass import answers
from alloyloop.learning.glass.questions import MapIn
from alloyloop.learning.glass.spec import GlassSpec
from alloyloop.pages.campaign_view import CampaignView, TemplateContext
from alloyloop.pages.glass.glass_figures import CHANCES, LAYERS, TABS, glass_maps
from alloyloop.science.glass.evidence import Evidence


def form_context(db: Session, spec: GlassSpec | None, query: Mapping[str, str]) -> TemplateContext:
    usual = {name: field.default for name, field in GlassSpec.model_fields.items()}
    system = query.get("elements", "")
    start = {"elements": system.split("-"), "process": query.get("process", usual["process"])}
    return {
        "values": dict(spec) if spec else usual | start,
        "suggested_name": system and f"{system} glasses",
        "chambers": chambers.every(db),
    }


def page_context(db: Session, campaign: Campaign, spec: GlassSpec) -> TemplateContext:
    """The maps of the campaign's ternary or, among more elements, those of its best wafer."""
    picks = [pick.at_percent for pick in recommendations.of(db, campaign.id, "proposed")]
    corners = list(picks[0]) if spec.pick == "wafers" and picks else spec.elements
    context = {"thresholds": diffraction.thresholds(db), "corners": corners, "layers": LAYERS}
    if len(corners) != 3:
        return context
    asked = MapIn(elements=corners, process=spec.process, prior=spec.prior)
    on_map = [pick for pick in picks if pick.keys() <= set(corners)]
    found = answers.ternary_map(db, asked)
    return context | {"figures": glass_maps(found, TABS[CHANCES].layers, asked, on_map)}


def _result(db: Session, spec: GlassSpec, _: Recommendation, sample: Sample) -> Evidence:
    """The sample's result, or its spots', before any anneal."""
    states = results.read_states(db, spec.process, sample.id)
    return states.evidence[~states.annealed]


VIEW = CampaignView(form_context, page_context, result=_result)
