"""Connections to the record. Reads see one snapshot; writes happen one at a time, durably."""

import sqlite3
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import TypeVar

from pydantic_core import from_json, to_json
from sqlalchemy import Engine, create_engine, event, exc, make_url
from sqlalchemy.orm import Session, sessionmaker

from alloyloop.errors import BadInput
from alloyloop.lab.storage import revisions

_LOCK_TIMEOUT_S = 60
K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
_MAX_SILENCE_S = 30  # PostgreSQL takes the lock from a writer that is silent for longer
_WRITE_LOCK = 0x416C6C6F  # any number will do, if every process uses the same one

json_bytes = partial(to_json, inf_nan_mode="null")


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (exc.ArgumentError, ValueError):
            raise BadInput(
                "Write the database's URL as postgresql://user@host:port/name."
            ) from None
        if self.url.drivername in ("postgres", "postgresql"):
            self.url = self.url.set(drivername="postgresql+psycopg")
        # With a single connection, this process's writers queue in its pool and never poll a lock.
        self.writer = self._engine(pool_size=1, max_overflow=0)
        self._impatient = self._engine(pool_size=1, max_overflow=40)
        if self.sqlite_file:
            self.sqlite_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.reader = self._engine(pool_size=8, max_overflow=40)
            _on_connect(self.writer, "journal_mode = WAL", "synchronous = FULL", "foreign_keys = 1")
            # The worker checkpoints long before this, so that no request has to.
            _on_connect(self.writer, "wal_autocheckpoint = 20000", "journal_size_limit = 16000000")
            _on_connect(self.reader, "query_only = 1")
            _on_begin(self.writer, "BEGIN IMMEDIATE")
            _on_begin(self.reader, "BEGIN")
            _on_begin(self._impatient, "PRAGMA busy_timeout = 0")
        else:
            self.reader = self._engine(
                isolation_level="REPEATABLE READ", execution_options={"postgresql_readonly": True}
            )
            _on_begin(
                self.writer,
                f"SELECT set_config('lock_timeout', '{_LOCK_TIMEOUT_S}s', true), "
                f"set_config('idle_in_transaction_session_timeout', '{_MAX_SILENCE_S}s', true), "
                f"set_config('tcp_user_timeout', '{_MAX_SILENCE_S}s', true), "
                f"pg_advisory_xact_lock({_WRITE_LOCK})",
            )
            _on_begin(self._impatient, "SET LOCAL lock_timeout = 1")
        self._writes = sessionmaker(self.writer, expire_on_commit=False)
        event.listen(self._writes, "before_commit", revisions.tick)

    @property
    def sqlite_file(self) -> Path | None:
        return Path(self.url.database or "") if self.url.drivername == "sqlite" else None

    def reading(self) -> Session:
        return Session(self.reader)

    def write_session(self, by: str) -> Session:
        """A session that takes the write lock at its first query. The caller commits."""
        return self._writes(info={"by": by})

    @contextmanager
    def writing(self, by: str) -> Iterator[Session]:
        with self.write_session(by) as db:
            yield db
            db.commit()

    @contextmanager
    def housekeeping(self) -> Iterator[Session]:
        """A write that changes nothing that an open page shows, so the clock stays."""
        with Session(self.writer, info={"by": "worker"}) as db, db.begin():
            yield db

    @contextmanager
    def without_waiting(self) -> Iterator[Session]:
        """For one statement that may as well be skipped. A held lock raises `OperationalError`."""
        with Session(self._impatient) as db, db.begin():
            yield db

    def checkpoint(self) -> None:
        """Move SQLite's log into its main file, holding up no one."""
        if self.sqlite_file:
            with closing(self.reader.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").close()

    def close(self) -> None:
        for engine in self.reader, self.writer, self._impatient:
            engine.dispose()

    def _engine(self, **options: object) -> Engine:
        if self.sqlite_file:
            options["connect_args"] = {"timeout": _LOCK_TIMEOUT_S, "isolation_level": None}
        else:
            options |= {"connect_args": {"connect_timeout": 10}, "pool_pre_ping": True}
        return create_engine(
            self.url,
            json_serializer=lambda value: json_bytes(value).decode(),
            json_deserializer=from_json,
            hide_parameters=True,
            pool_timeout=_LOCK_TIMEOUT_S,
            **options,
        )


def chunks(items: Sequence[T], size: int = 2000) -> Iterator[Sequence[T]]:
    """Slices small enough for an IN clause."""
    return (items[start : start + size] for start in range(0, len(items), size))


def once_per_snapshot(read: Callable[[Session, K], T]) -> Callable[[Session, K], T]:
    """Let the models that train on one snapshot share a result, which none of them may change.

    A session that writes reads afresh each time.
    """

    @wraps(read)
    def shared(db: Session, key: K) -> T:
        if "by" in db.info:
            return read(db, key)
        if (slot := (read, key, db.connection().get_transaction())) not in db.info:
            db.info[slot] = read(db, key)
        return db.info[slot]

    return shared


def author(db: Session) -> str:
    """The person or token on whose behalf this session writes."""
    return db.info["by"]


def _on_connect(engine: Engine, *pragmas: str) -> None:
    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows only ASCII.
        connection.create_function("lower", 1, lambda s: s and s.lower(), deterministic=True)


def _on_begin(engine: Engine, statement: str) -> None:
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(statement))
