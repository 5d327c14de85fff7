"""A campaign's report, from its kind's part and what all campaigns have."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version as version_of

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.imports import collector
from alloyloop.lab.samples import provenance, treatments
from alloyloop.lab.samples.provenance import MadeLayer
from alloyloop.lab.storage import history, lab_settings
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.lab.tables.learning import ModelVersion
from alloyloop.lab.tables.samples import Measurement, Process, Sample
from alloyloop.lab.tables.values import Conditions
from alloyloop.learning import campaigns
from alloyloop.learning.engine import versions
from alloyloop.learning.engine.build import BUILD
from alloyloop.learning.reports.parts import Method, Quantity, ReportPart, Result


@dataclass(frozen=True)
class Round:
    number: int  # 0 is what the lab had before the campaign
    model_versions: list[int]  # those that made its picks
    results: list[Result]


@dataclass(frozen=True)
class GivenTreatment:
    name: str
    conditions: Conditions


@dataclass(frozen=True)
class BestFilm:
    """A result, with the steps that led to it."""

    result: Result
    process: Process
    layers: list[MadeLayer]
    treatments: list[GivenTreatment]
    wafer_id: int | None  # of a spot
    position_mm: tuple[float, float] | None


@dataclass(frozen=True)
class Methods:
    paragraph: str
    citations: Sequence[str]
    model: str
    model_version: int | None  # the latest; none before the first training
    software_version: str
    build: str  # a digest of the code


@dataclass(frozen=True)
class Report:
    campaign_id: int
    name: str
    kind: str
    status: str
    simulated: bool
    started_at: datetime
    started_by: str
    made_at: datetime
    question: str
    aim: str
    limits: Sequence[str]
    quantities: Sequence[Quantity]
    rounds: list[Round]
    best: list[BestFilm]
    best_means: str
    notes: list[str]
    methods: Methods

    @property
    def results(self) -> list[Result]:
        return [result for one in self.rounds for result in one.results]


@collector.paused()
def read(db: Session, campaign: Campaign, with_measurers: bool = True) -> Report:
    kind, simulated = campaigns.KINDS[campaign.kind], lab_settings.is_practice(db)
    part = kind.report(db, campaign, campaigns.spec_of(campaign))
    _name_samples(db, part.results)
    if with_measurers:
        _name_measurers(db, part)
    latest = versions.latest(db, campaigns.learner(campaign).key)
    return Report(
        *(campaign.id, campaign.name, campaign.kind, campaign.status, simulated),
        *(campaign.created_at, campaign.created_by, now()),
        question=kind.question,
        aim=part.aim,
        limits=part.limits,
        quantities=part.quantities,
        rounds=_rounds(part.results),
        best=[_best_film(db, result) for result in part.best],
        best_means=part.best_means,
        notes=[*part.notes, *_notes(db, campaign)],
        methods=_methods(part.method, latest, simulated),
    )


def _name_samples(db: Session, results: Sequence[Result]) -> None:
    named = select(Sample.id, Sample.name, Sample.created_by)
    samples = {
        at: (name, by)
        for ids in _sample_ids(results)
        for at, name, by in db.execute(named.where(Sample.id.in_(ids)))
    }
    for result in results:
        result.name, result.entered_by = samples[result.sample_id]


def _name_measurers(db: Session, part: ReportPart) -> None:
    measurers = defaultdict(set)
    measured = select(Measurement.sample_id, Measurement.step, Measurement.created_by)
    measured = measured.filter_by(kind=part.measurement_kind, state="live")
    for ids in _sample_ids(part.results):
        for at, step, by in db.execute(measured.where(Measurement.sample_id.in_(ids))):
            measurers[at, step].add(by)
    for result in part.results:
        result.values_entered_by = sorted(measurers.get((result.sample_id, result.step), ()))


def _sample_ids(results: Sequence[Result]) -> Iterator[Sequence[int]]:
    return chunks(sorted({result.sample_id for result in results}))


def _rounds(results: Sequence[Result]) -> list[Round]:
    by_round = defaultdict(list)
    for result in results:
        by_round[result.round].append(result)
    return [
        Round(number, sorted({one.pick.model_version for one in own if one.pick}), own)
        for number, own in sorted(by_round.items())
    ]


def _best_film(db: Session, result: Result) -> BestFilm:
    sample = db.get_one(Sample, result.sample_id)
    given = treatments.of(db, sample)[: result.step]
    x, y = sample.x_mm, sample.y_mm
    return BestFilm(
        *(result, sample.process, provenance.layers_of(db, sample)),
        treatments=[GivenTreatment(one.name, one.conditions) for one in given],
        wafer_id=sample.wafer_id,
        position_mm=None if x is None or y is None else (x, y),
    )


def _notes(db: Session, campaign: Campaign) -> Iterator[str]:
    """What a reader has to know in order to judge the results."""
    own = select(Sample.failed, func.count()).where(recommendations.made_for([campaign.id]))
    spoilt = own.where(Sample.state == "live", Sample.failed | Sample.excluded)
    counts = Counter(dict(db.execute(spoilt.group_by(Sample.failed)).all()))
    if counts[True]:
        yield f"Failed runs, which are not listed: {counts[True]}."
    if counts[False]:
        yield f"Samples that someone left out of training, which are not listed: {counts[False]}."
    if dismissed := recommendations.of(db, campaign.id, "dismissed"):
        yield f"Picks that someone dismissed: {len(dismissed)}."
    if any(change.after.keys() - {"name", "status"} for change in history.of(db, [campaign])):
        yield (
            "The campaign was edited after it started. Its aim, limits and methods are given as "
            "they are now, and earlier picks may have been made under others."
        )


def _methods(method: Method, latest: ModelVersion | None, simulated: bool) -> Methods:
    software = version_of("alloyloop")
    said = ["Every result here is simulated."] * simulated
    said += [
        f"The campaign uses the {method.model} of Alloyloop {software} (build {BUILD}).",
        method.text,
        "The model was retrained as results came in. Each prediction is given as it was made, "
        "before its result was known, and any interval is meant to hold 90% of results.",
    ]
    if latest:
        count = f"{latest.sample_count:,} sample{'s' * (latest.sample_count != 1)}"
        said += [f"The latest model, version {latest.revision}, learned from {count} of this lab."]
    else:
        said += ["This build has not trained the model yet, so it has no latest version."]
    revision = latest.revision if latest else None
    return Methods(" ".join(said), method.citations, method.model, revision, software, BUILD)
