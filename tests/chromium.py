"""A real browser, found on PATH or at ALLOYLOOP_TEST_CHROMIUM."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.needs import require

DESKTOP = {"width": 1360, "height": 900}
TABLET = {"width": 768, "height": 1100}
PHONE = {"width": 375, "height": 800}
_DROPPED_BY_THE_TEST = ("ERR_CONNECTION_RESET", "Failed to fetch")


@contextmanager
def launched():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    path = os.environ.get("ALLOYLOOP_TEST_CHROMIUM") or next(filter(None, found), None)
    require(path, "needs Chromium on PATH, or its path in ALLOYLOOP_TEST_CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def tab(browser, server, role="admin", **options):
    """A page that is signed in, unless `role` is None, and that must stay free of errors."""
    context = browser.new_context(**{"base_url": server.url, "viewport": DESKTOP} | options)
    if role:
        context.add_cookies(
            [{"name": "alloyloop", "value": server.session(role), "url": server.url}]
        )
    context.set_default_timeout(20_000)
    page, faults = context.new_page(), []

    def note_error(message):
        refusal = any(f"status of {status}" in message.text for status in (401, 409, 422, 429))
        refusal |= any(said in message.text for said in _DROPPED_BY_THE_TEST)
        if message.type == "error" and not refusal:
            faults.append(message.text)

    def note_stranger(request):
        if request.url.startswith("http") and not request.url.startswith(server.url):
            faults.append(f"asked for {request.url}")

    page.on("console", note_error)
    page.on("request", note_stranger)
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    context.close()
    assert not faults, faults
