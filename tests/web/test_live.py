"""What Live puts first, over HTTP."""

import re
from datetime import timedelta

from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import NE107, Health
from sinterwatch.overview import BofOverview
from sinterwatch.signals.state import SignalState
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from sinterwatch.web.tiles import build_tiles
from tests.support.busy_plant import alarm, heat, make_trouble
from tests.support.page import colourful


def test_an_active_alarm_outranks_one_that_has_returned(client, plant):
    returned, active = (
        alarm("bof-1/too_cold", "returned"),
        alarm("strand1/abnormal", "acknowledged"),
    )
    plant.changes = {"alarms": [returned, active]}
    page = client.get("/").text
    line = page.partition('id="alarm-line"')[2].partition("</a>")[0]
    assert active.message in line
    assert "back to normal" not in line
    assert page.index("alarm-strand1/abnormal") < page.index("alarm-bof-1/too_cold")


def test_each_tile_has_its_own_trouble_and_that_of_the_feed(plant):
    def tiles():
        built = build_tiles(plant.overview(), utc_now())
        return {each.name: (each.look, [a.alarm for a in each.alarms]) for each in built}

    make_trouble(plant)
    assert tiles() == {
        "strand1": ("normal", []),
        "strand2": ("normal", ["strand2/uneven"]),
        "strand3": ("normal", ["strand3/red_layer"]),
        "strand4": ("fault", ["strand4/camera_fault"]),
        "Converter 1": ("normal", []),
        "Converter 2": ("abnormal", ["bof-2/too_cold"]),
        "Daemon": ("fault", []),
    }
    old = heat("1", time=utc_now() - timedelta(hours=3))
    plant.changes |= {"bof": BofOverview(None, {"1": old}, None)}
    plant.changes |= {"alarms": [alarm("bof/silent_feed")]}
    assert tiles()["Converter 1"] == ("unknown", ["bof/silent_feed"])


def test_no_shelving_time_is_longer_than_a_shift(client, plant):
    def offered(hours):
        plant.changes = {"alarms": [alarm("strand1/uneven")], "max_shelving_seconds": hours * 3600}
        options = re.findall(r'<option value="\d+" (selected)?>([^<]+)', client.get("/").text)
        return [f"[{text}]" if selected else text for selected, text in options]

    assert offered(6) == ["15 min", "[1 h]", "4 h", "6 h"]
    assert offered(0.5) == ["15 min", "[30 min]"]


def test_hidden_alarms_show_their_message(client, plant):
    shelved = alarm("strand1/uneven", "shelved", shelved_until=utc_now())
    unwatched = alarm("strand1/abnormal", "out_of_service", message="Not monitored: no model.")
    plant.changes = {"alarms": [shelved, unwatched]}
    page = client.get("/").text
    assert shelved.message in page
    assert unwatched.message in page
    assert "uneven, shelved" in page


def test_signals_are_shown_with_their_units_or_why_they_are_unknown(client, plant):
    verdict = plant.tip("normal", signals={"speed": 2.1, "mix": "<B>"})
    speed, lost = SignalState(2.25, unit="m/min"), SignalState(problem="no answer", lost=True)
    plant.change_camera(signals={"speed": speed, "burn_through": lost})
    page = client.get("/").text
    assert all(text in page for text in ("2.25 m/min", "no answer", "speed over time"))
    page = client.get(f"/verdicts/{verdict.id}").text
    assert all(text in page for text in ("2.1 m/min", "&lt;B&gt;"))
    camera = client.get("/api/overview").json()["cameras"]["strand1"]
    assert camera["signals"]["speed"]["value"] == 2.25


def test_the_live_view_is_marked_when_it_is_old(client, plant):
    plant.tip("normal")
    address = "/cameras/strand1/live.jpg"
    assert colourful(client.get(address))
    plant.changes = {"time": utc_now() - timedelta(seconds=11)}
    assert not colourful(client.get(address))
    plant.changes = {}
    plant.change_camera(health=Health(status=NE107.FAILURE, condition="no_frames"))
    assert not colourful(client.get(address))


def test_a_frame_keeps_the_corners_of_its_figures_after_a_re_aim(plant, client):
    verdict = plant.tip("normal")
    plant.tip("normal")
    aimed = plant.camera.face
    plant.change_camera(face=FaceSettings(corners=((0, 0), (0.5, 0), (0.5, 0.1), (0, 0.1))))
    for frame in (verdict.id, plant.camera.key_verdict.id):  # archived, and still in memory
        assert colourful(client.get(f"/verdicts/{frame}/face.jpg"))
        assert "corners were changed" in client.get(f"/verdicts/{frame}").text

    unaimed = plant.tip("normal", face=FaceSettings())
    assert f"{100 * unaimed.red_layer.thickness:.0f} % of picture" in client.get("/").text
    plant.change_camera(face=aimed)
    of_bed = measure(plant.camera.key_frame, WatchSettings(face=aimed)).thickness
    assert of_bed > 2 * unaimed.red_layer.thickness
    assert "% of picture" in client.get(f"/verdicts/{unaimed.id}").text
    label = client.get("/cameras/strand1/label", params={"frame": unaimed.id})
    assert f"{100 * of_bed:.0f} % of bed" in label.text
