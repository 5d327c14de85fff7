"""A wafer's patterns: taking an upload as it comes, and then fitting and placing its scans."""

import io
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.xrd import batch, images
from alloyloop.formats.xrd.batch import Member, Skipped, SpotScan
from alloyloop.formats.xrd.header import place_in_name
from alloyloop.formats.xrd.positions import PositionTable, read_positions
from alloyloop.lab.measurements import calibrations, fitting, patterns
from alloyloop.lab.measurements.diffraction import FitRecord
from alloyloop.lab.measurements.fitting import File, FitOptions
from alloyloop.lab.measurements.stacks import stack_of
from alloyloop.lab.storage import files
from alloyloop.lab.storage.database import Database
from alloyloop.lab.wafers import placing, spots
from alloyloop.lab.wafers.placing import PlacedEntry
from alloyloop.lab.wafers.spots import Placement
from alloyloop.science.wafer.orientation import log_gradients

_MAX_FILES_TRIED = 20  # for a few readable ones, before an upload is accepted
_MAX_BYTES_PER_WRITE = 30_000_000


class PatternOptions(FitOptions, Placement):
    pass


class SkippedFile(BaseModel):
    file: str
    message: str

    @classmethod
    def of(cls, skipped: Skipped) -> "SkippedFile":
        return cls(file=skipped.name[-200:], message=str(skipped.error))


class AcceptedUpload(BaseModel):
    """The stored files of one upload: the parameters of the job that fits them."""

    wafer_id: int
    file_ids: list[int]
    table_id: int | None
    blank_id: int | None
    options: PatternOptions
    problems: list[SkippedFile] = []  # frames that could not be integrated


class WaferFitResult(BaseModel):
    wafer_id: int
    fitted: int
    problems: list[SkippedFile]
    notes: list[str] = []


@dataclass(frozen=True)
class CheckedUpload:
    """An upload whose frames have become patterns, and of which some scans could be placed."""

    wafer_id: int
    uploads: Sequence[File]
    table: File | None
    blank: File | None
    calibration: str | None  # if one came with it
    given: PatternOptions
    answered: PatternOptions
    first_read: FitRecord
    skipped: list[Skipped]


def check(
    database: Database,
    wafer_id: int,
    uploads: Sequence[File],
    options: PatternOptions,
    table: File | None = None,
    blank: File | None = None,
    poni: File | None = None,
) -> CheckedUpload:
    """Ask now for what every file would lack. This can take seconds, and holds no lock."""
    members = batch.members(uploads)
    poni = poni or _calibration_among(members)
    sent_calibration = images.read_calibration(poni.content) if poni else None
    with database.reading() as db:
        wafer = spots.open_wafer(db, wafer_id)
        spots.checked_step(db, wafer, options.step)
        answers = patterns.answered(db, options, wafer)
        calibration = sent_calibration or calibrations.of(db, options.instrument)
    answered = PatternOptions(**answers.model_dump(include=set(PatternOptions.model_fields)))
    skipped: list[Skipped] = []
    if any(images.is_image(member.name) for member in members) and (
        calibration or batch.are_mostly_images(members)
    ):
        uploads, skipped = _with_frames_integrated(members, calibration)
        members = batch.members(uploads)
    if blank:
        blank = calibrations.as_pattern(blank, calibration)
    if not table and (found := batch.table_among(members)):
        table = File(found.name, found.read())
    positions = read_positions(table.content) if table else None
    first_read = _try_some(
        _patterns_among(members, table), positions, fitting.fitter(answered, blank)
    )
    return CheckedUpload(
        wafer_id, uploads, table, blank, sent_calibration, options, answered, first_read, skipped
    )


def holds_spots(file: File, of_a_wafer: bool) -> bool:
    """Whether a file that came with no word of explanation is for a wafer's spots.

    One scan at 0, 0 may be from an instrument that has no stage, unless its name says so too.
    """
    if file.name.lower().endswith(".zip"):
        return True
    read = batch.scans_in(Member(file.name, lambda: file.content))
    places = {one.scan.place for one in read if isinstance(one, SpotScan) and one.scan.place}
    moved = places - {(0, 0)} or place_in_name(file.name)
    return len(places) > 1 or (of_a_wafer and bool(moved))


def accept(db: Session, upload: CheckedUpload) -> AcceptedUpload:
    """Keep the files, and what was said of the instrument."""
    spots.open_wafer(db, upload.wafer_id)
    patterns.remember_answers(db, upload.given, upload.first_read)
    calibrations.remember(db, upload.given.instrument, upload.calibration)
    return AcceptedUpload(
        wafer_id=upload.wafer_id,
        file_ids=[files.store(db, *file).id for file in upload.uploads],
        table_id=files.store(db, *upload.table).id if upload.table else None,
        blank_id=files.store(db, *upload.blank).id if upload.blank else None,
        options=upload.answered,
        problems=list(map(SkippedFile.of, upload.skipped)),
    )


def fit(
    database: Database,
    by: str,
    upload: AcceptedUpload,
    report: Callable[[float, str], object] = lambda *_: None,
) -> WaferFitResult:
    """A file that cannot be used is reported, and the rest go on."""
    with database.reading() as db:
        sent = [patterns.stored_file(db, file_id) for file_id in upload.file_ids]
        table = patterns.stored_file(db, upload.table_id) if upload.table_id else None
        blank = patterns.stored_file(db, upload.blank_id) if upload.blank_id else None
        stack = stack_of(db, spots.open_wafer(db, upload.wafer_id))
    positions = read_positions(table.content) if table else None
    members = _patterns_among(batch.members(sent), table)
    scans, skipped = batch.read_all(
        members, lambda done: report(0.2 * done / len(members), f"Read {done} files")
    )
    placed, unplaced = batch.place(scans, positions, [one.name for one in skipped])

    def count(done: int) -> None:
        report(0.2 + 0.8 * done / len(placed), f"Fitted {done} of {len(placed)} patterns")

    fitter = fitting.fitter(upload.options, blank, upload.blank_id, stack)
    results = fitter.fit_wafer([(place, one.scan) for place, one in placed], count)
    fitted = []
    for (place, one), result in zip(placed, results, strict=True):
        if isinstance(result, BadInput):
            skipped.append(Skipped(one.name, result))
        else:
            fitted.append((place, one, result))
    report(1, "Saving")
    file_ids = _store(database, by, [one for _, one, _ in fitted])
    entries = [
        PlacedEntry(at, entry, file_id)
        for (at, _, entry), file_id in zip(fitted, file_ids, strict=True)
    ]
    notes = []
    if entries:
        counts = positions and log_gradients(
            np.array([*positions.places.values()]), positions.fluorescence
        )
        # The spots appear all at once, so a cancelled or interrupted job leaves none behind.
        with database.writing(by) as db:
            notes = placing.put(
                db, upload.wafer_id, entries, upload.options, fluorescence=counts or None
            )
    problems = sorted(map(SkippedFile.of, [*skipped, *unplaced]), key=lambda one: one.file)
    return WaferFitResult(
        wafer_id=upload.wafer_id,
        fitted=len(entries),
        problems=upload.problems + problems,
        notes=notes,
    )


def _calibration_among(members: Sequence[Member]) -> File | None:
    found = [File(one.name, one.read()) for one in members if images.is_calibration(one.name)]
    if len({file.content for file in found}) > 1:
        raise BadInput("The upload holds several .poni files. Choose the one to use.", "poni")
    return found[0] if found else None


def _with_frames_integrated(
    members: Sequence[Member], calibration: str | None
) -> tuple[list[File], list[Skipped]]:
    """One zip, with each frame's pattern in its place: a hundredth of the size, or less."""
    skipped, frames = [], 0
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as zipped:
        for name, read in members:
            try:
                file = calibrations.as_pattern(File(name, read()), calibration)
            except BadInput as error:
                if error.field == "poni" and not frames:
                    raise
                skipped.append(Skipped(name, error))
            else:
                frames += images.is_image(name)
                zipped.writestr(zipfile.ZipInfo(file.name), file.content, zipfile.ZIP_DEFLATED, 1)
    if not frames:
        raise skipped[0].error
    return [File("integrated frames.zip", packed.getvalue())], skipped


def _patterns_among(members: Sequence[Member], table: File | None) -> list[Member]:
    def is_table(member: Member) -> bool:
        return (
            table is not None
            and member.name.endswith(table.name)
            and member.read() == table.content
        )

    return [one for one in members if not (images.is_calibration(one.name) or is_table(one))]


def _try_some(
    members: Sequence[Member], table: PositionTable | None, fitter: fitting.Fitter
) -> FitRecord:
    """Refuse the upload unless its first few scans can be read and placed."""
    scans, records, faults = [], [], []
    for member in members[:_MAX_FILES_TRIED]:
        for one in batch.scans_in(member):
            try:
                if isinstance(one, Skipped):
                    raise one.error
                records.append(fitter.read_scan(one.scan)[1])
                scans.append(one)
            except BadInput as error:
                faults.append(BadInput(f"{one.name[-100:]}: {error}", error.field or "file"))
        if len({one.scan.place for one in scans}) > 1 or (table and scans):
            break
    if not scans:
        faults.append(BadInput("The upload holds no pattern.", "file"))
        raise next((fault for fault in faults if fault.field != "file"), faults[0])
    tried = {one.name for one in scans} | {one.source for one in scans}
    batch.place(scans, table, [one.name for one in members if one.name not in tried])
    return records[0]


def _store(database: Database, by: str, scans: Sequence[SpotScan]) -> list[int]:
    """In several writes if need be, so that none holds the lock for long."""
    file_ids: list[int] = []
    held, size = [], 0
    for count, one in enumerate(scans, 1):
        held.append(File(one.name, one.read()))
        size += len(held[-1].content)
        if size > _MAX_BYTES_PER_WRITE or count == len(scans):
            with database.writing(by) as db:
                file_ids += [files.store(db, *file).id for file in held]
            held, size = [], 0
    return file_ids
