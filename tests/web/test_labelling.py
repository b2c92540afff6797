"""Label and the gallery: each action does what it names, once, and to the frame that was seen."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape

from sinterwatch.labels.store import Labels
from sinterwatch.sinter.settings import FaceSettings
from tests.support.archives import Store, small_frame
from tests.support.page import visitor

LABEL, GALLERY = "/cameras/strand1/label", "/cameras/strand1/gallery"
START = datetime(2026, 3, 1, 6, 0, 0, 700_000, tzinfo=UTC)


def field(answer, name):
    found = re.search(rf'name="{name}" value="([^"]*)"', answer.text)
    return found and found[1]


def tiles(answer):
    return re.findall(r'name="frame:([^"]+)"', answer.text)


def names(plant):
    return {frame: label.name for frame, label in Labels(plant.state_dir).current().items()}


def tip_hourly(plant, count):
    """Each verdict comes three seconds after its frame."""
    times = [START + timedelta(hours=hour) for hour in range(count)]
    return [plant.tip(taken=time, time=time + timedelta(seconds=3)).id for time in times]


def test_a_range_goes_by_the_times_shown_and_is_labelled_and_undone_once(client, plant):
    _, second, third, _ = tip_hourly(plant, 4)
    assert "2026-03-01 07:00:00" in client.get(LABEL, params={"frame": second}).text
    form = {"start": "2026-03-01 07:00:00", "end": "2026-03-01 09:00:00", "name": "Over"}
    for _ in range(2):
        answer = client.post(f"{LABEL}/range", data=form)
        assert "Labelled 2 frames of 2026-03-01 07:00:00 to 2026-03-01 08:00:00 over" in answer.text
    assert names(plant) == {second: "over", third: "over"}
    assert "Undone: over for 2" in client.post(f"{LABEL}/undo", data=undo_form(answer)).text
    assert names(plant) == {}
    assert [action for _, action, _ in plant.actions] == ["label range", "undo"]


def undo_form(answer):
    return {"step": field(answer, "step")}


def test_an_old_frame_keeps_its_corners_figures_and_mark(client, plant):
    def shown(verdict):
        page = client.get(LABEL, params={"frame": verdict.id}).text
        pictures = [
            client.get(unescape(src)).content for src in re.findall('img src="(.*?)"', page)
        ]
        return pictures, re.search(r"\d+ % of \w+", page)[0], page.count(">simulated<")

    aimed, unaimed = plant.tip(), plant.tip(face=FaceSettings())
    plant.tip()
    pictures, thickness, _ = shown(aimed)
    assert shown(unaimed)[1] != f"{100 * unaimed.red_layer.thickness:.0f} % of bed"
    moved = FaceSettings(corners=((0, 0), (1, 0), (1, 0.3), (0, 0.3)))
    plant.change_camera(face=moved, origin="live")
    assert shown(aimed) == (pictures, thickness, 1)
    plant.change_camera(face=FaceSettings())
    assert shown(unaimed)[1].endswith("of picture")


def test_a_mistyped_range_is_kept_with_its_fault_beside_it(client, plant):
    tip_hourly(plant, 2)
    form = {"start": "2026-03-01 06:00", "name": "over"}
    for end in ("soon", "2026-03-01 05:00", "03/04/2026 07:00", ""):
        answer = client.post(f"{LABEL}/range", data=form | {"end": end})
        assert (field(answer, "start"), field(answer, "end")) == (form["start"], end)
        assert re.findall(r'name="(\w+)"[^\n]*\s+<p [^>]*role="alert"', answer.text) == ["end"]
        assert "--dates" not in answer.text
    assert names(plant) == {}


def test_a_repeated_label_skip_or_undo_changes_nothing_more(client, plant):
    first, second, third = tip_hourly(plant, 3)
    client.post(LABEL, data={"frame": first, "name": "under"})
    for address, form in ((LABEL, {"frame": second}), (f"{LABEL}/skip", {"frame": third})):
        for _ in range(2):
            answer = client.post(address, data=form | {"name": "over"})
    for undone in ("skip for the frame of 2026-03-01 08", "over for the frame of 2026-03-01 07"):
        assert f"Undo: {undone}" in answer.text
        form = undo_form(answer)
        client.post(f"{LABEL}/undo", data=form)
        answer = client.post(f"{LABEL}/undo", data=form)
        assert "Nothing was undone" in answer.text
    assert names(plant) == {first: "under"}
    assert [each[1] for each in plant.actions] == ["label", "label", "skip", "undo", "undo"]


def test_two_people_get_different_frames_and_neither_overwrites_the_other(server, client, plant):
    tip_hourly(plant, 2)
    with visitor(server) as other, visitor(server) as third:
        mine, theirs = (field(each.get(LABEL), "frame") for each in (client, other))
        assert mine != theirs
        assert field(client.get(LABEL), "frame") == mine
        assert "Other people are labelling" in third.get(LABEL).text

        client.post(LABEL, data={"frame": mine, "name": "under"})
        answer = other.post(LABEL, data={"frame": mine, "name": "over"})
        assert "Not saved: local labelled it under" in answer.text
        assert names(plant) == {mine: "under"}
        other.post(LABEL, data={"frame": mine, "name": "over", "seen": field(answer, "seen")})
        assert names(plant) == {mine: "over"}


def test_missing_and_damaged_files_are_passed_over_and_counted(client, plant):
    store = Store(plant.state_dir)
    for minute in range(30):
        store.keep(f"f{minute}", small_frame(minute), camera="strand1")
    damaged, noteless, sound, *missing = store.archive.entries("strand1")
    damaged.path.write_bytes(damaged.path.read_bytes()[:100])
    noteless.path.with_suffix(".json").write_text("{")
    for entry in missing:
        entry.path.unlink()

    assert field(client.get(LABEL), "frame") == sound.id
    answer = client.post(LABEL, data={"frame": sound.id, "name": "over"})
    assert "missing or damaged: 29" in answer.text
    assert "All usable frames" not in answer.text
    assert "This frame is missing" in client.get(LABEL, params={"frame": damaged.id}).text
    store.labels.add(missing[0].id, "over", user="operator")
    assert client.get(GALLERY).text.count("Its file is missing") == 1


def test_the_gallery_finds_wrong_labels_and_corrects_several_at_once(client, plant):
    store = Store(plant.state_dir)
    for minute in range(26):
        name, celsius = ("under", 900) if minute % 2 else ("over", 400)
        store.keep(f"f{minute}", small_frame(minute, celsius), camera="strand1")
        store.labels.add(f"f{minute}", {3: "over", 5: "undr"}.get(minute, name), user="operator")
    chances = {"under": 0.9, "over": 0.1}
    store.keep("judged", small_frame(30, 400), camera="strand1", probabilities=chances)
    store.labels.add("judged", "over", user="operator")

    assert tiles(client.get(GALLERY))[:2] == ["judged", "f25"]
    assert tiles(client.get(GALLERY, params={"page": 9})) == ["f2", "f1", "f0"]
    assert tiles(client.get(GALLERY, params={"label": "undr"})) == ["f5"]
    assert tiles(client.get(GALLERY, params={"frames": "f1,gone,f7"})) == ["f1", "f7"]
    assert "too few to train on" in client.get(LABEL).text
    disputed = client.get(GALLERY, params={"disputed": 1})
    assert sorted(tiles(disputed)) == ["f3", "f5", "judged"]
    assert "The model predicted under, with confidence 90 %" in disputed.text
    assert "most similar frames are under" in disputed.text

    before = names(plant)
    form = {"frame:f3": "over", "frame:f5": "undr", "frame:f0": "normal", "name": "Under"}
    for _ in range(2):
        assert "labels changed first: 1" in client.post(GALLERY, data=form).text
    assert names(plant) == before | {"f3": "under", "f5": "under"}
    client.post(f"{LABEL}/undo", data=undo_form(client.get(LABEL)))
    assert names(plant) == before
    assert "No frame is selected" in client.post(GALLERY, data={"name": "over"}).text
