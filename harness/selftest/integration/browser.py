"""Debian's headless Chromium, and a page that fails its test on any error or request to a network."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "there is no Chromium; run ci/setup --tests"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextlib.contextmanager
def watched_page(browser, width=1280, height=800, **options):
    complaints = []
    with browser.new_context(viewport={"width": width, "height": height}, offline=True, **options) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append("a dialog opened"), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith("file:") or complaints.append(request.url))
        yield page
    assert not complaints


def visit(page, folder, address=""):
    """Loads the dashboard anew, and waits until it is drawn."""
    page.goto("about:blank")
    page.goto(f"{(folder / 'index.html').as_uri()}#{address}")
    page.wait_for_selector("main:not([aria-busy]) h1", state="attached")
