"""An import before it is stored, and what is kept of it afterwards."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO, NamedTuple

from pydantic import BaseModel, Field

from alloyloop.errors import BadInput, Question, Refusal
from alloyloop.formats.samples.bodies import Draft
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.pipeline import ParsedTable
from alloyloop.formats.samples.problems import Problems
from alloyloop.formats.table import MAX_BYTES
from alloyloop.lab.definitions.conditions import ConditionIn
from alloyloop.lab.definitions.properties import PropertyIn
from alloyloop.lab.imports import hardware
from alloyloop.lab.imports.edits import Edit
from alloyloop.lab.measurements.kind import Measured
from alloyloop.lab.samples.lineage import Lineage, TreatmentRecord
from alloyloop.lab.tables.base import RowState
from alloyloop.lab.tables.chambers import Chamber


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes

    @classmethod
    def read(cls, name: str | None, file: BinaryIO) -> "Upload":
        """Refuses an oversized file before it is held in memory or kept."""
        content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise BadInput(f"A file can have at most {MAX_BYTES // 10**6} MB.", "file")
        return cls(name or "", content)

    @classmethod
    def pasted(cls, text: str) -> "Upload":
        """Named by its content, so that two pasted maps are not taken for one wafer."""
        content = text.encode()
        return cls(f"pasted {hashlib.sha256(content).hexdigest()[:6]}.txt", content)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


class Found(NamedTuple):
    """The columns of a sample that say whether a row is about it."""

    id: int
    name: str
    state: RowState
    version: int
    failed: bool
    x_mm: float | None
    y_mm: float | None
    import_id: int | None
    recommendation_id: int | None


@dataclass(slots=True)
class Extension:
    """What a table does to a sample that is already there."""

    treatments: list[TreatmentRecord] = field(default_factory=list)
    measurements: list[Measured] = field(default_factory=list)
    replaces: list[int] = field(default_factory=list)  # the measurements that those correct
    edits: list[Edit] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.treatments or self.measurements or self.edits)


@dataclass(slots=True, eq=False)
class PlannedSample:
    """One sample of the table, and what becomes of it."""

    draft: Draft
    parent: "PlannedSample | None" = None
    generation: int = 0
    found: Found | None = None  # the sample that is already there
    lineage: Lineage | None = None  # the sample as it will be, once it has passed the checks
    extension: Extension | None = None
    steps: dict[int, int] | None = None  # by the table's count of its treatments, the record's

    @property
    def is_spot(self) -> bool:
        return bool(self.draft.wafer)


class ImportCounts(BaseModel):
    new_samples: int
    extended_samples: int
    unchanged_samples: int
    measurements: int
    flagged_samples: int
    treatments: int = 0
    filled_fields: int = Field(0, description="Fields of existing samples that were empty.")
    corrections: int = Field(0, description="Fields and measurements that are replaced.")


class ImportChanges(BaseModel):
    """What an undo has to know."""

    chambers: list[int] = []  # those that it set up
    defined: list[str] = []  # the properties and conditions that it started
    keys: list[str] = []  # of the models that its new samples bear on
    replaced: list[int] = []  # measurements
    edits: list[Edit] = []
    overlaps: list[int] = []  # earlier imports that stored some of what its file holds
    history: list[tuple[int, int]] = []  # ranges of the ids of the changes that it or its undo made
    left: list[str] = []  # what its undo could not take back
    # In place of edits, from version 0.1: by sample, its version and the fields that were filled.
    filled: dict[int, list[int | str]] = {}


@dataclass
class ImportPlan:
    parsed: ParsedTable
    options: Options
    file_name: str
    earlier_import_id: int | None  # of the same file
    samples: list[PlannedSample] = field(default_factory=list)  # parents come first
    names: set[str] = field(default_factory=set)  # of those that are no spots, case-folded
    set_ups: list[tuple[hardware.SetUp, Chamber]] = field(default_factory=list)
    definitions: list[PropertyIn | ConditionIn] = field(default_factory=list)
    overlaps: set[int] = field(default_factory=set)
    differences_left: int = 0  # values of the table that the record will go on differing from
    basis: object = None  # see `lab.imports.basis`

    @property
    def problems(self) -> Problems:
        return self.parsed.problems

    def report(self, refusal: Refusal, row: int) -> None:
        """Add a refusal to the problems, under the column that it is about."""
        sheet = self.parsed.sheet
        for one in (refusal, *refusal.others[:2]):
            path, heading = one.field.split("."), None
            for text, column in zip(sheet.headings, sheet.columns, strict=True):
                is_named = column.role in path or (column.role == "condition" and column.of)
                if is_named and (not column.of or column.of in path):
                    heading = heading or text
            advice = " Give the run's time, or a column with the gun's target." * isinstance(
                one, Question
            )
            self.problems.error(f"{one}{advice}", row, heading)

    @property
    def new(self) -> list[Lineage]:
        return [one.lineage for one in self.samples if one.lineage and not one.found]

    @property
    def extensions(self) -> dict[int, Extension]:
        return {one.found.id: one.extension for one in self.samples if one.found and one.extension}

    @property
    def changes_anything(self) -> bool:
        return any(one.extension or not one.found for one in self.samples)

    @cached_property
    def counts(self) -> ImportCounts:
        """Of the finished plan."""
        new, extensions = self.new, list(self.extensions.values())
        either: list[Lineage | Extension] = [*new, *extensions]
        edits = [edit for extension in extensions for edit in extension.edits]
        corrected = sum(edit.is_correction for edit in edits)
        return ImportCounts(
            new_samples=len(new),
            extended_samples=len(extensions),
            unchanged_samples=sum(bool(one.found) for one in self.samples) - len(extensions),
            measurements=sum(len(one.measurements) for one in either),
            flagged_samples=sum(bool(one.flags) for one in new),
            treatments=sum(len(one.treatments) for one in either),
            filled_fields=sum(edit.path[-1] != "role" for edit in edits) - corrected,
            corrections=corrected + sum(len(extension.replaces) for extension in extensions),
        )
