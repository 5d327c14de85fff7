"""What a table would add to the record, and what stands in its way. Stores nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Refusal
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.pipeline import read_samples
from alloyloop.lab.imports import (
    basis,
    collector,
    logged_picks,
    mappings,
    orienting,
    picks,
    preparing,
)
from alloyloop.lab.imports.existing import Existing, coded_id
from alloyloop.lab.imports.extending import Extender
from alloyloop.lab.imports.families import in_batches, with_parents
from alloyloop.lab.imports.plans import ImportPlan, PlannedSample, Upload
from alloyloop.lab.samples import checking, states
from alloyloop.lab.samples.entries import SampleIn
from alloyloop.lab.samples.lineage import Context, Lineage
from alloyloop.lab.samples.step_entries import layers_from_text
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.imports import Import
from alloyloop.lab.tables.samples import StoredFile
from alloyloop.lab.wafers.spots import MAX_SPOTS
from alloyloop.validation import validate

Report = Callable[[float, str], object]

_FLAGS_LISTED = 20
_BATCH = 250
_SAMPLE = TypeAdapter(SampleIn)


@collector.paused()
def plan(
    database: Database, upload: Upload, options: Options, report: Report = lambda *_: None
) -> ImportPlan:
    with database.reading() as db:
        report(0, "Reading the table")
        same = select(Import).join(Import.file).where(StoredFile.sha256 == upload.sha256)
        earlier = db.scalar(same.where(Import.state == "live").order_by(Import.id).limit(1))
        # Nameless samples are named after their file, and a copy of it must name them the same.
        name = earlier.file.name if earlier else upload.name
        parsed = read_samples(upload.content, name, options, mappings.known(db))
        planned = ImportPlan(parsed, options, name, earlier.id if earlier else None)
        if not planned.problems.blocking:
            _Planner(database, db, planned).run(report)
            planned.basis = basis.of(db, planned)
    return planned


class _Planner:
    def __init__(self, database: Database, db: Session, planned: ImportPlan) -> None:
        self.database, self.db, self.plan = database, db, planned
        self.problems, self.sheet = planned.problems, planned.parsed.sheet
        # An export may hold values of a property that has been archived since.
        self.context = Context(db, editing=self.sheet.is_export)
        self.is_numbered = self.sheet.has("treatment_number")
        self.has_powers = self.sheet.has("power_w")
        self.flagged = 0

    def run(self, report: Report) -> None:
        samples = self.plan.samples = with_parents(self.plan.parsed.drafts, self.problems)
        preparing.define(self.plan, self.context)
        if self.sheet.has("recommendation_id") and not self.is_numbered:
            logged_picks.redirect(self.db, self.plan)
            picks.complete(self.context, self.plan.parsed.drafts, self.problems)
        self.chambers = preparing.Chambers(self.database, self.plan, self.context)
        existing = self._find_samples()
        if self.problems.blocking:
            return
        found = sorted({one.found.id for one in samples if one.found})
        existing.load_results(self.context.lineages(found))
        for done, some in in_batches(samples, _BATCH):
            report(0.2 + 0.4 * done, f"Checking {len(samples):,} samples")
            self._check(some, existing)
        if self.flagged > _FLAGS_LISTED:
            self.problems.note(f"{self.flagged:,} samples will be flagged. The first are listed.")

    def _find_samples(self) -> Existing:
        names = {one: one.draft.name.casefold() for one in self.plan.samples if not one.is_spot}
        self.plan.names = set(names.values())
        existing = Existing(self.db, self.plan.names, {one.draft.code or "" for one in names})
        named = [one for one, name in names.items() if one.draft.code or name in existing.names]
        namesakes = Counter(names[one] for one in named)
        for one in sorted(named, key=lambda one: one.draft.code or ""):
            draft = one.draft
            try:
                if draft.body.get("recommendation_id") and not draft.code:
                    one.found = existing.following(draft)
                else:
                    count = namesakes[names[one]] if draft.name else 1
                    one.found = existing.sample(draft.name or None, draft.code, count)
            except Refusal as refusal:
                self.plan.report(refusal, draft.row)
        on_wafer = defaultdict(list)
        for spot in self.plan.samples:
            if spot.parent and spot.is_spot:
                on_wafer[spot.parent].append(spot)
        for wafer, spots in on_wafer.items():
            if len(spots) > MAX_SPOTS:
                self.problems.error(
                    f"A wafer can have at most {MAX_SPOTS:,} spots.", spots[0].draft.row
                )
            elif wafer.found:
                drafts = [spot.draft for spot in spots]
                orienting.orient(self.db, self.plan, wafer.found.id, drafts)
                found = existing.spots(wafer.found.id, drafts)
                for spot, there in zip(spots, found, strict=True):
                    spot.found = there
        return existing

    def _check(self, some: Sequence[PlannedSample], existing: Existing) -> None:
        """Each stage takes the whole batch, which keeps its code in the processor's caches."""
        entries = {}
        for one in some:
            try:
                if not (one.found or one.parent) or self._is_open(one):
                    entries[one] = validate(_SAMPLE, self._body(one))
            except Refusal as refusal:
                self.plan.report(refusal, one.draft.row)
        for one, entry in entries.items():
            try:
                if one.found:
                    self._extend(one, entry, self.context.lineage(one.found.id), existing)
                else:
                    self._add(one, entry)
            except Refusal as refusal:
                one.lineage = None
                self.plan.report(refusal, one.draft.row)
        for one in entries:
            more = one.extension
            if one.lineage and (more is None or more.measurements or more.treatments):
                states.summarise(self.context, one.lineage)
                if one.lineage.flags:
                    self._note_flags(one.lineage, one.draft.row)

    def _is_open(self, one: PlannedSample) -> bool:
        """False if it or its parent is archived, or if its parent has an error of its own."""
        if one.parent and not one.parent.lineage:
            return False
        for found in one.found, one.parent and one.parent.found:
            if found and found.state != "live":
                if not one.found:
                    raise BadInput(f"{found.name} is archived. Restore it first.")
                one.lineage = self.context.lineage(one.found.id)
                self.plan.differences_left += 1
                self.problems.note(f"{found.name} is archived, and stays so.", one.draft.row)
                return False
        return True

    def _add(self, one: PlannedSample, entry: SampleIn) -> None:
        parent = one.parent.lineage if one.parent else None
        if one.draft.treatments or parent or self.is_numbered:
            self._count_steps(one, entry, sorted(one.draft.treatments or ()))
        one.lineage = checking.check(self.context, entry, parent, one.is_spot)

    def _extend(
        self, one: PlannedSample, entry: SampleIn, stored: Lineage, existing: Existing
    ) -> None:
        if (parent := one.parent and one.parent.lineage) and stored.parent is not parent:
            raise BadInput(f"{entry.name} is already there, and is not from {parent.sample.name}.")
        one.lineage = stored
        extender = Extender(self.plan, one, self.context, existing)
        extender.compare_fields(entry)
        given = dict(zip(sorted(one.draft.treatments or ()), entry.treatments, strict=True))
        one.steps = extender.compare_treatments(given, self.is_numbered)
        self._place_in_history(one, entry, stored.first_step)
        extender.compare_measurements(entry, is_of_run=self.has_powers)

    def _note_flags(self, lineage: Lineage, row: int) -> None:
        self.flagged += 1
        if self.flagged <= _FLAGS_LISTED:
            reasons = " ".join(lineage.flags)
            self.problems.note(f"{lineage.sample.name} will be flagged. {reasons}", row)

    def _body(self, one: PlannedSample) -> dict[str, object]:
        """The draft as an entry, with ids in place of names."""
        draft, body = one.draft, dict(one.draft.body)
        if "deposition" in draft.body:
            body["deposition"] = self.chambers.placed(draft.body["deposition"])
        elif "layers" in draft.body:
            body["layers"] = list(map(self.chambers.placed, draft.body["layers"]))
        if draft.stack:
            layers = [
                x.model_dump(exclude_unset=True, exclude_none=True)
                for x in layers_from_text(draft.stack)
            ]
            run = self.chambers.placed(draft.layers[0]) if body.pop("deposition", None) else {}
            body["layers"] = [x | run if x["role"] == "film" else x for x in layers]
        if draft.treatments:
            body["treatments"] = [draft.treatments[step] for step in sorted(draft.treatments)]
        wafer = one.parent.found if one.parent and one.is_spot else None
        if wafer and draft.name.startswith(
            f"{draft.wafer} ("
        ):  # the wafer may be given by its code
            body["name"] = wafer.name[:170] + draft.name.removeprefix(draft.wafer or "")
        if one.found:
            body["name"], process = (
                one.found.name,
                self.context.lineage(one.found.id).sample.process,
            )
            # Computed samples are named by formula, and so may be films: a name is not enough.
            is_pointed_at = (
                one.parent or draft.code or coded_id(draft.name) or "recommendation_id" in body
            )
            if process != "computed" or is_pointed_at:
                body.setdefault("process", process)
        return body

    def _count_steps(self, one: PlannedSample, entry: SampleIn, numbers: list[int]) -> None:
        """A new piece's treatments count on from its parent's."""
        parent = one.parent.lineage if one.parent else None
        first = len(parent.all_treatments) if parent else 0
        if parent and one.is_spot:
            first = parent.first_step
        elif parent and entry.cut_at_step is not None:
            first = entry.cut_at_step
        one.steps = {number: first + count for count, number in enumerate(numbers, 1)}
        if self.is_numbered and numbers != list(one.steps.values()):
            raise BadInput(f"Number the treatments of {entry.name} from {first + 1}, with no gap.")
        self._place_in_history(one, entry, first)

    def _place_in_history(self, one: PlannedSample, entry: SampleIn, first_step: int) -> None:
        steps = (one.parent if one.parent and one.is_spot else one).steps or {}
        for measurement in () if self.is_numbered else entry.measurements:
            if measurement.step is not None:
                measurement.step = steps.get(measurement.step, first_step)
