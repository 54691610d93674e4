"""A real browser for the tests of pages: the Chromium on the PATH, driven by Playwright."""

import os
import shutil

import pytest

_FLAGS = ["--disable-gpu", "--disable-background-networking", "--mute-audio"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        program = None
    if not program:
        (pytest.fail if os.environ.get("EMOTK_REQUIRE_BROWSER") else pytest.skip)(
            "needs chromium and playwright"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file offline. The test fails if a page raises an error or asks for anything from a network."""
    contexts, faults = [], []

    def open_page(path, fragment="", width=1200, **settings):
        contexts.append(
            browser.new_context(viewport={"width": width, "height": 800}, offline=True, **settings)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda sent: sent.url.startswith(("file:", "blob:", "data:")) or faults.append(sent)
        )
        page.goto(path.absolute().as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
