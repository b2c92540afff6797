"""The system's Chromium, headless, and kept from calling home."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.broker import WAIT_SECONDS

CONTROL_ROOM = {"width": 1920, "height": 1080}
LAPTOP = {"width": 1366, "height": 650}
TABLET = {"width": 820, "height": 1180}
PHONE = {"width": 390, "height": 700}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "install Debian's chromium"
    expect.set_options(timeout=WAIT_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, url, viewport=CONTROL_ROOM, **options):
    """A tab that must raise no script error, break no policy and load nothing from elsewhere."""
    faults = []
    with browser.new_context(base_url=url, viewport=viewport, **options) as context:
        context.set_default_timeout(WAIT_SECONDS * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        page.on("response", lambda answer: answer.status == 500 and faults.append(answer.url))
        yield page
    assert not faults, faults
