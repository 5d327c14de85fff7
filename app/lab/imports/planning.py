"""What a table would add to the record, and what stands in its way. Stores nothing."""

import gc
import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import Refusal
from app.formats.samples.pipeline import Reading, read_samples
from app.formats.samples.reading import Draft, Options, Problems
from app.lab import chambers, samples, summary
from app.lab.database import Database
from app.lab.entries import SampleIn
from app.lab.imports import hardware, mappings
from app.lab.imports.existing import Existing, Found, gist
from app.lab.imports.wafers import with_wafers
from app.lab.tables.base import Json
from app.lab.tables.chambers import Chamber
from app.lab.tables.imports import Import
from app.lab.tables.samples import Property, StoredFile, code
from app.science.composition import normalised, worst_difference

Report = Callable[[float, str], object]

_FLAGS_LISTED = 20
_FILLABLE = {
    "deposition": "guns",
    "nominal_at_percent": "nominal_at_percent",
    "notes": "notes",
    "tags": "tags",
}


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes

    @classmethod
    def pasted(cls, text: str) -> "Upload":
        """Named by its content, so that two pasted maps are not taken for one wafer."""
        content = text.encode()
        return cls(f"pasted {hashlib.sha256(content).hexdigest()[:6]}.txt", content)


@dataclass(slots=True)
class Step:
    """One sample of the table, and what becomes of it."""

    draft: Draft
    wafer: "Step | None" = None
    found: Found | None = None  # the sample that is already there
    checked: samples.Checked | None = None
    measurements: list[Json] = field(default_factory=list)  # those that a found sample lacks
    fills: Json = field(default_factory=dict)  # fields that a found sample has empty
    sample_id: int | None = None


@dataclass
class Plan:
    reading: Reading
    steps: list[Step] = field(default_factory=list)  # wafers come before their spots
    set_ups: list[tuple[hardware.SetUp, Chamber]] = field(default_factory=list)

    @property
    def problems(self) -> Problems:
        return self.reading.problems

    @property
    def counts(self) -> dict[str, int]:
        new = [step.checked for step in self.steps if step.checked and not step.found]
        found = [step for step in self.steps if step.found]
        extended = [step for step in found if step.measurements or step.fills]
        return {
            "new_samples": len(new),
            "extended_samples": len(extended),
            "unchanged_samples": len(found) - len(extended),
            "measurements": sum(len(one.measurements) for one in new)
            + sum(len(step.measurements) for step in extended),
            "flagged_samples": sum(bool(one.sample["flags"]) for one in new),
        }


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A large table makes millions of objects and no cycles. Looking for them adds a third."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_collecting()
def plan(
    database: Database, upload: Upload, options: Options, report: Report = lambda *_: None
) -> Plan:
    with database.reading() as db:
        report(0, "Reading the table")
        name = _first_name(db, upload)
        planned = Plan(read_samples(upload.content, name, options, mappings.known(db)))
        if not planned.problems.blocking:
            _Planner(database, db, planned, options).run(report)
    return planned


def _first_name(db: Session, upload: Upload) -> str:
    """Nameless samples are named after their file, and a copy of it must name them the same."""
    digest = hashlib.sha256(upload.content).hexdigest()
    same = (
        select(StoredFile.name)
        .join(Import)
        .where(StoredFile.sha256 == digest, Import.state == "live")
    )
    return db.scalar(same.order_by(Import.id).limit(1)) or upload.name


class _Planner:
    def __init__(self, database: Database, db: Session, planned: Plan, options: Options) -> None:
        self.database, self.db, self.plan, self.options = database, db, planned, options
        self.problems, self.context = planned.problems, summary.Context(db)
        self.flagged = 0
        self.fitters: dict[str, hardware.Fitter] = {}
        for name, unit in planned.reading.new_properties.items():
            self.context.properties[name.casefold()] = Property(name=name, unit=unit)

    def run(self, report: Report) -> None:
        steps: dict[int, Step] = {}
        for draft, wafer in with_wafers(self.plan.reading.drafts, self.problems):
            steps[id(draft)] = Step(draft, steps[id(wafer)] if wafer else None)
        self.plan.steps = list(steps.values())
        self._find_chambers([s.draft for s in self.plan.steps if "deposition" in s.draft.body])
        existing = Existing(self.db)
        self._find_samples(existing)
        if self.problems.blocking:
            return
        held = existing.readings([step.found.id for step in self.plan.steps if step.found])
        for at, step in enumerate(self.plan.steps):
            if at % 1000 == 0:
                report(0.2 + 0.4 * at / len(steps), f"Checking {len(steps):,} samples")
            with self._blaming(step.draft):
                self._check(step, held)
        if self.flagged > _FLAGS_LISTED:
            self.problems.note(f"{self.flagged:,} samples will be flagged. The first are listed.")

    def _find_chambers(self, runs: list[Draft]) -> None:
        existing, columns = chambers.every(self.db), self.plan.reading.sheet.columns
        default = self.options.chamber
        if not default and (unnamed := [draft for draft in runs if not draft.chamber]):
            default = hardware.default_chamber(existing, unnamed, self.problems)
        by_name = {chamber.name.casefold(): chamber for chamber in existing}
        homeless = defaultdict(list)
        for draft in runs:
            draft.chamber = draft.chamber or default
            if draft.chamber and draft.chamber.casefold() not in by_name:
                homeless[draft.chamber.casefold()].append(draft)
        # New chambers are built and rolled back, so that their runs are checked like any others.
        with self.database.write_session("preview") as rehearsal:
            for name, drafts in homeless.items():
                with self._blaming(drafts[0]):
                    set_up = hardware.set_up(drafts[0].chamber or "", drafts, columns)
                    by_name[name] = self.context.adopt(set_up.build(rehearsal))
                    self.plan.set_ups.append((set_up, by_name[name]))
            rehearsal.expunge_all()
        self.fitters = {name: hardware.Fitter(one, columns) for name, one in by_name.items()}

    def _find_samples(self, existing: Existing) -> None:
        whole = [step.draft.body.get("name", "") for step in self.plan.steps if not step.wafer]
        namesakes = Counter(map(str.casefold, whole))
        for step in self.plan.steps:
            body = step.draft.body
            if step.wafer is None:
                with self._blaming(step.draft):
                    name = body.get("name")
                    count = namesakes[name.casefold()] if name else 1
                    step.found = existing.sample(name, step.draft.code, count)
            elif step.wafer.found:
                step.found = existing.spot(step.wafer.found.id, body["x_mm"], body["y_mm"])

    def _check(self, step: Step, held: dict[int, Counter[Hashable]]) -> None:
        body, found, wafer = dict(step.draft.body), step.found, step.wafer
        if "deposition" in body:
            body["deposition"] = self.fitters[(step.draft.chamber or "").casefold()].deposition(
                step.draft
            )
        if wafer and wafer.found:
            body["parent_id"] = wafer.found.id
            if body["name"].startswith(f"{step.draft.wafer} ("):  # which may be the wafer's code
                body["name"] = wafer.found.name[:170] + body["name"].removeprefix(step.draft.wafer)
        if known := found or (wafer and wafer.found):
            body = {"name": known.name, "process": known.process} | body
        entry = SampleIn.model_validate(body)
        step.checked = samples.check(self.context, entry)
        if found:
            self._extend(step, found, entry, step.checked, held[found.id])
        if (flags := step.checked.sample["flags"]) and (not found or step.measurements):
            self.flagged += 1
            if self.flagged <= _FLAGS_LISTED:
                self.problems.note(
                    f"{entry.name} will be flagged. {' '.join(flags)}", step.draft.row
                )

    def _extend(
        self,
        step: Step,
        found: Found,
        entry: SampleIn,
        checked: samples.Checked,
        held: Counter[Hashable],
    ) -> None:
        if found.state != "live":
            self.problems.note(f"{found.name} is archived, and stays so.", step.draft.row)
            return
        if what := _contradiction(found, entry, checked):
            message = f"{found.name} is already there as {code(found.id)}, with {what}."
            if found.version > 1 and found.import_id:
                self.problems.note(f"{message} The edited sample stands.", step.draft.row)
            else:
                advice = "If this row is another sample, give it another name."
                self.problems.error(f"{message} {advice}", step.draft.row)
        for measurement in checked.measurements:
            key = gist(measurement["entry"])
            held[key] -= 1
            if held[key] < 0:
                step.measurements.append(measurement)
        empty = {name for name, column in _FILLABLE.items() if not getattr(found, column)}
        step.fills = {name: getattr(entry, name) for name in empty if getattr(entry, name)}

    @contextmanager
    def _blaming(self, draft: Draft) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.problems.error(str(refusal), draft.row, self._heading(refusal.field.split(".")))
        except ValidationError as invalid:
            for error in invalid.errors()[:3]:
                message = str(error.get("ctx", {}).get("error") or f"{error['msg']}.")
                self.problems.error(message, draft.row, self._heading(list(error["loc"])))

    def _heading(self, path: list) -> str | None:
        sheet = self.plan.reading.sheet
        for heading, column in zip(sheet.headings, sheet.columns, strict=True):
            if column.role in path and (not column.of or column.of in path):
                return heading
        return None


def _contradiction(found: Found, entry: SampleIn, checked: samples.Checked) -> str:
    """Why a row may not be about the sample that has its name."""
    if entry.process != found.process:
        return f"the process {found.process}"
    if checked.run and found.guns and _settings(checked.run["guns"]) != _settings(found.guns):
        return "other gun settings"
    aims = [normalised(aim) for aim in (entry.nominal_at_percent, found.nominal_at_percent) if aim]
    return "another formula" if len(aims) == 2 and worst_difference(*aims) > 0.5 else ""


def _settings(guns: Json) -> Json:
    return {name: (setting["power_w"], setting.get("angle")) for name, setting in guns.items()}
