"""From a bare camera to a model and back, in Chromium, through the real daemon on the simulator."""

import signal
import tomllib

import numpy as np
from playwright.sync_api import expect

from sinterwatch.labels.store import Labels
from sinterwatch.passwords import hash_password
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import WatchSettings
from tests.support.broker import wait_until
from tests.support.browser import watched_page
from tests.support.daemon import sinterwatch
from tests.support.plant import EVENTS, STATE

LABELS = 30
PASSWORD = "for the walk"
# Too few normal pallets come together to clear an alarm, and no alarm can sound without a model.
CONFIG = f"""
[web.logins]
shift-a = "{hash_password(PASSWORD)}"

[archive]
min_free_gigabytes = 0

[cameras.strand1]
source = "sim://?speed=30&fps=3&size=240x180&period=12&states=normal:3,under:3,over:3"
alarms = {{ thickness_limits = [0, 1], min_evenness = 0 }}
"""


def test_from_a_bare_camera_to_a_trusted_model_and_back(start_daemon, broker, browser):
    listener = broker.subscriber()
    daemon = start_daemon(CONFIG)
    labels = Labels(daemon.state_dir)
    with watched_page(browser, daemon.web_url) as page:
        sign_in(page)
        see_that_there_is_no_model(page, listener)
        aim(page, daemon)
        wait_until(lambda: labels.archive.usage().frames > LABELS)
        label(page, labels)

        open_view(page, "Models")
        sinterwatch("retrain", "--config", daemon.config, "--camera", "strand1")
        assert not listener.bodies(EVENTS, event="raised")
        promote(page, listener)
        acknowledge_the_first_alarm(page, listener)
        roll_back(page, listener)

        page.goto("/history/actions?limit=500")
        done = page.locator("tr", has_text="shift-a").locator("td:nth-child(3)").all_inner_texts()
        steps = ["sign in", "label", "promote", "acknowledge", "rollback"]
        assert list(dict.fromkeys(reversed(done))) == steps
    assert daemon.log.count("daemon ready") == 1
    assert daemon.stop() == 0


def open_view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    page.wait_for_load_state()


def expect_picture(page, name):
    picture = page.get_by_alt_text(name)
    wait_until(lambda: picture.evaluate("picture => picture.naturalWidth"))


def sign_in(page):
    page.goto("/")
    page.get_by_label("Name").fill("shift-a")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def see_that_there_is_no_model(page, listener):
    expect(page.locator(".camera .state:visible")).to_contain_text("no model")
    expect_picture(page, "The live picture")
    assert listener.wait_for(STATE, quality="no_model")[0]["state"] == "unknown"


def aim(page, daemon):
    open_view(page, "Aim")
    expect_picture(page, "The camera's picture")
    box = page.get_by_alt_text("The camera's picture").bounding_box()
    for handle, (x, y) in zip(page.locator(".handle").all(), DEFAULT_FACE.corners, strict=True):
        handle.hover()
        page.mouse.down()
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        page.mouse.up()

    def lines_once_right():
        lines = page.locator("#config-lines").inner_text()
        corners = tomllib.loads(lines)["cameras"]["strand1"]["face"]["corners"]
        return lines if np.allclose(corners, DEFAULT_FACE.corners, atol=0.002) else None

    lines = wait_until(lines_once_right)
    expect_picture(page, "The straightened face")
    expect(page.get_by_text("Not in use yet")).to_be_visible()
    daemon.config.write_text(f"{CONFIG}\n{lines}\n")
    daemon.process.send_signal(signal.SIGHUP)
    expect(page.get_by_text("In use now")).to_be_visible()


def label(page, labels):
    """These are model-labelled: the key that is pressed follows from the red layer's thickness."""
    open_view(page, "Label")
    pressed = {}
    for _ in range(LABELS):
        shown = page.locator("#labelling [name=frame]").input_value()
        layer = measure(labels.archive.frame(shown), WatchSettings(face=DEFAULT_FACE))
        key = "1" if layer.thickness > 0.35 else "2" if layer.thickness > 0.15 else "3"
        pressed[shown] = {"1": "under", "2": "normal", "3": "over"}[key]
        with page.expect_navigation():
            page.keyboard.press(key)
    assert {frame: label.name for frame, label in labels.current().items()} == pressed
    assert (len(pressed), len(set(pressed.values()))) == (LABELS, 3)


def promote(page, listener):
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#version-v1 .tag")).to_have_text("running")
    judged = listener.wait_for(STATE, quality="good", count=18)
    right = [(v["state"] == "under") == (v["red_layer"]["thickness"] > 0.35) for v in judged]
    assert np.mean(right) > 0.8
    expect(page.locator("#running")).to_contain_text(judged[0]["model"])


def acknowledge_the_first_alarm(page, listener):
    expect(page.locator("#alarm-line.high.unacknowledged")).to_be_visible()
    page.locator("#alarm-line").click()
    alarm = page.locator(".alarm", has_text="strand1/abnormal")
    alarm.get_by_role("link", name="Frame").click()
    expect_picture(page, "The whole frame")
    expect(page.locator(".state.abnormal")).to_be_visible()

    open_view(page, "Live")
    alarm.get_by_role("button", name="Acknowledge").click()
    expect(alarm).to_contain_class("acknowledged")
    listener.wait_for(EVENTS, alarm="strand1/abnormal", event="acknowledged", user="shift-a")


def roll_back(page, listener):
    open_view(page, "Models")
    without_model = len(listener.bodies(STATE, quality="no_model"))
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("button", name="Promote")).to_be_visible()
    listener.wait_for(STATE, quality="no_model", count=without_model + 1)
    open_view(page, "Live")
    expect(page.locator(".camera .state:visible")).to_contain_text("no model")
