"""A large import. If it runs twice, the second run finds everything there and adds nothing."""

from sqlalchemy.orm import Session

from app.formats.samples.reading import Options
from app.lab import files
from app.lab.imports import storing
from app.lab.imports.plans import Upload
from app.lab.tables.base import Json, get
from app.lab.tables.learning import Job
from app.lab.tables.samples import StoredFile
from app.learning import job_queue

TITLE = "Import a table"
KIND = "table_import"


def request(db: Session, upload: Upload, options: Options) -> Job:
    file = files.store(db, upload.name, upload.content)
    job = job_queue.request(db, KIND, {"file_id": file.id, "options": options.model_dump()})
    db.flush()
    return job


def run(task: job_queue.Task) -> Json:
    with task.database.reading() as db:
        file = get(db, StoredFile, task.parameters["file_id"])
        upload = Upload(file.name, file.content)
    options = Options(**task.parameters["options"])
    return {"import_id": storing.run(task.database, task.by, upload, options, task.report).id}
