"""Files that arrive while the daemon runs, through to MQTT."""

from dataclasses import replace
from datetime import datetime

import cv2

from sinterwatch.frames.files import write_frame
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from tests.support.plant import STATE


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
