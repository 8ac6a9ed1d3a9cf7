import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.playground import Playground
from tests.servers import missing

PATIENCE_MS = 20_000


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running on this thread."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        missing("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    options = {"executable_path": path, "args": ["--disable-background-networking"]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as own:
        yield own


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it throws, breaks its policy or asks for another host."""
    faults = []

    def open_page(url, **options):
        options = {"viewport": {"width": 1280, "height": 760}} | options
        permissions = ["clipboard-read", "clipboard-write"]
        context = contexts.enter_context(browser.new_context(permissions=permissions, **options))
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.goto(url)
        return page

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with ExitStack() as contexts:
        yield open_page
    assert faults == []


@pytest.fixture
def playground(visit, server):
    return Playground(visit(server.url)).settled()
