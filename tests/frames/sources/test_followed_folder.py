"""Files that arrive while the daemon runs, through to MQTT."""

import csv
import os
import signal
from dataclasses import replace
from datetime import datetime, timedelta

import cv2

from sinterwatch.frames.files import write_frame
from sinterwatch.messages.envelope import utc_now
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from tests.support.broker import wait_until
from tests.support.daemon import sinterwatch
from tests.support.plant import EVENTS, STATE, query

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_another_size_is_resized_another_unit_refused_and_another_camera_reported(
    tmp_path, broker, start_daemon, sim_sinter_bundle
):
    faces = labelled_faces(50, 9, Options.of("sim://?size=640x480"))
    frame = max((face.frame for face in faces), key=lambda frame: frame.pixels.mean())
    (folder := tmp_path / "frames").mkdir()
    heard = broker.subscriber()
    start_daemon(f"""
        [cameras.strand1]
        source = "{folder}"
        at_end = "follow"
        model = "{sim_sinter_bundle}"
        allow_simulated = true
    """)

    def verdict_of(name):
        return heard.wait_for(STATE, frame=str(folder / name))[0]

    write_frame(frame, folder / "1.frame")
    cv2.imwrite(str(folder / "2.png"), frame.pixels)
    assert verdict_of("1.frame")["likeliest"] == "under"
    assert datetime.fromisoformat(verdict_of("1.frame")["frame_time"]) == frame.time
    refusal = verdict_of("2.png")
    assert (refusal["state"], refusal["quality"]) == ("unknown", "unusable")
    assert "counts" in refusal["reason"] and "celsius" in refusal["reason"]

    changed = "sinterwatch/alarms/strand1/camera_changed"
    assert heard.bodies(changed, active=True) == []
    write_frame(replace(frame, camera=replace(frame.camera, emissivity=0.5)), folder / "3.frame")
    assert "emissivity was 0.92, is 0.5" in str(heard.wait_for(changed, active=True))


def test_each_file_gets_one_verdict_and_only_new_ones_are_the_state(
    tmp_path, broker, start_daemon, sim_sinter_bundle
):
    faces = [
        replace(face.frame, simulated=False)
        for face in labelled_faces(60, 9, Options.of("sim://?size=320x240"))
    ]
    faces.sort(key=lambda frame: -frame.pixels.mean())  # the hottest would raise an alarm
    (folder := tmp_path / "机尾").mkdir()
    yesterday = utc_now() - timedelta(days=1)
    for number, frame in enumerate(faces[:16]):
        dated = replace(frame, time=yesterday + timedelta(seconds=30 * number))
        write_frame(dated, folder / f"old{number}.frame")

    def save(name, frame):
        write_frame(replace(frame, time=utc_now()), folder / f"{name}.frame")

    def verdict_of(name):
        return heard.wait_for(STATE, frame=f"{folder}/{name}.frame")[0]

    def recorded():
        return len(query(daemon, "SELECT 1 FROM verdicts WHERE message ->> 'frame' IS NOT NULL"))

    heard = broker.subscriber()
    section = f"""
        [cameras.strand1]
        source = "{folder}"
        at_end = "follow"
        model = "{sim_sinter_bundle}"
        allow_simulated = true
    """
    daemon = start_daemon(section + "fps = 5", env=ASCII_LOCALE)
    wait_until(recorded)
    daemon.kill()
    before = recorded()
    daemon.start()
    wait_until(lambda: recorded() > before)
    daemon.config.write_text(section)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("capture restarted")
    wait_until(lambda: recorded() >= 16)
    assert {verdict["quality"] for verdict in heard.bodies(STATE)} == {"starting"}
    assert heard.bodies(EVENTS, event="raised") == []

    save("欠烧", faces[30])
    save(os.fsdecode("正常".encode("gbk")), faces[31])
    verdict_of(r"\xd5\xfd\xb3\xa3")
    assert verdict_of("欠烧")["origin"] == "live"
    made, until = (verdict_of("欠烧")[key] for key in ("time", "valid_until"))
    assert datetime.fromisoformat(until) - datetime.fromisoformat(made) == timedelta(seconds=180)
    for number in range(3):
        save(f"same{number}", faces[32])
    assert verdict_of("same2")["health"]["condition"] == "frozen"

    assert daemon.stop() == 0
    save("same3", faces[32])
    daemon.start()
    assert verdict_of("same3")["health"]["condition"] == "frozen"
    assert daemon.stop() == 0
    faults = {e["id"]: e["event"] for e in heard.bodies(EVENTS, alarm="strand1/camera_fault")}
    assert list(faults.values()) == ["raised"]

    table = sinterwatch("export", "verdicts", "--config", daemon.config, env=ASCII_LOCALE).stdout
    rows = [row for row in csv.DictReader(table.splitlines()) if row["frame"]]
    assert len(rows) == len({row["frame"] for row in rows}) == 22
    assert [row["time"] == row["frame_time"] for row in rows] == [True] * 16 + [False] * 6
    assert f"{folder}/欠烧.frame" in table
