"""What a kind of campaign can add to the pages that every kind has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic

from sqlalchemy.orm import Session

from alloyloop.lab.tables.base import Json
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample
from alloyloop.learning.engine.campaign_kind import S

TemplateContext = Mapping[str, object]


@dataclass(frozen=True)
class CampaignView(Generic[S]):
    """Its templates are in `kinds/<kind>/`, and only `form.html` is required. `page.html` extends
    the plain page. `outcome.html` sets a `pick`'s prediction beside the `sample` made of it."""

    # Takes the spec, which a new campaign lacks, and the page's query.
    form_context: Callable[[Session, S | None, Mapping[str, str]], TemplateContext] = lambda *_: {}
    page_context: Callable[[Session, Campaign, S], TemplateContext] = lambda *_: {}
    from_form: Callable[[Json], Json] = dict  # for a form that is not shaped like the spec
    # The `result` that `outcome.html` compares with the pick.
    result: Callable[[Session, S, Recommendation, Sample], object] = lambda *_: None
