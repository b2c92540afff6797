"""History's lists and the API's: their filters, their paging and what a row tells."""

import html
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from sinterwatch.bof.records import Outcome
from sinterwatch.journal.database import FILE_NAME, migrate
from sinterwatch.journal.heats import HeatStore
from sinterwatch.journal.history import NEWEST, History
from sinterwatch.journal.migrations import STEPS
from sinterwatch.labels.store import LabelledSpan, Labels
from sinterwatch.messages.alarms import Event
from sinterwatch.messages.bof import HeatRevision
from sinterwatch.messages.envelope import utc_now
from sinterwatch.passwords import hash_password, hash_token
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry
from tests.support.busy_plant import alarm, heat
from tests.support.page import SENDER, serving, visitor

VERDICTS = "/cameras/strand1/history"


def event(name, **fields):
    return Event(**dict(alarm(name, **fields)), event="raised", previous="normal", **SENDER)


def add_events(plant, *events):
    for each in events:
        plant.journal.add_event(each, each.model_dump_json())
    plant.journal.commit()


def follow(client, page, text):
    return client.get(html.unescape(re.search(rf'href="([^"]+)" ?>{text}<', page.text)[1]))


def test_a_heat_is_found_by_its_number_and_from_its_alarm(client, plant):
    plant.add_heat(heat("A&1", "1", within=(5, 8)), target=1650, end_temp=1641)
    plant.add_heat(heat("A&1", "2"), target=1660)
    plant.add_heat(heat("A&12", error_interval_celsius=(-20, 11), correction_celsius=-7))
    rows = client.get("/api/heats", params={"heat_id": "A&1"}).json()["rows"]
    assert [(row["target"], row["end_temp"]) for row in rows] == [(1660, None), (1650, 1641)]

    page = client.get("/history/heats").text
    assert re.findall(r">Within (\d+)</th>", page) == ["5", "8", "10", "15"]
    assert "(−20 to +11)" in page
    assert "earlier readings: −7 °C" in page

    evidence = {"heat_id": "A&1", "converter": "1"}
    add_events(plant, event("bof-1/too_cold", evidence=evidence))
    plant.changes = {"alarms": [alarm("bof-1/too_cold", evidence=evidence)]}
    for view in ("/", "/history/alarms"):
        found = follow(client, client.get(view), "Heat").text
        assert re.findall(r"16\d\d °C", found) == ["1650 °C", "1641 °C"]


def test_a_later_record_keeps_the_reading_and_no_date_keeps_a_heat_on_top(client, plant):
    now, store = utc_now(), HeatStore(plant.journal)
    for heat_id, revision, dated in [
        ("2072", 1, now.replace(2072, 1, 1)),
        ("stamped late", 1, now - timedelta(minutes=1)),
        ("corrected", 1, now - timedelta(minutes=9)),
        ("corrected", 2, now - timedelta(minutes=2)),
    ]:
        arrived = now - timedelta(minutes=30 if heat_id == "2072" else 0)
        result = heat(heat_id, revision=revision, heat_time=dated, time=arrived)
        store.add(result, "{}", 1650)
    for heat_id in ("2072", "stamped late", "corrected"):
        read = Outcome(
            heat_id=heat_id, converter="1", time=now - timedelta(minutes=5), end_temp=1644
        )
        store.add_outcome(read, now)
    plant.journal.commit()
    rows = client.get("/api/heats").json()["rows"]
    assert [(r["result"]["heat_id"], r["end_temp"], r["last_before_reading"]) for r in rows] == [
        ("stamped late", 1644, False),
        ("corrected", 1644, False),
        ("corrected", 1644, True),
        ("2072", 1644, False),
    ]
    assert "The record's time, 2072" in client.get("/history/heats").text


def test_a_heat_that_was_only_collected_is_listed(client, plant):
    plant.add_heat(HeatRevision(heat_id="77", converter=None, **SENDER), end_temp=1641)
    assert "1641 °C" in client.get("/history/heats?heat_id=77").text
    assert client.get("/api/heats").json()["rows"][0]["result"]["heat_id"] == "77"
    assert client.get("/").status_code == 200


def test_events_of_the_first_format_can_be_filtered(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.executescript(STEPS[0])
        for each in (event("strand1/abnormal"), event("strand1/uneven"), event("bof/model")):
            row = (each.id, each.alarm, each.model_dump_json())
            database.execute("INSERT INTO events VALUES (NULL, ?, ?, 0, 'raised', ?)", row)
        migrate(database, 1)
    found = History(tmp_path).events(NEWEST, 9, "strand1", "low").rows
    assert [each.alarm for each in found] == ["strand1/uneven"]


def test_alarms_are_filtered_and_paged_both_ways(client, plant):
    names = ["strand1/abnormal", "strand1/uneven", "strand10/abnormal"] * 5
    add_events(plant, *(event(name, message=f"number {n}.") for n, name in enumerate(names)))

    def numbers(page):
        return re.findall(r"number (\d+)\.", page.text)

    first = client.get("/history/alarms?source=strand1&priority=high&limit=2")
    second = follow(client, first, "Older")
    third = follow(client, second, "Older")
    assert [numbers(page) for page in (first, second, third)] == [["12", "9"], ["6", "3"], ["0"]]
    assert numbers(follow(client, third, "Newer")) == numbers(second)
    assert numbers(follow(client, second, "Newer")) == numbers(first)
    assert "Newer" not in first.text
    assert len(client.get("/api/events?source=strand10").json()["rows"]) == 5


def test_until_includes_its_day_and_goes_by_the_frames_time(client, plant):
    taken = utc_now().replace(2026, 3, 1, 12, 0, 0)
    verdict = plant.tip("normal", taken=taken, time=taken + timedelta(seconds=3))
    for until, shown in (("03-01", 1), ("02-28", 0), ("03-01 12:00:01", 1), ("03-01 12:00:00", 0)):
        assert client.get(VERDICTS, params={"until": f"2026-{until}"}).text.count(">Open<") == shown
    for view in (VERDICTS, f"/verdicts/{verdict.id}", "/"):
        assert re.findall(r"12:00:0\d(?=[<,])", client.get(view).text)[-1:] == ["12:00:00"]


@pytest.mark.parametrize("typed", ["yesterday", "03/04/2027", "2027-02-30", "2027-01-04 25:00"])
def test_a_mistyped_time_is_explained_beside_its_field(client, typed):
    page = client.get(VERDICTS, params={"until": typed, "state": "under"})
    assert f'value="{typed}"' in page.text
    assert '"under" selected' in page.text
    [problem] = re.findall(r'<b class="abnormal" role="alert">([^<]+)', page.text)
    assert "--" not in problem
    assert "24:00" not in problem


def test_the_report_reads_typed_times_as_history_does(client):
    assert client.get("/report?since=2026-03-01&until=2026-03-01").status_code == 200
    page = client.get("/report?since=03/04/2026").text
    assert "order of day and month" in page
    assert "--dates" not in page


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/api/heats?heat=1", 400),
        ("/api/heats?heat_id=", 400),
        ("/api/heats?heat_id=1&heat_id=2", 400),
        ("/api/events?priority=urgent", 400),
        ("/api/overview?camera=strand1", 400),
        ("/api/cameras/strand1/verdicts?since=2027-01-01", 400),
        ("/api/cameras/never/verdicts", 404),
        ("/api/nothing", 404),
    ],
)
def test_the_api_refuses_what_it_does_not_know(client, address, status):
    answer = client.get(address)
    assert (answer.status_code, list(answer.json())) == (status, ["error"])


def test_a_script_with_the_token_pages_through_a_removed_cameras_verdicts(plant):
    token, camera = "a+token/for tests", "Band 2?烧结"
    told = [plant.tip("normal", keep=False, camera=camera).id for _ in range(3)]
    logins = {"shift-a": hash_password("a password")}
    with (
        serving(plant, logins=logins, token=hash_token(token)) as server,
        visitor(server) as client,
    ):
        address = "/api/cameras/Band%202%3F%E7%83%A7%E7%BB%93/verdicts?limit=1"
        found, address = [], f"{address}&token=a%2Btoken/for+tests"
        while address:
            assert address.isascii()
            page = client.get(address).json()
            found, address = found + [row["id"] for row in page["rows"]], page["older"]
        assert found == told[::-1]
        client.headers["authorization"] = f"bearer {token}"
        assert told[0] in follow(client, client.get(VERDICTS), re.escape(camera)).text


def test_simulated_rows_stay_marked_under_a_real_camera(client, plant):
    plant.raise_alarm()
    plant.add_heat(heat("1"))
    plant.change_camera(origin="live")
    for view in (VERDICTS, "/history/alarms", "/history/heats"):
        rows = client.get(view).text.split("<tr")[2:]
        assert rows
        assert all(">simulated<" in row for row in rows)
    assert "When the frames were simulated" in client.get("/").text


def test_a_verdict_is_shown_though_its_frame_is_damaged(client, plant):
    verdict, _ = plant.tip("under"), plant.tip("normal")
    path = Labels(plant.state_dir).archive.entry(verdict.id).path
    path.write_bytes(path.read_bytes()[:1000])
    page = client.get(f"/verdicts/{verdict.id}")
    assert "<strong>under" in page.text
    assert "cannot be read" in page.text
    assert client.get(f"/verdicts/{verdict.id}/face.jpg").status_code == 404


def test_history_tells_how_long_an_alarm_was_shelved(client, plant):
    form = {"alarm": plant.raise_alarm().alarm, "action": "shelve", "seconds": 5400}
    client.post("/alarms", data=form)
    assert "shelved for 1 h 30 min" in client.get("/history/alarms").text


def test_the_command_lines_actions_are_listed_and_the_pages_only_once(
    client, plant, sim_sinter_bundle
):
    taken, labels = plant.tip().frame_time, Labels(plant.state_dir)
    shift = LabelledSpan(taken, utc_now(), "normal")
    labels.add_spans("strand1", [shift], user="engineer", origin="log 'shift.csv'")
    registry, first = ModelRegistry(plant.state_dir, "strand1"), Comparison(conclusion="first")
    bundle = shutil.copytree(sim_sinter_bundle, registry.next_path())
    registry.register(bundle, classes=["normal"], frames=9, comparison=first, user="engineer")
    plant.validate_model = lambda camera, bundle: None
    client.post("/cameras/strand1/models/promote", data={"version": "v1"})
    registry.rollback(user="engineer", configured=None, validate=print)
    page = client.get("/history/actions").text
    assert re.findall(r'"name">(\w+)</td><td>([^<]+)', page)[::-1] == [
        ("engineer", "import labels"),
        ("engineer", "retrain"),
        ("local", "promote"),
        ("engineer", "rollback"),
    ]
