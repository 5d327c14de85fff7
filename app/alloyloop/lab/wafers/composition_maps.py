"""A wafer's composition map, from a few measured spots to a reading at each."""

from typing import Literal

from pydantic import Field
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.formats.samples.known import Known
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.pipeline import read_samples
from alloyloop.lab.fields import Line
from alloyloop.lab.measurements.compositions import CompositionIn, Technique, Unit
from alloyloop.lab.measurements.fitting import File
from alloyloop.lab.measurements.kind import EarlierValues
from alloyloop.lab.storage import files
from alloyloop.lab.wafers import placing
from alloyloop.lab.wafers.placing import PlacedEntry
from alloyloop.lab.wafers.spots import Placement
from alloyloop.validation import validate

_NOT_FOR_THE_READER = {*Placement.model_fields, "earlier_values"}


class MapOptions(Placement):
    technique: Technique | None = None
    unit: Unit | None = Field(None, description="Where the file does not say.")
    leave_out: Line | None = Field(None, description="Substrate elements, as `Si O`, or `none`.")
    thin_film_corrected: bool | None = None
    position_unit: Literal["mm", "cm", "µm", "nm"] | None = None
    layer: int | None = Field(None, ge=1, le=200, description="Which of several is the film.")
    fractions: bool | None = Field(None, description="Whether 0.4 beside `bal.` is 40%.")
    skip_unknown: bool = Field(False, description="Leave out columns that may not be elements.")
    hidden: Literal["read", "skip"] | None = Field(
        None, description="What to do with a workbook's hidden rows and columns."
    )
    earlier_values: EarlierValues | None = Field(
        None,
        description="For readings that other files gave the same spots. By default they are "
        "replaced, and the history keeps them.",
    )


def add_map(db: Session, wafer_id: int, file: File, options: MapOptions) -> list[str]:
    """Compositions at x and y, from a few spots to a whole map. Gives notes on what was done."""
    answers = options.model_dump(include=set(MapOptions.model_fields) - _NOT_FOR_THE_READER)
    only_compositions = {"usual_units": True, "new_properties": False, "day_first": True}
    reading = read_samples(
        file.content, file.name, Options(**answers, **only_compositions), Known()
    )
    problems = [one for one in reading.problems.in_order() if one.option != "wavelength"]
    for problem in problems:
        if problem.severity != "note":
            row = f"Row {problem.row}: " if problem.row else ""
            raise BadInput(row + problem.message, problem.option or "file")
    found = [
        ((draft.body["x_mm"], draft.body["y_mm"]), validate(CompositionIn, measurement))
        for draft in reading.drafts
        for measurement in draft.body["measurements"]
        if measurement["kind"] == "composition" and {"x_mm", "y_mm"} <= draft.body.keys()
    ]
    if not found:
        raise BadInput("A map needs the columns “x_mm”, “y_mm” and one for each element.", "file")
    if len({draft.wafer for draft in reading.drafts}) > 1:
        raise BadInput("This table holds several wafers. Use Import for it.", "file")
    file_id = files.store(db, *file).id
    entries = [PlacedEntry(place, entry, file_id) for place, entry in found]
    notes = placing.put(db, wafer_id, entries, options, options.earlier_values)
    return [*notes, *(problem.message for problem in problems)]
