"""A search's next round, worked out again only when something that it rests on has changed.

A new value of a property retrains every campaign on that property, though most of them seek other
elements and only count it as left out.
"""

import hashlib
import pickle
from dataclasses import replace
from functools import partial

from sqlalchemy.orm import Session

from alloyloop.lab.storage import revisions
from alloyloop.learning.search.attempts import attempts_of
from alloyloop.learning.search.campaign_data import CampaignData
from alloyloop.learning.search.feasible import Feasible
from alloyloop.science.search.optimiser import Round, suggest

# By database and active campaign: the digest of what its last round rested on, and that round.
_latest: dict[tuple[object, int], tuple[bytes, Round]] = {}


def next_round(db: Session, data: CampaignData) -> Round:
    spec, campaign = data.spec, data.campaign
    done, pending, failed = attempts_of(db, data)
    for_search = partial(
        suggest,
        results=data.results,
        count=spec.batch_size,
        calculated=data.calculated,
        pending=pending,
        failed=failed,
        done=done,
        seed=campaign.id,
    )
    # What is allowed follows from the spec and from other models, which their revision stands for.
    allowed = spec.model_dump_json(), revisions.latest(db, Feasible.inputs(spec))
    arguments = for_search.keywords, replace(data.search, allowed=None), allowed
    digest, slot = hashlib.sha256(pickle.dumps(arguments)).digest(), (db.get_bind(), campaign.id)
    last = _latest.pop(slot, None)
    found = last[1] if last and last[0] == digest else for_search(data.search)
    if campaign.status == "active":
        _latest[slot] = digest, found
    return found
