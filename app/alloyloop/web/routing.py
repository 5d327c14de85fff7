"""Routes that check access first and run in one transaction.

An endpoint is a plain function that asks for `Reading` or `Writing`. It runs on one thread from
its first query to its commit, so an answer is sent only once the write is durable.
"""

import asyncio
import functools
import hashlib
import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from alloyloop.errors import BadInput, Conflict, Link, Question
from alloyloop.lab import time_zone
from alloyloop.lab.storage import receipts
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.bookkeeping import Receipt
from alloyloop.settings import Settings
from alloyloop.web import access, forms, live
from alloyloop.web.waiting import NotYet


async def _database(request: Request) -> Database:
    return request.app.state.database


async def _settings(request: Request) -> Settings:
    return request.app.state.settings


async def _reading(request: Request) -> Session:
    request.state.db = request.app.state.database.reading()
    return request.state.db


async def _writing(request: Request) -> Session:
    db = request.state.db = request.app.state.database.write_session(request.state.caller.name)
    db.info["attempt"] = await _attempt(request)
    return db


Reading = Annotated[Session, Depends(_reading)]
Writing = Annotated[Session, Depends(_writing)]
Lab = Annotated[Database, Depends(_database)]  # for work that takes several transactions
Setup = Annotated[Settings, Depends(_settings)]


def new_router(tag: str | None = None) -> APIRouter:
    """With a tag, its routes are listed under that heading in the REST reference."""
    return APIRouter(route_class=_Route, tags=[tag] if tag else None)


class _Route(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., object], **options: Any) -> None:
        plain = not inspect.iscoroutinefunction(endpoint)
        super().__init__(path, _in_transaction(endpoint) if plain else endpoint, **options)
        if inspect.iscoroutinefunction(inspect.unwrap(endpoint)) and _opens_session(self.dependant):
            raise TypeError(
                f"{endpoint.__name__} takes Reading or Writing, so it must be a plain def: "
                "nothing would commit or close the session of an async def."
            )

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        handler = super().get_route_handler()

        def admit(request: Request) -> ZoneInfo | None:
            with request.app.state.database.reading() as db:
                access.admit(request, db, access.needed(self.endpoint, request.method))
                live.note_pulse(request, db)
                return time_zone.read(db)

        async def guarded(request: Request) -> Response:
            time_zone.use(await run_in_threadpool(admit, request))  # before the body is read
            return await live.answer(request, handler)

        return guarded


def _opens_session(dependant: Dependant) -> bool:
    return dependant.call in (_reading, _writing) or any(
        map(_opens_session, dependant.dependencies)
    )


def _in_transaction(endpoint: Callable[..., object]) -> Callable[..., object]:
    def transact(arguments: dict[str, object]) -> object:
        db = next((value for value in arguments.values() if isinstance(value, Session)), None)
        if db is None:
            return endpoint(**arguments)
        with db:
            attempt = db.info.get("attempt")
            if attempt and (receipt := receipts.find(db, attempt)):
                return _replayed(receipt, attempt)
            answer = endpoint(**arguments)
            if "by" in db.info and isinstance(answer, Response):
                answer.headers["X-Saved"] = "true"  # a page then drops its draft
            if attempt:
                secret = getattr(endpoint, "answers_a_secret", False)
                receipts.keep(db, attempt, {"secret": True} if secret else _replayable(answer))
            if "by" in db.info:
                db.commit()
            return answer

    @functools.wraps(endpoint)
    async def run(**arguments: object) -> object:
        while True:
            try:
                return await run_in_threadpool(transact, arguments)
            except NotYet as waiting:
                await asyncio.sleep(waiting.pause_s)

    return run


def _replayable(answer: object) -> dict[str, object]:
    if not isinstance(answer, Response):
        return {"json": to_jsonable_python(answer)}
    content = bytes(answer.body).decode()
    return {
        "response": {
            "content": content,
            "status_code": answer.status_code,
            "headers": dict(answer.headers),
        }
    }


def _replayed(receipt: Receipt, attempt: receipts.Attempt) -> object:
    earlier = receipt.answer
    if receipt.request_sha256 != attempt.request_sha256:
        if not attempt.from_page:
            raise BadInput("This key was already used for a different request.", "Idempotency-Key")
        question = Question(
            "Your first try was saved, although no answer came back. "
            "What you have changed since is not saved.",
            "Idempotency-Key",
            {"new": "Save this as well, as another entry"},
        )
        if saved := earlier.get("response", {}).get("headers", {}).get("hx-redirect"):
            question.link = Link(saved, "Open what was saved, to correct it")
        raise question
    if "secret" in earlier:
        raise Conflict("This was already done, and its secret is shown only once.")
    return Response(**earlier["response"]) if "response" in earlier else earlier["json"]


async def _attempt(request: Request) -> receipts.Attempt | None:
    key = request.headers.get("idempotency-key")
    if not key or request.method != "POST":
        return None
    content = hashlib.sha256(f"{request.url.path}?{request.url.query}".encode())
    if "form" in request.headers.get("content-type", ""):
        for name, value in (await forms.fields_of(request)).multi_items():
            content.update(name.encode())
            if isinstance(value, UploadFile):
                content.update(await value.read())
                await value.seek(0)
            else:
                content.update(repr(value).encode())
    else:
        content.update(await request.body())
    caller, from_page = request.state.caller, "hx-request" in request.headers
    # A draft outlasts a sign-in, so a page's key belongs to the person.
    owner = f"person {caller.person_id}" if from_page and caller.person_id else caller.credential_id
    return receipts.Attempt(f"{owner} {key} ", content.hexdigest(), from_page)


def never_replayed(endpoint: access.Endpoint) -> access.Endpoint:
    """For a route whose answer holds a secret, which must not be stored. A retry is refused."""
    vars(endpoint)["answers_a_secret"] = True
    return endpoint
