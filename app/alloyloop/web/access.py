"""Who is asking, and whether they may. A route is closed to strangers unless it says otherwise."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, Response
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from alloyloop.lab.access import credentials
from alloyloop.lab.access.credentials import Caller
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.people import Role

Need = Role | Literal["nobody"]
Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

SAFE_METHODS = {"GET", "HEAD"}


def needs(role: Need) -> Callable[[Endpoint], Endpoint]:
    """Set the role that a route needs. By default a GET needs a viewer, the rest an operator."""

    def mark(endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["needs"] = role
        return endpoint

    return mark


def needed(endpoint: Callable[..., object], method: str) -> Need:
    return getattr(endpoint, "needs", "viewer" if method in SAFE_METHODS else "operator")


def admit(request: Request, db: Session, role: Need) -> None:
    """Leave the caller in `request.state`, or refuse the request."""
    if request.method not in SAFE_METHODS and _is_cross_site(request):
        raise HTTPException(403, "This was sent from another site, so it was refused.")
    request.state.caller = None
    if role == "nobody":
        return
    caller = request.state.caller = _identified(request, db)
    if caller is None:
        raise HTTPException(
            401, "Sign in, or send a valid API token.", {"WWW-Authenticate": "Bearer"}
        )
    if not caller.may(role):
        raise HTTPException(403, f"This needs the {role} role, and yours is {caller.role}.")


def start_session(request: Request, response: Response, secret: str) -> Response:
    response.set_cookie(
        _cookie_name(request),
        secret,
        max_age=int(credentials.LIFETIMES["session"].total_seconds()),
        httponly=True,
        samesite="lax",
        secure=base_url(request).startswith("https:"),
    )
    return response


def base_url(request: Request) -> str:
    """Where people reach this lab, for links that leave the browser."""
    return (request.app.state.settings.public_url or str(request.base_url)).rstrip("/")


def _cookie_name(request: Request) -> str:
    # Cookies ignore ports, and the practice lab may run beside the real one.
    return "alloyloop_practice" if request.app.state.practice else "alloyloop"


def _identified(request: Request, db: Session) -> Caller | None:
    database: Database = request.app.state.database
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        caller = credentials.caller(db, "token", token.strip())
    else:
        caller = credentials.caller(db, "session", request.cookies.get(_cookie_name(request), ""))
    if caller and caller.last_use_is_stale:
        # Neither a long write nor a full disk may stop people from reading.
        with suppress(OperationalError), database.without_waiting() as writing:
            credentials.update_last_use(writing, caller.credential_id)
    return caller


def _is_cross_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    own = (request.headers.get("host"), urlsplit(base_url(request)).netloc)
    return origin is not None and origin.partition("://")[2] not in own


async def _caller(request: Request) -> Caller:
    return request.state.caller


Who = Annotated[Caller, Depends(_caller)]
