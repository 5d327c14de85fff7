"""Pattern files: keeping one with its sample, and fitting it again."""

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.xrd import read_scan
from alloyloop.formats.xrd.scan import Scan
from alloyloop.lab.definitions.conditions import ConditionsIn
from alloyloop.lab.fields import Entry, Line, Moment, Step
from alloyloop.lab.measurements import diffraction_settings, measurements
from alloyloop.lab.measurements.diffraction import DiffractionIn, FitRecord
from alloyloop.lab.measurements.diffraction_settings import Instrument
from alloyloop.lab.measurements.fitting import File, FitOptions, Fitted, fitter
from alloyloop.lab.measurements.stacks import stack_of
from alloyloop.lab.storage import files
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.samples import Measurement, Sample, StoredFile


class ScanDetails(Entry):
    """What a pattern takes like any other measurement; see `MeasurementEntry`."""

    step: Step | None = Field(None, description="How many treatments the film had had.")
    measured_at: Moment | None = None
    note: Line = ""
    conditions: ConditionsIn = Field(default_factory=dict)

    def added_to(self, entry: DiffractionIn) -> DiffractionIn:
        sent = self.model_dump(include=set(ScanDetails.model_fields), exclude_defaults=True)
        return entry.model_copy(update=sent)


def answered(db: Session, options: FitOptions, sample: Sample | None = None) -> FitOptions:
    """The options, with what is remembered of their instrument, and the run's substrate."""
    filled: dict[str, object] = {}
    if sample and "substrate" in sample.conditions:
        filled["substrate"] = str(sample.conditions["substrate"])
    if known := _instrument(db, options.instrument):
        filled |= {"axis": known.axis, "wavelength": known.wavelength}
    return options.model_copy(update={k: v for k, v in filled.items() if not getattr(options, k)})


def remember_answers(db: Session, options: FitOptions, used: FitRecord) -> None:
    """Only what a person said is remembered, and never what one file happened to say."""
    if options.instrument and (options.axis or options.wavelength):
        wavelength = options.wavelength or used.wavelength
        axis = options.axis or used.axis
        if wavelength or axis != "two_theta":
            answers = Instrument(name=options.instrument, axis=axis, wavelength=wavelength)
            diffraction_settings.remember(db, answers)


def tried(db: Session, file: File, options: FitOptions, blank: File | None) -> Fitted:
    """A fit that is not stored."""
    return fitter(answered(db, options), blank).fit_scan(read_scan(*file))


def attach(
    db: Session,
    sample_id: int,
    file: File,
    options: FitOptions | None = None,
    blank: File | None = None,
    details: ScanDetails | None = None,
) -> Measurement:
    """Fit a pattern and add it to a sample. One with no peak is kept too, with the reason.

    If the sample has that scan already, under any file name, it is refitted and not added again.
    """
    given = options or FitOptions.model_validate({})
    sample = get(db, Sample, sample_id)
    using = fitter(answered(db, given, sample), blank, _stored_id(db, blank), stack_of(db, sample))
    fitted = using.fit_scan(read_scan(*file))
    entry = details.added_to(fitted.entry()) if details else fitted.entry()
    stored = files.store(db, *file)
    remember_answers(db, given, fitted.record)
    same = select(Measurement).filter_by(sample_id=sample_id, kind="diffraction", state="live")
    for earlier in db.scalars(same.join(StoredFile).filter_by(sha256=stored.sha256)):
        if has_pattern(earlier):
            return measurements.edit(db, earlier.id, None, keeping_label(earlier, entry))
    return measurements.add(db, sample_id, entry, stored.id).measurement


def refit(
    db: Session,
    measurement_id: int,
    version: int,
    options: FitOptions,
    blank: File | None = None,
    without_blank: bool = False,
) -> Measurement:
    """What the options leave out stays as it was. So does a label given by hand.

    A new axis or wavelength also corrects the instrument's, if the old one was the instrument's.
    """
    measurement = get(db, Measurement, measurement_id)
    before = record_of(measurement)
    blank_id = _stored_id(db, blank) or (None if without_blank else before.blank_file_id)
    fitted = fitted_again(db, measurement, options, blank_id)
    after = fitted.record
    known = _instrument(db, after.instrument)
    was_recalled = known and (known.axis, known.wavelength) == (before.axis, before.wavelength)
    typed = options.axis == after.axis != before.axis or (
        options.wavelength == after.wavelength != before.wavelength
    )
    if typed and (was_recalled or options.instrument):
        remember_answers(db, options.model_copy(update={"instrument": after.instrument}), after)
    entry = keeping_label(measurement, fitted.entry())
    return measurements.edit(db, measurement_id, version, entry)


def fitted_again(
    db: Session, measurement: Measurement, changes: FitOptions, blank_id: int | None
) -> Fitted:
    """A new fit with the stored options, but for `changes` and the present substrate and layers."""
    record = record_of(measurement)
    stored = record.model_dump(include={"axis", "wavelength", "instrument", "substrate"})
    stored["window_from"], stored["window_to"] = record.window
    sample = get(db, Sample, measurement.sample_id)
    changes = answered(db, changes, sample)
    options = FitOptions(**stored | changes.model_dump(exclude_none=True))
    blank = stored_file(db, blank_id) if blank_id else None
    return fitter(options, blank, blank_id, stack_of(db, sample)).fit_scan(_scan(db, measurement))


def fit_of(db: Session, measurement: Measurement) -> Fitted:
    """The whole pattern and its fitted curves, which are cheaper to work out than to store."""
    record = record_of(measurement)
    blank = stored_file(db, record.blank_file_id) if record.blank_file_id else None
    using = fitter(FitOptions(**record.model_dump(include={"axis", "wavelength"})), blank)
    return Fitted.of(using.read_scan(_scan(db, measurement))[0], using.blank, record)


def has_pattern(measurement: Measurement) -> bool:
    return bool(measurement.file_id) and "fit" in measurement.entry


def record_of(measurement: Measurement) -> FitRecord:
    if not has_pattern(measurement):
        raise BadInput("This measurement has no pattern.")
    return FitRecord.model_validate(measurement.entry["fit"])


def keeping_label(old: Measurement, entry: DiffractionIn) -> DiffractionIn:
    """A new fit of a measurement, with what a person said of the old one."""
    kept = {name: old.entry.get(name) for name in ("label", "label_reason")}
    kept["confirmed"] = old.confirmed and entry.fwhm == old.entry.get("fwhm")
    return entry.model_copy(update=kept)


def stored_file(db: Session, file_id: int) -> File:
    stored = get(db, StoredFile, file_id)
    return File(stored.name, stored.content)


def _scan(db: Session, measurement: Measurement) -> Scan:
    assert measurement.file_id
    return read_scan(*stored_file(db, measurement.file_id))


def _stored_id(db: Session, file: File | None) -> int | None:
    return files.store(db, *file).id if file else None


def _instrument(db: Session, name: str | None) -> Instrument | None:
    return diffraction_settings.instruments(db).get(name.casefold()) if name else None
