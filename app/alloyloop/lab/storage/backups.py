"""One archive of a whole lab: a zip that holds it as a SQLite database, whatever it ran on.

An archive from an earlier version is therefore opened by the ordinary migrations.
"""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, LargeBinary, delete, exc, func, select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict
from alloyloop.folders import sqlite_url
from alloyloop.lab.storage import lab_settings, schema
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.base import Base, Entered, now
from alloyloop.lab.tables.definitions import Definition
from alloyloop.lab.tables.learning import Job, Worker

_MEMBER = "lab.sqlite3"
_SCRATCH = ".unfinished-"


def write(database: Database, archive: Path, by: str) -> None:
    """Back up a live lab. The archive appears only once it is whole."""
    if archive.exists():
        raise Conflict(f"{archive} already exists.")
    archive.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _scratch(database, archive.parent) as folder:
        snapshot, packed = Path(folder, _MEMBER), Path(folder, "archive.zip")
        if database.sqlite_file:
            schema.copy_file(database.sqlite_file, snapshot)
        else:
            with closing(_opened(snapshot)) as copy:
                _copy_rows(database, copy)
        packed.touch(0o600)
        with packed.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
                zipped.write(snapshot, _MEMBER)
            file.flush()
            os.fsync(file.fileno())
        packed.replace(archive)
    with database.writing(by) as db:
        lab_settings.write(db, "backup", {"at": now().isoformat()})


def restore(database: Database, archive: Path) -> None:
    """Load an archive into an empty lab, all or nothing."""
    with _scratch(database, _restore_folder(database)) as folder:
        try:
            with zipfile.ZipFile(archive) as zipped:
                source = _opened(Path(zipped.extract(_MEMBER, folder)))
        except (zipfile.BadZipFile, zlib.error, KeyError, exc.DatabaseError) as error:
            raise BadInput(f"{archive.name} is damaged, or is not an Alloyloop backup.") from error
        with closing(source):
            with source.housekeeping() as db:
                # They belong to the lab that was backed up. Its backup job would prune its folder.
                db.execute(delete(Worker))
                db.execute(delete(Job).filter_by(kind="backup"))
            (_copy_within_sqlite if database.sqlite_file else _copy_rows)(source, database)


def delete_leftovers(database: Database, backup_folder: Path) -> None:
    """The copies of the lab that killed backups and restores left. A live one holds its lock."""
    for parent in {backup_folder, _restore_folder(database)}:
        for copy in parent.glob(f"{_SCRATCH}*/{_MEMBER}"):
            with suppress(OSError):  # which a held lock raises too
                with FileLock(copy.with_name("lock"), timeout=0):
                    pass
                shutil.rmtree(copy.parent)


def last_made(db: Session) -> datetime | None:
    noted = lab_settings.read(db, "backup")
    return datetime.fromisoformat(noted["at"]) if noted else None


def is_empty(connection: Connection) -> bool:
    """Whether no one has entered anything. The built-in definitions are always there."""
    entered = [table for table in Entered.__subclasses__() if table is not Definition]
    return not any(connection.scalar(select(table.id).limit(1)) for table in entered)


@contextmanager
def _scratch(database: Database, parent: Path) -> Iterator[str]:
    delete_leftovers(database, parent)
    with (
        tempfile.TemporaryDirectory(
            dir=parent, prefix=_SCRATCH, ignore_cleanup_errors=True
        ) as folder,
        FileLock(Path(folder, "lock")),
    ):
        yield folder


def _restore_folder(database: Database) -> Path:
    return database.sqlite_file.parent if database.sqlite_file else Path(tempfile.gettempdir())


def _opened(file: Path) -> Database:
    database = Database(sqlite_url(file))
    schema.migrate(database)
    return database


@contextmanager
def _emptied(target: Database) -> Iterator[Connection]:
    with target.writer.begin() as writing:
        if not is_empty(writing):
            raise Conflict("This lab is not empty. Restore into a new folder or database.")
        for table in reversed(Base.metadata.sorted_tables):
            writing.execute(table.delete())
        yield writing


def _copy_within_sqlite(source: Database, target: Database) -> None:
    """No row passes through Python."""
    try:
        with _emptied(target) as writing:
            writing.exec_driver_sql("ATTACH ? AS backup", (str(source.sqlite_file),))
            for table in Base.metadata.sorted_tables:
                names = ", ".join(f'"{column.name}"' for column in table.columns)
                rows = f"SELECT {names} FROM backup.{table.name}"
                writing.exec_driver_sql(f"INSERT INTO main.{table.name} ({names}) {rows}")
    finally:
        target.writer.dispose()  # which lets go of the backup


def _copy_rows(source: Database, target: Database) -> None:
    with source.reader.connect() as reading, _emptied(target) as writing:
        for table in Base.metadata.sorted_tables:
            heavy = any(isinstance(column.type, LargeBinary) for column in table.columns)
            in_order = select(table).order_by(*table.primary_key)  # a wafer before its spots
            rows = reading.execute(in_order.execution_options(yield_per=10 if heavy else 2000))
            for some in rows.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in some])
            if (
                writing.dialect.name == "postgresql"
                and (key := table.autoincrement_column) is not None
            ):
                sequence = func.pg_get_serial_sequence(table.name, key.name)
                writing.execute(select(func.setval(sequence, func.max(key))))
