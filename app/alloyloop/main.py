"""The web application."""

import mimetypes
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import DEFAULT_EXCLUDED_CONTENT_TYPES, GZipMiddleware

from alloyloop import folders
from alloyloop.api import routes as api
from alloyloop.formats import eln
from alloyloop.lab.samples import exports
from alloyloop.lab.storage import lab_settings
from alloyloop.lab.storage.database import Database
from alloyloop.pages import routes as pages
from alloyloop.settings import Settings
from alloyloop.web.errors import ErrorReply, handle_errors
from alloyloop.web.guards import with_body_limit, with_headers

# Python reads these from the Windows registry, where they can be wrong. Browsers then refuse them.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = FastAPI(title="Alloyloop", version=version("alloyloop"), openapi_url=None)
    app.state.settings, app.state.database = settings, database
    app.state.cached_pages = {}
    with database.reading() as db:
        app.state.practice = lab_settings.is_practice(db)

    token = Depends(HTTPBearer(auto_error=False))  # for the reference; `web.access` checks it
    refusals: dict[int | str, dict] = {"4XX": {"model": ErrorReply, "description": "Refused"}}
    for router in api.ROUTERS:
        app.include_router(router, prefix="/api/v1", dependencies=[token], responses=refusals)
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=folders.STATIC))

    handle_errors(app)
    app.add_middleware(with_body_limit)
    zipped = (*DEFAULT_EXCLUDED_CONTENT_TYPES, exports.MEDIA_TYPES["xlsx"], eln.MEDIA_TYPE)
    app.add_middleware(
        GZipMiddleware, minimum_size=20_000, compresslevel=1, exclude_content_types=zipped
    )
    app.add_middleware(with_headers)
    return app
