"""Files that instrument PCs send. Each goes to the sample that its name gives, or waits."""

import re
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Literal

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict, NotFound, Question, Refusal
from alloyloop.formats.numbers import is_number
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.pipeline import IsScan
from alloyloop.formats.table import read_table
from alloyloop.formats.xrd import images, read_scan
from alloyloop.formats.xrd.header import names_position
from alloyloop.formats.xrd.scan import Axis
from alloyloop.lab.fields import Entry, Id, Positive
from alloyloop.lab.imports import copies, diffraction, preview, storing
from alloyloop.lab.imports.existing import coded_id
from alloyloop.lab.imports.planning import plan
from alloyloop.lab.imports.plans import ImportPlan, Upload
from alloyloop.lab.measurements import calibrations, patterns
from alloyloop.lab.measurements.fitting import File, FitOptions
from alloyloop.lab.recordings import recordings
from alloyloop.lab.storage import files, history
from alloyloop.lab.storage.database import Database, author
from alloyloop.lab.tables.base import get, now
from alloyloop.lab.tables.imports import Arrival, ArrivalStatus
from alloyloop.lab.tables.samples import CODE_PREFIX, Measurement, Sample
from alloyloop.lab.tables.wafers import Wafer
from alloyloop.lab.wafers.pattern_maps import PatternOptions, holds_spots
from alloyloop.suffixes import SCAN_SUFFIXES
from alloyloop.validation import validate

_CODE = re.compile(rf"(?<![A-Z]){CODE_PREFIX[:-1]}[-_ ]?(\d{{6,9}})(?!\d)", re.IGNORECASE)


class Destination(Entry):
    sample_id: Id
    axis: Axis | None = None  # for a scan that does not say
    wavelength: Positive | None = None
    scan: Id | None = Field(None, description="Which of the file's scans, from 1.")
    changed_values: Literal["replace", "add"] | None = Field(
        None, description="Whether a table's values are corrections or repeats, where they differ."
    )
    other_copy: Literal["move", "keep"] | None = Field(
        None, description="Where the same file is already on another sample."
    )


def page(
    db: Session, status: ArrivalStatus | None, offset: int, limit: int
) -> tuple[list[Arrival], int]:
    wanted = select(Arrival).filter_by(status=status) if status else select(Arrival)
    total = db.scalar(wanted.with_only_columns(func.count(Arrival.id))) or 0
    return list(db.scalars(wanted.order_by(Arrival.id.desc()).offset(offset).limit(limit))), total


def receive(database: Database, by: str, path: str, content: bytes) -> Arrival:
    """Keep a file first and place it second, so that no fault loses it. A repeat adds nothing."""
    path, content = diffraction.to_keep(database, by, path, content)
    path = "".join(filter(str.isprintable, path))[-500:]
    with database.writing(by) as db:
        file = files.store(db, path, content)
        arrival = db.scalar(select(Arrival).filter_by(file_id=file.id))
        if arrival is None:
            arrival = Arrival(file=file, path=path, status="waiting", created_by=author(db))
            arrival.message = "It has not been read yet."
            db.add(arrival)
            db.flush()
            copies.supersede_its_beginning(db, arrival.id)
            copies.settle_renaming(db, arrival, _ids_in(file.name))
    if arrival.status != "waiting":
        return arrival
    if claimed := recordings.claim(database, by, arrival, content):
        return claimed
    sample_id = None
    try:
        if images.is_calibration(path):
            return diffraction.keep_calibration(database, arrival.id, content)
        sample_id = _sample_named_in(arrival.file.name)
        return attach(database, by, arrival.id, Destination(sample_id=sample_id), unattended=True)
    except Refusal as refusal:
        with database.writing(by) as db:
            arrival = get(db, Arrival, arrival.id)
            if arrival.status == "waiting":
                arrival.message = f"Waiting. {refusal}"
                arrival.sample_id = None if isinstance(refusal, NotFound) else sample_id
        return arrival


def attach(
    database: Database, by: str, arrival_id: int, to: Destination, unattended: bool = False
) -> Arrival:
    """An axis and a wavelength that are given here are remembered for the file's sender."""
    with database.reading() as db:
        arrival = get(db, Arrival, arrival_id)
        if arrival.status == "attached" and arrival.sample_id == to.sample_id:  # a retry
            return arrival
        sample = get(db, Sample, to.sample_id, "sample_id")
        beginning = copies.beginning_of(db, _waiting(db, arrival_id))
        upload = Upload(arrival.file.name, arrival.file.content)
        is_wafer = db.get(Wafer, sample.id) is not None
        calibration = calibrations.of(db, arrival.created_by)
        moved = copies.to_move(db, arrival, sample.id, to.other_copy)
    if sample.state != "live":
        raise BadInput(f"{sample.code} is archived.", "sample_id")
    options = Options(sample=sample.code, changed_values=to.changed_values)
    said = {"instrument": arrival.created_by, "axis": to.axis, "wavelength": to.wavelength}
    scan = calibrations.as_pattern(File(upload.name, upload.content), calibration, to.scan)
    planned, on_spots = None, ""
    if holds_spots(scan, is_wafer):
        on_spots = diffraction.add_spots(
            database, by, sample.id, scan, validate(PatternOptions, said)
        )
    elif planned := _as_table(database, upload, options, beginning):
        _check_is_of(sample, planned, unattended)
        storing.run(database, by, upload, planned.options)
    elif is_wafer and unattended:
        raise BadInput(f"{sample.code} is a wafer, and the file does not say which spot this is.")
    elif unattended and (heading := _foreign_heading(scan)):
        raise BadInput(
            f"Its first column is “{heading[:40]}”, so it may not be a diffraction scan."
        )
    started_at = now()
    with database.writing(by) as db:
        copies.supersede_its_beginning(db, arrival_id, sample.id)
        measurement_id, is_new = None, bool(planned.changes_anything if planned else on_spots)
        if not (planned or on_spots):
            _waiting(db, arrival_id)
            fitted = patterns.attach(db, sample.id, scan, validate(FitOptions, said))
            measurement_id, is_new = fitted.id, fitted.created_at >= started_at
        for other in moved:
            copies.take_back(
                db, get(db, Arrival, other.id), f"Moved to {sample.code}, under its new name."
            )
        message = "Added to" if is_new else "Nothing was added, since it is already on"
        links = {"sample_id": sample.id, "measurement_id": measurement_id}
        arrival = get(db, Arrival, arrival_id)
        return copies.settle(
            db,
            arrival,
            "attached",
            f"{message} {sample.code}, {sample.name}. {on_spots}".strip(),
            **links,
        )


def dismiss(db: Session, arrival_id: int, undo: bool = False) -> Arrival:
    arrival = get(db, Arrival, arrival_id)
    if arrival.status not in ("waiting", "dismissed"):
        raise Conflict(f"This file is already {arrival.status}.")
    history.edit(db, arrival, None, status="waiting" if undo else "dismissed")
    return arrival


def sample_called(db: Session, name_or_code: str) -> int:
    if sample_id := coded_id(name_or_code):
        return sample_id
    named = func.lower(Sample.name) == name_or_code.strip().lower()
    ids = db.scalars(select(Sample.id).where(named, Sample.state == "live").limit(2)).all()
    if len(ids) != 1:
        how_many = "Several samples have" if ids else "No sample has"
        raise BadInput(f"{how_many} this name. Give the sample's code.", "sample_id")
    return ids[0]


def _ids_in(file_name: str) -> set[int]:
    return set(map(int, _CODE.findall(file_name))) - {0}


def _sample_named_in(file_name: str) -> int:
    ids = _ids_in(file_name)
    if len(ids) != 1:
        count = "several sample codes" if ids else "no sample code"
        raise BadInput(f"Its name holds {count}.")
    return ids.pop()


def _as_table(
    database: Database, upload: Upload, options: Options, beginning: Arrival | None
) -> ImportPlan | None:
    """None for what may be a diffraction scan. A table corrects its own beginning unasked."""
    if PureWindowsPath(upload.name).suffix.lower() in {*SCAN_SUFFIXES, *images.SUFFIXES}:
        return None
    try:
        if beginning and beginning.import_id and not options.changed_values:
            planned = plan(
                database, upload, options.model_copy(update={"changed_values": "replace"})
            )
            with database.reading() as db:
                own = set(
                    db.scalars(select(Measurement.id).filter_by(import_id=beginning.import_id))
                )
            if (
                sum(len(own.intersection(x.replaces)) for x in planned.extensions.values())
                == planned.counts.corrections
            ):
                return planned
        planned = preview.plan(database, upload, options)
    except IsScan:
        return None
    return planned if planned.parsed.sheet.recognised else None


def _foreign_heading(upload: File) -> str:
    """A sender's remembered axis must not turn any two columns of numbers into a pattern."""
    if read_scan(upload.name, upload.content).axis:
        return ""
    for above, row in pairwise(read_table(upload.content).rows):
        if is_number(row.cells[0]) and not is_number(above.cells[0]):
            first = above.cells[0]
            says_nothing = not first[:1].isalpha() or first.lower() == "x"  # a comment, or "x y"
            is_heading = len(above.cells) > 1 and not says_nothing
            return first if is_heading and not names_position(" ".join(above.cells)) else ""
    return ""


def _check_is_of(sample: Sample, planned: ImportPlan, unattended: bool) -> None:
    """Refuse a table that needs a person to look at it."""
    planned.parsed.require_samples()
    if planned.problems.blocking:
        first, *rest = planned.problems.in_order()
        if first.option == "changed_values":
            differences = [one.message for one in rest if one.row and one.severity == "note"]
            answers = {"replace": "Corrections: replace the old", "add": "Repeats: keep both"}
            raise Question(" ".join([*differences[:3], first.message]), first.option, answers)
        raise storing.Blocked(planned)
    sheet = planned.parsed.sheet
    name_at = sheet.place("name")
    names = {name.casefold() for name in sheet.cells(name_at)} if name_at is not None else set()
    others = (names & planned.parsed.known.samples) - {sample.name.casefold()}
    wholes = [step.found and step.found.id for step in planned.samples if not step.parent]
    if wholes != [sample.id] or (others and unattended):
        raise BadInput(f"It is not about {sample.code} alone. Preview it as a table.")


def _waiting(db: Session, arrival_id: int) -> Arrival:
    arrival = get(db, Arrival, arrival_id)
    if arrival.status != "waiting":
        raise Conflict(f"This file is already {arrival.status}.")
    return arrival
