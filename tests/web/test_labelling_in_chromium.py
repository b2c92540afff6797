"""Label, the gallery, Models and Aim under a real pointer."""

import shlex
import tomllib

import pytest
from playwright.sync_api import expect

from sinterwatch.config.load import load_config
from sinterwatch.labels.store import Labels
from tests.support.browser import watched_page
from tests.support.daemon import sinterwatch


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as page:
        yield page


def double_click(page, name):
    """The page is quick, so the second click lands on the next one."""
    button = page.get_by_role("button", name=name)
    with page.expect_navigation():
        button.click()
    button.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_rolls_back_one_step(page, plant, registry):
    for name in ("v1", "v2"):
        registry.promote(name, user="a", configured=None, validate=lambda bundle: None)
    page.goto("/cameras/strand1/models")
    double_click(page, "Roll back")
    page.get_by_role("button", name="Promote v3").press("Enter")
    expect(page.get_by_role("button", name="Roll back")).to_have_text("Roll back from v3 to v1")


def test_a_double_click_labels_one_frame_and_the_gallery_corrects_it(page, plant):
    for _ in range(3):
        plant.tip()
    labels = Labels(plant.state_dir)
    page.goto("/cameras/strand1/label")
    double_click(page, "3 over")
    with page.expect_navigation():
        page.keyboard.press("1")
    assert labels.counts("strand1") == {"over": 1, "under": 1}

    page.get_by_role("link", name="Review and correct").click()
    page.get_by_label("Select all shown").check()
    page.get_by_label("Label the 2 selected as").fill("normal")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert labels.counts("strand1") == {"normal": 2}


def test_aim_keeps_what_was_dragged_and_its_command_can_be_repeated(page, plant, tmp_path):
    def corners_in_fields():
        fields = [float(each.input_value()) for each in page.locator(".corners input").all()[:8]]
        return [fields[place : place + 2] for place in range(0, 8, 2)]

    def face_in_lines():
        return tomllib.loads(page.locator("#config-lines").inner_text())["cameras"]["strand1"]

    plant.tip()
    page.goto("/cameras/strand1/aim")
    configured, handle = corners_in_fields(), page.locator(".handle").first
    handle.hover(position={"x": 12, "y": 12})
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 15, box["y"] + 14)
    page.mouse.up()
    assert corners_in_fields() == configured

    page.mouse.down()
    page.mouse.move(box["x"] + 65, box["y"] + 14, steps=2)
    page.mouse.up()
    dragged = corners_in_fields()
    across = 50 / page.locator("#stage").bounding_box()["width"]
    assert dragged[0] == pytest.approx([configured[0][0] + across, configured[0][1]], abs=0.001)
    page.get_by_label("Strand width").fill("4.5")
    page.reload()
    assert corners_in_fields() == dragged
    page.goto("/healthz")
    page.go_back()
    expect(page.get_by_label("Strand width")).to_have_value("4.5")
    assert corners_in_fields() == dragged
    assert face_in_lines() == {"face": {"corners": dragged, "aspect": 4.5}}

    config = tmp_path / "sinterwatch.toml"
    lines = page.locator("#config-lines").inner_text().replace("4.5", "3")
    config.write_text(f'[cameras.strand1]\nsource = "sim://"\n{lines}\n')
    command = shlex.split(page.locator("#aim-command").inner_text())
    sinterwatch(*(config if word == "FILE" else word for word in command[1:]))
    assert {"face": load_config(config).cameras["strand1"].face.model_dump(mode="json")} == (
        face_in_lines()
    )
