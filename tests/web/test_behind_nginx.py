"""One open page on the real daemon behind nginx, while the stream and then the daemon fail."""

import os

from playwright.sync_api import expect

from sinterwatch.passwords import hash_password
from tests.support.broker import free_port
from tests.support.browser import watched_page
from tests.support.mjpeg import mjpeg_camera
from tests.support.nginx import nginx_in_front

# Holds the dispatcher for as long as a file exists, as a disk that hangs would.
STALL = """
import os, sys, time
if "run" in sys.orig_argv:
    from sinterwatch.service.dispatcher import Dispatcher
    def tick(self, tick=Dispatcher._tick):
        while os.path.exists(os.environ["STALL"]):
            time.sleep(0.1)
        tick(self)
    Dispatcher._tick = tick
"""


def test_an_open_page_tells_each_failure_and_recovers(start_daemon, browser, tmp_path):
    port, stall = free_port(), tmp_path / "stall"
    (tmp_path / "sitecustomize.py").write_text(STALL)
    env = {"STALL": str(stall), "PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    config = f"""
        web.logins.shift-a = "{hash_password("a password")}"
        [cameras.strand1]
        source = "http://127.0.0.1:{port}/video"
    """
    daemon = start_daemon(config, env=env)
    with (
        nginx_in_front(tmp_path / "nginx", daemon.web_url) as url,
        watched_page(browser, url, ignore_https_errors=True) as page,
    ):
        tile, banner = page.locator("#tiles a").first, page.get_by_role("alert")
        live_view = page.get_by_alt_text("The live picture", exact=True)
        with mjpeg_camera(port=port):
            page.goto("/")
            page.get_by_label("Name").fill("shift-a")
            page.get_by_label("Password").fill("a password")
            page.keyboard.press("Enter")
            expect(live_view).to_be_visible()
            assert all(cookie["secure"] for cookie in page.context.cookies())

        expect(tile.locator(".state.fault")).to_contain_text("no frames")
        expect(page.get_by_alt_text("The live picture, not current")).to_be_visible()
        alarm = page.locator(".alarm", has_text="strand1/camera_fault")
        alarm.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_contain_class("acknowledged")
        expect(tile).to_contain_class("alarmed high")
        with mjpeg_camera(port=port):
            expect(live_view).to_be_visible()

        stall.touch()
        expect(banner).to_contain_text("STALE")
        expect(page.locator("#health").get_by_text("connected")).to_be_hidden()
        stall.unlink()
        expect(banner).to_have_count(0)

        assert daemon.stop() == 0
        expect(banner).to_contain_text("CONNECTION LOST")
        page.get_by_role("link", name="Label").click()  # nginx would show a page of its own
        expect(page.get_by_role("status")).to_contain_text("no connection")
