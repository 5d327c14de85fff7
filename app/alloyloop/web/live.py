"""Open pages ask every second or so whether the record has moved on. Mostly it has not."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy.orm import Session

from alloyloop.lab.storage import revisions

_REDRAWN_EVERY_S = 20  # ages grow, and workers fall silent, without any write
_SHARED_FOR_S = 1.5
_SHARED_PAGES = {"/?", "/?wall=true"}  # open all day on many screens, and alike within a role


@dataclass
class _CachedPage:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    html: bytes = b""
    rendered_at: float = float("-inf")


def note_pulse(request: Request, db: Session) -> None:
    """The pulse is a page's version: the record's clock, and the time in steps of 20 seconds.

    It is read before the page's data, so that a write in between is never missed.
    """
    if request.method == "GET" and not request.url.path.startswith("/api/"):
        request.state.pulse = f"{revisions.clock(db)}-{int(time.time() / _REDRAWN_EVERY_S)}"


async def answer(request: Request, render: Callable[[Request], Awaitable[Response]]) -> Response:
    """Nothing for a page that is up to date; one rendering for all dashboards that ask at once."""
    seen = request.headers.get("x-pulse")
    if seen and seen == getattr(request.state, "pulse", None):
        return Response(status_code=204)
    address = f"{request.url.path}?{request.url.query}"
    if not seen or address not in _SHARED_PAGES:
        return await render(request)
    cached = request.app.state.cached_pages.setdefault(
        (address, request.state.caller.role), _CachedPage()
    )
    async with cached.lock:
        if time.monotonic() - cached.rendered_at > _SHARED_FOR_S:
            rendered_at = time.monotonic()
            request.state.caller = replace(request.state.caller, name="")
            cached.html, cached.rendered_at = bytes((await render(request)).body), rendered_at
    return HTMLResponse(cached.html)
