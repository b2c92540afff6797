"""What each view shows and does, over HTTP."""

import html
import re
import shutil
import tomllib
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markupsafe import escape

from sinterwatch.bundle.store import read_manifest
from sinterwatch.drawing import pictures
from sinterwatch.messages.envelope import utc_now
from sinterwatch.overview import ModelInfo
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.web.app import VIEWS
from tests.support.page import colourful, serving, visitor

LABEL, KEY_FRAME = "/cameras/strand1/label", "/cameras/strand1/key-frame.jpg"


def addresses(verdict_id):
    filled = (a.format(camera="strand1", id=verdict_id, version="v1") for a in VIEWS)
    return [address.split() for address in filled]


def test_every_view_answers_before_the_first_frame_and_after(client, plant):
    def missing(verdict_id):
        paths = [path for method, path in addresses(verdict_id) if method == "GET"]
        statuses = {path: client.get(path).status_code for path in paths}
        assert set(statuses.values()) <= {200, 404}
        return {path.rpartition("/")[2] for path, status in statuses.items() if status == 404}

    assert missing("0") == {"0", "frame.jpg", "face.jpg", "live.jpg", "report"}
    assert missing(plant.raise_alarm().evidence["verdict"]) == {"report"}


def test_a_daemon_without_cameras_has_a_page(client, plant):
    plant.changes = {"cameras": {}}
    assert "has no camera" in client.get("/").text
    assert client.get("/history/heats").status_code == 200
    assert client.get("/cameras/strand1/aim").status_code == 404


FIELDS = "action alarm aspect back before end frame limit name occurrence picture seconds seq"
FIELDS += " heat_id priority reach source time"
FIELDS += " start state trend until version x0 y2"
ODD = ["nan", "inf", "-1", "1e400", "9" * 30, "\x00", "../..", "9999-12-31 23:59", "shelve", "key"]


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    address=st.sampled_from(addresses("0")),
    fields=st.dictionaries(st.sampled_from(FIELDS.split()), st.sampled_from(ODD) | st.text()),
)
def test_no_input_breaks_a_view(client, plant, address, fields):
    plant.camera.key_frame or plant.tip("normal")
    method, path = address
    where = {"data" if method == "POST" else "params": fields}
    assert client.request(method, path, **where).status_code < 500


def test_alarms_are_shelved_unshelved_and_refusals_shown_once(client, plant):
    alarm = plant.raise_alarm()
    form = {"alarm": alarm.alarm, "occurrence": alarm.occurrence}
    page = client.post("/alarms", data=form | {"action": "shelve", "seconds": "900"})
    assert "Unshelve" in page.text
    assert abs(plant.alarm().shelved_until - utc_now() - timedelta(minutes=15)).seconds < 100
    assert "Acknowledge" in client.post("/alarms", data=form | {"action": "unshelve"}).text

    page = client.post("/alarms", data=form | {"action": "acknowledge", "occurrence": 99})
    assert "Could not acknowledge" in page.text
    assert plant.alarm().state == "unacknowledged"
    assert "Could not acknowledge" not in client.get("/").text


def test_a_stuck_daemon_shows_no_state_anywhere(client, plant):
    plant.tip("normal")
    assert client.get("/healthz").status_code == 200
    assert colourful(client.get(KEY_FRAME))

    plant.changes = {"time": utc_now() - timedelta(seconds=11)}
    assert client.get("/healthz").status_code == 503
    assert not colourful(client.get(KEY_FRAME))
    verdict = client.get("/api/overview").json()["cameras"]["strand1"]["verdict"]
    assert (verdict["state"], verdict["quality"]) == ("unknown", "stale")
    assert (verdict["state_code"], verdict["probabilities"], verdict["red_layer"]) == (
        0,
        None,
        None,
    )
    assert "<strong>normal" not in client.get("/").text


def test_aims_lines_are_valid_toml_for_a_camera_named_in_another_script(client, plant):
    plant.changes = {"cameras": {"烧结1": plant.camera}}
    shown = client.get("/cameras/烧结1/aim").text.partition('"config-lines">')[2]
    lines = html.unescape(shown.partition("</pre>")[0])
    assert len(tomllib.loads(lines)["cameras"]["烧结1"]["face"]["corners"]) == 4


def test_an_expired_key_frame_is_marked(client, plant):
    verdict = plant.tip("normal")
    assert 'class="old"' not in client.get("/").text
    expired = verdict.model_copy(update={"id": "next", "state": "unknown", "quality": "stale"})
    plant.change_camera(verdict=expired)
    assert 'class="old"' in client.get("/").text
    assert not colourful(client.get(KEY_FRAME))


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"workers": {"archive": False}}, 503),
        ({"journal_writable": False}, 503),
        ({"broker_connected": False}, 200),
    ],
)
def test_health_is_the_daemons_own(client, plant, change, status):
    plant.changes = change
    assert client.get("/healthz").status_code == status


def test_an_archive_that_keeps_no_frames_says_why(client, plant):
    plant.change_camera(archive_problem="the disk has under 2 GB free")
    for address in ("/", LABEL, "/api/overview"):
        assert "the disk has under 2 GB free" in client.get(address).text


def test_live_outlasts_a_lost_journal(client, plant):
    verdict = plant.tip("under")
    plant.journal.close()
    (plant.state_dir / "journal.sqlite3").write_bytes(b"not a database" * 100)
    page = client.get("/").text
    assert "<strong>under" in page
    assert "journal cannot be read" in page
    assert client.get("/history/alarms").status_code == 503
    assert client.get(f"/verdicts/{verdict.id}").status_code == 200


def test_a_picture_is_drawn_once_and_only_when_asked_for(client, plant, monkeypatch):
    drawn, encode = [], pictures.as_jpeg
    monkeypatch.setattr(pictures, "as_jpeg", lambda picture: drawn.append(1) or encode(picture))
    plant.tip("normal")
    client.get("/")
    assert not drawn
    first = {client.get(KEY_FRAME).content for _ in range(3)}
    plant.tip("under")
    assert client.get(KEY_FRAME).content not in first
    assert len(drawn) == 2


def test_lives_picture_is_there_though_the_frame_was_replaced_and_never_archived(client, plant):
    plant.tip("normal", keep=False)
    address = re.search(r'src="(/verdicts/[^"]+)"', client.get("/").text)[1]
    plant.tip("normal", keep=False)
    assert colourful(client.get(address))


def test_an_alarm_opens_its_frame_and_a_verdict_outlasts_its_frame(client, plant):
    unkept = plant.tip("normal", keep=False)
    behind = plant.raise_alarm().evidence["verdict"]
    assert f'href="/verdicts/{behind}">Open' in client.get("/history/alarms").text
    assert colourful(client.get(f"/verdicts/{behind}/frame.jpg"))
    assert "The frame is not in the archive" in client.get(f"/verdicts/{unkept.id}").text


def test_the_api_pages_through_verdicts_as_they_were_published(client, plant):
    told = [plant.tip(state, keep=False) for state in ["normal", "under"] * 4]
    rows, address = [], "/api/cameras/strand1/verdicts?limit=3&state=under"
    while address:
        page = client.get(address).json()
        rows, address = rows + page["rows"], page["older"]
    assert rows == [verdict.model_dump(mode="json") for verdict in told[::-2]]
    assert client.get(f"/api/verdicts/{told[0].id}").json()["schema"] == 1
    assert "limit" in client.get("/api/events?limit=501").json()["error"]


def test_times_are_shown_and_read_in_the_plants_zone(plant):
    noon = utc_now().replace(2026, 3, 1, 12, 0, 0)
    plant.tip("normal", taken=noon, time=noon)
    with serving(plant, time_zone="Asia/Shanghai") as server, visitor(server) as client:
        history = "/cameras/strand1/history"
        assert (
            "2026-03-01 20:00:00" in client.get(history, params={"until": "2026-03-01 20:01"}).text
        )
        assert "No entries" in client.get(history, params={"until": "2026-03-01 19:59"}).text
        assert "20:00:00" in client.get(history, params={"until": "2026-03-02"}).text


def keys(client):
    return " ".join(map("".join, re.findall(r"<kbd>(\d)</kbd>(\w+)", client.get(LABEL).text)))


def test_keys_keep_their_meaning_when_labels_change_and_a_model_arrives(client, plant):
    first, second, third, _ = (plant.tip().id for _ in range(4))
    assert keys(client) == "1under 2normal 3over"
    for frame, name in ((first, "raw"), (second, "burnt"), (third, "raw")):
        client.post(LABEL, data={"frame": frame, "name": name})
    client.post(LABEL, data={"frame": first, "name": "burnt", "seen": "raw"})
    assert keys(client) == "1under 2normal 3over 4raw 5burnt"
    plant.change_camera(model=ModelInfo("id", ("burnt", "normal", "raw"), simulated=False))
    assert keys(client) == "2normal 4raw 5burnt"


def test_a_configured_models_keys_do_not_follow_the_order_of_labelling(
    client, plant, sim_sinter_bundle
):
    plant.configured_model = lambda camera: sim_sinter_bundle
    plant.change_camera(normal="under")
    first, _ = (plant.tip().id for _ in range(2))
    assert keys(client) == "1under 2over 3normal"
    client.post(LABEL, data={"frame": first, "name": "raw"})
    assert keys(client) == "1under 2over 3normal 4raw"


def test_models_shows_what_training_warned_of(client, plant, sim_sinter_bundle):
    warning = escape(read_manifest(sim_sinter_bundle)["warnings"][0])
    assert warning not in client.get("/cameras/strand1/models").text
    registry, first = ModelRegistry(plant.state_dir, "strand1"), Comparison(conclusion="first")
    bundle = shutil.copytree(sim_sinter_bundle, registry.next_path())
    registry.register(bundle, classes=["normal"], frames=150, comparison=first, user="test")
    plant.configured_model = lambda camera: sim_sinter_bundle
    assert client.get("/cameras/strand1/models").text.count(warning) == 2


def test_the_bof_s_versions_are_promoted_and_rolled_back(client, plant, sim_bof_bundle):
    registry, plant.validate_model = ModelRegistry(plant.state_dir, "bof"), lambda *_: None
    bundle = shutil.copytree(sim_bof_bundle, registry.next_path())
    misses = {"new_miss_celsius": 9, "running_miss_celsius": 12, "gain_interval": (2, 4)}
    better = Comparison(conclusion="better", running_id="old", frames=80, **misses)
    registry.register(bundle, classes=["too_cold"], frames=800, comparison=better, user="test")
    assert 'href="/bof/models"' in client.get("/cameras/strand1/models").text
    page = client.post("/bof/models/promote", data={"version": "v1"}).text
    assert "mean miss 9.0 °C against 12.0 °C" in page and "800 heats" in page
    assert "Trained on simulated heats" in page and 'href="/bof/models/v1/report"' in page
    assert registry.current(None) == bundle
    assert "BOF end-point" in client.get("/bof/models/v1/report").text
    assert "to no model" in client.post("/bof/models/rollback", data={"version": "v1"}).text


def test_crossed_corners_give_a_reason_and_no_config(client, plant):
    plant.tip()
    page = client.get("/cameras/strand1/aim", params={"x0": "0.99"}).text
    assert "must go clockwise" in page
    assert "[cameras.strand1.face]" not in page
