"""Playwright fixtures for tests of the HTML pages."""

import os
import shutil
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="session")
def browser():
    """Launch $CHROMIUM, or else `chromium` from PATH. Skip the test if there is neither."""
    from playwright.sync_api import sync_playwright

    executable_path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not executable_path:
        pytest.skip("Chromium not found: set CHROMIUM or add chromium to PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=["--disable-gpu"])


@pytest.fixture
def open_page(browser):
    """Return a context manager that opens a page and checks it on exit.

    The check fails on console output, a JavaScript error, a dialog, a request outside the page's
    URL, or horizontal overflow of the viewport.
    """

    @contextmanager
    def open_checked_page(path_or_url, width=1280):
        url = path_or_url if isinstance(path_or_url, str) else path_or_url.as_uri()
        errors = []

        def dismiss_dialog(dialog):
            errors.append(dialog.message)
            dialog.dismiss()

        def check_request(request):
            if url not in request.url:
                errors.append(request.url)

        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", dismiss_dialog)
        page.on("request", check_request)
        try:
            page.goto(url)
            page.wait_for_selector("main[data-rendered]")
            yield page
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        finally:
            page.close()
            assert not errors

    return open_checked_page
