"""What only a browser can show: the scripts, the layout, and text staying text."""

import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from sinterwatch.labels.store import Labels
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.envelope import utc_now
from sinterwatch.passwords import hash_password
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry
from tests.support.broker import wait_until
from tests.support.browser import CONTROL_ROOM, LAPTOP, PHONE, TABLET, watched_page
from tests.support.busy_plant import alarm, fill_week, make_trouble
from tests.support.page import CLASSES, SENDER, StillPlant, serving

MARKUP = "\"'><img src=x id=injected>{{7*7}}欠烧"


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as page:
        yield page


def state(page):
    return page.locator(":not(#tiles *).state:visible strong")


def test_live_follows_the_plant_and_never_shows_a_state_that_it_cannot_vouch_for(browser, plant):
    plant.tip("normal")
    with serving(plant) as first, watched_page(browser, first.url) as page:
        page.goto("/")
        expect(state(page)).to_have_text("normal")
        plant.tip("under")
        expect(state(page)).to_have_text("under")

        plant.changes = {"time": utc_now() - timedelta(minutes=1)}
        expect(page.get_by_role("alert")).to_contain_text("STALE")
        expect(page.get_by_text("No active alarms")).to_be_hidden()
        plant.changes = {}
        expect(state(page)).to_have_text("under")

        plant.raise_alarm()
        acknowledge = page.get_by_role("button", name="Acknowledge")
        expect(acknowledge).to_be_visible()
        page.route("/alarms", lambda request: request.abort(), times=1)  # before any banner
        acknowledge.click()
        expect(page.get_by_role("status")).to_contain_text("did not answer")

        first.stop()
        expect(page.get_by_role("alert")).to_contain_text("CONNECTION LOST")
        expect(state(page)).to_have_text("unknown")
        assert not {"running", "ok", "connected"} & set(page.locator("main").inner_text().split())
        acknowledge.click()
        expect(page.get_by_role("status")).to_contain_text("Nothing was done")
        with serving(plant, listen=first.address):
            expect(state(page)).to_have_text("under")
            expect(page.get_by_role("alert")).to_have_count(0)
            acknowledge.click()
            expect(page.locator(".alarm.acknowledged")).to_be_visible()


def test_a_window_follows_a_handover_and_says_when_its_session_ends(browser, plant):
    def sign_in(window, user):
        window.goto("/login")
        window.get_by_label("Name").fill(user)
        window.get_by_label("Password").fill("a password")
        window.keyboard.press("Enter")
        expect(window.locator("#who")).to_contain_text(user)

    plant.raise_alarm()
    logins = dict.fromkeys(("shift-a", "shift-b"), hash_password("a password"))
    with serving(plant, logins=logins) as server, watched_page(browser, server.url) as page:
        page.clock.install()
        sign_in(page, "shift-a")
        page.clock.pause_at(utc_now() + timedelta(minutes=5))  # it has yet to hear of the handover
        sign_in(page.context.new_page(), "shift-b")
        page.get_by_role("button", name="Acknowledge").dispatch_event("click")
        expect(page.get_by_role("status")).to_contain_text("shift-b is signed in now")
        assert plant.alarm().state == "unacknowledged"

        page.clock.resume()
        expect(page.locator("#who")).to_contain_text("shift-b")
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator(".alarm.acknowledged")).to_be_visible()
        assert plant.actions[-1][:2] == ("shift-b", "acknowledge")
        page.context.clear_cookies()
        expect(page.get_by_role("alert")).to_contain_text("SIGNED OUT")
        expect(state(page)).to_have_text("unknown")


def test_a_chosen_shelving_time_outlasts_a_new_alarm_and_a_new_state(page, plant):
    ours = plant.raise_alarm()
    page.goto("/")
    row = page.locator(".alarm", has_text=ours.alarm)
    row.get_by_label("How long to shelve for").select_option("15 min")
    row.evaluate("row => row.isTheSame = true")  # or an open menu would close
    plant.changes = {"alarms": [ours, alarm("daemon/journal", since=ours.since - timedelta(1))]}
    expect(page.locator(".alarm").first).to_contain_text("daemon/journal")
    assert row.evaluate("row => row.isTheSame")
    plant.changes = {}
    row.get_by_role("button", name="Acknowledge").click()
    expect(row).to_contain_class("acknowledged")
    row.get_by_role("button", name="Shelve").click()
    expect(row.get_by_role("button", name="Unshelve")).to_be_visible()
    assert plant.alarm().shelved_until < utc_now() + timedelta(minutes=15)


@pytest.mark.parametrize("viewport", [CONTROL_ROOM, LAPTOP, PHONE], ids=["wall", "laptop", "phone"])
def test_the_first_screen_shows_what_is_in_trouble(browser, server, plant, viewport):
    make_trouble(plant)
    with watched_page(browser, server.url, viewport) as page:
        page.goto("/")
        for text in ("uneven", "red layer", "no frames", "too cold", "no broker"):
            expect(page.locator("#tiles").get_by_text(text)).to_be_in_viewport(ratio=1)
        assert page.locator(".alarmed h2").all_inner_texts() == [
            *("strand2", "strand3", "strand4", "Converter 2")
        ]
        fits = (
            "text => text.scrollWidth <= text.clientWidth && text.scrollHeight <= text.clientHeight"
        )
        assert page.locator("#alarm-line .message").evaluate(fits)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


def test_a_click_on_a_weeks_trend_opens_the_pallets_under_the_pointer(browser, server, plant):
    start = utc_now() - timedelta(hours=17)
    fill_week(plant, bad_run=(start, start + timedelta(minutes=10)))
    with watched_page(browser, server.url, LAPTOP) as page:
        for span in ("24 h", "7 d"):
            page.goto("/")
            tab = page.get_by_role("link", name=span)
            page.evaluate("scrollTo(0, 400)")
            tab.scroll_into_view_if_needed()
            place = tab.bounding_box()
            tab.click()
            expect(tab).to_have_attribute("aria-current", "true")
            assert tab.bounding_box() == place

            bar = page.get_by_label("When the state was under").locator("path").bounding_box()
            page.mouse.click(bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] - 2)
            expect(page.locator("tr[aria-current] .abnormal")).to_be_in_viewport()
            assert page.locator("td.abnormal").count() == 6

        opened = page.locator("td a").first.inner_text()
        page.get_by_label("State").select_option("normal")
        page.get_by_role("button", name="Show").click()
        expect(page.locator("td.abnormal")).to_have_count(0)
        assert page.locator("td a").first.inner_text() <= opened


def test_keys_label_skip_and_undo_but_not_while_typing(page, plant):
    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)
        return page.locator("#labelling [name=frame]").input_value()

    for _ in range(3):
        plant.tip()
    labels = Labels(plant.state_dir)
    page.goto("/cameras/strand1/label")
    first = page.locator("#labelling [name=frame]").input_value()
    second = press("3")
    assert labels.get(first).name == "over"
    assert press("u") == first
    assert labels.get(first) is None
    assert press("1") != first
    third = press("s")
    assert third not in (first, second)

    page.get_by_label("A new class").press_sequentially("us 12")
    assert press("Enter") == second
    assert labels.counts("strand1") == {"under": 1, "us 12": 1}


def test_arrow_keys_step_through_the_pallets(page, plant):
    first, *_ = [plant.tip(each) for each in ("under", "normal", "over")]
    page.goto(f"/verdicts/{first.id}")
    for key, shown in (("ArrowRight", "normal"), ("ArrowRight", "over"), ("ArrowLeft", "normal")):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(state(page)).to_have_text(shown)


def test_a_worse_version_is_promoted_only_after_a_question(page, plant, sim_sinter_bundle):
    registry = ModelRegistry(plant.state_dir, "strand1")
    scores = {"new_macro_f1": 0.7, "running_macro_f1": 0.9, "gain_interval": (-0.3, -0.1)}
    comparison = Comparison(conclusion="worse", running_id="test-model", **scores)
    bundle = shutil.copytree(sim_sinter_bundle, registry.next_path())
    registry.register(bundle, classes=list(CLASSES), frames=150, comparison=comparison, user="test")

    page.goto("/cameras/strand1/models")
    expect(page.locator("#version-v1")).to_contain_text("0.70 against 0.90")
    page.get_by_role("link", name="Training report").click()
    wait_until(lambda: page.locator("img").first.evaluate("picture => picture.naturalWidth"))
    page.go_back()
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Promote").click()
    assert registry.current(None) is None
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#version-v1 .tag")).to_have_text("not loaded yet")
    assert plant.actions == [("local", "promote", "strand1: v1")]


@pytest.mark.parametrize("viewport", [CONTROL_ROOM, TABLET, PHONE], ids=["wall", "tablet", "phone"])
def test_text_stays_text_and_every_view_fits(browser, tmp_path, viewport):
    plant = StillPlant(tmp_path, classes=("normal", MARKUP))
    plant.raise_alarm(MARKUP)
    verdict = plant.tip(MARKUP, frame=MARKUP)
    Labels(tmp_path).add(verdict.id, MARKUP, user=MARKUP)
    plant.record_action(MARKUP, MARKUP, MARKUP)
    chances = {"within_10": 0.1, "within_15": 0.2, "too_cold": 0.7, "too_hot": 0.1}
    heat = HeatResult(
        heat_id=MARKUP,
        converter=MARKUP,
        labels={name: chance > 0.5 for name, chance in chances.items()},
        probabilities=chances,
        expected_error_celsius=-18,
        no_skill=[],
        quality="doubtful",
        missing=[MARKUP],
        out_of_range=[],
        model="test-bof",
        **SENDER,
    )
    plant.add_heat(heat, target=1650, end_temp=1629)
    views = [
        "/",
        f"/verdicts/{verdict.id}",
        *(f"/cameras/strand1/{view}" for view in ("aim", "label", "gallery", "models", "history")),
        *(f"/history/{rows}" for rows in ("alarms", "heats", "actions")),
    ]
    with serving(plant) as server, watched_page(browser, server.url, viewport) as page:
        for view in views:
            page.goto(view)
            assert MARKUP in page.locator("body" if "aim" in view else "main").text_content(), view
            assert page.locator("#injected").count() == 0, view
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], view
        page.goto("/")
        expect(page.locator("#heats")).to_contain_text("−18 / −21")
    plant.journal.close()
