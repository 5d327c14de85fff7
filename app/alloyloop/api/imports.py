import json
from typing import Annotated, Literal

from fastapi import File, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import AliasPath, BeforeValidator, Field, JsonValue, SkipValidation
from pydantic_core import to_json

from alloyloop.api import bundle
from alloyloop.api.jobs import JobRow
from alloyloop.api.shapes import EnteredOut, Out
from alloyloop.errors import BadInput
from alloyloop.formats import eln
from alloyloop.formats.samples.known import SavedMapping
from alloyloop.formats.samples.options import Line, Options
from alloyloop.formats.samples.problems import Problem
from alloyloop.jobs import table_import
from alloyloop.lab.chambers.entries import ChamberIn
from alloyloop.lab.definitions.conditions import ConditionIn
from alloyloop.lab.fields import Entry
from alloyloop.lab.imports import collector, mappings, preview, storing, undoing
from alloyloop.lab.imports.plans import ImportCounts, Upload
from alloyloop.lab.samples import exports, finding
from alloyloop.lab.tables.base import LARGEST_ID, get
from alloyloop.lab.tables.imports import Import
from alloyloop.web.access import Who, base_url
from alloyloop.web.rendering import download
from alloyloop.web.routing import Lab, Reading, Writing, new_router

router = new_router("Import and export")


def _from_json(sent: object) -> object:
    try:
        return json.loads(sent) if isinstance(sent, str) else sent
    except ValueError:
        raise BadInput('Write this as JSON, such as {"P1": "Ti power (W)"}.') from None


class TableIn(Options):
    file: UploadFile
    mapping: Annotated[
        dict[Line, Line], BeforeValidator(_from_json, json_schema_input_type=str)
    ] = Field({}, description='JSON such as {"Leistung 1": "Ti power (W)", "T": "ignore"}.')

    @property
    def upload(self) -> Upload:
        return Upload.read(self.file.filename, self.file.file)

    @property
    def options(self) -> Options:
        return Options(**self.model_dump(exclude={"file"}))


SentTable = Annotated[TableIn, File()]


class Paging(Entry):
    offset: int = Field(0, ge=0, le=LARGEST_ID)
    limit: int = Field(50, ge=1, le=1000)


class ImportPage(Paging):
    undone: bool | None = None


class ExportQuery(finding.SampleFilter):
    format: exports.Kind | Literal["eln"] = "csv"


class Preview(Out):
    ready: bool = Field(description="False while there is an error or an open question.")
    format: str
    columns: list[preview.ColumnSeen]
    samples: SkipValidation[list[preview.SampleSeen]]
    problems: list[Problem]
    counts: ImportCounts | None
    new_chambers: list[ChamberIn]
    new_properties: dict[str, str]
    new_conditions: list[ConditionIn]


class ImportOut(EnteredOut):
    file_id: int
    options: dict[str, JsonValue]
    counts: ImportCounts
    left: list[str] = Field(
        [], validation_alias=AliasPath("changes", "left"), description="What an undo has left."
    )


class ImportList(Out):
    total: int
    items: list[ImportOut]


@router.post("/imports/preview", response_model=Preview)
@collector.paused()
def preview_import(lab: Lab, table: SentTable) -> Response:
    """Stores nothing. A question names the `option` that answers it."""
    planned = preview.plan(lab, table.upload, table.options)
    planned.parsed.require_samples()
    ready = not planned.problems.blocking
    reply = Preview(
        ready=ready,
        format=planned.parsed.sheet.format,
        columns=preview.columns(planned),
        samples=list(preview.samples(planned)),
        problems=planned.problems.in_order(),
        counts=planned.counts if ready else None,
        new_chambers=preview.new_chambers(planned),
        new_properties={name: one.unit for name, one in planned.parsed.new.properties.items()},
        new_conditions=[one for one in planned.definitions if isinstance(one, ConditionIn)],
    )
    # The samples are plain JSON already, and the model's own serialiser would copy each.
    return Response(to_json(dict(reply)), media_type="application/json")


@router.post("/imports", status_code=201)
def add_import(lab: Lab, who: Who, table: SentTable) -> ImportOut:
    """Stores all of the table or none. A repeat adds nothing and gives the first import."""
    return ImportOut.of(storing.run(lab, who.name, table.upload, table.options))


@router.post("/imports/jobs", status_code=202)
def start_import(db: Writing, table: SentTable) -> JobRow:
    """The same as a job, whose progress and `import_id` are at /jobs/{id}."""
    return JobRow.of(table_import.request(db, table.upload, table.options))


@router.get("/imports")
def list_imports(db: Reading, wanted: Annotated[ImportPage, Query()]) -> ImportList:
    found, total = undoing.page(db, wanted.offset, wanted.limit, wanted.undone)
    return ImportList.of({"total": total, "items": found})


@router.get("/imports/{import_id:int}")
def read_import(db: Reading, import_id: int) -> ImportOut:
    return ImportOut.of(get(db, Import, import_id))


@router.post("/imports/{import_id:int}/undo")
def undo_import(db: Writing, import_id: int, even_later_work: bool = False) -> ImportOut:
    """409 if later work, or a later file's samples, would go too and that is not confirmed."""
    return ImportOut.of(undoing.undo(db, import_id, even_later_work))


@router.get("/imports/mappings")
def list_saved_mappings(db: Reading) -> list[SavedMapping]:
    return mappings.saved(db)


@router.delete("/imports/mappings/{mapping_id:int}", status_code=204)
def forget_mapping(db: Writing, mapping_id: int) -> None:
    mappings.forget(db, mapping_id)


@router.get("/samples/export", response_class=Response)
def export_samples(
    request: Request, db: Reading, wanted: Annotated[ExportQuery, Query()]
) -> Response:
    """Every sample that matches, with its wafer spots, as a table or an .eln bundle."""
    if wanted.format == "eln":
        name = f"{'simulated-' * request.app.state.practice}samples"
        chosen = bundle.selection(db, wanted)
        return StreamingResponse(
            bundle.write(request.app.state.database, chosen, name, base_url(request)),
            media_type=eln.MEDIA_TYPE,
            headers={"Content-Disposition": f"attachment; filename={name}.eln"},
        )
    content = exports.file(db, wanted, wanted.format)
    return download(
        content, exports.file_name(db, wanted.format), exports.MEDIA_TYPES[wanted.format]
    )
