"""The handbook's reports of glass formation, which an admin installs: they are not ours to ship."""

import hashlib

from pydantic import BaseModel
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict
from alloyloop.formats.handbook import read_handbook
from alloyloop.lab.storage import files, lab_settings, revisions
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.samples import StoredFile
from alloyloop.science.glass.evidence import Handbook, Process

KEY = "glass:handbook"
URL = (
    "https://raw.githubusercontent.com/fang-ren/Discover_MG_CoVZr/"
    "667a90bc02c3679014e80f04b558d2e3e6cb91b3/machine-learning/datasets/landolt-combined.txt"
)
SHA256 = "13f53cb4014b6bf5af08944dfca4e883daca8504e561f3206593577042445b52"
MAX_BYTES = 5_000_000
_TIMEOUT_S = 20


class HandbookFile(BaseModel):
    file_id: int
    name: str
    sha256: str
    compositions: dict[Process, int]


def install(db: Session, name: str, content: bytes) -> HandbookFile:
    if len(content) > MAX_BYTES:
        raise BadInput(f"The handbook file can have at most {MAX_BYTES // 10**6} MB.", "file")
    counts = {process: len(reports) for process, reports in read_handbook(content).items()}
    file = files.store(db, name, content)
    setting = HandbookFile(file_id=file.id, name=file.name, sha256=file.sha256, compositions=counts)
    lab_settings.write(db, "handbook", setting.model_dump())
    revisions.touch(db, KEY)
    return setting


def installed(db: Session) -> HandbookFile | None:
    setting = lab_settings.read(db, "handbook")
    return HandbookFile.model_validate(setting) if setting else None


def require(db: Session) -> HandbookFile:
    if setting := installed(db):
        return setting
    raise Conflict(
        "This needs the handbook's reports. An admin can install them from a file or by download, "
        "on the page /glass/handbook."
    )


def read(db: Session) -> Handbook:
    return read_handbook(get(db, StoredFile, require(db).file_id).content)


def fetch_and_install(database: Database, by: str, mirror: str | None = None) -> HandbookFile:
    """Download the published file, and only then take the write lock."""
    content = _downloaded(mirror or URL)
    with database.writing(by) as db:
        return install(db, URL.rpartition("/")[2], content)


def _downloaded(url: str) -> bytes:
    import httpx

    content = b""
    try:
        with httpx.stream("GET", url, timeout=_TIMEOUT_S, follow_redirects=True) as reply:
            for chunk in reply.raise_for_status().iter_bytes():
                if len(content := content + chunk) > MAX_BYTES:
                    break
    except httpx.HTTPError as error:
        cause = "the site could not be reached"
        if isinstance(error, httpx.HTTPStatusError):
            cause = f"the site answered with error {error.response.status_code}"
        raise Conflict(
            f"The download failed: {cause}. Fetch the file on another computer and upload it."
        ) from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise Conflict("The download's checksum is wrong, so nothing was installed.")
    return content
