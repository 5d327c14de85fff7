"""Open pages ask every second or so whether the record has moved on. Mostly it has not."""

import time

from fastapi import Request

from app.lab import revisions

_REDRAWN_EVERY_S = 20  # ages grow, and workers fall silent, without any write


def is_unchanged(request: Request) -> bool:
    """Note the record's pulse for the page being drawn, and compare it with the one last drawn."""
    if request.method != "GET" or request.url.path.startswith("/api/"):
        return False
    with request.app.state.database.reading() as db:
        request.state.pulse = f"{revisions.clock(db)}-{int(time.time() / _REDRAWN_EVERY_S)}"
    return request.headers.get("x-pulse") == request.state.pulse
