"""Storing each sample's states, and saying which models they bear on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from alloyloop.lab.measurements.kind import Summary
from alloyloop.lab.samples import states
from alloyloop.lab.samples.lineage import Context, Lineage
from alloyloop.lab.storage import revisions
from alloyloop.lab.storage.bulk import Columns, as_rows, columns_of, insert_columns
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.samples import SPOTS_KEY, EarlierState, Sample, SetAside

COLUMNS = [one.name for one in fields(Summary)]


def keys_of(lineages: Sequence[Lineage]) -> set[str]:
    """The keys of the data that these summarised samples are part of."""
    chamber_ids = {layer.chamber_id for one in lineages for layer in one.root.layers}
    campaign_ids = {one.sample.campaign_id for one in lineages}
    properties = {name for one in lineages for state in one.states for name in state.properties}
    processes = {one.sample.process for one in lineages for state in one.states if state.label}
    return {
        *map(revisions.chamber_key, filter(None, chamber_ids)),
        *map(revisions.campaign_key, filter(None, campaign_ids)),
        *map(revisions.property_key, properties),
        *map(revisions.glass_key, processes),
    }


def sample_columns(lineages: Sequence[Lineage]) -> Columns:
    """What summarised samples' own rows hold."""
    flags = [one.flags or None for one in lineages]
    return columns_of([one.states[-1] for one in lineages]) | {"entry_flags": flags}


def store_earlier_states(db: Session, lineages: Iterable[Lineage]) -> None:
    earlier = [(one.id, state) for one in lineages for state in one.states[:-1]]
    columns = columns_of([state for _, state in earlier]) | {"sample_id": [at for at, _ in earlier]}
    insert_columns(db.connection(), EarlierState, columns, {})


def refresh(db: Session, sample_ids: Iterable[int], touch_all: bool = False) -> None:
    """Work these samples' states out again, and then those of what descends from them.

    A sample whose states change touches its keys. With `touch_all`, each one does: that is for
    when the samples themselves change.
    """
    db.flush()
    ids = list(sample_ids)
    _refresh_downwards(db, ids, touch_all)
    for some in chunks(ids):
        refresh_parents(db, Sample.id.in_(some))


def refresh_parents(db: Session, pieces: ColumnElement[bool]) -> None:
    """After these pieces have changed, since a reading on one can stand for the whole film."""
    parents = select(Sample.cut_from_id).where(pieces, Sample.cut_from_id.is_not(None)).distinct()
    for ids in chunks(list(filter(None, db.scalars(parents)))):
        context, stored = Context(db), _stored(db, ids)
        new = {
            at: (states.summarise(context, one), one.flags)
            for at, one in zip(ids, context.lineages(ids), strict=True)
        }
        _refresh_downwards(db, [at for at in ids if new[at] != stored[at]], touch_all=False)


def _refresh_downwards(db: Session, sample_ids: Sequence[int], touch_all: bool) -> None:
    for ids in chunks(sample_ids):
        context, stored = Context(db), _stored(db, ids)
        changed, reaching_spots, touching = [], [], list[Lineage]()
        for at, lineage in zip(ids, context.lineages(ids), strict=True):
            new, (old, old_flags) = states.summarise(context, lineage), stored[at]
            if differs := (new != old or lineage.flags != old_flags):
                changed.append(lineage)
            if differs or touch_all:
                touching += lineage, replace(lineage, states=old)
            if touch_all or _reaches_spots(old[-1], new[-1]):
                reaching_spots.append(at)
        revisions.touch(db, *keys_of(touching))
        if changed:
            _store(db, changed)
        heirs = Sample.cut_from_id.in_(ids) | Sample.wafer_id.in_(reaching_spots)
        found = db.scalars(select(Sample.id).where(heirs, Sample.state != "staged")).all()
        _refresh_downwards(db, found, touch_all)


def _stored(db: Session, ids: Sequence[int]) -> dict[int, tuple[list[Summary], list[str]]]:
    earlier = defaultdict(list)
    found = select(EarlierState.sample_id, *(getattr(EarlierState, name) for name in COLUMNS))
    for at, *own in db.execute(found.where(EarlierState.sample_id.in_(ids)).order_by("step")):
        earlier[at].append(Summary(*own))
    found = select(Sample.id, Sample.entry_flags, *(getattr(Sample, name) for name in COLUMNS))
    return {
        at: ([*earlier[at], Summary(*own)], flags or [])
        for at, flags, *own in db.execute(found.where(Sample.id.in_(ids)))
    }


def _store(db: Session, changed: Sequence[Lineage]) -> None:
    ids = [lineage.id for lineage in changed]
    db.execute(update(Sample), as_rows(sample_columns(changed) | {"id": ids}))
    db.connection().execute(delete(EarlierState).where(EarlierState.sample_id.in_(ids)))
    # The models will judge the new values afresh.
    judged = SetAside.sample_id.in_(ids) & (SetAside.model_key != SPOTS_KEY)
    db.connection().execute(delete(SetAside).where(judged))
    store_earlier_states(db, changed)


def _reaches_spots(old: Summary, new: Summary) -> bool:
    """Other elements in a wafer's film may mean other targets. A first reading does not."""
    if (old.step, old.conditions) != (new.step, new.conditions):
        return True
    return bool(old.film and new.film and old.film.keys() != new.film.keys())
