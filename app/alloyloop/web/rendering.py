"""Turning templates into pages."""

import hashlib
import time
from functools import cache
from urllib.parse import quote

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from alloyloop import folders
from alloyloop.lab import time_zone
from alloyloop.web import display
from alloyloop.web.definitions import Definitions

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(folders.TEMPLATES),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= display.FILTERS


def compile_templates() -> None:
    """Ahead of time and without hurry, so that no one's first visit to a page pays for it."""
    for name in templates.list_templates():
        time.sleep(0.03)
        templates.get_template(name)


def page(request: Request, template: str | list[str], **context: object) -> HTMLResponse:
    """Of a list of templates, the first that exists is used."""
    caller = getattr(request.state, "caller", None)
    around = {
        "request": request,
        "who": caller,
        "can_write": bool(caller and caller.may("operator")),
        "defined": Definitions(request),
        "practice": request.app.state.practice,
    }
    found = templates.select_template([template] if isinstance(template, str) else template)
    return HTMLResponse(found.render(around | context))


def redirect(request: Request, path: str) -> Response:
    """Send the browser to a page, as after a form is saved."""
    if "hx-request" in request.headers:
        return Response(status_code=204, headers={"HX-Redirect": quote(path, safe="/?&=%#+")})
    return RedirectResponse(path, 303)


def reload() -> Response:
    """Show the page that the form was on, afresh."""
    return Response(status_code=204, headers={"HX-Refresh": "true"})


def download(content: bytes, name: str, media_type: str = "application/octet-stream") -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


@cache
def static_url(name: str) -> str:
    """The address changes with the content, so browsers may keep what they fetch."""
    digest = hashlib.sha256((folders.STATIC / name).read_bytes()).hexdigest()
    return f"/static/{name}?v={digest[:10]}"


templates.globals |= {"static_url": static_url, "time_zone": time_zone}
